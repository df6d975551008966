"""Finding the rows of each trial. They nearly always lie in runs, so ids are hashed per run."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

Indices = NDArray[np.int64]


def run_starts(rows: pl.DataFrame, columns: Sequence[str]) -> Indices:
    """The rows that differ from the one before in any of the columns. Null is a value."""
    starts = np.zeros(rows.height, dtype=np.bool_)
    starts[:1] = True
    for column in (rows[name] for name in columns):
        if column.null_count() < rows.height:
            starts[1:] |= column[1:].ne_missing(column[:-1]).to_numpy()
    return np.flatnonzero(starts)


def number_groups(keys: pl.DataFrame) -> tuple[Indices, Indices]:
    """Each row's group, numbered in order of first appearance, and each group's first row."""
    first = keys.select(pl.int_range(pl.len()).alias("#"), pl.all())
    first_rows = first.select(pl.col("#").first().over(keys.columns)).to_series().to_numpy()
    is_first = first_rows == np.arange(keys.height)
    return (is_first.cumsum() - 1)[first_rows], np.flatnonzero(is_first)


def count_between(marked: NDArray[np.bool_], edges: Indices) -> Indices:
    """How many are marked from each edge up to the next."""
    return np.diff(np.searchsorted(np.flatnonzero(marked), edges))
