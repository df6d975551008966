"""A contrast's numbers and names, as the report and the gates write them."""

import math
from collections.abc import Callable

from evalplatform.experiments.analysis.effect_scales import (
    NO_EFFECT,
    RATIO,
    SHIFT,
    SUPERIORITY,
    TRIMMED,
    EffectScale,
)
from evalplatform.experiments.analysis.readings import ContrastReading
from evalplatform.experiments.plan_sections import Outcome
from evalplatform.experiments.tables import Row
from evalplatform.reports.numerals import UNDEFINED, between, composed, reworded
from evalplatform.reports.wording import (
    level_percent,
    number,
    p_value,
    percent,
    points,
    rounded_alike,
)

_ESTIMANDS: dict[str | None, str] = {
    RATIO: "ratio of geometric means",
    SHIFT: "Hodges–Lehmann shift",
    SUPERIORITY: "share in which a is better",
    TRIMMED: "difference in interquartile means",
}
Writer = Callable[[float | None], str]
ADJUSTMENTS = {
    "holm": "Holm",
    "bh": "Benjamini–Hochberg",
    "bonferroni": "Bonferroni",
    "by": "Benjamini–Yekutieli",
}


def spaced(name: str) -> str:
    """One of the product's own labels, without its underscores."""
    return name.replace("_", " ")


def result_headings(confidence: float) -> list[str]:
    """The last columns of the contrast table, in the report and in its exports."""
    return [f"{level_percent(confidence)} interval", "p", "Adj. p", "Rand. p", "Verdict"]


def _signed(value: float | None) -> str:
    printed = number(value, 3)
    return reworded(f"+{printed}", printed) if value and value > 0 else printed


def two_digits(value: float | None) -> str:
    return number(value, 2)


def _ratio(value: float | None) -> str:
    return number(value, 4 if value and 0.9 < value < 1.1 else 3)


def factor(scale: EffectScale) -> float:
    """From the table's numbers to those that a reader is shown."""
    return 100.0 if scale.estimand == SUPERIORITY or scale.outcome.type == "binary" else 1.0


def writer(scale: EffectScale) -> Writer:
    usual = points if scale.outcome.type == "binary" else _signed
    special: dict[str | None, Writer] = {RATIO: _ratio, SUPERIORITY: percent}
    return special.get(scale.estimand, usual)


def value_writer(outcome: Outcome) -> Writer:
    return percent if outcome.type == "binary" else number


def unit_of(scale: EffectScale) -> str:
    if scale.estimand in NO_EFFECT:
        return "times" if scale.estimand == RATIO else ""
    outcome = scale.outcome
    return {"binary": "points", "ordinal": ""}.get(outcome.type, outcome.measured_in or "")


def with_unit(text: str, scale: EffectScale) -> str:
    """For numbers that were multiplied by `factor`."""
    return f"{text}%" if scale.estimand == SUPERIORITY else f"{text} {unit_of(scale)}".strip()


def limit(scale: EffectScale, value: float) -> str:
    return with_unit(f"{factor(scale) * value:,.12g}".replace("-", "−"), scale)


def level(value: float, other: float) -> str:
    """One condition's value, rounded as the other's is, with the digits that tell them apart."""
    if not value:
        return number(value)
    last_place = _magnitude(max(abs(value), abs(other))) - 2
    if not math.isclose(value, other):
        last_place = min(last_place, _magnitude(value - other) - 1)
    digits = max(2, _magnitude(value) - last_place + 1)
    return number(float(f"{value:.{digits}g}"), digits)


def _magnitude(value: float) -> int:
    return math.floor(math.log10(abs(value)))


def with_sign(text: str, value: float | None, scale: EffectScale) -> str:
    """A positive difference is written with its plus, and a ratio or a share is not."""
    is_positive_difference = scale.estimand not in NO_EFFECT and (value or 0) > 0
    return reworded(f"+{text}", text) if is_positive_difference else text


def quantity(scale: EffectScale) -> str:
    """What a contrast estimates, in a word or two."""
    if scale.outcome.type == "ordinal":
        return "net preference"
    names = {RATIO: "ratio", SHIFT: "shift", SUPERIORITY: "share of wins"}
    return names.get(scale.estimand or "", "difference")


def _of_each_unit(outcome: Outcome) -> str:
    return "" if outcome.quantile is None else f" of each unit's {outcome.summary}"


def estimand(scale: EffectScale) -> str:
    """What a contrast estimates."""
    outcome = scale.outcome
    of_units = _of_each_unit(outcome)
    if scale.estimand in _ESTIMANDS:
        return _ESTIMANDS[scale.estimand] + of_units
    if outcome.type == "ordinal":
        return "P(a better) − P(b better)"
    if outcome.horizon:
        return f"difference in mean time up to {outcome.horizon:,.10g}{of_units}"
    return "difference in rates" if outcome.type == "binary" else f"difference in means{of_units}"


def p(value: float | None, alpha: float) -> str:
    """With more digits where two would hide which side of alpha it is on."""
    if value is not None and value != alpha and float(f"{value:.2g}") == alpha:
        digits = next((d for d in range(3, 8) if float(f"{value:.{d}g}") != alpha), 2)
        return number(value, digits)
    return p_value(value)


def sign_between(scale: EffectScale) -> str:
    return {RATIO: "/", SUPERIORITY: "over"}.get(scale.estimand or "", "−")


def pair(reading: ContrastReading) -> str:
    return f"{reading.row['a']} {sign_between(reading.scale)} {reading.row['b']}"


def _alike(row: Row, scale: EffectScale) -> list[str]:
    """The estimate and its bounds, rounded to the interval's precision."""
    values = [
        None if row[n] is None else row[n] * factor(scale) for n in ("estimate", "low", "high")
    ]
    texts = rounded_alike(*values)
    if scale.estimand == SUPERIORITY:
        return [reworded(f"{text}%", text, "%") for text in texts]
    signed = (with_sign(text, value, scale) for text, value in zip(texts, values, strict=True))
    return [reworded(text, text, unit_of(scale)) for text in signed]


def estimate(reading: ContrastReading) -> str:
    if reading.row["estimate"] is None:
        return UNDEFINED
    printed = _alike(reading.row, reading.scale)[0]
    return reworded(f"{printed} {unit_of(reading.scale)}".strip(), printed)


def estimate_in_words(reading: ContrastReading, paired: bool) -> str:
    """For the estimands that are no difference or ratio of two levels."""
    text = estimate(reading)
    summary = None if reading.outcome.quantile is None else reading.outcome.summary
    if reading.row["estimand"] == SHIFT:
        return f"a typical shift of {text}" + (f" in {summary}" if summary else "")
    if reading.row["estimand"] == SUPERIORITY:
        counted = "units" if paired else "pairs of units"
        counted += f" by their {summary}" if summary else ""
        return f"{reading.row['a']} wins {text} of {counted}, with ties as half"
    return f"a net preference of {text} on a scale of −1 to +1"


def interval(row: Row, scale: EffectScale) -> str:
    if row["low"] is None or row["high"] is None:
        return UNDEFINED
    return "degenerate" if row["low"] == row["high"] else between(*_alike(row, scale)[1:])


def units(reading: ContrastReading, paired: bool) -> str:
    row = reading.row
    if paired:
        return composed("{}", row["units"])
    return composed("{a} + {b}", a=row["units_a"], b=row["units_b"])


def result_cells(reading: ContrastReading, paired: bool) -> list[str]:
    """Of the contrast table, from the contrast's name to its last p."""
    row = reading.row
    return [
        pair(reading),
        units(reading, paired),
        estimate(reading),
        interval(row, reading.scale),
        *(p(row[name], reading.alpha) for name in ("p", "p_adjusted", "p_randomisation")),
    ]
