"""A contrast's numbers and names, as every part of the report writes them."""

from collections.abc import Callable

from evalplatform.experiments.analysis.findings import Finding
from evalplatform.experiments.settings import Outcome
from evalplatform.reports.wording import UNDEFINED, number, p_value, percent, points, span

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


def difference_writer(outcome: Outcome) -> Writer:
    return points if outcome.type == "binary" else _signed


def value_writer(outcome: Outcome) -> Writer:
    return percent if outcome.type == "binary" else number


def difference_unit(outcome: Outcome) -> str:
    return {"binary": "points", "ordinal": ""}.get(outcome.type, outcome.measured_in or "")


def estimand(outcome: Outcome) -> str:
    """What a contrast of this outcome estimates."""
    if outcome.type == "ordinal":
        return "P(a better) − P(b better)"
    if outcome.horizon:
        return f"difference in mean time up to {outcome.horizon:,.10g}"
    return "difference in rates" if outcome.type == "binary" else "difference in means"


def p(value: float | None, alpha: float) -> str:
    """With more digits where two would hide which side of alpha it is on."""
    if value is not None and value != alpha and float(f"{value:.2g}") == alpha:
        digits = next((d for d in range(3, 8) if float(f"{value:.{d}g}") != alpha), 2)
        return number(value, digits)
    return p_value(value)


def pair(finding: Finding) -> str:
    return f"{finding.row['a']} − {finding.row['b']}"


def estimate(finding: Finding) -> str:
    value = finding.row["estimate"]
    if value is None:
        return UNDEFINED
    return f"{difference_writer(finding.outcome)(value)} {difference_unit(finding.outcome)}".strip()


def interval(row: dict[str, object], outcome: Outcome) -> str:
    low, high = row["low"], row["high"]
    if not (isinstance(low, float) and isinstance(high, float)):
        return UNDEFINED
    return "degenerate" if low == high else span(low, high, difference_writer(outcome))


def units(finding: Finding, paired: bool) -> str:
    row = finding.row
    return f"{row['units']:,}" if paired else f"{row['units_a']:,} + {row['units_b']:,}"
