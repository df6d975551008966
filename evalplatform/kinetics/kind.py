"""The kinetics kind, as the platform sees it."""

from evalplatform.kinetics.oracle.checks import run_oracle
from evalplatform.kinetics.reading.proposal import propose
from evalplatform.kinetics.report.page import build_report
from evalplatform.kinetics.settings import KineticsSettings
from evalplatform.kinetics.steps import STEPS
from evalplatform.pipeline.kinds import Kind

KIND = Kind("kinetics", KineticsSettings, STEPS, build_report, propose, run_oracle)
