"""A contrast's verdict as one sentence: the two levels, how far apart, and one interval."""

from dataclasses import dataclass

import polars as pl

from evalplatform.experiments import phrases
from evalplatform.experiments.analysis.effect_scales import RATIO, SHIFT, SUPERIORITY, TRIMMED
from evalplatform.experiments.analysis.inference import COMPUTED, NOT_MEASURED
from evalplatform.experiments.analysis.readings import ContrastReading
from evalplatform.experiments.analysis.reduction import DOMINANCE
from evalplatform.reports.wording import count, level_percent, listing, percent, rounded_alike

_WITHOUT_LEVELS = (SHIFT, SUPERIORITY, DOMINANCE)


@dataclass(frozen=True)
class Levels:
    """Each condition's value over the units that a contrast compares."""

    a: float
    b: float


def _level(column: str) -> pl.Expr:
    values = pl.col(column).drop_nulls()
    quarter = values.len() // 4
    middle_half = values.sort().slice(quarter, values.len() - 2 * quarter)
    estimand = pl.col("estimand").first()
    return (
        pl.when(estimand == RATIO)
        .then(values.log().mean().exp())
        .when(estimand == TRIMMED)
        .then(middle_half.mean())
        .otherwise(values.mean())
        .alias(column)
    )


def levels_by_contrast(contrasts: pl.LazyFrame, units: pl.LazyFrame) -> dict[int, Levels]:
    """For the estimands that are a difference or a ratio of two such values."""
    with_levels = contrasts.filter(~pl.col("estimand").is_in(_WITHOUT_LEVELS))
    rows = (
        units.join(with_levels.select("contrast", "estimand"), "contrast")
        .group_by("contrast")
        .agg(_level("value_a"), _level("value_b"))
        .collect()
    )
    return {contrast: Levels(a, b) for contrast, a, b in rows.iter_rows()}


def _levels_in_words(reading: ContrastReading, levels: Levels) -> str:
    outcome = reading.outcome
    if outcome.type == "binary":
        of_middle = " in the middle half of the units" * (reading.row["estimand"] == TRIMMED)
        return f"{percent(levels.a)} against {percent(levels.b)}{of_middle}"
    words = f"{phrases.level(levels.a, levels.b)} against {phrases.level(levels.b, levels.a)}"
    if outcome.measured_in:
        words += f" {outcome.measured_in}"
    averages = {RATIO: "by geometric mean", TRIMMED: "by interquartile mean"}
    words += f" {averages.get(reading.row['estimand'], 'on average')}"
    if outcome.quantile is not None:
        words += f" (of each unit's {outcome.summary})"
    return words


def _size_and_interval(reading: ContrastReading, paired: bool) -> tuple[str, str]:
    """A difference on one side of zero is told without signs, as so much more or less."""
    row = reading.row
    scale = reading.scale
    if row["estimand"] == RATIO:
        return f"{phrases.estimate(reading)} as high", phrases.interval(row, scale)
    if row["estimand"] in _WITHOUT_LEVELS:
        return phrases.estimate_in_words(reading, paired), phrases.interval(row, scale)
    side = scale.side(row["low"], row["high"]) if row["status"] == COMPUTED else 0
    if not side or side * row["estimate"] <= 0:
        return f"a difference of {phrases.estimate(reading)}", phrases.interval(row, scale)
    factor = side * phrases.factor(scale)
    ends = sorted((factor * row["low"], factor * row["high"]))
    size, nearer, further = rounded_alike(factor * row["estimate"], *ends)
    direction = "more" if side > 0 else "less"
    return f"{phrases.with_unit(size, scale)} {direction}", f"{nearer} to {further}"


def gaps_in_words(reading: ContrastReading) -> str:
    """What the count of units doesn't show."""
    units = reading.row["units_left_out"]
    runs = reading.row["missing_runs"]
    said = [f"{units:,} more left out"] if units else []
    if runs > units:
        said.append(f"{count(runs, 'run')} missing")
    return f", with {listing(said)}" if said else ""


def _extent(reading: ContrastReading, paired: bool) -> str:
    words = count(reading.row["units"], "paired unit" if paired else "unit")
    if reading.row["clusters"]:
        words += f" in {count(reading.row['clusters'], 'cluster')}"
    return words + gaps_in_words(reading)


def _verdict(reading: ContrastReading) -> str:
    row = reading.row
    a = row["a"]
    b = row["b"]
    on_outcome = f"on {reading.outcome.name}"
    if reading.is_contradicted:
        return f"These runs can't show whether {a} differs from {b} {on_outcome}"
    if reading.claims_difference:
        return f"{a} is {row['verdict']} than {b} {on_outcome}"
    if row["verdict"] == "equivalent":
        return f"{a} and {b} are equivalent {on_outcome}, within the margin"
    unclear = f"It is not clear whether {a} differs from {b} {on_outcome}"
    shows_effect = row["status"] == COMPUTED and reading.scale.side(row["low"], row["high"])
    if shows_effect and row["family_size"] > 1:
        return f"{unclear}, as it is one of {row['family_size']:,} comparisons"
    return unclear


def verdict_sentence(reading: ContrastReading, levels: Levels | None, paired: bool) -> str:
    answer = reading.answer
    assert answer
    if reading.row["status"] == NOT_MEASURED:
        return f"{reading.name} was not measured."
    size, interval = _size_and_interval(reading, paired)
    if answer.is_usable:
        size += f" ({level_percent(answer.level)} interval {interval})"
    parts = [_levels_in_words(reading, levels)] if levels else []
    parts += [size, f"over {_extent(reading, paired)}"]
    return f"{_verdict(reading)}: {', '.join(parts)}."
