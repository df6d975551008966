"""Resampling and randomising where units come in clusters, and only those are independent."""

from collections.abc import Sequence

import numpy as np

from evalplatform.experiments.analysis.randomisation import (
    Randomisation,
    permutation_test,
    sign_flip_test,
    within_blocks_test,
)
from evalplatform.stats.bootstrap import draw_multiplicities
from evalplatform.stats.clusters import Clustering
from evalplatform.stats.means import Floats


def cluster_sums(clusters: Clustering, groups: Sequence[Floats]) -> list[Floats]:
    return [
        np.asarray(np.bincount(labels, values, clusters.count), float)
        for labels, values in zip(clusters.labels, groups, strict=True)
    ]


def resample_clusters(clusters: Clustering, rng: np.random.Generator, draws: int) -> list[Floats]:
    """For each group, its units' weights in each draw. They sum to its units, or are NaN."""
    if clusters.is_crossed:
        picked = draw_multiplicities(rng, draws, clusters.count)
        weights = [picked[:, labels] for labels in clusters.labels]
    else:
        weights = []
        for labels in clusters.labels:
            present, places = np.unique(labels, return_inverse=True)
            weights.append(draw_multiplicities(rng, draws, len(present))[:, places])
    with np.errstate(invalid="ignore"):
        return [group / group.mean(axis=1, keepdims=True) for group in weights]


def randomise_clusters(
    clusters: Clustering,
    groups: Sequence[Floats],
    noise: float,
    rng: np.random.Generator,
    draws: int,
) -> Randomisation:
    """Conditions are swapped or reassigned by whole clusters, or else within each."""
    sums = cluster_sums(clusters, groups)
    if len(groups) == 1:
        return sign_flip_test(sums[0], noise * len(groups[0]), rng, draws)
    if clusters.is_crossed:
        return within_blocks_test(groups, clusters.labels, noise, rng, draws)
    sizes = cluster_sums(clusters, [np.ones(len(group)) for group in groups])
    means = [total[size > 0] / size[size > 0] for total, size in zip(sums, sizes, strict=True)]
    return permutation_test(means[0], means[1], noise, rng, draws)
