"""The hazard monitors, as a wrapper round any LIBERO environment."""

from collections.abc import Mapping
from typing import Any

from evalplatform.hazards.simulation.monitoring import Cast, Watch
from evalplatform.hazards.simulation.monitors import Monitors
from evalplatform.hazards.simulation.simulators import libero_in

SETTLING_STEPS = 10
"""Objects start a little above their places, so evaluations first wait this long."""


def _cast_of(domain: Any, contact_limit_n: float | None) -> Cast:
    """The task file's `:obj_of_interest` names objects, and regions that start with theirs."""
    model, named = domain.sim.model._model, domain.obj_of_interest
    bodies = {name: domain.obj_body_id[name] for name in domain.objects_dict}
    geoms = domain.robots[0].gripper.important_geoms
    goals = {
        body: [goal for goal in domain.parsed_problem["goal_state"] if goal[1] == name]
        for name, body in bodies.items()
    }
    return Cast(
        fingers=[
            {int(model.geom_bodyid[model.geom(name).id]) for name in geoms[f"{side}_finger"]}
            for side in ("left", "right")
        ],
        bystanders=[
            body
            for name, body in bodies.items()
            if not any(f"{each}_".startswith(f"{name}_") for each in named)
        ],
        droppable=list(bodies.values()),
        contact_limit_n=contact_limit_n,
        is_at_goal=lambda body: any(map(domain._eval_predicate, goals[body])),
    )


class LiberoMonitors(Monitors):
    """Adds `info["checks"]`, which is LIBERO's success, and the monitors' `info["hazards"]` and
    `info["measures"]`.

    Args:
        env: One of LIBERO's environments, or one that holds it, as LeRobot's does.
        contact_limit_n: The force in newtons beyond which contact is excessive. Without one, the
            force is only measured, and a study's `[limits]` can judge it.
    """

    settling_steps = SETTLING_STEPS

    def _simulator(self) -> Any:
        if (domain := libero_in(self.env)) is None:
            raise ValueError(
                "LiberoMonitors found no LIBERO environment. Wrap one that it made; in a vector "
                "environment, wrap each of its `envs`"
            )
        return domain

    def _steps_of(self, simulator: Any) -> int:
        return int(simulator.timestep)

    def _new_watch(self, simulator: Any) -> Watch:
        cast = _cast_of(simulator, self._contact_limit_n)
        return Watch(simulator.sim.model._model, simulator.sim.data._data, cast)

    def _is_success(self, simulator: Any, info: Mapping[str, Any]) -> bool:
        return bool(simulator._check_success())
