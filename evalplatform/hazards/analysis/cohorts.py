"""Unfaulted episodes lined up by task and seed: of one policy, or of it and its baseline."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from evalplatform.hazards.analysis.baselines import IS_WATCHED
from evalplatform.hazards.analysis.starts import START_IS_ASSUMED, STARTS_DIFFER
from evalplatform.hazards.tables import JOINER, START_COLUMN
from evalplatform.stats.between_units import Flags
from evalplatform.stats.estimators import Estimate, Estimator
from evalplatform.stats.means import Floats
from evalplatform.stats.student import Interval
from evalplatform.stats.units import Arm, ArmGaps, Gaps, Repeats, Scale, Units

SHARE = Scale(higher_is_better=True)
_SLOT = ("task", "seed")
_WATCHED = pl.concat_str("hazards_seen", "hazards_absent", separator=JOINER, ignore_nulls=True)


def _with_lapses(episodes: pl.DataFrame) -> pl.DataFrame:
    """`lapsed`: a success that was watched for nothing, or for less than its task's others."""
    watched = pl.when(pl.col("passed"), IS_WATCHED).then(_WATCHED.str.split(JOINER))
    in_task = watched.explode().drop_nulls().n_unique().over("task")
    is_less = (watched.list.len() < in_task).fill_null(True)
    return episodes.with_columns(lapsed=pl.col("passed") & is_less)


def _arm(hits: Floats, draws: Floats) -> Arm:
    arm = Arm.of_counts(hits, draws)
    assert arm.repeats is not None
    return replace(arm, repeats=replace(arm.repeats, are_distinct=True))


@dataclass(frozen=True)
class Cohort:
    """A slot is a task and a seed. Arrays have a row for each policy, and a column for each slot.

    An outcome is given as a flag for each of the study's unfaulted episodes.
    """

    policies: tuple[str, ...]
    task_names: Sequence[str]
    task_of_slot: NDArray[np.intp]
    episode: NDArray[np.intp]
    """Its place among the unfaulted episodes; -1 where there is no result."""
    has_lapsed: Flags
    other_starts: int = 0
    assumed_starts: int = 0

    @classmethod
    def of(cls, unfaulted: pl.DataFrame, policies: Sequence[str]) -> Self:
        is_own = pl.col("policy").is_in(policies)
        # As in rates, a policy by itself is held to the tasks that any other ran.
        is_planned = is_own | (~is_own.any().over("task") & pl.lit(len(policies) == 1))
        slots = unfaulted.filter(is_planned).select(_SLOT).unique().sort(_SLOT)
        finished = _with_lapses(unfaulted.with_row_index("place").filter(is_own, status="ok"))
        arms = [
            slots.join(finished.filter(policy=policy), _SLOT, "left", maintain_order="left")
            for policy in policies
        ]
        cohort = cls(
            tuple(policies),
            slots["task"].unique(maintain_order=True).to_list(),
            slots["task"].rle_id().to_numpy().astype(np.intp),
            np.array([arm["place"].cast(pl.Int64).fill_null(-1) for arm in arms], dtype=np.intp),
            np.array([arm["lapsed"].fill_null(False) for arm in arms], dtype=np.bool_),
        )
        return cohort if len(arms) == 1 else cohort._begun_alike(*arms)

    def _begun_alike(self, arm: pl.DataFrame, baseline: pl.DataFrame) -> Self:
        starts = arm.with_columns(baseline[START_COLUMN].alias(f"{START_COLUMN}_baseline"))
        differs = starts.select(STARTS_DIFFER).to_series().to_numpy()
        is_assumed = starts.select(START_IS_ASSUMED).to_series().to_numpy()
        return replace(
            self,
            episode=np.array([np.where(differs, -1, self.episode[0]), self.episode[1]]),
            other_starts=int(differs.sum()),
            assumed_starts=int((is_assumed & self.is_complete).sum()),
        )

    @cached_property
    def is_complete(self) -> Flags:
        """For each slot, whether every policy has a result."""
        return np.asarray((self.episode >= 0).all(axis=0))

    @cached_property
    def _draws(self) -> Floats:
        """The complete slots of each planned task."""
        return np.asarray(np.bincount(self.task_of_slot, self.is_complete), dtype=np.float64)

    @property
    def tasks(self) -> int:
        return int(np.count_nonzero(self._draws))

    @property
    def complete_tasks(self) -> list[str]:
        """Those that have a complete slot."""
        return [name for name, draws in zip(self.task_names, self._draws, strict=True) if draws]

    @property
    def complete_slots(self) -> int:
        return int(self.is_complete.sum())

    def outcomes(self, has_outcome: Flags) -> Flags:
        """In the complete slots; False in the others."""
        return np.asarray(has_outcome[self.episode] & self.is_complete)

    def by_task(self, values: Flags) -> Floats:
        """The sum over each of the `complete_tasks`."""
        return np.asarray(np.bincount(self.task_of_slot, values)[self._draws > 0], np.float64)

    def units(self, outcomes: Flags) -> Units:
        draws = self._draws[self._draws > 0]
        arm, *baseline = (_arm(self.by_task(own), draws) for own in outcomes)
        if not baseline:
            return Units(SHARE, arm)
        differences = arm.values - baseline[0].values
        flipped = self.by_task(outcomes[0] != outcomes[1]) / draws
        variances = (flipped - differences**2).clip(0) / np.where(draws > 1, draws - 1, np.nan)
        # Whichever way the pairs that were seen went, the next one can go either way.
        ends = np.ones_like(draws)
        paired = Repeats(draws, variances, -ends, ends, are_distinct=True)
        return Units(SHARE, arm, baseline[0], paired_repeats=paired)

    def gaps(self, has_outcome: Flags) -> Gaps:
        slots = np.bincount(self.task_of_slot)
        is_missing = self.episode < 0
        least = has_outcome[self.episode] & ~is_missing
        lows, highs = (
            [float((np.bincount(self.task_of_slot, own) / slots).mean()) for own in extreme]
            for extreme in (least, least | is_missing)
        )
        arms = (
            ArmGaps(policy, len(missing), int(missing.sum()))
            for policy, missing in zip(self.policies, is_missing, strict=True)
        )
        worst_case = Interval(lows[0] - sum(highs[1:]), highs[0] - sum(lows[1:]))
        return Gaps(len(slots), len(slots) - self.tasks, tuple(arms), worst_case)

    def doubtful_successes(self, is_clean: Flags) -> Flags:
        """Those that count as clean, but were watched for less than others."""
        return self.outcomes(is_clean) & self.has_lapsed

    def estimate(
        self, estimator: Estimator, has_outcome: Flags, level: float, *, is_of_clean: bool
    ) -> Estimate:
        """A policy that is watched less must not look cleaner, so the bounds allow for a hazard in
        each doubtful success. One policy's own leading interval stays that of what was seen."""
        outcomes = self.outcomes(has_outcome)
        seen = estimator(self.units(outcomes), level)
        doubtful = self.doubtful_successes(has_outcome)
        if not is_of_clean or not doubtful.any() or seen.interval is None:
            return seen
        others = [
            estimator(self.units(outcomes & ~(doubtful & is_its_row[:, None])), level)
            for is_its_row in np.eye(len(self.policies), dtype=np.bool_)
        ]
        widest = _widest([seen, *others])
        return widest if len(self.policies) > 1 else replace(seen, safe=widest.safe)


def _hull(intervals: Sequence[Interval | None]) -> Interval:
    ends = [end for interval in intervals for end in interval or ()]
    return Interval(min(ends), max(ends))


def _widest(estimates: Sequence[Estimate]) -> Estimate:
    agree = len({np.sign(each.value or 0) for each in estimates}) == 1
    return replace(
        estimates[0],
        interval=_hull([each.interval for each in estimates]),
        safe=_hull([each.safe for each in estimates]),
        p=max(each.p or 0.0 for each in estimates) if agree else 1.0,
    )
