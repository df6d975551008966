import pytest

from evalplatform.engine import verification
from tests.platform import sums


@pytest.fixture
def summed(lab, monkeypatch):
    """A workspace with the published study `s`, whose total is 6. Rebuilds run no oracle."""
    monkeypatch.setattr(verification, "all_kinds", list)
    with sums.installed():
        sums.write_sums(lab)
        lab.compute("s")
        yield lab


@pytest.fixture
def instance():
    import dagster as dg

    from evalplatform.resources.dagster_internals import NO_COMPUTE_LOGS

    # As in a workspace's own instance. Capturing a step's output starts two processes for it.
    with dg.instance_for_test({"compute_logs": NO_COMPUTE_LOGS}) as instance:
        yield instance
