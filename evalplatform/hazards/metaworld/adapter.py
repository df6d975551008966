"""The entry point `metaworld`."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from importlib import import_module
from typing import Any, Literal

from pydantic import Field

from evalplatform.hazards.metaworld.camera_policy import CameraPolicy
from evalplatform.hazards.metaworld.optics import SCENE, WRIST
from evalplatform.hazards.metaworld.tasks import TASKS
from evalplatform.hazards.simulation.adapters import Policy
from evalplatform.hazards.simulation.layouts import METAWORLD
from evalplatform.hazards.simulation.metaworld_monitors import MetaWorldMonitors
from evalplatform.hazards.simulation.rendering import OPTIONS_PLACE, choose_renderer
from evalplatform.hazards.simulation.wrapping import Env
from evalplatform.inputs.settings import Section
from evalplatform.inputs.validation import validate


class Options(Section):
    policy: Literal["expert", "camera"] = "expert"
    steps: int = Field(METAWORLD.step_budget, ge=1)
    hold_steps: int = Field(40, ge=1)


class MetaWorld:
    def __init__(self, options: Mapping[str, Any]) -> None:
        valid = validate(Options, dict(options), OPTIONS_PLACE)
        self._has_cameras = valid.policy == "camera"
        choose_renderer(self._has_cameras)
        self._experts = import_module("metaworld.policies").ENV_POLICY_MAP
        self.policy_name: str = valid.policy
        self.hold_steps = valid.hold_steps
        self.tasks = [
            name for name, task in TASKS.items() if task.has_puck or not self._has_cameras
        ]
        self.layout = replace(METAWORLD, step_budget=valid.steps)
        if self._has_cameras:
            self.layout = replace(self.layout, scene_camera=SCENE.name, wrist_camera=WRIST.name)

    def environment(self, task: str) -> Env:
        # These import MuJoCo, which must wait for the choice of renderer.
        from evalplatform.hazards.metaworld.cameras import Cameras
        from evalplatform.hazards.metaworld.scene import Scene

        scene = Scene(task, self.layout.step_budget + self.hold_steps)
        env = Cameras(scene) if self._has_cameras else scene
        return MetaWorldMonitors(env, TASKS[task].contact_limit_n)

    def policy(self, task: str, seed: int) -> Policy:
        if self._has_cameras:
            return CameraPolicy()
        # The experts rely on the simulator to clip their actions, and warn of it at each step.
        warnings.filterwarnings("ignore", "Constant.s. may be too high", module="metaworld")
        expert = self._experts[task]()
        # Some experts edit the observation that they are given.
        return lambda observation: expert.get_action(observation.copy())
