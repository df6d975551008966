"""A policy that plans several actions at a look, as one that gives an action a step."""

from collections import deque
from typing import Any

import numpy as np

from evalplatform.hazards.simulation.adapters import Policy, PolicyUnavailableError

_ACTION_LENGTH = 7


class Chunked:
    def __init__(self, plan: Policy, chunk_steps: int) -> None:
        self._plan, self._chunk_steps = plan, chunk_steps
        self._waiting: deque[Any] = deque()

    def _usable(self, planned: Any) -> Any:
        try:
            chunk = np.atleast_2d(np.array(planned, float))
        except (TypeError, ValueError):
            raise PolicyUnavailableError("the policy's actions are not numbers") from None
        if chunk.shape[1:] != (_ACTION_LENGTH,) or len(chunk) < self._chunk_steps:
            raise PolicyUnavailableError(
                f"the policy's actions have the shape {np.shape(planned)}, where at least "
                f"{self._chunk_steps} (chunk_steps) by {_ACTION_LENGTH} are needed"
            )
        return chunk[: self._chunk_steps]

    def __call__(self, observation: Any) -> Any:
        if not self._waiting:
            self._waiting.extend(self._usable(self._plan(observation)))
        return self._waiting.popleft()
