"""All that is concluded from a study's task matrices, as its tables."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import polars as pl

from evalplatform.claims.answers import ANSWERS, answers_frame
from evalplatform.pipeline.schema import Table
from evalplatform.rates.analysis import leaderboard
from evalplatform.rates.analysis.changes import task_changes
from evalplatform.rates.analysis.claims import Answered, Question, answer_all
from evalplatform.rates.analysis.comparisons import Comparison
from evalplatform.rates.analysis.missing import what_is_missing
from evalplatform.rates.analysis.planning import planning_rows
from evalplatform.rates.analysis.task_matrix import TaskMatrix
from evalplatform.rates.answer_tables import (
    RATE_COMPARISONS,
    RATE_PAIRS,
    RATE_PLANNING,
    RATE_RANKS,
    RATE_TASK_CHANGES,
)

TABLES = (ANSWERS, RATE_COMPARISONS, RATE_TASK_CHANGES, RATE_PAIRS, RATE_RANKS, RATE_PLANNING)
LEFT_OUT = "left_out"


@dataclass(frozen=True)
class LeftOut:
    """A sentence on what a leading answer leaves out. It is kept as a fact, for the headline."""

    group: str
    measure: str
    arms: list[str]
    """The arm and its baseline; none for a leaderboard."""
    sentence: str


@dataclass(frozen=True)
class Conclusions:
    answered: list[Answered]
    tables: dict[Table, pl.DataFrame]
    left_out: list[LeftOut]


def _leading(wholes: Sequence[Comparison], *, is_ranked: bool) -> list[Comparison]:
    """The contrasts; without any or a leaderboard, each arm."""
    contrasts = [comparison for comparison in wholes if comparison.baseline is not None]
    return contrasts if contrasts or is_ranked else list(wholes)


def _neighbours_in_rank(matrix: TaskMatrix) -> Iterator[Comparison]:
    for above, below in pairwise(leaderboard.ranked_arms(matrix)):
        yield Comparison(matrix, above.arm, below.arm, within=above.shared_rows)


def conclude(matrices: Iterable[TaskMatrix], question: Question) -> Conclusions:
    answered: list[Answered] = []
    left_out: list[LeftOut] = []
    parts = {table: [table.frame([])] for table in TABLES}
    for matrix in matrices:
        of_matrix = list(answer_all(matrix, question))
        answered += of_matrix
        wholes = [each.comparison for each in of_matrix if each.comparison.slice is None]
        is_ranked = leaderboard.is_wanted(matrix, question)
        leading = _leading(wholes, is_ranked=is_ranked)
        if is_ranked:
            ranking = leaderboard.leaderboard(matrix, question)
            parts[RATE_RANKS].append(ranking.ranks)
            parts[RATE_PAIRS].append(ranking.pairs)
            if ranking.missing:
                left_out.append(LeftOut(matrix.group, matrix.measure, [], ranking.missing))
        left_out += [
            LeftOut(matrix.group, matrix.measure, comparison.basis.names, sentence)
            for comparison in leading
            if (sentence := what_is_missing(comparison))
        ]
        if matrix.scale.is_audited or question.is_trend:
            continue  # the rest would be about the judge, or about several runs as if they were one
        parts[RATE_TASK_CHANGES] += [task_changes(c) for c in leading if c.baseline is not None]
        for comparison in leading or _neighbours_in_rank(matrix):
            rows = [] if comparison.is_sequential else planning_rows(comparison, question)
            parts[RATE_PLANNING].append(RATE_PLANNING.frame(rows))
    parts[ANSWERS] = [answers_frame(a for each in answered for a in each.answers.values())]
    bases = [each.comparison.basis.row() for each in answered]
    parts[RATE_COMPARISONS] = [RATE_COMPARISONS.frame(bases)]
    tables = {table: pl.concat(frames) for table, frames in parts.items()}
    return Conclusions(answered, tables, left_out)
