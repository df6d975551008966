"""After any fault a reader sees whole old or whole new results, and the next run succeeds."""

import errno
import multiprocessing
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import Mock, patch

import duckdb
import pytest

from evalplatform import InputError
from evalplatform.cli.export import export
from evalplatform.cli.run import run
from evalplatform.rates.reading import loading
from evalplatform.resources.instance import open_instance
from evalplatform.warehouse import upkeep
from evalplatform.warehouse.store import StudyStore
from tests.platform.studies import episodes, write_study
from tests.shared_work.sitecustomize import FOLDER_VARIABLE
from tests.support import COMMAND, ROOT, SHARED, Lab

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("shared_work")]
# The failures of the arm "new", as five tables and the headline each have them.
AGREEMENT = """
SELECT (SELECT count(*) FROM episodes WHERE arm = 'new' AND outcome = 'failure'),
       (SELECT sum(failure) FROM rate_tasks WHERE arm = 'new'),
       (SELECT failure FROM rate_arms WHERE arm = 'new'),
       (SELECT round(16 * max(estimate)) FROM rate_intervals WHERE arm = 'new'),
       (SELECT round(8 * sum(value * probability)) FROM rate_distributions
        WHERE arm = 'new' AND baseline IS NULL),
       (SELECT round(16 - 0.16 * regexp_extract(headline, 'succeeds ([0-9.]+)%', 1)::DOUBLE)
        FROM studies)
"""


def failures_seen(lab):
    """As a plain DuckDB client sees them, with no command to mend anything first."""
    with duckdb.connect(lab.workspace.database.resolve(), read_only=True) as db:
        (seen,) = set(db.sql(AGREEMENT).fetchall()[0])
    return seen


def set_failures(lab, total):
    per_task = [total // 4 + (task < total % 4) for task in range(4)]
    (lab.root / "data/s/episodes.csv").write_text(episodes(per_task))


def test_sigkill_at_twenty_seeded_moments(lab):
    # Forked from a process that has done the imports, so that every kill lands in real work.
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["evalplatform.definitions", "matplotlib.figure"])

    def run_for(seconds):
        process = context.Process(target=run, kwargs={"workspace": lab.root})
        # Each run draws its own figures, or their lengths would differ and the kills bunch up.
        with patch.dict(os.environ, {FOLDER_VARIABLE: ""}):
            process.start()
        started = time.monotonic()
        process.join(seconds)
        process.kill()
        process.join()
        return process.exitcode, time.monotonic() - started

    write_study(lab)
    assert run_for(None)[0] == 0
    rng, old, kills = random.Random(9), 10, 0
    seconds = None
    for moment in range(21):
        new = 2 + (old + 3) % 13
        set_failures(lab, new)
        code, taken = run_for(seconds and seconds * (moment - rng.random()) / 20)
        # A run that got through says how long one takes under the machine's present load.
        seconds, kills = (taken, kills) if code == 0 else (seconds, kills + 1)
        assert failures_seen(lab) in (old, new)
        if moment % 2:
            assert lab.sql("SELECT status FROM studies").item() in ("ok", "failed")
        if moment % 5:
            lab.compute("s")
        else:
            assert run_for(None)[0] == 0
        assert failures_seen(lab) == new
        assert f"succeeds {100 - 6.25 * new:.0f}% of" in lab.page("s")
        old = new
    assert kills >= 10
    assert StudyStore.KILLED in lab.sql("SELECT message FROM runs")["message"]
    assert not list(lab.workspace.warehouse.rglob("*.tmp"))
    with open_instance(lab.workspace) as instance:
        assert "STARTED" not in {run.status.name for run in instance.get_runs()}


@pytest.mark.parametrize("threads", ["1", "2"])
def test_ctrl_c_stops_the_whole_command_quietly(lab, threads):
    for name in "abcdef":
        write_study(lab, name)
    command = [*COMMAND, "run", "--threads", threads]
    options = {"stderr": subprocess.PIPE, "text": True, "start_new_session": True}
    # A shell's background job ignores the signal, and so would its children.
    options["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, cwd=lab.root, **options) as process:
        while not list(lab.workspace.warehouse.glob("studies/*/staged")):
            assert process.poll() is None
            time.sleep(0.02)
        os.killpg(process.pid, signal.SIGINT)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == 130
    assert 1 <= lab.sql("SELECT count(*) FROM runs WHERE status = 'failed'").item() <= 2
    assert lab.sql("SELECT count(*) FROM runs").item() <= 2


def test_a_disk_that_fills_at_any_write(lab, monkeypatch):
    write_study(lab)
    lab.compute("s")
    writes, room = [], [10**6]

    def fsync(descriptor):
        writes.append(descriptor)
        if len(writes) > room[0]:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    set_failures(lab, 3)
    lab.compute("s", reuse=False)
    old, total = 3, len(writes)
    for allowed in [*range(0, total - 8, 3), *range(total - 8, total, 2)]:
        new = 2 + (old + 3) % 13
        set_failures(lab, new)
        writes[:], room[0] = [], allowed
        with pytest.raises(OSError, match="No space"):
            lab.compute("s")
        assert failures_seen(lab) in (old, new)
        assert lab.sql("SELECT failure FROM rate_arms WHERE arm = 'new'").item() in (old, new)
        room[0] = 10**6
        lab.compute("s")
        assert failures_seen(lab) == new
        old = new


def test_a_file_that_changes_while_it_is_read(lab, monkeypatch):
    write_study(lab)
    lab.compute("s")
    set_failures(lab, 5)
    load = loading.load_episodes
    monkeypatch.setattr(loading, "load_episodes", lambda *a: (load(*a), set_failures(lab, 7))[0])
    with pytest.raises(InputError, match=r"episodes\.csv: it changed while"):
        lab.compute("s")
    assert failures_seen(lab) == 10
    assert lab.sql("SELECT status, stale FROM studies").row(0) == ("failed", True)
    monkeypatch.undo()
    lab.compute("s")
    assert failures_seen(lab) == 7


@contextmanager
def analyst(lab, read_only):
    """Another process holding the warehouse open; yields a way to ask it for the failures."""
    script = (
        "import duckdb, sys\n"
        f"db = duckdb.connect(sys.argv[1], read_only={read_only})\n"
        f"{read_only} or db.execute('CREATE TABLE mine AS SELECT 1')\n"
        "for _ in sys.stdin: print(set(db.sql(sys.argv[2]).fetchall()[0]), flush=True)"
    )
    command = [sys.executable, "-c", script, str(lab.workspace.database), AGREEMENT]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as client:

        def ask():
            print(file=client.stdin, flush=True)
            return client.stdout.readline().strip()

        yield ask
        client.kill()  # and so leaves its write-ahead log behind


@pytest.mark.parametrize("read_only", [True, False])
@pytest.mark.parametrize("symlinks", [True, False])
def test_an_analyst_blocks_nothing_and_keeps_a_whole_view(lab, read_only, symlinks, monkeypatch):
    if not symlinks:
        monkeypatch.setattr(Path, "symlink_to", Mock(side_effect=PermissionError))
    write_study(lab)
    lab.compute("s")
    assert lab.workspace.database.is_symlink() == symlinks
    with analyst(lab, read_only) as ask:
        assert ask() == "{10}"
        assert lab.sql("SELECT count(*) FROM studies").item() == 1
        for failures in range(3, 4 + upkeep.KEPT_CATALOGS):
            set_failures(lab, failures)
            lab.compute("s")
            assert failures_seen(lab) == failures
        assert ask() == "{10}"
    assert failures_seen(lab) == failures
    assert len(list(lab.workspace.warehouse.glob("catalogs/*.duckdb"))) == upkeep.KEPT_CATALOGS


def test_a_moved_workspace_mends_itself(lab, tmp_path):
    write_study(lab)
    lab.cli("run")
    moved = Lab(tmp_path / "é x=1 [it's *]")
    lab.root.rename(moved.root)
    assert moved.cli_sql("SELECT count(*) AS n FROM history.episodes") == [{"n": 32}]
    assert "unchanged" in moved.cli("run").stdout
    set_failures(moved, 5)
    moved.cli("run")
    assert failures_seen(moved) == 5


def test_a_copy_that_cannot_be_written_reads_its_own_files(lab, tmp_path, monkeypatch):
    write_study(lab)
    lab.compute("s")
    copy = Lab(tmp_path / "copy")
    shutil.copytree(lab.root, copy.root, symlinks=True)
    shutil.rmtree(lab.root)
    read_only = OSError(errno.EROFS, "Read-only file system")
    monkeypatch.setattr(upkeep, "locked", Mock(side_effect=read_only))
    assert set(copy.sql(AGREEMENT).row(0)) == {10}
    export(tmp_path / "all.duckdb", copy.root, history=True)
    with duckdb.connect(tmp_path / "all.duckdb") as exported:
        assert exported.sql("SELECT count(*) FROM history.episodes").fetchall() == [(32,)]


@pytest.mark.needs("samples")
def test_a_stray_cell_is_refused_within_4_gb_and_the_other_study_runs(lab):
    write_study(lab)
    shutil.copytree(SHARED / "cases/platform/stray-cell", lab.root / "data/a")
    capped = ["sh", "-c", 'ulimit -v 4000000; exec "$@"', "sh", *COMMAND, "run", "--threads", "2"]
    done = subprocess.run(capped, cwd=lab.root, capture_output=True, text=True)
    assert (done.returncode, "XFD1048576" in done.stderr) == (1, True), done.stderr
    assert failures_seen_of(lab, "s") == 10


def failures_seen_of(lab, study):
    return lab.sql(f"SELECT failure FROM rate_arms WHERE study = '{study}' AND arm = 'new'").item()


CRASH = """
import os, sys
from tests.shared_work.sitecustomize import PatchOnImport, install

def crash_on_b(loading):
    opened = loading.open_study
    loading.open_study = lambda path, *rest: os.abort() if path.name == "b" else opened(path, *rest)

install()
sys.meta_path.insert(0, PatchOnImport({"evalplatform.rates.reading.loading": crash_on_b}))
"""


@pytest.mark.parametrize("command", [["run", "--force"], ["verify"]])
def test_a_study_that_crashes_its_process_stops_no_other(lab, tmp_path, command):
    for name in "abcd":
        write_study(lab, name)
        lab.compute(name)
    write_study(lab, "d", new_failures=(0, 0, 1, 0))
    (tmp_path / "sitecustomize.py").write_text(CRASH)
    done = lab.cli(*command, expect=1, env={"PYTHONPATH": f"{tmp_path}{os.pathsep}{ROOT}"})
    assert StudyStore.KILLED in done.stdout + done.stderr
    statuses = lab.sql("SELECT status FROM studies ORDER BY study")["status"].to_list()
    assert (statuses, failures_seen_of(lab, "d")) == (["ok", "failed", "ok", "ok"], 1)


def test_a_removed_study_leaves_all_but_history_and_can_return(lab):
    for name in ("s", "other"):
        write_study(lab, name)
        lab.compute(name)
    shutil.rmtree(lab.root / "data/other")
    assert "other: its folder is gone" in lab.cli("run").stderr
    for table in lab.sql("SHOW TABLES")["name"]:
        assert lab.sql(f"SELECT count(*) FROM {table} WHERE study = 'other'").item() == 0
    assert lab.sql("SELECT count(*) FROM history.rate_arms WHERE study = 'other'").item() == 2
    assert not (lab.root / "reports/other").exists()
    write_study(lab, "other")
    lab.compute("other")
    assert "Results" in lab.page("other")


def test_a_broken_run_history_is_explained(lab):
    write_study(lab)
    (lab.workspace.dagster_home / "history").mkdir(parents=True)
    (lab.workspace.dagster_home / "history/runs.db").write_text("not a database, but long enough")
    assert "The run history in .dagster" in lab.cli("run", expect=1).stderr


def test_a_newer_format_is_refused_untouched(lab):
    write_study(lab)
    lab.compute("s")
    (lab.workspace.warehouse / "format.json").write_text('{"format_version": 99}')
    before = sorted(lab.workspace.warehouse.rglob("*"))
    for command in (["run"], ["sql", "FROM studies"], ["export", "x.duckdb"], ["verify"]):
        assert "format version 99" in lab.cli(*command, expect=1).stderr
    assert sorted(lab.workspace.warehouse.rglob("*")) == before
