"""The criteria of infant and pupil studies: windows, looking, pupils and exclusions."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

from evalplatform import gaze
from evalplatform.errors import InputError
from evalplatform.gaze import tables
from evalplatform.gaze.report.page import build_report
from evalplatform.gaze.report.screening import gather_screenings
from tests.support import SAMPLES

KIND = 'kind = "gaze"\ntime_unit = "ms"\n'
LOSS_RULE = "[policies.main]\nmax_trial_loss_fraction = 0.25\n"


def csv(header, rows):
    return {"a.csv": "\n".join([header, *rows]) + "\n"}


def methods(results):
    return build_report(results).methods


def trials_of(lengths):
    rows = (f"p,{n},{10 * row},1,1" for n, size in enumerate(lengths) for row in range(size))
    return csv("participant,trial,timestamp,x,y", rows)


def test_an_unrecorded_part_is_asked_about_only_where_it_decides(lab):
    window = "[window]\nto_ms = 1000\n"
    results = lab.results(KIND + window + LOSS_RULE, trials_of([100, 90]))
    assert results.read(tables.QUALITY)["unrecorded", "loss_fraction"].rows() == [(0, 0), (10, 0)]
    for rule in (LOSS_RULE, "[policies.a]\nmax_loss_run_ms = 299\n"):
        with pytest.raises(InputError, match=r'window\.unrecorded.*300 ms, in trial "1".*1 trial'):
            lab.results(KIND + window + rule, trials_of([100, 70]))
    for choice, measures in (("loss", (0.3, 300, 70)), ("ignore", (0, 0, 100))):
        results = lab.results(KIND + window + f'unrecorded = "{choice}"\n' + LOSS_RULE)
        found = results.read(tables.QUALITY)["loss_fraction", "longest_loss_ms", "valid_rate_hz"]
        assert found.row(1) == measures
        assert (
            "only a part" in methods(results)
            and "only a part" not in build_report(results).headline
        )


def test_a_pause_in_a_window_is_unrecorded_and_not_absent(lab):
    def block(start):
        rows = "".join(f"{start + 10 * n}\t5\t6\t3\t...\n" for n in range(30))
        return f"START\t{start}\tLEFT\tSAMPLES\tEVENTS\n{rows}END\t{start + 300}\n"

    files = {"p.asc": f"MSG\t0 TRIALID 1\n{block(0)}{block(700)}MSG\t1001 TRIAL_RESULT 0\n"}
    found = lab.results(KIND + "window.to_ms = 1000", files).read(tables.QUALITY)
    assert found["samples", "absent", "unrecorded_ms", "recorded_ms"].rows() == [(60, 0, 400, 600)]


def test_a_baseline_is_taken_from_the_trial_before_and_handed_on(lab):
    rows = (f"p,{n // 20},{10 * n},{'' if 16 <= n < 20 else 1},1,{n}" for n in range(60))
    settings = KIND + 'columns.keep = ["n"]\n[window]\nfrom_ms = -100\nto_ms = 200\n'
    folder = lab.write("s", settings, csv("participant,trial,timestamp,x,y,n", rows))
    quality = lab.compute("s", report=False).read(tables.QUALITY)
    assert quality["samples", "lost", "unrecorded"].rows() == [(20, 4, 10), (30, 4, 0), (30, 0, 0)]
    kept = gaze.kept_samples(folder)
    second = kept.filter("in_window", trial="1")
    assert second["time_ms", "n"].rows() == [(10 * n - 200, str(n)) for n in range(10, 40)]
    lab.compute("s")
    order = "ORDER BY source_row, trial"
    view = lab.sql(f"SELECT * EXCLUDE (study) FROM gaze_kept_samples {order}")
    assert view.rows() == kept.drop("n").rows()
    ready = lab.sql(f"SELECT trial, n FROM gaze_ready_samples {order}")
    assert ready.rows() == kept["trial", "n"].rows()


def test_trials_with_clocks_of_their_own_lend_no_baseline(lab):
    results = lab.results(KIND + "window = { from_ms = -100, to_ms = 200 }", trials_of([20, 20]))
    assert results.read(tables.QUALITY)["samples", "unrecorded"].rows() == [(20, 10)] * 2


def test_of_several_onsets_the_first_to_come_counts(lab):
    notes = {0: "go", 3: "circle", 6: "square", 10: "go", 15: "square"}
    rows = (f"p,{10 * n},1,1,{notes.get(n, '')}" for n in range(20))
    settings = (
        KIND + 'trial_message = "go"\ncolumns.message = "m"\nwindow.after = ["square", "circle"]'
    )
    results = lab.results(settings, csv("participant,timestamp,x,y,m", rows))
    assert results.read(tables.QUALITY)["onset_time", "samples"].rows() == [(30, 7), (150, 5)]
    assert 'the first of the messages "square" or "circle"' in methods(results)
    assert "occurs again" not in build_report(results).headline
    with pytest.raises(InputError, match='no message matches "sqare"'):
        lab.results(settings.replace('"square"', '"sqare"'))


def looks(results):
    return results.read(tables.LOOKING)["trial", "area", "share"].rows()


def test_rectangles_may_overlap_and_move_with_the_trial(lab):
    places = [5, 5, 5, 15, 15, 25, 10, "", 99, 99]
    rows = (f"p,{trial},{10 * n},{x},5" for trial in "LR" for n, x in enumerate(places))
    settings = KIND + (
        "[areas.face]\nx = [10, 20]\ny = [0, 9]\n[areas.sky]\nx = [0, 99]\ny = [50, 60]\n"
        '[[areas.toy]]\nx = [0, 11]\ny = [0, 9]\ntrial = "L"\n'
        '[[areas.toy]]\nx = [20, 30]\ny = [0, 9]\ntrial = "R*"\n'
        "[policies.a]\nmin_looking_fraction = 0.6\n"
    )
    results = lab.results(settings, csv("participant,trial,timestamp,x,y", rows))
    assert looks(results) == [
        *(("L", "face", 0.3), ("L", "sky", 0), ("L", "toy", 0.4)),
        *(("R", "face", 0.3), ("R", "sky", 0), ("R", "toy", 0.1)),
    ]
    assert results.read(tables.QUALITY)["looking_fraction"].to_list() == [0.6, 0.4]
    assert results.read(tables.TRIALS)["passes_thresholds"].to_list() == [True, False]
    assert 'No sample lies in the area "sky"' in build_report(results).headline
    assert "less than 60% of its samples lay in an area of interest (face, sky and" in methods(
        results
    )


def test_a_column_names_the_areas_and_labels_may_choose_among_them(lab):
    labels = ["cat ", "cat", "dog", "NA", "outside"]
    rows = [f"p,1,{10 * n},1,1,{label}" for n, label in enumerate(labels)] + ["p,2,0,,,cat"]
    files, settings = (
        csv("participant,trial,timestamp,x,y,aoi", rows),
        KIND + 'columns.area = "aoi"\n',
    )
    results = lab.results(settings, files)
    assert [share for *_, share in looks(results)] == [0.4, 0.2, 0.2, 0, 0, 0]
    assert 'The label "outside" counts as an area' in build_report(results).headline
    results = lab.results(settings + 'areas.pet.label = ["cat", "d*"]')
    assert looks(results) == [("1", "pet", 0.6), ("2", "pet", 0)]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("policies.a.min_looking_fraction = 0.5", "no trial has an area, or a screen"),
        ("policies.a.max_pupil_loss_fraction = 0.5", "no sample has a pupil size.*columns.pupil"),
        ("areas.a.x = [0, 5]", "a rectangle or a label"),
        ("areas.a = { x = [5, 0], y = [0, 5] }", "smaller number first"),
        ('areas.a = { x = [0, 5], y = [0, 5], trial = "z*" }', "areas.a.trial.*no trial matches"),
        ('window.unrecorded = "drop"', "loss.*ignore"),
    ],
)
def test_a_criterion_that_cannot_be_judged_is_refused(lab, settings, message):
    with pytest.raises(InputError, match=message):
        lab.results(KIND + settings, trials_of([5]))


@pytest.mark.needs("samples")
def test_a_data_viewer_reports_interest_areas(lab):
    path = SAMPLES / "looking" / "visual_world_report.tsv.gz"
    results = lab.results(f"""
        kind = "gaze"
        files = ["{path}"]
        window = {{ after = "TargetOnset", from_ms = 0, to_ms = 1000 }}
        policies.looking.min_looking_fraction = 0.25
        policies.loss.max_trial_loss_fraction = 0.1
    """)
    target = results.read(tables.LOOKING).filter(area="Target_IA")
    assert (target.height, round(target["share"].mean(), 6)) == (160, 0.284494)
    trials = results.read(tables.TRIALS)
    assert trials.filter(policy="looking", passes_thresholds=False).height == 14
    passing = trials.filter("passes_thresholds", policy="loss")
    kept = target.join(passing, ["participant", "trial"], "semi")
    assert (kept.height, round(kept["share"].mean(), 6)) == (149, 0.281685)


def test_a_pupil_follows_the_eye_that_is_left(tmp_path):
    truth = 3 + np.sin(np.arange(60) / 9)
    left = [None if 10 <= n < 20 or n > 54 else size - 0.3 for n, size in enumerate(truth)]
    right = [None if n < 4 or 18 <= n < 30 else size + 0.3 for n, size in enumerate(truth)]
    rows = {"participant": "p", "trial": 1, "timestamp": range(60), "l": left, "r": right}
    pl.DataFrame(rows).write_csv(tmp_path / "a.csv")
    given = {"time_unit": "ms", "columns": {"pupil": ["l", "r"]}}
    kept = gaze.kept_samples(tmp_path, **given)
    assert kept["left_pupil_size", "right_pupil_size"].rows() == list(zip(left, right, strict=True))
    assert kept["lost"].arg_true().to_list() == [18, 19]
    assert kept["pupil_size"].drop_nulls().to_numpy() == pytest.approx(np.delete(truth, [18, 19]))
    for eyes, lost in (("any", 2), ("all", 29), ("left", 15), ("right", 16)):
        found = gaze.quality(tmp_path, valid_eyes=eyes, **given)
        assert found["lost", "pupil_loss_fraction"].rows() == [(lost, lost / 60)]


def test_add_proposes_a_table_of_pupils(lab):
    rows = (f"s1,1,{10 * n},3.1,{'NA' if n else 3.2}" for n in range(5))
    folder = lab.write("export", "", csv("Subject,trial,time [ms],L_P,R_P", rows))
    (folder / "study.toml").unlink()
    assert '"L_P"' in lab.add("s", folder)
    assert lab.compute("s", report=False).read(tables.QUALITY)["with_pupil"].to_list() == [5]


@pytest.mark.parametrize(("units", "unit"), [(",,ms,px,px", "ms"), (",,-,-,-", None)])
def test_a_row_of_units_is_no_trial(lab, units, unit):
    files = csv("participant,trial,timestamp,x,y", [units, "p,1,0,1,1", "p,1,10,1,1"])
    results = lab.results('kind = "gaze"', files)
    assert results.read(tables.QUALITY)["participant", "samples"].rows() == [("p", 2)]
    assert results.read(tables.FILES)["time_unit"].item() == unit


PEOPLE = "subid,age_days,error\na,179,\nb,180,yes\nc,300,\nd,400,\ne,,\ng,200,\n"


def infants(lab, *rules, policy=""):
    shown = {who: ["warm up", "T1", "T2"] for who in "abcdef"} | {"g": ["warm up"]}
    rows = (f"{who},{trial},{n},1,1" for who in shown for trial in shown[who] for n in range(2))
    files = csv("participant,trial,timestamp,x,y", rows) | {"people.csv": PEOPLE}
    tables_ = "".join(
        f'[[exclude]]\nwhere = {{ {where} }}\nreason = "{why}"\n' for where, why in rules
    )
    return lab.results(KIND + 'participants_file = "people.csv"\n' + tables_ + policy, files)


def test_exclusions_by_pattern_comparison_and_the_participants_file(lab):
    results = infants(
        lab,
        ('trial = "!= T*"', "no test trial"),
        ('age_days = ["< 180", "> 274 and < 365"]', "age"),
        ('error = "yes"', "session error"),
        ('participant = "z*"', "pilot"),
        policy="[policies.a]\nmin_usable_trials = 2",
    )
    people = results.read(tables.PARTICIPANTS)["participant", "n_trials", "passes_thresholds"]
    assert people.rows() == [("d", 2, True), ("e", 2, True), ("f", 2, True), ("g", 0, False)]
    assert (
        "We first set aside 4 trials with 8 samples (no test trial); 2 participants with 6 trials "
        "and 12 samples (age); 1 participant with 3 trials and 6 samples (session error)."
    ) in methods(results)
    assert "pilot" not in methods(results)
    answer = build_report(results).headline
    assert "people.csv has no row for f" in answer and 'has no "age_days" for e' in answer


def test_a_word_among_compared_numbers_is_refused(lab):
    files = trials_of([2]) | {"people.csv": "id,age\np,6 mo\nq,200\n"}
    rule = (
        'participants_file = "people.csv"\nexclude = [{ where = { age = "<180" }, reason = "a" }]'
    )
    with pytest.raises(InputError, match='"6 mo" in the column "age" is no number'):
        lab.results(KIND + rule, files)


@pytest.mark.parametrize("seed", range(4))
def test_the_flow_the_methods_and_the_tables_count_alike(lab, seed):
    generator = np.random.default_rng(seed)
    rows = (
        f"p{who},{trial},0,{'' if generator.random() < share else 1},1"
        for who, share in enumerate([1, 0, 0, *generator.random(9)])
        for trial in range(4)
    )
    rule = 'exclude = [{ where = { participant = "p1" }, reason = "a" }]\n'
    settings = KIND + rule + LOSS_RULE + "min_usable_trials = 3\n"
    results = lab.results(settings, csv("participant,trial,timestamp,x,y", rows))
    usable = results.read(tables.PARTICIPANTS)["usable_trials"]
    emptied, few = (usable == 0).sum(), usable.is_between(1, 2).sum()
    left = [stage["participant_unit"] for stage in gather_screenings(results)[0].flow.values()]
    assert left == [12, 11, 11 - emptied, 11 - emptied - few]
    text = methods(results)
    assert f"For {emptied} participant" in text
    assert (
        f"this removed {few} further participant" if few else "had no trial left already."
    ) in text
    assert f"trials of {left[-1]} participant" in text


def test_the_conditions_are_compared_with_and_without_exclusions(lab):
    """Trials with much loss have small pupils, and only the hard condition has any."""
    generator, rows = np.random.default_rng(1), []
    for who in range(10):
        for trial in range(8):
            is_poor = trial < 2
            size = 3 + who / 10 + generator.normal(0, 0.1) - is_poor
            rows += [
                (f"p{who}", trial, n, None if is_poor and n > 1 else 1, 1, size, trial < 4)
                for n in range(4)
            ]
    names = ["participant", "trial", "timestamp", "x", "y", "pupil", "hard"]
    frame = pl.DataFrame(rows, names, orient="row")
    settings = KIND + 'columns = { pupil = "pupil", condition = "hard" }\n' + LOSS_RULE
    results = lab.results(settings, {"a.csv": frame.write_csv()})
    found = results.read(tables.OUTCOMES).filter(condition="true")
    for policy, kept in (("none", frame), ("main", frame.filter(pl.col("trial") >= 2))):
        means = kept.group_by("participant", "hard").agg(pl.col("pupil").mean()).sort("participant")
        hard, easy = (means.filter(hard=value)["pupil"] for value in (True, False))
        row = found.row(by_predicate=pl.col("policy") == policy, named=True)
        assert (row["method"], row["compared"], row["versus"]) == ("paired", 10, "false")
        assert row["mean"] == pytest.approx(hard.mean())
        interval = stats.ttest_rel(hard, easy).confidence_interval()
        assert (row["low"], row["high"]) == pytest.approx(tuple(interval))
    report = build_report(results)
    assert 'In a sensitivity check, pupil size in "true" less "false" is' in report.headline
    assert "Did the exclusions make the result?" in [section.title for section in report.sections]


def test_a_column_of_the_participants_file_is_kept(lab):
    files = trials_of([2]) | {"people.csv": "id,Age\nq,1\np,200\n"}
    settings = KIND + 'participants_file = "people.csv"\ncolumns.keep = ["age"]'
    assert lab.results(settings, files).read(tables.SAMPLES)["age"].to_list() == ["200"] * 2
    with pytest.raises(InputError, match='no column "agee"'):
        lab.results(settings.replace("age", "agee"))


def test_a_trial_variable_sets_a_participant_aside(lab):
    def recording(number):
        rows = [
            "START 0 LEFT SAMPLES EVENTS",
            "0\t1\t1\t3\t...",
            "MSG 1 TRIALID 1",
            "2\t1\t1\t3\t...",
        ]
        return "\n".join([*rows, f"MSG 3 var subject_nr {number}", "END 4", ""])

    rule = 'exclude = [{ where = { subject_nr = 2 }, reason = "a pilot" }]'
    results = lab.results(KIND + rule, {"a.asc": recording(1), "b.asc": recording(2)})
    assert results.read(tables.PARTICIPANTS)["participant"].to_list() == ["a"]
    assert "1 participant with 1 trial and 2 samples (a pilot)" in methods(results)


@pytest.mark.parametrize("marks", ["", 'trial_message = "go"\ncolumns.message = "note"\n'])
def test_an_excluded_fixation_cross_is_still_the_next_trials_baseline(lab, marks):
    names = ["cross1", "a", "cross2", "b"]
    rows = (
        f"p,{names[n // 40]},{10 * n},{'' if 115 <= n < 120 else 1},1,"
        + f"go {names[n // 40]}" * (n % 40 == 0)
        for n in range(160)
    )
    settings = KIND + marks + 'exclude = [{ where = { trial = "cross*" }, reason = "crosses" }]\n'
    files = csv("participant,trial,timestamp,x,y,note", rows)
    assert lab.results(settings, files).read(tables.SAMPLES).height == 80
    results = lab.results(settings + "window = { from_ms = -200, to_ms = 300 }")
    found = results.read(tables.QUALITY)["trial", "samples", "lost", "absent", "unrecorded"]
    assert found.rows() == [("a", 50, 0, 0, 0), ("b", 50, 5, 0, 0)]
    assert "2 trials with 80 samples (crosses). Screening covered 80 samples" in methods(results)
    kept = gaze.kept_samples(lab.root / "data" / "study").filter("in_window", trial="b")
    assert kept["time_ms"].to_list() == list(range(-200, 300, 10))
