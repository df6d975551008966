"""Matched failure rates of agents and robots, with exact paired task bootstraps."""

from evalplatform.rates.api import coverage, intervals, task_counts

__all__ = ["coverage", "intervals", "task_counts"]
