"""The report of an experiment with `[trend]`: each benchmark over the runs of its suite."""

from functools import partial

from evalplatform.claims.answers import ANSWERS
from evalplatform.experiments.reading.timings.contents import SECONDS
from evalplatform.experiments.report.benchmark_text import duration
from evalplatform.experiments.settings import ExperimentSettings
from evalplatform.inputs.headers import fold
from evalplatform.pipeline.steps import Results
from evalplatform.reports.blocks import Report, Section
from evalplatform.reports.wording import number
from evalplatform.trends import page
from evalplatform.trends.curves import Row, Telling, curves
from evalplatform.trends.findings import TREND
from evalplatform.trends.sentences import headline_lines

_LOGARITHMS = (
    "A run's value is the geometric mean of its repetitions, so changes are in proportion. A "
    "machine that was replaced, or is busier for good, looks like a change in the code."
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
            page.method_section(_LOGARITHMS),
        ],
        page.LIMITS,
        lead=page.lead(results.checks, every_curve, runs, by),
        standings=["conditional"],
    )
