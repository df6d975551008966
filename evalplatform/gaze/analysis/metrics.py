"""From samples to what the rules look at in each trial."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from evalplatform.gaze.analysis.clock import read_clock
from evalplatform.gaze.analysis.grouping import Indices, count_between, find_runs, number_groups
from evalplatform.gaze.settings import TICKS_PER_SECOND
from evalplatform.gaze.tables import ISSUES, METRICS, UNIT

MEASURED = (*UNIT, "timestamp", "timestamp_int", "time_unit", "x", "y")
COUNTS = ("n_rows", *(f"{issue}_rows" for issue in ISSUES))
CACHED_ROWS = 2**18
"""Whole trials are measured about this many rows at a time, so as to stay in the cache."""
Columns = dict[str, NDArray[Any]]


def _as_ids(runs: pl.DataFrame) -> pl.DataFrame:
    """Ids as text. A blank one is null."""
    texts = [(ids.fill_nan(None) if ids.dtype.is_float() else ids).cast(pl.String) for ids in runs]
    return pl.DataFrame([text.set(text.str.strip_chars().eq_missing(""), None) for text in texts])


def _gather_trials(samples: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame, Indices]:
    """The trials, their samples with each trial's together and in file order, and their edges."""
    starts, runs = find_runs(samples, UNIT)
    ids = _as_ids(runs)
    trial_of_run, first_runs = number_groups(ids)
    trials = ids[first_runs].with_columns(samples["time_unit"].gather(starts[first_runs]))
    values = pl.DataFrame([samples[name] for name in ("timestamp", "timestamp_int", "x", "y")])
    edges = np.append(starts, samples.height)
    if len(first_runs) == len(starts):
        return trials, values, edges
    trial_of_row = np.repeat(trial_of_run, np.diff(edges))
    order = np.argsort(trial_of_row, kind="stable")
    return trials, values[order], np.append(0, np.bincount(trial_of_row).cumsum())


def _are_finite(first: pl.Series, *others: pl.Series) -> NDArray[np.bool_]:
    finite = first.is_finite()
    for other in others:
        finite &= other.is_finite()
    return finite.fill_null(False).to_numpy()


def _clock_columns(
    values: pl.DataFrame, timed: NDArray[np.bool_], edges: Indices
) -> tuple[NDArray[np.bool_], Columns]:
    """The rows whose time repeats, and each trial's clock. Integers are compared as integers."""
    sizes = np.diff(edges)
    timed_rows = sizes - count_between(~timed, edges)
    inexact = count_between(timed & values["timestamp_int"].is_null().to_numpy(), edges) > 0
    repeated = np.zeros(len(timed), np.bool_)
    columns: Columns = {
        "decreasing_time": np.zeros(len(sizes), np.bool_),
        "longest_gap": np.zeros(len(sizes)),
        "is_whole": ~inexact,
    }
    for source, chosen, suffix, dtype in (
        ("timestamp_int", ~inexact, "_int", np.int64),
        ("timestamp", inexact, "", np.float64),
    ):
        earliest = columns[f"earliest{suffix}"] = np.zeros(len(sizes), dtype)
        latest = columns[f"latest{suffix}"] = np.zeros(len(sizes), dtype)
        trials = chosen & (timed_rows > 0)
        if not trials.any():
            continue
        rows = timed if trials.all() else timed & np.repeat(trials, sizes)
        taken = slice(None) if rows.all() else rows
        times = values[source].fill_null(0).to_numpy()[taken]
        clock = read_clock(times, np.append(0, timed_rows[trials].cumsum()))
        repeated[taken] = clock.repeated
        earliest[trials], latest[trials] = clock.earliest, clock.latest
        columns["decreasing_time"][trials] = clock.decreasing
        columns["longest_gap"][trials] = clock.longest_gap
    for name in ("earliest", "latest"):
        columns[name] = np.where(inexact, columns[name], columns[f"{name}_int"])
    return repeated, columns


def _tally_trials(values: pl.DataFrame, edges: Indices, unnamed: NDArray[np.bool_]) -> Columns:
    sizes = np.diff(edges)
    lost = ~_are_finite(values["x"], values["y"])
    timed = _are_finite(values["timestamp"])
    repeated, clock = _clock_columns(values, timed, edges)
    counts = (
        sizes,
        count_between(lost, edges),
        count_between(~timed, edges),
        sizes * unnamed,
        count_between(repeated, edges),
        np.where(unnamed, sizes, count_between(lost | ~timed | repeated, edges)),
    )
    return dict(zip(COUNTS, counts, strict=True)) | clock


def tally(samples: pl.DataFrame) -> pl.DataFrame:
    """Counts and clock of each trial, in order of first appearance, from the `MEASURED` columns.

    Times are in the clock's own ticks, and zero in a trial that has none.
    """
    trials, values, edges = _gather_trials(samples)
    unnamed = (trials["participant"].is_null() | trials["trial"].is_null()).to_numpy()
    firsts = np.unique(edges[:-1] // CACHED_ROWS, return_index=True)[1]

    def batch(first: int, end: int) -> Columns:
        rows = values[int(edges[first]) : int(edges[end])]
        return _tally_trials(rows, edges[first : end + 1] - edges[first], unnamed[first:end])

    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        batches = list(pool.map(batch, firsts, [*firsts[1:], trials.height]))
    return trials.hstack(
        [pl.Series(name, np.concatenate([batch[name] for batch in batches])) for name in batches[0]]
    )


def issue_fractions(counts: dict[str, Indices]) -> dict[str, NDArray[np.float64]]:
    # NumPy's division is correctly rounded, so 3 of 10 is the very float that 0.3 is read as.
    return {f"{issue}_fraction": counts[f"{issue}_rows"] / counts["n_rows"] for issue in ISSUES}


def unit_ids(letter: str, amount: int) -> pl.Series:
    return letter + pl.int_range(1, amount + 1, eager=True).cast(pl.String).str.zfill(6)


def trial_metrics(tallies: pl.DataFrame) -> pl.DataFrame:
    """The table `gaze_metrics`."""
    column = {name: tallies[name].to_numpy() for name in tallies.columns[len(UNIT) + 1 :]}
    timed = column["n_rows"] - column["timestamp_issue_rows"]
    ticks = np.full(tallies.height, np.nan)
    for unit in tallies["time_unit"].unique().drop_nulls():
        ticks[tallies["time_unit"].eq_missing(unit).to_numpy()] = TICKS_PER_SECOND[unit]
    whole_extent = (column["latest_int"] - column["earliest_int"]).view(np.uint64)
    with np.errstate(all="ignore"):
        extent = np.where(column["is_whole"], whole_extent, column["latest"] - column["earliest"])
        duration = np.where(timed > 0, extent / ticks, np.nan)
        derived = issue_fractions(column) | {
            "duration_s": duration,
            "effective_rate_hz": np.where(duration > 0, (timed - 1) / duration, np.nan),
            "longest_gap_s": np.where(timed > 1, column["longest_gap"] / ticks, np.nan),
        }
    added = [pl.Series(name, values, nan_to_null=True) for name, values in derived.items()]
    added.append(unit_ids("T", tallies.height).alias("trial_unit_id"))
    return tallies.hstack(added)[METRICS.polars_schema.names()]
