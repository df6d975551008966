"""What is cited stays, damage stays in its study, and nothing unknown is deleted."""

import shutil

import pytest
import typer

from evalplatform.cli.release import release as release_label
from evalplatform.cli.run import run
from evalplatform.warehouse import retention, upkeep
from tests.platform.studies import verify
from tests.platform.sums import is_due, notices, write_sums
from tests.support import EXAMPLES

pytestmark = pytest.mark.slow
CITED = "SELECT label, total FROM history.sums_totals JOIN runs USING (study, run_id) ORDER BY ALL"
TOTALS = "SELECT study, total FROM sums_totals ORDER BY 1"


def publish(lab, *totals):
    for total in totals:
        write_sums(lab, numbers=[total])
        lab.compute("s")


def test_a_labelled_run_is_kept_until_it_is_released(summed, monkeypatch):
    monkeypatch.setattr(retention, "KEPT_RUNS", 2)
    monkeypatch.setattr(retention, "RETIRED_GRACE_SECONDS", 0)
    for label in ("submitted", "submitted", "accepted"):
        run(workspace=summed.root, label=label)
    published = "SELECT label FROM studies JOIN runs ON result_run_id = run_id"
    assert summed.sql(published).item() == "submitted"
    write_sums(summed, numbers=[7])
    summed.compute("s", label="revised")
    publish(summed, 8, 9, 10)
    recent = [(None, 9), (None, 10)]
    assert summed.sql(CITED).rows() == [("accepted", 6), ("revised", 7), ("submitted", 6), *recent]
    release_label("submitted", workspace=summed.root)
    release_label("revised", ["s"], summed.root)
    publish(summed, 11)
    assert summed.sql(CITED).rows() == [("accepted", 6), (None, 10), (None, 11)]
    with pytest.raises(typer.Exit):
        release_label("submitted", workspace=summed.root)


def spoil_the_middle(path):
    raw = path.read_bytes()
    path.write_bytes(raw[:4] + bytes(len(raw) - 8) + raw[-4:])


DAMAGES = {
    "emptied": lambda path: path.write_bytes(b""),
    "cut": lambda path: path.write_bytes(path.read_bytes()[:50]),
    "spoilt": spoil_the_middle,
    "deleted": lambda path: path.unlink(),
}


@pytest.mark.parametrize(
    ("table", "damage"),
    [*(("sums_rows", name) for name in DAMAGES), ("sums_totals", "spoilt"), ("checks", "emptied")],
)
def test_a_damaged_file_is_named_stops_no_other_study_and_heals(summed, table, damage):
    (stored,) = summed.workspace.warehouse.glob(f"studies/s/files/{table}-*")
    DAMAGES[damage](stored)
    write_sums(summed, "other", [50])
    summed.compute("other")
    assert "other" in summed.sql(f"FROM history.{table}")["study"]
    (status, message), other = summed.sql("SELECT status, message FROM studies ORDER BY 1").rows()
    assert (status, other) == ("failed", ("ok", None))
    assert stored.name in message
    assert summed.sql("SELECT study, file FROM damaged_files").rows() == [("s", stored.name)]
    assert is_due(summed)
    summed.compute("s")
    assert stored.name in notices(summed)
    assert summed.sql(TOTALS).rows() == [("other", 50), ("s", 6)]
    assert summed.sql("FROM damaged_files").is_empty()
    assert summed.sql(f"FROM history.{table} WHERE study = 's'")["run_id"].n_unique() == 2


def test_damaged_history_is_named_until_it_is_restored(summed, caplog):
    (stored,) = summed.workspace.warehouse.glob("studies/s/files/sums_totals-*")
    publish(summed, 7)
    backup = stored.read_bytes()
    stored.write_bytes(b"")
    assert summed.sql(CITED).rows() == [(None, 7)]
    assert stored.name in caplog.text
    assert not is_due(summed)
    assert verify(summed)["passed"].all()
    stored.write_bytes(backup)
    assert summed.sql(CITED).rows() == [(None, 6), (None, 7)]


def test_a_lost_report_and_a_damaged_rebuild_stop_nothing(summed):
    verify(summed)
    (rebuild,) = summed.workspace.warehouse.glob("oracles/*.parquet")
    spoil_the_middle(rebuild)
    for folder in (
        *summed.workspace.warehouse.glob("studies/s/files/report-*"),
        summed.root / "reports",
    ):
        shutil.rmtree(folder)
    assert is_due(summed)
    assert verify(summed)["passed"].all()
    assert "It is 6." in summed.page("s")
    assert summed.sql("SELECT file FROM damaged_files").item() == rebuild.name


@pytest.mark.parametrize("text", ["", '{"files": 1}'])
@pytest.mark.parametrize(
    "name",
    [
        *("warehouse/catalog.json", "warehouse/kinds.json", "warehouse/warehouse.duckdb"),
        *("warehouse/studies/s/staged/add.json", "warehouse/studies/s/running.json"),
        *("warehouse/studies/s/ledger.json", "reports/s/.copied.json"),
    ],
)
def test_a_damaged_record_is_made_again(summed, name, text):
    (summed.root / name).write_text(text)
    assert summed.sql(TOTALS).rows() == [("s", 6)]
    publish(summed, 7)
    assert summed.sql(CITED).rows() == [(None, 6), (None, 7)]
    assert "It is 7." in summed.page("s")


def test_a_missing_ledger_costs_no_history(summed):
    (summed.workspace.warehouse / "studies/s/ledger.json").unlink()
    publish(summed, 7)
    assert summed.sql(CITED).rows() == [(None, 6), (None, 7)]


def test_without_any_ledger_no_file_is_deleted(summed):
    publish(summed, 7)
    folder = summed.workspace.warehouse / "studies/s"
    files, backup = set((folder / "files").iterdir()), (folder / "ledger.json").read_bytes()
    for ledger in folder.glob("ledger*.json"):
        ledger.unlink()
    assert "ledger.json" in summed.sql("SELECT message FROM studies").item()
    assert not verify(summed)["passed"].all()
    publish(summed, 8)
    assert "restore the ledger" in notices(summed)
    publish(summed, 9, 10)
    assert files < set((folder / "files").iterdir())
    (folder / "ledger.json").write_bytes(backup)
    assert summed.sql(CITED).rows() == [(None, 6), (None, 7)]


def test_a_registered_plan_outlasts_a_change_of_kind(summed):
    folder = summed.root / "data/maize"
    shutil.copytree(EXAMPLES / "experiments-darwin-maize", folder)
    plan = (folder / "study.toml").read_text()
    summed.compute("maize")
    write_sums(summed, "maize", extra='files = "a.csv"')
    summed.compute("maize")
    (folder / "a.csv").unlink()
    (folder / "study.toml").write_text("level = 0.8\n" + plan)
    assert "plan_unchanged" in [check["name"] for check in summed.compute("maize")["failed_checks"]]


def test_a_catalog_that_was_updated_equals_one_built_anew(summed):
    for name in ("other", "gone"):
        write_sums(summed, name, [200])
        summed.compute(name, label="first")
    verify(summed)
    publish(summed, 7, 8)
    shutil.rmtree(summed.root / "data/gone")
    upkeep.withdraw_removed(summed.workspace)
    names = summed.sql(
        "SELECT table_schema || '.' || table_name AS name FROM information_schema.tables "
        "WHERE NOT regexp_matches(table_name, '^(rate|mm|gaze|hazard|experiment)_')"
    )["name"]
    updated = [summed.sql(f"FROM {name} ORDER BY ALL").rows() for name in names]
    upkeep.refresh(summed.workspace, force=True)
    assert [summed.sql(f"FROM {name} ORDER BY ALL").rows() for name in names] == updated
    assert sum(map(len, updated)) > 50
