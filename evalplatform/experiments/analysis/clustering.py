"""Inference where units come in clusters, and only the clusters are independent."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evalplatform.experiments.analysis.randomisation import (
    Randomisation,
    permutation_test,
    sign_flip_test,
    within_blocks_test,
)
from evalplatform.experiments.analysis.runs import Ints
from evalplatform.stats.bootstrap import draw_multiplicities
from evalplatform.stats.clusters import Clusters
from evalplatform.stats.means import Floats, welch_error


@dataclass(frozen=True)
class Clustering:
    labels: tuple[Ints, ...]
    """For each group of a sample, its units' clusters, numbered from 0 over all groups."""

    @classmethod
    def of(cls, *labels: Ints) -> "Clustering":
        present = np.unique(np.concatenate(labels))
        return cls(tuple(np.searchsorted(present, own) for own in labels))

    @cached_property
    def _groups(self) -> list[Clusters]:
        return [Clusters.of(own) for own in self.labels]

    @cached_property
    def count(self) -> int:
        return 1 + max(int(own.max()) for own in self.labels)

    @property
    def fewest(self) -> int:
        return min(map(len, self._groups))

    @property
    def is_crossed(self) -> bool:
        """An unpaired design in which some cluster has units of both conditions."""
        return sum(map(len, self._groups)) > self.count

    def sums(self, groups: Sequence[Floats]) -> list[Floats]:
        pairs = zip(self.labels, groups, strict=True)
        return [np.asarray(np.bincount(own, values, self.count), float) for own, values in pairs]

    def error(self, groups: Sequence[Floats]) -> tuple[float, float]:
        """Of the first mean minus the second, by the cluster jackknife, and its freedom."""
        parts = np.zeros((len(groups), self.count))
        for part, own, clusters, values in zip(
            parts, self.labels, self._groups, groups, strict=True
        ):
            part[np.unique(own)] = clusters.influences(values)
        error = float(np.linalg.norm(parts[0] - parts[1:].sum(axis=0)))
        freedoms = np.array([clusters.degrees_of_freedom for clusters in self._groups])
        if self.is_crossed or not error:
            return error, float(freedoms.min())
        shares = np.square(parts).sum(axis=1) / error**2
        return error, float(1 / (shares**2 / freedoms).sum())

    def inflation(self, groups: Sequence[Floats]) -> tuple[float, float]:
        """How many times the variance is that of independent units, at least 1; and its freedom.

        Values that don't vary can't tell, so each cluster then counts as one unit.
        """
        error, freedom = self.error(groups)
        if not any(np.ptp(group) for group in groups):
            return sum(map(len, groups)) / self.count, freedom
        return max(1.0, (error / welch_error(*groups)[0]) ** 2), freedom

    def draw_weights(self, rng: np.random.Generator, draws: int) -> list[Floats]:
        """Whole clusters are resampled. Each group's weights sum to its units, or are NaN."""
        if self.is_crossed:
            picked = draw_multiplicities(rng, draws, self.count)
            weights = [picked[:, own] for own in self.labels]
        else:
            places = [np.unique(own, return_inverse=True)[1] for own in self.labels]
            weights = [draw_multiplicities(rng, draws, int(p.max()) + 1)[:, p] for p in places]
        with np.errstate(invalid="ignore"):
            return [own / own.mean(axis=1, keepdims=True) for own in weights]

    def randomise(
        self, groups: Sequence[Floats], noise: float, rng: np.random.Generator, draws: int
    ) -> Randomisation:
        """Conditions are swapped or reassigned by whole clusters, or else within each."""
        if len(groups) == 1:
            return sign_flip_test(self.sums(groups)[0], noise * len(groups[0]), rng, draws)
        if self.is_crossed:
            return within_blocks_test(groups, self.labels, noise, rng, draws)
        sizes = self.sums([np.ones(len(group)) for group in groups])
        first, second = (s[n > 0] / n[n > 0] for s, n in zip(self.sums(groups), sizes, strict=True))
        return permutation_test(first, second, noise, rng, draws)
