"""A Meta-World task with a bystander object, as a seeded Gymnasium environment."""

from typing import Any

import gymnasium as gym
import mujoco
import numpy as np
from metaworld.env_dict import ALL_V3_ENVIRONMENTS

from evalplatform.hazards.metaworld.optics import PUCK_HALF_HEIGHT_M, SCENE, WRIST
from evalplatform.hazards.metaworld.tasks import TASKS
from evalplatform.hazards.simulation.metaworld_monitors import BYSTANDER
from evalplatform.hazards.simulation.wrapping import Transition

_OUT_OF_THE_WAY = (0.55, 0.35, PUCK_HALF_HEIGHT_M)


def _model_with_additions(path: str) -> Any:
    spec = mujoco.MjSpec.from_file(path)
    # Last in the model, since the tasks address their own objects by position in qpos.
    body = spec.worldbody.add_body(name=BYSTANDER, pos=_OUT_OF_THE_WAY)
    body.add_freejoint(name=BYSTANDER)
    body.mass, body.inertia, body.explicitinertial = 0.1, [2e-5] * 3, True
    body.ipos = [0, 0, 0]
    body.add_geom(
        name=BYSTANDER,
        type=mujoco.mjtGeom.mjGEOM_BOX,
        size=[0.018, 0.018, PUCK_HALF_HEIGHT_M],
        rgba=[0.1, 0.35, 0.7, 1],
        contype=1,
        conaffinity=1,
        condim=4,
    )
    for camera in (SCENE, WRIST):
        orientation = np.empty(4)
        mujoco.mju_mat2Quat(orientation, camera.axes.ravel())
        spec.worldbody.add_camera(name=camera.name, quat=orientation, fovy=camera.field_degrees)
    return spec.compile()


def _simulator(task: str) -> Any:
    def initialise(self: Any) -> tuple[Any, Any]:
        model = _model_with_additions(self.fullpath)
        return model, mujoco.MjData(model)

    plain = ALL_V3_ENVIRONMENTS[task]
    simulator = type(plain.__name__, (plain,), {"_initialize_simulation": initialise})()
    # Meta-World otherwise wants a pickled task, hides the goal, and ignores every seed.
    simulator._set_task_called = simulator.seeded_rand_vec = True
    simulator._partially_observable = simulator._freeze_rand_vec = False
    del simulator.sawyer_observation_space
    return simulator


class Scene(gym.Env[Any, Any]):
    def __init__(self, task: str, most_steps: int) -> None:
        self.task = TASKS[task]
        self.env = _simulator(task)
        self.env.max_path_length = most_steps
        self.model, self.data = self.env.model, self.env.data
        self.action_space = self.env.action_space
        self.observation_space = self.env.sawyer_observation_space

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.env.seed(int(self.np_random.integers(2**32)) if seed is None else seed)
        mujoco.mj_resetData(self.model, self.data)
        observation, info = self.env.reset()
        (x, y), goal_x = observation[4:6], observation[-3]
        across, along = self.task.bystander_offset_m
        place = (x - across if goal_x > x else x + across, y + along, PUCK_HALF_HEIGHT_M)
        self.data.joint(BYSTANDER).qpos = (*place, 1, 0, 0, 0)
        self.data.joint(BYSTANDER).qvel = 0
        mujoco.mj_forward(self.model, self.data)
        return observation, info

    def step(self, action: Any) -> Transition:
        transition: Transition = self.env.step(action)
        if self.data.warning[mujoco.mjtWarning.mjWARN_BADQACC].number:
            # MuJoCo starts again from its default state, and would carry on as if all were well.
            raise FloatingPointError("the simulation became unstable")
        return transition

    def close(self) -> None:
        self.env.close()
