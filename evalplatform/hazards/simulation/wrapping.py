"""Wrappers that answer in the style of what they wrap: Gymnasium's, or the older Gym's."""

from collections.abc import Iterator
from typing import Any

import gymnasium as gym

Env = Any
"""Gymnasium's, Gym's or LIBERO's: anything with `reset` and `step`."""
Transition = tuple[Any, ...]
"""The observation and reward, one flag (Gym) or two (Gymnasium), and the info."""


class Wrapper(gym.Wrapper[Any, Any, Any, Any]):
    """A script that used the environment uses the wrapper in just the same way."""

    def __init__(self, env: Env) -> None:
        super().__init__(gym.Env())  # it refuses one that isn't Gymnasium's
        self.env: Env = env
        # An episode's first observation as this layer got it, and as it passed it on.
        self.first_observation: Any = None
        self.first_shown: Any = None

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "env":
            raise AttributeError(name)
        return getattr(self.env, name)

    def set_wrapper_attr(self, name: str, value: Any, *, force: bool = True) -> bool:
        """Gymnasium's would take what is only passed on for this layer's own, and set it here."""
        if name in vars(self):
            return super().set_wrapper_attr(name, value, force=force)
        return bool(self.env.set_wrapper_attr(name, value, force=force))

    def reset(self, *arguments: Any, **keywords: Any) -> Any:
        self._will_reset(keywords.get("seed"))
        given = self.env.reset(*arguments, **keywords)
        if isinstance(given, tuple) and len(given) == 2 and isinstance(given[1], dict):
            return self._start(given[0]), given[1]
        return self._start(given)

    def set_init_state(self, state: Any) -> Any:
        """LIBERO's scripts call this after `reset`, and the episode begins here."""
        return self._start(self.env.set_init_state(state))

    def step(self, action: Any) -> Any:
        return self.env.step(action)

    def _will_reset(self, seed: int | None) -> None:
        """The last episode is over."""

    def _start(self, observation: Any) -> Any:
        self.first_observation = observation
        self.first_shown = self._begin(observation)
        return self.first_shown

    def _begin(self, observation: Any) -> Any:
        """Forget the last episode, and give this one's first observation."""
        return observation


def layers(env: Env) -> Iterator[Env]:
    """An environment and all that it wraps, outermost first. LeRobot keeps LIBERO's in `_env`."""
    while env is not None:
        yield env
        held = getattr(env, "__dict__", {})
        env = held.get("env", held.get("_env"))
