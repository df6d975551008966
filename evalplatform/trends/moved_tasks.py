"""Which tasks moved at a change, by more than they vary from run to run."""

import numpy as np
from scipy import special

from evalplatform.stats.between_units import Flags
from evalplatform.stats.means import Floats
from evalplatform.stats.multiplicity import adjust_p
from evalplatform.stats.proportions import fisher_p
from evalplatform.trends.series import Tasks


def _of_outcomes(before: Floats, after: Floats) -> Floats:
    counts = [f(side, axis=0) for side in (before, after) for f in (np.nansum, _known)]
    tables = list(map(tuple, np.array(counts, np.int64).T.tolist()))
    distinct = {table: fisher_p(*table) for table in set(tables)}
    return np.array([distinct[table] for table in tables])


def _known(values: Floats, axis: int) -> Floats:
    return np.asarray((~np.isnan(values)).sum(axis=axis))


def _of_scores(before: Floats, after: Floats) -> Floats:
    """Student's test. A task that never varied is given the tasks' mean variance."""
    sizes = [_known(side, axis=0) for side in (before, after)]
    freedom = np.maximum(sizes[0] + sizes[1] - 2, 1)
    squares = np.nanvar(before, axis=0) * sizes[0] + np.nanvar(after, axis=0) * sizes[1]
    variance = np.maximum(squares / freedom, max((squares / freedom).mean(), 1e-24))
    distance = np.abs(np.nanmean(after, axis=0) - np.nanmean(before, axis=0))
    t = distance / np.sqrt(variance * (1 / sizes[0] + 1 / sizes[1]))
    return np.asarray(2 * special.stdtr(freedom, -t))


def moved_tasks(
    tasks: Tasks, before: Flags, after: Flags, alpha: float
) -> tuple[list[str], list[str]]:
    """Those that moved the way of the whole, the furthest first: the shown ones, and all.

    At most `alpha` of the shown ones are expected to be chance (Benjamini and Hochberg, 1995).
    """
    shared = np.flatnonzero(tasks.is_known[before].any(axis=0) & tasks.is_known[after].any(axis=0))
    if not tasks.are_paired or not len(shared):
        return [], []
    sides = [tasks.values[side][:, shared] for side in (before, after)]
    differences = np.nanmean(sides[1], axis=0) - np.nanmean(sides[0], axis=0)
    along = (differences * np.sign(differences.mean())).round(12)
    are_outcomes = all(np.isin(side[~np.isnan(side)], (0, 1)).all() for side in sides)
    p = (_of_outcomes if are_outcomes else _of_scores)(*sides)
    is_shown = np.array(adjust_p(p.tolist(), "bh")) <= alpha
    order = np.argsort(-along, kind="stable")[: np.count_nonzero(along > 0)]
    shown = [tasks.names[task] for task in shared[order[is_shown[order]]]]
    return shown, [tasks.names[task] for task in shared[order]]
