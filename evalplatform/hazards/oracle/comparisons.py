"""Two policies' clean success at every limit, pair by pair. It shares no code with production."""

import math
import random
import statistics
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl
from scipy import special

from evalplatform.errors import StudyWarning
from evalplatform.hazards.api import assess
from evalplatform.hazards.oracle.row_by_row import Row
from evalplatform.pipeline.comparison import OracleCheck, compare_documents
from evalplatform.pipeline.schema import UNIT_SCALE

_TASKS, _SEEDS = 3, 12
_RULES = ((r"(difference|low|high)$", UNIT_SCALE),)


def synthetic_episodes() -> list[Row]:
    """Each task has one seed more, on which the two policies began differently."""
    draw = random.Random(1)
    return [
        {"policy": policy, "task": task, "seed": seed, "success": draw.random() < 0.8}
        | {"force": draw.randrange(most_force), "hazard.dropped": draw.random() < 0.1}
        | {"start_id": policy if seed == _SEEDS else seed}
        for policy, most_force in (("old", 9), ("new", 5))
        for task in range(_TASKS)
        for seed in range(_SEEDS + 1)
    ]


def _differences(rows: Sequence[Row], task: int, limit: float) -> list[float]:
    def is_clean(row: Row) -> bool:
        return bool(row["success"] and not row["hazard.dropped"] and row["force"] <= limit)

    return [
        is_clean(new) - is_clean(old)
        for new in rows
        for old in rows
        if (new["policy"], old["policy"], new["task"], old["task"]) == ("new", "old", task, task)
        if (new["seed"], new["start_id"]) == (old["seed"], old["start_id"])
    ]


def contrast_at(rows: Sequence[Row], limit: float) -> dict[str, float]:
    """Student's 95% interval within tasks of equal size, with one more pair gained and one lost."""
    by_task = [_differences(rows, task, limit) for task in range(_TASKS)]
    pairs = _TASKS * _SEEDS
    mean = sum(map(sum, by_task)) / pairs
    squares = (
        _SEEDS * sum(statistics.variance(task) for task in by_task)
        + (1 - mean) ** 2
        + (1 + mean) ** 2
    )
    reach = float(special.stdtrit(pairs - _TASKS, 0.975)) * math.sqrt(squares) / (pairs + 2)
    centre = pairs * mean / (pairs + 2)
    return {"difference": mean, "low": centre - reach, "high": centre + reach}


def comparison_checks() -> Iterator[OracleCheck]:
    rows = synthetic_episodes()
    episodes = pl.DataFrame([{**row, "start_id": str(row["start_id"])} for row in rows])
    with warnings.catch_warnings(action="ignore", category=StudyWarning):
        limits = {"contact": {"measure": "force", "max": 3}}
        found = assess(episodes=episodes, baseline="old", limits=limits)
    curve = found.limits.filter(policy="new").select("limit_value", "difference", "low", "high")
    production: dict[str, Any] = {f"{row.pop('limit_value'):g}": row for row in curve.to_dicts()}
    answer = found.answers.filter(versus="old", quantity="clean_success_rate", scope="these-tasks")
    production["answer"] = answer.select("low", "high", difference="estimate").row(0, named=True)
    oracle = {
        str(force): contrast_at(rows, force) for force in {r["force"] for r in rows if r["success"]}
    }
    oracle["answer"] = contrast_at(rows, 3)
    yield from compare_documents("policies: production against oracle", oracle, production, _RULES)
