"""`evalplatform run` on 10 and 100 million gaze rows in many CSV files: time and peak memory.

The study has a window and all measures. It needs 6 GB of temporary disk.
An argument sets the larger size, in millions of rows.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import polars as pl
from gaze_speed import ALL_MEASURES, synthetic_samples, write_study
from timing import print_machine, print_ratio, run_measured

ROWS_PER_FILE = 500_000


def write_workspace(root, rows, samples):
    folder = write_study(root, more=ALL_MEASURES)
    for index in range(max(1, rows // samples.height)):
        own = samples.head(rows).with_columns(pl.col("participant") + f"-{index}")
        own.write_csv(folder / f"{index:04}.csv")


def first_run(root):
    """Seconds and megabytes, from the command's start to its report."""
    shutil.rmtree(root / "warehouse", ignore_errors=True)
    return run_measured([sys.executable, "-m", "evalplatform", "run", "--workspace", root])


if __name__ == "__main__":
    print_machine()
    most = int(sys.argv[1]) * 10**6 if sys.argv[1:] else 10**8
    samples, sizes = synthetic_samples(ROWS_PER_FILE), (5000, most // 10, most)
    with tempfile.TemporaryDirectory() as scratch:
        roots = [Path(scratch, str(rows)) for rows in sizes]
        for root, rows in zip(roots, sizes, strict=True):
            write_workspace(root, rows, samples)
        (start_up, _), *measured = map(first_run, roots)
    for rows, (seconds, megabytes) in zip(sizes[1:], measured, strict=True):
        detail = f"{rows // ROWS_PER_FILE} files, {seconds:.1f} s"
        print_ratio(f"{rows:,} rows, peak GB", megabytes / 1000, detail, at_most=1)
    growth = (measured[1][0] - start_up) / (measured[0][0] - start_up)
    detail = f"less {start_up:.1f} s for a study of 5,000 rows; linear is 10"
    print_ratio("Time for ten times the rows", growth, detail, at_most=12)
