"""The gaze kind, as the platform sees it."""

from evalplatform.gaze.oracle.checks import run_oracle
from evalplatform.gaze.reading.proposal import propose
from evalplatform.gaze.reading.side_files import watched_along
from evalplatform.gaze.report.page import build_report
from evalplatform.gaze.settings import GazeSettings
from evalplatform.gaze.steps import STEPS
from evalplatform.gaze.views import KEPT_SAMPLES, READY_SAMPLES
from evalplatform.pipeline.kinds import Kind

KIND = Kind(
    "gaze",
    GazeSettings,
    STEPS,
    build_report,
    propose,
    run_oracle,
    (READY_SAMPLES, KEPT_SAMPLES),
    watched_along,
)
