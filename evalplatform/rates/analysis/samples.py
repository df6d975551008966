"""The tasks that one rate, score or contrast rests on."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from evalplatform.errors import quote
from evalplatform.rates.analysis.sheets import Rows, Sheet
from evalplatform.rates.analysis.spreads import EpisodeSpread, Student, TaskSpread, difference
from evalplatform.rates.settings import NEW_TASKS, UNGROUPED, Scope
from evalplatform.reports.wording import count
from evalplatform.stats.clusters import Clusters
from evalplatform.stats.means import Floats


def arm_name(arm: str) -> str:
    """As the subject of a sentence."""
    return "the run" if arm == UNGROUPED else arm


@dataclass(frozen=True)
class Sample:
    """An arm's values, or its differences from a baseline's, on the tasks that both have."""

    sheet: Sheet
    arm: int
    baseline: int | None = None
    slice: str | None = None
    within: Rows | None = None
    """Its tasks, if those are the ones that all of a leaderboard's arms resolved."""

    @property
    def sides(self) -> list[int]:
        return [self.arm] if self.baseline is None else [self.arm, self.baseline]

    @property
    def names(self) -> list[str]:
        return [self.sheet.arms[side] for side in self.sides]

    @property
    def key(self) -> dict[str, object]:
        baseline = None if self.baseline is None else self.names[1]
        return self.sheet.key | {"arm": self.names[0], "baseline": baseline}

    @cached_property
    def rows(self) -> Rows:
        return self.sheet.slices[self.slice] if self.slice else np.arange(len(self.sheet.tasks))

    @property
    def unlisted(self) -> int:
        return 0 if self.slice else self.sheet.unlisted_tasks

    @cached_property
    def shared(self) -> Rows:
        if self.within is not None:
            return self.within
        return self.rows[~np.isnan(self.sheet.value[self.rows[:, None], self.sides]).any(axis=1)]

    @cached_property
    def values(self) -> Floats:
        own, *baseline = (self.sheet.value[:, side].take(self.shared) for side in self.sides)
        return own - baseline[0] if baseline else own

    @cached_property
    def estimate(self) -> float | None:
        # Rounded, so that differences that cancel give zero, and equal arms tie.
        return round(float(self.values.mean()), 14) + 0.0 if len(self.shared) else None

    @cached_property
    def clusters(self) -> Clusters | None:
        labels = self.sheet.clusters
        return None if labels is None else Clusters.of(labels[self.shared])

    def _obstacle_to_episodes(self, side: int) -> str | None:
        sheet, name = self.sheet, arm_name(self.sheet.arms[side])
        variances = sheet.variance[self.shared, side]
        if np.isnan(variances).mean() > 0.5:
            return (
                f"It needs {sheet.scale.k + 1} resolved episodes a task, which {name} lacks on "
                f"most. Run more episodes, or ask about {quote(NEW_TASKS)}."
            )
        if not np.nanmax(variances) and np.ptp(sheet.value[self.shared, side]):
            return (
                f"It is withheld: in {name} no task's episodes vary although the tasks do, so they "
                f"may be copies. Vary the seed, or ask about {quote(NEW_TASKS)}."
            )
        return None

    def obstacle(self, scope: Scope) -> str | None:
        """Why there is no interval for this scope."""
        if not len(self.shared):
            values, k = self.sheet.value[self.rows], self.sheet.scale.k
            for side, name in zip(self.sides, self.names, strict=True):
                if np.isnan(values[:, side]).all():
                    if k > 1:
                        return f"No task of {arm_name(name)} has {count(k, 'resolved episode')}."
                    return f"No episode of {arm_name(name)} is resolved."
            firsts = (self.rows[np.isnan(values[:, side]).argmin()] for side in self.sides)
            examples = " and ".join(
                f"{name} has {quote(self.sheet.tasks[int(row)], 60)}"
                for name, row in zip(self.names, firsts, strict=True)
            )
            return f"The arms have no resolved task in common: for example, {examples}."
        if scope != NEW_TASKS:
            return next(filter(None, map(self._obstacle_to_episodes, self.sides)), None)
        if len(self.shared) == 1:
            return "One task gives no interval for new tasks."
        if self.clusters is not None and len(self.clusters) == 1:
            return "Its tasks are all in one cluster, which gives no interval for new tasks."
        return None

    @cached_property
    def task_spread(self) -> TaskSpread:
        limits = self.sheet.scale.limits(contrast=self.baseline is not None)
        return TaskSpread.of(self.values, limits, self.clusters)

    @cached_property
    def episode_spreads(self) -> list[EpisodeSpread]:
        sheet, rows = self.sheet, self.shared
        return [
            EpisodeSpread.of(
                sheet.value[rows, side],
                sheet.variance[rows, side],
                sheet.resolved[rows, side] / sheet.scale.k,
                sheet.scale.limits(contrast=False),
            )
            for side in self.sides
        ]

    def rerun_spread(self, episode_factor: float = 1.0) -> Student:
        own = [s.with_more_episodes(episode_factor).student() for s in self.episode_spreads]
        return own[0] if self.baseline is None else difference(*own)

    def spread(self, scope: Scope) -> TaskSpread | Student:
        """Only where there is no `obstacle`."""
        return self.task_spread if scope == NEW_TASKS else self.rerun_spread()

    def _side_summary(self, side: int) -> dict[str, object]:
        sheet, scale = self.sheet, self.sheet.scale
        values, resolved = sheet.value[self.shared, side], sheet.resolved[self.shared, side]
        # For pass^k, a task with fewer than k episodes lacks the rest.
        planned = np.maximum(sheet.planned[self.rows, side], scale.k)
        unlisted = self.unlisted * int(np.median(planned))
        return {
            "value": float(values.mean()) if len(values) else None,
            "resolved": int(resolved.sum()),
            "failures": None if scale.is_score else round(float(values @ resolved)),
            "planned": int(planned.sum()) + unlisted,
            "unresolved": int((planned - sheet.resolved[self.rows, side]).sum()) + unlisted,
            "errors": int(sheet.errors[self.rows, side].sum()),
            "absent": int(sheet.absent[self.rows, side].sum()) + unlisted,
            "empty_tasks": int(np.isnan(sheet.value[self.rows, side]).sum()) + self.unlisted,
        }

    def _worst_case(self, own: Floats, opposite: Floats, end: float) -> float:
        total = own[self.rows, self.arm].sum() + self.unlisted * end
        if self.baseline is not None:
            total -= opposite[self.rows, self.baseline].sum()
        return round(float(total) / (len(self.rows) + self.unlisted), 14) + 0.0

    @cached_property
    def summary(self) -> dict[str, Any]:
        """Its row of `rate_comparisons`."""
        low, high = self.sheet.worst_case_low, self.sheet.worst_case_high
        least, greatest = self.sheet.scale.limits(contrast=self.baseline is not None)
        return self.key | {
            "slice": self.slice,
            "tasks": len(self.rows) + self.unlisted,
            "shared_tasks": len(self.shared),
            "clusters": None if self.clusters is None else len(self.clusters),
            "worst_case_low": self._worst_case(low, high, least),
            "worst_case_high": self._worst_case(high, low, greatest),
            **{
                f"{role}_{name}": value
                for role, side in zip(("arm", "baseline"), self.sides, strict=False)
                for name, value in self._side_summary(side).items()
            },
        }
