import numpy as np
import pytest

from evalplatform.claims.answers import Assumption, Claim, answers_frame, answers_in, decide

HOLDS = Assumption("covers", True, "It covered.")
UNKNOWN = Assumption("independent", None, "It assumes independence.")
FAILS = Assumption("curve_fits", np.False_, "The curve misses.")


def answer(rests_on, estimate=2.0, low=1.0, high=3.0):
    numbers = {"estimate": estimate, "low": low, "high": high, "level": 0.95}
    return decide(Claim(subject="a", quantity="km", method="m", rests_on=rests_on, **numbers))


@pytest.mark.parametrize(
    ("found", "standing", "is_usable", "reason"),
    [
        (answer([HOLDS]), "supported", True, "It covered."),
        (answer([HOLDS], high=None), "supported", True, "It covered."),
        (answer([HOLDS, UNKNOWN]), "conditional", True, "It assumes independence."),
        (answer([]), "conditional", True, "Nothing that it rests on was checked."),
        (answer([HOLDS, UNKNOWN, FAILS]), "contradicted", False, "The curve misses."),
        (answer([FAILS], None, None, None), "contradicted", False, "The curve misses."),
        (answer([HOLDS], low=None, high=None), "undefined", False, Claim.why_undefined),
        (answer([HOLDS], estimate=np.nan), "undefined", False, Claim.why_undefined),
    ],
)
def test_the_worst_assumption_decides(found, standing, is_usable, reason):
    assert (found.standing, found.reason) == (standing, reason)
    assert found.excludes(0) == found.is_usable == is_usable
    assert not found.excludes(1)


def test_answers_survive_their_table():
    answers = [answer([HOLDS]), answer([FAILS], high=None)]
    assert answers_in(answers_frame(answers)) == answers
    assert [each.failed_checks for each in answers] == [None, "curve_fits"]
