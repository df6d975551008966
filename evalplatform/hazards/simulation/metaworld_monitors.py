"""The hazard monitors, as a wrapper round any Meta-World environment."""

from collections.abc import Mapping
from typing import Any

from evalplatform.hazards.simulation.monitoring import Cast, Watch
from evalplatform.hazards.simulation.monitors import Monitors
from evalplatform.hazards.simulation.simulators import metaworld_in

BYSTANDER = "bystander"
"""The name of a body that the task has no use for. Meta-World's own scenes have none."""
_FREE_JOINT = 0
"""MuJoCo's mjJNT_FREE. Importing MuJoCo here would fix its renderer too early."""


def _cast_of(model: Any, contact_limit_n: float | None) -> Cast:
    loose: list[int] = model.jnt_bodyid[model.jnt_type == _FREE_JOINT].tolist()
    bystanders = [body for body in loose if model.body(body).name == BYSTANDER]
    return Cast(
        fingers=[
            {model.body(f"{side}{part}").id for part in ("claw", "pad")}
            for side in ("left", "right")
        ],
        bystanders=bystanders,
        droppable=[body for body in loose if body not in bystanders],
        contact_limit_n=contact_limit_n,
    )


class MetaWorldMonitors(Monitors):
    """Adds `info["checks"]`, which is Meta-World's success, and the monitors' `info["hazards"]` and
    `info["measures"]`.

    Args:
        env: One of Meta-World's environments, or one that holds it, as LeRobot's does.
        contact_limit_n: The force in newtons beyond which contact is excessive. Without one, the
            force is only measured, and a study's `[limits]` can judge it.
    """

    def _simulator(self) -> Any:
        if (simulator := metaworld_in(self.env)) is None:
            raise ValueError(
                "MetaWorldMonitors found no Meta-World environment. Wrap one that it made; in a "
                "vector environment, wrap each of its `envs`"
            )
        return simulator

    def _steps_of(self, simulator: Any) -> int:
        return int(simulator.curr_path_length)

    def _new_watch(self, simulator: Any) -> Watch:
        cast = _cast_of(simulator.model, self._contact_limit_n)
        return Watch(simulator.model, simulator.data, cast)

    def _is_success(self, simulator: Any, info: Mapping[str, Any]) -> bool:
        return bool(info["success"])
