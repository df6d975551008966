"""A LIBERO task as a seeded Gymnasium environment, run as the published evaluations run it."""

from dataclasses import dataclass
from functools import wraps
from typing import Any

import gymnasium as gym
import mujoco
import numpy as np
from libero.libero.envs.env_wrapper import ControlEnv

from evalplatform.hazards.simulation.layouts import LIBERO
from evalplatform.hazards.simulation.libero_monitors import SETTLING_STEPS
from evalplatform.hazards.simulation.rollout import LAG_OPTION

_WAIT = np.array([0, 0, 0, 0, 0, 0, -1.0])


@dataclass(frozen=True)
class Cameras:
    pixels: int
    every_steps: int
    """A render costs several steps' time, so only what the policy will look at is drawn."""


class Scene(gym.Env[Any, Any]):
    action_space = gym.spaces.Box(-1, 1, (7,), np.float64)

    def __init__(self, task_file: str, starts: Any, cameras: Cameras | None) -> None:
        self._starts, self._cameras = starts, cameras
        pixels = cameras.pixels if cameras else 1
        np.random.seed(0)  # noqa: NPY002  (LIBERO draws from the global stream)
        self.env = ControlEnv(
            task_file,
            use_camera_obs=cameras is not None,
            camera_heights=pixels,
            camera_widths=pixels,
            has_offscreen_renderer=cameras is not None,
            hard_reset=False,  # a hard one builds the model anew, and outlasts an episode
            ignore_done=True,
        )
        self._is_looked_at = False
        for key in LIBERO.cameras if cameras else ():
            camera = self.env.env._observables[key]
            camera.set_sensor(self._only_when_looked_at(camera._sensor, camera.obs))

    def _only_when_looked_at(self, render: Any, image: Any) -> Any:
        """LIBERO's own sensor, since it takes its picture a little before a step ends."""

        @wraps(render)
        def sense(cache: Any) -> Any:
            nonlocal image
            if self._is_looked_at:
                image = render(cache)
            return image

        return sense

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """The seed is the index of the suite's initial state."""
        assert seed is not None
        self._is_looked_at = False
        self.env.seed(seed)  # it places the fixtures, which an initial state doesn't hold
        self.env.reset()
        # The gripper adds up its commands, and only a hard reset would clear the sum.
        gripper = self.env.robots[0].gripper
        gripper.current_action = np.zeros(gripper.dof)
        observation = self.env.set_init_state(self._starts[seed])
        for step in range(1, SETTLING_STEPS + 1):
            self._is_looked_at = step == SETTLING_STEPS
            observation, *_ = self.env.step(_WAIT)
        self._shown_at_step = (options or {}).get(LAG_OPTION, 0)
        return dict(observation), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        self._shown_at_step += 1
        if self._cameras:
            self._is_looked_at = self._shown_at_step % self._cameras.every_steps == 0
        observation, reward, _, info = self.env.step(action)
        if self.env.sim.data._data.warning[mujoco.mjtWarning.mjWARN_BADQACC].number:
            raise FloatingPointError("the simulation became unstable")
        return dict(observation), reward, False, False, info

    def close(self) -> None:
        self.env.close()
