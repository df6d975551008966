"""What the table reader does for every kind: encodings, totals, near ids, true and false."""

import json
import subprocess
import sys

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalplatform import InputError
from evalplatform.inputs import limits, text
from evalplatform.inputs.identifiers import settle_ids
from evalplatform.inputs.settings import Source
from evalplatform.inputs.sources import SourceFile
from evalplatform.inputs.tables import open_table
from evalplatform.inputs.truth import truth_of
from evalplatform.pipeline.kinds import load_kind
from tests.forms import FORMS, saved_as

WORDS = ["a", "é", "µM", "Ã", "±5 °C", "“a”", "Müller", "½", "€", "–", "日本語", "Привет", "█▌"]
RATES = "task,arm,episode,outcome\n" + "".join(
    f"t{task},treated,{episode},{'pass' if task else 'fail'}\n"
    for task in range(3)
    for episode in (1, 2)
)
KINETICS = "series,substrate,rate\n" + "".join(
    f"treated,{s},{10 * s / (20 + s) + 0.05 * (-1) ** s:.3f}\n" for s in (2, 5, 10, 21, 40, 81, 160)
)
GAZE = "participant,trial,timestamp,x,y\n" + "".join(
    f"treated,t{row // 2},{row},1,2\n" for row in range(8)
)
EXPERIMENT = "unit,condition,score\n" + "".join(
    f"u{row},{'treated' if row % 2 else 'control'},{row * 7 % 5}.5\n" for row in range(12)
)
PLAN = """
[design]
unit = "unit"
condition = "condition"
paired = false
[[outcomes]]
name = "score"
type = "continuous"
"""
CATALOGUE = {
    "hazards": [{"id": "H1", "name": "drop", "gate": "warn"}],
    "checks": {"ok": ["H1"]},
    "operators": [],
}
HAZARDS = "task,seed,operator,check.ok\n" + "".join(f"treated,{n},none,pass\n" for n in range(5))
STUDIES = {
    "rates": ("", RATES, "Total,,9,"),
    "kinetics": ("", KINETICS, "Mean,,5.0"),
    "gaze": ("", GAZE, "Total,,28,8,16"),
    "experiments": (PLAN, EXPERIMENT, "Mean,,2.33"),
    "hazards": ('catalogue = "c.json"', HAZARDS, "Total,,,5"),
}


def opened(tmp_path, content, **options):
    path = tmp_path / "f"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return open_table(SourceFile(path, "f", Source(path="f", **options)), ["id", "dose"])


def loaded(lab, kind, table):
    """The rows that a kind read, and its warnings about them."""
    settings = f'kind = "{kind}"\nfiles = ["a.csv"]\n{STUDIES[kind][0]}'
    results = lab.results(settings, {"a.csv": table, "c.json": json.dumps(CATALOGUE)})
    step = next(s for s in load_kind(kind).steps if "input_unambiguous" in str(s.checks))
    rows = [results.read(table).rows() for table in step.writes]
    return rows, [check.message for check in results.checks if check.name == "input_unambiguous"]


@pytest.mark.parametrize("kind", STUDIES)
def test_every_kind_skips_totals_strips_ids_and_doubts_a_slip(lab, kind):
    _, table, total = STUDIES[kind]
    clean = loaded(lab, kind, table)
    assert clean[1] == []
    assert loaded(lab, kind, f"{table}{total}\n") == clean
    assert loaded(lab, kind, table.replace("treated", " treated ", 1)) == clean
    slipped = table.replace("treated", "treated.", 2 if kind == "gaze" else 1)
    (warning,) = loaded(lab, kind, slipped)[1]
    assert '"treated." (1) beside "treated"' in warning


@given(
    st.lists(st.sampled_from(WORDS), min_size=1, max_size=4),
    st.sampled_from(["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-32"]),
)
def test_short_tables_are_decoded_as_they_were_written(words, encoding):
    written = f"id,dose\n{''.join(words)},1\n".encode(encoding, "replace")
    assert text.decode(written, "f").text == written.decode(encoding)


@pytest.mark.parametrize(
    ("written", "expected", "name"),
    [
        (b"\x93a\x94 \x80", "“a” €", "Windows-1252"),
        (b"gr\xfcn\x81", "grün\x81", "Latin-1"),
        (b'<?xml encoding="koi8-r"?>\xfc\x81', '<?xml encoding="koi8-r"?>ü\x81', "Latin-1"),
        ("\ufeffµM".encode("utf-16-be"), "µM", "UTF-16"),
    ],
)
def test_the_encoding_follows_from_the_bytes_alone_and_is_noted(written, expected, name):
    file = SourceFile.at("f")
    assert file.decode(written) == expected
    assert file.encoding_notes == [f"it was read as {name}, not UTF-8"]


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf16_without_a_mark_needs_its_name(tmp_path, encoding):
    written = "id,dose\nµM,1\n".encode(encoding)
    with pytest.raises(InputError, match=f'without a byte order mark.* "{encoding}"'):
        text.decode(written, "f")
    assert opened(tmp_path, written, encoding=encoding).read(text={"id": "id"})["id"].item() == "µM"


def test_a_byte_order_mark_alone_is_an_empty_text(caplog):
    assert text.decode(b"\xef\xbb\xbf", "f").text == ""
    assert not caplog.records


def test_a_declared_encoding_is_strict(tmp_path):
    with pytest.raises(InputError, match="f, line 3: it is not text in utf-8"):
        opened(tmp_path, b"id,dose\na,1\ncaf\xe9,2\n", encoding="utf-8")


def test_a_head_that_ends_within_a_surrogate_pair_is_still_utf16(tmp_path):
    (tmp_path / "f").write_text("id" + "😀ab" * 100, encoding="utf-16")
    assert text.head_text(tmp_path / "f", "f", 64).startswith("id😀ab")


def test_a_head_that_ends_within_a_character_is_still_utf8(tmp_path):
    (tmp_path / "f").write_text("id\n" + "é" * 100, encoding="utf-8")
    assert set(text.head_text(tmp_path / "f", "f", 64)) <= set("id\né")


@pytest.mark.parametrize("content", ["id,dose\n日本,1\n", '[{"id": "日本", "dose": 1}]'])
@pytest.mark.parametrize(("encoding", "declared"), [("shift_jis", True), ("utf-16", False)])
def test_any_encoding_but_utf8_is_noted(tmp_path, content, encoding, declared):
    table = opened(tmp_path, content.encode(encoding), encoding=encoding if declared else None)
    assert table.read(text={"id": "id"})["id"].item() == "日本"
    assert table.notes == (f"f: it was read as {encoding.upper()}, not UTF-8.",)


def test_a_declared_encoding_reaches_a_harness_reader(lab):
    line = {"filtered_resps": [], "metrics": ["acc"], "acc": 1}
    log = "".join(json.dumps(line | {"doc_id": n}, ensure_ascii=False) + "\n" for n in "日本")
    results = lab.results(
        'kind = "rates"\nencoding = "shift_jis"', {"samples_q.jsonl": log.encode("shift_jis")}
    )
    episodes = results.read(load_kind("rates").tables[0])
    assert set(episodes["task"]) == {"q/日", "q/本"}


def test_reading_plain_settings_loads_no_heavy_library(tmp_path):
    (tmp_path / "study.toml").write_text('kind = "rates"')
    script = (
        "import sys, pathlib; from evalplatform.inputs.studies import read_settings_document\n"
        "read_settings_document(pathlib.Path(sys.argv[1]))\n"
        "assert not {'bs4', 'duckdb', 'polars'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True)


@pytest.mark.parametrize("form", FORMS)
def test_totals_are_skipped_with_a_note_in_every_form(tmp_path, form):
    table = opened(tmp_path, saved_as(form, "id,dose\na,1.5\nb,2\nTotal,3.5\nSD,0.35\n"))
    found = table.read(text={"id": table.require("id", setting="id")})
    assert found["id"].to_list() == ["a", "b"]
    assert sum("sums up the rows above it, and was skipped" in note for note in table.notes) == 2


@pytest.mark.parametrize(
    ("rows", "kept", "noted"),
    [
        ("1,5\n2,6\nAverage:,9\n", 2, "was skipped"),
        ("add,1\nsub,0\nsum,1\n", 3, "was read as data"),
        ("add,1\nsub,1\nmean,1\n", 3, "was read as data"),
        ("total,1\npart,2\ntotal,3\n", 3, None),
        ("a,1\nb,2\ntotal recall,3\n", 3, None),
    ],
)
def test_a_row_is_skipped_only_where_its_cells_show_a_summary(tmp_path, rows, kept, noted):
    table = opened(tmp_path, "id,dose\n" + rows)
    assert table.read(numbers={"dose": "dose"}).height == kept
    assert [noted in note for note in table.notes] == ([True] if noted else [])


def test_punctuation_that_has_a_meaning_raises_no_doubt():
    for common, rare in (("12", "1.2"), ("1", "-1"), ("C", "C#"), ("A", "A+"), ("t-1-2", "t-12")):
        assert settle_ids(pl.DataFrame({"id": [common] * 9 + [rare]}), ["id"], None)[1] == []
    slipped = pl.DataFrame({"id": ["a"] * 9 + ["a.", " a"]})
    assert len(settle_ids(slipped, ["id"], None)[1]) == 2
    assert settle_ids(slipped, ["id"], "exact")[1] == []


def test_the_widest_table_is_read_and_a_wider_one_refused(tmp_path):
    def table(width):
        return ",".join(["id", "dose", *map("c{}".format, range(width - 2))]) + "\n" + "1," * width

    widest = opened(tmp_path, table(limits.MAX_COLUMNS)[:-1] + "\n")
    assert widest.read(numbers={"dose": widest.require("DOSE", setting="d")})["dose"].item() == 1
    with pytest.raises(InputError, match="over 50,000 columns"):
        opened(tmp_path, table(limits.MAX_COLUMNS + 1))


def test_pass_is_true_only_of_an_attempt():
    assert [truth_of(word) for word in (" Yes", "0.0", "T", "pass")] == [True, False, True, None]
    assert truth_of("Pass", of_attempt=True) is True


def test_a_yes_that_is_declared_a_failure_leaves_the_other_words_alone(lab):
    table = RATES.replace("fail", "yes")
    settings = 'kind = "rates"\n[measures.outcome]\nfailure = ["yes"]'
    episodes = lab.results(settings, {"a.csv": table}).read(load_kind("rates").tables[0])
    assert episodes["outcome"].to_list() == ["failure"] * 2 + ["success"] * 4
