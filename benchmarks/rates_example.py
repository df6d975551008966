"""Writes the episodes of the invented rates examples."""

from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
from scipy import special

DATA = Path(__file__).parents[1] / "data"


def leaderboard(rng):
    skills = {"alder": 1.5, "birch": 1.3, "cedar": 1.1, "elm": 0.4}
    skills |= {"hazel": 0.2, "larch": -0.3, "rowan": -1.2, "willow": -2.6}
    tasks, attempts, crash_rate = 90, 3, 0.01
    difficulty = rng.normal(0, 2, tasks)
    rows = [
        (agent, f"task-{task + 1:02}", attempt + 1, None if crashed else int(rng.random() < chance))
        for agent, skill in skills.items()
        for task, chance in enumerate(special.expit(skill - difficulty + rng.normal(0, 0.8, tasks)))
        for attempt, crashed in enumerate(rng.random(attempts) < crash_rate)
    ]
    return pl.DataFrame(rows, ["agent", "task", "attempt", "solved"], orient="row")


def judge_audit(rng):
    """The new model is 10 points worse, and the judge passes more of its wrong answers."""
    tasks, labelled_tasks = 800, 150
    ease = rng.random(tasks)
    is_labelled = rng.permutation(tasks) < labelled_tasks
    rows = []
    for arm, skill, fooled in (("old", 0.7, 0.05), ("new", 0.6, 0.4)):
        is_right = np.where(rng.random(tasks) < 0.7, ease, rng.random(tasks)) < skill
        passes = rng.random(tasks) < np.where(is_right, 0.98, fooled)
        rows += [
            (f"q{task + 1:03}", arm, int(passes[task]), int(right) if is_labelled[task] else None)
            for task, right in enumerate(is_right)
        ]
    return pl.DataFrame(rows, ["task", "arm", "judge", "human"], orient="row")


def early_stop(rng):
    """The old policy has run all 400 scenes, and the new one, which is better, 160."""
    scenes, so_far = 400, 160
    ease = rng.random(scenes)
    rows = []
    for arm, skill, ran in (("old", 0.75, range(scenes)), ("new", 0.86, rng.permutation(scenes))):
        succeeds = np.where(rng.random(scenes) < 0.6, ease, rng.random(scenes)) < skill
        shown = ran if arm == "old" else ran[:so_far]
        rows += [(f"scene-{scene + 1:03}", arm, int(succeeds[scene])) for scene in shown]
    return pl.DataFrame(rows, ["task", "arm", "success"], orient="row")


def nightly(rng):
    """Eight of the tasks break on the 15th night, and the 7th has an outage."""
    nights, tasks = 24, 100
    chances = np.tile(rng.beta(1.2, 0.25, tasks), (nights, 1))
    chances[14:, rng.choice(np.flatnonzero(chances[0] > 0.9), 8, replace=False)] = 0.05
    chances[6] *= 0.6
    rows = [
        (str(date(2026, 3, 1) + timedelta(night)), f"task-{task + 1:03}", int(succeeds))
        for night, outcomes in enumerate(rng.random(chances.shape) < chances)
        for task, succeeds in enumerate(outcomes)
    ]
    return pl.DataFrame(rows, ["night", "task", "outcome"], orient="row")


for example in (leaderboard, judge_audit, early_stop, nightly):
    folder = DATA / f"rates-{example.__name__.replace('_', '-')}"
    folder.mkdir(exist_ok=True)
    example(np.random.default_rng(0)).write_csv(folder / "episodes.csv")
