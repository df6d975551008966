"""What a study's series show: their tables, and their claims."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from evalplatform.claims.answers import Answer, Assumption, Claim, decide
from evalplatform.claims.trend_tables import TREND_CHANGES, TREND_POINTS
from evalplatform.pipeline.schema import Table
from evalplatform.stats.change_points import Change, History, find_changes
from evalplatform.stats.means import Floats
from evalplatform.stats.staircases import Runs
from evalplatform.stats.student import Interval
from evalplatform.trends.moved_tasks import moved_tasks
from evalplatform.trends.newest import level_before
from evalplatform.trends.series import Series

TREND = "trend"
"""The key of its facts."""
LEVEL_RUNS = "level_runs"
"""The fact that has the measure and part of each series with tasks, and its last level's runs."""
_MOST_NAMED_TASKS = 10
_PLACE_WAS_CHOSEN = Assumption(
    "trend_holds",
    None,
    "It assumes that runs scatter independently about their level. Its place was found in the "
    "same data, so a change that is only just shown may be overstated.",
)


def _history(series: Series, alpha: float, family: int) -> History:
    """Whether a series changed at all allows for the others. Its further changes need not."""
    history = find_changes(series.runs, alpha / family)
    return find_changes(series.runs, alpha) if history.changes and family > 1 else history


def _points(series: Series, history: History, every_run: Sequence[str]) -> pl.DataFrame:
    positions = {name: position for position, name in enumerate(every_run, start=1)}
    value, low, high = series.own.T
    rows = pl.DataFrame(
        {
            "run": series.names,
            "position": [positions[name] for name in series.names],
            "value": value,
            "low": low,
            "high": high,
            "size": pl.Series(series.sizes, dtype=pl.Int64),
            "paired_value": series.natural(series.runs.values),
            "fitted": series.natural(history.fitted),
            "is_odd": np.isin(np.arange(len(value)), history.odd_runs),
        }
    )
    named = rows.with_columns(pl.lit(text).alias(key) for key, text in _key(series).items())
    return named.fill_nan(None).select(*TREND_POINTS.polars_schema).cast(TREND_POINTS.polars_schema)


def _key(series: Series) -> dict[str, str | None]:
    return {"measure": series.measure, "part": series.part, "quantity": series.quantity}


def _moved(series: Series, change: Change, alpha: float) -> dict[str, object]:
    if series.tasks is None or not series.tasks.are_paired:
        return {}
    weights: Floats = change.after - change.before
    shown, furthest = moved_tasks(series.tasks, weights < 0, weights > 0, alpha)
    return {
        "moved_tasks": json.dumps(shown, ensure_ascii=False),
        "furthest_tasks": json.dumps(furthest[:_MOST_NAMED_TASKS], ensure_ascii=False),
    }


def _in_proportion(change: Change, runs: Runs, interval: Interval) -> dict[str, float]:
    """A ratio's interval says nothing of where it starts, so the difference needs both levels'."""
    sides = (change.before, change.after)
    shares = np.array([side**2 @ (1 / runs.weights) for side in sides])
    reaches = (interval.high - interval.low) / 2 * np.sqrt(shares / shares.sum())
    with np.errstate(over="ignore"):
        before, after = np.exp([side @ runs.values for side in sides])
        falls, rises = np.expm1([-reaches, reaches]) * [before, after]
        ratio_low, ratio_high = np.exp(interval)
    return {
        "before": before,
        "after": after,
        "low": after - before - np.hypot(falls[1], rises[0]),
        "high": after - before + np.hypot(rises[1], falls[0]),
        "ratio_low": ratio_low,
        "ratio_high": ratio_high,
    }


def _sizes(series: Series, change: Change, level: float) -> dict[str, float]:
    interval = change.contrast.interval(level)
    assert interval
    if series.is_logarithmic:
        return _in_proportion(change, series.runs, interval)
    before, after = (float(side @ series.runs.values) for side in (change.before, change.after))
    if series.quantity in ("failure_rate", "share"):  # a drift's straight line may overshoot
        before, after = np.clip([before, after], 0, 1)
    return {"before": before, "after": after, "low": interval.low, "high": interval.high}


def _change_row(series: Series, change: Change, level: float) -> dict[str, Any]:
    sizes = _sizes(series, change, level)
    earliest, latest = (series.names[p] for p in change.places) if change.places else (None, None)
    return {
        **_key(series),
        "shape": "drift" if change.is_drift else "step",
        "first_run": series.names[change.first],
        "last_run": series.names[change.last],
        **sizes,
        "difference": sizes["after"] - sizes["before"],
        "is_worse": series.is_worse(change.contrast.value),
        "is_shape_unclear": change.is_shape_unclear,
        "earliest_run": earliest,
        "latest_run": latest,
        **_moved(series, change, 1 - level),
    }


def _answer(row: dict[str, Any], level: float) -> Answer:
    claim = Claim(
        subject=f"from {row['first_run']}",
        versus="before",
        measure=row["measure"],
        part=row["part"],
        quantity=row["quantity"],
        estimate=row["difference"],
        low=row["low"],
        high=row["high"],
        method=f"trend-{row['shape']}",
        level=level,
        rests_on=[_PLACE_WAS_CHOSEN],
    )
    return decide(claim)


def change_answers(changes: pl.DataFrame, level: float) -> list[Answer]:
    """The claim of each row of `trend_changes`."""
    return [_answer(row, level) for row in changes.iter_rows(named=True)]


@dataclass(frozen=True)
class Findings:
    tables: dict[Table, pl.DataFrame]
    facts: dict[str, Any]


def _described(series: Series) -> dict[str, Any]:
    cut_off = [series.names[run] for run in series.tasks.cut_off()] if series.tasks else []
    return {**_key(series), "is_logarithmic": series.is_logarithmic, "cut_off": cut_off}


def find_trends(every_series: Sequence[Series], every_run: Sequence[str], level: float) -> Findings:
    points = [TREND_POINTS.frame([])]
    changes = []
    for series in every_series:
        history = _history(series, 1 - level, len(every_series))
        points.append(_points(series, history, every_run))
        changes += [_change_row(series, change, level) for change in history.changes]
    tables = {TREND_POINTS: pl.concat(points), TREND_CHANGES: TREND_CHANGES.frame(changes)}
    facts = {"runs": list(every_run), "series": list(map(_described, every_series))}
    level_runs = [
        [series.measure, series.part, level_before(series, every_run[-1], level)]
        for series in every_series
        if series.tasks
    ]
    return Findings(tables, {TREND: facts, LEVEL_RUNS: level_runs})
