"""A contrast's numbers and names, as every part of the report writes them."""

from collections.abc import Callable

from evalplatform.experiments.analysis.families import Row
from evalplatform.experiments.analysis.findings import Finding
from evalplatform.experiments.analysis.scales import (
    NO_EFFECT,
    RATIO,
    SHIFT,
    SUPERIORITY,
    TRIMMED,
    Scale,
)
from evalplatform.experiments.settings import Outcome
from evalplatform.reports.wording import UNDEFINED, number, p_value, percent, points, rounded_alike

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


def _signed(value: float | None) -> str:
    return ("+" if value and value > 0 else "") + number(value, 3)


def two_digits(value: float | None) -> str:
    return number(value, 2)


def _ratio(value: float | None) -> str:
    return number(value, 4 if value and 0.9 < value < 1.1 else 3)


def factor(scale: Scale) -> float:
    """From the table's numbers to those that a reader is shown."""
    return 100.0 if scale.estimand == SUPERIORITY or scale.outcome.type == "binary" else 1.0


def writer(scale: Scale) -> Writer:
    usual = points if scale.outcome.type == "binary" else _signed
    own: dict[str | None, Writer] = {RATIO: _ratio, SUPERIORITY: percent}
    return own.get(scale.estimand, usual)


def value_writer(outcome: Outcome) -> Writer:
    return percent if outcome.type == "binary" else number


def unit_of(scale: Scale) -> str:
    if scale.estimand in NO_EFFECT:
        return "times" if scale.estimand == RATIO else ""
    outcome = scale.outcome
    return {"binary": "points", "ordinal": ""}.get(outcome.type, outcome.measured_in or "")


def _of_each_unit(outcome: Outcome) -> str:
    return "" if outcome.quantile is None else f" of each unit's {outcome.summary}"


def estimand(scale: Scale) -> str:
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


def sign_between(scale: Scale) -> str:
    return {RATIO: "/", SUPERIORITY: "over"}.get(scale.estimand or "", "−")


def pair(finding: Finding) -> str:
    return f"{finding.row['a']} {sign_between(finding.scale)} {finding.row['b']}"


def _alike(row: Row, scale: Scale) -> list[str]:
    """The estimate and its bounds, rounded to the interval's precision."""
    values = [
        None if row[n] is None else row[n] * factor(scale) for n in ("estimate", "low", "high")
    ]
    texts = rounded_alike(*values)
    if scale.estimand in NO_EFFECT:
        return [f"{text}%" for text in texts] if scale.estimand == SUPERIORITY else texts
    return [
        f"+{text}" if (value or 0) > 0 else text for value, text in zip(values, texts, strict=True)
    ]


def estimate(finding: Finding) -> str:
    if finding.row["estimate"] is None:
        return UNDEFINED
    return f"{_alike(finding.row, finding.scale)[0]} {unit_of(finding.scale)}".strip()


def estimate_in_words(finding: Finding, paired: bool) -> str:
    """With what it estimates, where that is not the plain difference of means."""
    text, outcome = estimate(finding), finding.outcome
    of_units = "" if outcome.quantile is None else f" in {outcome.summary}"
    by_units = "" if outcome.quantile is None else f" by their {outcome.summary}"
    counted = "units" if paired else "pairs of units"
    words = {
        RATIO: f"{text} as high, by geometric mean{_of_each_unit(outcome)}",
        SHIFT: f"a typical shift of {text}{of_units}",
        SUPERIORITY: f"{finding.row['a']} wins {text} of {counted}{by_units}, with ties as half",
        TRIMMED: f"{text} in the interquartile mean{_of_each_unit(outcome)}",
        "dominance": f"net preference {text}",
    }
    return words.get(finding.row["estimand"], text + of_units)


def interval(row: Row, scale: Scale) -> str:
    if row["low"] is None or row["high"] is None:
        return UNDEFINED
    return "degenerate" if row["low"] == row["high"] else " to ".join(_alike(row, scale)[1:])


def units(finding: Finding, paired: bool) -> str:
    row = finding.row
    return f"{row['units']:,}" if paired else f"{row['units_a']:,} + {row['units_b']:,}"
