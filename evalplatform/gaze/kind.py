"""The gaze kind, as the platform sees it."""

from evalplatform.gaze.oracle.rebuild import rebuild
from evalplatform.gaze.proposal import propose
from evalplatform.gaze.readers.bids import sidecars
from evalplatform.gaze.report.page import build_report
from evalplatform.gaze.settings import GazeSettings
from evalplatform.gaze.steps import STEPS
from evalplatform.gaze.tables import READY_SAMPLES
from evalplatform.pipeline.kinds import Kind

KIND = Kind("gaze", GazeSettings, STEPS, build_report, propose, rebuild, (READY_SAMPLES,), sidecars)
