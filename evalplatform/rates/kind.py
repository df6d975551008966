"""The rates kind, as the platform sees it."""

from evalplatform.harnesses.companions import companions
from evalplatform.pipeline.kinds import Kind
from evalplatform.rates.oracle.checks import run_oracle
from evalplatform.rates.reading.proposal import propose
from evalplatform.rates.report.page import build_report
from evalplatform.rates.settings import RatesSettings
from evalplatform.rates.steps import STEPS

KIND = Kind("rates", RatesSettings, STEPS, build_report, propose, run_oracle, companions=companions)
