"""A bundle is a stranger's file: it reaches nothing outside its folder, and has limits."""

import stat
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalplatform.bundles.unpacking import stays_in_workspace
from evalplatform.errors import InputError
from evalplatform.inputs import limits
from tests.bundles.zips import bundled, edit_record, reproduced, rewrite
from tests.platform import sums
from tests.support import Lab

SETTINGS = "workspace/data/s/study.toml"


@pytest.fixture
def target(tmp_path):
    with sums.installed():
        sums.write_sums(lab := Lab(tmp_path / "workspace"))
        lab.compute("s")
        yield bundled(lab)


@pytest.mark.parametrize("name", ["../out.txt", "a/../../out.txt", "{}/out.txt", "C:/x", "..\\x"])
def test_no_file_is_written_outside(target, capsys, tmp_path, name):
    rewrite(target, {name.format(tmp_path): "text"})
    with pytest.raises(InputError, match="outside the bundle's folder"):
        reproduced(capsys, target)
    assert not (tmp_path / "out.txt").exists()


def test_links_and_repeated_names_are_refused(target, capsys, tmp_path):
    intact = target.read_bytes()
    link = zipfile.ZipInfo("workspace/data/s/b.csv")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    for member, cause in ((link, "is a link"), ("workspace/data/s/./a.csv", "is there twice")):
        target.write_bytes(intact)
        with zipfile.ZipFile(target, "a") as archive:
            archive.writestr(member, str(tmp_path / "workspace/data/s/a.csv"))
        with pytest.raises(InputError, match=cause):
            reproduced(capsys, target)


@pytest.mark.parametrize("path", ["{}/workspace/data/s/a.csv", "../../../x.csv", "**/../../../x"])
def test_settings_name_no_file_outside(target, capsys, tmp_path, path):
    rewrite(target, {SETTINGS: f'kind = "sums"\nfiles = ["{path.format(tmp_path)}"]'})
    with pytest.raises(InputError, match="outside the bundle"):
        reproduced(capsys, target)


@given(st.lists(st.sampled_from(["..", "a", "."]), max_size=8))
def test_a_path_stays_inside_only_if_each_of_its_steps_does(parts):
    walked = ["data", "study"]
    is_inside = True
    for part in (part for part in parts if part != "."):
        is_inside &= part != ".." or bool(walked)
        walked = walked[:-1] if part == ".." else [*walked, part]
    assert stays_in_workspace("/".join(parts)) == is_inside


def result_named(name):
    return lambda record: record["steps"]["add"]["tables"]["sums_totals"][0].update(name=name)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda record: record.update(study="../.."), "can't have this name"),
        (result_named("../../x.parquet"), "evalplatform.json is damaged"),
        (result_named("absent.parquet"), "missing or damaged"),
        (
            lambda r: r["inputs"][0].update(name="../../../x", is_left_out=True),
            "outside the bundle",
        ),
        (lambda record: record.update(format=2), "Upgrade evalplatform"),
        (lambda record: record.update(steps={}), "no results to compare"),
        (lambda record: record.clear(), "evalplatform.json is damaged"),
    ],
)
def test_the_record_is_not_taken_on_trust(target, capsys, edit, cause):
    edit_record(target, edit)
    with pytest.raises(InputError, match=cause):
        reproduced(capsys, target)


@pytest.mark.parametrize(
    ("limit", "value", "cause"),
    [
        ("MAX_BUNDLE_FILES", 3, "over 3 files"),
        ("MAX_BUNDLE_BYTES", 1000, "unpacks to more than"),
        ("MAX_BUNDLE_TABLE_ROWS", 0, "sums_totals has over 0 rows"),
        ("MAX_RECORD_BYTES", 10, "over the limit"),
    ],
)
def test_each_limit_refuses(target, capsys, monkeypatch, limit, value, cause):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(InputError, match=cause):
        reproduced(capsys, target)


def test_a_file_that_expands_beyond_real_data_is_refused(target, capsys, monkeypatch):
    monkeypatch.setattr(limits, "EXPANSION_ALLOWANCE_BYTES", limits.MIB)
    rewrite(target, {"zeros": bytes(64 * limits.MIB)})
    with pytest.raises(InputError, match="the limit for its size"):
        reproduced(capsys, target)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:-99]), "damaged, cut off"),
        (lambda path: rewrite(path, {"evalplatform.json": None}), "is no bundle"),
        (lambda path: rewrite(path, {SETTINGS: None}), "study.toml: it can't be read"),
        (lambda path: path.unlink(), "can't be read"),
    ],
)
def test_a_broken_file_gets_a_clear_error(target, capsys, damage, cause):
    damage(target)
    with pytest.raises(InputError, match=cause):
        reproduced(capsys, target)
