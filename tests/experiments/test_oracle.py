import json

import pytest

from evalplatform.experiments.oracle.checks import FIXTURES, run_oracle
from evalplatform.stats import student


def test_the_oracle_agrees():
    checks = run_oracle().checks
    assert len(checks) > 30
    assert [check for check in checks if not check.passed] == []


@pytest.mark.parametrize(("nudge", "locations"), [(1e-2, ["high"]), (1e-12, [])])
def test_an_altered_fixture_is_caught_and_located(tmp_path, nudge, locations):
    pinned = json.loads(FIXTURES.read_text())
    pinned["contrasts"] = {"rates": pinned["contrasts"]["paired rates"]}
    pinned["contrasts"]["rates"]["expected"]["high"] += nudge
    altered = tmp_path / "fixtures.json"
    altered.write_text(json.dumps(pinned))
    assert [c.location for c in run_oracle(altered).checks if not c.passed] == locations


def test_a_fault_in_production_is_caught(monkeypatch):
    monkeypatch.setattr(student, "t_quantile", lambda level, df: 1.96)
    failed = {check.name for check in run_oracle().checks if not check.passed}
    assert {
        "paired ordinal: production against oracle",
        "agreement: production against oracle",
    } <= failed
