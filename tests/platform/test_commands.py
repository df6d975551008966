import csv
import io
import shutil
import subprocess
import sys

import duckdb
import pytest

from evalplatform.engine.provenance import cpu_class
from tests.platform.studies import SETTINGS, episodes, write_study

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("shared_work")]
GATE = '[[gates]]\nname = "strict"\narm = "new"\nmax_high = 0.1\n'


def test_one_bad_study_stops_no_other_and_exit_codes_tell_why(lab):
    write_study(lab, "gated", extra=GATE)
    lab.write("bad-data", SETTINGS, {"episodes.csv": "task,arm,outcome\nt,old,maybe\n"})
    lab.write("bad-kind", 'kind = "rate"')
    write_study(lab, "good")
    done = lab.cli("run", "--label", "first", expect=1)
    assert "reports/good/first/index.html" in done.stdout
    assert "episodes.csv, row 2" in done.stderr
    assert 'Did you mean "rates"?' in done.stderr
    studies = lab.sql("SELECT study, status, message IS NULL, stale FROM studies ORDER BY 1").rows()
    assert studies == [
        ("bad-data", "failed", False, False),
        ("bad-kind", "failed", False, False),
        ("gated", "ok", True, False),
        ("good", "ok", True, False),
    ]
    assert lab.sql("SELECT DISTINCT label FROM runs").item() == "first"
    assert "maybe" in (lab.root / "reports/index.html").read_text()
    assert "unchanged" in lab.cli("run", "gated", "data/good/").stdout
    assert "gate failed: strict" in lab.cli("run", "gated", "--strict", expect=3).stdout
    assert 'Did you mean "good"?' in lab.cli("run", "goood", expect=2).stderr
    lab.cli("run", "--no-such-flag", expect=2)


def test_light_commands_import_no_dagster(lab):
    write_study(lab)
    lab.compute("s")
    for arguments in (["--help"], ["sql", "FROM studies"], ["rates", "--input", "x"], ["run"]):
        command = [sys.executable, "-X", "importtime", "-m", "evalplatform", *arguments]
        imports = subprocess.run(command, cwd=lab.root, capture_output=True, text=True).stderr
        assert "evalplatform.cli" in imports
        assert " dagster" not in imports


def test_an_export_stands_alone(lab, tmp_path):
    write_study(lab)
    lab.compute("s")
    lab.cli("export", tmp_path / "all.duckdb", "--history")
    lab.cli("export", tmp_path / "all.duckdb", expect=2)
    shutil.copy(lab.workspace.database, tmp_path / "catalog.duckdb")
    shutil.rmtree(lab.root)
    with duckdb.connect(tmp_path / "all.duckdb") as db:
        assert db.sql("SELECT count(*) FROM episodes, history.rate_arms").fetchall() == [(64,)]
        undescribed = (
            "FROM duckdb_columns() WHERE schema_name = 'main' AND NOT internal AND comment IS NULL"
        )
        assert db.sql(undescribed).fetchall() == []
    with duckdb.connect(tmp_path / "catalog.duckdb") as db:
        assert db.sql(
            "SELECT format_version, failure FROM warehouse_format, rate_arms"
        ).fetchall() == [(1, 10), (1, 2)]


def test_users_text_stays_text(lab):
    arm = "=1+1<script>alert('$x^$')</script>\x1b[2J"
    name = "it's <b> & #1"
    table = episodes().replace(",new,", f",{arm},").replace("outcome", 'outcome,"a""b"')
    settings = 'title = "<img src=x>"\ncolumns.keep = [\'a"b\']' + SETTINGS
    lab.write(name, settings, {"e.csv": table})
    assert "\x1b" not in lab.cli("run").stdout
    for page in (lab.page(name), (lab.root / "reports/index.html").read_text()):
        assert page.count("<script") == 1  # the page's own
        assert "<img src=x" not in page
        assert "&lt;script&gt;" in page
    figures = list((lab.root / "reports" / name / "figures").iterdir())
    assert len(figures) == 2
    assert all("<script" not in figure.read_text() for figure in figures)
    query = 'SELECT DISTINCT study, arm, -1 AS n, "a""b" FROM episodes WHERE arm != \'old\''
    assert lab.cli_sql(query) == [{"study": name, "arm": arm, "n": -1, 'a"b': None}]
    rows = list(csv.reader(io.StringIO(lab.cli("sql", query, "--format", "csv").stdout)))
    assert rows[1] == [name, "'" + arm, "-1", ""]


def test_add_never_overwrites_and_init_keeps_what_exists(lab, tmp_path):
    (tmp_path / "é [1].csv").write_text(episodes())
    assert "32 episodes in 4 tasks" in lab.cli("add", tmp_path / "é [1].csv", "--name", "s").stdout
    drafted = (lab.root / "data/s/study.toml").read_text()
    assert "exists" in lab.cli("add", tmp_path / "é [1].csv", "--name", "s", expect=1).stderr
    lab.cli("add", tmp_path / "é [1].csv", "--name", "../up", expect=2)
    lab.cli("init", ".")
    assert (lab.root / "data/s/study.toml").read_text() == drafted
    assert "name a baseline" in lab.compute("s")["headline"]


def test_cpu_classes():
    v2 = {"cx16", "lahf_lm", "popcnt", "sse4_1", "sse4_2", "ssse3"}
    assert cpu_class("x86_64", v2 | {"avx2", "avx512f"}) == "x86-64-v2"
    assert cpu_class("x86_64", set()) == "x86-64"
    assert cpu_class("arm64", set()) == "arm64"
