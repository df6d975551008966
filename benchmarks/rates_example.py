"""Writes the episodes of the example rates-leaderboard, from invented skills."""

from pathlib import Path

import numpy as np
import polars as pl
from scipy import special

SKILLS = {"alder": 1.5, "birch": 1.3, "cedar": 1.1, "elm": 0.4}
SKILLS |= {"hazel": 0.2, "larch": -0.3, "rowan": -1.2, "willow": -2.6}
TASKS, ATTEMPTS, CRASH_RATE = 90, 3, 0.01

rng = np.random.default_rng(0)
difficulty = rng.normal(0, 2, TASKS)
rows = [
    (agent, f"task-{task + 1:02}", attempt + 1, None if crashed else int(rng.random() < chance))
    for agent, skill in SKILLS.items()
    for task, chance in enumerate(special.expit(skill - difficulty + rng.normal(0, 0.8, TASKS)))
    for attempt, crashed in enumerate(rng.random(ATTEMPTS) < CRASH_RATE)
]
episodes = pl.DataFrame(rows, ["agent", "task", "attempt", "solved"], orient="row")
episodes.write_csv(Path(__file__).parents[1] / "data/rates-leaderboard/episodes.csv")
