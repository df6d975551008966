import csv
import gzip
import io
import json
import re
import shutil

import polars as pl
import pytest

from evalplatform.engine.compute import Compute
from evalplatform.errors import InputError
from evalplatform.gaze import tables
from evalplatform.gaze.analysis.rules import CONTRACT_RULES as RULES
from evalplatform.gaze.reading import loading
from evalplatform.gaze.reading.proposal import propose
from evalplatform.inputs.sources import SourceFile
from evalplatform.pipeline.proposal import Match
from tests.support import EXAMPLES, SAMPLES

EXAMPLE = EXAMPLES / "gaze-visual-search"
KIND = 'kind = "gaze"\n'


def plain(*rows):
    return "participant,trial,timestamp,x,y\n" + "".join(f"{row}\n" for row in rows)


def asc(*labels, rate=1000):
    block = f"START\t1\tLEFT\nSAMPLES\tGAZE\tLEFT\tRATE\t{rate}\n1\t1\t1\t1\n2\t1\t1\t1\nEND\t3\n"
    return "".join(f"MSG\t1 TRIALID {label}\n{block}" for label in labels)


def units(results):
    return results.read(tables.TRIALS).select(*tables.UNIT, "n_rows").rows()


def test_the_example(lab):
    shutil.copytree(EXAMPLE, lab.root / "data" / "example")
    lab.compute("example")
    failed = lab.sql(
        "SELECT failed_rules FROM gaze_trials UNION SELECT failed_rules FROM gaze_participants"
    )["failed_rules"]
    assert set("|".join(failed).split("|")) == {"", *(rule.name for rule in RULES)}
    ready = lab.sql("SELECT policy, count(*) FROM gaze_ready_samples GROUP BY 1 ORDER BY 1")
    kept = lab.sql("SELECT policy, retained_rows FROM gaze_cohort WHERE scope = 'both' ORDER BY 1")
    declared = lab.sql(
        "SELECT DISTINCT policy, retained_rows FROM gaze_sensitivity WHERE is_declared ORDER BY 1"
    )
    assert ready.rows() == kept.rows() == declared.rows() == [("lenient", 7428), ("planned", 5176)]
    gates = lab.sql("SELECT name, passed, severity FROM checks WHERE name LIKE 'pol%' ORDER BY 1")
    assert gates.rows() == [("policy lenient", False, "gate"), ("policy planned", False, "gate")]
    page = lab.page("example")
    assert "excludes 5 of 16 participants and 50 of 155 trials" in page
    assert "That left 5,176 samples in 105 trials of 11 participants" in page
    listed = pl.read_csv(lab.root / "reports" / "example" / "excluded-trials.csv")
    assert listed.filter(policy="planned").height == 50


def test_the_example_in_other_forms_gives_the_same_tables(lab, tmp_path):
    text, settings = (EXAMPLE / "samples.csv").read_text(), (EXAMPLE / "study.toml").read_text()
    frame = pl.read_csv(text.encode(), schema_overrides={"trial": pl.String})
    frame.write_parquet(parquet := io.BytesIO())
    frame.write_excel(tmp_path / "book.xlsx")
    forms = {
        "a.csv": text,
        "b.csv": re.sub(r"(\d)\n", r"\1,0\r\n", text.replace(",", ";")).encode("utf-16"),
        "c.tsv.gz": gzip.compress(text.replace(",", "\t").encode()),
        "é d.csv": "\ufeffStudy 4\n\n" + text.replace("trial,timestamp", " Trial ,TIMESTAMP"),
        "e.csv": text.replace(",0,0\n", ",NA,n/a\n") + ",,,,\n",
        "f.parquet": parquet.getvalue(),
        "g.xlsx": (tmp_path / "book.xlsx").read_bytes(),
        "h.json": frame.write_json(),
        "i.jsonl": frame.write_ndjson(),
    }
    found = [
        lab.results(settings.replace("samples.csv", name), {name: content}, name[0])
        for name, content in forms.items()
    ]
    for name, results in zip(forms, found, strict=True):
        assert results.read(tables.TRIALS).equals(found[0].read(tables.TRIALS)), name


def test_a_new_policy_does_not_parse_the_files_again(lab, monkeypatch):
    files = {"a.csv": plain("p,1,1,1,1", "p,1,2,,")}
    lab.results(KIND + "[policies.main]\nmin_rows_per_trial = 2", files)
    monkeypatch.setattr(loading, "read_file", lambda *_: 1 / 0)
    results = lab.results(KIND + "[policies.main]\nmin_rows_per_trial = 3")
    assert results.read(tables.TRIALS)["failed_rules"].to_list() == ["min_rows_per_trial"]
    with pytest.raises(ZeroDivisionError):
        lab.results(KIND + "loss_values = [-1]")


def test_a_trial_of_plain_tables_spans_files(lab):
    files = {"a.csv": plain("p,1,1,1,1", "p,1,2,1,1"), "b.csv": plain("p,1,2,1,1", "p,1,1.5,1,1")}
    trials = lab.results(KIND, files).read(tables.TRIALS)
    assert trials["n_rows", "duplicate_timestamp_rows", "decreasing_time"].rows() == [(4, 2, True)]


def test_a_trial_cannot_mix_time_units(lab):
    files = {f"{u}.csv": plain("p,1,1,1,1").replace("stamp", f"stamp [{u}]") for u in ("s", "ms")}
    with pytest.raises(InputError, match='different time units: "ms", "s"'):
        lab.results(KIND, files)


def test_spellings_are_settled_across_files(lab):
    files = {"a.csv": plain("Ann,1,1,1,1"), "b.csv": plain("ann ,1,2,1,1", " ,1,2,1,1")}
    with pytest.raises(InputError, match="differ only by letter case"):
        lab.results(KIND, files)
    merged = lab.results(KIND + 'ids = "merge"')
    assert units(merged) == [("Ann", None, "1", 2), (None, None, "1", 1)]
    assert merged.read(tables.SAMPLES)["participant"].to_list() == ["Ann", "Ann", None]
    assert len(units(lab.results(KIND + 'ids = "exact"'))) == 3


def test_separate_recordings_do_not_merge(lab):
    files = {"ann/am.asc": asc(1, 1), "ann/pm.asc": asc(1), "bo/x.asc": asc(1)}
    source = KIND + '[[sources]]\npath = "*/*.asc"\npath_pattern = "{participant}/*"\n'
    assert units(lab.results(source, files)) == [
        ("ann", "am", "1", 2),
        ("ann", "am", "1#2", 2),
        ("ann", "pm", "1", 2),
        ("bo", None, "1", 2),
    ]
    labelled = units(lab.results(source + 'labels = { session = "s" }'))
    assert [row[1] for row in labelled] == ["s/am", "s/am", "s/pm", "s"]


def test_files_of_one_name_are_different_participants(lab):
    results = lab.results(KIND, {"a/gaze.asc": asc(1), "b/gaze.asc": asc(1), "c.asc": asc(1)})
    assert [row[0] for row in units(results)] == ["a/gaze", "b/gaze", "c"]


def test_exclusions_and_other_lines_are_counted(lab):
    files = {"a.asc": asc("warm", "x", "warm"), "b.asc": asc("warm")}
    files["c.csv"] = "participant,trial,timestamp,x,y,phase\np,1,1,1,1,test\np,1,2,1,1,demo\n"
    rules = [("trial", "warm"), ("phase", "demo")]
    settings = KIND + "".join(
        f'[[exclude]]\nwhere = {{ {name} = "{value}" }}\nreason = "{value}"\n'
        for name, value in rules
    )
    results = lab.results(settings, files)
    assert units(results) == [("a", None, "x", 2), ("b", None, None, 0), ("p", None, "1", 1)]
    counts = results.read(tables.FILES)["sample_rows", "other_rows", "excluded_rows"]
    assert counts.rows() == [(6, 12, 4), (2, 4, 2), (2, 0, 1)]
    with pytest.raises(InputError, match='no column "phaze"'):
        lab.results(settings.replace("phase", "phaze"))


def test_a_sidecar_is_watched_but_is_no_source(lab):
    described = {"Columns": ["timestamp", "x_coordinate", "y_coordinate"]}
    files = {"sub-1_physio.tsv.gz": gzip.compress(b"0\t1\t1\n2\t1\t1\n")}
    for settings in (KIND, KIND + 'files = ["*.gz"]'):
        for unit, duration in (("s", 2), ("ms", 0.002)):
            files["sub-1_physio.json"] = json.dumps(described | {"timestamp": {"Units": unit}})
            assert lab.results(settings, files).read(tables.TRIALS)["duration_s"].item() == duration
            files.pop("sub-1_physio.tsv.gz", None)


def test_data_in_json_beside_a_table_is_no_sidecar(lab):
    files = {"a.tsv": plain("p,1,1,1,1").replace(",", "\t")}
    files["a.json"] = '[{"participant": "q", "trial": 1, "timestamp": 1, "x": 1, "y": 1}]'
    assert [row[0] for row in units(lab.results(KIND, files))] == ["q", "p"]


def test_blocks_give_the_same_tables_in_other_processes(lab, monkeypatch):
    files = {"a.csv": plain("p,1,2,1,1"), "b.csv": plain("p ,1,2,1,1"), "c.asc": asc(1, 1)}
    here = lab.results(KIND + 'ids = "merge"', files)
    map_blocks = Compute.map_blocks
    monkeypatch.setattr(Compute, "map_blocks", lambda *a, **k: map_blocks(*a, **k, processes=True))
    lab.write("elsewhere", KIND + 'ids = "merge"', files)
    elsewhere = lab.compute("elsewhere", threads=2, report=False)
    for table in (tables.SAMPLES, tables.TRIALS):
        assert elsewhere.read(table).equals(here.read(table))
    assert here.read(tables.TRIALS)["duplicate_timestamp_rows"].to_list() == [2, 0, 0]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("[policies.a]\nmin_row_per_trial = 1", 'Did you mean "min_rows_per_trial"'),
        ("[policies.a]\nmax_coordinate_issue_fraction = 20", "less than or equal to 1"),
        ("[policies.a]\nmin_rows_per_trial = 0", "greater than or equal to 1"),
        ("[policies.a]\nmin_rows_per_trial = 2.5", "valid integer"),
        ("[policies.a]\nmax_flagged_trial_fraction = nan", "finite"),
        ("[policies.a]\nrequire_monotonic_time = 1", "valid boolean"),
        ("loss_values = [0, 0]", r"Write \[\[0, 0\]\]"),
        ('[columns]\nvalidity = "ok"', "valid_values"),
        ('time_unit = "min"', "time_unit"),
        ('[[sources]]\npath = "a.csv"\nformat = "eyelnk"', 'Did you mean "eyelink"'),
        ('[[exclude]]\nwhere = { trial = 1 }\nreason = "all"', "no sample is left"),
    ],
)
def test_bad_settings(lab, settings, message):
    with pytest.raises(InputError, match=rf"study\.toml.*{message}"):
        lab.results(KIND + settings, {"a.csv": plain("p,1,1,1,1")})


def test_unassessed_data_is_not_called_ready_and_doubts_are_raised(lab):
    lab.write("s", KIND, {"a.asc": asc(1, rate=2000), "b.csv": plain("p,1,1,0,0", "q,1,,,")})
    lab.compute("s")
    assert lab.sql("SELECT DISTINCT policy, status FROM gaze_cohort").rows() == [
        ("none", "unassessed")
    ]
    checks = lab.sql("SELECT name, severity FROM checks WHERE NOT passed ORDER BY 1")
    assert checks.rows() == [
        (n, "warning") for n in ("gaze_recorded", "loss_declared", "loss_visible", "policy none")
    ]
    page = lab.page("s")
    assert "Unassessed" in page and "Ready under" not in page and 'good">ready<' not in page
    assert "count as samples (1, first row 3)" in page
    for doubt in ("whole milliseconds", "loss_values = [[0, 0]]", "Every sample is lost for q"):
        assert doubt in page


def test_users_text_stays_text(lab):
    name = "=<b>$x^$"
    settings = KIND + f'[columns]\nkeep = ["policy"]\n[policies."{name}"]\nmin_rows_per_trial = 2'
    content = (
        f"participant,trial,timestamp,x,y,policy\n{name},{name},1,1,1,a\n,,1,1,1,b\n,,2,1,1,b\n"
    )
    lab.write("s", settings, {"a.csv": content})
    lab.compute("s")
    assert "<b>" not in lab.page("s")
    with (lab.root / "reports" / "s" / "excluded-trials.csv").open() as stream:
        assert list(csv.reader(stream))[1][:2] == [f"'{name}"] * 2
    assert (
        lab.sql("SELECT policy, participant FROM gaze_ready_samples").rows() == [(name, None)] * 2
    )


def test_a_report_on_700_participants_stays_small(lab):
    rows = (f"p{p},{t},1,{'' if p % 9 == t else 1},1" for p in range(700) for t in range(30))
    settings = KIND + "[policies.main]\nmax_coordinate_issue_fraction = 0.5"
    lab.write("s", settings, {"a.csv": plain(*rows)})
    lab.compute("s")
    assert len(lab.page("s")) < 400_000
    assert "It shows 18,000 of 21,000 trials" in lab.page("s")


def test_add_matches_headers_and_leaves_the_limits_to_the_user(lab, tmp_path):
    (tmp_path / "a.csv").write_text("Subject,Item,time_ms,Gaze X,Gaze Y\n1,a,0,1,1\n1,a,4,1,1\n")
    drafted = lab.add("s", tmp_path / "a.csv", choices=['"Item"'])
    assert "# max_trial_loss_fraction" in drafted
    results = lab.compute("s", report=False)
    assert results.read(tables.TRIALS)["trial", "duration_s"].rows() == [("a", 0.004)]
    assert set(results.read(tables.COHORT)["status"]) == {"unassessed"}


def test_add_leaves_out_what_is_no_recording(lab, tmp_path):
    (folder := tmp_path / "export").mkdir()
    (folder / "a.asc").write_text(asc(1))
    (folder / "ages.csv").write_text("id,age\na,30\n")
    assert "left out" in lab.add("s", folder)
    assert units(lab.compute("s", report=False)) == [("a", None, "1", 2)]


def test_add_does_not_claim_other_tables():
    assert (
        propose([SourceFile.at(EXAMPLES / "rates-prompt-injection/episodes.csv")]).match
        == Match.NONE
    )


@pytest.mark.needs("samples")
def test_the_whole_folder_of_samples_reaches_one_report(lab):
    lab.add("s", SAMPLES / "gaze")
    lab.compute("s", threads=2)
    formats = lab.sql("SELECT count(*), count(DISTINCT format) FROM gaze_files")
    assert formats.row(0) == (20, 10)
    assert "Unassessed" in lab.page("s")


def test_a_sample_that_ends_early_is_noted_but_a_message_is_not(lab):
    lines = [
        "Time\tType\tTrial\tL POR X [px]\tL POR Y [px]",
        "1\tSMP\t1\t5\t6",
        "2\tMSG\t1\t# Message: go",
        "3\tSMP\t1\t5",
        "4\tSMP\t1\t5\t6",
    ]
    lab.write("s", 'kind = "gaze"', {"p.txt": "\n".join(lines) + "\n"})
    notes = lab.compute("s")["steps"]["load"]["notes"]
    assert sum(note.endswith("read as empty (1, first row 4).") for note in notes) == 1
