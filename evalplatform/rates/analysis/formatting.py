"""A measure's numbers as sentences write them: shares in percent and points, scores as they are."""

from dataclasses import dataclass
from typing import Self

from evalplatform.rates.analysis.scales import MeasureScale
from evalplatform.reports.numerals import UNDEFINED, reworded
from evalplatform.reports.wording import (
    decimals_for,
    number,
    percent,
    points,
    rounded_alike,
    to_decimals,
)
from evalplatform.stats.student import Interval


def shown_factor(scale: MeasureScale) -> float:
    return 100.0 if scale.in_points else 1.0


def _marked(text: str, scale: MeasureScale, contrast: bool) -> str:
    if text == UNDEFINED:
        return text
    if contrast:
        signed = text if text == "0" or text.startswith("−") else f"+{text}"
        return reworded(signed, text, "points" if scale.in_points else "")
    return reworded(f"{text}%", text, "%") if scale.in_points else text


def alike(
    estimate: float | None,
    low: float | None,
    high: float | None,
    scale: MeasureScale,
    *,
    contrast: bool,
) -> list[str]:
    """An estimate and its bounds, to the interval's precision. A difference has its sign."""
    if low is None and high is None:
        return [plain(estimate, scale, contrast=contrast), UNDEFINED, UNDEFINED]
    values = (None if v is None else v * shown_factor(scale) for v in (estimate, low, high))
    return [_marked(text, scale, contrast) for text in rounded_alike(*values)]


def plain(value: float | None, scale: MeasureScale, *, contrast: bool) -> str:
    if scale.in_points:
        return points(value) if contrast else percent(value)
    return _marked(number(value, 3), scale, contrast)


def with_unit(difference: str, scale: MeasureScale) -> str:
    return f"{difference} points" if scale.in_points else difference


def size(difference: float, scale: MeasureScale) -> str:
    """`4.2 points`, without a sign."""
    return with_unit(plain(abs(difference), scale, contrast=True).removeprefix("+"), scale)


@dataclass(frozen=True)
class Numerals:
    """Writes the numbers of one sentence to one precision."""

    scale: MeasureScale
    decimals: int

    @classmethod
    def fitting(cls, interval: Interval | None, scale: MeasureScale) -> Self:
        """Without an interval, to about a hundredth of the range."""
        low, high = interval or (scale.least, scale.least + scale.width / 2)
        return cls(scale, decimals_for(low * shown_factor(scale), high * shown_factor(scale)))

    def size(self, difference: float) -> str:
        return self.difference(abs(difference)).removeprefix("+")

    def difference(self, value: float) -> str:
        decimals = max(self.decimals, 0) if self.scale.in_points else self.decimals
        return _marked(to_decimals(value * shown_factor(self.scale), decimals), self.scale, True)

    def level(self, value: float) -> str:
        if self.scale.in_points:
            return percent(value, max(self.decimals, 0))
        return to_decimals(value, self.decimals)
