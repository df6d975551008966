"""From samples to what the contract's rules look at in each trial."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from evalplatform.gaze.analysis.clock import read_clock
from evalplatform.gaze.analysis.gathering import Columns, Gathered, are_finite, lacks_gaze
from evalplatform.gaze.analysis.grouping import Indices, count_between
from evalplatform.gaze.settings import TICKS_PER_SECOND
from evalplatform.gaze.tables import ISSUES, METRICS

COUNTS = ("n_rows", *(f"{issue}_rows" for issue in ISSUES))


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
        "extent": np.zeros(len(sizes)),
    }
    for source, chosen in (("timestamp_int", ~inexact), ("timestamp", inexact)):
        trials = chosen & (timed_rows > 0)
        if not trials.any():
            continue
        rows = timed if trials.all() else timed & np.repeat(trials, sizes)
        taken = slice(None) if rows.all() else rows
        times = values[source].fill_null(0).to_numpy()[taken]
        clock = read_clock(times, np.append(0, timed_rows[trials].cumsum()))
        repeated[taken] = clock.repeated
        extent = clock.latest - clock.earliest
        columns["extent"][trials] = extent.view(np.uint64) if extent.dtype == np.int64 else extent
        columns["decreasing_time"][trials] = clock.decreasing
        columns["longest_gap"][trials] = clock.longest_gap
    return repeated, columns


def _tally_trials(values: pl.DataFrame, edges: Indices, unnamed: NDArray[np.bool_]) -> Columns:
    sizes = np.diff(edges)
    lost = lacks_gaze(values)
    timed = are_finite(values["timestamp"])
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


def tally(gathered: Gathered) -> pl.DataFrame:
    """Counts and clock of each trial. Times are in the clock's ticks, and zero if it has none."""
    trials = gathered.trials
    unnamed = (trials["participant"].is_null() | trials["trial"].is_null()).to_numpy()
    return gathered.in_batches(lambda rows, edges, own: _tally_trials(rows, edges, unnamed[own]))


def issue_fractions(counts: Columns) -> dict[str, NDArray[np.float64]]:
    """NaN without any row."""
    # NumPy's division is correctly rounded, so 3 of 10 is the very float that 0.3 is read as.
    with np.errstate(invalid="ignore"):
        return {f"{issue}_fraction": counts[f"{issue}_rows"] / counts["n_rows"] for issue in ISSUES}


def unit_ids(letter: str, amount: int) -> pl.Series:
    return letter + pl.int_range(1, amount + 1, eager=True).cast(pl.String).str.zfill(6)


def ticks_per_second(units: pl.Series) -> NDArray[np.float64]:
    """NaN where the unit is unknown."""
    return units.replace_strict(TICKS_PER_SECOND, default=None, return_dtype=pl.Float64).to_numpy()


def trial_metrics(tallies: pl.DataFrame) -> pl.DataFrame:
    """The table `gaze_metrics`, from trials whose tallies are null if they have no sample."""
    tallies = tallies.with_columns(
        pl.col(*COUNTS).fill_null(0), pl.col("decreasing_time").fill_null(False)
    )
    column = {name: tallies[name].to_numpy() for name in (*COUNTS, "extent", "longest_gap")}
    timed = column["n_rows"] - column["timestamp_issue_rows"]
    ticks = ticks_per_second(tallies["time_unit"])
    with np.errstate(all="ignore"):
        duration = np.where(timed > 0, column["extent"] / ticks, np.nan)
        derived = issue_fractions(column) | {
            "duration_s": duration,
            "effective_rate_hz": np.where(duration > 0, (timed - 1) / duration, np.nan),
            "longest_gap_s": np.where(timed > 1, column["longest_gap"] / ticks, np.nan),
        }
    added = [pl.Series(name, values, nan_to_null=True) for name, values in derived.items()]
    added.append(unit_ids("T", tallies.height).alias("trial_unit_id"))
    return tallies.hstack(added)[METRICS.polars_schema.names()]
