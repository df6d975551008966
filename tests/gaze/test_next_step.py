"""What a gaze report tells its reader to do, and its methods for a paper."""

import pytest

from evalplatform.gaze.report.page import build_report
from tests.gaze.test_claims import KIND, RULE, recordings

LENIENT = "\npolicies.lenient.max_trial_loss_fraction = 0.9"


@pytest.mark.parametrize(
    ("rules", "lost", "words"),
    [
        ("", {"hard": [3, 4]}, "Decide on your limits for quality"),
        (RULE, {"hard": [0, 0]}, "Analyse all the trials"),
        (RULE, {"hard": [3, 4]}, "Analyse the 13 remaining trials of 2 participants"),
        (RULE, {"hard": [10, 10]}, "Settle each doubt below"),
        (RULE + LENIENT, {"hard": [3, 4]}, "Use the policy that you chose beforehand"),
        (RULE, {"hard": [8, 9] * 6, "easy": [0] * 12}, "exclusion differs between conditions"),
    ],
)
def test_the_step_follows_the_verdict(lab, rules, lost, words):
    assert words in build_report(lab.results(KIND + rules, recordings(**lost))).next_step


def test_the_methods_tell_the_recordings_once_and_each_policy_apart(lab):
    results = lab.results(KIND + RULE + LENIENT, recordings(hard=[3, 4]))
    read, main, lenient, intervals = build_report(results).methods.splitlines()
    assert "Screening covered 20 samples in 20 trials of 2 participants." in read
    assert main.startswith('Policy "main": A trial was excluded if more than 50%')
    assert lenient.startswith('Policy "lenient": A trial was excluded if more than 90%')
    assert "Agresti and Caffo (2000)" in intervals
    assert "Bonferroni" not in intervals
