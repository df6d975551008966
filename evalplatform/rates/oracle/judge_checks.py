"""A corrected judge, against PPI++ as its paper writes it and against ppi_py's own answer."""

import math
import random
from collections.abc import Iterator, Sequence
from statistics import covariance, fmean, variance

import polars as pl
from scipy import stats

from evalplatform import rates
from evalplatform.pipeline.comparison import ORACLE_SEED, OracleCheck, compare_documents
from evalplatform.pipeline.schema import UNIT_SCALE

_TASKS = 600
_LABELS = 120
_PPI_PY = {"new": 0.3102212013252973, "new against old": -0.02435738739131156}
"""`ppi_mean_pointestimate` of ppi-python 0.2.3, on the failures of `judged_and_true`."""


def judged_and_true(flattery: float, seed: int) -> tuple[list[int], list[int]]:
    """1 is a failure. The judge overlooks a share of them, and invents a few."""
    rng = random.Random(seed)
    true = [int(rng.random() < 0.35) for _ in range(_TASKS)]
    return [int(rng.random() < (1 - flattery if fails else 0.05)) for fails in true], true


def _reaches(values: Sequence[float], guards: Sequence[float]) -> list[float]:
    bounds = stats.ttest_1samp([*values, *guards], 0).confidence_interval(0.95)
    return [float(bound) - fmean(values) for bound in bounds]


def _ppi(judged: Sequence[int], true: Sequence[int], least: int) -> list[float]:
    """The estimate and its safe bound, of values from `least` to 1."""
    labels = true[:_LABELS]
    on_labelled = judged[:_LABELS]
    unlabelled = judged[_LABELS:]
    shared = covariance(labels, on_labelled) * (_LABELS - 1) / _LABELS
    tuning = shared / ((1 + _LABELS / len(unlabelled)) * variance(judged))
    rectifier = fmean(label - tuning * own for label, own in zip(labels, on_labelled, strict=True))
    estimate = tuning * fmean(unlabelled) + rectifier
    weight = tuning * _TASKS / len(unlabelled)
    errors = [label - weight * own for label, own in zip(labels, on_labelled, strict=True)]
    of_errors = _reaches(errors, [least - weight, 1 - weight * least])
    of_judge = _reaches(judged, [least, 1])
    below, above = (math.hypot(weight * a, b) for a, b in zip(of_judge, of_errors, strict=True))
    return [estimate, estimate - below, estimate + above]


def judge_checks() -> Iterator[OracleCheck]:
    arms = {"new": judged_and_true(0.3, ORACLE_SEED), "old": judged_and_true(0.05, ORACLE_SEED + 1)}
    rows = [
        (task, arm, 1 - judged[task], 1 - true[task] if task < _LABELS else None)
        for arm, (judged, true) in arms.items()
        for task in range(_TASKS)
    ]
    episodes = pl.DataFrame(rows, ["task", "arm", "outcome", "human"], orient="row")
    answers = rates.answers(episodes.reverse(), baseline="old", audit="human")
    stated = answers.filter(subject="new", scope="new-tasks")["estimate", "safe_low", "safe_high"]
    production = dict(zip(("new against old", "new"), map(list, stated.rows()), strict=True))
    judged, true = (
        [new - old for new, old in zip(*sides, strict=True)]
        for sides in zip(*arms.values(), strict=True)
    )
    oracle = {"new": _ppi(*arms["new"], 0), "new against old": _ppi(judged, true, -1)}
    rules = [("", UNIT_SCALE)]
    yield from compare_documents("judge: production against oracle", oracle, production, rules)
    estimates = {name: numbers[0] for name, numbers in production.items()}
    yield from compare_documents("judge: production against ppi_py", _PPI_PY, estimates, rules)
