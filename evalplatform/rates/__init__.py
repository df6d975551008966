"""Matched failure rates of agents and robots, with exact paired task bootstraps."""

from evalplatform.rates.notebook import coverage, intervals, task_counts

__all__ = ["coverage", "intervals", "task_counts"]
