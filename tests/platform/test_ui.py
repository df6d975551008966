"""The real UI, daemon, sensor and schedule of a new workspace."""

import shutil
import signal
import subprocess
import urllib.error
import urllib.request

import polars as pl
import pytest
from dagster._core.scheduler.instigation import InstigatorStatus

from evalplatform.engine.provenance import environment
from evalplatform.resources.instance import open_instance
from evalplatform.warehouse.records import last_attempt
from evalplatform.warehouse.store import StudyStore
from tests.platform.browser import chromium
from tests.platform.manual import example_file
from tests.platform.served import PATIENCE_SECONDS, ask, eventually, runs, serving, succeeded
from tests.platform.studies import episodes, write_study
from tests.support import COMMAND

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("shared_work")]


def assert_only_reports_are_served(lab, address):
    (lab.root / "reports/link.toml").symlink_to(lab.root / "data/clicked/study.toml")
    for path in ("../data/clicked/study.toml", "%2e%2e/data/clicked/study.toml", "link.toml"):
        with pytest.raises(urllib.error.HTTPError, match="404"):
            urllib.request.urlopen(f"{address}/reports/{path}")


@pytest.mark.needs("chromium")
def test_clicks_materialise_a_study_show_its_seed_and_cpu_and_open_its_report(lab):
    from playwright.sync_api import expect

    lab.cli("init", lab.root, "--empty")
    write_study(lab, "clicked")
    with serving(lab, signal.SIGINT) as address, chromium() as browser:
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

        page.goto(f"{address}/assets/all_studies")
        page.get_by_text("every report, with a search").wait_for()
        page.keyboard.press("/")
        page.keyboard.type("clicked")
        page.get_by_text("studies / clicked").click()
        with page.context.expect_page() as opened:
            page.get_by_role("link", name="/reports/clicked/index.html").click()
        headline = lab.sql("SELECT headline FROM studies").item().splitlines()[0]
        expect(opened.value.locator(".headline")).to_contain_text(headline)
        assert_only_reports_are_served(lab, address)
    recorded = lab.sql("SELECT DISTINCT seed, run_id FROM history.materialisations").rows()
    assert (4242, run["runId"]) in recorded


def stop_schedule(lab):
    """One firing is enough: a rebuild every minute would keep both cores busy."""
    with open_instance(lab.workspace) as instance:
        for state in instance.all_instigator_state():
            if state.instigator_name == "nightly_verify":
                instance.update_instigator_state(state.with_status(InstigatorStatus.STOPPED))


def in_dagster(address, study):
    """A study's status, answer and seed, as the partition of `rates_publish` shows them."""
    entries = "label ... on TextMetadataEntry {text} ... on IntMetadataEntry {intValue}"
    node = ask(
        address,
        f"""{{assetNodeOrError(assetKey: {{path: ["rates_publish"]}}) {{... on AssetNode {{
          assetPartitionStatuses {{... on DefaultPartitionStatuses {{
            failedPartitions materializedPartitions}}}}
          latestMaterializationByPartition(partitions: ["{study}"]) {{
            metadataEntries {{{entries}}}}}}}}}}}""",
    )["assetNodeOrError"]
    statuses, (made,) = node["assetPartitionStatuses"], node["latestMaterializationByPartition"]
    shown = {entry["label"]: entry for entry in made["metadataEntries"]} if made else {}
    names = {"failedPartitions": "failed", "materializedPartitions": "ok"}
    status = next((names[key] for key in names if study in statuses[key]), None)
    return shown and (status, shown["headline"]["text"], shown["seed"]["intValue"])


def settled(lab, address, store, status, seed=4242):
    """Wait until the warehouse has this status and seed, and Dagster shows just what it has."""
    query = (
        "SELECT DISTINCT status, headline, seed FROM studies JOIN materialisations USING (study)"
    )

    def agreed():
        rows = lab.sql(query).rows() if store.ledger()["manifest"] else []
        is_expected = [row[::2] for row in rows] == [(status, seed)]
        return is_expected and in_dagster(address, store.study) == rows[0] and rows[0][1]

    return eventually(agreed)


def alter_a_stored_count(store):
    (file,) = store.ledger()["manifest"]["steps"]["count"]["tables"]["rate_arms"]
    path = store.files / file["name"]
    pl.read_parquet(path.read_bytes()).with_columns(pl.col("failure") + 1).write_parquet(path)


def test_dagster_equals_the_warehouse_after_a_run_an_edit_a_failure_drift_and_a_rebuild(lab):
    folder = write_study(lab, "watched")
    store, settings = StudyStore(lab.workspace, "watched"), (folder / "study.toml").read_text()
    (lab.root / "team.py").write_text(example_file("team.py"))
    with serving(lab, signal.SIGHUP, EVALPLATFORM_DEFINITIONS=str(lab.root / "team.py")) as address:
        first = settled(lab, address, store, "ok")

        (folder / "episodes.csv").write_text(episodes((0, 0, 1, 0)))
        eventually(lambda: store.ledger()["manifest"]["headline"] != first)
        edited = settled(lab, address, store, "ok")

        (folder / "study.toml").write_text("kind = rates")
        assert settled(lab, address, store, "failed") == edited
        assert sorted(pl.read_csv(lab.root / "watched.csv")["failure"]) == [1, 2]
        (folder / "study.toml").write_text(settings)
        settled(lab, address, store, "ok")

        alter_a_stored_count(store)
        lab.cli("run", "--force", expect=1)
        assert settled(lab, address, store, "failed") == edited
        lab.cli("verify", "--accept")
        settled(lab, address, store, "ok")

        (folder / "study.toml").write_text(settings.replace("4242", "7"))
        settled(lab, address, store, "ok", seed=7)


def messages(address, run_id):
    events = "... on EventConnection {events {... on LogMessageEvent {message}}}"
    logs = ask(address, f'{{logsForRun(runId: "{run_id}") {{{events}}}}}')["logsForRun"]
    return [event.get("message") for event in logs["events"]]


def test_an_edit_is_run_although_the_ui_stopped_while_its_run_was_starting(lab):
    folder = write_study(lab, "watched")
    lab.cli("run")
    (folder / "episodes.csv").write_text(episodes((0, 0, 1, 0)))
    failures = "SELECT failure FROM rate_arms WHERE arm = 'new'"
    with serving(lab, signal.SIGINT) as address:
        eventually(lambda: any(run["status"] == "STARTING" for run in runs(address)))
    with serving(lab, signal.SIGINT):
        eventually(lambda: lab.sql(failures).item() == 1)


def test_nothing_outlives_a_ui_that_is_killed(lab):
    write_study(lab)
    with serving(lab, signal.SIGKILL) as address:
        assert ask(address, "{version}")["version"]


def test_the_daemon_runs_the_sensor_and_the_schedule_beside_the_command_line(lab):
    folder = write_study(lab, "watched")
    store = StudyStore(lab.workspace, "watched")
    with serving(lab, signal.SIGTERM, EVALPLATFORM_VERIFY_CRON="* * * * *") as address:
        eventually(lambda: any("dagster/schedule_name" in run["tags"] for run in runs(address)))
        stop_schedule(lab)
        eventually(lambda: succeeded(address, lambda tags: "dagster/sensor_name" in tags))
        nightly = eventually(lambda: succeeded(address, lambda t: "dagster/schedule_name" in t))
        assert nightly[0]["runId"] in lab.sql("FROM history.oracle_checks")["run_id"]
        assert "watched: recomputing (1 of 1)" in messages(address, nightly[0]["runId"])

        command = [*COMMAND, "run", "--force", "--label", "by hand", "--workspace", str(lab.root)]
        three = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(3)]
        assert [process.wait() for process in three] == [0] * 3
        assert len(succeeded(address, lambda t: t.get("evalplatform/label") == "by hand")) == 3
        assert last_attempt(store.ledger())["status"] == "ok"

        shutil.rmtree(folder)
        eventually(lambda: store.ledger()["removed"])
    assert lab.sql("SELECT count(*) FROM rate_arms").item() == 0
