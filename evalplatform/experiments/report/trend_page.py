"""The report of an experiment with `[trend]`: each benchmark over the runs of its suite."""

from functools import partial

from evalplatform.claims.answers import ANSWERS
from evalplatform.experiments.reading.timings.contents import SECONDS
from evalplatform.experiments.report.advice import next_step
from evalplatform.experiments.report.benchmark_text import duration
from evalplatform.experiments.report.terms import TERMS
from evalplatform.experiments.settings import ExperimentSettings
from evalplatform.inputs.headers import fold
from evalplatform.pipeline.steps import Results
from evalplatform.reports.blocks import Report, Section
from evalplatform.reports.wording import number
from evalplatform.trends import page, terms
from evalplatform.trends.advice import on_trend
from evalplatform.trends.curves import Row, Telling, curves
from evalplatform.trends.findings import TREND
from evalplatform.trends.methods import trend_methods
from evalplatform.trends.sentences import headline_lines

_LOGARITHMS = "A run's value was the geometric mean of its repetitions, so changes were ratios."
_MACHINE = (
    "That the code changed. A machine that was replaced, or is busier for good, looks the same."
)


def _telling(settings: ExperimentSettings, series: Row) -> Telling:
    outcome = settings.outcome(series["measure"])
    is_time = outcome.measured_in == "s" or fold(outcome.header) == SECONDS
    is_only = len(settings.outcomes) == 1
    return Telling(
        label=series["part"] if is_only else f"{series['part']}, {outcome.name}",
        noun="time" if is_time else outcome.name,
        write=duration if is_time else number,
    )


def build_trend_report(results: Results[ExperimentSettings]) -> Report:
    settings = results.settings
    assert settings.trend
    by = settings.trend.by
    runs = results.facts[TREND]["runs"]
    every_curve = curves(results.scan, results.facts, by, partial(_telling, settings))
    lines = headline_lines(every_curve, runs, settings.level, "benchmark")
    return Report(
        "\n".join(lines),
        [
            page.changes_section(every_curve, runs, by),
            Section("The newest run", page.newest_blocks(results.scan(ANSWERS))),
        ],
        [*page.LIMITS, _MACHINE],
        lead=page.lead(results.checks, every_curve, runs, by),
        standings=["conditional"],
        next_step=next_step(results, on_trend(every_curve, runs)),
        methods=trend_methods(every_curve, runs, settings.level, _LOGARITHMS),
        terms=(*TERMS, *terms.TERMS),
    )
