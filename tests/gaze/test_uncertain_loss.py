"""Where the rows can't show whether samples are absent, the answer says so if that matters."""

import pytest

from evalplatform.gaze.report.page import build_report

POLICY = "[policies.p]\nmax_trial_loss_fraction = 0.25\n"
WHOLE = range(0, 2000, 10)


def headline(lab, trials, settings=POLICY):
    """`trials` has the times of each participant's trials, each from its own start."""
    rows = [
        f"{participant},{trial},{10_000 * trial + time},1,1\n"
        for participant, own in trials.items()
        for trial, times in enumerate(own)
        for time in times
    ]
    files = {"s.csv": "participant,trial,timestamp,x,y\n" + "".join(rows)}
    return build_report(lab.results(f'kind = "gaze"\ntime_unit = "ms"\n{settings}', files)).headline


@pytest.mark.parametrize(
    ("times", "settings"),
    [
        (WHOLE[:40], POLICY),
        (WHOLE[160:], f"[window]\nto_ms = 400\n{POLICY}"),
        (WHOLE[:40], "[policies.p]\nmax_loss_run_ms = 500"),
        (WHOLE[:40], "[policies.p]\nmax_coordinate_issue_fraction = 0.25"),
    ],
)
def test_a_trial_that_is_far_shorter_than_most_leaves_a_doubt(lab, times, settings):
    said = headline(lab, {"a": [WHOLE, times, WHOLE]}, settings)
    assert "leaves a doubt" in said and '400 ms in trial "1" of "a"' in said


@pytest.mark.parametrize(
    ("trials", "settings", "start"),
    [
        ([WHOLE, WHOLE[:170], WHOLE], POLICY, "Ready"),
        ([WHOLE, WHOLE[:40], WHOLE[:120]], POLICY, "Ready"),
        ([WHOLE, WHOLE[:40], WHOLE], f'[window]\nunrecorded = "ignore"\n{POLICY}', "Ready"),
        ([WHOLE, WHOLE[:40], WHOLE], f"{POLICY}min_rows_per_trial = 150", "The policy"),
    ],
    ids=["within the limit", "self-paced", "declared", "excluded anyway"],
)
def test_a_short_trial_that_decides_nothing_needs_no_word(lab, trials, settings, start):
    said = headline(lab, {"a": trials}, settings)
    assert said.startswith(start) and "Most trials" not in said


def test_a_recording_that_is_slower_than_the_others_leaves_a_doubt(lab):
    trials = {"a": [WHOLE] * 2, "b": [WHOLE[::3]] * 2}
    said = headline(lab, trials)
    assert "leaves a doubt" in said and '100 Hz (33.3 Hz in trial "0" of "b")' in said
    assert "and 2 of 4 trials" in headline(lab, trials, f"sampling_rate_hz = 100\n{POLICY}")
    assert headline(lab, trials, f"{POLICY}min_valid_rate_hz = 30").startswith("Ready")


@pytest.mark.parametrize(
    ("times", "excluded", "is_told"),
    [
        ([*WHOLE[:100], *range(4000, 5000, 10)], 1, True),
        ([*WHOLE[:100], *range(2000, 3000, 10)], 1, True),
        ([*WHOLE, *range(2600, 4000, 10)], 0, False),
        ([*WHOLE[:30], *WHOLE[70:100]], 1, False),
    ],
    ids=["pause", "shown twice", "decides nothing", "blink"],
)
def test_a_gap_that_may_be_a_pause_is_told_if_it_decides(lab, times, excluded, is_told):
    said = headline(lab, {"a": [times, WHOLE]})
    assert ("and 1 of 2 trials" in said) == excluded
    assert ('decides whether "p" excludes 1 trial. If recording was paused' in said) == is_told
