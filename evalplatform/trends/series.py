"""One thing's value in each run: from its tasks, or from a figure with its standard error."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from evalplatform.stats.means import Floats
from evalplatform.stats.staircases import Runs

_MOST_PASSES = 200


@dataclass(frozen=True)
class Tasks:
    """A value for each run (rows) and task (columns); NaN where there is none."""

    names: Sequence[str]
    values: Floats

    @cached_property
    def is_known(self) -> NDArray[np.bool_]:
        return ~np.isnan(self.values)

    @cached_property
    def _is_repeated(self) -> NDArray[np.bool_]:
        return np.asarray(self.is_known.sum(axis=0) > 1)

    @cached_property
    def are_paired(self) -> bool:
        """Not where most runs bring their own tasks, as samples of live traffic do."""
        repeated = self.is_known[:, self._is_repeated]
        return bool(repeated.any(axis=1).all() and repeated.sum() >= self.is_known.sum() / 2)

    def cut_off(self) -> list[int]:
        """The runs that share no task with any before them: a change there can't be seen."""
        seen = np.logical_or.accumulate(self.is_known, axis=0)
        is_linked = (self.is_known[1:] & seen[:-1]).any(axis=1)
        return (1 + np.flatnonzero(~is_linked)).tolist() if self.are_paired else []

    def _paired_values(self) -> Floats:
        """What each run would have had on all the tasks: least squares, by alternating means."""
        if self.is_known.all():
            return np.asarray(self.values.mean(axis=1))
        known = self.is_known.astype(float)
        filled = np.nan_to_num(self.values)
        run_sums, run_sizes = filled.sum(axis=1), known.sum(axis=1)
        task_sums, task_sizes = filled.sum(axis=0), known.sum(axis=0).clip(min=1)
        of_runs = np.zeros(len(filled))
        for _ in range(_MOST_PASSES):
            of_tasks = (task_sums - of_runs @ known) / task_sizes
            earlier, of_runs = of_runs, (run_sums - known @ of_tasks) / run_sizes
            if np.abs(of_runs - earlier).max() <= 1e-13 * np.abs(of_tasks).max():
                break
        return np.asarray(of_runs + of_tasks[known.any(axis=0)].mean())

    def _jumps(self, levels: Floats) -> tuple[Floats, Floats]:
        """From each value of a task to its next: as it is, and less what its runs moved."""
        tasks, runs = np.nonzero(self.is_known.T)
        is_same_task = tasks[1:] == tasks[:-1]
        jumps = np.diff(self.values[runs, tasks])[is_same_task]
        return jumps, jumps - np.diff(levels[runs])[is_same_task]

    def _unpaired_runs(self) -> Runs:
        means = np.nanmean(self.values, axis=1)
        sizes = self.is_known.sum(axis=1)
        squares = np.nansum((self.values - means[:, None]) ** 2)
        return Runs(means, squares / max(sizes.sum() - len(sizes), 1) / sizes)

    def as_runs(self) -> Runs:
        """Each run needs a value."""
        if not self.are_paired:
            return self._unpaired_runs()
        levels = self._paired_values()
        jumps, own_jumps = self._jumps(levels)
        sizes = self.is_known[:, self._is_repeated].sum(axis=1)
        noise = float(np.mean(own_jumps**2)) / 2 / max(1 - 1 / sizes.mean(), 0.5)
        largest = float(np.abs(jumps).max())

        def widen(weights: Floats, variance: float) -> float:
            """For the tasks that only one side has; and by two guards, as large as any jump.

            Rare flakes are far from normal, so two more are added to the run that weighs most.
            """
            sides = [self.is_known[side] for side in (weights < 0, weights > 0)]
            if not (shared := int((sides[0].any(axis=0) & sides[1].any(axis=0)).sum())):
                return math.inf
            usual = min(float(side.sum(axis=1).mean()) for side in sides)
            guard = largest / shared * float(np.abs(weights).max())
            return variance * max(usual / shared, 1.0) + 2 * guard**2

        return Runs(levels, noise / sizes, widen=widen)


@dataclass(frozen=True, kw_only=True)
class Series:
    measure: str
    part: str | None = None
    quantity: str
    """`failure_rate`, `score`, a `share`, or a `value` in its own unit."""
    names: Sequence[str]
    """Of the runs in which it has a value, in order."""
    own: Floats
    """For each of them: its own value, and the two ends of its interval or NaN."""
    sizes: Sequence[int | None]
    runs: Runs
    is_logarithmic: bool = False
    """`runs` holds logarithms, so that changes are in proportion."""
    higher_is_better: bool | None
    tasks: Tasks | None = None

    def natural(self, values: Floats | float) -> Floats:
        """From the scale of `runs`."""
        with np.errstate(over="ignore"):
            return np.exp(values) if self.is_logarithmic else np.asarray(values)

    def is_worse(self, difference: float) -> bool | None:
        return None if self.higher_is_better is None else (difference < 0) == self.higher_is_better
