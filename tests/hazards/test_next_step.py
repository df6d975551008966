"""What a hazards report tells its reader to do, and its methods for a paper."""

import pytest

from evalplatform.hazards.report.page import build_report
from tests.hazards.test_baseline import FILES, SETTINGS
from tests.hazards.test_comparisons import LIMITED, STUDY, episodes

GATE = '[[gates]]\nname = "g"\nbaseline = "old"\nscope = "these-tasks"\nmin_low = -0.2'


def report(lab, old, new, settings=STUDY + LIMITED):
    return build_report(lab.results(settings, {"e.csv": episodes(old, new).write_csv()}))


@pytest.mark.parametrize(
    ("old", "new", "gate", "start"),
    [
        ("1" * 20, "0" * 20, "", "Prefer new to old on this task, and test on others"),
        ("0" * 20, "1" * 20, "", "Prefer old to new"),
        ("01" * 5, "10" * 5, "", "Don't take new and old for equal"),
        ("1" * 40, "0f" * 20, "", "Choose new for this task only if clean successes matter"),
        ("ee", "ee", "", "Find out why no episode has a result"),
        ("1" * 20, "0" * 20, GATE, "Go ahead, as far as your own limits are concerned"),
        ("0" * 20, "1" * 20, GATE, "Hold back, and find the cause: the result is worse"),
        ("01" * 5, "10" * 5, GATE, "Hold off until there is more data"),
    ],
)
def test_the_step_follows_the_comparison_and_its_gate(lab, old, new, gate, start):
    assert report(lab, old, new, STUDY + LIMITED + gate).next_step.startswith(start)


def test_policies_without_a_baseline_are_not_ranked(lab):
    found = report(lab, "01", "00", f'kind = "hazards"\n{LIMITED}')
    assert found.next_step.startswith("Before you rank the policies, name one as the baseline")
    assert "compared" not in found.methods


def test_the_methods_of_a_comparison_give_its_own_counts_and_limit(lab):
    methods = report(lab, "0011", "000e").methods
    assert methods.startswith("We analysed 8 episodes of 2 policies on 1 task. We left out 1 ")
    assert "those monitored were collisions above 0." in methods
    assert "We compared new with old (3 pairs)" in methods
    assert not any(word in methods for word in ("Holm", "mutant", "similar tasks"))


def test_a_catalogue_alone_claims_no_test(lab):
    found = build_report(lab.results(SETTINGS, FILES))
    assert found.next_step.startswith("Add checks for the 5 unchecked hazards; until then, don't")
    assert found.methods.endswith("if a check mapped to it. No mutant was run.")
