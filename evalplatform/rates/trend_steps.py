"""What a rates study's steps do for a trend, over episodes or over lm-eval's totals."""

from collections.abc import Mapping

import polars as pl

from evalplatform.claims.answers import ANSWERS, answers_frame
from evalplatform.claims.trend_tables import TREND_CHANGES, TREND_TABLES
from evalplatform.pipeline.steps import StepContext, StepOutput, no_rows
from evalplatform.rates.analysis import conclusions, task_counts
from evalplatform.rates.analysis.newest_run import gates_on_totals
from evalplatform.rates.analysis.trend_series import series_of_matrix, series_of_totals
from evalplatform.rates.reading import loading
from evalplatform.rates.reading.figures import Figures
from evalplatform.rates.reading.run_totals import totals_table
from evalplatform.rates.settings import RatesSettings
from evalplatform.rates.tables import RATE_TOTALS
from evalplatform.trends.findings import change_answers, find_trends
from evalplatform.trends.newest import newest_of_each
from evalplatform.trends.order import in_order
from evalplatform.trends.series import Series

Context = StepContext[RatesSettings]


def load_totals(by_run: Mapping[str, Figures], settings: RatesSettings) -> StepOutput:
    assert settings.trend
    totals, exclusions = totals_table(by_run, settings)
    return StepOutput(
        no_rows(*loading.TABLES) | {RATE_TOTALS: totals},
        exclusions=exclusions,
        rows_read=totals.height + sum(exclusion.rows for exclusion in exclusions),
        facts={"scales": {}, loading.RUNS: in_order(totals["run"], settings.trend.by)},
    )


def is_of_totals(context: Context) -> bool:
    return not context.facts["scales"]


def _series(context: Context) -> list[Series]:
    runs = context.facts[loading.RUNS]
    level = context.settings.level
    if is_of_totals(context):
        return list(series_of_totals(context.read(RATE_TOTALS), runs, level))
    matrices = task_counts.matrices_of(context.scan, context.facts)
    return list(filter(None, (series_of_matrix(matrix, runs, level) for matrix in matrices)))


def follow_runs(context: Context) -> StepOutput:
    if loading.RUNS not in context.facts:
        return StepOutput(no_rows(*TREND_TABLES))
    found = find_trends(_series(context), context.facts[loading.RUNS], context.settings.level)
    return StepOutput(found.tables, facts=found.facts)


def with_changes(context: Context, answers: pl.DataFrame) -> pl.DataFrame:
    """The claims of a trend's changes, and then these."""
    of_changes = change_answers(context.read(TREND_CHANGES), context.settings.level)
    return pl.concat([answers_frame(of_changes), answers])


def answer_totals(context: Context) -> StepOutput:
    runs = context.facts[loading.RUNS]
    level = context.settings.level
    newest = newest_of_each(_series(context), runs, level)
    of_newest = answers_frame(each.answer(runs[-1], level) for each in newest)
    return StepOutput(
        no_rows(*conclusions.TABLES) | {ANSWERS: with_changes(context, of_newest)},
        list(gates_on_totals(context.settings.gates, newest, context.read(RATE_TOTALS), level)),
        facts={conclusions.LEFT_OUT: []},
    )
