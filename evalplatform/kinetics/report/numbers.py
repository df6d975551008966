"""Estimates and intervals, as every part of the report writes them."""

from collections.abc import Mapping
from typing import Any

from evalplatform.claims.answers import Answer
from evalplatform.reports.wording import number, rounded_alike


def rounded(value: float | None, digits: int = 4) -> str:
    """As `number`, but a large value doesn't show more digits than a small one."""
    return number(value and float(f"{value:.{digits}g}"), digits)


def with_unit(value: float, unit: str | None, digits: int = 4) -> str:
    return f"{rounded(value, digits)} {unit}" if unit else rounded(value, digits)


def interval_text(row: Mapping[str, Any], factor: float = 1.0, unit: str | None = None) -> str:
    """Of a row with `estimate`, `low` and `high`. An open side is never given a number."""
    estimate, low, high = (row[name] and row[name] * factor for name in ("estimate", "low", "high"))
    unit = f" {unit}" if unit else ""
    if low is None and high is None:
        return "no estimate" if estimate is None else f"{rounded(estimate, 3)}{unit}"
    if low is not None and high is not None and estimate is not None and high < 10 * low:
        texts = rounded_alike(estimate, low, high)
    else:
        texts = [rounded(value, 3) for value in (estimate, low, high)]
    if estimate is None and high is None:
        return f"above {texts[1]}{unit}"
    if estimate is None and low is None:
        return f"below {texts[2]}{unit}"
    bounds = f"{'open' if low is None else texts[1]} to {'open' if high is None else texts[2]}"
    return f"{bounds}{unit}" if estimate is None else f"{texts[0]}{unit} ({bounds})"


def as_answered(answer: Answer) -> dict[str, float | None]:
    """What may be shown of it: a contradicted answer has its estimate alone."""
    stands = answer.standing != "contradicted"
    low, high = (answer.low, answer.high) if stands else (None, None)
    return {"estimate": answer.estimate, "low": low, "high": high}
