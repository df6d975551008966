"""All that is concluded from a study's sheets, as its tables."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import polars as pl

from evalplatform.claims.answers import ANSWERS, Answer, answers_frame
from evalplatform.pipeline.schema import Table
from evalplatform.rates.analysis import claims, leaderboard
from evalplatform.rates.analysis.changes import task_changes
from evalplatform.rates.analysis.claims import SCOPES, Question
from evalplatform.rates.analysis.planning import planning_row
from evalplatform.rates.analysis.samples import Sample
from evalplatform.rates.analysis.sheets import Sheet
from evalplatform.rates.answer_tables import (
    RATE_COMPARISONS,
    RATE_PAIRS,
    RATE_PLANNING,
    RATE_RANKS,
    RATE_TASK_CHANGES,
)
from evalplatform.rates.settings import Scope

TABLES = (ANSWERS, RATE_COMPARISONS, RATE_TASK_CHANGES, RATE_PAIRS, RATE_RANKS, RATE_PLANNING)


@dataclass(frozen=True)
class Stated:
    """A sample's answers, and the level at which their intervals were computed."""

    sample: Sample
    answers: dict[Scope, Answer]
    interval_level: float


@dataclass
class Conclusions:
    stated: list[Stated] = field(default_factory=list)
    tables: dict[Table, pl.DataFrame] = field(default_factory=dict)


def state(sheet: Sheet, question: Question) -> Iterator[Stated]:
    samples = list(claims.samples(sheet, question))
    contrasts = sum(sample.baseline is not None and sample.slice is None for sample in samples)
    for sample in samples:
        answers = {scope: claims.answer(sample, question, scope, contrasts) for scope in SCOPES}
        yield Stated(sample, answers, claims.family_level(sample, question, contrasts))


def _planned_for(sheet: Sheet, wholes: Sequence[Sample], question: Question) -> list[Sample]:
    """The contrasts; without any, a leaderboard's neighbours in rank, or else each arm."""
    if contrasts := [sample for sample in wholes if sample.baseline is not None]:
        return contrasts
    if not leaderboard.is_wanted(sheet, question):
        return list(wholes)
    neighbours = pairwise(leaderboard.ranked_arms(sheet))
    return [Sample(sheet, above.arm, below.arm, within=above.shared) for above, below in neighbours]


def conclude(sheets: Iterable[Sheet], question: Question) -> Conclusions:
    stated: list[Stated] = []
    parts = {table: [table.frame([])] for table in TABLES}
    for sheet in sheets:
        own = list(state(sheet, question))
        stated += own
        wholes = [each.sample for each in own if each.sample.slice is None]
        parts[RATE_TASK_CHANGES] += [task_changes(s) for s in wholes if s.baseline is not None]
        if leaderboard.is_wanted(sheet, question):
            ranks, pairs = leaderboard.leaderboard(sheet, question)
            parts[RATE_RANKS].append(ranks)
            parts[RATE_PAIRS].append(pairs)
        plans = [
            planning_row(sample, scope, question.level)
            for sample in _planned_for(sheet, wholes, question)
            for scope in SCOPES
            if not sample.obstacle(scope)
        ]
        parts[RATE_PLANNING].append(RATE_PLANNING.frame(plans))
    parts[ANSWERS] = [answers_frame(a for each in stated for a in each.answers.values())]
    parts[RATE_COMPARISONS] = [RATE_COMPARISONS.frame([each.sample.summary for each in stated])]
    return Conclusions(stated, {table: pl.concat(own) for table, own in parts.items()})
