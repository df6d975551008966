"""What a workspace of many studies costs one rerun, and what a run with nothing to do costs."""

import shutil
import subprocess
import sys
import tempfile
import uuid
from functools import partial
from pathlib import Path
from unittest import mock

from timing import best_seconds, print_machine, print_ratio, run_measured

from evalplatform.resources import warehouse
from evalplatform.resources.attempt import open_attempt
from evalplatform.resources.compute import Compute, available_cores, process_pool
from evalplatform.workspace import Workspace

EXAMPLE = Path(__file__).parents[1] / "data" / "rates-prompt-injection"
RUN = [sys.executable, "-m", "evalplatform", "run"]


def publish_copy(workspace, name):
    """To save time, the catalog is left for `grow` to build once."""
    shutil.copytree(EXAMPLE, workspace.data / name)
    opened = open_attempt(
        workspace, name, str(uuid.uuid4()), None, Compute(1, None, lambda _: None)
    )
    with mock.patch.object(warehouse, "refresh"), opened as attempt:
        for step in attempt.stager.study.plan.kind.steps:
            attempt.run_step(step, reuse=False)
        attempt.run_report()
        attempt.publish(attempt.compare())


def grow(workspace, studies):
    names = (f"study-{number:03}" for number in range(studies))
    new = [name for name in names if not (workspace.data / name).exists()]
    with process_pool(available_cores()) as pool:
        list(pool.map(partial(publish_copy, workspace), new))
    warehouse.refresh(workspace)


def seconds_of(command, folder):
    return best_seconds(
        lambda: subprocess.run(command, cwd=folder, check=True, capture_output=True)
    )


if __name__ == "__main__":
    print_machine()
    with tempfile.TemporaryDirectory() as folder:
        importing = seconds_of([sys.executable, "-c", "import dagster"], folder)
        alone = None
        for studies in (1, 20, 200):
            grow(Workspace.at(folder), studies)
            rerun = min(run_measured([*RUN, "--force", "study-000"], cwd=folder) for _ in range(3))
            alone = alone or rerun[0]
            detail = f"{rerun[0]:.2f} s, {rerun[1]:,.0f} MB"
            print_ratio(f"rerun among {studies}, over alone", rerun[0] / alone, detail, at_most=1.5)
            idle = seconds_of(RUN, folder)
            detail = f"{idle:.2f} s against {importing:.2f} s"
            name = f"idle run of {studies}, over importing Dagster"
            print_ratio(name, idle / importing, detail, at_most=1)
