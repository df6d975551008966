import polars as pl
import pytest

from evalplatform.claims.answers import ANSWERS
from evalplatform.experiments.report.page import build_report
from evalplatform.experiments.steps import STEPS
from tests.experiments.studies import CLEAR, CONTRAST, check, computed, files, gate, plan, runs


def test_a_sound_design_claims_its_difference_in_one_line(lab):
    results = lab.results(plan(outcome={"better": "higher"}), files(runs(**CLEAR)))
    assert build_report(results).headline == (
        "a is better than b on y: 7.12 against 4.50 on average, 2.62 more "
        "(95% interval 1.74 to 3.51), over 8 paired units."
    )
    found = results.read(ANSWERS).select("subject", "versus", "quantity", "estimate", "standing")
    assert found.rows() == [("a", "b", "mean", 2.625, "conditional")]


@pytest.mark.parametrize(
    ("design", "failed", "start"),
    [
        ({"paired": False}, "pairing_fits", "The design is unpaired, and 8 units ran under"),
        ({"controls": ["host"]}, "controls_balanced", 'The control "host" is confounded'),
    ],
)
def test_a_failed_design_check_withdraws_the_verdict_everywhere(lab, design, failed, start):
    results = lab.results(plan(design), files(runs(**CLEAR).with_columns(host=pl.col("side"))))
    report = build_report(results)
    verdict, limit = report.headline.splitlines()
    assert verdict.startswith("These runs can't show whether a differs from b")
    assert limit.startswith(start) and limit == check(results, failed).message
    assert "95%" not in report.headline and "is better than" not in repr(report)
    for name in ("contrasts.md", "contrasts.tex"):
        assert "withdrawn" in report.attachments[name] and "better" not in report.attachments[name]
    assert results.read(ANSWERS)["standing", "failed_checks"].rows() == [("contradicted", failed)]
    assert gate(results, "effect_uncertainty") == "fail"


def test_a_contrast_in_two_families_has_two_distinct_answers(lab):
    contrasts = [CONTRAST, CONTRAST | {"family": "again", "method": "bca"}]
    answers = lab.results(plan(contrasts=contrasts), files(runs(**CLEAR))).read(ANSWERS)
    assert answers["part", "method"].rows() == [(None, "t"), ("contrast 2", "bca")]


@pytest.mark.parametrize(
    ("a", "said"),
    [
        ([3, 5, 4, 6], "4 paired units."),
        ([3, 5, 4, None], "3 paired units, with 1 more left out."),
        ([3, 5, 4, [6, None]], "4 paired units, with 1 run missing."),
    ],
)
def test_the_sentence_says_what_is_missing(lab, a, said):
    results = lab.results(plan(outcome={"missing": "exclude"}), files(runs(a=a, b=[4, 3, 5, 5])))
    assert said in build_report(results).headline


@pytest.mark.parametrize(
    ("estimand", "said"),
    [
        ("difference", "6.8 against 42.5 on average"),
        ("ratio", "4.0 against 16.0 by geometric mean"),
        ("trimmed", "5.0 against 20.0 by interquartile mean"),
    ],
)
def test_the_levels_are_of_the_estimand_and_of_the_units_compared(lab, estimand, said):
    frame = runs(a=[1, 2, 8, 16, 1000], b=[2, 8, 32, 128, None])
    settings = plan(outcome={"missing": "exclude"}, contrasts=[CONTRAST | {"estimand": estimand}])
    assert said in build_report(lab.results(settings, files(frame))).headline


def test_units_that_all_flip_are_a_finding(lab):
    results = lab.results(plan(outcome={"type": "binary"}), files(runs(a=[0] * 200, b=[1] * 200)))
    answer = results.read(ANSWERS).row(0, named=True)
    assert (answer["standing"], answer["method"]) == ("conditional", "guarded")
    assert (answer["low"], answer["high"]) == (answer["safe_low"], answer["safe_high"])
    assert build_report(results).headline == (
        "a is worse than b on y: 0.0% against 100.0%, 100.0 points less "
        "(95% interval 97.1 to 100.0), over 200 paired units."
    )


@pytest.mark.parametrize(
    ("outcome", "estimand", "has_one"),
    [
        ({"range": [0, 10]}, "difference", True),
        ({"scale": list(range(10))}, "difference", True),
        ({}, "difference", False),
        ({"range": [1, 10]}, "ratio", False),
        ({"range": [0, 10]}, "shift", False),
        ({"type": "time", "horizon": 10}, "difference", True),
        ({"type": "ordinal", "scale": list(range(10))}, "difference", True),
    ],
)
def test_only_a_difference_of_bounded_numbers_has_a_safe_bound(outcome, estimand, has_one):
    settings = plan(outcome=outcome, contrasts=[CONTRAST | {"estimand": estimand}])
    answer = computed(settings, runs(**CLEAR), ANSWERS).tables[ANSWERS].row(0, named=True)
    assert (answer["safe_low"] is not None, answer["safe_high"] is not None) == (has_one, has_one)


@pytest.mark.slow
def test_the_terminal_says_each_thing_once_and_names_no_check(lab):
    frame = runs(a=[5, 7, 6, 9, 8, 7, 9, None], b=CLEAR["b"]).with_columns(host=pl.col("side"))
    gates = [{"name": "mine", "min_low": 0}]
    ranged = {"range": [0, 100], "missing": "exclude"}
    lab.write("ranged", plan(outcome=ranged, gates=gates), files(frame))
    confounded = plan({"controls": ["host"]}, ranged, quality_gates="advisory")
    lab.write("confounded", confounded, files(frame))
    printed = lab.cli("run").stdout.replace("protocol.sample_size", "")
    names = [family.name for step in STEPS for family in step.checks]
    assert [word for word in ("nominal", "guarded", *names) if word in printed.lower()] == []
    assert printed.count("is confounded") == 1
    assert "gate failed: mine: can't tell yet" in printed
