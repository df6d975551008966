import json

import pytest

from evalplatform.rates.oracle.answer_checks import answer_checks
from evalplatform.rates.oracle.checks import FIXTURES, run_oracle
from evalplatform.rates.oracle.judge_checks import judge_checks
from evalplatform.rates.oracle.sequence_checks import sequence_checks
from evalplatform.rates.oracle.trend_checks import trend_checks


def test_the_oracle_agrees():
    checks = run_oracle().checks
    assert len(checks) > 15
    assert [check for check in checks if not check.passed] == []


@pytest.fixture
def only_bootstraps(monkeypatch):
    """The oracle's other parts are slow, and the test above runs them."""
    pinned = json.loads(FIXTURES.read_text())["larger"]["expected"]
    monkeypatch.setattr("evalplatform.rates.oracle.checks.simulated_coverage", lambda _: pinned)
    for part in ("answer", "judge", "sequence", "trend"):
        monkeypatch.setattr(f"evalplatform.rates.oracle.{part}_checks.{part}_checks", list)


def test_an_altered_fixture_is_caught_and_located(tmp_path, only_bootstraps):
    pinned = json.loads(FIXTURES.read_text())
    pinned["cases"]["ties"]["expected"]["task_weighted_resolved/first"]["percentile"][1] = "3/7"
    altered = tmp_path / "fixtures.json"
    altered.write_text(json.dumps(pinned))
    (failed,) = [check for check in run_oracle(altered).checks if not check.passed]
    assert failed.name == "ties: oracle against fixture"
    assert failed.location == "task_weighted_resolved/first.percentile[1]"


def failed_checks():
    return [check.name for check in run_oracle().checks if not check.passed]


def test_draws_that_never_pick_the_last_task_are_caught(monkeypatch, only_bootstraps):
    def lopsided(rng, draws, units):
        return rng.multinomial(units, [1 / (units - 1)] * (units - 1) + [0], draws).astype(float)

    monkeypatch.setattr("evalplatform.rates.analysis.sampling.draw_multiplicities", lopsided)
    assert "default Monte Carlo: draws against the exact distribution" in failed_checks()


def test_bca_without_its_acceleration_is_caught(monkeypatch, only_bootstraps):
    monkeypatch.setattr("evalplatform.rates.analysis.methods.acceleration", lambda _: 0.0)
    failed = failed_checks()
    assert "default Monte Carlo: bca bounds against the exact distribution" in failed
    assert any(name.endswith("BCa against oracle") for name in failed)


@pytest.mark.parametrize(
    ("target", "broken", "check"),
    [
        ("rates.analysis.leaderboard.adjust_p", lambda p, _: p, "pairs and ranks"),
        ("rates.analysis.claims.family_level", lambda _, asked, n: asked.level, "slices"),
        ("stats.between_units._UNSEEN_CLUSTERS_PER_Z", 0, "clusters"),
    ],
)
def test_a_broken_answer_is_caught_by_its_own_check(monkeypatch, target, broken, check):
    monkeypatch.setattr(f"evalplatform.{target}", broken)
    failed = [each.name for each in answer_checks() if not each.passed]
    assert failed == [f"{check}: production against oracle"]


@pytest.mark.parametrize(
    ("target", "broken", "checks"),
    [
        ("stats.prediction_powered.Correction.weight", 1.0, judge_checks),
        ("stats.betting._NODES", 12, sequence_checks),
        ("stats.staircases._ON_ONE_STEP", 1000.0, trend_checks),
    ],
)
def test_a_broken_judge_sequence_or_trend_is_caught(monkeypatch, target, broken, checks):
    monkeypatch.setattr(f"evalplatform.{target}", broken)
    assert not all(check.passed for check in checks())
