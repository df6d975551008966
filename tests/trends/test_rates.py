"""Trends over episodes, and over lm-eval's results without samples."""

import json
import shutil

import numpy as np
import polars as pl
import pytest

from evalplatform import InputError
from evalplatform.claims.answers import ANSWERS
from evalplatform.claims.trend_tables import TREND_CHANGES, TREND_POINTS
from evalplatform.rates.answer_tables import RATE_RANKS
from evalplatform.rates.report.page import build_report
from tests.rates.studies import gates, headline, study
from tests.support import SAMPLES, SHARED

TREND = 'trend = { by = "night" }\n'
GATE = 'gates = [{ name = "g", max_high = 0.1 }]\n'


def nights(chances, seed=0):
    """From each night's chance of success on each task."""
    outcomes = np.random.default_rng(seed).random(np.shape(chances)) < chances
    night, task = np.indices(outcomes.shape).reshape(2, -1)
    rows = pl.DataFrame({"night": night + 1, "task": task, "outcome": outcomes.ravel()})
    return rows.with_columns(task=pl.format("t{}", "task"))


def steady(runs=12, tasks=300):
    return np.tile(np.random.default_rng(1).beta(0.6, 0.2, tasks), (runs, 1))


@pytest.mark.needs("samples")
def test_the_nightly_step(lab):
    folder = shutil.copytree(SHARED / "cases/judges/nightly-step", lab.root / "data/s")
    as_it_was = (folder / "study.toml").read_text()
    assert 'by = "night"' in lab.add("added", folder / "episodes.csv")
    with_its_settings = lab.results(TREND + as_it_was, study="s")
    for results in (with_its_settings, lab.compute("added", report=False)):
        (change,) = results.read(TREND_CHANGES).to_dicts()
        assert (change["shape"], change["first_run"]) == ("step", "2026-01-12")
        assert change["difference"] == pytest.approx(0.045, abs=0.001)
        assert headline(results).startswith(
            "It got worse at 2026-01-12: the success rate fell from 65.6% to 61.1%, by 4.5 points"
        )
        assert results.read(RATE_RANKS).is_empty()


def test_a_step_its_tasks_its_claim_and_its_curve(lab):
    chances = steady(20)
    chances[:, :15] = 1
    chances[11:, :15] = 0
    rows = nights(chances)
    results = study(lab, rows.sample(fraction=1, shuffle=True, seed=0), TREND)
    (change,) = results.read(TREND_CHANGES).to_dicts()
    assert (change["first_run"], change["is_worse"]) == ("12", True)
    assert set(json.loads(change["moved_tasks"])) == {f"t{task}" for task in range(15)}
    failures = rows.group_by("night").agg(1 - pl.col("outcome").mean()).sort("night")[:, 1]
    assert results.read(TREND_POINTS)["value"].to_list() == pytest.approx(failures.to_list())
    assert [change["before"], change["after"]] == pytest.approx(
        [failures[:11].mean(), failures[11:].mean()]
    )
    claim = results.read(ANSWERS).row(0, named=True)
    assert (claim["subject"], claim["low"]) == ("from 12", change["low"])
    assert "at night 12" in headline(results)
    assert build_report(results).lead[0].name == "trend"


def test_harder_tasks_that_join_are_no_change(lab):
    chances = steady(16)
    chances[:, :100] = 0.1
    rows = nights(chances).filter((pl.col("night") > 8) | (pl.int_range(pl.len()) % 300 >= 100))
    results = study(lab, rows, TREND + GATE)
    points = results.read(TREND_POINTS)
    assert points["value"][-1] - points["value"][0] > 0.15
    assert points["paired_value"][:8].mean() == pytest.approx(points["value"][8:].mean(), abs=0.03)
    assert headline(results).startswith("No lasting change is shown over 16 runs")
    assert gates(results)[0].passed


def test_runs_with_their_own_tasks_are_compared_unpaired(lab):
    rows = nights([[0.8] * 200] * 6 + [[0.6] * 200] * 6).with_columns(task=pl.int_range(pl.len()))
    assert study(lab, rows, TREND).read(TREND_CHANGES)["first_run"].to_list() == ["7"]


def test_a_benchmark_that_was_swapped_hides_a_change_and_says_so(lab):
    rows = nights([[0.8] * 200] * 6 + [[0.4] * 200] * 6)
    rows = rows.with_columns(task=pl.format("{}{}", "task", pl.col("night") > 6))
    results = study(lab, rows, TREND)
    assert results.read(TREND_CHANGES).is_empty()
    assert "A change at 7 can't be seen" in headline(results)


def test_each_arm_is_a_series(lab):
    worse = steady()
    worse[6:] *= 0.6
    rows = pl.concat(
        nights(c).with_columns(arm=pl.lit(n)) for n, c in (("a", steady()), ("b", worse))
    )
    results = study(lab, rows, TREND)
    assert results.read(TREND_CHANGES)["part", "first_run"].rows() == [("b", "7")]
    assert headline(results).startswith("b got worse at night 7")


def test_the_newest_run_is_held_against_the_last_level(lab):
    def gate(chances, settings=GATE):
        return gates(study(lab, nights(chances), TREND + settings))[0]

    chances = steady()
    assert gate(chances).passed
    chances[:5] *= 0.5  # it was far worse once, which must not lower the bar
    chances[-1] *= 0.7
    assert gate(chances).message.startswith("worse")
    assert "The last run, night 12 (" in headline(study(lab, nights(chances), TREND))
    chances[-2] *= 0.7
    assert gate(chances).message.startswith("worse"), "one bad night is not yet the level"
    assert gate(chances, GATE.replace("max_high", 'baseline = "1", max_high')).passed
    own = gate(chances, GATE.replace("max_high", 'arm = "newest", max_high'))
    assert own.message.startswith("missed: the failure rate")


def test_a_newest_run_that_lacks_tasks_or_is_the_first_is_incomplete(lab):
    rows = nights(steady())
    assert gates(study(lab, rows.head(-20), TREND + GATE))[0].message.startswith(
        "incomplete: 20 of"
    )
    first = study(lab, rows.filter(night=1), TREND + GATE)
    assert gates(first)[0].message.startswith("incomplete")
    assert headline(first) == "It takes 4 runs to show a lasting change, and there are 1."
    retired = rows.remove((pl.col("task") == "t0") & (pl.col("night") > 3))
    assert gates(study(lab, retired, TREND + GATE))[0].passed


def write_runs(folder, rows, name):
    for (night,), own in rows.group_by("night"):
        path = folder / name.format(night)
        path.parent.mkdir(parents=True, exist_ok=True)
        own.drop("night").write_csv(path)


@pytest.mark.parametrize(
    "name",
    ["eval_2026-01-{:02}.csv", "202601{:02}/results.csv", "checkpoint-{}00/r.csv", "v1.{}.csv"],
)
def test_add_sees_the_runs_in_a_folder_and_picks_up_the_next(lab, tmp_path, name):
    rows = nights(steady(11, 20))
    write_runs(tmp_path / "runs", rows.filter(pl.col("night") < 11), name)
    assert "[trend]" in lab.add("s", tmp_path / "runs")
    write_runs(tmp_path / "runs", rows, name)
    points = lab.compute("s", report=False).read(TREND_POINTS)
    failures = rows.group_by("night").agg(1 - pl.col("outcome").mean()).sort("night")[:, 1]
    assert points["value"].to_list() == pytest.approx(failures.to_list())


def test_add_takes_no_leaderboard_batches_or_trial_for_a_trend(lab, tmp_path):
    rows = nights(steady(3, 20))
    for (night,), own in rows.group_by("night"):
        write_runs(tmp_path / "entries", own, f"2026010{{}}_{'abc'[night - 1] * 3}-agent.csv")
    write_runs(
        tmp_path / "batches", rows.with_columns(task=pl.int_range(pl.len())), "2026-01-0{}.csv"
    )
    arms = pl.concat(rows.with_columns(arm=pl.lit(name)) for name in "ab")
    write_runs(tmp_path / "trial", arms, "2026-01-0{}.csv")
    for name in ("entries", "batches", "trial"):
        assert "trend" not in lab.add(name, tmp_path / name).replace(str(tmp_path), "")


@pytest.mark.needs("samples")
def test_pythia_s_lambada_falls_late_in_training(lab):
    assert 'path_pattern = "160m_step{step}.json"' in lab.add("s", SAMPLES / "checkpoints")
    results = lab.compute("s", report=False)
    rise, fall = results.read(TREND_CHANGES).filter(measure="lambada_openai/acc").to_dicts()
    assert (rise["is_worse"], fall["is_worse"], fall["shape"]) == (False, True, "drift")
    assert 63_000 < int(fall["first_run"]) <= 133_000
    assert fall["low"] < 0.3134 - 0.3992 < fall["high"] < 0
    assert "lambada_openai/acc got worse in a slow drift from step 73000" in headline(results)


def totals(accuracies, documents=5000):
    files = {}
    for step, acc in enumerate(accuracies):
        figures = {"acc,none": acc, "acc_stderr,none": (acc * (1 - acc) / (documents - 1)) ** 0.5}
        figures |= {"perplexity,none": 4 / acc, "perplexity_stderr,none": 0.05}
        files[f"step{step}.json"] = json.dumps({"results": {"qa": figures}, "versions": {}})
    return files


OF_TOTALS = """kind = "rates"
trend = { by = "step" }
sources = [{ path = ".", path_pattern = "step{step}.json" }]
"""


@pytest.mark.parametrize(
    "limit", ['measure = "acc", min_low = -0.05', 'measure = "perplexity", max_high = 1.08']
)
def test_a_gate_on_figures(lab, limit):
    settings = f'{OF_TOTALS}gates = [{{ name = "g", {limit} }}]'
    assert gates(lab.results(settings, totals([0.5, 0.51, 0.5, 0.5, 0.505])))[0].passed
    (gate,) = gates(lab.results(settings, totals([0.5, 0.51, 0.5, 0.5, 0.4])))
    assert gate.message.startswith("worse")


def test_a_figure_from_fewer_documents_is_incomplete(lab):
    files = totals([0.5] * 4, 500) | totals([0.5] * 3)
    settings = f'{OF_TOTALS}gates = [{{ name = "g", measure = "acc", min_low = -0.2 }}]'
    assert gates(lab.results(settings, files))[0].message.startswith("incomplete")


@pytest.mark.parametrize(
    ("limit", "message"),
    [
        ("min_low = -0.05", "one limit can't serve"),
        ('measure = "acc", max_high = 0.05', "min_low = -0.05"),
        ('measure = "acc", min_low = -5', "5 points are 0.05"),
        ('measure = "perplexity", min_low = -0.05', "5% more is 1.05"),
        ('measure = "ac", min_low = -0.05', 'Did you mean "acc"'),
    ],
)
def test_a_limit_that_could_not_fail_is_refused(lab, limit, message):
    with pytest.raises(InputError, match=message):
        lab.results(f'{OF_TOTALS}gates = [{{ name = "g", {limit} }}]', totals([0.5] * 4))


def test_the_tables_are_in_the_warehouse(lab):
    lab.write("s", OF_TOTALS + "[measures.acc]", totals([0.5] * 4 + [0.4] * 4))
    lab.compute("s")
    assert lab.sql("SELECT study, measure, first_run FROM trend_changes").rows() == [
        ("s", "qa/acc", "4")
    ]
    assert lab.sql("SELECT count(*) AS runs FROM trend_points")["runs"][0] == 8
    assert "got worse at step 4" in lab.page("s")


def test_a_second_run_on_one_day_is_a_run_of_its_own(lab, tmp_path):
    chances = steady(6)
    chances[-1] *= 0.7
    rows = nights(chances)
    write_runs(tmp_path / "runs", rows.filter(pl.col("night") < 6), "r_2026-01-0{}T03-00-00.csv")
    lab.add("s", tmp_path / "runs")
    write_runs(tmp_path / "runs", rows.filter(night=6), "r_2026-01-05T15-0{}-00.csv")
    settings = (lab.root / "data/s/study.toml").read_text()
    assert gates(lab.results(GATE + settings, study="s"))[0].message.startswith("worse")


def test_a_night_s_files_of_different_tasks_are_one_run(lab, tmp_path):
    rows = nights(steady(4, 20))
    for half in (0, 1):
        own = rows.gather_every(2, half)
        write_runs(tmp_path / "runs", own, f"2026-01-0{{}}T03-0{half}-00.csv")
    lab.add("s", tmp_path / "runs")
    assert lab.compute("s", report=False).read(TREND_POINTS)["size"].to_list() == [20] * 4


def test_add_says_when_later_files_would_not_be_read(lab, tmp_path):
    write_runs(tmp_path / "runs", nights(steady(3, 20)), "2026-01-0{}.csv")
    assert "only these files" in lab.add("s", *(tmp_path / "runs").iterdir()).replace("\n#", "")


def test_dated_results_of_different_models_are_no_trend(lab, tmp_path):
    rows = nights(steady(4, 20)).select(
        "task", "outcome", date=pl.format("2026-01-0{}", "night"), model=pl.format("m{}", "night")
    )
    rows.write_csv(tmp_path / "released.csv")
    assert '\n# by = "date"' in lab.add("table", tmp_path / "released.csv")
    for day, text in enumerate(totals([0.3, 0.4, 0.5]).values(), start=1):
        results = json.loads(text) | {"config": {"model_args": f"pretrained=m{day}"}}
        (tmp_path / f"results_2026-01-0{day}T10-00-00.json").write_text(json.dumps(results))
    with pytest.raises(InputError, match="only a harness's totals"):
        lab.add("logs", *tmp_path.glob("results_*"))


def test_a_huge_fall_is_no_more_exact_than_where_it_started(lab):
    files = totals([1e-6, 2e-6, 1.2e-6, 1.7e-6, 0.5, 0.51, 0.5, 0.49])
    (change,) = (
        lab.results(OF_TOTALS + "[measures.perplexity]", files).read(TREND_CHANGES).to_dicts()
    )
    assert change["high"] - change["low"] > 0.2 * change["before"]
    assert change["ratio_low"] < change["after"] / change["before"] < change["ratio_high"]
