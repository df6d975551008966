"""What each fault adds to a simulator step, and the analysis at scale. Needs the extra `sim`."""

import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

import gymnasium as gym
import numpy as np
import polars as pl
from timing import best_seconds, print_machine, print_ratio, run_measured

from evalplatform.hazards.simulation import with_fault
from evalplatform.hazards.simulation.adapters import load_adapter
from evalplatform.hazards.simulation.faults import FAULTS

EXAMPLE = Path(__file__).parents[1] / "data/hazards-metaworld"
TASK, STEPS = "drawer-open-v3", 96  # the task with the quickest steps, so the hardest ratio


class Still(gym.Env):
    """Costs nothing, so that a wrapper's microseconds aren't lost in the simulator's jitter."""

    def __init__(self, env):
        self.action_space, self.first = env.action_space, env.reset(seed=0)[0]

    def reset(self, *, seed=None, options=None):
        return self.first, {}

    def step(self, action):
        return self.first, 0.0, False, False, {}


def step_seconds(env, actions, repeats):
    def play():
        for action in actions:
            env.step(action)

    times = []
    for _ in range(repeats):
        env.reset(seed=0)
        times.append(best_seconds(play, 1))
    return min(times) / len(actions)


def policy_actions(adapter, env, task):
    policy, (observation, _), actions = adapter.policy(task, 0), env.reset(seed=0), []
    for _ in range(STEPS):
        actions.append(policy(observation))
        observation = env.step(actions[-1])[0]
    return actions


def wrappers(policy, task):
    adapter = load_adapter("metaworld", {"policy": policy})
    with adapter.environment(task) as env:
        timed = partial(step_seconds, actions=policy_actions(adapter, env, task))
        # Without cameras, the peer is Meta-World's own step, which has no monitors to slow it.
        step = timed(env.simulator if policy == "expert" else env, repeats=7)
        still = Still(env)
    idle = timed(still, repeats=50)
    added = {
        kind: timed(with_fault(still, kind, 0.5, adapter.layout), repeats=50) - idle
        for kind, fault in FAULTS.items()
        if fault.acts_on(adapter.layout)
    }
    each = ", ".join(f"{kind} {1e6 * seconds:.1f}" for kind, seconds in added.items())
    print_ratio(
        f"Step under the slowest fault / bare step ({task}, {policy})",
        1 + max(added.values()) / step,
        f"a step takes {1e6 * step:.0f} µs; added µs: {each}",
        at_most=1.1,
    )


def analysis(copies):
    episodes = pl.read_csv(EXAMPLE / "episodes.csv")
    shifts = pl.DataFrame({"shift": 10 * np.arange(copies)})
    many = episodes.join(shifts, how="cross").with_columns(pl.col("seed") + pl.col("shift"))
    with tempfile.TemporaryDirectory() as root:
        study = shutil.copytree(EXAMPLE, Path(root, "data/s"))
        many.drop("shift").write_csv(study / "episodes.csv")
        catalogue = study / "catalogue.json"  # a failed gate would fail the command
        catalogue.write_text(catalogue.read_text().replace('"gate": "fail"', '"gate": "warn"'))
        seconds, peak_mb = run_measured([sys.executable, "-m", "evalplatform", "run"], cwd=root)
    print(f"Run on {many.height:,} recorded episodes: {seconds:.1f} s, {peak_mb:,.0f} MB")


if __name__ == "__main__":
    print_machine()
    wrappers("expert", TASK)
    wrappers("camera", "push-v3")
    for copies in (30, 300):
        analysis(copies)
