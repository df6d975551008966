"""Where a clock skipped samples, and the longest run of those and of lost ones."""

from dataclasses import dataclass

import numpy as np

from evalplatform.gaze.analysis.gathering import Columns
from evalplatform.gaze.analysis.grouping import Indices, group_of
from evalplatform.gaze.analysis.sampling import Floats

_ROUNDING = 1e-6


@dataclass(frozen=True)
class Gaps:
    trial: Indices
    row: Indices
    """The row that it precedes."""
    absent: Floats
    """Samples that were due in it, within the trial's window."""
    ticks: Floats
    """How long they last."""


def find_gaps(times: Floats, steps: Floats, edges: Indices, plan: Columns) -> Gaps:
    """`steps` lead up to each row, and are NaN where a trial starts or its recording resumes."""
    rows = np.flatnonzero(steps > np.fmin.reduce(plan["least_gap"]))
    every, none = np.arange(len(edges) - 1), np.full(2 * len(edges) - 2, np.nan)
    # The gaps inside trials, then those that reach over each trial's start and over its end.
    trial = np.concatenate([group_of(rows, edges), every, every])
    row = np.concatenate([rows, edges[:-1], edges[1:]])
    since = np.concatenate([times[rows - 1], plan["time_before"], times[edges[1:] - 1]])
    until = np.concatenate([times[rows], times[edges[:-1]], plan["time_after"]])
    beside = np.append(np.fmin(steps[rows - 1], steps[np.minimum(rows + 1, len(steps) - 1)]), none)

    length, period, regular = until - since, plan["period"][trial], plan["is_regular"][trial]
    # A sample that was only stamped late is followed by a short step, and none is absent.
    made_up = np.where(regular, np.fmin(beside - period, 0), 0)
    due = np.rint((length + made_up) / period) - 1
    found = (length > plan["least_gap"][trial]) & (due > 0) & np.isfinite(due)
    trial, row, since, length, due = (each[found] for each in (trial, row, since, length, due))

    def due_before(limit: Floats) -> Floats:
        steps_to_limit = np.ceil((limit - since) * (due + 1) / length - _ROUNDING)
        return np.asarray(np.clip(steps_to_limit - 1, 0, due))

    low = np.fmax(plan["low"], plan["start_time"])[trial]
    high = np.fmin(plan["high"], plan["end_time"])[trial]
    absent = np.maximum(due_before(high) - due_before(low), 0)
    each = np.where(regular[found], period[found], (length - period[found]) / due)
    inside = absent > 0
    return Gaps(trial[inside], row[inside], absent[inside], (absent * each)[inside])


def longest_losses(
    lost: Indices, gaps: Gaps, pauses: Indices, edges: Indices, period: Floats
) -> Floats:
    """Per trial, in ticks. A run ends at a valid sample, and where the recording pauses."""
    of_lost = group_of(lost, edges)
    trial, start = np.append(of_lost, gaps.trial), np.append(lost, gaps.row)
    end, ticks = np.append(lost + 1, gaps.row), np.append(period[of_lost], gaps.ticks)
    if len(gaps.row):
        order = np.argsort(start + end + 2 * trial, kind="stable")
        trial, start, end, ticks = trial[order], start[order], end[order], ticks[order]
    is_first = np.ones(len(trial), np.bool_)
    is_first[1:] = (start[1:] != end[:-1]) | (trial[1:] != trial[:-1])
    if len(pauses):
        is_first |= np.isin(start, pauses)
    firsts, longest = np.flatnonzero(is_first), np.zeros(len(edges) - 1)
    if len(firsts):
        np.maximum.at(longest, trial[firsts], np.add.reduceat(ticks, firsts))
    return longest
