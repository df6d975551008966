"""A toy adapter with LIBERO's action layout: a point that must reach a goal with its grip shut."""

import os
import time
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

import gymnasium as gym
import numpy as np

from evalplatform.hazards.simulation import LIBERO
from evalplatform.hazards.simulation.adapters import PolicyUnavailableError


class Point(gym.Env):
    action_space = gym.spaces.Box(-1, 1, (7,), np.float64)
    observation_space = gym.spaces.Box(-np.inf, np.inf, (2,), np.float64)

    def __init__(self, options):
        self.options, self.resets = options, 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.resets += 1
        self.seed, self.reached, self.overshoot = seed, False, 0.0
        self.x = 1.02 + self.np_random.uniform(0, 0.05) + self.resets * self.options.get("leak", 0)
        if "log" in self.options:
            with Path(self.options["log"]).open("a") as log:
                log.write(f"{seed}\n")
        return np.array([self.x, 0.0]), {}

    def step(self, action):
        if action[0] == -0.5 and self.seed == self.options.get("die_at_half_speed"):
            os._exit(1)
        if action[0] == -0.5 and self.seed == self.options.get("hang_at_half_speed"):
            time.sleep(3600)
        if self.seed == self.options.get("simulator_crash"):
            raise RuntimeError("the solver diverged")
        self.x += 0.1 * action[0]
        self.overshoot = max(self.overshoot, -self.x)
        grip = np.sign(action[6])  # as robosuite does
        success = abs(self.x) < 0.1 and grip > 0
        self.reached |= success
        info = {
            "checks": {self.options.get("check", "task_incomplete"): success},
            "hazards": {"success_not_held": self.reached and not success, "smoke": False},
            "measures": {"overshoot": self.overshoot, "unmeasured": np.nan},
        }
        return np.array([self.x, grip]), 0.0, False, False, info


class Toy:
    policy_name, hold_steps = "toy", 4
    tasks: ClassVar = ["reach", "touch"]
    layout = replace(LIBERO, step_budget=16, scene_camera=None, wrist_camera=None)

    def __init__(self, options):
        self.options = options

    def environment(self, task):
        return Point(self.options)

    def policy(self, task, seed):
        if seed == 1 and "down" in self.options and Path(self.options["down"]).exists():
            raise PolicyUnavailableError("the server is down")
        if seed == self.options.get("policy_crash"):
            return lambda _: np.full(7, np.nan)
        return lambda seen: np.array([np.clip(-10 * seen[0], -1, 1), 0, 0, 0, 0, 0, 1.0])
