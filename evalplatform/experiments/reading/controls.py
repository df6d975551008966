"""What else differed between conditions: controls, and categories of failure."""

from collections import Counter
from collections.abc import Sequence
from fractions import Fraction

import polars as pl

from evalplatform.experiments import tables
from evalplatform.experiments.analysis.families import PlannedContrast
from evalplatform.experiments.reading.values import canonical
from evalplatform.experiments.settings import ExperimentSettings

_MOST_LEVELS = 12


def _levels(values: pl.Series) -> pl.Series:
    """A control's categories. A measured one, whose values never recur, is split at its median."""
    spellings = {text: canonical(text) for text in values.unique().drop_nulls()}
    labels = values.replace(spellings) if spellings else values
    numbers = labels.cast(pl.Float64, strict=False)
    if numbers.null_count() == labels.null_count() and numbers.n_unique() > _MOST_LEVELS:
        return (numbers > numbers.median()).cast(pl.String)
    return labels


def control_balance(
    runs: pl.DataFrame, contrasts: Sequence[PlannedContrast], settings: ExperimentSettings
) -> pl.DataFrame:
    pairs = {frozenset((c.a, c.b)): (c.a, c.b) for c in reversed(contrasts)}
    rows: list[dict[str, object]] = []
    for index, control in enumerate(settings.design.controls):
        levels = runs.select("condition", level=_levels(runs[f"control {index}"]))
        counts: dict[str, Counter[str | None]] = {}
        for condition, level, amount in levels.group_by("condition", "level").len().iter_rows():
            counts.setdefault(condition, Counter())[level] = amount
        for a, b in sorted(pairs.values()):
            first = counts.get(a, Counter())
            second = counts.get(b, Counter())
            total_a = first.total()
            total_b = second.total()
            common = sum(min(n * total_b, second[level] * total_a) for level, n in first.items())
            overlap = float(Fraction(common, total_a * total_b or 1))
            status = "balanced" if overlap >= settings.analysis.least_overlap else "unbalanced"
            status = status if overlap else "confounded"
            rows.append({"control": control, "a": a, "b": b, "overlap": overlap, "status": status})
    return tables.CONTROLS.frame(rows)


def failure_counts(runs: pl.DataFrame) -> pl.DataFrame:
    if "failure category" not in runs:
        return tables.FAILURES.frame([])
    spaced = pl.col("failure category").str.replace_all(r"\s+", " ")
    category = spaced.str.strip_chars().replace("", None)
    return (
        runs.group_by("condition", category=category)
        .len("runs")
        .with_columns(total=pl.col("runs").sum().over("condition"))
        .drop_nulls("category")
        .sort("condition", "category")
    )
