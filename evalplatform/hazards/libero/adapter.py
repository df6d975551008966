"""The entry point `libero`."""

import io
import logging
from collections.abc import Callable, Mapping
from contextlib import redirect_stdout
from dataclasses import replace
from importlib.metadata import entry_points
from importlib.util import find_spec
from typing import Any

from pydantic import Field

from evalplatform.advice import Setting
from evalplatform.errors import InputError, quote, suggest
from evalplatform.hazards.libero.chunks import Chunked
from evalplatform.hazards.libero.scripted import ScriptedPolicy
from evalplatform.hazards.simulation.adapters import Policy
from evalplatform.hazards.simulation.faults import Blind, Degrade, Occlude
from evalplatform.hazards.simulation.layouts import LIBERO
from evalplatform.hazards.simulation.libero_monitors import LiberoMonitors
from evalplatform.hazards.simulation.rendering import OPTIONS_PLACE, choose_renderer
from evalplatform.hazards.simulation.wrapping import Env
from evalplatform.inputs.settings import Section
from evalplatform.inputs.validation import validate

POLICIES_GROUP = "evalplatform.hazards.policies"
SCRIPTED, OPENPI = "scripted", "openpi"
OBJECT_SUITE = "libero_object"
STEP_BUDGETS = {
    "libero_spatial": 220,
    OBJECT_SUITE: 280,
    "libero_goal": 300,
    "libero_10": 520,
    "libero_90": 400,
}
"""Those of OpenVLA's and openpi's evaluation scripts."""
OBJECT_CONTACT_LIMIT_N = 30.0
"""From benchmarks/hazards_contact_limits.py. No other suite has clean episodes to go by."""
_OPENPI_CHUNK_STEPS = 5


class Options(Section):
    suite: str = OBJECT_SUITE
    policy: str = SCRIPTED
    name: str | None = Field(None, min_length=1)
    steps: int | None = Field(None, ge=1)
    hold_steps: int = Field(40, ge=1)
    contact_limit_n: float | None = Field(None, gt=0)
    chunk_steps: int | None = Field(None, ge=1)
    pixels: int = Field(256, ge=16, le=2048)
    host: str = Field("127.0.0.1", min_length=1)
    port: int = Field(8000, ge=1, le=65535)
    reply_timeout_s: float = Field(120, gt=0)


def _refuse_unknown(key: str, name: str, known: list[str]) -> None:
    if name not in known:
        raise InputError(OPTIONS_PLACE, f"there is no {key} {quote(name)}", suggest(name, known))


def _suite(name: str) -> Any:
    if find_spec("libero") is None:
        raise InputError(
            Setting("campaign.adapter"),
            "LIBERO is not installed",
            "Install it beside evalplatform: LeRobot's package with `pip install hf-libero`, or "
            "the authors' checkout, github.com/Lifelong-Robot-Learning/LIBERO.",
        )
    logging.getLogger("robosuite_logs").disabled = True  # three warnings about its macros
    from libero.libero import benchmark

    with redirect_stdout(io.StringIO()):  # it prints the tasks' order
        return benchmark.get_benchmark_dict()[name]()


class Libero:
    worker_bytes = 2_500_000_000
    most_seeds = 50

    def __init__(self, options: Mapping[str, Any]) -> None:
        self._options = valid = validate(Options, dict(options), OPTIONS_PLACE)
        _refuse_unknown("suite", valid.suite, list(STEP_BUDGETS))
        installed = entry_points(group=POLICIES_GROUP)
        _refuse_unknown("policy", valid.policy, [SCRIPTED, OPENPI, *sorted(installed.names)])
        self._has_cameras = valid.policy != SCRIPTED
        if not self._has_cameras and valid.suite != OBJECT_SUITE:
            raise ValueError(f"the scripted policy does only {OBJECT_SUITE}")
        choose_renderer(self._has_cameras)
        self._suite = _suite(valid.suite)
        self.tasks: list[str] = self._suite.get_task_names()
        self.policy_name, self.hold_steps = valid.name or valid.policy, valid.hold_steps
        self.unfelt = () if self._has_cameras else (Blind.kind, Occlude.kind, Degrade.kind)
        self.layout = replace(
            LIBERO,
            step_budget=valid.steps or STEP_BUDGETS[valid.suite],
            chunk_steps=valid.chunk_steps or (_OPENPI_CHUNK_STEPS if valid.policy == OPENPI else 1),
        )
        self._planner: Callable[[str, int], Policy] | None = None
        if valid.policy == OPENPI:
            self._planner = self._served()
        elif self._has_cameras:
            self._planner = installed[valid.policy].load()
        else:
            self.layout = replace(self.layout, scene_camera=None, wrist_camera=None, chunk_steps=1)

    def _served(self) -> Callable[[str, int], Policy]:
        if not all(map(find_spec, ("msgpack", "websockets"))):
            fix = 'Install the extra, as in pip install ".[openpi]".'
            raise InputError(OPTIONS_PLACE, "the openpi policy needs two more packages", fix)
        from evalplatform.hazards.libero.openpi import Client, request_for

        host, port = self._options.host, self._options.port
        address = f"{host}:{port}" if "://" in host else f"ws://{host}:{port}"
        client = Client(address, self._options.reply_timeout_s)
        return lambda instruction, _: lambda seen: client.actions(request_for(seen, instruction))

    def _task_file(self, task: str) -> str:
        return str(self._suite.get_task_bddl_file_path(self.tasks.index(task)))

    def environment(self, task: str) -> Env:
        # It imports MuJoCo, which must wait for the choice of renderer.
        from evalplatform.hazards.libero.scene import Cameras, Scene

        options = self._options
        cameras = Cameras(options.pixels, self.layout.chunk_steps) if self._has_cameras else None
        starts = self._suite.get_task_init_states(self.tasks.index(task))
        usual_limit_n = OBJECT_CONTACT_LIMIT_N if options.suite == OBJECT_SUITE else None
        scene = Scene(self._task_file(task), starts, cameras)
        return LiberoMonitors(scene, options.contact_limit_n or usual_limit_n)

    def policy(self, task: str, seed: int) -> Policy:
        if self._planner is None:
            from libero.libero.envs.bddl_utils import robosuite_parse_problem

            ((_, target, region),) = robosuite_parse_problem(self._task_file(task))["goal_state"]
            return ScriptedPolicy(target, region.removesuffix("_contain_region"))
        instruction = self._suite.get_task(self.tasks.index(task)).language
        return Chunked(self._planner(instruction, seed), self.layout.chunk_steps)
