"""Answers that decide: the first sentence, what carries over, and the bound that passes a gate."""

import re
import shutil
from contextlib import nullcontext

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from evalplatform import InputError, StudyWarning, rates
from evalplatform.pipeline.runner import warning_sentences
from evalplatform.rates.answer_tables import RATE_PAIRS, RATE_RANKS
from evalplatform.rates.comparing import Request, compare
from evalplatform.rates.report.page import build_report
from evalplatform.rates.steps import STEPS
from evalplatform.rates.tables import RATE_COVERAGE
from tests.rates.studies import CONTRAST, answer, episodes, gates, headline, study
from tests.support import SHARED

SCORE = 'measures.score.type = "score"\n'


def case(lab, name):
    shutil.copytree(SHARED / "cases/answers" / name, lab.root / "data" / name)
    return lab.compute(name, report=False)


def scored(**arms):
    """Each arm is its scores by task, or by task and episode."""
    rows = [
        (task, arm, float(score))
        for arm, scores in arms.items()
        for task, of_task in enumerate(scores)
        for score in np.atleast_1d(of_task)
    ]
    return pl.DataFrame(rows, ["task", "arm", "score"], orient="row")


def contrast(rows, scope="these-tasks", **options):
    return rates.answers(rows, baseline="old", scope=scope, **options).row(0, named=True)


def students(values):
    return tuple(stats.ttest_1samp(values, 0).confidence_interval())


@pytest.mark.needs("samples")
def test_all_tasks_getting_slightly_worse_is_worse(lab):
    results = case(lab, "narrow-scores")
    assert headline(results).splitlines() == [
        "similarity: new is worse than old on these 200 tasks: it scores 0.8568 against 0.8686, "
        "0.0118 lower (95% interval 0.0111 to 0.0122).",
        "The same should hold on similar tasks.",
    ]
    assert gates(results)[0].message.startswith("worse: ")


@pytest.mark.needs("samples")
def test_one_task_of_many_episodes_has_an_answer(lab):
    results = case(lab, "one-robot-task")
    assert headline(results).splitlines() == [
        "new is worse than old on this task: it succeeds 30% of the time against 84%, 54 points "
        "less (15/50 against 42/50; 95% interval 35 to 69).",
        "One task can't show whether that carries over to others.",
    ]
    assert gates(results)[0].message.startswith("worse: ")
    assert answer(results)["standing"] == "undefined"


@pytest.mark.needs("samples")
def test_clusters_do_not_erase_a_leaderboard(lab):
    results = case(lab, "clusters-erase-leaderboard")
    assert results.read(RATE_PAIRS)["differs_these_tasks"].to_list() == [True] * 10
    ranks = results.read(RATE_RANKS).select("rank_low_these_tasks", "rank_high_these_tasks")
    assert ranks.rows() == [(rank, rank) for rank in range(1, 6)]
    assert "Of 10 pairs, 10 are shown to differ on these tasks" in headline(results)
    assert build_report(results).table[1] == ["strong", "74.4%", "1", "1–3"]


@pytest.mark.needs("samples")
def test_the_same_runs_and_limit_get_one_ruling_in_both_kinds(lab):
    for name in ("same-gate-rates", "same-gate-experiments"):
        (gate,) = gates(case(lab, name))
        assert not gate.passed
        assert gate.message.startswith("can't tell yet: ")


@pytest.mark.parametrize("tasks", [19, 20, 60])
def test_guards_lie_at_what_was_seen_from_twenty_tasks_on(tasks):
    old, new = np.random.default_rng(tasks).uniform(0.8, 0.9, (2, tasks))
    differences = new - old
    guard = 1 if tasks < 20 else np.abs(differences).max()
    rows = rates.answers(scored(old=old, new=new), baseline="old")
    for row in rows.drop_nulls("versus").iter_rows(named=True):
        assert (row["low"], row["high"]) == pytest.approx(students([*differences, -guard, guard]))
        assert (row["safe_low"], row["safe_high"]) == pytest.approx(students([*differences, -1, 1]))
    guards = (0, 1) if tasks < 20 else (new.min(), new.max())
    own = rows.filter(pl.col("versus").is_null(), subject="new").row(0, named=True)
    assert (own["low"], own["high"]) == pytest.approx(students([*new, *guards]))


def test_values_piled_against_one_end_are_guarded_at_the_other():
    scores = np.random.default_rng(0).beta(0.4, 6, 40)
    row = rates.answers(scored(new=scores)).row(0, named=True)
    assert row["high"] == pytest.approx(students([*scores, scores.min(), 1])[1])


@pytest.mark.parametrize("new", [[0.5] * 30, [0.4] * 30], ids=["equal", "constant"])
def test_where_nothing_varies_the_guards_lie_at_the_ends(new):
    row = contrast(scored(old=[0.5] * 30, new=new))
    assert (row["low"], row["high"]) == (row["safe_low"], row["safe_high"])


@given(st.lists(st.sampled_from(["++", "+-", "-+", "--"]), min_size=2, max_size=60))
def test_on_pass_and_fail_the_leading_interval_is_the_safe_bound(pairs):
    old, new = (" ".join(pair[side] for pair in pairs) for side in (0, 1))
    rows = rates.answers(episodes(old=old, new=new), baseline="old")
    assert rows["low", "high"].rows() == rows["safe_low", "safe_high"].rows()


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("scope", ["new-tasks", "these-tasks"])
def test_only_the_safe_bound_passes_a_gate(lab, seed, scope):
    old, new = np.random.default_rng(seed).normal(0.87, 0.01, (2, 50, 1 + seed % 2))
    row = contrast(scored(old=old, new=new), scope)
    assert row["safe_low"] < row["low"]
    for limit, passes in ((row["safe_low"] - 1e-6, True), (row["safe_low"] + 1e-6, False)):
        settings = (
            f'scope = "{scope}"\ngates = [{{name = "g", baseline = "old", min_low = {limit}}}]'
        )
        (gate,) = gates(study(lab, scored(old=old, new=new), SCORE + settings))
        assert gate.passed == passes
        assert "allowing for rare extreme tasks" in gate.message


def test_one_task_passes_a_gate_only_about_itself(lab):
    rows = episodes(old="+" * 200, new="+" * 200)
    limit = 'gates = [{ name = "g", baseline = "old", max_high = 0.05 }]\n'
    (gate,) = gates(study(lab, rows, limit))
    assert gate.message.startswith("can't tell yet: ")
    assert 'use scope = "these-tasks"' in gate.message
    assert gates(study(lab, rows, limit + 'scope = "these-tasks"'))[0].passed


def test_one_episode_of_one_task_has_no_interval():
    assert rates.answers(episodes(old="+", new="-"), baseline="old")["low"].null_count() == 6


def test_tasks_far_apart_do_not_widen_the_interval_of_their_reruns():
    rng = np.random.default_rng(0)
    old, new = rng.uniform(0.1, 0.9, (40, 1)) + rng.normal(0, 0.002, (2, 40, 3))
    row = contrast(scored(old=old, new=new - 0.002))
    assert row["method"] == "guarded-episodes"
    assert row["high"] < 0 < row["safe_high"]


def test_luck_that_both_arms_share_cancels():
    old = (np.random.default_rng(0).random((60, 10)) < 0.6) * 1.0
    new = old.copy()
    new[::3, 0] = 0
    row = contrast(scored(old=old, new=new))
    assert row["method"] == "guarded"
    assert row["high"] < 0 < row["safe_high"]


@pytest.mark.parametrize("each", [1, 3])
def test_a_leaderboard_s_pairs_are_its_arms_contrasts(each):
    rng = np.random.default_rng(each)
    scores = rng.uniform(0.5, 0.6, (3, 30, each)) + np.array([0, 0.01, 0.04])[:, None, None]
    rows = scored(old=scores[0], new=scores[1], top=scores[2]).with_columns(
        scene=pl.col("task") // 5
    )
    for scope in ("new-tasks", "these-tasks"):
        pairs = rates.leaderboard(rows, scope=scope, cluster="scene").pairs
        pair = pairs.filter(arm="top", baseline="old").row(0, named=True)
        row = contrast(rows.remove(arm="new"), scope, cluster="scene")
        assert (pair["low"], pair["high"]) == pytest.approx((row["low"], row["high"]))
    on_both = rates.leaderboard(rows, cluster="scene").pairs
    assert on_both["differs_these_tasks"].equals(pairs["differs"], check_names=False)


def test_a_column_whose_true_is_a_failure_is_told_as_failures(lab):
    rows = episodes(old="+ " * 5 + "- " * 95, new="+ " * 50 + "- " * 50)
    rows = rows.with_columns(outcome=pl.col("outcome") == "success")
    settings = CONTRAST + "measures.outcome = { failure = [true], success = [false] }"
    told = headline(study(lab, rows, settings))
    assert told.startswith("new is worse than old on these 100 tasks: it fails 50% of the time")


def test_a_study_compare_and_the_function_give_the_same_warnings(lab, tmp_path):
    rows = episodes(old="+ " * 30, new="? " + "+ - " * 14 + "+")
    rows = rows.with_columns(repo=pl.col("task").str.tail(1))
    in_study = warning_sentences(STEPS, study(lab, rows, CONTRAST).checks)
    with pytest.warns(StudyWarning) as caught:
        rates.answers(rows, baseline="old")
    for arm in ("old", "new"):
        rows.filter(arm=arm).drop("arm").write_csv(tmp_path / f"{arm}.csv")
    verdict = compare(Request(old=tmp_path / "old.csv", new=tmp_path / "new.csv"))
    incomplete, clusters = in_study
    advice = 'cluster = "repo" under [columns]'
    assert [str(each.message) for each in caught] == [
        incomplete,
        clusters.replace(advice, 'cluster="repo"'),
    ]
    assert caught[0].filename == __file__
    assert incomplete in verdict.headline
    assert verdict.warnings == [clusters.replace(advice, "--cluster repo")]


def test_tasks_that_are_declared_independent_get_no_warning_of_clusters(lab):
    rows = episodes(only="+ - " * 15).with_columns(repo=pl.col("task").str.tail(1))
    declared = 'population.task_independence = "declared-independent"'
    assert warning_sentences(STEPS, study(lab, rows).checks)
    assert not warning_sentences(STEPS, study(lab, rows, declared).checks)


def test_an_error_carries_its_setting():
    with pytest.raises(InputError, match=r"as in range=\[0, 10\]") as raised:
        rates.answers(scored(old=[1, 7], new=[2, 3]))
    assert raised.value.setting == "measures.score.range"


def test_a_study_simulates_its_coverage_only_if_asked(lab):
    files = {"e.csv": episodes(old="+ - + + +", new="- - + + +").write_csv()}
    assert lab.results('kind = "rates"', files).read(RATE_COVERAGE).is_empty()
    assert lab.results('kind = "rates"\ncoverage.replicates = 50', files).read(RATE_COVERAGE).height


@pytest.mark.parametrize("scope", ["new-tasks", "these-tasks"])
@pytest.mark.parametrize("tasks", [1, 2, 25])
@pytest.mark.parametrize(
    "words", [("+", "-"), ("+-", "--"), ("++", "++"), ("+", "+-+"), ("?", "+")]
)
@pytest.mark.parametrize("third", [{}, {"third": "- +"}], ids=["two arms", "three arms"])
def test_every_shape_of_study_gets_a_report(lab, scope, tasks, words, third):
    old, new = (f"{word} " * tasks for word in words)
    settings = f'scope = "{scope}"\n'
    settings += 'gates = [{ name = "g", arm = "new", baseline = "old", max_high = 0.1 }]'
    results = study(lab, episodes(old=old, new=new, **third), CONTRAST + settings)
    printed = " ".join([headline(results), gates(results)[0].message])
    assert not re.search(
        r"nominal|guarded|\bnan\b|None|\w_\w+ed\b", printed.replace("max_unresolved", "")
    )


@pytest.mark.parametrize(
    ("measure", "limit", "meant"),
    [
        ("", "min_low = -0.02", "max_high = 0.02"),
        ('measures.outcome.type = "score"', "max_high = 0.02", "min_low = -0.02"),
        ("", "min_low = 0.02", None),
        ("", "min_low = -0.02, max_high = 0.02", None),
    ],
)
def test_a_limit_on_the_good_side_alone_is_refused(lab, measure, limit, meant):
    settings = f'{measure}\ngates = [{{ name = "g", baseline = "old", {limit} }}]'
    with pytest.raises(InputError, match=f"such as {meant}") if meant else nullcontext():
        assert gates(study(lab, episodes(old="+ + +", new="- - +"), settings))
