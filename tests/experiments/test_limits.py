import shutil
from xml.etree import ElementTree

import pytest

from evalplatform.errors import InputError
from tests.experiments.studies import CLEAR, CONTRAST, check, files, plan, runs
from tests.support import SHARED

SLOWER = {"contrasts": [CONTRAST | {"estimand": "ratio"}], "outcome": {"better": "lower"}}
PINNED = [10, 20, 30, 40, 50, 60, 70, 80]


def judged(lab, frame, gate, **others):
    settings = plan(gates=[{"name": "mine"} | gate], **others)
    return check(lab.results(settings, files(frame)), "mine")


@pytest.mark.parametrize(
    ("factors", "passed", "said"),
    [
        ([1.01, 1.02] * 4, True, "holds"),
        ([1.2, 1.22] * 4, False, "whole interval"),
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
    assert judged(lab, runs(**CLEAR), gate).passed is passed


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
    ("missing", "said"), [(None, "is incomplete"), ("exclude", "rule for 1 missing run")]
)
def test_a_unit_that_one_condition_lacks_passes_only_by_a_rule(lab, missing, said):
    frame = runs(a=CLEAR["a"][:-1], b=CLEAR["b"])
    found = judged(lab, frame, {"min_low": 0}, outcome={"missing": missing})
    assert found.passed is bool(missing) and said in found.message
    assert ("plan's rule" in found.message) is bool(missing)


def test_an_end_near_its_limit_is_shown_on_its_true_side(lab):
    # The interval is 2.625 ± 2.3646 × 0.375.
    assert "1.7383 to 3.5117, reaches above 3.51" in (
        judged(lab, runs(**CLEAR), {"max_high": 3.51}).message
    )
