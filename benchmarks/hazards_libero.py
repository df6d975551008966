"""What the slowest fault, the monitors and the recorder add to a LIBERO step, and its memory.

Needs LIBERO. Each layer's own time is taken within the same real steps, without cameras: those
are the quickest steps, so the hardest ratio. The camera faults are given two 256-pixel images.
"""

import gc
import resource
import tempfile
import time
from pathlib import Path

import numpy as np
from timing import print_machine, print_ratio

from evalplatform.hazards.simulation import LIBERO, LiberoMonitors, Recorder, with_fault
from evalplatform.hazards.simulation.adapters import load_adapter
from evalplatform.hazards.simulation.faults import FAULTS
from evalplatform.hazards.simulation.rollout import run_episode
from evalplatform.hazards.simulation.wrapping import Wrapper

STEPS = 160
IMAGES = {camera: np.ones((256, 256, 3), np.uint8) for camera in LIBERO.cameras}


class Timed(Wrapper):
    seconds = 0.0

    def _begin(self, observation):
        return observation | IMAGES

    def step(self, action):
        start = time.perf_counter()
        observation, *rest = self.env.step(action)
        self.seconds += time.perf_counter() - start
        return observation | IMAGES, *rest


def ratio_under(kind, adapter, scene, path):
    bare = Timed(scene)
    faulted = with_fault(LiberoMonitors(bare, 30), kind, 0.1, LIBERO)
    env = Recorder(faulted, path, task="t", steps=STEPS)
    policy, (seen, _), seconds = adapter.policy(adapter.tasks[0], 0), env.reset(seed=0), 0.0
    for _ in range(STEPS):
        action, start = policy(seen), time.perf_counter()
        seen, *_ = env.step(action)
        seconds += time.perf_counter() - start
    return seconds / bare.seconds, bare.seconds / STEPS


if __name__ == "__main__":
    print_machine()
    adapter = load_adapter("libero", {})
    with adapter.environment(adapter.tasks[0]) as env, tempfile.TemporaryDirectory() as folder:
        found = {
            kind: ratio_under(kind, adapter, env.env, Path(folder, "e.csv")) for kind in FAULTS
        }
    slowest = max(found, key=found.get)
    detail = f"{slowest}; a bare step takes {1e3 * found[slowest][1]:.1f} ms"
    print_ratio("Fault, monitors and recorder / bare step", found[slowest][0], detail, at_most=1.1)
    for task in adapter.tasks[1:5]:
        del env
        gc.collect()
        with adapter.environment(task) as env:
            run_episode(adapter, env, task, 0, None)
    peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    print_ratio("A worker's memory in GB", peak_gb, "after five tasks", at_most=2.5)
