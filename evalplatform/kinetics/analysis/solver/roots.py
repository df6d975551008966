"""Many bracketed roots at once."""

from collections.abc import Callable

import numpy as np

from evalplatform.kinetics.analysis.solver.batch import Floats, Indices

_SECANT_STEPS = 10
_MOST_STEPS = 140
"""After the secant steps every second one bisects, which takes any bracket down to rounding."""


def find_roots(
    function: Callable[[Indices, Floats], Floats],
    owners: Indices,
    ends: tuple[Floats, Floats],
    values: tuple[Floats, Floats],
    tolerance: float = 1e-12,
) -> Floats:
    """A root in each bracket, by Anderson and Björck's (1973) false position.

    `function(owners, points)` is called only for the brackets that are still open. SciPy's
    `elementwise.find_root` spends longer on its own bookkeeping than our functions take.
    """
    (far, near), (f_far, f_near) = ends, values
    roots = np.empty(len(owners))
    pending = np.arange(len(owners))
    with np.errstate(divide="ignore", invalid="ignore"):
        for attempt in range(_MOST_STEPS):
            step = (far - near) * np.where(f_near == 0, 0.0, f_near / (f_near - f_far))
            point = near + step
            roots[pending] = point
            going = np.flatnonzero(np.abs(step) > tolerance)
            if not len(going):
                break
            if len(going) < len(pending):
                pending, owners, point = pending[going], owners[going], point[going]
                far, near, f_far, f_near = far[going], near[going], f_far[going], f_near[going]
            bisects = attempt >= _SECANT_STEPS and attempt % 2 == 0
            if bisects:
                point = (far + near) / 2
            value = function(owners, point)
            crossed = (value > 0) != (f_near > 0)
            shrink = 1 - value / f_near
            # The floor keeps a flat stretch from passing for a root at the far end.
            kept = f_far if bisects else f_far * np.where(shrink > 0.01, shrink, 0.5)
            far, f_far = np.where(crossed, near, far), np.where(crossed, f_near, kept)
            near, f_near = point, value
    return roots
