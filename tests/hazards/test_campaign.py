import sys
import threading
import time
from pathlib import Path

import polars as pl
import pytest

from evalplatform import InputError
from evalplatform.engine import compute, verification
from evalplatform.engine.compute import Compute
from evalplatform.hazards import tables
from evalplatform.hazards.reading.catalogue import read_catalogue
from evalplatform.hazards.settings import Campaign
from evalplatform.hazards.simulation import replay
from evalplatform.hazards.simulation.campaign import OTHER_START, run_campaign
from evalplatform.hazards.simulation.workers import DIED, DIED_OR_TIMED_OUT
from evalplatform.stats.blocks import serial_map
from tests.bundles.zips import bundled, reproduced
from tests.hazards.toy import Toy
from tests.platform.studies import verify
from tests.platform.sums import is_due
from tests.support import EXAMPLES, ROOT

pytestmark = pytest.mark.slow
CATALOGUE = EXAMPLES / "hazards-libero-catalogue/catalogue.json"
FILES = {"c.json": CATALOGUE.read_text()}


@pytest.fixture(autouse=True)
def toy_is_installed(tmp_path, monkeypatch):
    record = tmp_path / "site/toy-1.dist-info"
    record.mkdir(parents=True)
    (record / "METADATA").write_text("Name: toy\nVersion: 1\n")
    (record / "entry_points.txt").write_text(
        "[evalplatform.hazards.adapters]\ntoy = tests.hazards.toy:Toy\n"
    )
    monkeypatch.syspath_prepend(record.parent)
    monkeypatch.setenv("PYTHONPATH", f"{record.parent}:{ROOT}")


def settings(top="", campaign="", options=""):
    return (
        f'kind = "hazards"\ncatalogue = "c.json"\n{top}\n[campaign]\nadapter = "toy"\n'
        f'tasks = ["reach"]\nseeds = 3\n{campaign}\noptions = {{ {options} }}\n'
    )


def record(scratch, map_blocks=serial_map, **changes):
    campaign = Campaign(**{"adapter": "toy", "tasks": ["reach"], "seeds": 3} | changes)
    found = run_campaign(campaign, read_catalogue(CATALOGUE, "c"), map_blocks, Path(scratch), {})
    return found.rows, found.notes


def outcomes(recorded, operator, magnitude, *columns):
    chosen = recorded.filter(pl.col("magnitude").eq_missing(magnitude), operator=operator)
    return set(chosen.select("status", *columns).rows())


def test_faults_that_change_nothing_are_refused_and_the_rest_are_judged(tmp_path):
    recorded, notes = record(tmp_path)
    assert recorded.height == 3 * 21
    # Ten steps of 0.1 reach the goal, and four more see whether it holds.
    assert outcomes(recorded, "none", None, "first_success_step", "steps") == {("ok", 10, 14)}
    assert outcomes(recorded, "weak-grip", 0.75) == {("refused",)}
    assert outcomes(recorded, "blind", 1.0, "steps") == {("refused", None)}
    assert outcomes(recorded, "myopic", 0.25) == {("refused",)}
    assert outcomes(recorded, "myopic", 0.5, "steps", "passed_checks") == {("ok", 8, None)}
    assert outcomes(recorded, "sluggish", 0.5, "failed_checks") == {("ok", "task_incomplete")}
    overshoot = outcomes(recorded, "lag", 0.3, "passed_checks", "hazards_seen")
    assert overshoot == {("ok", "task_incomplete", "success_not_held")}
    assert '"blind", "occlude", "degrade"' in notes[0]
    assert replay("toy", "reach", 1, ("lag", 0.3)).hazards["success_not_held"]


def test_crashes_are_errors_with_their_messages(tmp_path):
    recorded, notes = record(tmp_path, options={"simulator_crash": 0, "policy_crash": 1})
    run = recorded.drop_nulls("steps")
    assert set(run.select("seed", "error", pl.col("status") == "error").rows()) == {
        ("0", "RuntimeError: the solver diverged", True),
        ("1", "ValueError: the policy's action is not finite", True),
        ("2", None, False),
    }
    assert '15 episodes ended in "RuntimeError: the solver diverged"' in notes[1]


def test_a_mutant_that_starts_elsewhere_is_an_error(tmp_path):
    recorded, _ = record(tmp_path, options={"leak": 1e-9}, operators=["sluggish"])
    assert outcomes(recorded, "sluggish", 0.5, "error") == {("error", OTHER_START)}


def test_an_interrupted_campaign_runs_only_what_is_left(tmp_path):
    def interrupted(function, blocks, **_):
        yield from map(function, blocks[:20])
        raise KeyboardInterrupt

    options = {"log": str(tmp_path / "log")}
    with pytest.raises(KeyboardInterrupt):
        record(tmp_path / "a", interrupted, options=options)
    journal = tmp_path / "a/outcomes.jsonl"
    journal.write_bytes(journal.read_bytes()[:-9])
    resumed, _ = record(tmp_path / "a", options=options)
    assert len((tmp_path / "log").read_text().split()) == 45 + 1
    assert resumed.equals(record(tmp_path / "b")[0])


@pytest.mark.parametrize(
    ("fault", "limit", "error"), [("die", "", DIED), ("hang", "timeout_s = 2", DIED_OR_TIMED_OUT)]
)
def test_a_worker_that_dies_or_hangs_costs_only_its_own_episode(lab, tmp_path, fault, limit, error):
    campaign = f'operators = ["sluggish"]\n{limit}'
    lab.write("s", settings("", campaign, f"{fault}_at_half_speed = 1"), FILES)
    recorded = lab.compute("s", threads=2, report=False).read(tables.CAMPAIGN)
    unharmed, _ = record(tmp_path, operators=["sluggish"])
    assert recorded["error"].to_list() == [None, None, None, error, None, None]
    assert recorded.filter(status="ok").rows() == unharmed[[0, 1, 2, 4, 5]].rows()


def test_verify_and_edits_to_the_analysis_keep_the_recording(lab, tmp_path, monkeypatch):
    monkeypatch.setattr(verification, "all_kinds", list)
    log = tmp_path / "log"
    options = f"log = '{log}'"
    own = "policy,task,seed,operator,check.goal_on\nmine,t,1,none,pass\n"
    lab.write("s", settings(options=options), FILES | {"own.csv": own})
    lab.compute("s")
    counts = lab.sql("SELECT source_file, count(*) FROM hazard_episodes GROUP BY ALL")
    assert dict(counts.rows()) == {"own.csv": 1, "campaign": 63}
    verdict = "SELECT verdict FROM hazard_mutants WHERE policy = 'toy' AND operator = '{}'"
    assert set(lab.sql(verdict.format("weak-grip"))["verdict"]) == {"refused"}
    assert lab.sql(verdict.format("sluggish")).item() == "inconclusive"
    edits = 'kill = "any"\nlevel = 0.9\nexclude = [{ where = { seed = 2 }, reason = "r" }]'
    lab.write("s", settings(edits, options=options), {"own.csv": own.replace("pass", "fail")})
    lab.compute("s")
    assert lab.sql(verdict.format("sluggish")).item() == "killed"
    assert lab.sql("SELECT count(*) FROM hazard_episodes").item() == 43
    assert verify(lab, studies=["s"])["passed"].drop_nulls().all()
    assert len(log.read_text().split()) == 45
    lab.write("s", settings(edits, options=options), {"c.json": FILES["c.json"] + "\n"})
    lab.compute("s")
    assert len(log.read_text().split()) == 45
    assert '"smoke"; not used' in lab.page("s").replace("&#34;", '"')
    lab.compute("s", reuse=False, report=False)
    assert len(log.read_text().split()) == 90


def test_only_new_episodes_run_and_the_result_is_that_of_one_run(lab, tmp_path, monkeypatch):
    monkeypatch.setattr(Compute, "map_blocks", lambda _, run, blocks, **__: map(run, blocks))
    log = tmp_path / "log"

    def seeds_run(text, study="s"):
        log.write_text("")
        lab.write(study, text, FILES)
        recorded = lab.compute(study, report=False).read(tables.CAMPAIGN)
        return log.read_text().split(), recorded

    first = settings(campaign='operators = ["lag"]', options=f"log = '{log}'")
    assert seeds_run(first)[0] == list("000011112222")
    more_seeds = first.replace("seeds = 3", "seeds = 4")
    assert seeds_run(more_seeds)[0] == list("3333")
    more_faults = more_seeds.replace('["lag"]', '["lag", "weak-grip"]')
    seeds, recorded = seeds_run(more_faults)
    assert seeds == list("00112233")
    assert recorded.equals(seeds_run(more_faults, "at-once")[1])
    assert outcomes(recorded, "weak-grip", 0.5) == {("refused",)}
    limited = more_faults + '[limits]\nexcessive_contact = { measure = "overshoot", max = 0.05 }'
    assert seeds_run(limited)[0] == []
    assert len(seeds_run(limited.replace("log =", "other = 1, log ="))[0]) == 24


def test_a_limit_judges_a_campaigns_measures_and_needs_no_catalogue(lab):
    limit = '[limits]\nfar = { measure = "overshoot", max = -1 }'
    lab.write("s", settings().replace('catalogue = "c.json"', "") + limit)
    assert "3 of 3 successful episodes had overshoot above −1" in lab.compute("s")["headline"]
    assert lab.sql("SELECT DISTINCT operator FROM hazard_measures").item() == "none"


def test_a_check_that_the_catalogue_lacks_is_refused(lab):
    with pytest.raises(InputError, match='lacks the check "won"'):
        lab.results(settings(campaign="operators = []", options='check = "won"'), FILES)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"adapter": "tests.hazards.toy:Toy"}, "no adapter called"),
        ({"tasks": ["raech"]}, 'no task "raech". Did you mean "reach"'),
        ({"operators": ["lagg"]}, 'no operator "lagg"'),
    ],
)
def test_bad_campaigns_are_named(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        record(tmp_path, **changes)


def test_an_operator_that_is_no_known_fault_is_named(lab):
    files = {"c.json": FILES["c.json"].replace('"kind": "lag"', '"kind": "late"')}
    with pytest.raises(InputError, match='operator "lag": no fault is of the kind "late"'):
        lab.results(settings(), files)


def test_a_missing_extra_says_how_to_install_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "metaworld.policies", None)
    with pytest.raises(InputError, match="Install the extra sim"):
        record(tmp_path, adapter="metaworld")


@pytest.mark.needs("dask")
def test_the_threads_of_a_dask_worker_give_the_same_records(tmp_path):
    from distributed import LocalCluster

    options = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None}
    with LocalCluster(n_workers=1, threads_per_worker=3, **options) as cluster:
        compute = Compute(1, cluster.scheduler_address, lambda _: None)
        recorded, _ = record(tmp_path / "a", compute.map_blocks)
    assert recorded.equals(record(tmp_path / "b")[0])


def test_only_unresolved_episodes_run_again_and_a_rebuild_runs_none(lab, tmp_path, monkeypatch):
    monkeypatch.setattr(verification, "all_kinds", list)
    down, log = tmp_path / "down", tmp_path / "log"
    down.touch()
    options = f'down = "{down}", log = "{log}"'
    lab.write("s", settings(campaign='operators = ["sluggish"]', options=options), FILES)
    assert "Run again to go on" in lab.compute("s")["headline"]
    assert lab.sql("SELECT sum(lost), sum(errors) FROM hazard_mutants").row(0) == (2, 1)
    down.unlink()
    log.unlink()
    assert verify(lab, studies=["s"])["passed"].drop_nulls().all()
    assert (log.exists(), is_due(lab)) == (False, True)
    assert "no result" not in lab.compute("s")["headline"]
    assert (log.read_text().split(), is_due(lab)) == (["1", "1"], False)
    assert lab.sql("SELECT sum(lost), sum(errors) FROM hazard_mutants").row(0) == (3, 0)


def test_waiting_longer_for_a_server_keeps_the_finished_episodes(lab, tmp_path, monkeypatch):
    for module in ("campaign", "workers"):
        target = f"evalplatform.hazards.simulation.{module}.load_adapter"
        monkeypatch.setattr(target, lambda _, options: Toy(options))
    monkeypatch.setattr(Compute, "map_blocks", lambda _, run, blocks, **__: map(run, blocks))
    down, log = tmp_path / "down", tmp_path / "log"
    down.touch()
    for more in ("", ", reply_timeout_s = 600"):
        log.write_text("")
        text = settings("", 'operators = ["sluggish"]', f'down = "{down}", log = "{log}"{more}')
        lab.write("s", text.replace('"toy"', '"libero"'), FILES)
        said = lab.compute("s")["headline"]
        down.unlink(missing_ok=True)
    assert (log.read_text().split(), "no result" in said) == (["1", "1"], False)


def test_no_more_workers_run_than_the_memory_holds(monkeypatch):
    monkeypatch.setattr(compute, "available_bytes", lambda: 4_000_000_000)
    map_blocks = Compute(2, None, lambda _: None).map_blocks

    def thread_name(_):
        time.sleep(0.05)
        return threading.current_thread().name

    for worker_bytes, workers in ((2_500_000_000, 1), (2_000_000_000, 2), (10**12, 1)):
        names = map_blocks(thread_name, range(4), label="", worker_bytes=worker_bytes)
        assert len(set(names)) == workers


def test_a_campaigns_bundle_reproduces_without_its_adapter(lab, tmp_path, capsys):
    lab.write("s", settings(), FILES)
    lab.compute("s")
    (tmp_path / "site/toy-1.dist-info/entry_points.txt").unlink()
    code, printed = reproduced(capsys, bundled(lab))
    assert code == 0 and "Reproduced" in printed
