"""Records data/hazards-clean-success again, in a plain Meta-World loop. Needs the extra `sim`."""

import warnings
from pathlib import Path

import gymnasium as gym
import numpy as np
from metaworld.env_dict import MT10_V3
from metaworld.policies import ENV_POLICY_MAP

from evalplatform.hazards.simulation import MetaWorldMonitors, Recorder

EPISODES = Path(__file__).parents[1] / "data/hazards-clean-success/episodes.csv"
TOP_SPEEDS = {"expert": 1.0, "slowed": 0.4}
SEEDS, STEPS = 15, 200


def record(task, policy):
    env = MetaWorldMonitors(gym.make("Meta-World/MT1", env_name=task, seed=0))
    env = Recorder(env, EPISODES, task=task, policy=policy, steps=STEPS)
    for seed in range(SEEDS):
        env.unwrapped.seed(seed)  # reset ignores its seed
        seen, _ = env.reset(seed=seed)
        expert = ENV_POLICY_MAP[task]()
        for _ in range(STEPS):
            action = expert.get_action(seen.copy())
            action[:3] = np.clip(action[:3], -TOP_SPEEDS[policy], TOP_SPEEDS[policy])
            seen, *_, info = env.step(action)
            if info["success"]:
                break
    env.close()


if __name__ == "__main__":
    warnings.filterwarnings("ignore", module="metaworld|gymnasium")
    EPISODES.unlink(missing_ok=True)
    for task in MT10_V3:
        for policy in TOP_SPEEDS:
            record(task, policy)
    EPISODES.with_name(f".{EPISODES.name}.lock").unlink(missing_ok=True)
