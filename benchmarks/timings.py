"""`compare` on timings: its speed, and how often its gate is right on simulated suites."""

import sys
import tempfile
from pathlib import Path

import numpy as np
from timing import least_in_turns, print_machine, print_ratio, run_measured

from evalplatform.claims.parts import family_level
from evalplatform.experiments.analysis.benchmark_intervals import (
    allowing_for_files,
    benchmark_changes,
    file_means,
)
from evalplatform.experiments.analysis.runs import Runs

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.experiments.timing_files import FORMATS, write_pair

LEVEL = 0.95
LIMIT = 1.05
SUITES = 4000
BENCHMARKS = 20
NOISES = {
    "normal, 2%": lambda rng, shape: 1 + rng.normal(0, 0.02, shape),
    "log-normal, 2%": lambda rng, shape: rng.lognormal(0, 0.02, shape),
    "log-normal, 10%": lambda rng, shape: rng.lognormal(0, 0.1, shape),
    "2%, and 1 run in 20 takes 1.2 to 2 times as long": lambda rng, shape: (
        rng.lognormal(0, 0.02, shape)
        * np.where(rng.random(shape) < 0.05, rng.uniform(1.2, 2, shape), 1)
    ),
}


def time_compare(folder, format):
    names = [f"Op{number}" for number in range(1000)]
    paths = write_pair(folder, format, benchmarks=names)
    command = [sys.executable, "-m", "evalplatform", "compare", *paths, "--max-slower", "0.05"]
    ours, dagster = least_in_turns(
        lambda: run_measured(command)[0],
        lambda: run_measured([sys.executable, "-c", "import dagster"])[0],
        rounds=15,
    )
    name = f"compare on 1,000 benchmarks of 10 runs ({format}), over importing Dagster"
    print_ratio(name, ours / dagster, f"{ours:.2f} s against {dagster:.2f} s", at_most=1)


def simulate(noise, runs, factor):
    """The shares of suites that pass, that are "worse", and that name any benchmark as slower.

    The first benchmark of each is `factor` times as slow. The rule is that of `claims.parts`.
    """
    old, new = noise(np.random.default_rng(0), (2, SUITES, BENCHMARKS, runs))
    new[:, 0] *= factor
    units = np.repeat(np.arange(SUITES * BENCHMARKS), runs)
    sides = (Runs.of(units, side.ravel()) for side in (new, old))
    changes = benchmark_changes(*sides, SUITES * BENCHMARKS, is_ratio=True)
    high = changes.bounds(LEVEL)[1].reshape(SUITES, -1)
    adjusted_low = changes.bounds(family_level(LEVEL, BENCHMARKS))[0].reshape(SUITES, -1)
    passes = (high <= LIMIT).all(axis=1)
    return [own.mean() for own in (passes, *((adjusted_low > x).any(axis=1) for x in (LIMIT, 1)))]


def print_error_rates():
    print(f"\n{SUITES:,} suites of {BENCHMARKS} benchmarks, with --max-slower 0.05\n")
    print(
        "| Noise | Runs | Healthy: passes | Healthy: worse | Healthy: one named slower "
        "| One at +5.1%: passes | One at +10%: passes | One at +10%: worse |"
    )
    print("|---" * 8 + "|")
    for name, noise in NOISES.items():
        for runs in (10, 30):
            shares = [
                *simulate(noise, runs, 1),
                simulate(noise, runs, 1.051)[0],
                *simulate(noise, runs, 1.1)[:2],
            ]
            print(f"| {name} | {runs} | {' | '.join(f'{share:.3f}' for share in shares)} |")


def simulate_files(files, file_noise, factor):
    """How often one benchmark passes, with its files' runs pooled and as the product judges it."""
    rng, runs = np.random.default_rng(0), 10
    shape = (2, SUITES, files, runs)
    old, new = rng.lognormal(0, 0.02, shape) * rng.lognormal(0, file_noise, (*shape[:3], 1))
    pair = np.repeat(np.arange(SUITES * files), runs)
    sides = (new * factor).ravel(), old.ravel()
    pooled = benchmark_changes(*(Runs.of(pair // files, s) for s in sides), SUITES, is_ratio=True)
    owners = np.arange(SUITES * files) // files
    means = (file_means(Runs.of(pair, side), owners, is_ratio=True) for side in sides)
    both = (pooled, allowing_for_files(pooled, *means))
    return [(changes.bounds(LEVEL)[1] <= LIMIT).mean() for changes in both]


def print_rates_with_files():
    print("\nOne benchmark, 10 runs a file with 2% noise. In brackets: with the runs pooled.\n")
    print("| Files a side | Noise between files | Healthy: passes | At +5.1%: passes |")
    print("|---" * 4 + "|")
    for files in (2, 3, 5):
        for file_noise in (0, 0.01, 0.04):
            shares = (simulate_files(files, file_noise, factor) for factor in (1, 1.051))
            cells = " | ".join(f"{ours:.3f} ({pooled:.3f})" for pooled, ours in shares)
            print(f"| {files} | {file_noise:.0%} | {cells} |")


if __name__ == "__main__":
    print_machine()
    with tempfile.TemporaryDirectory() as temporary:
        for each in FORMATS:
            time_compare(Path(temporary), each)
    print_error_rates()
    print_rates_with_files()
