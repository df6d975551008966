"""Pairs, ranks, slices, clusters and planning."""

import json
import shutil

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalplatform import InputError, rates
from evalplatform.rates.answer_tables import RATE_PAIRS, RATE_RANKS
from evalplatform.rates.tables import RATE_ARMS, RATE_RECONCILIATION
from evalplatform.reports.labels import short_names
from evalplatform.stats.between_units import guarded_interval
from tests.rates.studies import (
    CONTRAST,
    FIXTURES,
    answer,
    episodes,
    gates,
    headline,
    study,
    unsimulated,
)
from tests.support import SAMPLES

samples = pytest.mark.needs("samples")


def solving(tasks, **solved):
    return episodes(**{arm: "+ " * n + "- " * (tasks - n) for arm, n in solved.items()})


@samples
@pytest.mark.parametrize("method", ["guarded", "t"])
def test_terminal_bench_s_ranks_are_the_expected_ones(lab, method):
    name = "../experiments/terminal_bench_runs.csv"
    expected = json.loads((SAMPLES / "rates/expected.json").read_text())[name]
    rows = pl.read_csv(SAMPLES / "rates" / name).select("task", arm="system", outcome="resolved")
    results = study(lab, rows, f'missing.errors = "failure"\nleaderboard.method = "{method}"')
    ranks, pairs = results.read(RATE_RANKS), results.read(RATE_PAIRS)
    assert dict(ranks["arm", "estimate"].rows()) == pytest.approx(expected["success_rate"])
    ranges = {arm: own for arm, *own in ranks["arm", "rank_low", "rank_high"].rows()}
    assert ranges == expected[method]["ranks"]
    assert (pairs.height, pairs["differs"].sum()) == (78, expected[method]["pairs_that_differ"])
    first = ranks.filter(rank_low_these_tasks=1).height
    assert f"These {first} may be first" in headline(results)
    assert f"On similar tasks, {pairs['differs'].sum()} should differ" in headline(results)
    assert set(ranks["standing"]) == {"supported" if method == "guarded" else "conditional"}
    assert rates.leaderboard(rows, method=method, errors="failure").ranks.equals(ranks)


@samples
def test_terminal_bench_s_folders_are_a_leaderboard_of_two(lab):
    lab.add("s", SAMPLES / "rates/terminal-bench")
    results = unsimulated(lab, "s")
    assert results.read(RATE_ARMS)["tasks", "total"].rows() == [(80, 400)] * 2
    assert results.read(RATE_RANKS)["estimate"].to_list() == [0.4125, 0.2625]
    assert results.read(RATE_RECONCILIATION)["agrees"].to_list() == [True] * 20
    assert "It is shown to be first" in headline(results)


def test_a_folder_of_many_models_logs_is_one_leaderboard(lab, tmp_path):
    folder = shutil.copytree(FIXTURES / "lm-eval", tmp_path / "logs")
    for path in shutil.copytree(folder / "small", folder / "copy").glob("results_*"):
        path.write_text(path.read_text().replace('"small"', '"copy"'))
    lab.add("s", folder)
    ranks = unsimulated(lab, "s").read(RATE_RANKS).filter(measure="exact_match,strict")
    assert ranks["arm", "rank"].rows() == [("large", 1), ("copy", 2), ("small", 2)]


@given(st.lists(st.integers(0, 40), min_size=3, max_size=6), st.booleans())
def test_ranks_and_pairs_agree(solved, clustered):
    rows = solving(40, **{f"arm{n}": own for n, own in enumerate(solved)})
    rows = rows.with_columns(repo=pl.col("task").str.tail(2).cast(int) % 20)
    ranks, pairs = rates.leaderboard(rows, cluster="repo" if clustered else None)
    assert ranks.select(pl.col("rank").is_between("rank_low", "rank_high").all()).item()
    assert (ranks["rank_low"] - 1).sum() == pairs["differs"].sum()
    assert pairs.height == len(solved) * (len(solved) - 1) // 2
    assert ((pairs["p"] < 0.05) == (pairs["low"] > 0)).all()
    assert (pairs["p_adjusted"] >= pairs["p"]).all()


def test_ranks_rest_on_the_common_tasks_and_say_so(lab):
    rows = episodes(a="+ + + + - -", b="+ + + - . .", c="+ - - - + +", d="? ? ? ? ? ?")
    results = study(lab, rows)
    ranks = results.read(RATE_RANKS)
    assert ranks["arm", "estimate"].rows() == [("a", 1), ("b", 0.75), ("c", 0.25), ("d", None)]
    for part in (
        "on the 4 common tasks of 6",
        "(b lacks 2)",
        "Not ranked, for want of a resolved task: d",
    ):
        assert part in headline(results)


def test_a_contrast_claims_no_more_than_its_pair_does(lab):
    rows = solving(60, old=30, new=37, **{f"other{n}": 30 for n in range(2)})
    results = study(lab, rows, CONTRAST)
    assert answer(results)["high"] < 0
    assert "once all pairs are allowed for" in headline(results)
    assert "less often" not in headline(results)


def test_a_leaderboard_can_be_turned_off_and_needs_two_arms(lab):
    rows = solving(5, a=1, b=2, c=3)
    assert study(lab, rows, "leaderboard.enabled = false").read(RATE_RANKS).is_empty()
    with pytest.raises(InputError, match="only one arm"):
        rates.leaderboard(rows.filter(arm="a"))


def with_suites(rows, size):
    return rows.with_columns(suite=pl.col("task").str.tail(3).cast(int) // size)


def test_a_regression_in_one_suite_is_found_and_can_be_gated(lab):
    rows = with_suites(episodes(old="+ " * 40 + "+ - " * 40, new="+ - " * 20 + "+ + + - " * 20), 40)
    settings = CONTRAST + 'columns.slices = ["suite"]\n[[gates]]\nname = "g"\nslice = "suite=0"\n'
    results = study(lab, rows, settings + 'baseline = "old"\nmax_high = 0.2')
    assert "No difference is shown" in headline(results)
    assert "in suite=0 it is worse, by 50 points" in headline(results)
    assert gates(results)[0].message.startswith("worse")


def test_a_slice_that_stands_out_only_by_itself_is_not_claimed(lab):
    rows = with_suites(episodes(old="+ " * 400, new="- " * 7 + "+ " * 393), 40)
    assert rates.answers(rows.filter(suite=0), baseline="old")["low"][0] > 0
    assert "none shows a difference" in headline(
        study(lab, rows, CONTRAST + 'columns.slices = ["suite"]')
    )


def test_clusters_keep_the_estimate_and_widen_the_interval(lab):
    rows = with_suites(episodes(old="+ " * 200, new="- " * 25 + "+ " * 175), 25)
    assert "The same should hold on similar tasks" in headline(study(lab, rows, CONTRAST))
    clustered = study(lab, rows, CONTRAST + 'columns.cluster = "suite"')
    assert answer(clustered)["estimate"] == 0.125
    assert answer(clustered)["low"] < 0
    first, second = headline(clustered).splitlines()
    assert first.startswith("new is worse than old on these 200 tasks")
    assert second.startswith("That is not shown to carry over")


def test_a_task_in_two_clusters_is_refused(lab):
    with pytest.raises(InputError, match='task "t000": it has more than one cluster'):
        study(lab, solving(3, old=1, new=2).with_columns(repo="arm"), 'columns.cluster = "repo"')


@pytest.mark.parametrize(
    ("column", "values", "key"),
    [
        (
            "task",
            pl.format("acme__lib{}-{}", "suite", pl.col("task").str.tail(3)),
            "cluster_pattern",
        ),
        ("repo", pl.col("suite"), "cluster"),
    ],
)
def test_add_asks_about_clusters(lab, tmp_path, column, values, key):
    rows = with_suites(solving(30, only=9), 5).with_columns(values.alias(column)).drop("suite")
    rows.write_csv(tmp_path / "e.csv")
    drafted = lab.add("s", tmp_path / "e.csv")
    assert f"# {key} = " in drafted
    lab.write("s", drafted.replace(f"# {key} = ", f"{key} = "))
    assert "no cluster of tasks is wholly unlike these 6" in headline(unsimulated(lab, "s"))


def test_the_detectable_difference_is_shown_four_times_in_five():
    rng, tasks = np.random.default_rng(0), 200
    old, new = rng.uniform(0.2, 0.7, (2, tasks))
    columns = {"task": [*range(tasks)] * 2, "arm": np.repeat(["old", "new"], tasks)}
    plan = rates.planning(pl.DataFrame(columns | {"score": [*old, *new]}), baseline="old")
    studies = rng.choice(new - old - (new - old).mean(), (4000, tasks)) + plan["detectable"][0]
    largest = np.abs(new - old).max()
    low, _ = guarded_interval(studies, 0.95, -largest, largest)
    assert (low > 0).mean() == pytest.approx(0.8, abs=0.02)


def test_identical_runs_do_not_promise_that_any_difference_would_show():
    plan = rates.planning(solving(300, old=240, new=240), baseline="old")
    flips = np.random.default_rng(0).random((4000, 300)) < plan["detectable"][0]
    low, _ = guarded_interval(flips.astype(float), 0.95, -1, 1)
    # The power moves in steps: the count that is needed is a whole number.
    assert 0.7 < (low > 0).mean() < 0.9


def test_planning_tells_noisy_episodes_from_differing_tasks():
    def gain(old, new):
        plan = rates.planning(episodes(old=old * 30, new=new * 30), baseline="old").row(
            0, named=True
        )
        return 1 - plan["half_width_twice_episodes"] / plan["half_width"]

    assert gain("+- +- ++ -- ", "++ -- +- +- ") > 0.25
    assert gain("++++++++ -------+ ", "-------- ++++++++ ") < 0.01


@given(st.lists(st.text("ab", max_size=3), unique=True, min_size=1), st.integers(0, 30))
def test_long_names_stay_apart_in_figures(middles, padding):
    names = [f"{'lab/' * padding}{middle}{'-high' * padding}" for middle in middles]
    short = short_names(names, 30).values()
    assert len(set(short)) == len(names)
    assert max(map(len, short)) <= 30
