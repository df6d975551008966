"""The spread of every pair of arms on the same units, without forming each pair's differences."""

import numpy as np
from numpy.typing import NDArray

from evalplatform.stats.between_units import BetweenUnits, ClusterSpread, GroupSpread, varies
from evalplatform.stats.means import Floats
from evalplatform.stats.units import Units


def pair_indices(arms: int) -> tuple[NDArray[np.intp], ...]:
    """The first and the second arm of each pair, in the order that `between_pairs` has them."""
    return np.triu_indices(arms, 1)


def _squared_distances(rows: Floats) -> Floats:
    """Between each pair of rows, from one matrix product."""
    first, second = pair_indices(len(rows))
    centred = rows - rows.mean(axis=0)  # what all arms share cancels, and would only cost digits
    products = centred @ centred.T
    squares = products[first, first] + products[second, second] - 2 * products[first, second]
    return np.asarray(np.maximum(squares, 0))


def between_pairs(arms: Units) -> BetweenUnits:
    """`arms` has no baseline, and a row of values for each arm."""
    from scipy.spatial.distance import pdist

    values = arms.arm.values
    first, second = pair_indices(len(values))
    means = values.mean(axis=1)
    largest = pdist(values, "chebyshev")
    differences = GroupSpread(
        mean=means[first] - means[second],
        squares=_squared_distances(values - means[:, None]),
        count=arms.fewest,
        seen=(-largest, largest),
        possible=arms.scale.possible_differences,
    )
    arm_varies = varies(np.ptp(values, axis=1), arms.scale.possible_values)
    groups = (differences.around_zero(arm_varies[first] | arm_varies[second]),)
    if arms.clusters is None or arms.clusters.fewest < 2:
        return BetweenUnits(groups)
    (clusters,) = arms.clusters.groups
    error = np.sqrt(_squared_distances(clusters.influences(values)))
    return BetweenUnits(groups, ClusterSpread(error, clusters.degrees_of_freedom, len(clusters)))
