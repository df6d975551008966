"""Trends: false changes, the share of real ones found, and the time of a year of nights."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits
from timing import least_in_turns, print_machine, print_ratio, run_measured

from evalplatform.stats.change_points import find_changes
from evalplatform.stats.staircases import Runs
from evalplatform.trends.series import Tasks

SERIES = 2000
LENGTHS = (6, 20, 60, 365)
TASKS = 300
rng = np.random.default_rng(0)


def outcomes(chances):
    values = (rng.random(chances.shape) < chances).astype(float)
    return Tasks([], values).as_runs()


def with_gaps(runs):
    """A third of the tasks join halfway, and they are the harder ones."""
    chances = np.sort(rng.beta(1, 1, TASKS))
    values = (rng.random((runs, TASKS)) < chances).astype(float)
    values[: runs // 2, : TASKS // 3] = np.nan
    values[rng.random(values.shape) < 0.05] = np.nan
    return Tasks([], values).as_runs()


def timings(noise):
    """Nights differ ten times as much as their repetitions would make them."""
    return Runs(noise, np.full(len(noise), 0.01), 9)


STEADY = {
    "pass/fail": lambda runs: outcomes(np.tile(rng.beta(1, 0.6, TASKS), (runs, 1))),
    "rare flakes": lambda runs: outcomes(np.full((runs, TASKS), 0.999)),
    "tasks come and go": with_gaps,
    "good and bad nights": lambda runs: outcomes(
        rng.normal(0.7, 0.04, (runs, 1)) + np.zeros(TASKS)
    ),
    "timings": lambda runs: timings(rng.normal(size=runs)),
    "timings, heavy tails": lambda runs: timings(rng.standard_t(3, runs)),
    "timings, skewed": lambda runs: timings(rng.lognormal(0, 0.7, runs)),
}


def largest_t(values):
    sizes = np.arange(2, len(values) - 1)
    centred = values - values.mean()
    explained = centred.cumsum()[sizes - 1] ** 2 * len(values) / (sizes * (len(values) - sizes))
    return explained.max() / (centred @ centred)


def power(runs, drop, shape):
    """The peer is the largest t over all places, at its exact 5% under normal noise."""
    critical = np.quantile([largest_t(rng.normal(size=runs)) for _ in range(20_000)], 0.95)
    found = peer = named = placed = 0
    is_drift = shape == "drift"
    fall = np.linspace(0, 1, runs) if is_drift else np.arange(runs) >= runs // 2
    for _ in range(SERIES // 4):
        series = outcomes(rng.uniform(0.3, 1, TASKS) - drop * fall[:, None])
        peer += largest_t(series.values) > critical
        if changes := find_changes(series, 0.05).changes:
            found += 1
            named += len(changes) == 1 and changes[0].is_drift == is_drift
            places = changes[0].places
            placed += bool(places and places[0] <= runs // 2 <= places[1])
    text = f"{runs} runs, a {shape} of {100 * drop:g} points: found {4 * found / SERIES:.2f}, "
    text += f"the peer {4 * peer / SERIES:.2f}; called that {named / max(found, 1):.2f}"
    print(
        text + ("" if is_drift else f"; its place in the range {placed / max(named, 1):.2f}"),
        flush=True,
    )


def run_study(root, name, episodes, settings):
    folder = root / name / "data" / name
    folder.mkdir(parents=True)
    episodes.write_csv(folder / "episodes.csv")
    (folder / "study.toml").write_text(f'kind = "rates"\n{settings}\n')
    command = [sys.executable, "-m", "evalplatform", "run", "--force"]
    return lambda: run_measured(command, cwd=root / name)[0]


def speed(runs=365, tasks=1000):
    rows = np.arange(runs * tasks)
    outcome = (rng.random(len(rows)) < 0.7 - 0.02 * (rows > len(rows) // 2)).astype(int)
    nightly = pl.DataFrame({"task": rows % tasks, "night": rows // tasks, "outcome": outcome})
    two_arms = pl.DataFrame({"task": rows // 2 % tasks, "arm": rows % 2, "outcome": outcome})
    with tempfile.TemporaryDirectory() as root:
        trend, peer = least_in_turns(
            run_study(Path(root), "trend", nightly, 'trend = { by = "night" }'),
            run_study(Path(root), "arms", two_arms, 'arms = { baseline = "0" }'),
            rounds=3,
        )
    detail = f"{trend:.1f} s against {peer:.1f} s"
    print_ratio("365 runs of 1,000 tasks, over two arms", trend / peer, detail, at_most=2)


print_machine()
speed()
with threadpool_limits(1):
    for name, draw in STEADY.items():
        shares = [
            np.mean([bool(find_changes(draw(runs), 0.05).changes) for _ in range(SERIES)])
            for runs in LENGTHS
        ]
        detail = ", ".join(
            f"{100 * s:.1f}% of {n} runs" for s, n in zip(shares, LENGTHS, strict=True)
        )
        print_ratio(f"{name}: false changes, in percent", 100 * max(shares), detail, at_most=5)
    for design in ((6, 0.1), (20, 0.05), (60, 0.03), (365, 0.01)):
        power(*design, "step")
    for design in ((20, 0.1), (60, 0.1)):
        power(*design, "drift")
