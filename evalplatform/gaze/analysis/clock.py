"""What the timestamps of each trial show: repeats, steps back, extent and gaps."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evalplatform.gaze.analysis.grouping import Indices, count_between


@dataclass(frozen=True)
class Clock:
    repeated: NDArray[np.bool_]
    """Per timestamp; the other fields are per trial."""
    decreasing: NDArray[np.bool_]
    earliest: NDArray[Any]
    latest: NDArray[Any]
    longest_gap: NDArray[np.float64]


def sorting_order(times: NDArray[Any], sizes: Indices, unsorted: NDArray[np.bool_]) -> Indices:
    """An order that sorts the marked trials, each within its own rows."""
    order = np.arange(len(times))
    rows = np.flatnonzero(np.repeat(unsorted, sizes))
    trial = np.repeat(np.flatnonzero(unsorted), sizes[unsorted])
    order[rows] = rows[np.lexsort((times[rows], trial))]
    return order


def read_clock(times: NDArray[Any], edges: Indices) -> Clock:
    """`times` are finite, int64 or float64. Trial i has those from `edges[i]` to `edges[i + 1]`,
    in file order, and has at least one."""
    starts = edges[:-1]

    def against_previous(compare: np.ufunc, dtype: type) -> NDArray[Any]:
        result: NDArray[Any] = np.empty(len(times), dtype)
        compare(times[1:], times[:-1], out=result[1:])
        result[starts] = 0
        return result

    decreasing = count_between(against_previous(np.less, np.bool_), edges) > 0
    order = sorting_order(times, np.diff(edges), decreasing) if decreasing.any() else None
    if order is not None:
        times = times[order]
    repeated = against_previous(np.equal, np.bool_)
    repeated[:-1] |= repeated[1:]
    if order is not None:
        repeated[order] = repeated.copy()
    with np.errstate(over="ignore"):
        steps = against_previous(np.subtract, times.dtype.type)
    if steps.dtype == np.int64:
        steps = steps.view(np.uint64)  # a step of sorted integers that wraps around is still exact
    longest_gap = np.maximum.reduceat(steps, starts).astype(np.float64)
    return Clock(repeated, decreasing, times[starts], times[edges[1:] - 1], longest_gap)
