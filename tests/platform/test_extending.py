"""A team's assets, code location and kind, as the manual shows them."""

import os
import shutil
import subprocess

import dagster as dg
import polars as pl
import pytest

from evalplatform.assets.launch import QUIET, Launch, run_studies
from evalplatform.assets.partitions import sync_partitions
from evalplatform.definitions import build_definitions, study_partitions
from evalplatform.errors import InputError
from evalplatform.resources.instance import open_instance
from tests.platform.dagster_runs import failures
from tests.platform.manual import code_blocks, example_file
from tests.platform.studies import write_study
from tests.platform.sums import release, write_sums
from tests.support import ROOT

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("shared_work")]
FOLLOWER = """
from pathlib import Path
import dagster as dg, polars as pl
from evalplatform.definitions import study_partitions

@dg.asset(partitions_def=study_partitions("sums"))
def seen(sums_rows: pl.LazyFrame, sums_totals: pl.DataFrame) -> None:
    assert not Path(__file__).with_name("broken").exists(), "the mail server is down"
    with Path(__file__).with_name("seen.txt").open("a") as file:
        print(sums_rows.collect()["n"].sum(), sums_totals["total"].item(), file=file)

defs = dg.Definitions(assets=[seen])
"""


def with_team(lab, text):
    (lab.root / "team.py").write_text(text)
    return Launch(lab.workspace, force=True, threads=1, team_file=lab.root / "team.py")


def metadata_of(lab, asset):
    with open_instance(lab.workspace) as instance:
        event = instance.get_latest_materialization_event(dg.AssetKey(asset))
    return {key: entry.value for key, entry in event.asset_materialization.metadata.items()}


def test_the_manuals_asset_gets_the_rows_just_published_and_their_provenance(lab):
    write_study(lab)
    lab.compute("s")
    write_study(lab, new_failures=(0, 0, 1, 0))
    (lab.root / "team.py").write_text(example_file("team.py"))
    lab.cli("run", "--definitions", "team.py")
    written = pl.read_csv(lab.root / "s.csv").select("study", "arm", "failure")
    assert sorted(written.rows()) == [("s", "new", 1), ("s", "old", 2)]
    shown = metadata_of(lab, "weekly")
    (row,) = lab.sql("FROM materialisations WHERE asset = 'rate_arms'").iter_rows(named=True)
    for name in ("seed", "cpu", "polars", "code_version", "input_sha256"):
        assert shown[name] == row[name] is not None


def test_a_teams_asset_follows_each_result_once_and_none_that_was_held_back(summed):
    launch = with_team(summed, FOLLOWER)

    def seen_after(due=(), others=()):
        ended = list(run_studies(launch, due, others))
        return (summed.root / "seen.txt").read_text().splitlines(), ended

    assert seen_after(others=["s"])[0] == ["6 6"]
    assert seen_after(others=["s"]) == (["6 6"], [])
    write_sums(summed, numbers=[7])
    assert seen_after(["s"])[0] == ["6 6", "7 7"]
    release(total_offset=1)
    lines, (ended,) = seen_after(["s"])
    assert (lines, "7 became 8" in ended.failure) == (["6 6", "7 7"], True)
    assert seen_after(others=["s"])[0] == ["6 6", "7 7"]


def test_its_failure_is_reported_unpublishes_nothing_and_is_tried_again(summed):
    launch = with_team(summed, FOLLOWER)
    (summed.root / "broken").touch()
    write_sums(summed, numbers=[7])
    (ended,) = run_studies(launch, ["s"])
    assert ended.failure is None
    assert ended.team_failures == ["the asset seen failed: AssertionError: the mail server is down"]
    assert summed.sql("SELECT status, total FROM studies, sums_totals").row(0) == ("ok", 7)
    (summed.root / "broken").unlink()
    (ended,) = run_studies(launch, (), ["s"])
    assert (ended.team_failures, (summed.root / "seen.txt").read_text()) == ([], "7 7\n")


CHECKED = """
import dagster as dg

@dg.asset_check(asset="{}", blocking={})
def plausible(): return dg.AssetCheckResult(passed=False)

@dg.asset
def lookup(): ...

defs = dg.Definitions(assets=[lookup], asset_checks=[plausible])
"""


@pytest.mark.parametrize(("blocking", "code", "word"), [(False, 0, "warning"), (True, 1, "error")])
def test_a_teams_failed_check_and_an_asset_that_never_runs_are_named(lab, blocking, code, word):
    write_study(lab)
    (lab.root / "team.py").write_text(CHECKED.format("rates_publish", blocking))
    said = lab.cli("run", "--definitions", "team.py", expect=code).stderr
    assert f"{word}: study s: the check plausible of the asset rates_publish failed" in said
    assert '`run` leaves out "lookup"' in said


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (CHECKED.format("sums_rows", True), "plausible on sums_rows.*Put it on sums_publish"),
        ("x = 1\ny = undefined", r"team.py, line 2.*NameError"),
        ("assets = []", "no Dagster Definitions named defs"),
        (FOLLOWER.replace("sums_totals:", "sums_total:"), "sums_total"),
    ],
)
def test_a_faulty_file_is_one_clear_error(summed, text, words):
    with pytest.raises(InputError, match=words):
        list(run_studies(with_team(summed, text), ["s"]))


def test_the_manuals_sql_resource_sees_all_studies(summed):
    write_sums(summed, "over", [500])
    summed.compute("over")
    write_study(summed, "rated")
    (ended,) = run_studies(with_team(summed, example_file("failures.py")), ["rated"])
    assert (ended.failure, ended.team_failures) == (None, [])
    assert metadata_of(summed, "failed_gates")["failed"] == 1


def test_the_manuals_code_location_merges_and_runs(summed):
    names = {}
    exec(example_file("location.py").replace("path/to/workspace", str(summed.root)), names)
    dg.Definitions.validate_loadable(names["defs"])
    assert names["defs"].executor is dg.multiprocess_executor
    write_sums(summed, numbers=[9])
    with dg.instance_for_test() as instance:
        sync_partitions(instance, {"s": "sums"}, ["s"], [])
        job = names["defs"].resolve_job_def("sums_study")
        assert job.execute_in_process(instance=instance, partition_key="s").success
    assert summed.sql("SELECT total FROM sums_totals").item() == 9


def test_in_a_teams_own_location_an_asset_gets_only_what_its_run_published(summed, instance):
    given = []

    @dg.asset(partitions_def=study_partitions("sums"))
    def a_first_by_name(sums_rows: pl.DataFrame) -> None:
        given.append(sums_rows["n"].sum())

    defs = dg.Definitions.merge(build_definitions(summed.root), dg.Definitions([a_first_by_name]))
    job = defs.resolve_job_def("sums_study")
    sync_partitions(instance, {"s": "sums"}, ["s"], [])
    write_sums(summed, numbers=[9])
    assert job.execute_in_process(QUIET, instance, "s").success
    release(read_offset=1)
    refused = failures(job.execute_in_process(QUIET, instance, "s", raise_on_error=False))
    assert (given, "held back" in refused["a_first_by_name"]) == ([9], True)


def test_in_a_teams_own_location_a_blocking_check_on_a_table_is_named(summed, instance):
    @dg.asset_check(asset="sums_rows", blocking=True)
    def plausible(sums_rows: pl.DataFrame) -> dg.AssetCheckResult:
        return dg.AssetCheckResult(passed=True)

    defs = dg.Definitions.merge(build_definitions(summed.root), dg.Definitions([plausible]))
    sync_partitions(instance, {"s": "sums"}, ["s"], [])
    defs.resolve_job_def("sums_study").execute_in_process(QUIET, instance, "s", False)
    assert "the step sums_rows_plausible: it failed" in summed.sql("FROM studies")["message"].item()


def test_an_asset_that_only_depends_on_a_table_follows_publishing(summed):
    text = FOLLOWER.replace('("sums"))', '("sums"), deps=["sums_rows"])').replace(
        "sums_rows: pl.LazyFrame, sums_totals: pl.DataFrame", ""
    )
    launch = with_team(
        summed, text.replace('sums_rows.collect()["n"].sum(), sums_totals["total"].item()', "1")
    )
    release(total_offset=1)
    (ended,) = run_studies(launch, ["s"])
    assert ("6 became 7" in ended.failure, (summed.root / "seen.txt").exists()) == (True, False)
    release()
    list(run_studies(launch, ["s"]))
    assert (summed.root / "seen.txt").read_text() == "1\n"


@pytest.mark.needs("uv")
def test_an_installed_kind_runs_and_a_broken_one_stops_no_other(lab, tmp_path):
    package, site = tmp_path / "package", tmp_path / "site"
    package.mkdir()
    (project,) = code_blocks(ROOT / "docs/extending.md", "toml")
    (package / "pyproject.toml").write_text(project)
    (package / "tally.py").write_text(example_file("tally.py"))
    uv = os.environ.get("UV") or shutil.which("uv")
    # Copied, since the test breaks the installed file, and a link would break uv's cache with it.
    options = ["--quiet", "--link-mode", "copy", "--target", site]
    subprocess.run([uv, "pip", "install", *options, package], check=True)
    installed = {"PYTHONPATH": str(site)}
    lab.write("counted", 'kind = "tally"\nlimit = 5', {"n.csv": "n\n2\n4\n"})
    printed = lab.cli("run", "--strict", env=installed, expect=3).stdout
    assert "The total is 6." in printed
    assert "gate failed: within_limit" in printed
    query = "SELECT total, count(cpu) > 0 FROM tally_totals, materialisations GROUP BY 1"
    assert lab.cli("sql", query, "--format", "csv", env=installed).stdout.split()[-1] == "6,true"

    (site / "tally.py").write_text("import a_module_that_is_gone")
    write_study(lab)
    done = lab.cli("run", "--force", env=installed, expect=1)
    assert 'the plug-in "tally"' in done.stderr
    assert "a_module_that_is_gone" in done.stderr
    assert dict(lab.sql("SELECT study, status FROM studies").rows()) == {
        "counted": "failed",
        "s": "ok",
    }
    assert lab.sql("SELECT total FROM tally_totals").item() == 6
