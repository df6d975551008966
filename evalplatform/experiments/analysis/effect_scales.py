"""What each estimand's numbers mean: which is no effect, which way is good, and what is small."""

from dataclasses import dataclass

from evalplatform.experiments.plan_sections import Outcome
from evalplatform.stats.student import Interval

RATIO = "ratio"
SHIFT = "shift"
SUPERIORITY = "superiority"
TRIMMED = "trimmed"
ROBUST = (SHIFT, SUPERIORITY, TRIMMED)
"""Each has one interval of its own, which no single unit can move far."""
NO_EFFECT = {RATIO: 1.0, SUPERIORITY: 0.5}


@dataclass(frozen=True)
class EffectScale:
    outcome: Outcome
    estimand: str | None

    @property
    def null(self) -> float:
        return NO_EFFECT.get(self.estimand or "", 0.0)

    @property
    def good_sign(self) -> int:
        """Of an estimate's distance from `null` that favours `a`."""
        return 1 if self.estimand == SUPERIORITY else self.outcome.good_sign

    @property
    def has_safe_bound(self) -> bool:
        """Whether it is a difference in rates, or in ratings, times or scores with a range."""
        is_difference = self.estimand not in (RATIO, *ROBUST)
        return is_difference and self.outcome.bounds is not None

    def side(self, low: float, high: float) -> int:
        """1 above `null`, -1 below it, 0 across it."""
        return (low > self.null) - (high < self.null)

    def margins(self, margin: float | None) -> Interval | None:
        """The ends of equivalence. `smallest_effect` serves where it is in the estimate's units."""
        if margin is None and self.estimand not in NO_EFFECT:
            margin = self.outcome.smallest_effect
        if margin is None:
            return None
        if self.estimand == RATIO:
            return Interval(1 / margin, margin)
        return Interval(self.null - margin, self.null + margin)
