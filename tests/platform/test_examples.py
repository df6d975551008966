"""Every example gives the same tables however it is saved and wherever it is computed."""

import shutil

import numpy as np
import pytest

from evalplatform.engine.study import StudyPlan
from evalplatform.pipeline.kinds import load_kind
from tests.forms import FORMS, saved_as
from tests.shared_work.sitecustomize import FOLDER_VARIABLE
from tests.support import EXAMPLES, Lab

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("shared_work")]
NAMES = sorted(path.parent.name for path in EXAMPLES.glob("*/study.toml"))
WITH_TABLES = [name for name in NAMES if list((EXAMPLES / name).rglob("*.csv"))]


def copied(lab, name):
    return shutil.copytree(EXAMPLES / name, lab.root / "data" / name)


def tables_of(results):
    return {table.name: results.read(table) for table in load_kind(results.settings.kind).tables}


def assert_same_tables(found, expected, what, but=()):
    for name, rows in expected.items():
        assert found[name].drop(but, strict=False).equals(rows.drop(but, strict=False)), (
            what,
            name,
        )


@pytest.mark.parametrize("name", NAMES)
def test_one_thread_and_two_give_identical_tables(lab, name):
    copied(lab, name)
    one = tables_of(lab.compute(name, report=False))
    two = tables_of(lab.compute(name, report=False, reuse=False, threads=2))
    assert_same_tables(two, one, "two threads")
    assert (
        name not in WITH_TABLES or StudyPlan.load(EXAMPLES / name).settings.evidence != "undeclared"
    )


@pytest.mark.parametrize("name", WITH_TABLES)
def test_every_form_of_its_tables_gives_the_same_results(tmp_path, name):
    lab = Lab(tmp_path / "dossier d'été")
    folder = copied(lab, name)
    clean = {path: path.read_text(encoding="utf-8") for path in folder.rglob("*.csv")}
    expected = tables_of(lab.compute(name, report=False))
    for form in FORMS:
        for path, text in clean.items():
            path.write_bytes(saved_as(form, text))
        found = tables_of(lab.compute(name, report=False))
        # Title rows move the row numbers, and empty rows are rightly counted.
        assert_same_tables(found, expected, form, but=["source_row", "other_rows"])


def test_all_run_and_then_verify_without_the_wider_simd_paths(examples_run):
    lab, printed = examples_run
    for name in NAMES:
        assert f"reports/{name}/index.html" in printed
        assert "What this result does not show" in lab.page(name)
    (simd,) = lab.sql("SELECT DISTINCT simd FROM materialisations")["simd"]
    wider = np.show_config(mode="dicts")["SIMD Extensions"].get("found", [])
    # The oracles too must hold on the narrower paths, so this rebuild shares no work.
    variables = {"NPY_DISABLE_CPU_FEATURES": " ".join(wider), FOLDER_VARIABLE: ""}
    lab.cli("verify", "--threads", "1", env=variables)
    checks = lab.sql("FROM oracle_checks")
    assert set(checks.filter(passed=True)["study"].drop_nulls()) == set(NAMES)
    assert set(checks["simd"][0].split()) == set(simd.split()) - set(wider)
