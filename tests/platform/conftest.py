import shutil

import pytest

from evalplatform.engine import verification
from tests.platform import sums
from tests.shared_work.sitecustomize import once
from tests.support import Lab


@pytest.fixture
def summed(lab, monkeypatch):
    """A workspace with the published study `s`, whose total is 6. Rebuilds run no oracle."""
    monkeypatch.setattr(verification, "all_kinds", list)
    with sums.installed():
        sums.write_sums(lab)
        lab.compute("s")
        yield lab


@pytest.fixture(scope="module")
def examples_run(shared_work, tmp_path_factory):
    """This module's copy of a workspace after `init` and `run`, and what `run` printed."""
    first = Lab(shared_work / "examples")

    def run_all():
        first.cli("init", ".")
        return first.cli("run").stdout

    printed = once("examples-run", run_all)
    copy = Lab(tmp_path_factory.mktemp("examples") / "workspace")
    shutil.copytree(first.root, copy.root, symlinks=True)
    copy.sql("SELECT 1")  # until its catalog is built anew, it names the first one's files
    return copy, printed


@pytest.fixture
def instance():
    import dagster as dg

    from evalplatform.resources.dagster_internals import NO_COMPUTE_LOGS

    # As in a workspace's own instance. Capturing a step's output starts two processes for it.
    with dg.instance_for_test({"compute_logs": NO_COMPUTE_LOGS}) as instance:
        yield instance
