"""Slow work that many tests would repeat on the same input is done once in a run of the tests.

The fixture `shared_work` puts this folder on PYTHONPATH, so Python loads this file in each process
that a test starts. It imports nothing of the product, since some tests watch what a command loads.
"""

import fcntl
import gc
import hashlib
import os
import pickle
import sys
from importlib.machinery import PathFinder
from pathlib import Path

FOLDER_VARIABLE = "EVALPLATFORM_TESTS_SHARED_WORK"
"""Where the results are kept. While it is empty, all work is done afresh."""
SENSOR_SECONDS = 5


def once(name, compute):
    """What `compute` gave the first process that asked by this name."""
    folder = os.environ.get(FOLDER_VARIABLE)
    if not folder:
        return compute()
    path = Path(folder, name)
    with path.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            # Renamed when whole, since some tests kill the process that writes it.
            partial = path.with_suffix(".partial")
            partial.write_bytes(pickle.dumps(compute()))
            partial.replace(path)
    return pickle.loads(path.read_bytes())


def share_oracles(verification, replace=setattr):
    """An oracle reads nothing of the workspace, so every rebuild would get the same from it."""
    run_oracle = verification._run_oracle

    def shared(kind):
        return once(f"oracle-{kind.name}", lambda: run_oracle(kind))

    replace(verification, "_run_oracle", shared)


def share_figures(figure_cache, replace=setattr):
    """Each distinct figure is still drawn, and is told apart as the product's own cache does it."""
    render_svg = figure_cache.render_svg

    def shared(plot):
        try:
            digest = hashlib.sha256(pickle.dumps(plot)).hexdigest()
        except (pickle.PicklingError, AttributeError, TypeError):
            return render_svg(plot)
        return once(f"figure-{digest}", lambda: render_svg(plot))

    replace(figure_cache, "render_svg", shared)


def hasten_sensor(sensor):
    sensor.INTERVAL_SECONDS = SENSOR_SECONDS


class PatchOnImport:
    def __init__(self, patches):
        self.patches = patches

    def find_spec(self, name, path, target=None):
        if name not in self.patches:
            return None
        spec = PathFinder.find_spec(name, path)
        execute = spec.loader.exec_module

        def execute_and_patch(module):
            execute(module)
            self.patches[name](module)

        spec.loader.exec_module = execute_and_patch
        return spec


def install():
    # As the command does for itself. Its workers and Dagster's servers import just as much.
    gc.set_threshold(200_000)
    patches = {
        "evalplatform.engine.verification": share_oracles,
        "evalplatform.engine.figure_cache": share_figures,
        "evalplatform.assets.sensor": hasten_sensor,
    }
    sys.meta_path.insert(0, PatchOnImport(patches))


if __name__ == "sitecustomize":
    install()
