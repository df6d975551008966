"""An outcome's values by condition, with the plan's rules for missing values and non-events."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from evalplatform.advice import Setting
from evalplatform.errors import InputError, quote
from evalplatform.experiments import tables
from evalplatform.experiments.analysis.runs import Ints, Runs
from evalplatform.experiments.analysis.survival import follow_up_end
from evalplatform.experiments.plan_sections import DIFFERENCE, Outcome
from evalplatform.pipeline.schema import Table

SOURCES = (tables.RUNS, tables.RATINGS, tables.LEDGER)


@dataclass(frozen=True)
class Condition:
    name: str
    observed: Runs
    gaps: Runs
    """A placeholder for each blank or absent run; for a rated outcome, one per rater."""
    missing_runs: int
    clusters: Ints | None = None
    """Each unit's cluster, by the unit's index; None if the design has none."""

    def filled(self, value: float) -> Runs:
        if not self.missing_runs:
            return self.observed
        gaps = self.gaps
        values = np.full(len(gaps.unit), value)
        return self.observed.joined(Runs(gaps.unit, values, gaps.censored, gaps.rater))

    def analysed(self, outcome: Outcome) -> Runs:
        """A condition without any value stays unmeasured, whatever the rule."""
        if outcome.missing != "failure" or not outcome.bounds or not len(self.observed.unit):
            return self.observed
        if outcome.better == "higher":
            return self.filled(outcome.bounds[0])
        return self.filled(np.inf if outcome.type == "time" else outcome.bounds[1])


@dataclass(frozen=True)
class Observations:
    outcome: Outcome
    unit_names: pl.Series
    """Sorted; `Runs.unit` indexes it."""
    conditions: dict[str, Condition]
    ledger: pl.DataFrame
    """With each unit's index as `code`."""


def last_ratings(ratings: pl.DataFrame) -> pl.DataFrame:
    """Each rater's last word on each item."""
    given = ratings.drop_nulls("value")
    if given["round"].is_null().all():
        return given
    return given.filter(
        pl.col("round") == pl.col("round").max().over("unit", "condition", "item", "rater")
    )


def _values(outcome: Outcome, frames: Mapping[Table, pl.DataFrame]) -> pl.DataFrame:
    if outcome.ratings:
        rows = last_ratings(frames[tables.RATINGS].filter(outcome=outcome.name))
        rater = pl.col("rater").rank("dense").cast(pl.Int64) - 1
        return rows.select("unit", "condition", "value", censored=False, rater=rater)
    rows = frames[tables.RUNS].filter(outcome=outcome.name, missing=False)
    value = pl.col("value")
    censored = ~pl.col("event").fill_null(True)
    if outcome.non_event == "never":
        value = pl.when(censored).then(np.inf).otherwise(value)
        censored = pl.lit(False)
    return rows.select(
        "unit", "condition", value=value, censored=censored, rater=pl.lit(0, pl.Int64)
    )


def _gaps(ledger: pl.DataFrame, values: pl.DataFrame) -> pl.DataFrame:
    """A missing run stands for a rating by each who rated its unit, or by all if nobody did."""
    short = ledger.filter(pl.col("lacking") > 0)
    gaps = short.select("code", "condition")[np.repeat(np.arange(short.height), short["lacking"])]
    panels = values.select("code", "rater").unique()
    unrated = gaps.join(panels, "code", "anti").join(panels.select("rater").unique(), how="cross")
    return pl.concat([gaps.join(panels, "code"), unrated]).with_columns(value=0.0, censored=False)


def _by_condition(rows: pl.DataFrame) -> dict[str, Runs]:
    return {
        str(name): Runs.of(*(part[c].to_numpy() for c in ("code", "value", "censored", "rater")))
        for (name,), part in rows.partition_by("condition", as_dict=True).items()
    }


def _clusters(ledger: pl.DataFrame, condition: str, units: int) -> Ints | None:
    """A planned unit that no row names has no known cluster, and counts as one of its own."""
    if ledger["cluster"].is_null().all():
        return None
    numbered = ledger.with_columns(pl.col("cluster").rank("dense").cast(pl.Int64))
    known = numbered.filter(condition=condition).drop_nulls("cluster")
    labels = -1 - np.arange(units)
    labels[known["code"].to_numpy()] = known["cluster"].to_numpy()
    return labels


def no_runs() -> Runs:
    return Runs.of(np.zeros(0, np.int64), np.zeros(0))


def observe(outcome: Outcome, frames: Mapping[Table, pl.DataFrame]) -> Observations:
    """`frames` holds the tables of `SOURCES`."""
    ledger = frames[tables.LEDGER].filter(outcome=outcome.name)
    names = ledger["unit"].unique().sort()
    codes = names.to_frame().with_columns(code=pl.int_range(pl.len()))
    ledger = ledger.join(codes, "unit", maintain_order="left").with_columns(
        lacking=pl.col("blank") + pl.col("absent")
    )
    values = _values(outcome, frames).join(codes, "unit")
    observed = _by_condition(values)
    gaps = _by_condition(_gaps(ledger, values))
    lacking = ledger.group_by("condition").agg(pl.col("lacking").sum()).sort("condition")
    conditions = {
        name: Condition(
            name,
            observed.get(name, no_runs()),
            gaps.get(name, no_runs()),
            amount,
            _clusters(ledger, name, len(names)),
        )
        for name, amount in lacking.iter_rows()
    }
    return Observations(outcome, names, conditions, ledger)


def ends_early(runs: Runs, outcome: Outcome) -> float | None:
    """Where follow-up ends, if that is before the horizon: the restricted mean is then unknown."""
    if outcome.horizon is None or not len(runs.unit):
        return None
    end = follow_up_end(runs)
    return end if end is not None and end < outcome.horizon else None


def require_follow_up(runs: Runs, outcome: Outcome, condition: str) -> None:
    if (end := ends_early(runs, outcome)) is not None:
        raise InputError(
            Setting("outcomes.horizon"),
            f"on {quote(outcome.name)}, the horizon, {outcome.horizon:.15g}, is beyond follow-up: "
            f"under {quote(condition)}, the longest run that counts was censored at {end:.15g}",
            f'Set horizon to at most {end:.15g}, or non_event to "never" if such runs gave up.',
        )


def require_whole_times(runs: Runs, outcome: Outcome, condition: str, estimand: str) -> None:
    """A unit with a run that was cut short has no number of its own to rank, divide or trim."""
    needs_them = estimand != DIFFERENCE or outcome.quantile is not None
    if needs_them and (early := int(runs.until(outcome.horizon).censored.sum())):
        raise InputError(
            Setting("outcomes.horizon"),
            f"on {quote(outcome.name)}, runs under {quote(condition)} were censored before the "
            f"horizon ({early:,}), which only the difference of means allows for",
            "Remove estimand and summary, or lower the horizon to the first censoring.",
        )
