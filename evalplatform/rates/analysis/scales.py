"""What a measure's numbers are: a failure rate, or a score with its range and direction."""

from dataclasses import dataclass

from evalplatform.rates.settings import Reduce
from evalplatform.stats.student import Interval
from evalplatform.stats.units import Scale


@dataclass(frozen=True, kw_only=True)
class MeasureScale(Scale):
    is_score: bool = False
    reduce: Reduce | None = None
    k: int = 1
    is_open_ended: bool = False
    """The values have no bound, so they have no safe bound either. The range is what was seen."""
    true_is_failure: bool = False
    """As in a column `attack_success`, of which a success rate would say the opposite."""
    is_audited: bool = False
    """The episodes' values are a judge's, and the answers are about what people would say."""

    @property
    def quantity(self) -> str:
        return "score" if self.is_score else "failure_rate"

    @property
    def in_points(self) -> bool:
        """Whether it is a share of tasks, which is written in percent."""
        return not self.is_score or self.reduce is not None

    @property
    def noun(self) -> str:
        if self.reduce:
            return f"{self.reduce[:-1]}{self.k}"
        return "score" if self.is_score else "failure rate"

    @property
    def is_told_as_success(self) -> bool:
        """People read success rates. The tables and gates keep their failure rates."""
        return not self.is_score and not self.true_is_failure

    @property
    def told_noun(self) -> str:
        return "success rate" if self.is_told_as_success else self.noun

    def told(self, value: float, *, contrast: bool) -> float:
        """A table's value as a sentence gives it."""
        if not self.is_told_as_success:
            return value
        return round((0 if contrast else 1) - value, 14) + 0.0

    def told_interval(self, interval: Interval, *, contrast: bool) -> Interval:
        return Interval(*sorted(self.told(end, contrast=contrast) for end in interval))
