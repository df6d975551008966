"""How much worse a figure got, from its two values and their standard errors alone."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from evalplatform.inputs.headers import fold
from evalplatform.stats.between_units import GroupSpread, Guards
from evalplatform.stats.student import Interval, Student

_SHARES = Interval(0.0, 1.0)
_ANY = Interval(-math.inf, math.inf)


class Total(NamedTuple):
    value: float
    error: float | None
    documents: int | None
    """Their number, if the value is their mean and the file says."""

    @property
    def known_documents(self) -> int | None:
        """The standard error of a share of passes gives their number away."""
        if self.documents or not self.error or not 0 < self.value < 1:
            return self.documents
        documents = self.value * (1 - self.value) / self.error**2 + 1
        return round(documents) if abs(documents - round(documents)) < 1e-6 else None

    def guarded(self, documents: int) -> Student:
        """As for a study's tasks, so that a share of 0 or 1, whose error is 0, is no certainty."""
        squares = np.asarray((self.error or 0.0) ** 2 * documents * (documents - 1))
        ends = (np.asarray(0.0), np.asarray(1.0))
        spread = GroupSpread(np.asarray(self.value), squares, documents, ends, _SHARES)
        return spread.student(Guards.ENDS)


def figure_names(name: str, task: str, metric: str) -> set[str]:
    """All that a user may call a figure by, folded."""
    return {fold(each) for each in (name, task, metric, name.removeprefix(f"{task}/"))}


def _normal(centre: float, error: float) -> Student | None:
    return Student(np.asarray(centre), np.asarray(error), math.inf, _ANY) if error else None


@dataclass(frozen=True)
class Change:
    """Positive is worse. The two runs are taken as independent, which errs on the wide side."""

    old: Total
    new: Total
    higher_is_better: bool
    is_unbounded: bool = False
    """As perplexity is, even where it happens to lie below 1."""

    @property
    def _values(self) -> tuple[float, float]:
        return self.old.value, self.new.value

    @property
    def is_relative(self) -> bool:
        """A figure that is no share has no points, so its change is a share of the old value."""
        return min(self._values) > 0 and (self.is_unbounded or max(self._values) > 1)

    @property
    def is_share(self) -> bool:
        return not self.is_relative and 0 <= min(self._values) <= max(self._values) <= 1

    @property
    def _sign(self) -> int:
        return -1 if self.higher_is_better else 1

    @property
    def estimate(self) -> float:
        old, new = self._values
        return self._sign * (new / old - 1 if self.is_relative else new - old) + 0.0

    def _student(self) -> Student | None:
        old = self.old
        new = self.new
        if old.error is None or new.error is None:
            return None
        if self.is_relative:
            # By the delta method, on logarithms.
            error = math.hypot(old.error / old.value, new.error / new.value)
            return _normal(math.log(new.value / old.value), error)
        of_old = old.known_documents or new.known_documents
        of_new = new.known_documents or of_old
        if self.is_share and of_old and of_new:
            return new.guarded(of_new).minus(old.guarded(of_old))
        return _normal(new.value - old.value, math.hypot(old.error, new.error))

    def interval(self, level: float) -> Interval | None:
        if (student := self._student()) is None:
            return None
        ends = student.bounds(level)
        with np.errstate(over="ignore"):
            changes = np.expm1(ends) if self.is_relative else np.asarray(ends)
        return Interval(*sorted(float(self._sign * change) for change in changes))

    def narrowing_by_pairs(self, changed_share: float) -> float:
        """How much narrower pairing makes a share's interval, if so many documents differ."""
        variance = sum(value * (1 - value) for value in self._values)
        return math.sqrt(variance / changed_share)
