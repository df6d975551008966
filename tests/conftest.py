import os
import shutil
from importlib.util import find_spec

import pytest
from hypothesis import settings

from tests.support import SAMPLES, Lab

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

AVAILABLE = {
    "samples": SAMPLES.is_dir,
    "R": lambda: shutil.which("Rscript"),
    "chromium": lambda: shutil.which("chromium") or shutil.which("chromium-browser"),
    "latex": lambda: shutil.which("pdflatex"),
    "sim": lambda: find_spec("metaworld"),
    "dask": lambda: find_spec("distributed"),
}


def pytest_runtest_setup(item):
    for need in (need for mark in item.iter_markers("needs") for need in mark.args):
        if not AVAILABLE[need]():
            # The samples can't be installed; all else can, and CI must have done so.
            if os.environ.get("EVALPLATFORM_REQUIRE_ALL") and need != "samples":
                pytest.fail(f"this test needs {need}, which CI must install")
            pytest.skip(f"needs {need}")


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path / "workspace")
