"""What each release stored still opens, and what it offered is still there. See `pin.py`."""

import json
import shutil
from pathlib import Path

import duckdb
import pytest

from evalplatform.pipeline.kinds import KIND_NAMES
from tests.releases.surface import breaks, public_surface
from tests.support import ROOT, Lab

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/surface.json"))
pytestmark = [
    pytest.mark.slow,
    pytest.mark.usefixtures("shared_work"),
    pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name),
]
ANNOUNCED_BREAKS = {
    "setting kinetics / coverage / replicates no longer has ['2000']": "the other laws keep 2,000",
    """setting kinetics / replicates no longer has ["'technical'"]""": '`"technical"` keeps',
    "setting rates / coverage / replicates no longer has ['2000']": "replicates = 2000",
}
"""Each with its upgrade step."""


def unpack(release, folder):
    shutil.unpack_archive(release / "workspace.tar.xz", folder)
    return Lab(folder / "workspace")


def lost_rows(lab, schema):
    """By table, how many of the rows that the release showed are no longer there as they were."""
    lab.sql("SELECT 1")
    with duckdb.connect(lab.workspace.database.resolve(), read_only=True) as db:
        db.execute(f"ATTACH '{lab.root / 'as-released.duckdb'}' AS released (READ_ONLY)")
        tables = db.execute(
            "SELECT table_name, string_agg('\"' || column_name || '\"') FROM duckdb_columns() "
            "WHERE database_name = 'released' AND schema_name = ? AND NOT internal GROUP BY 1",
            [schema],
        ).fetchall()
        assert len(tables) > 40
        counts = {
            table: db.sql(
                f"SELECT {columns} FROM released.{schema}.{table} "
                f"EXCEPT ALL SELECT {columns} FROM {schema}.{table}"
            ).shape[0]
            for table, columns in tables
        }
    return {table: lost for table, lost in counts.items() if lost}


def test_the_warehouse_opens_whole(release, tmp_path):
    lab = unpack(release, tmp_path)
    assert lost_rows(lab, "main") == {}
    assert lost_rows(lab, "history") == {}
    assert lab.sql("SELECT count(DISTINCT kind) FROM studies WHERE status = 'ok'").item() == 5
    assert "Km" in lab.page("kinetics-puromycin")


@pytest.mark.parametrize("commands", [("run", "verify"), ("verify", "run")], ids="-".join)
def test_run_and_verify_pass_and_lose_nothing(release, tmp_path, commands):
    lab = unpack(release, tmp_path)
    campaign = (
        "FROM materialisations WHERE study = 'hazards-campaign' AND asset = 'hazard_campaign'"
    )
    studies = lab.sql("FROM studies").height
    released_page = lab.page("experiments-darwin-maize")
    recorded_in = lab.sql(campaign)["run_id"].item()
    for command in commands:
        lab.cli(command)
    assert lab.cli("run").stdout.count(", unchanged)") == studies
    assert lab.sql("FROM history.oracle_drift WHERE is_drift").is_empty()
    assert lab.sql(campaign)["run_id"].item() == recorded_in
    assert lost_rows(lab, "history") == {}
    answering = lab.sql("SELECT DISTINCT kind FROM answers JOIN studies USING (study) ORDER BY 1")
    assert answering["kind"].to_list() == list(KIND_NAMES)
    assert lab.sql("FROM kept_for_good WHERE label = 'submitted'").height == studies
    assert (
        lab.page("experiments-darwin-maize/submitted")
        == released_page
        != lab.page("experiments-darwin-maize")
    )


def test_the_surface_breaks_only_as_the_changelog_says(release, tmp_path):
    lab = unpack(release, tmp_path)
    lab.sql("SELECT 1")
    released = json.loads((release / "surface.json").read_text())
    assert breaks(released, public_surface(lab.workspace.database)) == list(ANNOUNCED_BREAKS)
    changelog = (ROOT / "CHANGELOG.md").read_text("utf-8")
    assert [step for step in ANNOUNCED_BREAKS.values() if step not in changelog] == []


@pytest.mark.parametrize(
    ("name", "facts", "complaint"),
    [
        ("command run / --force", None, "is gone"),
        ("table main.rate_arms / failure", ["DOUBLE"], "no longer has ['BIGINT']"),
        ("setting rates / level", ["0.9"], "no longer has ['0.95']"),
        ("python evalplatform.rates.intervals / new", ["required"], "is newly required"),
    ],
)
def test_a_break_would_be_noticed(release, name, facts, complaint):
    released = json.loads((release / "surface.json").read_text())
    present = {key: value for key, value in (released | {name: facts}).items() if value is not None}
    assert breaks(released, present) == [f"{name} {complaint}"]
