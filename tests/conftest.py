import os
import shutil
from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support import SAMPLES, SHARED, Lab

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

AVAILABLE = {
    "samples": SAMPLES.is_dir,
    "R": lambda: shutil.which("Rscript"),
    "chromium": lambda: shutil.which("chromium") or shutil.which("chromium-browser"),
    "latex": lambda: shutil.which("pdflatex"),
    "sim": lambda: find_spec("metaworld"),
    "libero": lambda: all(map(find_spec, ("libero", "lerobot", "openpi_client", "msgpack"))),
    "uv": lambda: os.environ.get("UV") or shutil.which("uv"),
    "dask": lambda: find_spec("distributed"),
    "edf": lambda: find_spec("eyelinkio"),
}
SLOWEST_FILES = (
    "test_ui.py",
    "test_ui_pages.py",
    "test_released.py",
    "test_examples.py",
    "test_faults.py",
)


def pytest_collection_modifyitems(items):
    """Started last, a slow file would leave the other cores idle."""
    slow_files = {item.path for item in items if item.get_closest_marker("slow")}
    items.sort(key=lambda item: (item.path.name not in SLOWEST_FILES, item.path not in slow_files))


def pytest_runtest_setup(item):
    for need in (need for mark in item.iter_markers("needs") for need in mark.args):
        if not AVAILABLE[need]():
            pytest.skip(f"needs {need}")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """In CI a skip is a failure, but for the samples where there is no folder to hold them."""
    report = yield
    if report.skipped and os.environ.get("EVALPLATFORM_REQUIRE_ALL"):
        needs = [need for mark in item.iter_markers("needs") for need in mark.args]
        if SHARED.exists() or "samples" not in needs:
            report.outcome, report.longrepr = "failed", f"CI may skip nothing: {report.longrepr}"
    return report


@pytest.fixture(scope="module")
def shared_work(tmp_path_factory):
    """Oracles are run and equal figures drawn once, for this process and those that it starts."""
    from evalplatform.engine import figure_cache, verification
    from tests.shared_work import sitecustomize

    own = tmp_path_factory.getbasetemp()
    of_all_workers = own.parent if "PYTEST_XDIST_WORKER" in os.environ else own
    folder = of_all_workers / "shared-work"
    folder.mkdir(exist_ok=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(sitecustomize.FOLDER_VARIABLE, str(folder))
        patch.setenv("PYTHONPATH", str(Path(sitecustomize.__file__).parent), prepend=os.pathsep)
        sitecustomize.share_oracles(verification, patch.setattr)
        sitecustomize.share_figures(figure_cache, patch.setattr)
        yield folder


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path / "workspace")


@pytest.fixture(scope="module")
def examples_run(shared_work, tmp_path_factory):
    """This module's copy of a workspace after `init` and `run`, and what `run` printed."""
    from tests.shared_work.sitecustomize import once

    first = Lab(shared_work / "examples")

    def run_all():
        first.cli("init", ".")
        return first.cli("run").stdout

    printed = once("examples-run", run_all)
    copy = Lab(tmp_path_factory.mktemp("examples") / "workspace")
    shutil.copytree(first.root, copy.root, symlinks=True)
    copy.sql("SELECT 1")  # until its catalog is built anew, it names the first one's files
    return copy, printed
