"""The Dagster side, in this process: the graph, metadata, partial runs and the sensor."""

import inspect
import shutil

import dagster as dg
import pytest

from evalplatform.assets import location, sensor
from evalplatform.assets.launch import QUIET
from evalplatform.assets.metadata import Reports
from evalplatform.assets.partitions import sync_partitions
from evalplatform.engine import verification
from evalplatform.inputs import fingerprint
from evalplatform.pipeline.kinds import KIND_NAMES, load_kind
from evalplatform.resources.compute import ComputeResource
from evalplatform.warehouse.tables import PROVENANCE_COLUMNS
from tests.platform.studies import verify, write_study
from tests.platform.sums import release, write_sums

pytestmark = pytest.mark.slow


@pytest.fixture
def instance():
    with dg.instance_for_test() as instance:
        yield instance


def definitions(lab, kind="sums"):
    reports = Reports(lab.workspace, "/reports")
    return location.all_definitions([load_kind(kind)], reports, ComputeResource())


def materialise(lab, instance, *assets, study="s", kind="sums", tags=None):
    sync_partitions(instance, {study: kind}, [p.name for p in lab.workspace.data.iterdir()], [])
    job = definitions(lab, "sums" if kind == "unreadable" else kind).resolve_job_def(
        f"{kind}_study"
    )
    selection = [dg.AssetKey(asset) for asset in assets] or None
    return job.execute_in_process(QUIET, instance, study, False, None, selection, tags=tags)


def latest(instance, *path):
    return instance.get_latest_materialization_event(dg.AssetKey(path)).asset_materialization


def latest_check(instance, asset, name):
    key = dg.AssetCheckKey(dg.AssetKey(asset), name)
    return instance.event_log_storage.get_latest_asset_check_execution_by_key([key])[key].evaluation


def test_the_graph_and_the_automation_are_pinned():
    from evalplatform.definitions import defs

    dg.Definitions.validate_loadable(defs)
    graph, kind = defs.resolve_asset_graph(), load_kind("rates")
    parents = {
        key.path[0]: {parent.path[0] for parent in graph.get(key).parent_keys}
        for key in graph.asset_keys_for_group("rates")
    }
    assert parents["episodes"] == set()
    assert "episodes" in parents["rate_tasks"] & parents["rate_arms"]
    assert parents["rate_intervals"] == {"rate_arms", "rate_tasks", "rate_task_scores"}
    assert parents["rates_report"] == set(map(kind.asset_name, kind.tables))
    assert parents["rates_publish"] == {"rates_report"}
    jobs = {f"{name}_study" for name in (*KIND_NAMES, "unreadable")}
    assert {job.name for job in defs.jobs} == {"verify", *jobs}
    ((schedule,), (watcher,)) = defs.schedules, defs.sensors
    assert (schedule.cron_schedule, schedule.execution_timezone) == ("0 3 * * *", "UTC")
    assert schedule.default_status.name == watcher.default_status.name == "RUNNING"


def assert_same_provenance(event, row):
    for name in {column.name for column in PROVENANCE_COLUMNS} - {"scheduler", "workers"}:
        assert event.metadata[name].value == row[name] is not None


def test_the_rebuild_is_on_record_like_any_asset(summed, instance):
    job = definitions(summed).resolve_job_def("verify")
    for numbers in ([1], [2]):
        write_sums(summed, numbers=numbers)
        result = job.execute_in_process(QUIET, instance)
        (made,) = result.get_asset_materialization_events()
        (row,) = summed.sql("FROM materialisations WHERE study IS NULL").iter_rows(named=True)
        assert (row["asset"], row["run_id"]) == ("oracle_checks", result.run_id)
        assert_same_provenance(made.materialization, row)
    kept = summed.sql("FROM history.materialisations WHERE asset = 'oracle_checks'")
    assert (kept["input_sha256"].n_unique(), kept["settings_sha256"].n_unique()) == (2, 1)


def test_every_materialisation_is_on_record_in_both_places(lab, instance, monkeypatch):
    monkeypatch.setattr(verification, "all_kinds", list)
    write_study(lab)
    result = materialise(lab, instance, kind="rates")
    recorded = {row["asset"]: row for row in lab.sql("FROM materialisations").iter_rows(named=True)}
    made = [event.materialization for event in result.get_asset_materialization_events()]
    made = [event for event in made if event.partition]
    assert sorted(recorded) == sorted(event.asset_key.path[0] for event in made)
    for event in made:
        row = recorded[event.asset_key.path[0]]
        assert (row["run_id"], row["seed"]) == (result.run_id, 4242)
        assert_same_provenance(event, row)
    shown = {event.asset_key.path[0]: event.metadata for event in made}
    assert shown["episodes"]["dagster/row_count"].value == 32
    assert "| failure |" in shown["episodes"]["preview"].value
    assert "data:image/svg+xml" in shown["rates_report"]["main_figure"].value
    assert shown["rates_publish"]["report"].value == "/reports/s/index.html"
    evaluated = {(check.check_name, check.passed) for check in result.get_asset_check_evaluations()}
    failed = lab.sql("SELECT asset_check, bool_and(passed) FROM checks GROUP BY 1")
    assert set(failed.rows()) <= evaluated


@pytest.mark.parametrize("asset", ["sums_rows", "sums_totals", "sums_report", "sums_publish"])
def test_one_asset_alone_publishes_the_whole_study(summed, instance, asset):
    write_sums(summed, numbers=[7])
    assert materialise(summed, instance, asset).success
    assert summed.sql("SELECT status, total FROM studies, sums_totals").row(0) == ("ok", 7)
    assert latest(instance, "sums_publish").metadata["headline"].value == "It is 7."


def test_versions_follow_rows_and_revisions(summed, instance):
    def versions():
        assert materialise(summed, instance).success
        made = (latest(instance, asset).tags for asset in ("sums_rows", "sums_totals"))
        return [(tags["dagster/data_version"], tags["dagster/code_version"]) for tags in made]

    rows, totals = versions()
    release()
    assert versions() == [rows, totals]
    write_sums(summed, numbers=(2, 2, 2))
    other_rows, same_totals = versions()
    assert (other_rows[0] != rows[0], same_totals) == (True, totals)
    release(add_corrections=("A fault elsewhere.",))
    assert versions() == [other_rows, (totals[0], "2")]


def test_a_failed_gate_stays_red_after_another_study_passes(summed, instance):
    write_sums(summed, "over", [500])
    for study in ("over", "s"):
        assert materialise(summed, instance, study=study).success
    for asset, check in (("sums_totals", "within"), ("all_studies", "gates_pass")):
        assert not latest_check(instance, asset, check).passed
        assert "over" in latest_check(instance, asset, check).description
    write_sums(summed, "over", [5])
    materialise(summed, instance, study="over")
    assert latest_check(instance, "sums_totals", "within").passed
    assert latest_check(instance, "all_studies", "gates_pass").passed


def own_check(instance, study):
    told = latest_check(instance, ["studies", study], "all_clear")
    return "green" if told.passed else (told.severity.name, told.description)


def test_a_studys_own_page_is_red_with_the_cause_and_heals(summed, instance):
    for numbers, words in (([500], "within"), (["x"], "last attempt")):
        write_sums(summed, numbers=numbers)
        materialise(summed, instance)
        severity, cause = own_check(instance, "s")
        assert (severity, words in cause) == ("ERROR", True)
    write_sums(summed)
    materialise(summed, instance)
    assert own_check(instance, "s") == "green"


def test_a_studys_own_check_executes_whatever_its_name(summed, instance):
    names = {"a-b": [1], "a_b": [500], "é 1.0": [2]}
    for name, numbers in names.items():
        write_sums(summed, name, numbers)
        summed.compute(name)
    checks = {dg.AssetCheckKey(dg.AssetKey(["studies", name]), "all_clear") for name in names}
    job = definitions(summed).resolve_implicit_global_asset_job_def()
    alone = job.get_subset(asset_selection=set(), asset_check_selection=checks)
    assert alone.execute_in_process(QUIET, instance).success
    assert [own_check(instance, name) == "green" for name in names] == [True, False, True]


@pytest.mark.parametrize(("study", "passed"), [(None, False), ("over", False), ("s", True)])
def test_checks_run_alone_and_compute_nothing(summed, instance, study, passed):
    write_sums(summed, "over", [500])
    summed.compute("over")
    sync_partitions(instance, {"s": "sums", "over": "sums"}, ["s", "over"], [])
    check = dg.AssetCheckKey(dg.AssetKey("sums_totals"), "within")
    job = definitions(summed).resolve_implicit_global_asset_job_def()
    alone = job.get_subset(asset_selection=set(), asset_check_selection={check})
    tags = {"dagster/partition": study} if study else {}
    assert alone.execute_in_process(QUIET, instance, tags=tags).success
    assert latest_check(instance, "sums_totals", "within").passed == passed
    assert summed.sql("SELECT status FROM runs")["status"].to_list() == ["ok", "ok"]


def test_an_edit_recomputes_only_the_steps_that_it_touches(lab):
    write_study(lab)
    first = lab.compute("s")["run_id"]
    write_study(lab, extra='[resampling]\nmode = "monte-carlo"')
    kept = {name for name, step in lab.compute("s")["steps"].items() if step["run_id"] == first}
    assert {"load", "count"} <= kept
    assert "bootstrap" not in kept


@pytest.fixture
def tick(summed, instance):
    """One tick of the sensor, and the runs that it asks for. Returns what each was for."""
    cursor = None

    def tick():
        nonlocal cursor
        defs = definitions(summed)
        with dg.build_sensor_context(
            cursor=cursor, instance_ref=instance.get_ref(), definitions=defs
        ) as context:
            evaluation = defs.resolve_sensor_def("study_files").evaluate_tick(context)
        cursor = evaluation.cursor
        for asked in evaluation.run_requests:
            job = defs.resolve_job_def(asked.job_name)
            job.execute_in_process(QUIET, instance, asked.partition_key, False, tags=asked.tags)
        return [
            "show" if "evalplatform/show" in asked.tags else asked.job_name
            for asked in evaluation.run_requests
        ]

    assert tick() == ["show"]
    return tick


def status(instance, study="s", kind="sums"):
    key = dg.AssetKey("unreadable_studies" if kind == "unreadable" else f"{kind}_publish")
    partitions = dg.DynamicPartitionsDefinition(name=f"{kind}_studies")
    return instance.get_status_by_partition(key, [study], partitions)[study].name


def test_the_sensor_sees_changed_reverted_broken_and_removed_studies(summed, instance, tick):
    for numbers in ([5], (1, 2, 3)):
        folder = write_sums(summed, numbers=numbers)
        assert (tick(), tick()) == (["sums_study"], [])
    (folder / "a.csv").touch()
    assert tick() == []
    for broken, words in (("kind = ", "not valid TOML"), ('kind = "sum"', 'mean "sums"')):
        (folder / "study.toml").write_text(broken)
        assert (tick(), tick(), status(instance)) == (["sums_study"], [], "FAILED")
        (card,) = instance.fetch_observations(dg.AssetKey(["studies", "s"]), limit=9).records
        assert words in card.asset_observation.metadata["message"].value
        assert instance.get_latest_materialization_event(card.asset_key) is None
    write_sums(summed)
    assert (tick(), status(instance)) == (["sums_study"], "MATERIALIZED")
    shutil.rmtree(folder)
    assert tick() == []
    assert instance.get_dynamic_partitions("sums_studies") == []
    assert not instance.has_asset_key(dg.AssetKey(["studies", "s"]))
    assert summed.sql("SELECT count(*) FROM studies").item() == 0


def test_a_study_that_never_had_a_kind_fails_in_sight_and_heals(summed, instance, tick):
    summed.write("new", "kind = sums")
    assert (tick(), tick()) == (["unreadable_study"], [])
    assert status(instance, "new", "unreadable") == "FAILED"
    assert "new" in latest_check(instance, "all_studies", "studies_computed").description
    write_sums(summed, "new")
    assert (tick(), status(instance, "new")) == (["sums_study"], "MATERIALIZED")
    assert instance.get_dynamic_partitions("unreadable_studies") == []
    assert latest_check(instance, "all_studies", "studies_computed").passed


def test_studies_beyond_a_ticks_limit_wait_for_the_next(summed, tick, monkeypatch):
    monkeypatch.setattr(sensor, "MOST_REQUESTS", 2)
    for name in "abc":
        write_sums(summed, name)
    assert [len(tick()) for _ in range(3)] == [2, 1, 0]


def test_the_sensor_shows_what_a_rebuild_found(summed, instance, tick):
    verify(summed)
    assert tick() == []
    release(total_offset=1)
    verify(summed)
    assert (tick(), tick(), status(instance)) == (["show"], [], "FAILED")
    assert "6 became 7" in latest_check(instance, "sums_publish", "no_drift").description
    verify(summed, accept=True)
    assert (tick(), status(instance)) == (["show"], "MATERIALIZED")
    assert latest_check(instance, "sums_publish", "no_drift").passed
    assert latest(instance, "sums_publish").metadata["headline"].value == "It is 7."


def test_a_tick_leaves_bulk_files_to_a_run(summed, tick, monkeypatch):
    monkeypatch.setattr(sensor, "MOST_HASHED_BYTES", 4)
    hashed_in, file_sha256 = [], fingerprint.file_sha256

    def spy(path):
        hashed_in.append(any(frame.filename == sensor.__file__ for frame in inspect.stack()))
        return file_sha256(path)

    monkeypatch.setattr(fingerprint, "file_sha256", spy)
    (summed.root / "data/s/a.csv").touch()
    assert (tick(), tick(), hashed_in) == (["sums_study"], [], [False])
    assert summed.sql("FROM runs").height == 1
