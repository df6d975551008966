"""The answers, and the tables beside them, as functions from a frame of episodes."""

from typing import NamedTuple, Unpack

import polars as pl

from evalplatform.claims.answers import ANSWERS
from evalplatform.claims.scopes import Scope
from evalplatform.errors import InputError
from evalplatform.rates import answer_tables
from evalplatform.rates.frames import Options, tables_of
from evalplatform.rates.settings import PairMethod
from evalplatform.rates.tables import RATE_TASK_SCORES


class RanksAndPairs(NamedTuple):
    ranks: pl.DataFrame
    pairs: pl.DataFrame


def answers(
    episodes: pl.DataFrame,
    *,
    baseline: str | None = None,
    scope: Scope = "new-tasks",
    level: float = 0.95,
    **options: Unpack[Options],
) -> pl.DataFrame:
    """Each arm's failure rate or score, and its difference from a baseline's on shared tasks.

    Args:
        episodes: A row per episode, with `task`, and `outcome` as for `task_counts` or a numeric
            `score`. It may have `arm`, `group_name`, `measure`, `episode` and `error`.
        baseline: The arm that the others are contrasted with.
        scope: Whose rows come first: those for `new-tasks` like these, or for `these-tasks`.
        level: The level of the intervals.
        **options: `errors` and `absent` ("unresolved" or "failure"); `cluster` (a column) and
            `slices` (a list of columns); for a score its `range` and whether "higher" or "lower"
            is `better`; `reduce` ("pass@k" or "pass^k") with `k`; and `audit`, a column with
            people's labels of a random sample, where the outcomes are a judge's.

    Returns:
        The table `answers`, with rows for both scopes, and in each the contrasts first. `low` and
        `high` say whether there is a difference; only `safe_low` and `safe_high` show "no worse".

    Raises:
        InputError: A column is missing, a value is no outcome or is out of range, or an
            argument isn't allowed.

    Example:
        >>> import polars as pl
        >>> from evalplatform import rates
        >>> episodes = pl.DataFrame({
        ...     "task": [*range(40), *range(40)],
        ...     "arm": ["old"] * 40 + ["new"] * 40,
        ...     "outcome": [True] * 72 + [False] * 8,
        ... })
        >>> first = rates.answers(episodes, baseline="old").row(0, named=True)
        >>> [round(first[name], 2) for name in ("estimate", "low", "high")], first["standing"]
        ([0.2, 0.05, 0.33], 'supported')
    """
    settings = {"scope": scope, "level": level, "leaderboard": {"enabled": False}}
    (table,) = tables_of(episodes, [ANSWERS], options, baseline=baseline, **settings)
    return table.sort(pl.col("scope") != scope, maintain_order=True)


def sequential(
    episodes: pl.DataFrame, *, baseline: str, level: float = 0.95, **options: Unpack[Options]
) -> pl.DataFrame:
    """Bounds on the difference from a baseline after each task, which all hold together.

    So it is sound to stop at the first row that settles your question. The tasks must run in
    random order; where they plainly didn't, there is a `StudyWarning`.

    Args:
        episodes: As for `answers`, in the order in which they ran.
        baseline: The arm that the others are contrasted with.
        level: The chance that the bounds of every row hold the truth.
        **options: As for `answers`, but for `cluster` and `audit`.

    Returns:
        The table `rate_sequence`: a row after each task that both arms have, with `tasks`, and the
        `estimate`, `low` and `high` of the difference in failure rates or scores.

    Raises:
        InputError: As for `answers`, or there is no arm but the baseline.

    Example:
        >>> import polars as pl
        >>> from evalplatform import rates
        >>> rows = [(task, arm, task % 5 > 0) for task in range(200) for arm in ("old", "new")]
        >>> episodes = pl.DataFrame(rows, ["task", "arm", "outcome"], orient="row")
        >>> rates.sequential(episodes, baseline="old").filter(pl.col("high") < 0.05)["tasks"][0]
        96
    """
    arms = episodes["arm"].cast(pl.String).drop_nulls() if "arm" in episodes else pl.Series()
    if (other := next((arm for arm in arms if arm != baseline), None)) is None:
        fix = "Name each row's system under arm."
        raise InputError("episodes", "it has no arm but the baseline", fix)
    # One sequential gate, whatever its limit, gives every contrast of its measure such bounds.
    gate = {"name": "any", "arm": other, "baseline": baseline, "sequential": True}
    gate |= {"min_low": 0.0, "max_high": 0.0}
    wanted = [answer_tables.RATE_SEQUENCE]
    return tables_of(episodes, wanted, options, baseline=baseline, level=level, gates=[gate])[0]


def leaderboard(
    episodes: pl.DataFrame,
    *,
    method: PairMethod = "guarded",
    scope: Scope = "new-tasks",
    level: float = 0.95,
    **options: Unpack[Options],
) -> RanksAndPairs:
    """Every pair of arms under Holm's method, and ranges of ranks that hold together.

    Args:
        episodes: As for `answers`, with two arms or more.
        method: "guarded", or the narrower paired "t", which may fall short of its level.
        scope: Whether `differs`, `rank_low` and `rank_high` are for `new-tasks` like these, or
            for `these-tasks`. The columns that end in `_these_tasks` are always for those.
        level: The level at which all the ranges hold together.
        **options: As for `answers`.

    Returns:
        A named tuple of `ranks` and `pairs`: the tables `rate_ranks` and `rate_pairs`.

    Raises:
        InputError: As for `answers`, or there is only one arm.

    Example:
        >>> import polars as pl
        >>> from evalplatform import rates
        >>> solved = {"large": 45, "medium": 44, "small": 20}
        >>> rows = [(task, arm, task < n) for arm, n in solved.items() for task in range(50)]
        >>> episodes = pl.DataFrame(rows, ["task", "arm", "outcome"], orient="row")
        >>> ranks, pairs = rates.leaderboard(episodes)
        >>> ranks.select("arm", "estimate", "rank_low", "rank_high").rows()
        [('large', 0.9, 1, 2), ('medium', 0.88, 1, 2), ('small', 0.4, 3, 3)]
    """
    wanted = [answer_tables.RATE_RANKS, answer_tables.RATE_PAIRS]
    ranks, pairs = tables_of(
        episodes, wanted, options, leaderboard={"method": method}, scope=scope, level=level
    )
    if ranks.is_empty():
        raise InputError("episodes", "it has only one arm", "Name each row's system under arm.")
    return RanksAndPairs(ranks, pairs)


def task_changes(
    episodes: pl.DataFrame, *, baseline: str, **options: Unpack[Options]
) -> pl.DataFrame:
    """Which tasks moved: each shared task's difference, with Fisher's test under Holm's method.

    Args:
        episodes: As for `answers`.
        baseline: The arm that the others are contrasted with.
        **options: As for `answers`.

    Returns:
        The table `rate_task_changes`.

    Raises:
        InputError: As for `answers`.

    Example:
        >>> import polars as pl
        >>> from evalplatform import rates
        >>> wins = {("pour", "old"): 19, ("pour", "new"): 4}
        >>> wins |= {("push", "old"): 9, ("push", "new"): 8}
        >>> rows = [(*cell, n < won) for cell, won in wins.items() for n in range(20)]
        >>> episodes = pl.DataFrame(rows, ["task", "arm", "outcome"], orient="row")
        >>> changes = rates.task_changes(episodes, baseline="old")
        >>> changes.filter(pl.col("p_adjusted") < 0.05)["task"].to_list()
        ['pour']
    """
    return tables_of(episodes, [answer_tables.RATE_TASK_CHANGES], options, baseline=baseline)[0]


def task_scores(episodes: pl.DataFrame, **options: Unpack[Options]) -> pl.DataFrame:
    """Each task's mean score, or its unbiased pass@k or pass^k.

    Args:
        episodes: As for `answers`, with a `score`, or with an `outcome` and the option `reduce`.
        **options: As for `answers`.

    Returns:
        The table `rate_task_scores`. A task with fewer than k resolved episodes has no score.

    Raises:
        InputError: As for `answers`, or there is neither a score nor `reduce`.

    Example:
        >>> import polars as pl
        >>> from evalplatform import rates
        >>> episodes = pl.DataFrame({"task": [*"aaaab"], "outcome": [1, 1, 1, 0, 1]})
        >>> rates.task_scores(episodes, reduce="pass^k", k=2).select("task", "score").rows()
        [('a', 0.5), ('b', None)]
    """
    (table,) = tables_of(episodes, [RATE_TASK_SCORES], options)
    if table.is_empty():
        fix = "Give a column score, or the options reduce and k. For counts, use task_counts."
        raise InputError("episodes", "its outcomes are no scores", fix)
    return table


def planning(
    episodes: pl.DataFrame,
    *,
    baseline: str | None = None,
    level: float = 0.95,
    **options: Unpack[Options],
) -> pl.DataFrame:
    """The smallest difference that a benchmark can show, and what more data would narrow.

    Args:
        episodes: As for `answers`.
        baseline: The arm that the others are contrasted with. Without it, three arms or more are
            each compared with the next in rank.
        level: The level of the intervals.
        **options: As for `answers`.

    Returns:
        The table `rate_planning`, with a row for each scope that has an interval.

    Raises:
        InputError: As for `answers`.

    Example:
        >>> import polars as pl
        >>> from evalplatform import rates
        >>> rows = [(n, arm, n % m > 0) for n in range(300) for arm, m in (("old", 4), ("new", 5))]
        >>> episodes = pl.DataFrame(rows, ["task", "arm", "outcome"], orient="row")
        >>> plan = rates.planning(episodes, baseline="old")
        >>> [round(plan[name][0], 2) for name in ("detectable", "half_width_twice_tasks")]
        [0.1, 0.05]
    """
    wanted = [answer_tables.RATE_PLANNING]
    return tables_of(episodes, wanted, options, baseline=baseline, level=level)[0]
