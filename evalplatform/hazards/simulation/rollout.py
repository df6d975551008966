"""One closed-loop episode."""

import hashlib
import math
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from evalplatform.hazards.simulation.adapters import Adapter, PolicyUnavailableError, load_adapter
from evalplatform.hazards.simulation.faults import Lag, with_fault
from evalplatform.hazards.simulation.layouts import Layout
from evalplatform.hazards.simulation.observations import absorb
from evalplatform.hazards.simulation.simulators import state_digest
from evalplatform.hazards.simulation.wrapping import Env, Transition, Wrapper

DIGEST_DIGITS = 32
LAG_OPTION = "lag_steps"
"""An option of `reset`, for an environment that renders only the frames that will be looked at."""
OnStep = Callable[[Any, dict[str, Any]], object]


@dataclass(frozen=True)
class Outcome:
    checks: dict[str, bool] = field(default_factory=dict)
    """As at the first success, or else at the last step."""
    hazards: dict[str, bool] = field(default_factory=dict)
    steps: int | None = None
    first_success_step: int | None = None
    start: str | None = None
    """A digest of the simulator's first state, or else of the first observation."""
    trajectory: str | None = None
    """A digest of all the observations, taken before any fault."""
    error: str | None = None
    is_unresolved: bool = False
    """The policy gave no usable answer, so it is worth trying again."""
    measures: dict[str, float] = field(default_factory=dict)


class _Witness(Wrapper):
    """Lies under the fault, and so digests what happened, not what the policy was shown."""

    def __init__(self, env: Env, layout: Layout, on_step: OnStep | None) -> None:
        super().__init__(env)
        self.digest, self.steps, self._on_step = hashlib.sha256(), 0, on_step
        # Between chunks, which frames are rendered depends on the fault.
        self._unreliable = layout.cameras if layout.chunk_steps > 1 else ()

    def _begin(self, observation: Any) -> Any:
        kept = observation
        if self._unreliable:
            kept = {key: value for key, value in observation.items() if key not in self._unreliable}
        absorb(self.digest, kept)
        return observation

    def step(self, action: Any) -> Transition:
        transition: Transition = self.env.step(action)
        self._begin(transition[0])
        self.steps += 1
        if self._on_step:
            self._on_step(transition[0], transition[-1])
        return transition


def truths(values: Mapping[str, Any]) -> dict[str, bool]:
    return {str(name): bool(value) for name, value in values.items() if value is not None}


def numbers(values: Mapping[str, Any]) -> dict[str, float]:
    """None and NaN both mean that it wasn't measured."""
    given = {str(name): float(value) for name, value in values.items() if value is not None}
    return {name: value for name, value in given.items() if not math.isnan(value)}


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".removesuffix(": ")


def _play(adapter: Adapter, env: Env, witness: _Witness, task: str, seed: int) -> Outcome:
    is_late = isinstance(env, Lag) and adapter.layout.chunk_steps > 1
    options = {LAG_OPTION: env.delay_steps} if is_late else None
    observation, _ = env.reset(seed=seed, options=options)
    start = state_digest(env) or witness.digest.hexdigest()
    policy = adapter.policy(task, seed)
    checks: dict[str, bool] = {}
    first_success, last_step = None, adapter.layout.step_budget
    while True:
        action = policy(observation)
        if not np.isfinite(action).all():
            raise ValueError("the policy's action is not finite")
        observation, _, terminated, truncated, info = env.step(action)
        if first_success is None:
            if not (checks := truths(info.get("checks", {}))):
                raise ValueError('the step gave no info["checks"]')
            if all(checks.values()):
                first_success, last_step = witness.steps, witness.steps + adapter.hold_steps
        if terminated or truncated or witness.steps >= last_step:
            return Outcome(
                checks=checks,
                hazards=truths(info.get("hazards", {})),
                measures=numbers(info.get("measures", {})),
                steps=witness.steps,
                first_success_step=first_success,
                start=start[:DIGEST_DIGITS],
                trajectory=witness.digest.hexdigest()[:DIGEST_DIGITS],
            )


def run_episode(
    adapter: Adapter,
    env: Env,
    task: str,
    seed: int,
    fault: tuple[str, float] | None,
    on_step: OnStep | None = None,
) -> Outcome:
    """A crash of the policy or the simulator becomes the outcome's `error`."""
    witness = _Witness(env, adapter.layout, on_step)
    try:
        faulted = with_fault(witness, *fault, adapter.layout) if fault else witness
        return _play(adapter, faulted, witness, task, seed)
    except PolicyUnavailableError as error:
        return Outcome(steps=witness.steps, error=str(error), is_unresolved=True)
    except (Exception, SystemExit) as error:
        return Outcome(steps=witness.steps, error=describe(error))


def replay(
    adapter: str,
    task: str,
    seed: int,
    fault: tuple[str, float] | None = None,
    *,
    options: Mapping[str, Any] | None = None,
    on_step: OnStep | None = None,
) -> Outcome:
    """Run one episode of a campaign again.

    Args:
        adapter: The campaign's, such as "libero".
        task: One of the adapter's tasks.
        seed: The episode's.
        fault: A kind and a magnitude; None for the baseline.
        options: The campaign's.
        on_step: Called with each step's true observation and info, to see when a hazard came.

    Returns:
        Its checks, hazards, measures and steps. A crash is its `error`.

    Raises:
        InputError: The adapter isn't installed, or refuses the options.

    Example:
        >>> replay("metaworld", "push-v3", 0, ("lag", 0.1)).checks  # doctest: +SKIP
        {'task_incomplete': True}
        >>> replay("none", "push-v3", 0)  # doctest: +ELLIPSIS
        Traceback (most recent call last):
        evalplatform.errors.InputError: ...no adapter called "none" is installed...
    """
    loaded = load_adapter(adapter, options or {})
    with closing(loaded.environment(task)) as env:
        return run_episode(loaded, env, task, seed, fault, on_step)
