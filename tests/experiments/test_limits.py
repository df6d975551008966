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
