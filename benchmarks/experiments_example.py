"""Writes the runs and ratings of the crash-recovery example. Runs and raters are all synthetic.

python benchmarks/experiments_example.py data/experiments-crash-recovery
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl

HORIZON_MS = 600_000
PROTOCOLS = {"bonded": (-0.45, 0.55), "round_robin": (0.0, 0.0), "random": (0.25, -0.45)}
"""Each one's shift in log latency, and in the quality that raters perceive."""
DIFFICULTIES = ["simple"] * 5 + ["moderate"] * 10 + ["complex"] * 5
RATERS = {"synthetic-1": 0.0, "synthetic-2": 0.25, "synthetic-3": -0.2}
"""Each one's leniency."""


def _run(rng, log_latency, quality):
    latency = round(float(np.exp(log_latency + rng.normal(0, 0.55))))
    recovered = latency < HORIZON_MS
    completed = recovered and quality + rng.normal(0, 0.8) > -0.7
    if rng.random() < 0.015:
        return {"failure": "log lost"}
    return {
        "latency_ms": min(latency, HORIZON_MS),
        "recovered": recovered,
        "completed": bool(completed),
        "failure": None if completed else "tests failed" if recovered else "timeout",
    }


def generate(scenarios=20, seed=14):
    """3 protocols x `scenarios` x 5 repetitions, with timeouts and lost runs, and their ratings."""
    rng = np.random.default_rng(seed)
    runs, ratings = [], []
    for index in range(scenarios):
        difficulty = DIFFICULTIES[index % len(DIFFICULTIES)]
        hardness = {"simple": -0.6, "moderate": 0, "complex": 0.6}[difficulty] + rng.normal(0, 0.3)
        for protocol, (slowness, merit) in PROTOCOLS.items():
            log_latency = 12.2 + hardness + slowness + rng.normal(0, 0.2)
            typical = merit - 0.6 * hardness + rng.normal(0, 0.3)
            for rep in range(1, 6):
                key = {"scenario": f"s{index + 1:02}", "protocol": protocol, "rep": rep}
                quality = typical + rng.normal(0, 0.6)
                run = _run(rng, log_latency, quality)
                if rng.random() < 0.015:
                    continue  # the harness crashed, and left no row
                runs.append(key | {"difficulty": difficulty, "host": "AB"[rep % 2]} | run)
                if "recovered" not in run:
                    continue
                for rater, leniency in RATERS.items():
                    seen = 3.2 + quality - 1.5 * (not run["recovered"]) + leniency
                    rating = int(np.clip(round(seen + rng.normal(0, 0.45)), 1, 5))
                    ratings.append(key | {"rater": rater, "rating": rating})
    return pl.DataFrame(runs, infer_schema_length=None), pl.DataFrame(ratings)


def write(folder, scenarios=20):
    runs, ratings = generate(scenarios)
    runs.write_csv(folder / "runs.csv")
    ratings.write_csv(folder / "ratings.csv")


if __name__ == "__main__":
    write(Path(sys.argv[1]))
