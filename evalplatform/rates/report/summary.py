"""A study's answers with the rows beside them, as the headline and the page read them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import polars as pl

from evalplatform.claims.answers import ANSWERS, Answer, answers_in
from evalplatform.pipeline.schema import Table
from evalplatform.rates import answer_tables
from evalplatform.rates.analysis.claims import SCOPES, part_name
from evalplatform.rates.analysis.findings import panel_label
from evalplatform.rates.analysis.scales import Scale
from evalplatform.rates.analysis.tallies import Facts, Scan, scales_of
from evalplatform.rates.settings import Scope


@dataclass(frozen=True)
class Comparison:
    """A rate, score or contrast: its answers, and its row of `rate_comparisons`."""

    basis: dict[str, Any]
    answers: dict[Scope, Answer]

    @property
    def is_contrast(self) -> bool:
        return self.basis["baseline"] is not None

    @property
    def arms(self) -> list[str]:
        return [self.basis[role] for role in ("arm", "baseline") if self.basis[role] is not None]

    @property
    def name(self) -> str:
        return " − ".join(self.arms)

    @property
    def same(self) -> list[pl.Expr]:
        """Selects its rows in a table that has an arm and a baseline."""
        return [pl.col(role).eq_missing(pl.lit(self.basis[role])) for role in ("arm", "baseline")]


@dataclass(frozen=True)
class Panel:
    """All that was concluded of one group and measure."""

    group: str
    measure: str
    scale: Scale
    scope: Scope
    comparisons: list[Comparison]
    scan: Scan

    @property
    def label(self) -> str:
        return panel_label(self.group, self.measure)

    def rows(self, table: Table) -> pl.LazyFrame:
        return self.scan(table).filter(group_name=self.group, measure=self.measure)

    @property
    def wholes(self) -> list[Comparison]:
        return [each for each in self.comparisons if each.basis["slice"] is None]

    @property
    def leading(self) -> list[Comparison]:
        """Its contrasts; without any, its arms' own values."""
        return [each for each in self.wholes if each.is_contrast] or self.wholes

    def slices_of(self, whole: Comparison) -> list[Comparison]:
        return [c for c in self.comparisons if c.basis["slice"] and c.arms == whole.arms]

    @property
    def ranks(self) -> pl.DataFrame:
        return self.rows(answer_tables.RATE_RANKS).collect()

    @property
    def pairs(self) -> pl.DataFrame:
        return self.rows(answer_tables.RATE_PAIRS).collect()

    def changes(self, contrast: Comparison) -> pl.DataFrame:
        """The tasks that differ, the most certain first; `worse` says which way."""
        rows = self.rows(answer_tables.RATE_TASK_CHANGES).filter(*contrast.same)
        difference = pl.col("difference")
        moved = rows.filter(difference.abs() > 1e-12).with_columns(
            worse=(difference < 0) == self.scale.higher_is_better
        )
        return moved.sort("p", -difference.abs(), ~pl.col("worse"), "task").collect()


def panels(scan: Scan, facts: Facts, scope: Scope) -> Iterator[Panel]:
    answers = {
        (a.subject, a.versus, a.measure, a.part, a.scope): a
        for a in answers_in(scan(ANSWERS).collect())
    }
    scales = scales_of(facts)
    bases = scan(answer_tables.RATE_COMPARISONS).collect()
    for own in bases.partition_by("group_name", "measure"):
        group, measure = own["group_name"][0], own["measure"][0]
        comparisons = []
        for basis in own.iter_rows(named=True):
            key = basis["arm"], basis["baseline"], measure, part_name(group, basis["slice"])
            comparisons.append(Comparison(basis, {each: answers[*key, each] for each in SCOPES}))
        yield Panel(group, measure, scales[measure], scope, comparisons, scan)
