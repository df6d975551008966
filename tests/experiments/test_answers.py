import polars as pl
import pytest

from evalplatform.claims.answers import ANSWERS
from evalplatform.experiments.report.page import build_report
from tests.experiments.studies import CLEAR, CONTRAST, files, gate, plan, runs


def test_a_sound_design_claims_its_difference_at_a_nominal_level(lab):
    results = lab.results(plan(), files(runs(**CLEAR)))
    assert "a is better than b: +2.62 (nominal 95% interval" in build_report(results).headline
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
    assert report.headline.startswith(start) and "no difference is claimed" in report.headline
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
        ([3, 5, 4, 6], "4 paired units)"),
        ([3, 5, 4, None], "3 paired units, with 1 more left out)"),
        ([3, 5, 4, [6, None]], "4 paired units, with 1 run missing)"),
    ],
)
def test_the_sentence_says_what_is_missing(lab, a, said):
    results = lab.results(plan(outcome={"missing": "exclude"}), files(runs(a=a, b=[4, 3, 5, 5])))
    assert said in build_report(results).headline
