"""The bounds after each task, and whether the tasks ran in an order that allows them."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from evalplatform.errors import quote
from evalplatform.rates.analysis.comparisons import Comparison
from evalplatform.rates.analysis.random_samples import (
    RARELY,
    NotRandom,
    Traits,
    come_in_blocks,
    high_values,
    imbalance,
)
from evalplatform.rates.analysis.task_matrix import Rows, TaskMatrix
from evalplatform.rates.answer_tables import RATE_SEQUENCE
from evalplatform.reports.wording import natural_order
from evalplatform.stats.betting import Bets
from evalplatform.stats.means import Floats

_LEAST_IN_ID_ORDER = 10
_REMEDY = "Run the tasks in a shuffled order, or finish them all and look only once."


def in_order(comparison: Comparison, episodes: pl.LazyFrame) -> Rows:
    """The places of its shared tasks, sorted by when the later arm began each."""
    matrix = comparison.matrix
    own = episodes.with_row_index("position").filter(
        pl.col("arm").is_in(comparison.basis.names), **matrix.key
    )
    begun = own.group_by("task", "arm").agg(pl.col("position").min())
    complete = begun.group_by("task").agg(pl.col("position").max())
    tasks = matrix.tasks.gather(comparison.shared_rows).to_frame().lazy()
    positions = tasks.join(complete, "task", how="left", maintain_order="left").collect()
    return np.argsort(positions["position"].to_numpy(), kind="stable")


def sequence_rows(comparison: Comparison, order: Rows, level: float) -> pl.DataFrame:
    """Its rows of `rate_sequence`."""
    unordered = Bets.on(comparison.units)
    bets = Bets(unordered.values[order], unordered.possible)
    low, high = bets.every_bound(level)
    tasks = np.arange(1, len(order) + 1)
    rows = pl.DataFrame(
        {
            "tasks": tasks,
            "task": comparison.matrix.tasks.gather(comparison.shared_rows[order]),
            "estimate": bets.values.cumsum() / tasks,
            "low": low,
            "high": high,
        }
    )
    named = rows.with_columns(pl.lit(v).alias(name) for name, v in comparison.basis.key.items())
    return named.select(*RATE_SEQUENCE.polars_schema).cast(RATE_SEQUENCE.polars_schema)


def _members(matrix: TaskMatrix) -> Traits:
    every = np.arange(len(matrix.tasks))
    parts = {**matrix.suites, **matrix.slices}
    return [(f"in {quote(name)}", np.isin(every, rows)) for name, rows in parts.items()]


def _sortings(matrix: TaskMatrix) -> Iterator[tuple[str, Rows]]:
    """For the suites, and for each column of slices, a number for the part that each task is in."""
    sortings = {"suite": matrix.suites}
    for name, rows in matrix.slices.items():
        column = name.partition("=")[0]
        sortings[column] = {**sortings.get(column, {}), name: rows}
    for what, parts in sortings.items():
        codes = np.full(len(matrix.tasks), -1)
        for code, rows in enumerate(parts.values()):
            codes[rows] = code
        yield what, codes


def _worse(values: Floats, matrix: TaskMatrix, words: str) -> Traits:
    return high_values(words, -values if matrix.scale.higher_is_better else values)


def _of_rows(traits: Traits, rows: Rows) -> Traits:
    return [(words, flags[rows]) for words, flags in traits]


def _signs_of_choice(comparison: Comparison, ordered: Rows) -> Iterator[str]:
    matrix = comparison.matrix
    for what, codes in _sortings(matrix):
        if come_in_blocks(codes[ordered]):
            yield f"they ran one {what} after another"
    harder = {
        column: _worse(matrix.value[:, column], matrix, f"harder ones for {matrix.arms[column]}")
        for column in comparison.columns
    }
    is_run = np.isin(np.arange(len(matrix.tasks)), ordered)
    alpha = RARELY / (len(harder) + 2)
    if found := imbalance(is_run, _members(matrix), alpha):
        yield found.worded("those run so far", "those to come")
    for column, traits in harder.items():
        known = np.flatnonzero(~np.isnan(matrix.value[:, column]))
        if found := imbalance(is_run[known], _of_rows(traits, known), alpha):
            yield found.worded("those run so far", "those to come")
    traits = [trait for own in harder.values() for trait in own]
    if comparison.baseline is not None:
        differences = matrix.value[:, comparison.arm] - matrix.value[:, comparison.baseline]
        traits += _worse(differences, matrix, f"ones that go against {comparison.basis.names[0]}")
    is_early = np.arange(len(ordered)) < len(ordered) / 2
    if found := imbalance(is_early, _of_rows(traits, ordered), alpha):
        yield found.worded("the first half", "the second")


def note_on_id_order(comparison: Comparison, order: Rows) -> list[str]:
    """Ids may say nothing of their tasks, so this blocks no pass."""
    if not comparison.basis.tasks_to_come or len(order) < _LEAST_IN_ID_ORDER:
        return []
    ids = comparison.matrix.tasks.gather(comparison.shared_rows[order]).to_list()
    if ids not in (sorted(ids), sorted(ids, key=natural_order)):
        return []
    return [
        "The tasks so far are in the order of their ids. If later ids are other sorts of task, "
        "the bounds say nothing of those."
    ]


def unrandom_order(comparison: Comparison, order: Rows) -> NotRandom | None:
    sign = next(_signs_of_choice(comparison, comparison.shared_rows[order]), None)
    if sign is None:
        return None
    basis = comparison.basis
    sentence = f"The tasks are not in random order: {sign}. {_REMEDY}"
    return NotRandom(basis.group, basis.measure, basis.names, sentence)
