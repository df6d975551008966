"""A study's answers with the rows beside them, as the headline and the page read them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from evalplatform.claims.answers import ANSWERS, Answer, answers_in
from evalplatform.claims.scopes import THESE_TASKS, Scope
from evalplatform.pipeline.schema import Table
from evalplatform.rates import answer_tables
from evalplatform.rates.analysis.basis import Basis
from evalplatform.rates.analysis.claims import SCOPES, part_name
from evalplatform.rates.analysis.conclusions import LEFT_OUT, LeftOut
from evalplatform.rates.analysis.scales import MeasureScale
from evalplatform.rates.analysis.task_counts import Facts, Scan, scales_of
from evalplatform.rates.settings import DEFAULT_MEASURE, UNGROUPED, RatesSettings


@dataclass(frozen=True)
class Result:
    """A rate, score or contrast: its answer in each scope, and what they rest on."""

    basis: Basis
    answers: dict[Scope, Answer]

    @property
    def name(self) -> str:
        return " − ".join(self.basis.names)


@dataclass(frozen=True)
class Panel:
    """All that was concluded of one group and measure."""

    group: str
    measure: str
    scale: MeasureScale
    scope: Scope
    results: list[Result]
    left_out: list[LeftOut]
    has_independent_tasks: bool
    """Unless the study declares otherwise."""
    is_ranked_by_t: bool
    scan: Scan

    @property
    def label(self) -> str:
        """`gpt-4o, utility`; empty for a study's only group and default measure."""
        named = ((self.group, UNGROUPED), (self.measure, DEFAULT_MEASURE))
        return ", ".join(name for name, default in named if name != default)

    def rows(self, table: Table) -> pl.LazyFrame:
        return self.scan(table).filter(group_name=self.group, measure=self.measure)

    @property
    def wholes(self) -> list[Result]:
        return [result for result in self.results if result.basis.slice is None]

    @property
    def contrasts(self) -> list[Result]:
        return [result for result in self.wholes if result.basis.is_contrast]

    @property
    def own_values(self) -> list[Result]:
        return [result for result in self.wholes if not result.basis.is_contrast]

    @property
    def leading(self) -> list[Result]:
        return self.contrasts or self.own_values

    def slices_of(self, whole: Result) -> list[Result]:
        parts = (result for result in self.results if result.basis.slice)
        return [part for part in parts if part.basis.names == whole.basis.names]

    @cached_property
    def ranks(self) -> pl.DataFrame:
        return self.rows(answer_tables.RATE_RANKS).collect()

    @cached_property
    def pairs(self) -> pl.DataFrame:
        return self.rows(answer_tables.RATE_PAIRS).collect()

    @property
    def is_ranked(self) -> bool:
        return bool(self.ranks["rank"].count())

    def _left_out(self, arms: list[str]) -> str | None:
        return next((each.sentence for each in self.left_out if each.arms == arms), None)

    def left_out_of(self, result: Result) -> str | None:
        """Where there is no interval, the answer's reason says it."""
        return self._left_out(result.basis.names) if result.answers[THESE_TASKS].is_usable else None

    @property
    def left_out_of_ranks(self) -> str | None:
        return self._left_out([])

    def shows_difference(self, contrast: Result, scope: Scope = THESE_TASKS) -> bool:
        """On a leaderboard, a difference must also survive the adjustment over all pairs."""
        names = contrast.basis.names
        pair = self.pairs.filter(pl.col("arm").is_in(names), pl.col("baseline").is_in(names))
        survives = pair["differs_these_tasks" if scope == THESE_TASKS else "differs"].all()
        return contrast.basis.is_contrast and contrast.answers[scope].excludes(0) and survives

    def changes(self, contrast: Result) -> pl.DataFrame:
        """The tasks that differ, the most certain first; `worse` says which way."""
        rows = self.scan(answer_tables.RATE_TASK_CHANGES).filter(*contrast.basis.same)
        difference = pl.col("difference")
        moved = rows.filter(difference.abs() > 1e-12).with_columns(
            worse=(difference < 0) == self.scale.higher_is_better
        )
        return moved.sort("p", -difference.abs(), ~pl.col("worse"), "task").collect()


def panels(scan: Scan, facts: Facts, settings: RatesSettings) -> Iterator[Panel]:
    answers = {
        (answer.subject, answer.versus, answer.measure, answer.part, answer.scope): answer
        for answer in answers_in(scan(ANSWERS).collect())
    }
    scales = scales_of(facts)
    left_out = [LeftOut(**each) for each in facts[LEFT_OUT]]
    comparisons = scan(answer_tables.RATE_COMPARISONS).collect()
    for rows in comparisons.partition_by("group_name", "measure"):
        results = []
        for basis in map(Basis.from_row, rows.iter_rows(named=True)):
            key = (
                basis.names[0],
                basis.baseline,
                basis.measure,
                part_name(basis.group, basis.slice),
            )
            results.append(Result(basis, {scope: answers[*key, scope] for scope in SCOPES}))
        group, measure = rows.select("group_name", "measure").row(0)
        yield Panel(
            group=group,
            measure=measure,
            scale=scales[measure],
            scope=settings.scope,
            results=results,
            left_out=[each for each in left_out if (each.group, each.measure) == (group, measure)],
            has_independent_tasks=not settings.population_in(facts).doubts_independence,
            is_ranked_by_t=settings.leaderboard is not None and settings.leaderboard.method == "t",
            scan=scan,
        )
