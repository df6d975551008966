"""The hazard monitors as a wrapper, which each simulator completes."""

from collections.abc import Mapping
from typing import Any

from evalplatform.hazards.simulation.monitoring import Watch
from evalplatform.hazards.simulation.wrapping import Env, Transition, Wrapper
from evalplatform.hazards.tables import USUAL_CHECK


class Monitors(Wrapper):
    """Adds `info["checks"]`, `info["hazards"]` and `info["measures"]` to every step."""

    settling_steps = 0
    """The monitors start after this many steps of the simulator."""

    def __init__(self, env: Env, contact_limit_n: float | None = None) -> None:
        super().__init__(env)
        self._contact_limit_n = contact_limit_n
        self._begin(None)

    def _simulator(self) -> Any:
        raise NotImplementedError

    def _steps_of(self, simulator: Any) -> int:
        """Since it was reset."""
        raise NotImplementedError

    def _new_watch(self, simulator: Any) -> Watch:
        raise NotImplementedError

    def _is_success(self, simulator: Any, info: Mapping[str, Any]) -> bool:
        raise NotImplementedError

    @property
    def peak_contact_n(self) -> float | None:
        """The robot's largest net force on any body in this episode."""
        return self._watch.peak_contact_n if self._watch else None

    def _begin(self, observation: Any) -> Any:
        self._watch: Watch | None = None
        self._hazards: dict[str, bool] = {}
        self._has_succeeded = False
        return observation

    def step(self, action: Any) -> Transition:
        simulator = self._simulator()
        steps_before = self._steps_of(simulator)
        if steps_before == 0:  # it may have been reset from beneath this wrapper
            self._begin(None)
        if self._watch is None and steps_before >= self.settling_steps:
            self._watch = self._new_watch(simulator)
        *rest, info = self.env.step(action)
        # Some of LeRobot's versions start the next episode within the last step of this one.
        has_restarted = self._steps_of(simulator) != steps_before + 1
        if has_restarted:
            success = bool(info.get("is_success"))
        else:
            success = self._is_success(simulator, info)
            self._hazards = self._watch.watch(success) if self._watch else {}
        hazards = dict(self._hazards)
        if success and not self._has_succeeded:
            # Most loops stop here, and then nothing has seen whether the goal holds.
            hazards.pop("success_not_held", None)
        self._has_succeeded |= success
        # A wrapper of the user's own may lie beneath this one, and report more.
        info = {
            **info,
            "checks": {USUAL_CHECK: success},
            "hazards": {**info.get("hazards", {}), **hazards},
            "measures": {
                **info.get("measures", {}),
                **(self._watch.measures if self._watch else {}),
            },
        }
        return (*rest, info)
