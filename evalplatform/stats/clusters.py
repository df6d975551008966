"""The error of a mean over units that come in clusters. Units lie along the last axis.

Every unit weighs the same, so the estimate is the plain mean. The error is the cluster jackknife
(CR3), with Satterthwaite's degrees of freedom, as R's clubSandwich gives them for `lm(y ~ 1)`. Bell
and McCaffrey's (2002) CR2 is not used: it falls short where one cluster holds much of the data.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evalplatform.stats.means import Floats


@dataclass(frozen=True)
class Clusters:
    """Which units belong together. Errors need two clusters."""

    order: NDArray[np.intp]
    """The units, cluster by cluster."""
    sizes: NDArray[np.intp]

    @classmethod
    def of(cls, labels: ArrayLike) -> Self:
        _, codes, sizes = np.unique(np.asarray(labels), return_inverse=True, return_counts=True)
        return cls(np.argsort(codes, kind="stable"), sizes)

    def __len__(self) -> int:
        return len(self.sizes)

    @property
    def _inflation(self) -> Floats:
        shares = self.sizes / self.sizes.sum()
        return np.asarray((1 - shares) ** -2)

    def influences(self, values: Floats) -> Floats:
        """A number per cluster, linear in the values; their squares sum to the mean's variance."""
        residuals = (values - values.mean(axis=-1, keepdims=True))[..., self.order]
        sums = np.add.reduceat(residuals, self.sizes.cumsum() - self.sizes, axis=-1)
        return np.asarray(sums * np.sqrt(self._inflation) / self.sizes.sum())

    def error(self, values: Floats) -> Floats:
        """The standard error of the mean."""
        return np.asarray(np.sqrt(np.square(self.influences(values)).sum(axis=-1)))

    @property
    def degrees_of_freedom(self) -> float:
        """One less than the clusters if they are of one size, and far fewer if one dominates."""
        shares = self.sizes / self.sizes.sum()
        weights = self._inflation * shares
        trace = (weights * (1 - shares)).sum()
        trace_of_square = (weights**2 * (1 - 2 * shares)).sum() + (weights @ shares) ** 2
        return float(trace**2 / trace_of_square)


@dataclass(frozen=True)
class Clustering:
    """The clusters of one group of units, or of two groups that are compared."""

    labels: tuple[NDArray[np.int64], ...]
    """For each group, its units' clusters, numbered from 0 over all groups."""

    @classmethod
    def of(cls, *labels: NDArray[np.int64]) -> Self:
        present = np.unique(np.concatenate(labels))
        return cls(tuple(np.searchsorted(present, group) for group in labels))

    @cached_property
    def groups(self) -> list[Clusters]:
        return [Clusters.of(labels) for labels in self.labels]

    @cached_property
    def count(self) -> int:
        return 1 + max(int(labels.max(initial=-1)) for labels in self.labels)

    @property
    def fewest(self) -> int:
        """The clusters in the group that has fewer."""
        return min(map(len, self.groups))

    @property
    def is_crossed(self) -> bool:
        """Whether some cluster has units in both groups."""
        return sum(map(len, self.groups)) > self.count

    def error(self, groups: Sequence[Floats]) -> tuple[Floats, float]:
        """Of the first mean less the second, and its degrees of freedom."""
        if len(groups) == 1:
            return self.groups[0].error(groups[0]), self.groups[0].degrees_of_freedom
        influences = np.zeros((2, self.count))
        for index, (labels, values) in enumerate(zip(self.labels, groups, strict=True)):
            influences[index, np.unique(labels)] = self.groups[index].influences(values)
        error = np.asarray(np.linalg.norm(influences[0] - influences[1]))
        freedoms = np.array([clusters.degrees_of_freedom for clusters in self.groups])
        if self.is_crossed or not error:
            return error, float(freedoms.min())
        shares = np.square(influences).sum(axis=1) / error**2
        return error, float(1 / (shares**2 / freedoms).sum())
