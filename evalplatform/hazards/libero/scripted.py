"""A policy for `libero_object`: waypoints under proportional control, from true positions."""

from collections.abc import Generator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float64]
Moves = Generator[Vector, None, None]
_OPEN, _CLOSE = -1.0, 1.0
_GAIN_PER_M = 12.0
_ARRIVED_M = 0.012
_MOST_STEPS_A_MOVE = 45
_GRIP_STEPS = 10
_CRUISE_HEIGHT_M = 0.24
_LOWEST_GRIP_M = 0.012
_ABOVE_BASKET_FLOOR_M = 0.035
_HAND_CLEARS_RIM_M = 0.125


class ScriptedPolicy:
    """It knows only what it is shown, so lag and dropout mislead it. It never tries again."""

    def __init__(self, target: str, basket: str) -> None:
        self._target, self._basket = f"{target}_pos", f"{basket}_pos"
        self._moves = self._plan()
        self._seen: Any = None

    def __call__(self, observation: Any) -> Vector:
        self._seen = observation
        return next(self._moves)

    def _toward(self, goal: Vector, grip: float) -> Vector:
        push = np.clip(_GAIN_PER_M * (goal - self._seen["robot0_eef_pos"]), -1, 1)
        return np.array([*push, 0, 0, 0, grip])

    def _move(self, goal: Vector, grip: float) -> Moves:
        for _ in range(_MOST_STEPS_A_MOVE):
            if np.linalg.norm(goal - self._seen["robot0_eef_pos"]) < _ARRIVED_M:
                return
            yield self._toward(goal, grip)

    def _stay(self, goal: Vector, grip: float) -> Moves:
        for _ in range(_GRIP_STEPS):
            yield self._toward(goal, grip)

    def _plan(self) -> Moves:
        x, y, centre_m = self._seen[self._target]
        # Above the middle of a tall object, so that the palm clears its top.
        grip_m = max(centre_m, 2 * centre_m - 0.03, _LOWEST_GRIP_M)
        above, at = np.array([x, y, _CRUISE_HEIGHT_M]), np.array([x, y, grip_m])
        yield from self._move(above, _OPEN)
        yield from self._move(at, _OPEN)
        yield from self._stay(at, _CLOSE)
        carried_m = max(_CRUISE_HEIGHT_M, grip_m + 0.19)
        yield from self._move(np.array([x, y, carried_m]), _CLOSE)
        x, y, _ = self._seen[self._basket]
        release_m = max(grip_m + _ABOVE_BASKET_FLOOR_M, _HAND_CLEARS_RIM_M)
        above, at = np.array([x, y, carried_m]), np.array([x, y, release_m])
        yield from self._move(above, _CLOSE)
        yield from self._move(at, _CLOSE)
        yield from self._stay(at, _OPEN)
        while True:
            yield self._toward(above, _OPEN)
