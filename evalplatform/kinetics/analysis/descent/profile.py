"""Where one parameter's profile meets a threshold, for many series at once.

Each step goes to where the local quadratic says that the crossing is, and carries the other
parameters along their valley, as in Venzon and Moolgavkar (1988). A bracket keeps it safe.
"""

import numpy as np

from evalplatform.kinetics.analysis.descent.problem import Point, Problem
from evalplatform.kinetics.analysis.descent.steps import Step, descend, next_step, solve, times
from evalplatform.kinetics.analysis.solver.batch import Flags, Floats, Indices
from evalplatform.kinetics.analysis.solver.fit import CROSSING, PROFILED_AT_BOX, REFITTED_AT_BOX

_MOST_STEPS = 60
# As shares of the threshold's height above the minimum.
_NEAR, _SETTLED, _BOX_PUSHES = 1e-5, 1e-9, 0.02


def _to_crossing(
    point: Point, step: Step, row: int, side: Floats, limit: Floats
) -> tuple[Floats, Floats]:
    """The parameter's relative change, and the others' for each unit of it."""
    curvature = point.curvature
    valley = -solve(curvature, curvature[row], step.held, 1e-13)
    bend = np.maximum(curvature[row, row] + (curvature[row] * valley).sum(axis=0), 1e-200)
    rise = side * (times(curvature, step.change)[row] - point.gradient[row])
    room = limit - (point.rss - step.gain)
    root = np.sqrt(np.maximum(rise * rise + bend * room, 0))
    ahead = np.where(rise > 0, room / np.maximum(rise + root, 1e-200), (root - rise) / bend)
    return side * ahead, valley


def _box_pushes(problem: Problem, point: Point, row: int, allowance: Floats) -> Flags:
    """Whether the crossing is there only because another parameter may go no further."""
    least, greatest, _ = problem.limits
    outwards = np.where(point.gradient < 0, point.values <= least, point.values >= greatest)
    pushes = outwards & (np.abs(point.gradient) > _BOX_PUSHES * allowance)
    pushes[row] = False
    return np.asarray(pushes.any(axis=0))


def _carried(problem: Problem, values: Floats, change: Floats) -> Floats:
    """A large fall bends into a hyperbola, so that a parameter stays positive."""
    factor = np.where(change > -0.3, 1 + change, 0.49 / (0.4 - np.minimum(change, 0)))
    return np.asarray(
        np.minimum(np.maximum(values * factor, problem.limits[0]), problem.reach(values)[1])
    )


def crossings(
    problem: Problem, start: Point, row: int, side: Floats, limit: Floats, allowance: Floats
) -> tuple[Floats, Indices]:
    """From a point within the limit, upwards where `side` is 1: the bound, and its reason."""
    bound, reason = np.empty(len(side)), np.full(len(side), PROFILED_AT_BOX, np.intp)
    going = np.arange(len(side))
    point, step = start, next_step(problem, start, row, 1e-13)
    inside, outside = start.values, np.full(len(side), np.nan)
    for attempt in range(_MOST_STEPS):
        own, edge = point.values[row], np.where(side > 0, *problem.limits[1::-1, row])
        within, doubt = point.rss <= limit, np.abs(step.gain)
        inside = np.where(within, point.values, inside)
        outside = np.where(point.rss - 10 * doubt - _NEAR * allowance > limit, own, outside)
        # A refit that fell into a worse valley only looked like the outside.
        outside[side * (outside / inside[row] - 1) < 1e-9] = np.nan
        change, valley = _to_crossing(point, step, row, side, limit)
        is_open = within & (own == edge)
        found = (np.abs(point.rss - limit) <= _NEAR * allowance) & (np.abs(change) < 1e-3)
        found &= (doubt <= _SETTLED * allowance) | (attempt > _MOST_STEPS // 2)
        bound[going] = own * (1 + change)
        if found.any():
            pushed = _box_pushes(problem, point, row, allowance)
            reason[going[found]] = np.where(pushed, REFITTED_AT_BOX, CROSSING)[found]
        kept = np.flatnonzero(~(found | is_open))
        if not len(kept):
            break
        down, up = (end[row] for end in problem.reach(point.values))
        target = np.minimum(np.maximum(own * (1 + change), down), up)
        astray = (side * (target - inside[row]) < 0) | (side * (target - outside) >= 0)
        astray &= ~np.isnan(outside)
        values = _carried(problem, point.values, step.change + valley * (target / own - 1))
        values = np.where(astray, inside, values)
        values[row] = np.where(astray, np.sqrt(inside[row] * outside), target)
        if len(kept) < len(going):
            problem, values, inside = problem.take(kept), values[:, kept], inside[:, kept]
            going, side, outside = going[kept], side[kept], outside[kept]
            limit, allowance = limit[kept], allowance[kept]
        tolerance = allowance * max(0.3 * 0.1**attempt, _SETTLED / 2)
        point, step = descend(problem, values, tolerance, row)
    return bound, reason
