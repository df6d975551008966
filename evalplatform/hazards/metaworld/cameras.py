"""Cameras in place of the object's true position."""

import atexit
from typing import Any

import gymnasium as gym
import mujoco
import numpy as np

from evalplatform.hazards.metaworld.optics import (
    IMAGE_SIDE_PX,
    SCENE,
    SCENE_POSITION,
    WRIST,
    WRIST_POSITION,
    Camera,
)
from evalplatform.hazards.metaworld.scene import Scene
from evalplatform.hazards.simulation.faults import Array
from evalplatform.hazards.simulation.wrapping import Transition

STEPS_PER_FRAME = 8
_MESH_GROUP = 5


class Cameras(gym.Wrapper[Any, Any, Any, Any]):
    """Observations are the hand, the goal and two images, which are renewed at 10 Hz."""

    def __init__(self, scene: Scene) -> None:
        super().__init__(scene)
        model, self._data = scene.model, scene.data
        puck = model.geom("objGeom")
        puck.matid, puck.rgba = -1, (0, 0, 1, 1)  # it was red, as the robot is
        model.vis.quality.offsamples = model.vis.quality.shadowsize = 0
        model.vis.global_.offwidth = model.vis.global_.offheight = IMAGE_SIDE_PX
        # Without a GPU, the arm's meshes would take most of the time. The gripper is still drawn.
        model.geom_group[model.geom_type == mujoco.mjtGeom.mjGEOM_MESH] = _MESH_GROUP
        self._shown = mujoco.MjvOption()
        self._shown.sitegroup[:] = 0
        self._renderer = mujoco.Renderer(model, IMAGE_SIDE_PX, IMAGE_SIDE_PX)
        # Left to the interpreter's teardown, it prints tracebacks.
        atexit.register(self._renderer.close)
        for effect in ("SHADOW", "REFLECTION", "SKYBOX"):
            self._renderer.scene.flags[getattr(mujoco.mjtRndFlag, f"mjRND_{effect}")] = False
        image = gym.spaces.Box(0, 255, (IMAGE_SIDE_PX, IMAGE_SIDE_PX, 3), np.uint8)
        point = gym.spaces.Box(-np.inf, np.inf, (3,), np.float64)
        self.observation_space = gym.spaces.Dict(
            {
                SCENE.name: image,
                WRIST.name: image,
                WRIST_POSITION: point,
                "hand": point,
                "goal": point,
            }
        )

    def _image(self, camera: Camera, position: Array) -> Array:
        self._data.camera(camera.name).xpos = position
        self._renderer.update_scene(self._data, camera.name, self._shown)
        return np.array(self._renderer.render())

    def _observe(self, state: Array) -> dict[str, Array]:
        hand = state[:3]
        if self._steps % STEPS_PER_FRAME == 0:
            self._frames = {
                SCENE.name: self._image(SCENE, SCENE_POSITION),
                WRIST.name: self._image(WRIST, hand),
                WRIST_POSITION: hand,
            }
        return {**self._frames, "hand": hand, "goal": state[-3:]}

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        state, info = self.env.reset(seed=seed, options=options)
        self._steps = 0
        return self._observe(state), info

    def step(self, action: Any) -> Transition:
        state, reward, terminated, truncated, info = self.env.step(action)
        self._steps += 1
        return self._observe(state), reward, terminated, truncated, info

    def close(self) -> None:
        atexit.unregister(self._renderer.close)
        self._renderer.close()
        super().close()
