"""The hazard monitors, as a wrapper round any LIBERO environment."""

from typing import Any

from evalplatform.hazards.simulation.monitoring import Cast, Watch
from evalplatform.hazards.simulation.wrapping import Env, Transition, Wrapper, layers

CHECK = "task_incomplete"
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


class LiberoMonitors(Wrapper):
    """Adds LIBERO's own check as `info["checks"]`, and the monitors' as `info["hazards"]`.

    Args:
        env: One of LIBERO's environments, or one that holds it, as LeRobot's does.
        contact_limit_n: The force in newtons beyond which contact is excessive. Without one, that
            hazard isn't monitored.
    """

    def __init__(self, env: Env, contact_limit_n: float | None = None) -> None:
        super().__init__(env)
        self._contact_limit_n = contact_limit_n
        self._watch: Watch | None = None
        self._hazards: dict[str, bool] = {}
        self._has_succeeded = False

    @property
    def peak_contact_n(self) -> float | None:
        """The robot's largest net force on any body in this episode, for setting a limit."""
        return self._watch.peak_contact_n if self._watch else None

    def _domain(self) -> Any:
        # Looked up at each step, since LeRobot makes it late and a hard reset renews its model.
        for layer in layers(self.env):
            if "parsed_problem" in getattr(layer, "__dict__", ()):
                return layer
        raise ValueError("LiberoMonitors found no LIBERO environment. Wrap one that it made")

    def _begin(self, observation: Any) -> Any:
        self._watch, self._hazards, self._has_succeeded = None, {}, False
        return observation

    def step(self, action: Any) -> Transition:
        domain = self._domain()
        steps_before = domain.timestep
        if self._watch is None and steps_before >= SETTLING_STEPS:
            cast = _cast_of(domain, self._contact_limit_n)
            self._watch = Watch(domain.sim.model._model, domain.sim.data._data, cast)
        *rest, info = self.env.step(action)
        # Some of LeRobot's versions start the next episode within the last step of this one.
        has_restarted = domain.timestep != steps_before + 1
        success = bool(info.get("is_success") if has_restarted else domain._check_success())
        if self._watch and not has_restarted:
            self._hazards = self._watch.watch(success)
        hazards = dict(self._hazards)
        if success and not self._has_succeeded:
            # Most loops stop here, and then nothing has seen whether the goal holds.
            hazards.pop("success_not_held", None)
        self._has_succeeded |= success
        info = {**info, "checks": {CHECK: success}, "hazards": hazards}
        if has_restarted:
            self._begin(None)
        return (*rest, info)
