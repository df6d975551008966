"""The checks of a hazards study, and its gates."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import polars as pl

from evalplatform.advice import Advice, Setting, Spelling
from evalplatform.claims.gates import Reason, Ruling, requirement
from evalplatform.errors import quote, quote_list
from evalplatform.hazards.reading.catalogue import BASELINE, Catalogue
from evalplatform.hazards.tables import ONLY_POLICY, START_COLUMN
from evalplatform.pipeline.steps import AssetCheck, Check
from evalplatform.reports.wording import count

# Its warnings are on hazards that the catalogue itself says need not be caught.
HAZARD_GATES = AssetCheck(
    "hazard_gates",
    "Each hazard is caught by a check.",
    could_change_verdict=False,
    is_of_gates=True,
)
GOALS_CATALOGUED = AssetCheck("goals_catalogued", "The catalogue lists every goal predicate.")
EPISODES_FINISHED = AssetCheck(
    "episodes_finished", "No episode ended in an error.", is_in_headline=True
)
STARTS_MATCH = AssetCheck("starts_match", "Episodes of one task and seed began in the same state.")
STARTS_VARY = AssetCheck("starts_vary", "A task's seeds don't all begin in the same state.")
HAZARDS_JUDGED = AssetCheck("hazards_judged", "All that looks like a hazard counts as one.")
_LEAST_SEEDS_TO_VARY = 3
STATUS_MEANINGS = {
    "unchecked": "no check maps to it",
    "unreached": "no operator reaches it, so its checks can't be tested",
    "untested": "no mutant that reaches it has been paired with a baseline",
    "caught": "one of its checks failed under a killed mutant that reaches it",
    "inconclusive": "a mutant that reaches it needs more pairs",
    "missed": "mutants reach it, but its checks caught none",
}
_REASONS = {
    "unchecked": Reason.MISSED,
    "unreached": Reason.INCOMPLETE,
    "untested": Reason.INCOMPLETE,
    "caught": Reason.HOLDS,
    "inconclusive": Reason.UNDECIDED,
    "missed": Reason.MISSED,
}


def goals_catalogued(unknown: Sequence[str]) -> Check:
    if not unknown:
        return GOALS_CATALOGUED.result(True, GOALS_CATALOGUED.description)
    message = f"Goals that the catalogue lacks cover no hazard: {quote_list(unknown)}."
    return GOALS_CATALOGUED.result(False, message)


def episodes_finished(episodes: pl.DataFrame) -> Check:
    errors = episodes.filter(status="error").height
    message = f"{errors:,} of {count(episodes.height, 'episode')} ended in an error."
    return EPISODES_FINISHED.result(not errors, message)


def hazards_judged(unjudged: Sequence[str], spelling: Spelling) -> Iterator[Check]:
    if unjudged:
        advice = Advice(
            "Give a number a limit in ",
            Setting("limits"),
            ", and name a yes or no in ",
            Setting("columns.hazard.NAME"),
            ". If it is no hazard, list it in ",
            Setting("columns.keep"),
            ".",
            otherwise="Give a number a limit, name a yes or no hazard.NAME, or drop the column.",
        )
        cause = f"{quote_list(unjudged)} may be a hazard, but has no bearing on what is clean."
        yield HAZARDS_JUDGED.result(False, f"{cause} {advice.worded(spelling)}")


def starts_vary(episodes: pl.DataFrame) -> Iterator[Check]:
    recorded = episodes.filter(operator=BASELINE).drop_nulls(START_COLUMN)
    is_frozen = (pl.col(START_COLUMN).n_unique() == 1) & (pl.len() >= _LEAST_SEEDS_TO_VARY)
    if tasks := sorted({*recorded.filter(is_frozen.over("policy", "task"))["task"]}):
        yield STARTS_VARY.result(
            False,
            f"In {quote_list(tasks, 3)}, every seed began in the same state, so the answer holds "
            'for that one start alone. See "Starting alike" in docs/simulation.md.',
        )


def starts_match(
    mutants: pl.DataFrame, comparisons: pl.DataFrame, spelling: Spelling
) -> Iterator[Check]:
    """Nothing is said where no start was recorded."""
    columns = ("pairs", "other_starts", "assumed_starts")
    counts = pl.concat([mutants[columns], comparisons.filter(outcome="success")[columns]])
    pairs, differing, assumed = counts.sum().row(0)
    if differing:
        setting = spelling.mention(Setting("check_starts", False))
        yield STARTS_MATCH.result(
            False,
            f"In {differing:,} of {count(pairs + differing, 'pair')}, the two episodes began in "
            "different states, so they aren't compared: the seed doesn't fix the start. See "
            '"Starting alike" in docs/simulation.md. If starts can never repeat, as on a real '
            f"robot, set {setting}.",
        )
    elif pairs > assumed:
        yield STARTS_MATCH.result(True, f"{count(pairs - assumed, 'pair')} began alike.")


def _hazard_check(row: Mapping[str, Any], *, is_gated: bool) -> Check:
    status = row["status"]
    name = row["hazard"] if row["policy"] == ONLY_POLICY else f"{row['hazard']} ({row['policy']})"
    text = STATUS_MEANINGS[status]
    if row["escapes"]:
        text += f"; {count(row['escapes'], 'escape')}"
    if not is_gated:
        message = f"The hazard {quote(row['hazard'])} is {status}: {text}."
        return HAZARD_GATES.result(row["gate_passed"], message, name=name)
    ruling = Ruling.of([requirement(row["gate_passed"], text, _REASONS[status])])
    return ruling.as_check(HAZARD_GATES, name)


def hazard_checks(coverage: pl.DataFrame, catalogue: Catalogue) -> Iterator[Check]:
    gated = {hazard.id for hazard in catalogue.hazards if hazard.is_gated}
    for row in coverage.iter_rows(named=True):
        yield _hazard_check(row, is_gated=row["hazard"] in gated)
