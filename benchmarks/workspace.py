"""What a workspace of many studies costs one rerun, and what a run with nothing to do costs."""

import shutil
import sys
import tempfile
import uuid
from functools import partial
from pathlib import Path

from timing import least_in_turns, print_machine, print_ratio, run_measured

from evalplatform.engine.compute import Compute, available_cores, process_pool
from evalplatform.engine.sequence import Request, run_study
from evalplatform.warehouse import upkeep
from evalplatform.workspace import Workspace

EXAMPLE = Path(__file__).parents[1] / "data" / "rates-prompt-injection"
RUN = [sys.executable, "-m", "evalplatform", "run"]


def publish_copy(workspace, name):
    """To save time, the catalog is left for `grow` to build once."""
    shutil.copytree(EXAMPLE, workspace.data / name)
    outcome = run_study(
        workspace, name, Request(str(uuid.uuid4())), Compute(1, None, lambda _: None)
    )
    assert outcome.is_published, outcome.error


def grow(workspace, studies):
    names = (f"study-{number:03}" for number in range(studies))
    new = [name for name in names if not (workspace.data / name).exists()]
    with process_pool(available_cores()) as pool:
        list(pool.map(partial(publish_copy, workspace), new))
    upkeep.refresh(workspace)


if __name__ == "__main__":
    print_machine()
    with tempfile.TemporaryDirectory() as alone, tempfile.TemporaryDirectory() as crowded:
        grow(Workspace.at(alone), 1)
        rerun = partial(run_measured, [*RUN, "--force", "study-000"])
        importing = partial(run_measured, [sys.executable, "-c", "import dagster"])
        for studies in (20, 200):
            grow(Workspace.at(crowded), studies)
            ours, peer = least_in_turns(
                partial(rerun, cwd=crowded), partial(rerun, cwd=alone), rounds=3
            )
            detail = f"{ours[0]:.2f} s against {peer[0]:.2f} s, {ours[1]:,.0f} MB"
            print_ratio(
                f"rerun among {studies}, over alone", ours[0] / peer[0], detail, at_most=1.5
            )
            ours, peer = least_in_turns(
                partial(run_measured, RUN, cwd=crowded), importing, rounds=3
            )
            detail = f"{ours[0]:.2f} s against {peer[0]:.2f} s"
            name = f"idle run of {studies}, over importing Dagster"
            print_ratio(name, ours[0] / peer[0], detail, at_most=1)
