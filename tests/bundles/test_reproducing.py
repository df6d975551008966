"""What `reproduce` says of a bundle that is intact, edited, or from another release."""

import hashlib
import io
import itertools
import json
import os
import shutil
import subprocess
from pathlib import Path

import polars as pl
import pytest

from evalplatform.engine import verification
from evalplatform.errors import InputError
from tests.bundles.zips import bundled, edit_record, members, readable, reproduced, rewrite
from tests.platform import sums
from tests.support import EXAMPLES, Lab

INPUT = "workspace/data/s/a.csv"


@pytest.fixture
def lab(tmp_path, monkeypatch):
    """With the published study `s`, whose total is 6."""
    monkeypatch.setattr(verification, "all_kinds", list)
    made = Lab(tmp_path / "workspace")
    with sums.installed():
        sums.write_sums(made)
        made.compute("s")
        yield made


def test_a_bundle_reproduces_without_its_workspace(lab, capsys):
    target = bundled(lab)
    assert "a.csv (8 bytes)" in capsys.readouterr().out
    assert members(target)[INPUT] == b"n\n1\n2\n3\n"
    shutil.rmtree(lab.root)
    code, printed = reproduced(capsys, target)
    assert code == 0
    assert printed.splitlines() == [
        "s · evidence undeclared, computed anew:",
        "  It is 6.",
        "  1 gate passed.",
        "Reproduced: every value in 2 tables agrees with the bundle's.",
    ]
    assert list(target.parent.iterdir()) == [target]


@pytest.mark.parametrize(
    ("changes", "why"),
    [
        ({INPUT: "n\n1\n2\n4\n"}, 'The input "a.csv" was edited.'),
        ({"workspace/data/s/b.csv": "n\n1\n"}, 'The input "b.csv" was added.'),
        ({"workspace/data/s/study.toml": 'kind = "sums"\nfactor = 2'}, "study.toml were edited"),
    ],
)
def test_an_edit_is_named_with_what_it_moved(lab, capsys, changes, why):
    rewrite(target := bundled(lab), changes)
    code, printed = reproduced(capsys, target)
    assert code == 1
    assert "sums_totals.total, row 1: 6 became" in printed
    assert why in printed and "Drift" not in printed


def test_a_gate_that_fails_is_told_though_it_reproduces(lab, capsys):
    sums.write_sums(lab, extra="limit = 5")
    lab.compute("s")
    code, printed = reproduced(capsys, bundled(lab))
    assert code == 0 and "gate failed: within: It is 6." in printed


def test_an_edit_that_moves_nothing_is_only_noted(lab, capsys):
    rewrite(target := bundled(lab), {INPUT: "n\r\n1\r\n2\r\n3\r\n"})
    code, printed = reproduced(capsys, target)
    assert code == 0
    assert 'note: The input "a.csv" was edited. No number moved with it.' in printed


@pytest.mark.parametrize(
    ("release", "same_version", "why"),
    [
        ({"total_offset": 1}, True, "Drift: the inputs, settings, versions and CPU class"),
        ({"total_offset": 1}, False, "Other versions or hardware: code "),
        ({"total_offset": 1, "add_corrections": ("It was one short.",)}, False, "one short."),
        ({"limit_offset": -99}, True, "name = within: gate passed became gate failed"),
    ],
)
def test_other_code_is_told_from_drift(lab, capsys, monkeypatch, release, same_version, why):
    if same_version:
        monkeypatch.setattr(sums, "_versions", itertools.repeat(0))
        sums.release()
    target = bundled(lab)
    sums.release(**release)
    code, printed = reproduced(capsys, target)
    assert (code, why in printed) == (1, True), printed


def test_a_later_release_names_what_it_cannot_compare(lab, capsys):
    target = bundled(lab)
    sums.release(has_largest=True, has_counts=True, words="The total is")
    code, printed = reproduced(capsys, target)
    assert code == 0
    assert "lacks them: sums_totals.largest and sums_counts." in printed


def test_other_libraries_are_named(lab, capsys):
    target = bundled(lab)
    edit_record(target, lambda record: record["provenance"].update(numpy="1.0"))
    rewrite(target, {"requirements.txt": "pydantic==0.1\n"})
    code, printed = reproduced(capsys, target)
    assert code == 0 and "numpy 1.0 to " in printed and "pydantic 0.1 to " in printed


def as_if_totals_were_left_out(record):
    record["left_out_tables"] = list(record["steps"].pop("add")["tables"])


def with_totals(target, change):
    rows = change(pl.read_parquet(io.BytesIO(members(target)["results/sums_totals.parquet"])))
    rows.write_parquet(written := io.BytesIO())
    rewrite(target, {"results/sums_totals.parquet": written.getvalue()})


@pytest.mark.parametrize(
    ("tamper", "said"),
    [
        (lambda t: with_totals(t, lambda rows: rows.with_columns(total=7)), "7 became 6"),
        (lambda t: with_totals(t, lambda rows: rows.drop("total")), "sums_totals.total"),
        (lambda t: edit_record(t, lambda r: r["steps"].pop("add")), "sums_totals.(table)"),
        (lambda t: edit_record(t, as_if_totals_were_left_out), "sums_totals.(table)"),
        (lambda t: rewrite(t, {"report/index.html": "It is 7."}), "The report was edited"),
    ],
)
def test_edited_results_never_pass(lab, capsys, tamper, said):
    tamper(target := bundled(lab))
    code, printed = reproduced(capsys, target)
    assert (code, said in printed) == (1, True), printed


def test_a_left_out_input_is_named_by_its_hash_and_takes_its_rows_along(lab, capsys, tmp_path):
    sums.write_sums(lab, numbers=(1, 2, 8675309))
    lab.compute("s")
    content = (lab.root / "data/s/a.csv").read_bytes()
    sha256 = hashlib.sha256(content).hexdigest()
    target = bundled(lab, leave_out=["*.csv"])
    assert f"a.csv (SHA-256 {sha256})" in capsys.readouterr().out
    assert not any("8675309" in readable(*member) for member in members(target).items())
    with pytest.raises(InputError, match=f"left out .*{sha256}.*--inputs"):
        reproduced(capsys, target)
    (tmp_path / "received").mkdir()
    (tmp_path / "received/renamed.txt").write_bytes(content)
    code, printed = reproduced(capsys, target, tmp_path / "received")
    assert code == 0 and "since the author left them out: sums_rows" in printed


def test_a_slip_in_what_to_leave_out_sends_nothing(lab):
    with pytest.raises(InputError, match=r'no input matches "A\.csv"\. Did you mean "a\.csv"'):
        bundled(lab, leave_out=["A.csv"])
    assert list(lab.root.parent.iterdir()) == [lab.root]


def test_only_current_results_are_bundled(lab):
    sums.write_sums(lab, numbers=(1, 2))
    with pytest.raises(InputError, match="evalplatform run"):
        bundled(lab)


def test_results_that_have_drifted_are_not_bundled(lab):
    sums.release(total_offset=1)
    with pytest.raises(InputError, match=r"6 became 7.*evalplatform verify"):
        bundled(lab)


def test_a_recording_is_used_and_never_made_again(lab, capsys):
    sums.release(observes=True)
    target = bundled(lab)
    sums.release(observes=True, read_offset=10)
    assert reproduced(capsys, target)[0] == 0
    edit_record(target, lambda record: record["steps"].pop("load"))
    with pytest.raises(InputError, match="would have to record anew"):
        reproduced(capsys, target)


def test_a_bundle_that_was_zipped_again_in_its_folder_reproduces(lab, capsys):
    files = members(target := bundled(lab))
    rewrite(target, dict.fromkeys(files) | {f"s/{name}": files[name] for name in files})
    assert reproduced(capsys, target)[0] == 0


@pytest.mark.slow
@pytest.mark.needs("uv")
def test_a_public_validator_accepts_the_crate(lab, tmp_path):
    lab.write("s", 'kind = "sums"\ntitle = "Sums"', {"später #1 100%.csv": "n\n4\n"})
    lab.compute("s")
    whole = shutil.copy(bundled(lab), tmp_path / "whole.zip")
    partial = shutil.copy(bundled(lab, leave_out=["a.csv"]), tmp_path / "partial.zip")
    metadata = json.loads(members(broken := bundled(lab))["ro-crate-metadata.json"])
    del metadata["@graph"][1]["datePublished"]
    rewrite(broken, {"ro-crate-metadata.json": json.dumps(metadata)})
    script = Path(__file__).with_name("validate_crate.py")
    command = [os.environ.get("UV", "uv"), "run", "-q", "--script", script, whole, partial, broken]
    *accepted, refused = json.loads(subprocess.check_output(command))
    assert accepted == [{"passed": True, "issues": [], "name": "Sums"}] * 2
    assert not refused["passed"]


@pytest.mark.slow
@pytest.mark.parametrize("study", sorted(p.parent.name for p in EXAMPLES.glob("*/study.toml")))
def test_every_example_reproduces(examples_run, capsys, study):
    examples, _ = examples_run
    code, printed = reproduced(capsys, bundled(examples, study))
    headline = examples.sql(f"SELECT headline FROM studies WHERE study = '{study}'").item()
    assert code == 0 and "note:" not in printed
    assert " ".join(headline.split()) in " ".join(printed.split())


def test_a_bundle_of_format_1_still_reproduces(capsys):
    """It stands for those that users have sent. Never write it again."""
    code, printed = reproduced(capsys, Path(__file__).with_name("format-1.zip"))
    assert code == 0 and "20.2 against 17.6 inches" in printed
