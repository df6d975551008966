"""One closed-loop episode."""

import hashlib
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

import gymnasium as gym
import numpy as np

from evalplatform.hazards.simulation.adapters import Adapter, load_adapter
from evalplatform.hazards.simulation.faults import Env, Transition, with_fault


@dataclass(frozen=True)
class Outcome:
    checks: dict[str, bool] = field(default_factory=dict)
    """As at the first success, or else at the last step."""
    hazards: dict[str, bool] = field(default_factory=dict)
    steps: int | None = None
    first_success_step: int | None = None
    start: str | None = None
    """A digest of the first observation, taken before any fault."""
    trajectory: str | None = None
    """A digest of them all."""
    error: str | None = None


class _Witness(gym.Wrapper[Any, Any, Any, Any]):
    """Lies under the fault, and so digests what happened, not what the policy was shown."""

    def __init__(self, env: Env) -> None:
        super().__init__(env)
        self.digest = hashlib.sha256()
        self.steps = 0

    def _absorb(self, value: Any) -> None:
        if isinstance(value, Mapping):
            value = tuple(value[key] for key in sorted(value))
        if isinstance(value, tuple):
            for part in value:
                self._absorb(part)
        else:
            array = np.asarray(value)
            self.digest.update(repr(value).encode() if array.dtype == object else array.tobytes())

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        self._absorb(observation)
        return observation, info

    def step(self, action: Any) -> Transition:
        transition = self.env.step(action)
        self._absorb(transition[0])
        self.steps += 1
        return transition


def _truths(values: Mapping[str, Any]) -> dict[str, bool]:
    return {str(name): bool(value) for name, value in values.items() if value is not None}


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".removesuffix(": ")


def _play(adapter: Adapter, env: Env, witness: _Witness, task: str, seed: int) -> Outcome:
    observation, _ = env.reset(seed=seed)
    start, policy = witness.digest.hexdigest(), adapter.policy(task, seed)
    checks: dict[str, bool] = {}
    first_success, last_step = None, adapter.layout.step_budget
    while True:
        action = policy(observation)
        if not np.isfinite(action).all():
            raise ValueError("the policy's action is not finite")
        observation, _, terminated, truncated, info = env.step(action)
        if first_success is None:
            if not (checks := _truths(info.get("checks", {}))):
                raise ValueError('the step gave no info["checks"]')
            if all(checks.values()):
                first_success, last_step = witness.steps, witness.steps + adapter.hold_steps
        if terminated or truncated or witness.steps >= last_step:
            hazards, trajectory = _truths(info.get("hazards", {})), witness.digest.hexdigest()
            return Outcome(checks, hazards, witness.steps, first_success, start, trajectory)


def run_episode(
    adapter: Adapter, env: Env, task: str, seed: int, fault: tuple[str, float] | None
) -> Outcome:
    """A crash of the policy or the simulator becomes the outcome's `error`."""
    witness = _Witness(env)
    try:
        faulted = with_fault(witness, *fault, adapter.layout) if fault else witness
        return _play(adapter, faulted, witness, task, seed)
    except (Exception, SystemExit) as error:
        return Outcome(steps=witness.steps, error=describe(error))


def replay(
    adapter: str,
    task: str,
    seed: int,
    fault: tuple[str, float] | None = None,
    *,
    options: Mapping[str, Any] | None = None,
) -> Outcome:
    """Run one episode of a campaign again. `fault` is a kind and a magnitude."""
    loaded = load_adapter(adapter, options or {})
    with closing(loaded.environment(task)) as env:
        return run_episode(loaded, env, task, seed, fault)
