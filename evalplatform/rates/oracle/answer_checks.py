"""The answers, scores, ranks, slices, clusters and planning, against `plain_answers`."""

import random
import warnings
from collections.abc import Iterator, Mapping
from statistics import fmean
from typing import Any

import polars as pl

from evalplatform import StudyWarning, rates
from evalplatform.pipeline.comparison import ORACLE_SEED, OracleCheck, compare_documents
from evalplatform.pipeline.schema import UNIT_SCALE
from evalplatform.rates.oracle import plain_answers as plain
from evalplatform.rates.oracle.plain_answers import Arm, Reducer

LEVEL = 0.95
_TASKS, _EPISODES, _K = 48, 12, 3
_SKILLS = {"new": 0.9, "old": 1.0, "small": 2.0, "tiny": 5.0}
_REPOS = [f"repo {max(0, task - 18) // 3}" for task in range(_TASKS)]
_SUITES = [f"suite {task % 3}" for task in range(_TASKS)]
Study = Mapping[str, Arm]
Case = tuple[str, Any, Any]
"""A name, the oracle's values, and production's."""


def _study(*, partial_credit: bool) -> Study:
    """Each episode's score. The first task breaks outright in the arm `new`."""
    rng = random.Random(ORACLE_SEED)
    ease = [1.0, *(rng.random() for _ in range(_TASKS - 1))]

    def score(chance: float) -> float:
        drawn = rng.random()
        return round(chance * drawn, 2) if partial_credit else float(drawn < chance)

    study = {
        arm: [[score(own**power) for _ in range(_EPISODES)] for own in ease]
        for arm, power in _SKILLS.items()
    }
    study["new"][0] = [0.0] * _EPISODES
    return study


def _frame(study: Study, column: str) -> pl.DataFrame:
    rows = [
        (f"task {task:02}", arm, value, _REPOS[task], _SUITES[task])
        for arm, tasks in study.items()
        for task, episodes in enumerate(tasks)
        for value in episodes
    ]
    return pl.DataFrame(rows, ["task", "arm", column, "repo", "suite"], orient="row")


def _differences(study: Study, reduce: Reducer) -> list[float]:
    return [reduce(new) - reduce(old) for new, old in zip(study["new"], study["old"], strict=True)]


def _stated(episodes: pl.DataFrame, versus: str | None, **options: Any) -> list[list[float]]:
    """What production says of the arm `new`: for new tasks, then for these."""
    rows = rates.answers(episodes, baseline="old", level=LEVEL, **options).filter(
        pl.col("versus").eq_missing(versus), subject="new"
    )
    return [
        list(row) for row in rows.select("estimate", "low", "high", "safe_low", "safe_high").rows()
    ]


def _failure_rate(episodes: Any) -> float:
    return 1 - fmean(episodes)


def _interval_cases(outcomes: Study, scores: Study) -> Iterator[Case]:
    measures: list[tuple[str, Study, Reducer, dict[str, Any]]] = [
        ("failure rate", outcomes, _failure_rate, {}),
        ("partial credit", scores, fmean, {}),
        ("pass@k", outcomes, plain.over_sets_of(_K, any), {"reduce": "pass@k", "k": _K}),
        ("pass^k", outcomes, plain.over_sets_of(_K, all), {"reduce": "pass^k", "k": _K}),
    ]
    for name, study, reduce, options in measures:
        episodes = _frame(study, "score" if study is scores else "outcome")
        for versus, values, arms in (
            ("old", _differences(study, reduce), [study["new"], study["old"]]),
            (None, [*map(reduce, study["new"])], [study["new"]]),
        ):
            expected = [
                [fmean(values), *plain.guarded(values, 1 - len(arms), LEVEL)],
                [fmean(values), *plain.these_tasks(arms, reduce, options.get("k", 1), LEVEL)],
            ]
            what = f"{name}'s contrast" if versus else name
            yield what, expected, _stated(episodes, versus, **options)


def _grouping_cases(study: Study) -> Iterator[Case]:
    two = _frame({arm: study[arm] for arm in ("new", "old")}, "outcome")
    values = _differences(study, _failure_rate)
    found = _stated(two, "old", cluster="repo")[0][1:]
    yield "clusters", plain.clustered(values, _REPOS, LEVEL), found
    slices = [values[first::3] for first in range(3)]
    expected = [[fmean(own), *plain.guarded(own, -1, 1 - (1 - LEVEL) / 3)] for own in slices]
    yield "slices", expected, _stated(two, "old", slices=["suite"])[1:4]
    lacking = two.remove(pl.col("task") >= "task 40", arm="new")
    shared = [fmean(values[:40]), *plain.guarded(values[:40], -1, LEVEL)]
    yield "shared tasks", shared, _stated(lacking, "old")[0]
    once = {arm: [task[:1] for task in tasks] for arm, tasks in study.items()}
    flips = _differences(once, _failure_rate)
    on_these = _stated(_frame(once, "outcome"), "old", cluster="repo")[1][1:]
    yield "one episode a task", plain.guarded(flips, -1, LEVEL), on_these
    moved = rates.task_changes(two, baseline="old")["p_adjusted"].to_list()
    yield "tasks that moved", plain.task_p_values(study["new"], study["old"]), moved
    plan = plain.planning(values, [study["new"], study["old"]], LEVEL)
    yield "planning", plan, rates.planning(two, baseline="old").select(*plan).row(0, named=True)


def _leaderboard_case(study: Study) -> Case:
    means = {arm: [*map(fmean, tasks)] for arm, tasks in study.items()}
    ranks, pairs = rates.leaderboard(_frame(study, "outcome"), level=LEVEL)
    found = (
        {
            f"{arm} over {other}": p
            for arm, other, p in pairs["arm", "baseline", "p_adjusted"].rows()
        },
        {arm: own for arm, *own in ranks["arm", "rank_low", "rank_high"].rows()},
    )
    return "pairs and ranks", plain.leaderboard(means, LEVEL), found


def answer_checks() -> Iterator[OracleCheck]:
    outcomes, scores = _study(partial_credit=False), _study(partial_credit=True)
    # The made-up study is incomplete and clustered on purpose.
    with warnings.catch_warnings(action="ignore", category=StudyWarning):
        cases = [
            *_interval_cases(outcomes, scores),
            *_grouping_cases(outcomes),
            _leaderboard_case(outcomes),
        ]
    for name, expected, found in cases:
        yield from compare_documents(
            f"{name}: production against oracle", expected, found, [("", UNIT_SCALE)]
        )
