"""Each policy against its baseline, as the parts of the report share it."""

from dataclasses import dataclass

import polars as pl

from evalplatform.claims.answers import Answer
from evalplatform.claims.scopes import NEW_TASKS, THESE_TASKS
from evalplatform.hazards.analysis.success import CLEAN, QUANTITIES
from evalplatform.hazards.report.success import answers_by_key
from evalplatform.hazards.settings import HazardsSettings
from evalplatform.hazards.tables import COMPARISONS, TASK_CHANGES
from evalplatform.pipeline.steps import Results


@dataclass(frozen=True)
class Contrast:
    """A row of `hazard_comparisons`, and what is claimed of it."""

    policy: str
    baseline: str
    outcome: str
    tasks: int
    pairs: int
    unpaired: int
    other_starts: int
    assumed_starts: int
    counted: int | None
    baseline_counted: int | None
    gained: int | None
    lost: int | None
    rate: float | None
    baseline_rate: float | None
    worst_low: float | None
    worst_high: float | None
    doubtful: int | None
    with_hazard: int | None
    baseline_with_hazard: int | None
    p_adjusted: float | None
    these_tasks: Answer
    new_tasks: Answer
    by_task: pl.DataFrame
    """Its rows of `hazard_task_changes`."""

    @property
    def is_known(self) -> bool:
        return self.these_tasks.estimate is not None

    @property
    def is_shown(self) -> bool:
        """Whether a difference is, once all the policies that are compared are allowed for."""
        answer = self.these_tasks
        return answer.excludes(0) and (self.p_adjusted or 0) <= 1 - answer.level

    @property
    def is_better(self) -> bool:
        return (self.these_tasks.estimate or 0) > 0


@dataclass(frozen=True)
class Rivals:
    """One policy against its baseline."""

    success: Contrast
    clean: Contrast

    @property
    def leading(self) -> Contrast:
        return self.clean if self.clean.is_known else self.success


def _urgency(rivals: Rivals) -> tuple[bool, bool, float]:
    """Those that are shown to be worse come first, then those that are shown to be better."""
    leading = rivals.leading
    is_worse = leading.is_shown and not leading.is_better
    return is_worse, leading.is_shown, abs(leading.these_tasks.estimate or 0)


def rivals_in(results: Results[HazardsSettings]) -> list[Rivals]:
    answers = answers_by_key(results)
    task_changes = results.read(TASK_CHANGES)
    contrasts = {}
    for row in results.read(COMPARISONS).iter_rows(named=True):
        key = (row["policy"], row["baseline"], QUANTITIES[row["outcome"]])
        contrasts[row["policy"], row["baseline"], row["outcome"]] = Contrast(
            **row,
            these_tasks=answers[*key, THESE_TASKS],
            new_tasks=answers[*key, NEW_TASKS],
            by_task=task_changes.filter(**{name: row[name] for name in COMPARISONS.key}),
        )
    rivals = [
        Rivals(contrasts[policy, baseline, "success"], clean)
        for (policy, baseline, outcome), clean in contrasts.items()
        if outcome == CLEAN
    ]
    return sorted(rivals, key=_urgency, reverse=True)
