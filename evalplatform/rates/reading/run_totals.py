"""A trend's runs, where they are lm-eval's results without samples."""

from collections.abc import Mapping

import polars as pl

from evalplatform.advice import Setting
from evalplatform.errors import InputError, quote
from evalplatform.harnesses.lm_eval_results import UNBOUNDED_METRICS, Figure, standard_direction
from evalplatform.inputs.directions import Better
from evalplatform.inputs.exclusions import Exclusion, apply_exclusions
from evalplatform.inputs.headers import fold
from evalplatform.rates.analysis.totals import figure_names
from evalplatform.rates.reading.figures import Figures, chosen_figures
from evalplatform.rates.settings import RatesSettings
from evalplatform.rates.tables import RATE_TOTALS


def _better(figure: Figure, settings: RatesSettings) -> Better | None:
    names = figure_names(figure.name, figure.task, figure.metric)
    given = (own.better for name, own in settings.measures.items() if fold(name) in names)
    return next(filter(None, given), figure.better or standard_direction(figure.metric))


def _refuse_settings_of_episodes(settings: RatesSettings) -> None:
    keys = [f"columns.{key}" for key in settings.columns.model_fields_set]
    for name, measure in settings.measures.items():
        keys += [f"measures.{name}.{key}" for key in measure.model_fields_set - {"better"}]
    if keys:
        cause = "it needs each document's result, and these results of lm-eval have no samples"
        raise InputError(Setting(min(keys)), cause, "Remove it.")


def totals_table(
    by_run: Mapping[str, Figures], settings: RatesSettings
) -> tuple[pl.DataFrame, list[Exclusion]]:
    """`rate_totals`: every figure, or those of the tasks and metrics that `[measures]` names."""
    assert settings.trend
    _refuse_settings_of_episodes(settings)
    every = {name: figure for figures in by_run.values() for name, figure in figures.items()}
    wanted = {
        each.name for each in chosen_figures(every, [*settings.measures], Setting("measures"))
    }
    rows = RATE_TOTALS.frame(
        [
            {
                "run": run,
                "figure": figure.name,
                "task": figure.task,
                "metric": figure.metric,
                "value": figure.value,
                "standard_error": figure.error,
                "documents": figure.documents,
                "better": _better(figure, settings),
                "is_unbounded": figure.metric in UNBOUNDED_METRICS,
            }
            for run, figures in by_run.items()
            for figure in figures.values()
            if figure.name in wanted
        ]
    )
    by = settings.trend.by
    kept, exclusions = apply_exclusions(
        rows.with_columns(pl.col("run").alias(by)), settings.exclude
    )
    if not kept["value"].count():
        cause = f"no figure of any {quote(by)} is left"
        raise InputError("study.toml", cause, "Exclude fewer, or give results that have figures.")
    return kept.select(rows.columns).sort(RATE_TOTALS.key), exclusions
