"""The hazards kind, as the platform sees it."""

from evalplatform.hazards.oracle.checks import run_oracle
from evalplatform.hazards.reading.proposal import propose
from evalplatform.hazards.report.page import build_report
from evalplatform.hazards.settings import HazardsSettings
from evalplatform.hazards.steps import STEPS
from evalplatform.pipeline.kinds import Kind

KIND = Kind("hazards", HazardsSettings, STEPS, build_report, propose, run_oracle)
