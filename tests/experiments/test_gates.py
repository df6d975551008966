import shutil
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest

from evalplatform.claims.answers import ANSWERS, answers_in
from evalplatform.errors import InputError
from tests.experiments.studies import CLEAR, CONTRAST, check, computed, files, plan, runs
from tests.support import SHARED

SLOWER = {"contrasts": [CONTRAST | {"estimand": "ratio"}], "outcome": {"better": "lower"}}
EXCLUDE = {"missing": "exclude"}
PINNED = [10, 20, 30, 40, 50, 60, 70, 80]


def judged(lab, frame, gate, **others):
    settings = plan(gates=[{"name": "mine"} | gate], **others)
    return check(lab.results(settings, files(frame)), "mine")


@pytest.mark.parametrize(
    ("factors", "passed", "said"),
    [
        ([1.01, 1.02] * 4, True, "is within the limit of 1.05"),
        ([1.2, 1.22] * 4, False, "worse: "),
        ([0.8, 1.25] * 4, False, "can't tell yet"),
        ([1] * 8, False, "no usable interval"),
    ],
)
def test_a_limit_passes_only_if_the_whole_interval_does(lab, factors, passed, said):
    frame = runs(a=[f * x for f, x in zip(factors, PINNED, strict=True)], b=PINNED)
    found = judged(lab, frame, {"max_high": 1.05}, **SLOWER)
    assert (found.passed, found.severity) == (passed, "gate")
    assert said in found.message


@pytest.mark.parametrize(
    ("gate", "passed"),
    [
        ({"verdict": "Better"}, True),
        ({"verdict": ["worse", "equivalent"]}, False),
        ({"min_low": 1}, True),
        ({"min_low": 2.5}, False),
    ],
)
def test_verdicts_and_lower_limits(lab, gate, passed):
    assert judged(lab, runs(**CLEAR), gate, outcome={"better": "higher"}).passed is passed


def test_a_contradicted_contrast_passes_no_gate(lab):
    frame = runs(**CLEAR).with_columns(host="side")
    assert not judged(lab, frame, {"min_low": 0}, design={"controls": ["host"]}).passed


def test_a_gate_that_fits_no_contrast_is_refused(lab):
    with pytest.raises(InputError, match=r"no contrast fits.*a against b"):
        judged(lab, runs(**CLEAR), {"a": "b", "min_low": 0})


def test_advisory_quality_gates_leave_only_the_users_own(lab):
    def failed(**others):
        checks = lab.results(plan(**others), files(runs(**CLEAR))).checks
        return {own.severity for own in checks if not own.passed}

    assert "gate" in failed()
    assert failed(quality_gates="advisory") == {"warning"}


@pytest.mark.needs("samples")
@pytest.mark.slow
def test_a_regression_fails_ci(lab):
    folder = lab.root / "data/study"
    shutil.copytree(SHARED / "cases/experiments/experiment-regression-exits-0", folder)
    with (folder / "study.toml").open("a") as settings:
        settings.write('\n[[gates]]\nname = "not worse"\nverdict = ["better", "equivalent"]\n')
    lab.cli("run", "--strict", "--junit", "results.xml", expect=3)
    cases = ElementTree.parse(lab.root / "results.xml").iter("testcase")
    assert [case.get("name") for case in cases if case.find("failure") is not None] == ["not worse"]


@pytest.mark.parametrize(
    ("estimand", "kind", "gate"),
    [
        ("difference", "binary", {"min_low": -5}),
        ("superiority", "continuous", {"max_high": 60}),
        ("ratio", "continuous", {"min_low": -0.05}),
    ],
)
def test_a_limit_that_cannot_fail_is_refused(lab, estimand, kind, gate):
    frame = runs(a=[1, 0, 1, 1], b=[0, 0, 1, 0]) if kind == "binary" else runs(**CLEAR)
    contrasts = [CONTRAST | {"estimand": estimand}]
    with pytest.raises(InputError, match="no estimate can cross its limit"):
        judged(lab, frame, gate, contrasts=contrasts, outcome={"type": kind})


@pytest.mark.parametrize(
    ("outcome", "gate", "passed", "said"),
    [
        ({}, {"min_low": 0}, False, "incomplete: the missing runs have no rule"),
        (EXCLUDE, {"min_low": 0}, False, "1 of 8 runs of a. To judge the rest, max_unresolved"),
        (EXCLUDE, {"verdict": "better"}, False, "incomplete: the missing runs could break it"),
        (EXCLUDE, {"min_low": 0, "max_unresolved": 0.125}, True, "12.5% of a is unresolved"),
        (EXCLUDE, {"min_low": 0, "max_unresolved": 0.12}, False, "(1 of 8), beyond 12.0%"),
        (EXCLUDE, {"min_low": 3, "max_unresolved": 0.2}, False, "can't tell yet"),
        (EXCLUDE, {"max_unresolved": 0}, False, "incomplete: "),
        (EXCLUDE | {"range": [3, 9]}, {"verdict": "better"}, True, "whatever the missing runs"),
        (EXCLUDE | {"range": [-20, 9]}, {"verdict": "better"}, False, "incomplete: "),
        (EXCLUDE | {"range": [3, 9]}, {"min_low": -2}, True, "whatever the missing runs"),
        ({"missing": "failure", "range": [3, 9]}, {"min_low": -2}, True, "rule for 1 missing run"),
    ],
)
def test_a_gate_heeds_the_worst_case_of_a_missing_run(outcome, gate, passed, said):
    frame = runs(a=CLEAR["a"][:-1], b=CLEAR["b"])
    settings = plan(outcome={"better": "higher"} | outcome, gates=[{"name": "mine"} | gate])
    found = check(computed(settings, frame, ANSWERS), "mine")
    assert found.passed is passed and said in found.message, found.message


def test_a_unit_that_never_ran_counts_as_many_runs_as_its_partner_has():
    frame = runs(a=[[1, 2, 3]] * 3, b=[[1, 2, 3]] * 4)
    settings = plan(gates=[{"name": "mine", "max_unresolved": 0.2}])
    assert "(3 of 12)" in check(computed(settings, frame, ANSWERS), "mine").message


def test_an_end_near_its_limit_is_shown_on_its_true_side(lab):
    # The interval is 2.625 ± 2.3646 × 0.375.
    assert "+1.7383 to +3.5117, reaches beyond the limit of 3.51" in (
        judged(lab, runs(**CLEAR), {"max_high": 3.51, "min_low": 0}).message
    )


@pytest.mark.parametrize(
    ("better", "gate", "word"),
    [
        ("lower", {"max_high": 1}, "worse"),
        ("higher", {"max_high": 1, "min_low": -1}, "missed"),
        ("lower", {"verdict": "better"}, "worse"),
        ("higher", {"verdict": "equivalent"}, "missed"),
    ],
)
def test_a_gate_says_worse_only_on_the_bad_side(better, gate, word):
    settings = plan(outcome={"better": better}, gates=[{"name": "mine"} | gate])
    assert check(computed(settings, runs(**CLEAR), ANSWERS), "mine").message.startswith(f"{word}: ")


@pytest.mark.parametrize(
    ("others", "gate", "meant"),
    [
        ({"outcome": {"better": "higher"}}, {"max_high": 0.05}, "min_low = -0.05"),
        ({"outcome": {"better": "lower"}}, {"min_low": 0}, "max_high = 0"),
        (SLOWER, {"min_low": 0.95}, "max_high = 1.05"),
    ],
)
def test_a_gate_that_any_worse_result_would_pass_is_refused(lab, others, gate, meant):
    with pytest.raises(InputError, match=f"any worse result would pass.* such as {meant}\\."):
        judged(lab, runs(**CLEAR), gate, **others)


def test_a_time_passes_a_limit_only_by_its_safe_bound(lab):
    frame = runs(a=[x + x % 3 / 10 for x in PINNED], b=PINNED)
    outcome = {"type": "time", "horizon": 600, "better": "lower"}
    assert judged(lab, frame, {"max_high": 1}, outcome=outcome).message.startswith("can't tell")


def test_a_verdict_with_a_unit_that_one_condition_lacks_is_incomplete(lab):
    frame = runs(a=CLEAR["a"][:-1], b=CLEAR["b"])
    judgement = judged(lab, frame, {"verdict": "better"}, outcome={"better": "higher"})
    assert not judgement.passed and judgement.message.startswith("incomplete: ")


def test_no_gate_passes_before_there_is_data(lab):
    settings = plan(planning={"effect": 1, "sd": 1}, gates=[{"name": "mine", "min_low": 0}])
    judgement = check(lab.results(settings), "mine")
    assert (judgement.passed, judgement.message) == (
        False,
        "incomplete: nothing has been measured.",
    )


@pytest.mark.needs("samples")
def test_a_limit_that_only_the_t_interval_meets_is_undecided(lab):
    shutil.copytree(SHARED / "cases/answers/same-gate-experiments", lab.root / "data/study")
    results = lab.compute("study", report=False)
    assert results.read(ANSWERS)["low"].item() > -0.05
    judgement = check(results, "at most 5 points worse")
    assert not judgement.passed and judgement.message.startswith("can't tell yet")


RATES_STUDY = """
kind = "rates"
[[gates]]
name = "mine"
arm = "a"
baseline = "b"
max_high = {limit}
"""


@pytest.mark.parametrize("seed", range(12))
def test_an_experiment_and_a_rates_study_judge_the_same_runs_alike(lab, seed):
    rng = np.random.default_rng(seed)
    units = int(rng.choice([12, 60, 300]))
    baseline = rng.random(units) < 0.7
    flips = rng.random(units) < [0, 0.03, 0.3, 1][seed % 4]
    frame = runs(a=(baseline ^ flips).astype(int).tolist(), b=baseline.astype(int).tolist())
    limit = float(rng.choice([0.02, 0.05, 0.2]))

    settings = plan(outcome={"type": "binary"}, gates=[{"name": "mine", "min_low": -limit}])
    experiment = computed(settings, frame, ANSWERS)
    episodes = frame.select(task="unit", arm="side", outcome="y")
    rates = lab.results(RATES_STUDY.format(limit=limit), files(episodes))

    assert check(experiment, "mine").passed == check(rates, "mine").passed
    (in_successes,) = answers_in(experiment.tables[ANSWERS])
    differences = rates.read(ANSWERS).filter(pl.col("versus").is_not_null(), scope="new-tasks")
    (in_failures,) = answers_in(differences.filter(subject="a"))
    low, high = in_failures.safe_bound
    assert in_successes.safe_bound == pytest.approx((-high, -low), abs=1e-12)
