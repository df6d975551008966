"""The Dagster side, in this process: the graph, metadata, partial runs and the sensor."""

import shutil

import dagster as dg
import pytest

from evalplatform.assets.launch import QUIET, wiring
from evalplatform.assets.oracles import oracle_definitions
from evalplatform.assets.sensor import study_sensor, sync_partitions
from evalplatform.assets.studies import kind_definitions
from evalplatform.engine import verification
from evalplatform.pipeline.kinds import KIND_NAMES
from evalplatform.rates.kind import KIND
from evalplatform.resources.run import ComputeResource
from evalplatform.warehouse.tables import PROVENANCE_COLUMNS
from tests.platform.studies import write_study


@pytest.fixture
def instance():
    with dg.instance_for_test() as instance:
        yield instance


def definitions(lab):
    studies = kind_definitions(KIND)
    sensor = dg.Definitions(sensors=[study_sensor(studies)])
    return dg.Definitions.merge(studies, sensor, wiring(lab.workspace, ComputeResource()))


def materialise(lab, instance, *assets):
    sync_partitions(instance, {"s": "rates"})
    return (
        definitions(lab)
        .resolve_job_def("rates_study")
        .execute_in_process(
            QUIET, instance, "s", False, asset_selection=[dg.AssetKey(a) for a in assets] or None
        )
    )


def test_the_graph_and_the_automation_are_pinned():
    from evalplatform.definitions import defs

    dg.Definitions.validate_loadable(defs)
    graph = defs.resolve_asset_graph()
    parents = {
        key.path[0]: sorted(parent.path[0] for parent in graph.get(key).parent_keys)
        for key in graph.asset_keys_for_group("rates")
    }
    counts = ["rate_arms", "rate_tasks"]
    assert parents == {
        "episodes": [],
        "rate_tasks": ["episodes"],
        "rate_arms": ["episodes"],
        "rate_intervals": counts,
        "rate_distributions": counts,
        "rate_coverage": ["rate_arms", "rate_intervals", "rate_tasks"],
        "rates_report": sorted(table.name for table in KIND.tables),
        "rates_publish": ["rates_report"],
    }
    assert {job.name for job in defs.jobs} == {"verify", *(f"{kind}_study" for kind in KIND_NAMES)}
    ((schedule,), (sensor,)) = defs.schedules, defs.sensors
    assert (schedule.cron_schedule, schedule.execution_timezone) == ("0 3 * * *", "UTC")
    assert schedule.default_status.name == sensor.default_status.name == "RUNNING"


def assert_same_provenance(event, row):
    for name in {column.name for column in PROVENANCE_COLUMNS} - {"scheduler", "workers"}:
        assert event.metadata[name].value == row[name] is not None


def test_the_rebuild_is_on_record_like_any_asset(lab, instance, monkeypatch):
    monkeypatch.setattr(verification, "all_kinds", list)
    parts = oracle_definitions(), wiring(lab.workspace, ComputeResource())
    job = dg.Definitions.merge(*parts).resolve_job_def("verify")
    for new_failures in ((3, 1, 2, 4), (0, 0, 0, 1)):
        write_study(lab, new_failures=new_failures)
        lab.compute("s")
        result = job.execute_in_process(QUIET, instance)
        (made,) = result.get_asset_materialization_events()
        (row,) = lab.sql("FROM materialisations WHERE study IS NULL").iter_rows(named=True)
        assert (row["asset"], row["run_id"]) == ("oracle_checks", result.run_id)
        assert_same_provenance(made.materialization, row)
    kept = lab.sql("FROM history.materialisations WHERE asset = 'oracle_checks'")
    assert (kept["input_sha256"].n_unique(), kept["settings_sha256"].n_unique()) == (2, 1)


def test_every_materialisation_is_on_record_in_both_places(lab, instance):
    write_study(lab)
    result = materialise(lab, instance)
    recorded = {row["asset"]: row for row in lab.sql("FROM materialisations").iter_rows(named=True)}
    made = [event.materialization for event in result.get_asset_materialization_events()]
    assert sorted(recorded) == sorted(event.asset_key.path[0] for event in made)
    for event in made:
        row = recorded[event.asset_key.path[0]]
        assert (row["run_id"], row["seed"]) == (result.run_id, 4242)
        assert_same_provenance(event, row)
    shown = {event.asset_key.path[0]: event.metadata for event in made}
    assert shown["episodes"]["dagster/row_count"].value == 32
    assert "| failure |" in shown["episodes"]["preview"].value
    assert "data:image/svg+xml" in shown["rates_report"]["main_figure"].value
    evaluated = {(check.check_name, check.passed) for check in result.get_asset_check_evaluations()}
    assert set(lab.sql("SELECT asset_check, passed FROM checks").rows()) <= evaluated


def test_some_assets_only_stage_and_stale_stages_are_never_published(lab, instance):
    failures = "SELECT failure FROM rate_arms WHERE arm = 'new'"
    write_study(lab)
    assert materialise(lab, instance).success
    write_study(lab, new_failures=(0, 0, 0, 1))
    assert materialise(lab, instance, "episodes", "rate_arms").success
    assert lab.sql(failures).item() == 10
    assert lab.sql("SELECT status FROM runs")["status"].to_list() == ["ok", "staged"]
    assert not materialise(lab, instance, "rates_publish").success
    assert "Materialise the upstream assets" in lab.sql("SELECT message FROM studies").item()
    rest = (
        "rate_intervals",
        "rate_distributions",
        "rate_coverage",
        "rates_report",
        "rates_publish",
    )
    assert materialise(lab, instance, *rest).success
    assert lab.sql(failures).item() == 1
    assert lab.sql("SELECT count(DISTINCT run_id) FROM materialisations").item() == 2


def test_an_edit_recomputes_only_the_steps_that_it_touches(lab):
    write_study(lab)
    first = lab.compute("s")["run_id"]
    write_study(lab, extra='[resampling]\nmode = "monte-carlo"')
    steps = lab.compute("s")["steps"]
    assert [name for name, step in steps.items() if step["run_id"] == first] == ["load", "count"]


def test_the_sensor_sees_new_changed_reverted_and_removed_studies(lab, instance):
    defs, cursor = definitions(lab), None

    def tick():
        nonlocal cursor
        context = dg.build_sensor_context(
            cursor=cursor,
            instance_ref=instance.get_ref(),
            definitions=defs,
            resources={n: defs.resources[n] for n in ("workspace", "compute")},
        )
        evaluation = defs.resolve_sensor_def("study_files").evaluate_tick(context)
        cursor = evaluation.cursor
        return [request.partition_key for request in evaluation.run_requests]

    for new_failures in ((3, 1, 2, 4), (0, 0, 0, 1), (3, 1, 2, 4)):
        folder = write_study(lab, new_failures=new_failures)
        assert (tick(), tick()) == (["s"], [])
        lab.compute("s")
    (folder / "episodes.csv").touch()
    assert tick() == []
    (folder / "study.toml").write_text("kind = ")
    assert tick() == []
    assert "not valid TOML" in lab.sql("SELECT message FROM studies").item()
    shutil.rmtree(folder)
    assert tick() == []
    assert instance.get_dynamic_partitions("rates_studies") == []
    assert lab.sql("SELECT count(*) FROM studies").item() == 0
