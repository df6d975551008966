"""Intervals of the form centre ± t × error. The fields may be arrays, of studies or of pairs."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from evalplatform.stats.means import Floats, t_quantile


class Interval(NamedTuple):
    """An open side is infinite."""

    low: float
    high: float

    def excludes(self, value: float) -> bool:
        return self.low > value or self.high < value


class Spread(Protocol):
    """What gives an estimate its interval at any level."""

    def bounds(self, level: float) -> tuple[Floats, Floats]: ...

    def p_value(self) -> Floats: ...


@dataclass(frozen=True)
class Student:
    centre: Floats
    error: Floats
    freedom: Floats | float
    possible: Interval
    """The bounds are clipped to it."""

    def bounds(self, level: float) -> tuple[Floats, Floats]:
        half_width = t_quantile(level, self.freedom) * self.error
        low = np.clip(self.centre - half_width, *self.possible)
        high = np.clip(self.centre + half_width, *self.possible)
        return low, high

    def p_value(self) -> Floats:
        """The least 1 - level at which `bounds` leave out zero."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.asarray(2 * special.stdtr(self.freedom, -np.abs(self.centre) / self.error))

    def minus(self, other: "Student") -> "Student":
        """Of two independent estimates, with Welch's (1947) degrees of freedom."""
        error = np.hypot(self.error, other.error)
        freedom = 1 / sum((side.error / error) ** 4 / side.freedom for side in (self, other))
        possible = Interval(
            self.possible.low - other.possible.high, self.possible.high - other.possible.low
        )
        return Student(self.centre - other.centre, error, np.asarray(freedom), possible)

    def where(self, condition: ArrayLike, otherwise: "Student") -> "Student":
        """This one where the condition holds, and the other elsewhere."""
        return Student(
            np.where(condition, self.centre, otherwise.centre),
            np.where(condition, self.error, otherwise.error),
            np.where(condition, self.freedom, otherwise.freedom),
            self.possible,
        )
