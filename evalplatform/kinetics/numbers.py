"""Estimates and intervals, as sentences and tables write them."""

from collections.abc import Mapping
from typing import Any

from evalplatform.reports.numerals import Numeral, Part, numeral, values_of
from evalplatform.reports.wording import number, rounded_alike

NOT_DETERMINED = "not determined"


def rounded(value: float | None, digits: int = 4) -> str:
    """As `number`, but a large value doesn't show more digits than a small one."""
    return numeral(number(value and float(f"{value:.{digits}g}"), digits), value)


def as_typed(value: float) -> str:
    """A setting or a concentration, without added zeros."""
    return numeral(f"{value:g}", value)


def marked(cell: str, marks: str) -> str:
    """With footnote marks, which a saved table has in a column of their own."""
    return Numeral(cell + marks, {**values_of(cell), Part("marks"): marks}) if marks else cell


def with_unit(value: float, unit: str | None, digits: int = 4) -> str:
    return f"{rounded(value, digits)} {unit}" if unit else rounded(value, digits)


def _interval_words(
    estimate: float | None, low: float | None, high: float | None, unit: str | None
) -> str:
    unit = f" {unit}" if unit else ""
    if low is None and high is None:
        return f"{rounded(estimate, 3)}{unit}"
    if (
        low is not None
        and high is not None
        and estimate is not None
        and (high < 10 * low or low <= 0)
    ):
        texts = rounded_alike(estimate, low, high)
    else:
        texts = [rounded(value, 3) for value in (estimate, low, high)]
    if estimate is None and high is None:
        return f"above {texts[1]}{unit}"
    if estimate is None and low is None:
        return f"below {texts[2]}{unit}"
    bounds = f"{'open' if low is None else texts[1]} to {'open' if high is None else texts[2]}"
    return f"{bounds}{unit}" if estimate is None else f"{texts[0]}{unit} ({bounds})"


def interval_text(row: Mapping[str, Any], factor: float = 1.0, unit: str | None = None) -> str:
    """Of a row with `estimate`, `low` and `high`. An open side is never given a number."""
    estimate, low, high = (row[name] and row[name] * factor for name in ("estimate", "low", "high"))
    if (estimate, low, high) == (None, None, None):
        return "no estimate"
    named = {"": estimate, "low": low, "high": high}
    values = {Part(name, unit or ""): value for name, value in named.items()}
    return Numeral(_interval_words(estimate, low, high, unit), values)


def bound_text(row: Mapping[str, Any], unit: str | None = None, factor: float = 1.0) -> str:
    """As `interval_text`, for a result: a best fit that the rates don't bound is left out."""
    open_sides = (row["low"] is None) + (row["high"] is None)
    if open_sides == 2:
        return NOT_DETERMINED
    return interval_text({**row, "estimate": None} if open_sides else row, factor, unit)
