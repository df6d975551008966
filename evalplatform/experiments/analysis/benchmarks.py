"""Each benchmark by itself, wherever benchmarks are the paired units: its table and its rows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from evalplatform.claims.parts import family_level
from evalplatform.experiments import tables
from evalplatform.experiments.analysis.benchmark_intervals import (
    Moments,
    allowing_for_files,
    benchmark_changes,
    file_means,
)
from evalplatform.experiments.analysis.effect_scales import RATIO, SUPERIORITY, EffectScale
from evalplatform.experiments.analysis.families import PlannedContrast, planned_contrasts
from evalplatform.experiments.analysis.inference import NOT_MEASURED
from evalplatform.experiments.analysis.observations import Condition, Observations
from evalplatform.experiments.analysis.runs import Runs
from evalplatform.experiments.plan_sections import DIFFERENCE, Design, Outcome
from evalplatform.experiments.reading.timings.contents import SECONDS
from evalplatform.experiments.reading.timings.go import ALLOCS_PER_OP, BYTES_PER_OP
from evalplatform.experiments.reading.timings.opening import BENCHMARK
from evalplatform.experiments.settings import ExperimentSettings
from evalplatform.inputs.headers import fold
from evalplatform.stats.means import Floats
from evalplatform.stats.student import Interval

_COUNTS = (ALLOCS_PER_OP, BYTES_PER_OP)


def has_benchmarks(design: Design, outcome: Outcome) -> bool:
    """Whether the paired units are benchmarks, and their runs are measurements."""
    are_units = bool(design.paired) and BENCHMARK in map(fold, design.unit or ())
    return are_units and outcome.type in ("continuous", "time") and not outcome.ratings


def _scale(planned: PlannedContrast, outcome: Outcome) -> EffectScale:
    return EffectScale(outcome, RATIO if planned.estimand == RATIO else DIFFERENCE)


def _margins(planned: PlannedContrast, outcome: Outcome) -> Interval | None:
    """A margin on the share of benchmarks won says nothing of one benchmark."""
    margin = None if planned.estimand == SUPERIORITY else planned.margin
    return _scale(planned, outcome).margins(margin)


def _whole(runs: Runs, outcome: Outcome) -> Runs:
    """A time that was cut short is only a lower limit, so its benchmark has no mean."""
    runs = runs.until(outcome.horizon)
    return replace(runs, value=np.where(runs.censored, np.nan, runs.value))


def _worst_cases(a: Condition, b: Condition, scale: EffectScale, size: int) -> Iterator[Floats]:
    """The estimates with the missing runs at the ends of the range, the least first."""
    least, greatest = scale.outcome.bounds or (np.nan, np.nan)
    for value_a, value_b in ((least, greatest), (greatest, least)):
        filled = (
            _whole(a.filled(value_a), scale.outcome),
            _whole(b.filled(value_b), scale.outcome),
        )
        is_ratio = scale.estimand == RATIO
        yield benchmark_changes(*filled, size, is_ratio=is_ratio, is_exact=True).estimate


def _verdict(scale: EffectScale, margins: Interval | None) -> pl.Expr:
    """In the order of a contrast's verdicts."""
    is_equivalent = pl.lit(False)
    if margins:
        is_equivalent = (pl.col("low") >= margins.low) & (pl.col("high") <= margins.high)
    above, below = ("better", "worse") if scale.good_sign > 0 else ("worse", "better")
    return (
        pl.when(pl.col("estimate").is_null())
        .then(pl.lit(NOT_MEASURED))
        .when(is_equivalent)
        .then(pl.lit("equivalent"))
        .when(pl.col("adjusted_low") > scale.null)
        .then(pl.lit(above))
        .when(pl.col("adjusted_high") < scale.null)
        .then(pl.lit(below))
        .otherwise(pl.lit("inconclusive"))
    )


def _file_means(
    every_run: pl.LazyFrame, observed: Observations, condition: str, *, is_ratio: bool
) -> Runs:
    rows = (
        every_run.filter(outcome=observed.outcome.name, condition=condition, missing=False)
        .select("unit", "value", pair=pl.struct("unit", "source_file").rank("dense") - 1)
        .collect()
    )
    units = rows.unique("pair").sort("pair")["unit"]
    benchmark_of_file = observed.unit_names.search_sorted(units).cast(pl.Int64).to_numpy()
    runs = Runs.of(rows["pair"].cast(pl.Int64).to_numpy(), rows["value"].to_numpy())
    return file_means(runs.until(observed.outcome.horizon), benchmark_of_file, is_ratio=is_ratio)


def _of_contrast(
    planned: PlannedContrast, observed: Observations, every_run: pl.LazyFrame, level: float
) -> pl.DataFrame:
    outcome = observed.outcome
    scale = _scale(planned, outcome)
    size = len(observed.unit_names)
    a = observed.conditions[planned.a]
    b = observed.conditions[planned.b]
    runs_a = _whole(a.analysed(outcome), outcome)
    runs_b = _whole(b.analysed(outcome), outcome)
    is_exact = fold(outcome.header) in _COUNTS
    is_ratio = scale.estimand == RATIO
    changes = benchmark_changes(runs_a, runs_b, size, is_ratio=is_ratio, is_exact=is_exact)
    sides = (_file_means(every_run, observed, side.name, is_ratio=is_ratio) for side in (a, b))
    changes = allowing_for_files(changes, *sides)
    compared = int(np.isfinite(changes.estimate).sum())
    columns: dict[str, object] = {"benchmark": observed.unit_names, "estimate": changes.estimate}
    columns |= {"value_a": changes.value_a, "value_b": changes.value_b}
    for side, runs in (("a", runs_a), ("b", runs_b)):
        moments = Moments.of(runs, size)
        columns |= {f"runs_{side}": moments.runs, f"sd_{side}": np.sqrt(moments.variance)}
    for prefix, ends in (
        ("", changes.bounds(level)),
        ("adjusted_", changes.bounds(family_level(level, compared))),
        ("worst_case_", _worst_cases(a, b, scale, size)),
    ):
        columns |= zip((f"{prefix}low", f"{prefix}high"), ends, strict=True)
    with_runs = [runs.units for side in (a, b) for runs in (side.observed, side.gaps)]
    is_planned = np.isin(np.arange(size), np.concatenate(with_runs))
    key = {name: pl.lit(getattr(planned, name)) for name in tables.CONTRASTS.key}
    schema = tables.BENCHMARKS.polars_schema
    return (
        pl.DataFrame(columns, nan_to_null=True)
        .filter(is_planned)  # one that is excluded as a whole has neither runs nor gaps
        .with_columns(
            **key,
            estimand=pl.lit(scale.estimand),
            verdict=_verdict(scale, _margins(planned, outcome)),
        )
        .select(schema.names())
        .cast(schema)
    )


def benchmark_table(
    observed: Mapping[str, Observations],
    every_run: pl.LazyFrame,
    contrasts: Sequence[PlannedContrast],
    level: float,
) -> pl.DataFrame:
    """For the contrasts on the outcomes of `observed`."""
    parts = [
        _of_contrast(planned, observed[planned.outcome], every_run, level)
        for planned in contrasts
        if planned.outcome in observed
    ]
    return pl.concat([tables.BENCHMARKS.frame([]), *parts])


@dataclass(frozen=True, kw_only=True)
class BenchmarkChange:
    """A row of `experiment_benchmarks`."""

    name: str
    runs_a: int
    runs_b: int
    value_a: float | None
    value_b: float | None
    sd_a: float | None
    sd_b: float | None
    estimate: float | None
    bound: Interval | None
    adjusted: Interval | None
    worst_case: Interval | None
    verdict: str

    @classmethod
    def of(cls, row: tables.Row) -> "BenchmarkChange":
        def interval(prefix: str) -> Interval | None:
            ends = (row[f"{prefix}low"], row[f"{prefix}high"])
            return None if None in ends else Interval(*ends)

        return cls(
            name=row["benchmark"],
            **{f"{n}_{side}": row[f"{n}_{side}"] for n in ("runs", "value", "sd") for side in "ab"},
            estimate=row["estimate"],
            bound=interval(""),
            adjusted=interval("adjusted_"),
            worst_case=interval("worst_case_"),
            verdict=row["verdict"],
        )

    @property
    def has_one_run(self) -> bool:
        return min(self.runs_a, self.runs_b) == 1


@dataclass(frozen=True, kw_only=True)
class Suite:
    """One contrast's benchmarks."""

    planned: PlannedContrast
    outcome: Outcome
    benchmarks: Sequence[BenchmarkChange]
    level: float
    how_to_repeat: str
    """A sentence on how to get more runs, without its full stop."""

    @property
    def scale(self) -> EffectScale:
        return _scale(self.planned, self.outcome)

    @property
    def margins(self) -> Interval | None:
        return _margins(self.planned, self.outcome)

    @property
    def is_in_seconds(self) -> bool:
        return fold(self.outcome.header) in (SECONDS, f"cpu_{SECONDS}")

    @property
    def compared(self) -> list[BenchmarkChange]:
        return [each for each in self.benchmarks if each.estimate is not None]

    def with_verdict(self, verdict: str) -> list[BenchmarkChange]:
        """The worst first."""
        found = [each for each in self.benchmarks if each.verdict == verdict]
        return sorted(found, key=lambda each: self.scale.good_sign * (each.estimate or 0))


def read_suites(
    table: pl.DataFrame, facts: Mapping[str, Any], settings: ExperimentSettings
) -> dict[int, Suite]:
    """By the contrast's number."""
    how_to_repeat = facts["how_to_repeat"] or "Add runs of each benchmark"
    if not settings.design.repetition:
        how_to_repeat = (
            "Repeat the runs, and name the column that numbers them in design.repetition"
        )
    return {
        planned.contrast: Suite(
            planned=planned,
            outcome=settings.outcome(planned.outcome),
            benchmarks=[BenchmarkChange.of(row) for row in rows.iter_rows(named=True)],
            level=settings.level,
            how_to_repeat=how_to_repeat,
        )
        for planned in planned_contrasts(facts)
        if (rows := table.filter(contrast=planned.contrast)).height
    }
