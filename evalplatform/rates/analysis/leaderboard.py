"""All pairs of arms under Holm's method, and ranges of ranks that hold together.

The ranges are those of Mogstad, Romano, Shaikh and Wilhelm (2024): an arm ranks below every arm
that is shown to be better, and above every one that is shown to be worse.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from evalplatform.advice import Advice, Setting
from evalplatform.claims.answers import Answer, Assumption, Claim, decide
from evalplatform.claims.scopes import NEW_TASKS, THESE_TASKS, Scope
from evalplatform.pipeline.schema import Table
from evalplatform.rates.analysis.claims import (
    COMPLETE,
    COVERS,
    Question,
    method_assumptions,
    why_no_interval,
)
from evalplatform.rates.analysis.comparisons import Comparison
from evalplatform.rates.analysis.task_matrix import TaskMatrix
from evalplatform.rates.answer_tables import RATE_PAIRS, RATE_RANKS
from evalplatform.rates.settings import Leaderboard
from evalplatform.reports.wording import count
from evalplatform.stats.between_units import BetweenUnits, Flags, Guards
from evalplatform.stats.estimators import (
    BETWEEN_UNITS,
    WITHIN_UNITS,
    Obstacle,
    Spreads,
    new_units_spreads,
    obstacle_to_new_units,
    these_units_spreads,
    value_of,
    within_arms,
)
from evalplatform.stats.means import Floats
from evalplatform.stats.multiplicity import adjust_p
from evalplatform.stats.pairs import between_pairs, pair_indices
from evalplatform.stats.student import Student
from evalplatform.stats.units import Units
from evalplatform.stats.within_units import WithinUnits, these_units_student

LEAST_ARMS = 3


@dataclass(frozen=True)
class Ranking:
    """A matrix's rows of `rate_ranks` and `rate_pairs`, and a sentence on what they leave out."""

    ranks: pl.DataFrame
    pairs: pl.DataFrame
    missing: str | None = None


def is_wanted(matrix: TaskMatrix, question: Question) -> bool:
    if question.is_trend:
        return False
    if question.leaderboard is None:
        return len(matrix.arms) >= LEAST_ARMS
    return question.leaderboard.enabled and len(matrix.arms) > 1


def _mean(arm: Comparison) -> float:
    if arm.matrix.scale.is_audited:
        return value_of(arm.units) or 0.0
    # Rounded, so that equal arms tie.
    return round(float(arm.matrix.value[:, arm.arm].take(arm.shared_rows).mean()), 14)


def ranked_arms(matrix: TaskMatrix) -> list[Comparison]:
    """The arms that resolved any task, best first, on the tasks that all of them resolved."""
    is_known = ~np.isnan(matrix.value)
    ranked = np.flatnonzero(is_known.any(axis=0))
    common = np.flatnonzero(is_known[:, ranked].all(axis=1))
    if not len(common):
        return []
    arms = [Comparison(matrix, arm, within=common) for arm in ranked.tolist()]
    arms = [arm for arm in arms if not matrix.scale.is_audited or arm.units.arm.labels]
    return sorted(arms, key=_mean, reverse=matrix.scale.higher_is_better)


@dataclass(frozen=True)
class _Tests:
    """Of every pair. NaN where there is no interval."""

    low: Floats
    high: Floats
    p: Floats

    @cached_property
    def p_adjusted(self) -> Floats:
        p_values = [None if np.isnan(p) else p for p in self.p.tolist()]
        return np.array(adjust_p(p_values, "holm"), dtype=np.float64)


@dataclass(frozen=True)
class _Board:
    """The ranked arms, best first, with all their values at once."""

    arms: Sequence[Comparison]
    question: Question

    @property
    def guards(self) -> Guards:
        method = (self.question.leaderboard or Leaderboard()).method
        return Guards.SEEN if method == "guarded" else Guards.NONE

    @cached_property
    def units(self) -> Units:
        matrix = self.arms[0].matrix
        rows = self.arms[0].shared_rows
        values = matrix.arm(np.array([arm.arm for arm in self.arms]), rows)
        return Units(matrix.scale, values, clusters=matrix.clustering(rows))

    @cached_property
    def means(self) -> Floats:
        return np.array([_mean(arm) for arm in self.arms])

    @property
    def differences(self) -> Floats:
        better, worse = pair_indices(len(self.arms))
        return np.asarray(self.means[better] - self.means[worse])

    @cached_property
    def repeats(self) -> WithinUnits:
        return within_arms(self.units)[0]

    @cached_property
    def _between_pairs(self) -> BetweenUnits:
        return replace(between_pairs(self.units), guards=self.guards)

    def _spread(
        self, scope: Scope, between: BetweenUnits, within: Sequence[WithinUnits]
    ) -> BetweenUnits | Student:
        if scope == THESE_TASKS:
            return these_units_student(between, within)
        if obstacle_to_new_units(self.units) is None:
            return between
        nothing = np.full_like(between.mean, np.nan)
        return Student(nothing, nothing, nothing, between.groups[0].possible)

    def own_bounds(self, scope: Scope) -> tuple[Floats, Floats]:
        is_clustered = scope == NEW_TASKS and obstacle_to_new_units(self.units) is None
        units = self.units if is_clustered else replace(self.units, clusters=None)
        between = BetweenUnits.of(units, self.guards)
        return self._spread(scope, between, [self.repeats]).bounds(self.question.level)

    def tests(self, scope: Scope) -> _Tests:
        within = [self.repeats.take(indices) for indices in pair_indices(len(self.arms))]
        spread = self._spread(scope, self._between_pairs, within)
        return _Tests(*spread.bounds(self.question.level), spread.p_value())


@dataclass(frozen=True)
class _AuditedBoard(_Board):
    """The judge's weight is tuned for each arm and each pair, so they are taken one by one."""

    @cached_property
    def _pairs(self) -> list[Units]:
        arms = [arm.units for arm in self.arms]
        pairs = zip(*pair_indices(len(arms)), strict=True)
        return [replace(arms[better], baseline=arms[worse].arm) for better, worse in pairs]

    @property
    def differences(self) -> Floats:
        return np.array([value_of(units) for units in self._pairs], dtype=np.float64)

    def _tests(self, compared: Sequence[Units], scope: Scope, *, with_p: bool) -> _Tests:
        spreads_of = new_units_spreads if scope == NEW_TASKS else these_units_spreads
        rows = np.full((len(compared), 3), np.nan)
        for row, spreads in zip(rows, map(spreads_of, compared), strict=True):
            if isinstance(spreads, Spreads):
                row[:2] = spreads.leading.bounds(self.question.level)
                row[2] = spreads.leading.p_value() if with_p else np.nan
        return _Tests(*rows.T)

    def own_bounds(self, scope: Scope) -> tuple[Floats, Floats]:
        own = self._tests([arm.units for arm in self.arms], scope, with_p=False)
        return own.low, own.high

    def tests(self, scope: Scope) -> _Tests:
        return self._tests(self._pairs, scope, with_p=True)


def _what_is_missing(arms: Sequence[Comparison], question: Question) -> str | None:
    matrix = arms[0].matrix
    common = arms[0].shared_rows
    columns = [arm.arm for arm in arms]
    gaps = []
    if left_out := len(matrix.tasks) + matrix.unlisted_tasks - len(common):
        empty = np.isnan(matrix.value[:, columns]).sum(axis=0)
        emptiest = matrix.arms[columns[empty.argmax()]]
        most = f" ({emptiest} lacks {empty.max():,})" if empty.any() else ""
        gaps.append(f"{count(left_out, 'task')} without an outcome in every arm{most}")
    if lacking := int((matrix.planned - matrix.resolved)[common].sum(axis=0)[columns].sum()):
        gaps.append(f"{count(lacking, 'episode')} without an outcome")
    if not gaps:
        return None
    advice = Advice(
        "To count them as failures, use ",
        Setting("missing.errors", "failure"),
        Setting("missing.absent", "failure"),
        ".",
    )
    return (
        f"Left out: {', and '.join(gaps)}. The ranks hold if those are like the rest. "
        + advice.worded(question.spelling)
    )


def _own_answers(board: _Board, missing: str | None) -> list[Answer]:
    question = board.question
    scope = question.scope
    shared = [Assumption(COMPLETE, None, missing)] if missing else []
    if board.guards is Guards.NONE:
        reason = "The t interval falls short of its level where a few tasks differ from the rest."
        shared.append(Assumption(COVERS, None, reason))
    obstacle = obstacle_to_new_units(board.units)
    if scope == THESE_TASKS and obstacle is not Obstacle.ONE_UNIT:
        obstacle = None
    why_undefined = "Its tasks don't vary, which gives no t interval."
    if isinstance(board, _AuditedBoard):
        why_undefined = "People have labelled too few of its tasks for an interval."
    if obstacle:
        why_undefined = why_no_interval(board.arms[0], scope, obstacle)
    lows, highs = board.own_bounds(scope)
    answers = []
    for index, arm in enumerate(board.arms):
        is_from_repeats = scope == THESE_TASKS and board.repeats.shows_reruns[index]
        method = WITHIN_UNITS if is_from_repeats else BETWEEN_UNITS
        claim = Claim(
            subject=arm.matrix.arms[arm.arm],
            quantity=arm.matrix.scale.quantity,
            estimate=float(board.means[index]),
            low=float(lows[index]),
            high=float(highs[index]),
            method=method,
            level=question.level,
            rests_on=[*shared, *method_assumptions(arm, question, scope, method)],
            why_undefined=why_undefined,
        )
        answers.append(decide(claim))
    return answers


def _rank_range(differs: Flags, arms: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    better, worse = pair_indices(arms)
    beaten_by = np.bincount(worse[differs], minlength=arms)
    beats = np.bincount(better[differs], minlength=arms)
    return 1 + beaten_by, arms - beats


def _rank(board: _Board, missing: str | None) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Values are as in the matrix: failure rates, or scores."""
    answers = _own_answers(board, missing)
    scope = board.question.scope
    names = pl.Series([answer.subject for answer in answers])
    better, worse = pair_indices(len(answers))
    differences = board.differences
    is_barred = np.array([answer.standing == "contradicted" for answer in answers])
    follows_the_ranks = differences * (board.means[better] - board.means[worse]) > 0
    may_differ = follows_the_ranks & ~is_barred[better] & ~is_barred[worse]
    tests = {each: board.tests(each) for each in dict.fromkeys((scope, THESE_TASKS))}
    alpha = 1 - board.question.level
    differs = {each: may_differ & (test.p_adjusted <= alpha) for each, test in tests.items()}
    pairs = {
        "arm": names.gather(better),
        "baseline": names.gather(worse),
        "estimate": differences,
        "low": tests[scope].low,
        "high": tests[scope].high,
        "p": tests[scope].p,
        "p_adjusted": tests[scope].p_adjusted,
        "differs": differs[scope],
        "differs_these_tasks": differs[THESE_TASKS],
    }
    means = board.means.tolist()
    ranks = {
        "arm": names,
        "estimate": means,
        "low": [answer.low for answer in answers],
        "high": [answer.high for answer in answers],
        "rank": [1 + means.index(mean) for mean in means],
        "standing": [answer.standing for answer in answers],
        "reason": [answer.reason for answer in answers],
    }
    for suffix, each in (("", scope), ("_these_tasks", THESE_TASKS)):
        lowest, highest = _rank_range(differs[each], len(answers))
        ranks |= {f"rank_low{suffix}": lowest, f"rank_high{suffix}": highest}
    return pl.DataFrame(ranks).fill_nan(None), pl.DataFrame(pairs).fill_nan(None)


def _as_table(
    table: Table, rows: pl.DataFrame, matrix: TaskMatrix, scope: Scope, tasks: int
) -> pl.DataFrame:
    """Failure rates become success rates, which is what a leaderboard's readers expect."""
    rows = pl.concat([table.frame([]), rows], how="diagonal_relaxed").cast(table.polars_schema)
    quantity = "score" if matrix.scale.is_score else "success_rate"
    constants = matrix.key | {"scope": scope, "tasks": tasks, "quantity": quantity}
    rows = rows.with_columns(pl.lit(value).alias(name) for name, value in constants.items())
    if not matrix.scale.is_score:
        whole = 1 if table is RATE_RANKS else 0
        rows = rows.with_columns(
            estimate=(whole - pl.col("estimate")).round(14),
            low=whole - pl.col("high"),
            high=whole - pl.col("low"),
        )
    return rows.cast(table.polars_schema)


def leaderboard(matrix: TaskMatrix, question: Question) -> Ranking:
    arms = ranked_arms(matrix)
    ranks = RATE_RANKS.frame([])
    pairs = RATE_PAIRS.frame([])
    missing = _what_is_missing(arms, question) if arms else None
    if arms:
        board = _AuditedBoard if matrix.scale.is_audited else _Board
        ranks, pairs = _rank(board(arms, question), missing)
    why = "It has no resolved task." if arms else "No task is resolved in every arm."
    if matrix.scale.is_audited:
        why = "People have labelled none of the tasks that all the arms share."
    unranked = sorted(set(matrix.arms) - set(ranks["arm"]))
    rest: list[dict[str, object]] = [
        {"arm": arm, "standing": "undefined", "reason": why} for arm in unranked
    ]
    ranks = pl.concat([ranks, RATE_RANKS.frame(rest)], how="diagonal_relaxed")
    tasks = len(arms[0].shared_rows) if arms else 0
    return Ranking(
        _as_table(RATE_RANKS, ranks, matrix, question.scope, tasks),
        _as_table(RATE_PAIRS, pairs, matrix, question.scope, tasks),
        missing,
    )
