"""Quality against published files, other programs, and its own invariants."""

import json
import math

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalplatform import gaze
from evalplatform.errors import InputError
from evalplatform.gaze import tables
from evalplatform.gaze.analysis.balance import participants_compared
from evalplatform.gaze.analysis.rules import QUALITY_RULES
from evalplatform.gaze.oracle import quality_checks as oracle
from evalplatform.gaze.oracle.quality_by_row import evaluate_quality
from evalplatform.gaze.report.page import build_report
from evalplatform.stats.estimators import for_new_units
from tests.support import SAMPLES

FOLDER = SAMPLES / "gaze-quality"
EXPECTED = json.loads((FOLDER / "expected.json").read_text()) if FOLDER.is_dir() else {}
needs_samples = pytest.mark.needs("samples")
SPLIT = "eyelink_split_events.asc + eyelink_split_samples.asc"


def assert_measures(expected, *paths, **given):
    found, strict = (gaze.quality(*paths, valid_eyes=eyes, **given) for eyes in ("any", "all"))
    found = found.with_columns(lost_any="lost", lost_all=strict["lost"])
    assert found.select(list(expected[0])).to_dicts() == [
        pytest.approx(e, abs=1e-6) for e in expected
    ]
    return found


@needs_samples
def test_a_window_after_an_onset_with_an_offset():
    path = FOLDER / "eyelink_onset_offsets.asc"
    trials = EXPECTED[path.name]["trials"]
    assert_measures([trial["whole"] for trial in trials], path)
    window = {"after": "Target_display", "to_ms": 200}
    found = assert_measures(
        [trial["window_0_200"] for trial in trials],
        path,
        window=window,
        columns={"condition": "direction"},
    )
    assert found["onset_time", "condition", "validation_error_deg"].rows() == [
        (trial["onset"], trial["variables"]["direction"], 0.31) for trial in trials
    ]
    until = gaze.quality(path, window={"after": "Target*", "until": "End_trial_display"})
    assert until["samples"].to_list() == [
        trial["samples_from_Target_display_to_End_trial_display"] for trial in trials
    ]


@needs_samples
def test_the_validation_in_force_is_the_last_not_the_worst():
    path = FOLDER / "eyelink_revalidated.asc"
    expected = EXPECTED[path.name]
    found = assert_measures([trial["whole"] for trial in expected["trials"]], path)
    assert found["validation_error_deg"].to_list() == [0.43, 0.43, 0.27]
    for limit, name in ((1, "1"), (0.4, "0_4")):
        kept = gaze.kept_samples(path, policies={"a": {"max_validation_error_deg": limit}})
        assert sorted({*"012"} - {*kept["trial"]}) == expected[f"trials_over_{name}_deg_avg"]


@needs_samples
def test_events_in_a_second_file():
    both, expected = FOLDER / "eyelink_split_*.asc", EXPECTED[SPLIT]
    assert_measures([expected["whole"]], both)
    found = assert_measures(
        [trial["window_0_2000"] for trial in expected["trials"]],
        both,
        trial_message="F_*",
        window={"after": "S_*", "from_ms": 0, "to_ms": 2000},
    )
    assert found["onset_time"].to_list() == [trial["onset"] for trial in expected["trials"]]
    assert found["participant", "trial", "validation_error_deg"].row(0) == (
        "eyelink_split",
        "F_1",
        0.52,
    )
    assert gaze.quality(both, valid_eyes="right")["validation_error_deg"].item() == 0.49


@needs_samples
@pytest.mark.parametrize("eye", ["left", "right"])
def test_precision_is_etdqualitizers(eye):
    screen = {"width_px": 1920, "height_px": 1080, "width_mm": 528, "height_mm": 296.9997253417969}
    found = gaze.quality(
        FOLDER / "etdq_tobii_120hz.tsv",
        screen=screen | {"distance_mm": 650, "origin": "centre"},
        columns={"participant": "tar_x", "trial": "target_id"},
        valid_eyes=eye,
        time_unit="ms",
    )
    for target in EXPECTED["etdq_tobii_120hz.tsv"]["targets"]:
        row = found.row(by_predicate=pl.col("trial") == str(target["target_id"]), named=True)
        assert (row["samples"], row["lost"], row["absent"]) == (120, target[eye]["lost"], 0)
        assert row["rms_s2s_deg"] == pytest.approx(target[eye]["rms_s2s_deg"], abs=1e-8)
        assert row["valid_rate_hz"] == pytest.approx(
            target[eye]["effective_frequency_hz"], abs=1e-3
        )


@needs_samples
def test_eyetrackingrs_infants(lab):
    name = "eyetrackingr_word_recognition.csv.gz"
    expected = EXPECTED[name]
    results = lab.results(f"""
        kind = "gaze"
        files = ["{FOLDER / name}"]
        time_unit = "ms"
        [columns]
        participant = "ParticipantName"
        timestamp = "TimeFromTrialOnset"
        loss = "TrackLoss"
        group = "Sex"
        [window]
        column = "TimeFromTrialOnset"
        from_ms = 15500
        to_ms = 21000
        [conditions]
        inanimate = ["*Spoon*", "*Bottle*"]
        animate = "*"
        [policies]
        four = {{ max_trial_loss_fraction = 0.25, min_usable_trials = 4 }}
        each = {{ max_trial_loss_fraction = 0.25, min_usable_trials_per_condition = 1 }}
        pooled = {{ max_participant_loss_fraction = 0.25 }}
        whole = {{ max_coordinate_issue_fraction = 0.25 }}
    """)
    quality = results.read(tables.QUALITY)
    assert (quality.height, quality["samples"].sum(), quality["lost"].sum()) == (
        expected["trials"], expected["rows_in_window"], expected["lost_in_window"]
    )  # fmt: skip
    failed = results.read(tables.TRIALS).filter(passes_thresholds=False)
    assert failed.filter(policy="four").height == expected["trials_over_25_percent_in_window"]
    assert failed.filter(policy="whole").height == expected["trials_over_25_percent_whole_trial"]
    gone = results.read(tables.PARTICIPANTS).filter(passes_thresholds=False)
    for policy, key in (
        ("four", "participants_with_fewer_than_4_kept_trials"),
        ("each", "participants_without_a_kept_trial_in_each_condition"),
        ("pooled", "participants_over_25_percent_pooled_in_window"),
    ):
        assert sorted(gone.filter(policy=policy)["participant"]) == expected[key]
    balance = results.read(tables.BALANCE).filter(policy="four")
    counts = balance.select(pl.coalesce("condition", "group"), "trials", "failed").rows()
    assert {name: {"trials": n, "excluded": k} for name, n, k in counts} == (
        expected["by_condition"] | expected["by_sex"]
    )
    methods = build_report(results).methods
    assert "This removed 33 trials and left 122." in methods
    assert "Of the 8 participants who failed, 1 had no trial left already" in methods


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_random_trials_agree_with_the_oracle(tmp_path, seed):
    checks = oracle.quality_checks(oracle.random_trials(seed, 6), tmp_path)
    assert [check for check in checks if not check.passed] == []


def test_the_oracles_trials_pass_and_fail_every_rule():
    from evalplatform.pipeline.comparison import ORACLE_SEED

    trials = oracle.random_trials(ORACLE_SEED, 8)
    found = evaluate_quality(trials, oracle.PERIOD_MS, oracle.SETTINGS, oracle.POLICY)
    failed = [unit["failed_rules"] for unit in found["trials"] + found["participants"]]
    assert set("|".join(failed).split("|")) == {"", *(rule.name for rule in QUALITY_RULES)}
    assert found["trials_left"] > 0


def one_trial(tmp_path, times, lost=(), **given):
    x = [None if index in lost else 1.0 for index in range(len(times))]
    rows = pl.DataFrame({"participant": "p", "trial": 1, "timestamp": times, "x": x, "y": 1.0})
    rows.write_csv(tmp_path / "a.csv")
    return gaze.quality(tmp_path / "a.csv", **{"time_unit": "ms"} | given).row(0, named=True)


CLOCKS = {
    "500 Hz": lambda n: 2 * n,
    "1,000 Hz": lambda n: n,
    "60 Hz in whole ms": lambda n: np.rint(n * 1000 / 60).astype(int),
    "300 Hz in whole ms": lambda n: np.rint(n * 1000 / 300).astype(int),
    "120 Hz with jitter": lambda n: n * 1000 / 120 + np.sin(n * n) / 3,
    "200 Hz in ns": lambda n: 1_700_000_000_000_000_000 + 5_000_000 * n,
}


@settings(max_examples=60)
@given(
    st.sampled_from(list(CLOCKS)),
    st.lists(st.tuples(st.integers(1, 198), st.integers(1, 25)), max_size=6),
    st.booleans(),
)
def test_deleting_lost_rows_leaves_the_loss_as_it_was(tmp_path_factory, clock, runs, windowed):
    folder, times = tmp_path_factory.mktemp("loss"), CLOCKS[clock](np.arange(200))
    lost = {row for start, length in runs for row in range(start, min(start + length, 199))}
    given = {"time_unit": "ns" if "ns" in clock else "ms"}
    if windowed:  # its edges lie midway between samples, since an absent one's time is estimated
        period = (times[-1] - times[0]) / 199 / (1e6 if "ns" in clock else 1)
        given["window"] = {"from_ms": float(30.5 * period), "to_ms": float(150.5 * period)}
    written = one_trial(folder, times, lost, **given)
    deleted = one_trial(folder, np.delete(times, sorted(lost)), **given)
    assert (written["absent"], deleted["lost"]) == (0, 0)
    assert deleted["loss_fraction"] == written["loss_fraction"]
    assert deleted["longest_loss_ms"] == pytest.approx(written["longest_loss_ms"], rel=0.02)


@pytest.mark.parametrize(
    ("times", "given"),
    [
        (np.arange(400) // 2, {"sampling_rate_hz": 2000}),
        (np.arange(400) // 2, {}),
        (np.rint(np.arange(400) / 0.6), {}),
        (np.rint(np.arange(400) / 1.2), {}),
        ([0, 10, 20, 37, 40, 50, 60, 70, 80, 90, 100, 110], {"sampling_rate_hz": 100}),
        ([0, 10, None, None, 40, 50, 60], {}),
        ([50, 0, 30, 10, 40, 20], {}),
    ],
    ids=["2 kHz stated", "2 kHz", "600 Hz", "1,200 Hz", "late", "untimed", "shuffled"],
)
def test_nothing_is_absent_where_the_clock_is_only_coarse_or_untidy(tmp_path, times, given):
    assert one_trial(tmp_path, times, **given)["absent"] == 0


@needs_samples
def test_real_recordings_without_gaps_have_nothing_absent():
    names = ("pupil_cloud_gaze.csv", "eyelink_mono2000.asc", "gazepoint*", "tobii_prolab*")
    found = gaze.quality(*(SAMPLES / "gaze" / name for name in names))
    assert (found["absent"] <= found["samples"] / 1000).all()
    assert found.filter(participant="eyelink_mono2000")["valid_rate_hz"].to_list() == [2000] * 4


def test_a_doubtful_rate_and_a_long_gap_are_in_the_answer(lab):
    rows = (f"p,1,{time},1,1" for time in (*range(0, 400, 20), 60_000))
    files = {"a.csv": "\n".join(["participant,trial,timestamp [ms],x,y", *rows])}
    answer = build_report(lab.results('kind = "gaze"\nsampling_rate_hz = 100', files)).headline
    assert "samples come at 50.0 Hz, yet absent ones were counted at 100 Hz" in answer
    assert "no row was written for over 10 s" in answer


def test_an_irregular_clock_leaves_absence_unknown(tmp_path):
    times = np.random.default_rng(1).uniform(15, 90, 200).cumsum()
    times[100:] += 2000
    found = one_trial(tmp_path, times)
    assert found["absent"] is None and 1950 < found["longest_loss_ms"] < 2050


def test_a_windows_edges_hold_on_a_clock_in_seconds(tmp_path):
    times = [float(f"{n / 10:.1f}") for n in range(1, 12)]
    window = {"from_ms": 200, "to_ms": 700}
    assert one_trial(tmp_path, times, time_unit="s", window=window)["samples"] == 5
    kept = gaze.kept_samples(tmp_path / "a.csv", time_unit="s", window=window)
    assert kept.filter("in_window")["time_ms"].to_list() == [200, 300, 400, 500, 600]
    with pytest.raises(InputError, match="unit of the files' time is unknown"):
        one_trial(tmp_path, times, time_unit=None, window=window)


def test_each_recording_has_its_own_rate_and_no_pause_is_absence(tmp_path):
    rows = [f"{who},1,{step * n},1,1,a" for who, step in (("p", 10), ("q", 20)) for n in range(30)]
    rows += [f"r,{n // 10 % 2},{10 * n},1,1,a" for n in range(30)]
    rows += [f"s,1,{10 * n},1,1,{'ab'[9 < n < 20]}" for n in range(30)]
    (tmp_path / "a.csv").write_text("\n".join(["participant,trial,timestamp,x,y,phase", *rows]))
    exclude = [{"where": {"phase": "b"}, "reason": "a break"}]
    found = gaze.quality(tmp_path / "a.csv", time_unit="ms", exclude=exclude)
    assert found["absent"].to_list() == [0] * 5
    assert found["valid_rate_hz"].to_list() == [100, 50, 100, 100, 100]


@pytest.mark.parametrize("people", [4, 12, 40])
@pytest.mark.parametrize("paired", [True, False])
def test_equal_exclusion_is_seldom_called_different(people, paired):
    """Participants differ widely, so that a test over trials would often find a difference."""
    generator, alarms = np.random.default_rng(people), 0
    for _ in range(600):
        own, others = generator.binomial(10, generator.beta(0.5, 2, people), (2, people)) / 10
        if not paired:
            own[: people // 2], others[people // 2 :] = math.nan, math.nan
        alarms += for_new_units(participants_compared(own, others), 0.95).interval.excludes(0)
    assert alarms / 600 <= 0.06


@pytest.mark.parametrize("paired", [True, False])
def test_a_real_difference_is_found_and_is_no_narrower_than_students(paired):
    from scipy import stats

    own, others = np.random.default_rng(1).binomial(20, [[0.4], [0.1]], (2, 30)) / 20
    test = stats.ttest_rel(own, others) if paired else stats.ttest_ind(own, others, equal_var=False)
    if not paired:
        own, others = np.append(own, [math.nan] * 30), np.append([math.nan] * 30, others)
    estimate = for_new_units(participants_compared(own, others), 0.95)
    student = test.confidence_interval()
    low, high = estimate.interval
    assert estimate.value == pytest.approx((student.low + student.high) / 2)
    assert 0.1 < estimate.safe.low <= student.low and student.high <= estimate.safe.high < 0.5
    assert 0.1 < low < estimate.value < high < 0.5
    assert high - low >= student.high - student.low
