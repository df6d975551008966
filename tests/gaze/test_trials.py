"""Each kind of misread trial or hidden loss, in every format that can show it."""

import gzip
import json
import shutil

import polars as pl
import pytest

from evalplatform import gaze
from evalplatform.errors import InputError
from evalplatform.gaze import tables
from evalplatform.gaze.reading import loading
from evalplatform.gaze.report.page import build_report
from tests.support import EXAMPLES

KIND = 'kind = "gaze"\n'
TIMES = [time for time in range(0, 600, 10) if not 150 <= time < 190]
"""At 100 Hz, less four absent samples."""
MESSAGES = {50: "go a", 100: "onset", 250: "stop", 300: "go b", 350: "onset", 500: "stop"}
BLINK = range(400, 430)
NEON = 1_700_000_000_000_000_000


def table(header, sample, message=None, separator="\t"):
    """A row per sample; a message has a row of its own, or else stands in `sample`."""
    lines = [header]
    for time in TIMES:
        if message and time in MESSAGES:
            lines.append(message(time, MESSAGES[time]))
        lines.append(sample(time, time in BLINK, MESSAGES.get(time, "")))
    return "".join(line.replace("|", separator) + "\n" for line in lines if line)


def asc(sample=True, events=True):
    def row(time, blink, _):
        return f"{time}|{'.|.|0.0' if blink else '5.0|6.0|3.0'}|..." if sample else ""

    start = f"START|0|LEFT|{'SAMPLES|' if sample else ''}EVENTS\nEVENTS|GAZE|LEFT|RATE|100"
    late = (lambda time, text: f"MSG|{time + 7} 7 {text}") if events else None
    return table(start if events else "", row, late) + ("END\t600\n" if events else "")


def tobii(header, sample, lost, message):
    return table(
        header,
        lambda t, blink, _: f"{t}|{lost if blink else sample}",
        lambda t, m: message.format(t, m),
    )


FILES = {
    "eyelink": {"p.asc": asc()},
    "eyelink in two files": {"p_s.asc": asc(events=False), "p_e.asc": asc(sample=False)},
    "data viewer": {
        "p.txt": table(
            "TIMESTAMP|TRIAL_INDEX|LEFT_GAZE_X|LEFT_GAZE_Y|LEFT_PUPIL_SIZE|LEFT_IN_BLINK|"
            "RIGHT_GAZE_X|RIGHT_GAZE_Y|SAMPLE_MESSAGE",
            lambda t, blink, m: f"{t}|1|5|6|3|{blink:d}|.|.|{(m and 'x;' + m) or '.'}",
        )
    },
    "pro lab": {
        "p.tsv": tobii(
            "Recording timestamp [ms]|Sensor|Event|Gaze point left X|Gaze point left Y|"
            "Pupil diameter left [mm]|Validity left",
            "Eye Tracker||5|6|3,0|Valid",
            "Eye Tracker|||||Invalid",
            "{}||{}||||",
        )
    },
    "studio": {
        "p.tsv": tobii(
            "Timestamp|GazePointXLeft|GazePointYLeft|PupilLeft|ValidityLeft|Event",
            "5|6|3|0|",
            "-1|-1|-1|4|",
            "{}|||||{}",
        )
    },
    "e-prime": {
        "p.gazedata": table(
            "TETTime|XGazePosLeftEye|YGazePosLeftEye|DiameterPupilLeftEye|ValidityLeftEye|"
            "CurrentObject",
            lambda t, blink, m: f"{t}|0.5|0.5|3|{4 if blink else 0}|{m}",
        )
    },
    "gazepoint": {
        "p_all_gaze.csv": table(
            "TIME|BPOGX|BPOGY|BPOGV|BKID|LPMM|RPMM|USER",
            lambda t, blink, m: f"{t / 1000}|0.5|0.5|1|{blink:d}|2|4|{m}",
            separator=",",
        )
    },
    "smi": {
        "p.txt": table(
            "Time|Type|Trial|L Dia X [px]|L POR X [px]|L POR Y [px]|L Event Info",
            lambda t, blink, _: f"{t}000|SMP|1|3|5|6|{'Blink' if blink else 'Fixation'}",
            lambda t, m: f"{t}000|MSG|1|# Message: {m}",
        )
    },
    "neon": {
        "p/gaze.csv": table(
            "section id|recording id|timestamp [ns]|gaze x [px]|gaze y [px]|worn|blink id",
            lambda t, blink, _: f"s|r|{NEON + t * 10**6}|5|6|1.0|{1 if blink else ''}",
            separator=",",
        ),
        "p/events.csv": "recording id,timestamp [ns],name,type\n"
        + "".join(f"r,{NEON + t * 10**6 - 300},{m},recording\n" for t, m in MESSAGES.items()),
        "p/fixations.csv": "section id,fixation id,fixation x [px]\ns,1,5\n",
        "p/info.json": '{"wearer_id": "w"}',
    },
    "pupil core": {
        "p/gaze_positions.csv": table(
            "gaze_timestamp|confidence|norm_pos_x|norm_pos_y",
            lambda t, *_: f"{t / 1000}|1|0.5|0.5",
            separator=",",
        ),
        "p/annotations.csv": "index,timestamp,label,duration\n"
        + "".join(f"0,{t / 1000},{m},0\n" for t, m in MESSAGES.items()),
        "p/blinks.csv": "id,start_timestamp,end_timestamp\n1,0.4,0.425\n",
        "p/fixations.csv": "id,norm_pos_x,norm_pos_y,base_data\n1,0.5,0.5,1\n",
    },
    "bids": {
        "sub-1_task-a_physio.tsv.gz": gzip.compress(table("", lambda t, *_: f"{t}|5|6|3").encode()),
        "sub-1_task-a_physio.json": json.dumps(
            {
                "Columns": ["timestamp", "x_coordinate", "y_coordinate", "pupil_size"],
                "timestamp": {"Units": "ms"},
            }
        ),
        "sub-1_task-a_physioevents.tsv.gz": gzip.compress(
            "".join(f"{t}\tn/a\tn/a\t{m}\n" for t, m in MESSAGES.items()).encode()
            + b"400\t0.03\tblink\tn/a\n"
        ),
        "sub-1_task-a_physioevents.json": json.dumps(
            {"Columns": ["onset", "duration", "trial_type", "message"], "OnsetSource": "timestamp"}
        ),
    },
    "plain": {
        "p.csv": table(
            "participant|timestamp [ms]|x|y|size|gone|note",
            lambda t, blink, m: f"p|{t}|5|6|3|{blink}|{m}",
            separator=",",
        )
    },
}
MARKED = KIND + 'trial_message = "go"\ntrial_end_message = "stop"\n'
OWN = {
    "pupil core": "sampling_rate_hz = 100\n",
    "data viewer": 'valid_eyes = "all"\n',
    "plain": 'columns = { message = "note", pupil = "size", loss = "gone" }\n',
}


@pytest.mark.parametrize("name", FILES)
def test_messages_mark_trials_and_all_loss_counts(lab, name):
    results = lab.results(MARKED + OWN.get(name, ""), FILES[name])
    found = results.read(tables.QUALITY)["trial", "samples", "lost", "absent", "longest_loss_ms"]
    assert found.rows() == [("a", 16, 0, 4, 40), ("b", 20, 3, 0, 30)]
    assert results.read(tables.PARTICIPANTS)["n_trials", "n_rows"].rows() == [(2, 36)]
    assert results.read(tables.SAMPLES)["between_trials"].sum() == 20
    folder = lab.root / "data" / "study"
    window = {"after": "onset", "from_ms": -10, "to_ms": 70}
    assert gaze.quality(folder, window=window)["loss_fraction"].to_list() == [2 / 8, 2 / 8]
    kept = gaze.kept_samples(folder, window=window).filter("in_window", trial="b")
    assert kept["time_ms"].round(2).to_list() == list(range(-10, 70, 10))
    assert kept["lost"].to_list() == [False] * 6 + [True] * 2
    if name not in ("neon", "pupil core"):
        assert kept["pupil_size"].to_list() == [3] * 6 + [None] * 2


@pytest.mark.parametrize("name", [name for name in FILES if name != "plain"])
def test_add_takes_each_export_and_doubts_its_one_trial(lab, name):
    folder = lab.write("export", "", FILES[name])
    (folder / "study.toml").unlink()
    assert '# trial_message = "' in lab.add("s", folder)
    results = lab.compute("s", report=False)
    assert results.read(tables.FILES)["sample_rows"].to_list() == [len(TIMES)]
    assert "the whole file counts as one trial" in build_report(results).headline


def block(label, start, *messages, samples=5):
    rows = "".join(f"{start + 2 * n}\t5.0\t6.0\t3.0\t...\n" for n in range(samples))
    first = f"MSG\t{start - 1} TRIALID {label}\n" if label else ""
    after = "".join(f"MSG\t{start + 20} {message}\n" for message in messages)
    return f"{first}START\t{start}\tLEFT\tSAMPLES\tEVENTS\n{rows}END\t{start + 10}\n{after}"


def trials(results, *columns):
    return (
        results.read(tables.QUALITY).select(columns or ("participant", "trial", "samples")).rows()
    )


def test_a_block_after_a_trials_end_or_recording_belongs_to_no_trial(lab):
    content = block(1, 100, "TRIAL_RESULT 0") + block(None, 200) + block(2, 300) + block(None, 400)
    results = lab.results(KIND, {"p.asc": content})
    assert trials(results, "trial", "samples", "absent", "valid_rate_hz") == [
        ("1", 5, 0, 500),
        ("2", 5, 0, 500),
    ]


def test_an_offset_may_put_a_start_before_the_last_end(lab):
    messages = "MSG\t106 TRIAL_RESULT 0\nMSG\t108 4 TRIALID 2\nEND"
    results = lab.results(KIND, {"p.asc": block(1, 100).replace("END", messages)})
    assert trials(results, "trial", "samples") == [("1", 2), ("2", 3)]
    events = results.read(tables.EVENTS)["timestamp", "message"].rows()
    assert events == [(99, "TRIALID 1"), (106, "TRIAL_RESULT 0"), (104, "TRIALID 2")]


def test_nobody_who_was_recorded_leaves_the_denominator(lab):
    files = {
        "a.asc": block(1, 100) + block(2, 200, samples=0),
        "b.asc": block(1, 100, samples=0),
        "c.asc": block(None, 100, "calibration failed"),
        "d.asc": "** CONVERTED FROM d.edf\n",
        "e.json": '[{"trial_type": "a", "trial_index": 0, "webgazer_data": []}]',
    }
    settings = 'trial_message = "TRIALID"\n[[exclude]]\nwhere = { trial = "" }\nreason = "pauses"\n'
    results = lab.results(KIND + settings + "[policies.a]\nmin_usable_trials = 1", files)
    people = results.read(tables.PARTICIPANTS)["participant", "n_trials", "passes_thresholds"]
    assert people.rows() == [
        ("a", 2, True),
        ("b", 1, False),
        ("c", 0, False),
        ("d", 0, False),
        ("e", 1, False),
    ]
    pooled = results.read(tables.PARTICIPANT_QUALITY)["loss_fraction"]
    assert pooled.to_list() == [0.5, 1, None, None, 1]
    answer = build_report(results).headline
    assert "excludes 4 of 5 participants" in answer and "c.asc and d.asc has no trial" in answer
    lab.compute("study")


def test_pro_lab_keeps_a_stimulus_and_a_participant_without_a_sample(lab):
    lines = [
        "Recording timestamp [ms]|Sensor|Participant name|Event|Event value|Gaze point X|"
        "Gaze point Y|Presented Stimulus name",
        "0||A|ImageStimulusStart|cat|||cat",
        "1|Eye Tracker|A|||5|6|cat",
        "2||A|ImageStimulusEnd|cat|||cat",
        "3||A|ImageStimulusStart|dog|||dog",
        "9||A|ImageStimulusEnd|dog|||dog",
        "10|Eye Tracker|A|||5|6|",
        "0||B|ImageStimulusStart|cat|||cat",
        "0||C|RecordingStart||||",
    ]
    results = lab.results(KIND, {"a.tsv": "\n".join(lines).replace("|", "\t") + "\n"})
    expected = [("A", "cat", 1), ("A", "dog", 0), ("B", "cat", 0)]
    assert trials(results) == expected
    assert results.read(tables.PARTICIPANTS)["participant"].to_list() == ["A", "B", "C"]
    unlabelled = "".join(line.rpartition("|")[0].replace("|", "\t") + "\n" for line in lines)
    assert trials(lab.results(KIND, {"a.tsv": unlabelled})) == expected


@pytest.mark.parametrize("order", ["AB|", "BA|", "A|B"])
def test_the_messages_of_someone_without_a_sample_cut_nobody_elses_trial(lab, order):
    header = "Recording timestamp [ms]|Sensor|Participant name|Event|Gaze point X|Gaze point Y"
    lines = {
        "A": ["0||A|go 1||", *(f"{time}|Eye Tracker|A||5|6" for time in range(1, 9))],
        "B": ["2||B|go 7||", "5||B|go 8||"],
    }
    files = {
        f"{people}.tsv": "\n".join([header, *(line for who in people for line in lines[who]), ""])
        for people in filter(None, order.split("|"))
    }
    files = {name: text.replace("|", "\t") for name, text in files.items()}
    results = lab.results(KIND + 'trial_message = "go"\n', files)
    assert trials(results) == [("A", "1", 8), ("B", "7", 0), ("B", "8", 0)]
    assert results.read(tables.PARTICIPANTS)["participant"].to_list() == ["A", "B"]


def test_recordings_in_one_table_keep_their_own_messages(lab):
    rows = (
        f"{who},{time},1,1,{message if time == start else ''}"
        for who, start, message in (("p", 20, "go a"), ("q", 30, "go b"))
        for time in range(0, 50, 10)
    )
    content = "\n".join(["participant,timestamp,x,y,m", *rows])
    results = lab.results(KIND + 'trial_message = "go"\ncolumns.message = "m"', {"a.csv": content})
    assert trials(results) == [("p", "a", 3), ("q", "b", 2)]


def test_bids_events_give_trials_and_conditions(lab):
    files = {name: text for name, text in FILES["bids"].items() if "events" not in name}
    files["sub-1_task-a_events.tsv"] = (
        "onset\tduration\ttrial_type\tload\n0.05\t0.2\tface\tlow\n0.3\t0.1\tface\thigh\n"
    )
    files["participants.tsv"] = "participant_id\tage\nsub-1\told\n"
    settings = 'trial_message = "*"\nparticipants_file = "participants.tsv"\n'
    results = lab.results(
        KIND + settings + 'columns = { condition = "load", group = "age" }', files
    )
    assert trials(results, "trial", "condition", "group", "samples") == [
        ("face", "low", "old", 16),
        ("face#2", "high", "old", 10),
    ]


def test_trial_variables_serve_as_columns(lab):
    content = "".join(
        block(
            n,
            100 * n,
            "TRIAL_RESULT 0",
            f"!V TRIAL_VAR phase {phase}",
            f"!V TRIAL_VAR Side {side}",
            samples=size,
        )
        for n, (phase, side, size) in enumerate(
            [("demo", "L", 0), ("test", "R", 5), ("test", "L", 0)], 1
        )
    )
    settings = KIND + (
        '[[sources]]\npath = "*/*.asc"\npath_pattern = "{group}/*"\n'
        '[columns]\ncondition = "side"\nkeep = ["phase"]\n'
        '[[exclude]]\nwhere = { phase = "demo" }\nreason = "practice"\n'
    )
    results = lab.results(settings, {"old/p.asc": content})
    assert trials(results, "trial", "condition", "group") == [("2", "R", "old"), ("3", "L", "old")]
    assert set(results.read(tables.SAMPLES)["phase"]) == {"test"}
    assert results.facts["set_aside"] == [{"participants": 0, "trials": 1, "samples": 0}]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ('window.after = "Target_onset"', 'window.after.*the nearest are "target_on 1"'),
        ('window.after = "late"', "lies between trials"),
        ('trial_message = "TRAILID"', 'trial_message.*the nearest are "TRIALID 1"'),
        ('trial_end_message = "RESULT"', 'the nearest are "TRIAL_RESULT 0"'),
        ('columns.condition = "sid"', 'Did you mean "side"'),
        ('columns.keep = ["sid"]', 'no column "sid".*"side"'),
        ('conditions.a = "x*"', 'no trial matches it; the first are "1"'),
        ("policies.a.min_usable_trials_per_condition = 1", "no trial has a condition"),
        ("policies.a.max_rms_s2s_deg = 1", "needs the screen's geometry"),
        ("window = { from_ms = 5, to_ms = 5 }", "ends before it starts"),
        ('window.column = "t"', 'no column "t"'),
        ("screen.width_mm = 5", "need each other"),
    ],
)
def test_a_setting_that_fits_nothing_is_named(lab, settings, message):
    content = (
        block(1, 100, "target_on 1", "TRIAL_RESULT 0", "!V TRIAL_VAR side L") + "MSG\t500 late\n"
    )
    with pytest.raises(InputError, match=message):
        lab.results(KIND + settings, {"p.asc": content})


def test_an_unknown_measure_fails_with_its_reason(lab):
    content = block(1, 100).replace("END", "MSG\t102 onset\nEND") + block(2, 200)
    rules = "[policies.a]\nmax_trial_loss_fraction = 1\nmax_validation_error_deg = 9\n"
    results = lab.results(
        KIND + 'window = { after = "onset", to_ms = 50 }\n' + rules, {"p.asc": content}
    )
    reasons = results.read(tables.TRIALS)["unknown_because"].to_list()
    assert reasons == ["no validation", "no onset|no validation"]
    answer = build_report(results).headline
    assert "no validation (2) and no onset (1)" in answer
    for text in (answer, build_report(results).methods):
        assert "only a part of the window was recorded, as little as 16%" in text


def test_someone_without_a_sample_is_not_said_to_have_lost_them(lab):
    files = {"p.asc": block(1, 100), "q.asc": "MSG\t1 DISPLAY_COORDS 0 0 9 9\n"}
    results = lab.results(KIND, files)
    said = {check.asset_check: check.message for check in results.checks}
    assert said["gaze_recorded"] == "There is no sample for q."
    assert "1 had no trial at all" in build_report(results).methods


def test_stored_ids_read_as_text_however_they_were_written(lab):
    header = "participant,trial,timestamp,x,y\n"
    files = {"a.csv": header + "p,1,0,1,1\np,,1,1,1\nq,2,2,1,1\n"}
    files["b.csv"] = header + "r,1,0,1,1\nr,2,1,1,1\nr,1,2,1,1\n"
    samples = lab.results(KIND, files).read(tables.SAMPLES)
    assert samples.schema == tables.SAMPLES.polars_schema
    assert samples["participant", "session", "trial", "source_file"].rows() == [
        *((who, None, trial, "a.csv") for who, trial in (("p", "1"), ("p", None), ("q", "2"))),
        *(("r", None, trial, "b.csv") for trial in "121"),
    ]


def test_a_new_window_parses_no_file(lab, monkeypatch):
    files = {"a.csv": "participant,trial,timestamp [ms],x,y,t_rel\n"}
    files["a.csv"] += "".join(f"p,1,{1000 + 10 * n},1,1,{(n - 2) / 100}\n" for n in range(10))
    lab.results(KIND, files)
    with monkeypatch.context() as patch:
        patch.setattr(loading, "read_file", lambda *_: 1 / 0)
        more = "sampling_rate_hz = 100\nscreen = { width_px = 9, height_px = 1 }\nwindow.to_ms = 30"
        more += "\nwindow.from_ms = -10"
        assert trials(lab.results(KIND + more), "samples", "off_screen") == [(3, 3)]
    assert trials(lab.results(KIND + 'window.column = "t_rel"'), "samples") == [(8,)]
    monkeypatch.setattr(loading, "read_file", lambda *_: 1 / 0)
    assert trials(lab.results(KIND + 'window = { column = "t_rel", to_ms = 70 }'), "samples") == [
        (7,)
    ]


def test_a_condition_is_one_per_trial_and_may_be_between_participants(lab):
    rows = [
        f"{who},{n},1,1,1,{dose}" for who, dose in (("p", "low"), ("q", "high")) for n in (1, 2)
    ]
    content = "\n".join(["participant,trial,timestamp,x,y,dose", *rows])
    settings = KIND + 'columns.condition = "dose"\npolicies.a.min_usable_trials_per_condition = 2'
    assert (
        lab.results(settings, {"a.csv": content})
        .read(tables.PARTICIPANTS)["passes_thresholds"]
        .all()
    )
    with pytest.raises(InputError, match='trial "2": it has more than one condition'):
        lab.results(settings, {"a.csv": content + "\nq,2,2,1,1,low"})


def test_a_stray_condition_does_not_fail_everyone_in_silence(lab):
    def study(stray, more=""):
        rows = (f"p,{n},1,1,1,{name}" for n, name in enumerate(["a", "a", "b", "b", stray]))
        files = {"a.csv": "\n".join(["participant,trial,timestamp,x,y,c", *rows])}
        rule = 'columns.condition = "c"\npolicies.main.min_usable_trials_per_condition = 2\n'
        return build_report(lab.results(KIND + rule + more, files)).headline

    assert 'Nobody has the 2 trials of "practice"' in study("practice")
    assert study("NA").endswith("leaves a doubt.\nThere is no condition for 1 of 5 trials.")
    assert study("B", 'ids = "merge"').startswith("Ready")
    with pytest.raises(InputError, match="differ only by letter case"):
        study("B")


def test_the_view_and_the_function_keep_the_same_samples(lab):

    folder = shutil.copytree(EXAMPLES / "gaze-preregistered", lab.root / "data" / "s")
    lab.compute("s")
    view = lab.sql(
        "SELECT * EXCLUDE (study) FROM gaze_kept_samples ORDER BY source_file, source_row"
    )
    assert view.rows() == gaze.kept_samples(folder).rows()
    both = lab.sql("FROM gaze_cohort WHERE scope = 'both'").row(0, named=True)
    assert view.height == both["retained_rows"]
    assert view["in_window"].sum() == 100 * both["retained_trial_units"]
    assert view.filter(pl.col("pupil_size").is_null()).height == view["lost"].sum() > 0


@pytest.mark.slow
def test_exclusion_is_a_finding_but_keeps_its_exit_code(lab):
    content = "participant,trial,timestamp,x,y\np,1,1,0,0\np,2,1,1,1\n"
    lab.write(
        "s",
        KIND + "loss_values = [[0, 0]]\npolicies.a.max_trial_loss_fraction = 0",
        {"a.csv": content},
    )
    printed = lab.cli("run", "--strict", expect=3).stdout
    assert "excludes 0 of 1 participant and 1 of 2 trials" in printed and "failed" not in printed
    assert "gate failed" not in lab.page("s") + (lab.root / "reports" / "index.html").read_text()
    assert "1 sample at exactly 0, 0 counted as lost" in lab.page("s")


def test_exclusion_that_differs_between_conditions_is_in_the_answer(lab):
    rows = (
        f"p{who},{n},1,{'' if n < 3 + who % 2 else 1},1,{'hard' if n < 6 else 'easy'}"
        for who in range(12)
        for n in range(12)
    )
    content = "\n".join(["participant,trial,timestamp,x,y,load", *rows])
    settings = KIND + 'columns.condition = "load"\npolicies.a.max_trial_loss_fraction = 0.5'
    answer = build_report(lab.results(settings, {"a.csv": content})).headline
    assert 'differs between conditions: 42 of 72 trials in "hard", and 0 of 72 in "easy"' in answer


def test_a_column_that_may_mark_loss_is_not_passed_over_in_silence(lab):
    content = "participant,trial,timestamp,x,y,TrackLoss\np,1,1,1,1,TRUE\n"
    results = lab.results(KIND + "policies.a.max_trial_loss_fraction = 0", {"a.csv": content})
    answer = build_report(results).headline
    assert '"TrackLoss" may mark loss' in answer and "Ready" not in answer
    with pytest.raises(InputError, match=r'row 3: .*"maybe" is neither true nor false'):
        lab.results(KIND + 'columns.loss = "TrackLoss"', {"a.csv": content + "p,1,2,1,1,maybe\n"})
