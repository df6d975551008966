"""The answers, and the tables beside them, as functions from a frame of episodes."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypedDict, Unpack

import polars as pl

from evalplatform.claims.answers import ANSWERS
from evalplatform.errors import InputError, quote, suggest
from evalplatform.harnesses.formats import TABLE
from evalplatform.harnesses.log import Log
from evalplatform.inputs.settings import Source
from evalplatform.inputs.sources import SourceFile
from evalplatform.inputs.tables import frame_table
from evalplatform.inputs.validation import validate
from evalplatform.pipeline.schema import Table
from evalplatform.rates import answer_tables
from evalplatform.rates.in_memory import answer_logs
from evalplatform.rates.settings import (
    DEFAULT_MEASURE,
    CountedAs,
    PairMethod,
    RatesSettings,
    Reduce,
    Scope,
)
from evalplatform.rates.tables import RATE_TASK_SCORES


class Options(TypedDict, total=False):
    """A study's settings of the same names, from `[missing]`, `[columns]` and a measure."""

    errors: CountedAs
    absent: CountedAs
    cluster: str
    slices: Sequence[str]
    range: Sequence[float]
    better: Literal["higher", "lower"]
    reduce: Reduce
    k: int


class RanksAndPairs(NamedTuple):
    ranks: pl.DataFrame
    pairs: pl.DataFrame


def _settings(
    header: Sequence[str], measure: str | None, options: Mapping[str, Any], **more: object
) -> RatesSettings:
    if unknown := [name for name in options if name not in Options.__annotations__]:
        cause = f"there is no option {quote(unknown[0])}"
        raise InputError("arguments", cause, suggest(unknown[0], Options.__annotations__))

    def given(*names: str) -> dict[str, Any]:
        found = {name: options[name] for name in names if options.get(name) is not None}
        return {name: list(v) if isinstance(v, tuple) else v for name, v in found.items()}

    own = given("range", "better", "reduce", "k")
    is_score = "reduce" not in own and bool(own or DEFAULT_MEASURE not in header)
    wanted = ("score", DEFAULT_MEASURE) if is_score else (DEFAULT_MEASURE, "score")
    if (column := next((name for name in wanted if name in header), None)) is None:
        raise InputError("episodes", "it has no column outcome or score", "Add one of them.")
    own |= {"column": column, "type": "score" if is_score else "binary"}
    groups = {"group": "group_name"} if "group_name" in header else {}
    document = {
        "kind": "rates",
        "columns": given("cluster", "slices") | groups,
        "missing": given("errors", "absent"),
        "measures": {measure or column: own},
        **more,
    }
    return validate(RatesSettings, document, "arguments")


def _tables(
    episodes: pl.DataFrame, wanted: Sequence[Table], options: Mapping[str, Any], **more: object
) -> list[pl.DataFrame]:
    if episodes.is_empty():
        raise InputError("episodes", "it has no rows", "Give a row per episode.")
    parts: dict[str | None, pl.DataFrame] = {None: episodes}
    if "measure" in episodes:
        if episodes["measure"].has_nulls():
            raise InputError("episodes", "a row has no measure", "Give every row one.")
        parts = {str(rows["measure"][0]): rows for rows in episodes.partition_by("measure")}
    file = SourceFile(Path("episodes"), "episodes", Source(path="episodes"))
    try:
        found = [
            answer_logs(
                [Log(TABLE, frame_table(file, parts[measure].lazy()))],
                _settings(episodes.columns, measure, options, **more),
            )
            for measure in sorted(parts, key=str)
        ]
    except InputError as error:
        # Shared code gives advice in terms of study.toml, which a caller doesn't have.
        place = re.sub(r"^(study\.toml|arguments), key (.*\.)?", "", error.place)
        is_of_file = "study.toml" in error.fix or "[" in error.fix
        fix = "See the columns and options in help(rates.answers)." if is_of_file else error.fix
        raise InputError(place, error.cause, fix) from error
    return [pl.concat(each.scan(table) for each in found).collect() for table in wanted]


def _arms(baseline: str | None) -> dict[str, str]:
    return {} if baseline is None else {"baseline": baseline}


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
            is `better`; and `reduce` ("pass@k" or "pass^k") with `k`.

    Returns:
        The table `answers`, with rows for both scopes, and in each the contrasts first.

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
    more = {"arms": _arms(baseline), "scope": scope, "level": level}
    (found,) = _tables(episodes, [ANSWERS], options, leaderboard={"enabled": False}, **more)
    return found.sort(pl.col("scope") != scope, maintain_order=True)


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
        scope: Whether to rank for `new-tasks` like these, or for `these-tasks`.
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
    more = {"leaderboard": {"method": method}, "scope": scope, "level": level}
    ranks, pairs = _tables(episodes, wanted, options, **more)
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
    return _tables(episodes, [answer_tables.RATE_TASK_CHANGES], options, arms=_arms(baseline))[0]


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
    (found,) = _tables(episodes, [RATE_TASK_SCORES], options)
    if found.is_empty():
        fix = "Give a column score, or the options reduce and k. For counts, use task_counts."
        raise InputError("episodes", "its outcomes are no scores", fix)
    return found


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
    more = {"arms": _arms(baseline), "level": level}
    return _tables(episodes, [answer_tables.RATE_PLANNING], options, **more)[0]
