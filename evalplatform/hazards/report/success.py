"""The success rates, each with its two answers, as the parts of the report share them."""

from collections.abc import Sequence
from dataclasses import dataclass

from evalplatform.claims.answers import ANSWERS, Answer, answers_in
from evalplatform.claims.scopes import NEW_TASKS, THESE_TASKS
from evalplatform.hazards.analysis.success import CLEAN, QUANTITIES
from evalplatform.hazards.settings import HazardsSettings
from evalplatform.hazards.tables import SUCCESS_RATES
from evalplatform.pipeline.steps import Results
from evalplatform.reports.figures import BLUE, GREY
from evalplatform.reports.forest import ForestRow, Mark

OUTCOMES = {"success": "Successes", CLEAN: "Clean successes"}


@dataclass(frozen=True)
class SuccessView:
    """The counts of a row of `hazard_success`, and what is claimed of its rate."""

    policy: str
    outcome: str
    tasks: int
    episodes: int
    unresolved: int
    counted: int | None
    """None if the rate is unknown."""
    these_tasks: Answer
    new_tasks: Answer


def answers_by_key(results: Results[HazardsSettings]) -> dict[tuple[str | None, ...], Answer]:
    """By policy, baseline, quantity and scope."""
    return {
        (answer.subject, answer.versus, answer.quantity, answer.scope): answer
        for answer in answers_in(results.read(ANSWERS))
    }


def _as_mark(answer: Answer, colour: str) -> Mark:
    """In percent, or in points."""
    values = (answer.estimate, answer.low, answer.high)
    estimate, low, high = (None if value is None else 100 * value for value in values)
    return Mark(estimate, low, high, colour)


def scope_marks(these_tasks: Answer, new_tasks: Answer) -> list[Mark]:
    marks = [_as_mark(these_tasks, BLUE)]
    return [*marks, _as_mark(new_tasks, GREY)] if new_tasks.is_usable else marks


def scope_legend(rows: Sequence[ForestRow]) -> dict[str, str]:
    has_both = any(len(row.marks) > 1 for row in rows)
    return {"These tasks": BLUE, "Similar tasks": GREY} if has_both else {}


def success_views(results: Results[HazardsSettings]) -> list[SuccessView]:
    answers = answers_by_key(results)
    counts = results.read(SUCCESS_RATES).drop("rate", "low", "high")
    return [
        SuccessView(
            **row,
            these_tasks=answers[row["policy"], None, QUANTITIES[row["outcome"]], THESE_TASKS],
            new_tasks=answers[row["policy"], None, QUANTITIES[row["outcome"]], NEW_TASKS],
        )
        for row in counts.iter_rows(named=True)
    ]
