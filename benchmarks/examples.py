"""`run` on the examples in a new workspace, against release c1405a5 in the same run.

python benchmarks/examples.py
"""

import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

from release import CHECKOUT, released
from timing import least_in_turns, print_machine, print_ratio, run_measured


def seconds_per_example(folders, env=None):
    with tempfile.TemporaryDirectory() as workspace:
        for folder in folders:
            shutil.copytree(folder, Path(workspace, "data", folder.name))
        command = [sys.executable, "-m", "evalplatform", "run"]
        return run_measured(command, cwd=workspace, env=env)[0] / len(folders)


if __name__ == "__main__":
    print_machine()
    with released("c1405a5") as (source, environment):
        theirs, ours = (sorted((root / "data").iterdir()) for root in (source, CHECKOUT))
        same = [CHECKOUT / "data" / folder.name for folder in theirs]
        peer, *own = least_in_turns(
            partial(seconds_per_example, theirs, environment),
            *(partial(seconds_per_example, folders) for folders in (ours, same)),
            rounds=2,
        )
    for name, seconds in zip((f"all {len(ours)}", f"its {len(same)}"), own, strict=True):
        detail = f"{seconds:.2f} s against {peer:.2f} s"
        print_ratio(f"per example, over the release, on {name}", seconds / peer, detail, at_most=1)
