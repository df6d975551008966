"""`evalplatform run` on 10 and 100 million gaze rows in many CSV files: time and peak memory.

It needs 4 GB of temporary disk. An argument sets the larger size, in millions of rows.
"""

import sys
import tempfile
from pathlib import Path

import polars as pl
from gaze_speed import synthetic_samples, write_study
from timing import print_machine, print_ratio, run_measured

ROWS_PER_FILE = 500_000


def run_on(rows, samples):
    """Seconds and megabytes, from the command's start to its report."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = write_study(Path(scratch))
        for index in range(max(1, rows // samples.height)):
            own = samples.with_columns(pl.col("participant") + f"-{index}")
            own.write_csv(folder / f"{index:04}.csv")
        return run_measured([sys.executable, "-m", "evalplatform", "run", "--workspace", scratch])


if __name__ == "__main__":
    print_machine()
    most = int(sys.argv[1]) * 10**6 if sys.argv[1:] else 10**8
    samples = synthetic_samples(ROWS_PER_FILE)
    start_up, _ = run_on(1000, samples.head(1000))
    seconds = {}
    for rows in (most // 10, most):
        seconds[rows], megabytes = run_on(rows, samples)
        detail = f"{rows // ROWS_PER_FILE} files, {seconds[rows]:.1f} s"
        print_ratio(f"{rows:,} rows, peak GB", megabytes / 1000, detail, at_most=2)
    growth = (seconds[most] - start_up) / (seconds[most // 10] - start_up)
    detail = f"less {start_up:.1f} s for a study of 1,000 rows; linear is 10"
    print_ratio("Time for ten times the rows", growth, detail, at_most=12)
