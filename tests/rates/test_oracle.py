import json

from evalplatform.rates.oracle.checks import FIXTURES, run_oracle


def test_the_oracle_agrees():
    checks = run_oracle().checks
    assert len(checks) > 15
    assert [check for check in checks if not check.passed] == []


def test_an_altered_fixture_is_caught_and_located(tmp_path):
    pinned = json.loads(FIXTURES.read_text())
    pinned["cases"]["ties"]["expected"]["task_weighted_resolved/first"]["percentile"][1] = "3/7"
    altered = tmp_path / "fixtures.json"
    altered.write_text(json.dumps(pinned))
    (failed,) = [check for check in run_oracle(altered).checks if not check.passed]
    assert failed.name == "ties: oracle against fixture"
    assert failed.location == "task_weighted_resolved/first.percentile[1]"
