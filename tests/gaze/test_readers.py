import gzip
import json

import polars as pl
import pytest

from evalplatform import gaze
from evalplatform.errors import InputError
from tests.support import SAMPLES

GAZE = SAMPLES / "gaze"
EXPECTED = json.loads((GAZE / "expected.json").read_text()) if GAZE.is_dir() else {}
RECOUNTED = {"eyelink_2khz_float_time.asc": {"rows_without_trial": 1}}
"""Counted without trial ends, as EXPECTED was, its last sample had a trial: it follows the end."""
PLAIN = "participant,trial,timestamp,x,y\n"


def tabbed(*lines):
    return "".join(line.replace("|", "\t") + "\n" for line in lines)


ASC = tabbed(
    "START|10 |LEFT|RIGHT|SAMPLES",
    "10|  1.0|  2.0|  9.0|  3.0|  4.0|  9.0|.....",
    "MSG|15 4 SYNC TRIALID a b",
    "11|   .|   .|  0.0|  3.0|  4.0|  9.0|.C...",
    "MSG|11 !V TRIAL_VAR TRIALID no",
    "12|  1.0|  2.0|  9.0|100000000.0|100000000.0|  0.0|.....",
    "END|13",
    "MSG|19 TRIALID a b",
    "START|20 |RIGHT|SAMPLES",
    "20|  5.0|  6.0|  9.0|...|4000.0|3000.0|550.0 .............",
    "END|21",
)


@pytest.fixture
def read(tmp_path):
    def read(content, name="p1.txt", **settings):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return gaze.read_samples(path, **settings)

    return read


@pytest.mark.needs("samples")
@pytest.mark.parametrize("name", EXPECTED)
@pytest.mark.slow
def test_every_sample_file_goes_through_add_to_its_counts(lab, name):
    from evalplatform.gaze import tables

    assert 'kind = "gaze"' in lab.add("s", GAZE / name)
    trials = lab.compute("s", report=False).read(tables.TRIALS)
    assert EXPECTED[name] | RECOUNTED.get(name, {}) == {
        "rows": trials["n_rows"].sum(),
        "named_trials": trials["trial"].count(),
        "rows_without_trial": trials.filter(pl.col("trial").is_null())["n_rows"].sum(),
        "coordinate_issue_rows": trials["coordinate_issue_rows"].sum(),
        "duplicate_timestamp_rows": trials["duplicate_timestamp_rows"].sum(),
    }


@pytest.mark.needs("samples")
def test_the_eyes_can_change_and_messages_can_be_latin_1():
    switched = gaze.read_samples(GAZE / "eyelink_eye_switch.asc")
    assert switched["trial", "x"].rows() == [("1", 6), ("1", 6), ("2", 7), ("2", 7)]
    assert gaze.read_samples(GAZE / "eyelink_latin1_msg.asc").height == 1


@pytest.mark.parametrize(
    ("eyes", "x"),
    [
        ("any", [2, 3, 1, 5]),
        ("all", [2, None, None, 5]),
        ("left", [1, None, 1, None]),
        ("Right", [3, 3, None, 5]),
    ],
)
def test_eyelink_eyes(read, eyes, x):
    samples = read(ASC, valid_eyes=eyes)
    assert samples["x"].to_list() == x
    assert samples["trial"].to_list() == [None, "a b", "a b", "a b#2"]
    assert samples["source_row"].to_list() == [2, 4, 6, 10]
    assert samples["participant", "time_unit", "timestamp_int"].row(0) == ("p1", "ms", 10)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\t", " "),
        lambda text: text.replace(".0", ",0"),
        lambda text: "\ufeff" + text,
        lambda text: text.encode("utf-16"),
        lambda text: gzip.compress(text.encode()),
        lambda text: text.rstrip(),
        lambda text: text + "2 lines of a message\n",
    ],
)
def test_eyelink_as_saved(read, save):
    assert read(save(ASC)).equals(read(ASC))


def test_eyelink_in_a_declared_encoding(read):
    assert read(ASC.encode("utf-16-be"), encoding="utf-16-be").equals(read(ASC))


def test_eyelink_trials(read):
    assert read(ASC.replace("TRIALID", "NOTE"))["trial"].to_list() == ["1", "1", "1", "2"]
    own = read(ASC.replace("TRIALID a b", "go (now)"), trial_message="go (now)")
    assert own["trial"].to_list() == [None, "go (now)", "go (now)", "go (now)#2"]
    assert read(ASC.replace("a b", "grün\x81").encode("latin-1"))["trial"][1] == "grün\x81"
    taken = read(ASC + tabbed("MSG|30 TRIALID a b#2", "START|30|LEFT", "30|1|1|1"))
    assert taken["trial"].to_list()[2:] == ["a b", "a b#3", "a b#2"]


TABLES = {
    "pro lab": (
        tabbed(
            "Recording timestamp [µs]|Sensor|Participant name|Presented Stimulus name|"
            "Gaze point X [MCS norm]|Gaze point X [DACS px]|Gaze point Y [DACS px]|Validity left",
            "0||Ann|||||",
            "1|Eye Tracker|Ann|cat|0,1|1,5|2|Valid",
            "2|Mouse|Ann|dog||7|7|",
            "3|Eye Tracker|Ann|cat|0,1|1,5|2|Invalid",
            "4|Eye Tracker|Ann|||||Invalid",
            "5|Eye Tracker|Ann|cat|0,1|3|2|Valid",
        ),
        "us",
        [("Ann", "cat", 1.5), ("Ann", "cat", None), ("Ann", None, None), ("Ann", "cat#2", 3)],
    ),
    "studio": (
        tabbed(
            "Data properties:",
            "Participant:|Bo",
            "",
            "Timestamp|GazePointXLeft|GazePointYLeft|ValidityLeft|Event|StimuliName",
            "1|5|6|1||a",
            "2||||KeyPress|",
            "3|5|6|2||a",
            "4|0|0|0||a",
        ),
        "ms",
        [("Bo", "a", 5), ("Bo", "a", None), ("Bo", "a", None)],
    ),
    "studio 3": (
        tabbed(
            "ParticipantName|MediaName|RecordingTimestamp|GazePointLeftX (ADCSmm)|"
            "GazePointLeftX (ADCSpx)|GazePointLeftY (ADCSpx)|ValidityLeft",
            "Cy|a|1|0.1|5|6|0",
            "Cy|a|2||||4",
        ),
        "ms",
        [("Cy", "a", 5), ("Cy", "a", None)],
    ),
    "e-prime": (
        tabbed(
            "Subject|Session|TETTime|XGazePosLeftEye|YGazePosLeftEye|ValidityLeftEye|"
            "XGazePosRightEye|YGazePosRightEye|ValidityRightEye|TrialId",
            "007|1|1.5|0.25|0.5|0|0.75|0.5|0|1",
            "007|1|2.5|-1|-1|4|0.75|0.5|1|1",
            "007|1|3.5|-1|-1|0|0.75|0.5|3|2",
        ),
        "ms",
        [("007", "1", 0.5), ("007", "1", 0.75), ("007", "2", None)],
    ),
    "neon": (
        "section id,timestamp [ns],gaze x [px],gaze y [px],worn\ns,1,5,5,1.0\ns,2,5,5,0.0\n",
        "ns",
        [("p1", "s", 5), ("p1", "s", None)],
    ),
    "begaze": (
        tabbed(
            "RecordingTime [ms]|Trial|Participant|Category Group|Point of Regard Right X [px]|"
            "Point of Regard Right Y [px]",
            "1.5|T1|Di|Information|-|-",
            "2.5|T1|Di|Eye|4|5",
            "3.5|T1|Di|Eye|0.0|0.0",
        ),
        "ms",
        [("Di", "T1", 4), ("Di", "T1", None)],
    ),
    "webgazer csv": (
        'trial_index,subject,webgazer_data\n0,E,\n1,E,"[{""x"":1.5,""y"":2,""t"":0},'
        '{""x"":null,""y"":null,""t"":9}]"\n2,E,[]\n',
        "ms",
        [("E", "1", 1.5), ("E", "1", None)],
    ),
}


@pytest.mark.parametrize("name", TABLES)
def test_tracker_tables(read, name):
    content, unit, rows = TABLES[name]
    samples = read(content)
    assert samples["participant", "trial", "x"].rows() == rows
    assert set(samples["time_unit"]) == {unit}


def test_a_trackers_columns_can_be_overridden(read):
    content = (
        "MEDIA_ID,NAME,TIME,CNT,FPOGX,BPOGX,BPOGY,BPOGV\n0,a,0.5,1,7,1,1,1\n0,a,0.6,2,7,1,1,0\n"
    )
    samples = read(content, columns={"trial": "name", "timestamp": "CNT", "x": "FPOGX"})
    assert samples["trial", "timestamp", "time_unit", "x"].rows() == [
        ("a", 1, None, 7),
        ("a", 2, None, None),
    ]


def test_least_confidence(read):
    content = "gaze_timestamp,confidence,norm_pos_x,norm_pos_y\n1,0,1,1\n2,0.59,1,1\n3,0.6,1,1\n"
    assert read(content)["x"].to_list() == [None, 1, 1]
    assert read(content, min_confidence=0.6)["x"].to_list() == [None, None, 1]


def test_bids_inherits_its_description(read, tmp_path):
    (tmp_path / "dataset_description.json").write_text("{}")
    described = {
        "Columns": ["timestamp", "x_coordinate", "y_coordinate"],
        "timestamp": {"Units": "ms"},
    }
    (tmp_path / "task-a_physio.json").write_text(json.dumps(described))
    (tmp_path / "task-b_physio.json").write_text('{"Columns": ["other"]}')
    content = gzip.compress("\ufeff1\t2\t3\n2\tn/a\tn/a\n".encode())
    samples = read(content, "sub-07/beh/sub-07_task-a_physio.tsv.gz")
    assert samples["participant", "timestamp", "time_unit", "x"].rows() == [
        ("07", 1, "ms", 2),
        ("07", 2, "ms", None),
    ]
    with pytest.raises(InputError, match="no JSON file"):
        read(content, "sub-07/beh/sub-07_task-c_physio.tsv.gz")


def test_a_plain_table_with_its_own_names_and_marks_of_loss(read):
    content = "who;block;item;time (µs);gx;gy;ok\n" + "".join(
        f"007;1;a;{time};{rest}\n"
        for time, rest in enumerate(["1,5;0;1", "0;0;1", "5;-9;1", "5;5;0", "5;5;1,0", "5;5;"])
    )
    columns = {"participant": "who", "trial": ["block", "item"], "timestamp": "time"}
    columns |= {"x": "gx", "y": "gy", "validity": "ok", "keep": ["ok"]}
    samples = read(content, columns=columns, loss_values=[[0, 0], -9], valid_values=[1])
    assert samples["x"].to_list() == [1.5, None, None, None, 5, None]
    assert samples["participant", "trial", "time_unit", "ok"].row(0) == ("007", "1/a", "us", "1")


@pytest.mark.parametrize("odd", ["", "NaN", "inf", "NA", "1700000000000000003.0"])
def test_one_odd_cell_does_not_round_a_nanosecond_clock(read, odd):
    times = ["1700000000000000001", "1700000000000000002", odd]
    samples = read(PLAIN + "".join(f"p,1,{time},1,1\n" for time in times))
    assert samples["timestamp_int"].to_list()[:2] == [int(time) for time in times[:2]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "the file is empty"),
        (" \n\n", "the file is empty"),
        (PLAIN, "header but no rows"),
        (PLAIN + "p,1,1,1,1\np,1,2", "last line: it is truncated"),
        (PLAIN + "p,1,1,1,1\np,1,2,left,1\n", 'row 3, column "x": "left" is not a number'),
        ("participant,trial,t,x,y\np,1,1,1,1\n", 'no column "timestamp"; its columns are .*"t"'),
        ("SR_RESEARCH_COMPRESSED\0\0", "binary EyeLink EDF"),
        ("** CONVERTED FROM a.edf\nMSG\t1 TRIALID 1\n", "no sample lines"),
        ("START\t1\tLEFT\tEVENTS\nEND\t2\n", "events but no sample lines"),
        (ASC[: ASC.index("100000000.0") + 4], "line 6: the last line is truncated"),
        (ASC[: ASC.index("100000000.0") + 4] + "\n", "row 6: the sample .* is truncated"),
        (ASC[: ASC.index("TRIAL_VAR")], "line 5: the last line is truncated"),
        (ASC.replace("  5.0", "five"), "row 10: .* not a number"),
        (TABLES["e-prime"][0].replace("2.5", "soon"), 'row 3, column "TETTime'),
        (TABLES["e-prime"][0][:-9], "last line: it is truncated"),
        (TABLES["webgazer csv"][0].replace("9}]", "9"), "row 3: its webgazer_data is truncated"),
        (TABLES["begaze"][0].replace("Eye", "Other"), "none of its rows is a gaze sample"),
    ],
)
def test_bad_files_are_named_with_the_cause(read, content, message):
    with pytest.raises(InputError, match=rf"p1\.txt.*{message}"):
        read(content)
