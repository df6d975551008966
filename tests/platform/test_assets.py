"""The Dagster side, in this process: the graph, metadata, checks and the studies' pages."""

import dagster as dg
import pytest

from evalplatform.assets.launch import QUIET
from evalplatform.assets.partitions import sync_partitions
from evalplatform.engine import verification
from evalplatform.pipeline.kinds import KIND_NAMES
from evalplatform.warehouse.tables import PROVENANCE_COLUMNS
from tests.platform.dagster_runs import definitions, latest, latest_check, materialise
from tests.platform.studies import SETTINGS, episodes, write_study
from tests.platform.sums import release, write_sums

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("shared_work")]


def test_the_graph_and_the_automation_are_pinned():
    from evalplatform.definitions import defs

    dg.Definitions.validate_loadable(defs)
    graph = defs.resolve_asset_graph()
    parents = {
        key.path[0]: {parent.path[0] for parent in graph.get(key).parent_keys}
        for key in graph.asset_keys_for_group("rates")
    }
    assert parents["episodes"] == set()
    assert parents["rate_tasks"] == {"episodes", "rate_missing_episodes"}
    assert parents["rate_intervals"] == parents["rate_arms"] == {"rate_tasks"}
    assert parents["rates_report"] == {"rates_audit"}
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
    assert not latest_check(instance, "all_studies", "gates_pass").passed
    assert "over" in latest_check(instance, "all_studies", "gates_pass").description
    assert (own_check(instance, "over")[0], own_check(instance, "s")) == ("ERROR", "green")
    write_sums(summed, "over", [5])
    materialise(summed, instance, study="over")
    assert latest_check(instance, "all_studies", "gates_pass").passed


def test_the_overview_has_whole_sentences_the_label_and_the_rest_counted(lab, instance):
    gates = "".join(f'[[gates]]\nname = "g{n}"\narm = "new"\nmax_high = 0.1\n' for n in range(15))
    long = "n" * 700
    lab.write(
        "s",
        f'evidence = "synthetic"\n{SETTINGS}{gates}'.replace('"new"', f'"{long}"'),
        {"e.csv": episodes().replace("new", long)},
    )
    (lab.root / "data/my files").mkdir()
    materialise(lab, instance, kind="rates")
    shown = {key: entry.value for key, entry in latest(instance, "all_studies").metadata.items()}
    first_sentence = lab.sql("SELECT headline FROM studies").item().splitlines()[0]
    assert shown["answers"].endswith(
        f"(synthetic data): {first_sentence} Failed gates: g0; g1; g2; and 12 more."
    )
    assert shown["failed gates"].endswith("s: g11; and 3 more")
    assert (
        "evalplatform add 'data/my files' '--name=my files'" in shown["folders that are no study"]
    )
    assert latest_check(instance, "all_studies", "gates_pass").description.endswith("and 5 more.")


def own_check(instance, study):
    told = latest_check(instance, ["studies", study], "all_clear")
    return "green" if told.passed else (told.severity.name, told.description)


def test_a_studys_own_page_is_red_with_the_cause_and_heals(summed, instance):
    for numbers, words in (([500], "within"), (["x"], "last attempt")):
        write_sums(summed, numbers=numbers)
        run_id = materialise(summed, instance).run_id
        assert latest(instance, "studies", "s").metadata["run"].value == run_id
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
