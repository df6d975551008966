"""Finding LIBERO or Meta-World beneath any wrappers, and reading the state that it is in."""

import hashlib
from typing import Any

import numpy as np

from evalplatform.hazards.simulation.wrapping import Env, layers

_STATE_DECIMALS = 4
"""A tenth of a millimetre. The last bits depend on the machine, and on how it was reset."""


def _layer_with(env: Env, attribute: str) -> Any:
    # Wrappers pass attributes on, so only the layer's own count.
    return next((each for each in layers(env) if attribute in getattr(each, "__dict__", ())), None)


def libero_in(env: Env) -> Any:
    """Look it up anew each time: LeRobot makes it late, and a hard reset renews its model."""
    return _layer_with(env, "parsed_problem")


def metaworld_in(env: Env) -> Any:
    return _layer_with(env, "curr_path_length")


def state_digest(env: Env) -> str | None:
    """Of where the robot, the objects and the goal are; None in any other simulator.

    Unlike an observation, it is the same whichever cameras and wrappers a policy needs.
    """
    if (domain := libero_in(env)) is not None:
        places = [domain.sim.data.qpos, domain.sim.model.body_pos]
    elif (simulator := metaworld_in(env)) is not None:
        places = [simulator.data.qpos, simulator.model.body_pos, simulator._target_pos]
    else:
        return None
    state = np.concatenate([np.ravel(part) for part in places]).round(_STATE_DECIMALS)
    return hashlib.sha256((state + 0.0).tobytes()).hexdigest()  # adding makes -0.0 into 0.0
