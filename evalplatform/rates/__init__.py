"""Failure rates and scores of agents and robots: release gates, leaderboards and bootstraps."""

from evalplatform.rates.answers_api import (
    answers,
    leaderboard,
    planning,
    sequential,
    task_changes,
    task_scores,
)
from evalplatform.rates.api import coverage, intervals, task_counts

__all__ = [
    "answers",
    "coverage",
    "intervals",
    "leaderboard",
    "planning",
    "sequential",
    "task_changes",
    "task_counts",
    "task_scores",
]
