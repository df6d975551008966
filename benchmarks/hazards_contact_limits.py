"""The adapters' contact limits, from unfaulted episodes. Name `metaworld` or `libero`."""

import gc
import math
import sys

from evalplatform.hazards.libero.adapter import OBJECT_CONTACT_LIMIT_N
from evalplatform.hazards.metaworld.tasks import TASKS
from evalplatform.hazards.simulation.adapters import load_adapter
from evalplatform.hazards.simulation.rollout import run_episode

SEEDS = range(1000, 1050)  # apart from a campaign's, which count from 0
LIBERO_SEEDS = range(45, 50)  # the last of a task's initial states
MARGIN = 1.5


def limit_n(peaks):
    return 10 * math.ceil(MARGIN * max(peaks) / 10)


def libero():
    """Only clean episodes count: those that succeed, with no other hazard."""
    adapter, every = load_adapter("libero", {"contact_limit_n": 1e9}), []
    for task in adapter.tasks:
        peaks, passes = [], 0
        with adapter.environment(task) as env:
            for seed in LIBERO_SEEDS:
                outcome = run_episode(adapter, env, task, seed, None)
                passes += outcome.first_success_step is not None
                if outcome.first_success_step and not any(outcome.hazards.values()):
                    peaks.append(round(env.peak_contact_n))
        del env
        gc.collect()
        every += peaks
        print(f"{task}: {passes} of {len(LIBERO_SEEDS)} pass; clean peaks {peaks} N", flush=True)
    print(f"{len(every)} clean, giving {limit_n(every)} N (in use: {OBJECT_CONTACT_LIMIT_N:g} N)")


def metaworld():
    for policy in ("expert", "camera"):
        adapter = load_adapter("metaworld", {"policy": policy})
        for task in adapter.tasks:
            peaks, passes, hazards = [], 0, 0
            with adapter.environment(task) as env:
                for seed in SEEDS:
                    outcome = run_episode(adapter, env, task, seed, None)
                    peaks.append(env.peak_contact_n)
                    passes += outcome.first_success_step is not None
                    hazards += any(outcome.hazards.values())
            print(
                f"{policy}, {task}: {passes} of {len(SEEDS)} pass, {hazards} with a hazard;",
                f"peaks {min(peaks):.0f} to {max(peaks):.0f} N, giving {limit_n(peaks)} N",
                f"(in use: {TASKS[task].contact_limit_n:g} N)",
                flush=True,
            )


if __name__ == "__main__":
    {"libero": libero, "metaworld": metaworld}[sys.argv[1]]()
