"""Thousands of simulated studies at once, through the same classes that `answers` uses."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from evalplatform.stats.between_units import BetweenUnits, Guards
from evalplatform.stats.clusters import Clustering
from evalplatform.stats.estimators import within_arms
from evalplatform.stats.units import Arm, Repeats, Scale, Units
from evalplatform.stats.within_units import these_units_student

ARMS = ("new", "old")


def arm_of_scores(scores):
    """From the score of each study, task and episode."""
    episodes = scores.shape[-1]
    means = scores.mean(axis=-1)
    variances = scores.var(axis=-1, ddof=1) / episodes if episodes > 1 else means * np.nan
    draws = np.full(means.shape[-1], float(episodes))
    return Arm(means, Repeats(draws, variances, scores.min(axis=-1), scores.max(axis=-1)))


def outcome_episodes(failures, sizes):
    """One study's, from its failures and sizes by arm and task."""
    rows = [
        (task, name, bool(episode >= failures[arm, task]))
        for arm, name in enumerate(ARMS)
        for task, size in enumerate(sizes[arm])
        for episode in range(size)
    ]
    return pl.DataFrame(rows, ["task", "arm", "outcome"], orient="row")


def score_episodes(scores):
    """One study's, from its scores by arm, task and episode."""
    rows = [(task, ARMS[arm], score) for (arm, task, _), score in np.ndenumerate(scores)]
    return pl.DataFrame(rows, ["task", "arm", "score"], orient="row")


def with_clusters(episodes, labels):
    if labels is None:
        return episodes
    return episodes.with_columns(repo=pl.Series(labels).gather(episodes["task"]))


@dataclass(frozen=True)
class Studies:
    units: Units

    @classmethod
    def of(cls, arms, labels=None, scale=None):
        clusters = None if labels is None else Clustering.of(labels)
        return cls(Units(scale or Scale(), *arms, clusters=clusters))

    def of_first_arm(self):
        return Studies(replace(self.units, baseline=None))

    def spread(self, scope, guards=Guards.SEEN):
        if scope == "new-tasks":
            return BetweenUnits.of(self.units, guards)
        between = BetweenUnits.of(replace(self.units, clusters=None), guards)
        return these_units_student(between, within_arms(self.units))
