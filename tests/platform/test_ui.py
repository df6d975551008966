"""The real UI, daemon, sensor and schedule of a new workspace."""

import json
import os
import shutil
import signal
import socket
import subprocess
import time
import urllib.request
from contextlib import contextmanager, suppress

import psutil
import pytest
from dagster._core.scheduler.instigation import InstigatorStatus

from evalplatform.engine.provenance import environment
from evalplatform.resources.instance import open_instance
from evalplatform.warehouse.records import last_attempt
from evalplatform.warehouse.store import StudyStore
from tests.platform.studies import episodes, write_study
from tests.support import COMMAND

PATIENCE_SECONDS = 180


def eventually(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.3)
    return result


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


@contextmanager
def serving(lab, stop_signal, **variables):
    """The UI's address. Afterwards, the signal must have stopped it and all that it started."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [*COMMAND, "ui", "--port", str(port), "--workspace", str(lab.root)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | variables) as server:
        try:
            assert f"http://127.0.0.1:{port}" in server.stdout.readline().decode()
            yield f"http://127.0.0.1:{port}"
        finally:
            family = psutil.Process(server.pid).children(recursive=True)
            server.send_signal(stop_signal)
            assert server.wait(60) == 0
    assert len(family) >= 3
    time.sleep(1)
    assert [child.cmdline() for child in family if is_alive(child)] == []


def runs(address):
    query = "{runsOrError {... on Runs {results {runId jobName status tags {key value}}}}}"
    body, headers = json.dumps({"query": query}).encode(), {"Content-Type": "application/json"}
    with urllib.request.urlopen(
        urllib.request.Request(f"{address}/graphql", body, headers)
    ) as reply:
        found = json.load(reply)["data"]["runsOrError"]["results"]
    return [run | {"tags": {tag["key"]: tag["value"] for tag in run["tags"]}} for run in found]


def succeeded(address, wanted):
    return [run for run in runs(address) if run["status"] == "SUCCESS" and wanted(run["tags"])]


@pytest.mark.needs("chromium")
def test_a_click_materialises_a_study_and_shows_its_seed_and_cpu(lab):
    from playwright.sync_api import expect, sync_playwright

    lab.cli("init", lab.root, "--empty")
    write_study(lab, "clicked")
    with serving(lab, signal.SIGINT) as address, sync_playwright() as playwright:
        executable = shutil.which("chromium") or shutil.which("chromium-browser")
        offline = ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        browser = playwright.chromium.launch(executable_path=executable, args=offline)
        page = browser.new_page(viewport={"width": 1500, "height": 1300})
        page.set_default_timeout(PATIENCE_SECONDS * 1000)
        page.goto(f"{address}/locations/evalplatform.definitions/jobs/rates_study")
        page.get_by_role("button", name="Materialize all").click()
        every, launch = (
            page.get_by_role("button", name=n, exact=True) for n in ("All", "Launch 1 run")
        )
        eventually(lambda: every.click() or launch.is_visible())  # once the partitions have loaded
        launch.click()
        (run,) = eventually(lambda: succeeded(address, lambda t: "dagster/sensor_name" not in t))
        assert run["tags"]["dagster/partition"] == "clicked"
        page.goto(f"{address}/assets/rate_intervals?view=partitions&partition=clicked")
        for label, value in (("seed", "4242"), ("cpu", environment()["cpu"])):
            row = page.get_by_role("row").filter(has=page.get_by_text(label, exact=True))
            expect(row).to_contain_text(value, timeout=PATIENCE_SECONDS * 1000)
        page.goto(f"{address}/assets/rates_report?view=partitions&partition=clicked")
        page.get_by_text("[Show Markdown]").click()
        figure = page.get_by_role("img", name="figure")
        eventually(lambda: figure.evaluate("image => image.naturalWidth"))
        browser.close()
    recorded = lab.sql("SELECT DISTINCT seed, run_id FROM history.materialisations").rows()
    assert (4242, run["runId"]) in recorded


def stop_schedule(lab):
    """One firing is enough: a rebuild every minute would keep both cores busy."""
    with open_instance(lab.workspace) as instance:
        for state in instance.all_instigator_state():
            if state.instigator_name == "nightly_verify":
                instance.update_instigator_state(state.with_status(InstigatorStatus.STOPPED))


def test_the_daemon_runs_the_sensor_and_the_schedule_beside_the_command_line(lab):
    folder = write_study(lab, "watched")
    store = StudyStore(lab.workspace, "watched")
    with serving(lab, signal.SIGTERM, EVALPLATFORM_VERIFY_CRON="* * * * *") as address:
        eventually(lambda: any("dagster/schedule_name" in run["tags"] for run in runs(address)))
        stop_schedule(lab)
        eventually(lambda: succeeded(address, lambda tags: "dagster/sensor_name" in tags))
        nightly = eventually(lambda: succeeded(address, lambda t: "dagster/schedule_name" in t))
        assert nightly[0]["runId"] in lab.sql("FROM history.oracle_checks")["run_id"]

        first = store.ledger()["manifest"]["headline"]
        (folder / "episodes.csv").write_text(episodes((0, 0, 1, 0)))
        eventually(lambda: store.ledger()["manifest"]["headline"] != first)

        command = [*COMMAND, "run", "--force", "--label", "by hand", "--workspace", str(lab.root)]
        four = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(4)]
        assert [process.wait() for process in four] == [0] * 4
        assert (
            len(succeeded(address, lambda tags: tags.get("evalplatform/label") == "by hand")) == 4
        )

        assert last_attempt(store.ledger())["status"] == "ok"

        shutil.rmtree(folder)
        eventually(lambda: store.ledger()["removed"])
    assert lab.sql("SELECT count(*) FROM rate_arms").item() == 0
