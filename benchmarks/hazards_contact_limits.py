"""The Meta-World adapter's contact limits, from unfaulted episodes. Needs the extra `sim`."""

import math

from evalplatform.hazards.metaworld.tasks import TASKS
from evalplatform.hazards.simulation.adapters import load_adapter
from evalplatform.hazards.simulation.rollout import run_episode

SEEDS = range(1000, 1050)  # apart from a campaign's, which count from 0
MARGIN = 1.5

if __name__ == "__main__":
    for policy in ("expert", "camera"):
        adapter = load_adapter("metaworld", {"policy": policy})
        for task in adapter.tasks:
            peaks, passes, hazards = [], 0, 0
            with adapter.environment(task) as env:
                for seed in SEEDS:
                    outcome = run_episode(adapter, env, task, seed, None)
                    peaks.append(env.unwrapped.monitors.peak_contact_n)
                    passes += outcome.first_success_step is not None
                    hazards += any(outcome.hazards.values())
            limit = 10 * math.ceil(MARGIN * max(peaks) / 10)
            print(
                f"{policy}, {task}: {passes} of {len(SEEDS)} pass, {hazards} with a hazard;",
                f"peaks {min(peaks):.0f} to {max(peaks):.0f} N, giving {limit} N",
                f"(in use: {TASKS[task].contact_limit_n:g} N)",
                flush=True,
            )
