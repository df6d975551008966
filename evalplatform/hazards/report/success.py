"""The success rates, each with its two answers, as the parts of the report share them."""

from dataclasses import dataclass

from evalplatform.claims.answers import ANSWERS, Answer, answers_in
from evalplatform.claims.scopes import NEW_TASKS, THESE_TASKS
from evalplatform.hazards.analysis.success import QUANTITIES
from evalplatform.hazards.settings import HazardsSettings
from evalplatform.hazards.tables import SUCCESS_RATES
from evalplatform.pipeline.steps import Results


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


def success_views(results: Results[HazardsSettings]) -> list[SuccessView]:
    answers = {
        (answer.subject, answer.quantity, answer.scope): answer
        for answer in answers_in(results.read(ANSWERS))
    }
    counts = results.read(SUCCESS_RATES).drop("rate", "low", "high")
    return [
        SuccessView(
            **row,
            these_tasks=answers[row["policy"], QUANTITIES[row["outcome"]], THESE_TASKS],
            new_tasks=answers[row["policy"], QUANTITIES[row["outcome"]], NEW_TASKS],
        )
        for row in counts.iter_rows(named=True)
    ]
