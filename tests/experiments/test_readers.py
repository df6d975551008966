"""What an experiment's report tells each reader: what to do, the methods, and the files' origin."""

import json

import pytest

from evalplatform.experiments.report.page import build_report
from evalplatform.reports.references import SHARED_REFERENCES, cited_in
from tests.experiments.studies import CLEAR, CONTRAST, files, plan, runs

REVERSED = {"a": CLEAR["b"], "b": CLEAR["a"]}
NOISY = {"a": [5, 7, 6, 9, 8, 7, 9, 6], "b": [6, 6, 8, 7, 9, 5, 10, 6]}


def report(lab, sides, paired=True, **settings):
    text = plan(
        {"paired": paired}, {"better": "higher"}, **{"quality_gates": "advisory"} | settings
    )
    return build_report(lab.results(text, files(runs(paired, **sides))))


@pytest.mark.parametrize(
    ("sides", "settings", "expected"),
    [
        (CLEAR, {}, "Report that a is better, and give the interval with the estimate."),
        (CLEAR, {"contrasts": [CONTRAST | {"role": "exploratory"}]}, "but only as exploratory"),
        (REVERSED, {}, "Find out why a is worse than b"),
        (NOISY, {}, "Run more units to settle it, and until then don't call it a tie."),
        (NOISY, {"contrasts": [CONTRAST | {"margin": 5}]}, "as alike, within your margin"),
        (CLEAR, {"contrasts": []}, "Quote these as descriptions."),
        (CLEAR, {"quality_gates": "required"}, "Before you publish, mend the"),
        (CLEAR, {"gates": [{"name": "g", "min_low": 0}]}, "the gate “g” passed."),
        (NOISY, {"gates": [{"name": "g", "min_low": 0}]}, "the gate “g” can't tell yet."),
        (REVERSED, {"gates": [{"name": "g", "min_low": 0}]}, "worse than the gate “g” allows."),
        (
            CLEAR | {"c": [1, 1, 3, 2, 3, 1, 2, 2]},
            {"contrasts": [CONTRAST, CONTRAST | {"a": "c", "role": "exploratory"}]},
            "Also look at the loss among the exploratory results.",
        ),
    ],
)
def test_the_next_step_follows_from_the_verdicts_and_gates(lab, sides, settings, expected):
    assert expected in report(lab, sides, **settings).next_step


@pytest.mark.parametrize(
    ("paired", "estimand", "authors"),
    [
        (True, "difference", {"Student", "Efron"}),
        (False, "ratio", {"Student", "Welch", "Efron"}),
        (True, "shift", {"Student", "Hodges"}),
        (False, "superiority", {"Student", "Brunner"}),
        (False, "trimmed", {"Student", "Yuen"}),
    ],
)
def test_the_methods_cite_only_what_was_used(lab, paired, estimand, authors):
    methods = report(lab, CLEAR, paired, contrasts=[CONTRAST | {"estimand": estimand}]).methods
    assert "Each was measured on 8 units." in methods
    assert {each.split()[0] for each in cited_in(methods, SHARED_REFERENCES)} == authors


def test_each_attachment_names_its_study_and_evidence(lab):
    attachments = report(lab, CLEAR, evidence="synthetic").attachments
    document = json.loads(attachments["plan.json"])
    assert (document["evidence"], document["design"]["paired"]) == ("synthetic", True)
    for name in ("contrasts.md", "contrasts.tex"):
        assert f"Study: {document['study']}. Evidence: synthetic." in attachments[name]
