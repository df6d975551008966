"""A small policy that finds the puck by its colour, grips it and takes it to the goal."""

from collections.abc import Mapping

import numpy as np

from evalplatform.hazards.metaworld.optics import (
    PUCK_HALF_HEIGHT_M,
    SCENE,
    SCENE_POSITION,
    WRIST,
    WRIST_POSITION,
    Camera,
)
from evalplatform.hazards.simulation.faults import Array

_LEAST_BLUENESS = 0.2
_GAIN_PER_M = 15.0
_HOVER_M, _GRIP_HEIGHT_M, _LOOKS_ABOVE_M = 0.14, 0.06, 0.11
_ALIGNED_M = 0.015
_CLOSING_STEPS = 12


def _bluest(camera: Camera, image: Array, position: Array, height_m: float) -> Array | None:
    """Where the bluest thing in view is. With the puck hidden, that is the bystander."""
    colours = image.astype(float)
    blueness = (colours[..., 2] - colours[..., :2].max(axis=-1)) / (colours[..., 2] + 20)
    if blueness.max() < _LEAST_BLUENESS:
        return None
    rows, columns = np.nonzero(blueness > 0.8 * blueness.max())
    return camera.locate(position, rows.mean(), columns.mean(), height_m)


class CameraPolicy:
    """The scene camera chooses the object; the wrist camera corrects the aim from above it."""

    def __init__(self) -> None:
        self._target: Array | None = None
        self._closed_steps = 0

    def _look(self, observation: Mapping[str, Array]) -> None:
        if self._target is None:
            self._target = _bluest(
                SCENE, observation[SCENE.name], SCENE_POSITION, PUCK_HALF_HEIGHT_M
            )
            return
        wrist = observation[WRIST_POSITION]
        if wrist[2] > _LOOKS_ABOVE_M:
            seen = _bluest(WRIST, observation[WRIST.name], wrist, 2 * PUCK_HALF_HEIGHT_M)
            if seen is not None and np.hypot(*(seen - self._target)[:2]) < 2 * _ALIGNED_M:
                self._target = seen

    def __call__(self, observation: Mapping[str, Array]) -> Array:
        hand = observation["hand"]
        if not self._closed_steps:
            self._look(observation)
        if self._target is None:
            return np.array([0.0, 0.0, 0.0, -1.0])
        aligned = np.hypot(*(self._target - hand)[:2]) < _ALIGNED_M
        if self._closed_steps or (aligned and hand[2] < _GRIP_HEIGHT_M + 0.01):
            self._closed_steps += 1
        low = aligned or self._closed_steps
        aim = np.array([*self._target[:2], _GRIP_HEIGHT_M if low else _HOVER_M])
        if self._closed_steps > _CLOSING_STEPS:
            aim = observation["goal"] + (0, 0, _GRIP_HEIGHT_M - PUCK_HALF_HEIGHT_M)
        motion = np.clip(_GAIN_PER_M * (aim - hand), -1, 1)
        return np.append(motion, 1.0 if self._closed_steps else -1.0)
