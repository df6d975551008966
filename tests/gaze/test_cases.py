"""The recordings that the first release misread, each with its right result."""

import polars as pl
import pytest

from evalplatform import gaze
from evalplatform.errors import InputError
from evalplatform.gaze import tables
from tests.support import SHARED

pytestmark = pytest.mark.needs("samples")
CASES = SHARED / "cases" / "gaze"


def quality(results, *columns):
    return results.read(tables.QUALITY).select(columns or ("samples", "lost")).rows()


def cohort(results):
    """Trials and participants, each as excluded and in all."""
    both = results.read(tables.COHORT).filter(scope="both").row(0, named=True)
    units = ("trial", "participant")
    return [both[f"{state}_{unit}_units"] for unit in units for state in ("excluded", "baseline")]


@pytest.mark.parametrize(
    ("name", "trials", "excluded"),
    [
        ("trial-result-ignored", [(10, 0), (10, 0)], [0, 2, 0, 1]),
        ("message-offset-ignored", [(10, 0), (16, 6)], [1, 2, 0, 1]),
        ("between-trials-is-a-trial", [(20, 0), (20, 0)], [0, 2, 0, 1]),
        ("empty-trials-not-failed", [(10, 0), (0, 0), (0, 0), (0, 0)], [4, 4, 1, 1]),
        ("neon-blinks-valid", [(20, 8)], [0, 1, 0, 1]),
        ("gazepoint-fixations-as-people", [(20, 8)], [1, 1, 1, 1]),
        ("prolab-repeat-merged", [(10, 0), (10, 4)], [1, 2, 0, 1]),
        ("pygaze-trials-unsplit", [(10, 2), (10, 0)], [0, 2, 0, 1]),
        ("two-eyes-plain-table", [(10, 0)], [0, 1, 0, 1]),
        ("trackloss-without-xy", [(10, 4)], [1, 1, 1, 1]),
        ("samples-only-asc", [(10, 2)], [0, 1, 0, 1]),
        ("sample-before-start", [(3, 0)], [0, 1, 0, 1]),
        ("data-viewer-not-recognised", [(8, 2)], [0, 1, 0, 1]),
        ("neon-surface-not-recognised", [(2, 0)], [0, 1, 0, 1]),
        ("bids-dataset-folder", [(5, 0)], [0, 1, 0, 1]),
    ],
)
def test_samples_loss_and_exclusions(case, name, trials, excluded):
    results, _ = case(name)
    assert (quality(results), cohort(results)) == (trials, excluded)


@pytest.mark.parametrize(
    ("name", "trials"),
    [
        ("data-viewer-not-recognised", [(8, 2, None)]),
        ("neon-surface-not-recognised", [(2, 0, 1)]),
        ("bids-dataset-folder", [(5, 0, None)]),
        ("gazepoint-fixations-as-people", [(20, 8, 0)]),
        ("samples-only-asc", [(10, 2, None)]),
        ("two-eyes-plain-table", [(10, 0, None)]),
        ("trackloss-without-xy", [(10, 4, None)]),
        ("pygaze-trials-unsplit", [(10, 2, 0), (10, 0, 0)]),
    ],
)
def test_add_takes_the_folder_as_it_is(lab, name, trials):
    assert f'files = ["{CASES.resolve() / name}"]' in lab.add("s", CASES / name).replace(
        "[\n    ", "["
    ).replace(",\n]", "]")
    assert quality(lab.compute("s", report=False), "samples", "lost", "off_screen") == trials


def test_absent_rows_are_loss_and_the_answer_says_so(case):
    results, answer = case("absent-rows-are-not-loss")
    assert quality(results, "trial", "absent", "loss_fraction") == [
        ("full", 0, 0),
        ("holed", 30, 0.6),
    ]
    assert '30 of 50, in trial "holed"' in answer and "Ready" not in answer
    results, answer = case("absent-rows-are-not-loss", "coordinate_issue", "trial_loss")
    assert cohort(results) == [1, 2, 0, 1] and "No rule" not in answer


def test_rate_and_longest_loss_count_loss(case):
    results, _ = case("gap-and-rate-ignore-loss")
    assert quality(results, "valid_rate_hz", "longest_loss_ms") == [(20, 600)]
    released = results.read(tables.TRIALS)["effective_rate_hz", "longest_gap_s"].row(0)
    assert released == pytest.approx((50, 0.02))


def test_empty_trials_fail_and_so_does_their_participant(case):
    results, _ = case("empty-trials-not-failed")
    trials = results.read(tables.TRIALS)
    assert trials["passes_thresholds"].to_list() == [True, False, False, False]
    assert trials["unknown_because"].to_list() == [None, *["no samples"] * 3]
    assert results.read(tables.PARTICIPANTS)["failed_rules"].item() == "max_flagged_trial_fraction"


def test_webgazers_loss_is_absence(case):
    results, answer = case("webgazer-loss-is-absence")
    assert "3 of 5 trials are empty" in answer and "writes no lost samples" in answer
    assert quality(results, "absent", "longest_loss_ms")[:2] == [(None, 0), (None, 3230)]


def test_neons_blinks_are_said_in_place_of_ready(case):
    results, answer = case("neon-blinks-valid")
    assert "8 of 20 samples are in blinks" in answer and "Ready" not in answer
    assert quality(results, "longest_loss_ms") == [(40,)]
    assert results.read(tables.TRIALS)["coordinate_issue_rows"].item() == 0


def test_a_trials_limit_need_not_remove_its_participant(case):
    name = "trial-limit-removes-participant"
    assert cohort(case(name)[0]) == [4, 4, 1, 1]
    assert cohort(case(name, "coordinate_issue", "trial_loss")[0]) == [1, 4, 0, 1]


def test_only_usable_trials_count(case):
    name = "min-trials-counts-failed"
    assert cohort(case(name)[0]) == [3, 4, 0, 1]
    assert cohort(case(name, new="min_usable_trials = 3")[0]) == [4, 4, 1, 1]


def test_both_eyes_of_a_plain_table(case):
    results, _ = case("two-eyes-plain-table", "[columns]", 'valid_eyes = "all"\n[columns]')
    assert quality(results) == [(10, 4)]


def test_samples_between_trials_stay_but_are_not_judged(case):
    results, _ = case("between-trials-is-a-trial")
    between = results.read(tables.TRIALS).filter(pl.col("trial").is_null())
    assert between["n_rows", "between_trials", "passes_thresholds"].rows() == [(10, True, None)]
    assert results.read(tables.PARTICIPANTS)["n_trials", "n_rows"].rows() == [(2, 40)]


@pytest.mark.parametrize(
    ("name", "note"),
    [
        ("sample-before-start", "samples precede the first START line"),
        ("gazepoint-fixations-as-people", "Skipped User 0_fixations.csv"),
        ("bids-dataset-folder", "cardiac_physio.tsv.gz: a tracker writes"),
    ],
)
def test_what_was_assumed_or_skipped_is_noted(lab, case, name, note):
    case(name)
    assert note in " ".join(lab.compute(name)["steps"]["load"]["notes"])


@pytest.mark.parametrize(
    ("name", "trials", "excluded"),
    [
        ("studio-instruction-is-empty-trial", [(20, 0, 0)] * 2, [0, 2, 0, 1]),
        ("sample-before-start-joins-last-trial", [(251, 0, 0)] * 3, [0, 3, 0, 1]),
        ("trial-runs-into-next-recording", [(60, 0, 0)] * 2, [0, 2, 0, 1]),
        ("late-timestamp-is-absent", [(200, 0, 0)], [0, 1, 0, 1]),
        ("pygaze-write-time-stamps", [(600, 0, 0)] * 6, [0, 6, 0, 2]),
        ("pygaze-message-inside-sample", [(300, 30, 0)] * 4, [0, 4, 0, 1]),
        ("bids-onset-na", [(600, 400, 0)], [1, 1, 1, 1]),
        ("bids-origin", [(400, 0, 0)], [0, 1, 0, 1]),
        ("baseline-before-trial-start", [(100, 50, 0), (100, 0, 0)], [1, 2, 0, 1]),
        ("only-calibration", [(5, 0, 0)] * 2, [0, 2, 1, 2]),
        ("unmatched-exclusion-in-methods", [(10, 0, 0)] * 2, [2, 2, 2, 2]),
        ("exclude-by-participants-file", [(10, 0, 0)], [0, 1, 0, 1]),
        ("pupil-only-table", [(10, 0, 0), (10, 6, 0)], [1, 2, 0, 1]),
    ],
)
def test_no_loss_is_invented_and_nobody_vanishes(case, name, trials, excluded):
    results, _ = case(name)
    assert (quality(results, "samples", "lost", "absent"), cohort(results)) == (trials, excluded)


def test_write_time_stamps_need_no_stated_rate(case):
    results, _ = case("pygaze-write-time-stamps", "sampling_rate_hz = 120", "")
    assert quality(results, "absent", "longest_loss_ms") == [(0, 0)] * 6


def test_a_run_of_loss_is_unknown_without_times(case):
    results, answer = case("webgazer-null-times")
    untimed = results.read(tables.TRIALS).filter(timestamp_issue_fraction=1)
    assert untimed.height and not untimed["passes_thresholds"].any()
    assert "a measure is unknown: no time" in answer


def test_neon_players_blinks(lab):
    lab.add("s", CASES / "neon-player")
    assert quality(lab.compute("s", report=False), "loss_fraction") == [(0.25,)]


def test_a_trial_that_is_cut_short(case):
    with pytest.raises(InputError, match=r"window\.unrecorded"):
        case("cut-short-trial-passes")
    results, _ = case("cut-short-trial-passes", "[window]", '[window]\nunrecorded = "loss"')
    assert quality(results, "loss_fraction") == [(0,), (0.975,)]


def test_looking_away_fails_the_rule_on_looking(case):
    results, _ = case("looking-away-passes", new="min_looking_fraction = 0.5")
    assert results.read(tables.LOOKING)["area", "share"].rows() == [("screen", 0.3)]
    assert results.read(tables.TRIALS)["failed_rules"].item() == "min_looking_fraction"


def test_a_missing_pupil_fails_the_rule_on_pupils(case):
    results, _ = case("pupil-missing-is-not-loss", new="max_pupil_loss_fraction = 0.25")
    assert quality(results, "loss_fraction", "pupil_loss_fraction") == [(0, 0), *[(0, 0.8)] * 3]
    assert cohort(results) == [3, 4, 0, 1]


def test_a_pupil_does_not_step_when_one_eye_drops_out():
    kept = gaze.kept_samples(CASES / "one-eye-pupil-step")
    assert kept["pupil_size"].to_list() == pytest.approx([3.3] * 10)
    assert kept["left_pupil_size", "right_pupil_size"].rows() == [(3, 3.6)] * 5 + [(3, None)] * 5
