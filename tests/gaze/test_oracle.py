import json

import pytest

from evalplatform.gaze.analysis import metrics, rules
from evalplatform.gaze.oracle.checks import FIXTURES, pinned_checks, run_oracle


@pytest.fixture
def pinned():
    return json.loads(FIXTURES.read_text())


def failures(pinned, folder):
    return [check for check in pinned_checks(pinned, folder) if not check.passed]


def test_the_oracle_agrees():
    checks = run_oracle().checks
    assert len(checks) > 15
    assert [check for check in checks if not check.passed] == []


def test_an_altered_fixture_is_caught_and_located(pinned, tmp_path):
    pinned["expected"]["trials"]["duplicate_timestamp_rows"][4] = 1
    (failed,) = failures(pinned, tmp_path)
    assert failed.name == "trials: oracle against fixture"
    assert failed.location == "duplicate_timestamp_rows[4]"


def test_failing_at_the_limit_is_caught(pinned, tmp_path, monkeypatch):
    beyond = rules.Rule.beyond
    monkeypatch.setattr(rules.Rule, "beyond", lambda r, v, limit: beyond(r, v, limit - 1e-9))
    found = {check.name: check.location for check in failures(pinned, tmp_path)}
    assert found["pinned rows: production against oracle"] == "trials[0].failed_rules"


@pytest.mark.parametrize(("nudge", "caught"), [(1e-2, True), (1e-12, False)])
def test_a_nudged_duration(pinned, tmp_path, monkeypatch, nudge, caught):
    monkeypatch.setattr(metrics, "TICKS_PER_SECOND", {"ms": 1000 * (1 + nudge), "s": 1, "us": 1e6})
    found = {check.tolerance_class for check in failures(pinned, tmp_path)}
    assert found == ({"relative"} if caught else set())
