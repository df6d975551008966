"""Reports, exports and bundles tell nothing of the author's machine, or of withdrawn rows."""

import json
import tomllib
import zipfile

import duckdb
import pytest

from evalplatform.cli.export import export
from evalplatform.engine import public_settings
from evalplatform.engine.study import StudyPlan
from evalplatform.errors import InputError
from evalplatform.warehouse.privacy import Redaction
from evalplatform.workspace import Workspace
from tests.bundles.zips import bundled, members, readable, reproduced
from tests.support import Lab

USER = "o'user_é"
OUTCOMES = ("success", "failure")


def rows(arms=("old", "new"), tasks=("stack", "pour", "wipe")):
    lines = [
        f"{task},{arm},{OUTCOMES[(n + m) % 2]}"
        for n, task in enumerate(tasks)
        for m, arm in enumerate(arms)
    ]
    return "\n".join(["task,arm,outcome", *lines, ""])


@pytest.fixture
def home(tmp_path, monkeypatch):
    (folder := tmp_path / "home" / USER).mkdir(parents=True)
    monkeypatch.setenv("HOME", str(folder))
    return folder


@pytest.fixture
def lab(home):
    return Lab(home / "project")


def exported_text(lab, *, history=False):
    export(target := lab.root / "all.duckdb", lab.root, force=True, history=history)
    with duckdb.connect(target) as db:
        tables = db.sql("SELECT schema_name || '.' || table_name FROM duckdb_tables()").fetchall()
        return repr({table: db.sql(f"FROM {table}").fetchall() for (table,) in tables})


def all_that_is_sent(lab):
    export(lab.root / "all.xlsx", lab.root, force=True)
    with zipfile.ZipFile(lab.root / "all.xlsx") as workbook:
        sent = {f"xlsx {name}": workbook.read(name).decode() for name in workbook.namelist()}
    pages = (path for path in lab.workspace.reports.rglob("*") if path.is_file())
    sent |= {str(path): readable(path.name, path.read_bytes()) for path in pages}
    return sent | {"export": exported_text(lab, history=True)}


def assert_private(sent, tmp_path):
    assert [name for name, text in sent.items() if "user_" in text or tmp_path.name in text] == []


@pytest.mark.parametrize(
    ("place", "in_bundle"),
    [
        (f"home/{USER}/runs.csv", "elsewhere/runs.csv"),
        (f"home/{USER}/a client/runs.csv", "elsewhere/runs.csv"),
        (f"scratch/{USER}/runs.csv", "elsewhere/runs.csv"),
        (f"home/{USER}/project/raw/runs.csv", "raw/runs.csv"),
        (f"home/{USER}/project/data/s/runs.csv", "data/s/runs.csv"),
    ],
)
def test_an_input_keeps_its_name_and_loses_its_folders(lab, tmp_path, capsys, place, in_bundle):
    (path := tmp_path / place).parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(rows(tasks=("stäck", "pour")).encode("cp1252"))  # a note then names the file
    lab.write("s", f'kind = "rates"\n# From {path}\nfiles = ["{path}"]')
    lab.compute("s", label="paper")
    files = members(target := bundled(lab))
    assert files[f"workspace/{in_bundle}"] == path.read_bytes()
    assert b"From " not in files["workspace/data/s/study.toml"]
    assert_private(all_that_is_sent(lab) | {n: readable(n, files[n]) for n in files}, tmp_path)
    assert "runs.csv" in lab.page("s") and "From " not in lab.page("s")
    path.unlink()
    assert reproduced(capsys, target)[0] == 0


@pytest.mark.parametrize("arms", [("old", "new"), ("only",)])
def test_a_folder_that_names_an_arm_is_kept(lab, tmp_path, capsys, arms):
    sources = ""
    for arm in arms:
        (folder := tmp_path / "logs" / arm).mkdir(parents=True)
        (folder / "runs.csv").write_text("task,outcome\nstack,success\npour,failure\n")
        sources += f'[[sources]]\npath = "{folder}/runs.csv"\npath_pattern = "{{arm}}/runs.csv"\n'
    lab.write("s", f'kind = "rates"\n{sources}')
    lab.compute("s")
    files = members(target := bundled(lab))
    inputs = {name for name in files if name.endswith("runs.csv")}
    assert inputs == {f"workspace/elsewhere/{arm}/runs.csv" for arm in arms}
    assert reproduced(capsys, target)[0] == 0


def test_files_of_one_name_are_not_labelled_by_their_paths(lab, tmp_path, capsys):
    paths = [tmp_path / disk / USER / "out/results.json" for disk in ("home", "scratch")]
    for path in paths:
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps({"stack": True, "pour": path == paths[0]}))
    lab.add("s", *paths)
    lab.compute("s")
    assert lab.sql("SELECT arm FROM rate_arms ORDER BY 1")["arm"].to_list() == ["home", "scratch"]
    files = members(target := bundled(lab))
    assert_private(all_that_is_sent(lab) | {n: readable(n, files[n]) for n in files}, tmp_path)
    assert reproduced(capsys, target)[0] == 0


def test_an_export_without_a_files_name_sends_nothing(lab):
    lab.write("s", 'kind = "rates"', {"runs.csv": rows()})
    assert "evalplatform export s.xlsx s" in lab.cli("export", "s", expect=2).stderr


def test_a_failure_names_no_folder_on_the_index_or_in_an_export(lab, tmp_path):
    (path := tmp_path / "runs.csv").write_text("task,arm\n")
    lab.write("s", f'kind = "rates"\nfiles = ["{path}"]')
    with pytest.raises(InputError, match=str(path)):
        lab.compute("s")
    assert "…/runs.csv" in (lab.workspace.reports / "index.html").read_text("utf-8")
    assert_private(all_that_is_sent(lab), tmp_path)


@pytest.mark.parametrize("disk", ["home", "scratch"])
def test_a_path_in_the_data_is_hidden_or_else_named(lab, tmp_path, capsys, disk):
    old, new = (f"{tmp_path}/{disk}/{USER}/{name}" for name in ("a", "project/b"))
    lab.write("s", f'kind = "rates"\narms.baseline = "{old}"', {"runs.csv": rows((old, new))})
    lab.compute("s")
    assert "~/a" in lab.page("s")
    assert_private(all_that_is_sent(lab), tmp_path)
    target = bundled(lab)
    assert "names one of your folders" in capsys.readouterr().err
    assert reproduced(capsys, target)[0] == 0
    with pytest.raises(InputError, match="would name one of your folders"):
        bundled(lab, leave_out=["runs.csv"])


def test_an_export_has_withdrawn_rows_only_with_its_history(lab, capsys):
    lab.write("s", 'kind = "rates"', {"runs.csv": rows(tasks=("stack", "withdrawn", "pour"))})
    lab.compute("s", label="first")
    lab.write("s", 'kind = "rates"', {"runs.csv": rows(tasks=("stack", "pour", "wipe"))})
    assert "withdrawn" in exported_text(lab)
    assert "s has changed or failed since" in capsys.readouterr().err
    lab.compute("s")
    assert "withdrawn" in str(lab.sql("FROM oracle_drift").rows())
    assert "wipe" in exported_text(lab) and "withdrawn" not in exported_text(lab)
    assert b"withdrawn" not in (lab.root / "all.duckdb").read_bytes()
    assert "withdrawn" in exported_text(lab, history=True)
    export(lab.root / "all.xlsx", lab.root)
    assert not any(b"withdrawn" in content for content in members(lab.root / "all.xlsx").values())


def test_a_campaigns_host_and_secrets_are_hidden(lab):
    settings = """
        kind = "hazards"
        catalogue = "hazards.yaml"
        [campaign]
        adapter = "mine"
        tasks = ["reach"]
        seeds = 2
        options = { host = "gpu-box", port = 8000, model = { api_key = "s3cret", size = 7 } }"""
    plan = StudyPlan.load(lab.write("s", settings))
    for write in (public_settings.as_written, public_settings.runnable):
        options = tomllib.loads(write(plan, str))["campaign"]["options"]
        assert options == {
            "host": "hidden",
            "port": 8000,
            "model": {"api_key": "hidden", "size": 7},
        }


@pytest.mark.parametrize(
    ("root", "patterns", "text", "shown"),
    [
        ("/code", [], "<code>x</code> /code/a.csv /codes/b", "<code>x</code> ../../a.csv /codes/b"),
        ("/w", ["/data/a.csv"], "/data/a.csv ../data/a.csv", "../../elsewhere/a.csv ../data/a.csv"),
        ("/w", ["/a.csv"], "/a.csv and/or /b", "../../elsewhere/a.csv and/or /b"),
        ("/w", ["/d/x/*/r.csv"], "/d/x/old/r.csv", "../../elsewhere/old/r.csv"),
        ("/w", ["../../../d/a.csv"], "../../../d/a.csv", "../../elsewhere/a.csv"),
        ("/w", [], f"/scratch/{USER}/m suite/{USER}/m", f"~/m suite/{USER}/m"),
        ("/w", [], f"out/__home__{USER}__m/r.json", "out/~__m/r.json"),
        ("/w", ["/d/a", "/e/a"], "/d/a /e/a", "../../elsewhere/a ../../elsewhere-2/a"),
    ],
)
def test_only_whole_folders_are_replaced(home, root, patterns, text, shown):
    assert Redaction.of_inputs(Workspace.at(root), patterns)(text) == shown


def test_an_excluded_participants_messages_are_in_no_export(lab):
    rows = "".join(f"{who},1,{time},1,1,{who} said so\n" for who in "ab" for time in range(3))
    settings = """
        kind = "gaze"
        columns.message = "note"
        exclude = [{ where = { participant = "b" }, reason = "withdrew" }]"""
    lab.write("s", settings, {"s.csv": f"participant,trial,timestamp,x,y,note\n{rows}"})
    lab.compute("s")
    assert "a said so" in (text := exported_text(lab)) and "b said so" not in text
