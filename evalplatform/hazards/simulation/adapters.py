"""What a campaign asks of a simulator, and finding the installed adapter that provides it."""

from collections.abc import Callable, Mapping, Sequence
from importlib.metadata import entry_points
from typing import Any, Protocol

import gymnasium as gym

from evalplatform.advice import Setting
from evalplatform.errors import InputError, quote, suggest
from evalplatform.hazards.simulation.layouts import Layout

ENTRY_POINT_GROUP = "evalplatform.hazards.adapters"
Policy = Callable[[Any], Any]


class PolicyUnavailableError(Exception):
    """The policy gave no usable action. The episode is unresolved, and the next run tries it."""


class Adapter(Protocol):
    """Its entry point is called with the campaign's `options`, and refuses them by ValueError.

    It may also have `unfelt`, the kinds of fault that its policy can't notice and that aren't run;
    `worker_bytes`, the memory that a process needs; and `most_seeds`.
    """

    policy_name: str
    tasks: Sequence[str]
    layout: Layout
    hold_steps: int
    """How long to keep stepping after the first success."""

    def environment(self, task: str) -> gym.Env[Any, Any]:
        """An environment whose `reset(seed=)` fixes the whole state. It serves many episodes.

        Each step's `info["checks"]` says which checks hold now, and `info["hazards"]` which
        hazards the episode would have had if it ended now. `info["measures"]` may give numbers
        likewise. Success must not end the episode.
        """

    def policy(self, task: str, seed: int) -> Policy:
        """A function from observation to action, for one episode."""


def load_adapter(name: str, options: Mapping[str, Any]) -> Adapter:
    """Only what is installed can run: a study's files never name code."""
    installed = entry_points(group=ENTRY_POINT_GROUP)
    place = Setting("campaign.adapter")
    if name not in installed.names:
        fix = suggest(name, sorted(installed.names))
        raise InputError(place, f"no adapter called {quote(name)} is installed", fix)
    entry = installed[name]
    try:
        adapter: Adapter = entry.load()(dict(options))
    except ImportError as error:
        cause = f"the adapter {quote(name)} can't import {quote(error.name or error)}"
        fix = "Install what it needs."
        if name == "metaworld":
            fix = 'Install the extra sim, as in pip install ".[sim]".'
        raise InputError(place, cause, fix) from error
    except InputError:
        raise
    except ValueError as error:
        fix = "Change the options."
        raise InputError(Setting("campaign.options"), str(error), fix) from error
    return adapter
