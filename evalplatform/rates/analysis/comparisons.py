"""The part of a task matrix that one rate, score or contrast rests on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evalplatform.rates.analysis.basis import ArmBasis, Basis
from evalplatform.rates.analysis.task_matrix import Rows, TaskMatrix
from evalplatform.stats.clusters import Clustering
from evalplatform.stats.means import Floats
from evalplatform.stats.student import Interval
from evalplatform.stats.units import Units


@dataclass(frozen=True)
class Comparison:
    """An arm by itself, or against a baseline on the tasks that both have."""

    matrix: TaskMatrix
    arm: int
    baseline: int | None = None
    slice: str | None = None
    within: Rows | None = None
    """Its tasks, if those are the ones that all of a leaderboard's arms resolved."""

    @property
    def columns(self) -> list[int]:
        return [self.arm] if self.baseline is None else [self.arm, self.baseline]

    @cached_property
    def planned_rows(self) -> Rows:
        if self.slice:
            return self.matrix.slices[self.slice]
        return np.arange(len(self.matrix.tasks))

    @property
    def _unlisted_tasks(self) -> int:
        return 0 if self.slice else self.matrix.unlisted_tasks

    @cached_property
    def shared_rows(self) -> Rows:
        if self.within is not None:
            return self.within
        values = self.matrix.value[self.planned_rows[:, None], self.columns]
        return self.planned_rows[~np.isnan(values).any(axis=1)]

    @cached_property
    def _clusters(self) -> Clustering | None:
        return self.matrix.clustering(self.shared_rows)

    @cached_property
    def units(self) -> Units:
        matrix = self.matrix
        rows = self.shared_rows
        return Units(
            matrix.scale,
            arm=matrix.arm(self.arm, rows),
            baseline=None if self.baseline is None else matrix.arm(self.baseline, rows),
            clusters=self._clusters,
            gaps=self.basis.gaps,
        )

    def _arm_basis(self, column: int) -> ArmBasis:
        matrix = self.matrix
        rows = self.planned_rows
        values = matrix.value[self.shared_rows, column]
        resolved = matrix.resolved[self.shared_rows, column]
        # For pass^k, a task with fewer than k episodes lacks the rest.
        planned = np.maximum(matrix.planned[rows, column], matrix.scale.k)
        unlisted_episodes = self._unlisted_tasks * int(np.median(planned))
        return ArmBasis(
            name=matrix.arms[column],
            value=float(values.mean()) if len(values) else None,
            resolved=int(resolved.sum()),
            failures=None if matrix.scale.is_score else round(float(values @ resolved)),
            planned=int(planned.sum()) + unlisted_episodes,
            unresolved=int((planned - matrix.resolved[rows, column]).sum()) + unlisted_episodes,
            errors=int(matrix.errors[rows, column].sum()),
            absent=int(matrix.absent[rows, column].sum()) + unlisted_episodes,
            empty_tasks=int(np.isnan(matrix.value[rows, column]).sum()) + self._unlisted_tasks,
        )

    def _extreme(self, of_arm: Floats, of_baseline: Floats, of_unlisted: float) -> float:
        total = of_arm[self.planned_rows, self.arm].sum() + self._unlisted_tasks * of_unlisted
        if self.baseline is not None:
            total -= of_baseline[self.planned_rows, self.baseline].sum()
        return round(float(total) / (len(self.planned_rows) + self._unlisted_tasks), 14) + 0.0

    def _worst_case(self) -> Interval:
        scale = self.matrix.scale
        possible = scale.possible_values if self.baseline is None else scale.possible_differences
        lows = self.matrix.worst_case_low
        highs = self.matrix.worst_case_high
        return Interval(
            self._extreme(lows, highs, possible.low), self._extreme(highs, lows, possible.high)
        )

    @cached_property
    def basis(self) -> Basis:
        clusters = self._clusters
        return Basis(
            group=self.matrix.group,
            measure=self.matrix.measure,
            slice=self.slice,
            arms=tuple(map(self._arm_basis, self.columns)),
            tasks=len(self.planned_rows) + self._unlisted_tasks,
            shared_tasks=len(self.shared_rows),
            clusters=None if clusters is None else clusters.count,
            worst_case=self._worst_case(),
        )
