"""The part of a task matrix that one rate, score or contrast rests on."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evalplatform.rates.analysis.basis import ArmBasis, Basis
from evalplatform.rates.analysis.task_matrix import Rows, TaskMatrix
from evalplatform.stats.clusters import Clustering
from evalplatform.stats.estimators import labels_worth
from evalplatform.stats.means import Floats
from evalplatform.stats.prediction_powered import Correction, fewest_labels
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
    is_sequential: bool = False
    """Tasks are still coming in, so one that an arm hasn't begun is no gap."""

    @property
    def columns(self) -> list[int]:
        return [self.arm] if self.baseline is None else [self.arm, self.baseline]

    @cached_property
    def _known_rows(self) -> Rows:
        if self.slice:
            return self.matrix.slices[self.slice]
        return np.arange(len(self.matrix.tasks))

    @cached_property
    def planned_rows(self) -> Rows:
        rows = self._known_rows
        if not self.is_sequential:
            return rows
        cells = (rows[:, None], self.columns)
        is_begun = (self.matrix.resolved[cells] + self.matrix.errors[cells] > 0).all(axis=1)
        return rows[is_begun] if is_begun.any() else rows

    @property
    def _unlisted_tasks(self) -> int:
        return 0 if self.slice or self.is_sequential else self.matrix.unlisted_tasks

    @property
    def _tasks_to_come(self) -> int | None:
        if not self.is_sequential:
            return None
        unlisted = 0 if self.slice else self.matrix.unlisted_tasks
        return len(self._known_rows) + unlisted - len(self.planned_rows)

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
    def _values(self) -> Units:
        matrix = self.matrix
        rows = self.shared_rows
        return Units(
            matrix.scale,
            arm=matrix.arm(self.arm, rows),
            baseline=None if self.baseline is None else matrix.arm(self.baseline, rows),
            clusters=self._clusters,
        )

    @cached_property
    def units(self) -> Units:
        return replace(self._values, gaps=self.basis.gaps)

    def _corrected(self, basis: Basis) -> Basis:
        """With what people would say in place of the judge's figures."""
        units = self._values
        levels = Correction(units).levels if fewest_labels(units) else [None] * len(units.arms)
        arms = tuple(
            replace(own, value=level, judged=own.value, labels=len(arm.labels or ()), failures=None)
            for own, arm, level in zip(basis.arms, units.arms, levels, strict=True)
        )
        # The correction applies to the episodes that the judge resolved.
        first, *second = (
            ((arm.value or 0) - (arm.judged or 0)) * (1 - arm.unresolved / arm.planned)
            for arm in arms
        )
        shift = first - sum(second) if fewest_labels(units) else 0.0
        worst_case = np.clip(np.add(basis.worst_case, shift), *self._possible)
        return replace(
            basis,
            arms=arms,
            worst_case=Interval(*map(float, worst_case)),
            labels_worth=labels_worth(units),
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

    @property
    def _possible(self) -> Interval:
        scale = self.matrix.scale
        return scale.possible_values if self.baseline is None else scale.possible_differences

    def _worst_case(self) -> Interval:
        possible = self._possible
        lows = self.matrix.worst_case_low
        highs = self.matrix.worst_case_high
        return Interval(
            self._extreme(lows, highs, possible.low), self._extreme(highs, lows, possible.high)
        )

    @cached_property
    def basis(self) -> Basis:
        clusters = self._clusters
        basis = Basis(
            group=self.matrix.group,
            measure=self.matrix.measure,
            slice=self.slice,
            arms=tuple(map(self._arm_basis, self.columns)),
            tasks=len(self.planned_rows) + self._unlisted_tasks,
            shared_tasks=len(self.shared_rows),
            clusters=None if clusters is None else clusters.count,
            worst_case=self._worst_case(),
            tasks_to_come=self._tasks_to_come,
        )
        return self._corrected(basis) if self.matrix.scale.is_audited else basis
