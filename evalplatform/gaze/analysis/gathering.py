"""Samples with each trial's together, in batches small enough to stay in the cache."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from evalplatform.gaze.analysis.grouping import Indices, find_runs, number_groups
from evalplatform.gaze.tables import UNIT

CACHED_ROWS = 2**18
Columns = dict[str, NDArray[Any]]
VALUES = (
    *("timestamp", "timestamp_int", "x", "y"),
    *("recording_block", "tracker_blink", "valid_without_position", "window_column_ms"),
)
"""What is measured. A column after `y` may be left out if it is all null."""


@dataclass(frozen=True)
class Gathered:
    trials: pl.DataFrame
    """Their ids and `time_unit`, in order of first appearance."""
    values: pl.DataFrame
    edges: Indices
    """Trial i has the rows from `edges[i]` to `edges[i + 1]`, in file order, and at least one."""

    def in_batches(
        self, measure: Callable[[pl.DataFrame, Indices, slice], Columns]
    ) -> pl.DataFrame:
        """`measure` gets some trials' rows, their edges from 0, and which trials they are."""
        edges = self.edges
        firsts = np.unique(edges[:-1] // CACHED_ROWS, return_index=True)[1]

        def batch(first: int, end: int) -> Columns:
            rows = self.values[int(edges[first]) : int(edges[end])]
            with np.errstate(all="ignore"):  # what is undefined is NaN, and then null
                return measure(rows, edges[first : end + 1] - edges[first], slice(first, end))

        with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
            batches = list(pool.map(batch, firsts, [*firsts[1:], self.trials.height]))
        return pl.DataFrame(
            pl.Series(name, np.concatenate([batch[name] for batch in batches]), nan_to_null=True)
            for name in batches[0]
        )


def as_ids(runs: pl.DataFrame) -> pl.DataFrame:
    """Ids as text. A blank one is null."""
    texts = [(ids.fill_nan(None) if ids.dtype.is_float() else ids).cast(pl.String) for ids in runs]
    return pl.DataFrame([text.set(text.str.strip_chars().eq_missing(""), None) for text in texts])


def _visits(ids: pl.DataFrame, sizes: Indices) -> pl.Series:
    """Counts up where a trial resumes after another one: the time between them is not absent.

    Trials whose single rows take turns were only sorted that way.
    """
    runs = ids.with_columns(size=sizes)
    other = pl.col("trial").ne_missing(pl.col("trial").shift()) & (pl.col("size").shift() > 1)
    resumes = other.over("participant", "session").fill_null(False)
    counted = runs.with_columns(resumes=resumes).select(pl.col("resumes").cum_sum().over(UNIT))
    return counted.to_series().cast(pl.Int64)


def gather_runs(values: pl.DataFrame, starts: Indices, runs: pl.DataFrame) -> Gathered:
    """`runs` has the ids and `time_unit` of the rows from each start to the next."""
    ids = as_ids(runs.select(UNIT))
    trial_of_run, first_runs = number_groups(ids)
    trials = runs.with_columns(ids)[first_runs]
    edges = np.append(starts, values.height)
    if len(first_runs) == len(starts):
        return Gathered(trials, values, edges)
    sizes = np.diff(edges)
    visit = _visits(ids, sizes).gather(np.repeat(np.arange(len(sizes)), sizes))
    block = values["recording_block"].fill_null(0) if "recording_block" in values else 0
    values = values.with_columns(recording_block=visit + block)
    trial_of_row = np.repeat(trial_of_run, sizes)
    order = np.argsort(trial_of_row, kind="stable")
    return Gathered(trials, values[order], np.append(0, np.bincount(trial_of_row).cumsum()))


def gather_trials(samples: pl.DataFrame, carried: Sequence[str] = ()) -> Gathered:
    """Of the `carried` columns that there are, each trial has its first sample's value."""
    starts, runs = find_runs(samples, UNIT)
    runs = runs.hstack([samples[n].gather(starts) for n in ("time_unit", *carried) if n in samples])
    values = pl.DataFrame([samples[name] for name in VALUES if name in samples])
    return gather_runs(values, starts, runs)


def has_values(values: pl.DataFrame, name: str) -> bool:
    return name in values and values[name].count() > 0


def are_finite(first: pl.Series, *others: pl.Series) -> NDArray[np.bool_]:
    finite = first.is_finite()
    for other in others:
        finite &= other.is_finite()
    return finite.fill_null(False).to_numpy()


def lacks_gaze(values: pl.DataFrame) -> NDArray[np.bool_]:
    """The samples that the contract's rule sees as lost."""
    seen = are_finite(values["x"], values["y"])
    if has_values(values, "valid_without_position"):
        seen = seen | values["valid_without_position"].fill_null(False).to_numpy()
    return ~seen
