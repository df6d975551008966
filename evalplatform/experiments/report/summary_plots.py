"""The opening figure of a study without a contrast: its raters' agreement, or its means."""

from collections.abc import Iterator

import polars as pl

from evalplatform.experiments import tables
from evalplatform.experiments.analysis.reliability import ALPHA
from evalplatform.experiments.plan_sections import Outcome
from evalplatform.experiments.report.headline import Study
from evalplatform.experiments.report.task_plots import axis_name
from evalplatform.reports.blocks import Plot
from evalplatform.reports.forest import ForestPanel, ForestRow, Mark, forest
from evalplatform.reports.labels import short_labels

_MOST_ROWS = 8
_MOST_PANELS = 2


def _rows(frame: pl.DataFrame, name: str, value: str, factor: float = 1.0) -> list[ForestRow]:
    shown = frame.drop_nulls(value).head(_MOST_ROWS)
    marks = (Mark(*row) for row in shown.select(pl.col(value, "low", "high") * factor).rows())
    labels = short_labels(shown[name], 44)
    return [ForestRow(label, [mark]) for label, mark in zip(labels, marks, strict=True)]


def _means(summaries: pl.DataFrame, outcome: Outcome) -> ForestPanel:
    own = summaries.filter(pl.col("stratum").is_null(), outcome=outcome.name)
    rows = _rows(own, "condition", "mean", 100 if outcome.type == "binary" else 1)
    return ForestPanel(f"Mean {axis_name(outcome)}", rows, None)


def summary_plot(results: Study) -> Iterator[Plot]:
    alphas = results.read(tables.AGREEMENT).filter(statistic=ALPHA)
    if rows := _rows(alphas, "outcome", "estimate"):
        panel = ForestPanel("Krippendorff's alpha: 0 is chance, and 1 is perfect", rows)
        yield forest("agreement", "The raters' agreement, with its interval.", [panel])
        return
    summaries = results.read(tables.SUMMARIES)
    every = (_means(summaries, outcome) for outcome in results.settings.outcomes)
    if panels := [panel for panel in every if panel.rows][:_MOST_PANELS]:
        caption = "Conditions' means with their own intervals. The tables have them all."
        yield forest("means", caption, panels)
