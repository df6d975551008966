"""The one judge: what passes, and the reason that it gives."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalplatform.claims.answers import Assumption, Claim, decide
from evalplatform.claims.gates import Evidence, Gate, Reason, Ruling, Wording, judge, requirement
from evalplatform.pipeline.steps import AssetCheck
from evalplatform.stats.student import Interval
from evalplatform.stats.units import NO_GAPS, ArmGaps, Gaps

WORDING = Wording(interval=lambda ends, _: f"{ends.low} to {ends.high}", limit=str)
FAMILY = AssetCheck("limits", "The limits.")


def evidence(interval, safe=(None, None), *, holds=True, gaps=NO_GAPS, observed=None):
    claim = Claim(
        subject="new",
        quantity="failure_rate",
        estimate=next(end for end in (*interval, 0.0) if end is not None),
        low=interval[0],
        high=interval[1],
        safe_low=safe[0],
        safe_high=safe[1],
        method="t",
        level=0.95,
        rests_on=[Assumption("design", holds, "So it is.")],
    )
    return Evidence(
        answer=decide(claim),
        name="the difference",
        wording=WORDING,
        higher_is_better=False,
        gaps=gaps,
        observed=observed,
    )


def reason(shown, **limits):
    return Ruling.of(judge(Gate(**limits), shown)).reason


@pytest.mark.parametrize(
    ("shown", "expected"),
    [
        (evidence((-1, 1), (-5, 5)), Reason.HOLDS),
        (evidence((-1, 1), (-6, 6)), Reason.UNDECIDED),
        (evidence((6, 8), (0, 14)), Reason.WORSE),
        (evidence((5, 8)), Reason.UNDECIDED),
        (evidence((-1, 5)), Reason.HOLDS),
        (evidence((-1, None)), Reason.UNDECIDED),
        (evidence((None, None)), Reason.UNDECIDED),
        (evidence((-1, 1), holds=False), Reason.UNDECIDED),
        (evidence((6, 8), holds=False), Reason.UNDECIDED),
        (evidence((-9, 20), observed=evidence((6, 8))), Reason.WORSE),
        (evidence((-9, 20), observed=evidence((-1, 1))), Reason.UNDECIDED),
    ],
)
def test_a_limit_of_five(shown, expected):
    assert reason(shown, max_high=5) is expected


def test_an_estimate_beyond_the_limit_passes_no_gate():
    shown = evidence((-1, 1))
    shown = replace(shown, answer=replace(shown.answer, estimate=6.0))
    assert reason(shown, max_high=5) is Reason.UNDECIDED


def test_a_limit_on_the_good_side_is_missed_and_not_worse():
    assert reason(evidence((-8, -6)), min_low=-5) is Reason.MISSED


@pytest.mark.parametrize(
    ("left_out", "worst", "allowed", "expected"),
    [
        (0, 4, None, Reason.HOLDS),
        (0, 6, None, Reason.INCOMPLETE),
        (1, 4, None, Reason.INCOMPLETE),
        (1, 6, 0.03, Reason.HOLDS),
        (0, 4, 0.029, Reason.INCOMPLETE),
    ],
)
def test_what_is_missing(left_out, worst, allowed, expected):
    gaps = Gaps(50, left_out, (ArmGaps("new", 100, 3),), Interval(0, worst))
    assert reason(evidence((-1, 1), gaps=gaps), max_high=5, max_unresolved=allowed) is expected


ends = st.lists(st.integers(-10, 10), min_size=4, max_size=4).map(sorted)


@given(ends, st.integers(-10, 10), st.integers(-10, 10))
def test_a_gate_passes_just_where_the_safe_bound_is_within_it(ends, least, greatest):
    shown = evidence(ends[1:3], (ends[0], ends[3]))
    is_within = least <= ends[0] and ends[3] <= greatest
    assert (reason(shown, min_low=least, max_high=greatest) is Reason.HOLDS) == is_within


def test_a_failed_gate_says_only_what_failed_and_no_finding_passes_nothing():
    check = Ruling.of([requirement(True, "a is fine"), requirement(False, "b is not")])
    assert check.as_check(FAMILY).message == "missed: b is not."
    assert not Ruling.of([]).as_check(FAMILY).passed
