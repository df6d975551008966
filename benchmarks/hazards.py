"""What the wrappers add to a Meta-World step, and the analysis at scale. Needs the extra `sim`."""

import shutil
import sys
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import gymnasium as gym
import numpy as np
import polars as pl
from timing import best_seconds, print_machine, print_ratio, run_measured

from evalplatform.hazards.simulation import MetaWorldMonitors, Recorder, with_fault
from evalplatform.hazards.simulation.adapters import load_adapter
from evalplatform.hazards.simulation.faults import FAULTS
from evalplatform.hazards.simulation.simulators import metaworld_in
from evalplatform.hazards.simulation.wrapping import Wrapper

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
        step = timed(metaworld_in(env) if policy == "expert" else env, repeats=7)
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


class Timed(Wrapper):
    seconds = 0.0

    def step(self, action):
        start = time.perf_counter()
        transition = self.env.step(action)
        self.seconds += time.perf_counter() - start
        return transition


def recording(task):
    """Each layer is timed within the same real steps of whole episodes, the writing included."""
    from metaworld.policies import ENV_POLICY_MAP

    bare = Timed(gym.make("Meta-World/MT1", env_name=task, seed=0))
    monitored = Timed(MetaWorldMonitors(bare))
    with tempfile.TemporaryDirectory() as folder:
        env = Timed(Recorder(monitored, Path(folder, "e.csv"), task=task))
        for _ in range(10):
            (seen, _), is_over, expert = env.reset(), False, ENV_POLICY_MAP[task]()
            while not is_over:
                seen, _, _, is_over, _ = env.step(expert.get_action(seen.copy()))
    detail = f"{task}; a bare step takes {1e6 * bare.seconds / 5000:.0f} µs"
    recorder = 1 + (env.seconds - monitored.seconds) / bare.seconds
    print_ratio("Recorder / bare step", recorder, detail, at_most=1.1)
    print_ratio(
        "Monitors and recorder / bare step", env.seconds / bare.seconds, detail, at_most=1.1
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
    warnings.filterwarnings("ignore", module="metaworld|gymnasium")
    wrappers("expert", TASK)
    wrappers("camera", "push-v3")
    recording(TASK)
    recording("pick-place-v3")
    for copies in (30, 300):
        analysis(copies)
