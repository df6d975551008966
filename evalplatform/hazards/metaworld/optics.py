"""The two cameras' geometry, which the renderer and the camera policy share."""

import math
from dataclasses import dataclass

import numpy as np

from evalplatform.hazards.simulation.faults import Array

IMAGE_SIDE_PX = 64
PUCK_HALF_HEIGHT_M = 0.02
WRIST_POSITION = "wrist_position"
"""The observation's key for where the wrist camera was when it took its image."""


@dataclass(frozen=True)
class Camera:
    name: str
    """Also its image's key in the observation."""
    axes: Array
    """Columns: the image's right, its up, and the direction opposite to the view."""
    field_degrees: float

    def locate(self, position: Array, row: float, column: float, height_m: float) -> Array:
        """The point at this height that a pixel shows, with the camera at `position`."""
        focal_px = IMAGE_SIDE_PX / 2 / math.tan(math.radians(self.field_degrees / 2))
        centre = (IMAGE_SIDE_PX - 1) / 2
        ray = self.axes @ (column - centre, centre - row, -focal_px)
        return np.asarray(position + ray * (height_m - position[2]) / ray[2])


# It faces the robot across the table, and looks down at the middle of where pucks start.
SCENE = Camera("scene_image", np.array([[-1, 0, 0], [0, -0.8, 0.6], [0, 0.6, 0.8]]), 45)
SCENE_POSITION = np.array([0, 1.01, 0.5])
WRIST = Camera("wrist_image", np.eye(3), 70)
