"""A study's loading, counting and answers in memory, for `compare` and the Python functions."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from evalplatform.harnesses.log import Log
from evalplatform.pipeline.schema import Table
from evalplatform.rates.analysis.claims import Question
from evalplatform.rates.analysis.conclusions import Stated, conclude
from evalplatform.rates.analysis.tallies import sheets_of, tally
from evalplatform.rates.reading.loading import Loaded, load_logs
from evalplatform.rates.reading.rows import Relabel
from evalplatform.rates.settings import RatesSettings


@dataclass(frozen=True)
class Outcome:
    loaded: Loaded
    stated: Sequence[Stated]
    tables: dict[Table, pl.LazyFrame]

    def scan(self, table: Table) -> pl.LazyFrame:
        return self.tables[table]


def answer_logs(
    logs: Sequence[Log], settings: RatesSettings, relabel: Relabel | None = None
) -> Outcome:
    """All of a study's tables but those of the bootstraps and their coverage."""
    loaded = load_logs(logs, settings, relabel=relabel)
    tables = dict(loaded.tables)
    counted = tally(tables.__getitem__, loaded.facts, settings)
    tables |= {table: rows.lazy() for table, rows in counted.items()}
    question = Question(
        settings.level, settings.scope, settings.arms.baseline, leaderboard=settings.leaderboard
    )
    found = conclude(sheets_of(tables.__getitem__, loaded.facts), question)
    tables |= {table: rows.lazy() for table, rows in found.tables.items()}
    return Outcome(loaded, found.stated, tables)
