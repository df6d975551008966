"""Logs that the harnesses wrote themselves, against the scores that they report."""

import json
import shutil
import zipfile

import pytest

from evalplatform import InputError
from evalplatform.inputs.archives import ZipArchive
from evalplatform.rates.tables import RATE_ARMS, RATE_RECONCILIATION, RATE_TASK_LABELS
from tests.rates.studies import FIXTURES, QUICK, compare, counts, headline, unsimulated


def read(lab, path, settings=""):
    return lab.results(f'{QUICK}files = ["{FIXTURES / path}"]\n{settings}')


def agreement(results):
    return results.read(RATE_RECONCILIATION)["agrees"].drop_nulls().to_list()


def copied(tmp_path, name):
    return shutil.copytree(FIXTURES / name, tmp_path / name)


@pytest.mark.parametrize(
    ("path", "expected", "figures"),
    [
        ("inspect/reducers.eval", (6, 6, 0), 32),
        ("inspect/errors.eval", (2, 3, 3), 4),
        ("inspect/scored-errors.eval", (2, 2, 0), 4),
        ("inspect/limited.eval", (1, 2, 0), 4),
        ("lm-eval/small", (3, 3, 0), 8),
        ("harbor", (1, 3, 2), 2),
        ("helm", (6, 0, 0), 4),
        ("openai-evals.jsonl", (2, 3, 0), 1),
    ],
)
def test_every_figure_of_the_log_comes_out(lab, path, expected, figures):
    results = read(lab, path)
    assert next(iter(counts(results).values())) == expected
    assert agreement(results) == [True] * figures
    assert "The log reports" not in headline(results)


@pytest.mark.parametrize(
    ("path", "advice", "settings"),
    [
        (
            "inspect/max-only.eval",
            'reduce = "pass@k" and k = 2',
            'measures.graded = { reduce = "pass@k", k = 2 }',
        ),
        ("inspect/partial.eval", 'type = "score"', 'measures.graded.type = "score"'),
        ("terminal-bench", 'errors = "failure"', 'missing.errors = "failure"'),
        (
            "swe-bench",
            'and absent = "failure"',
            'missing = { errors = "failure", absent = "failure" }',
        ),
    ],
)
def test_the_setting_that_it_names_gives_the_published_figure(lab, path, advice, settings):
    before = read(lab, path, 'measures.graded.failure = ["P"]' if "partial" in path else "")
    assert advice in headline(before)
    assert not next(check for check in before.checks if check.name == "log_scores_agree").passed
    assert set(agreement(read(lab, path, settings))) == {True}


def test_no_cause_is_named_that_fits_only_one_figure_by_chance(lab):
    reasons = read(lab, "inspect/invalidated.eval").read(RATE_RECONCILIATION)["reason"]
    assert (
        reasons.str.contains("2 episodes that errored or were invalidated").to_list() == [True] * 4
    )


def test_an_edited_total_is_not_explained_away(lab, tmp_path):
    path = copied(tmp_path, "terminal-bench") / "results.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"accuracy": 0.9}))
    assert "by any known rule" in headline(read(lab, path, 'missing.errors = "failure"'))


@pytest.mark.parametrize("total", [float("inf"), 10**12, 7.5])
def test_an_impossible_total_is_refused(lab, tmp_path, total):
    path = copied(tmp_path, "swe-bench") / "model.run.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"total_instances": total}))
    with pytest.raises(InputError, match="can't be right"):
        read(lab, path)


def test_lower_is_better_and_filters_stay_apart(lab):
    found = counts(read(lab, "lm-eval/small"))
    assert (found["wordy,strict", "all"], found["exact_match,strict", "all"]) == (
        (2, 4, 0),
        (5, 1, 0),
    )


def test_swe_bench_blames_the_model_for_all_but_the_infrastructure(lab):
    arms = read(lab, "swe-bench").read(RATE_ARMS)
    assert arms["failure", "success", "errors", "absent"].row(0) == (3, 2, 1, 1)


def test_a_stopped_inspect_run_lacks_its_other_samples(lab):
    assert read(lab, "inspect/stopped.eval").read(RATE_ARMS)["unresolved", "planned"].row(0) == (
        4,
        6,
    )


def test_metadata_that_the_summaries_drop_is_read_from_the_samples(lab):
    labels = read(lab, "inspect/passages.eval", 'columns.cluster = "passage.n"').read(
        RATE_TASK_LABELS
    )
    assert labels["label"].rank("dense").to_list() == [1, 1, 2, 2]


def test_invalidation_is_found_in_samples_that_are_folders(lab, tmp_path):
    archive = ZipArchive(FIXTURES / "inspect/invalidated.eval", "log")
    with zipfile.ZipFile(tmp_path / "nested.eval", "w") as nested:
        for name in archive.names:
            moved = name.replace(".json", "/sample.json") if name.startswith("samples/") else name
            nested.writestr(moved, archive.read(name))
    assert list(counts(read(lab, tmp_path / "nested.eval")).values()) == [(1, 1, 2)]


def test_lm_eval_documents_that_its_results_count_are_absent(lab, tmp_path):
    (path,) = copied(tmp_path, "lm-eval/small").glob("samples_*")
    kept = [line for line in path.read_text().splitlines() if json.loads(line)["doc_id"] < 4]
    path.write_text("\n".join(kept))
    assert "2 of the 6 planned episodes of the run are absent" in headline(read(lab, path.parent))


def test_an_unfinished_terminal_bench_run_lacks_its_other_trials(lab, tmp_path):
    path = copied(tmp_path, "terminal-bench") / "results.json"
    path.write_text(
        json.dumps({"results": json.loads(path.read_text())["results"][:3], "n_resolved": 3})
    )
    assert "3 of the 6 planned episodes of the run are absent" in headline(read(lab, path.parent))


def test_an_unfinished_harbor_job_lacks_its_other_trials(lab, tmp_path):
    folder = copied(tmp_path, "harbor")
    shutil.rmtree(folder / "merge__3")
    assert read(lab, folder).read(RATE_ARMS)["absent", "planned"].row(0) == (1, 6)


@pytest.mark.parametrize(
    ("folder", "pattern"),
    [
        ("terminal-bench", "results.json"),
        ("harbor", "merge__3/result.json"),
        ("helm", "per_instance_stats.json"),
        ("swe-bench", "model.run.json"),
        ("lm-eval", "small/samples_*"),
        ("inspect", "errors.eval"),
        (".", "openai-evals.jsonl"),
    ],
)
@pytest.mark.parametrize("share", [0.3, 0.9])
def test_a_log_that_is_cut_off_is_named(lab, tmp_path, folder, pattern, share):
    copy = shutil.copytree(FIXTURES / folder, tmp_path / "logs")
    (path,) = copy.glob(pattern)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match="cut off") as refusal:
        lab.add("s", path if folder in (".", "inspect") else copy)
    assert path.name in refusal.value.place


def leaderboard_folder(tmp_path, **resolved):
    for name, numbers in resolved.items():
        folder = tmp_path / "verified" / name / "results"
        folder.mkdir(parents=True)
        ids = [f"acme__lib{number % 2}-{number}" for number in numbers]
        (folder / "results.json").write_text(
            json.dumps({"no_generation": [], "no_logs": [], "resolved": ids})
        )
        totals = {
            f"acme/lib{n}": {"resolved": sum(m % 2 == n for m in numbers), "total": 5}
            for n in (0, 1)
        }
        (folder / "resolved_by_repo.json").write_text(json.dumps(totals))
        (folder.parent / "metadata.json").write_text('{"name": "an agent"}')
    return tmp_path / "verified"


def test_swe_bench_s_leaderboard_takes_its_tasks_from_the_totals_beside_it(lab, tmp_path):
    drafted = lab.add("s", leaderboard_folder(tmp_path, a=[1, 2, 3, 4], b=[1, 5], c=[2]))
    results = unsimulated(lab, "s")
    assert list(counts(results).values()) == [(6, 4, 0), (8, 2, 0), (9, 1, 0)]
    assert agreement(results) == [True] * 6
    assert '# cluster = "repo"' in drafted


def test_a_leaderboard_entry_with_details_and_results_is_one_arm(lab, tmp_path):
    folder = leaderboard_folder(tmp_path, a=[1, 2, 3, 4], b=[1, 5])
    (folder / "c").mkdir()
    for name, resolved in (("b", (1, 5)), ("c", (2,))):
        details = {f"acme__lib{n % 2}-{n}": {"resolved": n in resolved} for n in range(10)}
        (folder / name / "per_instance_details.json").write_text(json.dumps(details))
    assert 'errors = "failure"' in lab.add("s", folder)
    arms = {arm: own for (_, arm), own in counts(unsimulated(lab, "s")).items()}
    assert arms == {"a": (6, 4, 0), "b": (8, 2, 0), "c": (9, 1, 0)}


@pytest.mark.parametrize(
    ("status", "task_id", "is_retry"),
    [("error", "x", True), ("error", "y", False), ("success", "x", False)],
)
def test_an_inspect_retry_replaces_the_log_that_it_continues(tmp_path, status, task_id, is_retry):
    def write(name, status, task_id, created, values):
        spec = {"task": "t", "model": "m", "config": {}, "dataset": {}}
        spec |= {"task_id": task_id, "created": created}
        samples = [{"id": n, "epoch": 1, "scores": {"s": {"value": v}}} for n, v in values]
        log = {"version": 2, "status": status, "eval": spec, "samples": samples}
        (tmp_path / name).write_text(json.dumps(log))

    write("b.json", status, task_id, "2026-01-01T10:00:00", enumerate("CI"))
    write("a.json", "success", "x", "2026-01-01T11:00:00", enumerate("CIIC"))
    if is_retry:
        printed = compare(tmp_path / "b.json", tmp_path)
        assert "the 2 shared tasks of 4" in printed
        assert f'a.json: it is a retry, and replaces "{tmp_path}' in printed
    else:
        with pytest.raises(InputError, match="repeats the episode"):
            compare(tmp_path / "b.json", tmp_path)


def terminal_bench_runs(folder, attempts_by_file):
    for name, attempts in attempts_by_file.items():
        trials = [
            {"task_id": task, "trial_name": f"{task}.{n}-of-{attempts}", "is_resolved": task == "a"}
            for task in "ab"
            for n in range(1, attempts + 1)
        ]
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps({"results": trials, "n_resolved": attempts}))
        if path.name == "results.json":
            path.with_name("run_metadata.json").write_text('{"agent_name": "same agent"}')
    return folder


LAYOUTS = {
    "runs/1/results.json": 1,
    "runs/2/results.json": 1,
    "files/1_results.json": 1,
    "files/2_results.json": 1,
    "whole/results.json": 2,
    "other/results.json": 2,
    "single/results.json": 1,
}


@pytest.mark.parametrize(
    "systems",
    [
        ("files", "other", "runs", "single", "whole"),
        ("other", "whole"),
        ("runs", "single"),
        ("files", "whole"),
    ],
)
def test_terminal_bench_entries_stay_apart_however_they_are_laid_out(lab, tmp_path, systems):
    chosen = {name: n for name, n in LAYOUTS.items() if name.startswith(systems)}
    lab.add("s", terminal_bench_runs(tmp_path / "board", chosen))
    totals = unsimulated(lab, "s").read(RATE_ARMS)["arm", "total"].rows()
    assert totals == [(name, 2 if name == "single" else 4) for name in systems]


def test_compare_pools_a_system_s_runs_but_not_a_leaderboard(tmp_path):
    terminal_bench_runs(tmp_path, LAYOUTS)
    assert "succeeds 50% of the time against 50%" in compare(tmp_path / "runs", tmp_path / "files")
    with pytest.raises(InputError, match="several systems"):
        compare(tmp_path / "runs", tmp_path)
