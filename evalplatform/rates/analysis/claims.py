"""What is claimed of each rate, score and contrast, and what each claim rests on."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from evalplatform.claims.answers import Answer, Assumption, Claim, decide
from evalplatform.errors import quote
from evalplatform.rates.analysis.numerals import plain, with_unit
from evalplatform.rates.analysis.samples import Sample, arm_name
from evalplatform.rates.analysis.sheets import Sheet
from evalplatform.rates.settings import (
    NEW_TASKS,
    THESE_TASKS,
    UNGROUPED,
    Independence,
    Leaderboard,
    Scope,
)
from evalplatform.reports.wording import count, listing

SCOPES: tuple[Scope, ...] = (NEW_TASKS, THESE_TASKS)
EPISODES_METHOD = "guarded-episodes"
COVERS, COMPLETE = "answer_covers", "runs_complete"
# The designs that benchmarks/rates_coverage.py simulates.
_LEAST_TASKS, _LEAST_CLUSTERS, _LEAST_LEVEL, _GREATEST_LEVEL = 4, 5, 0.8, 0.99
ComparisonKey = tuple[object, ...]
"""Group, measure, arm and baseline."""


@dataclass(frozen=True)
class Question:
    """What a study asks of its sheets."""

    level: float = 0.95
    scope: Scope = NEW_TASKS
    baseline: str | None = None
    further_contrasts: Collection[tuple[str, str]] = ()
    leaderboard: Leaderboard | None = None
    independence: Independence | None = None
    simulated: Mapping[ComparisonKey, Assumption] = field(default_factory=dict)
    """What the study's own coverage study says of the guarded interval."""


def samples(sheet: Sheet, question: Question) -> Iterator[Sample]:
    """The contrasts, then each arm's own value; of each the whole, then its slices."""
    arms = list(enumerate(sheet.arms))
    sides: list[tuple[int, int | None]] = [
        (arm, baseline)
        for arm, arm_name in arms
        for baseline, name in arms
        if arm != baseline
        and (name == question.baseline or (arm_name, name) in question.further_contrasts)
    ]
    for arm, baseline in [*sides, *((arm, None) for arm, _ in arms)]:
        yield from (Sample(sheet, arm, baseline, part) for part in (None, *sheet.slices))


def part_name(group: str, slice_name: str | None) -> str | None:
    """The `part` of `answers`."""
    return ", ".join(filter(None, [None if group == UNGROUPED else group, slice_name])) or None


def _lacks(sample: Sample, role: str, side: int) -> str | None:
    summary, scale = sample.summary, sample.sheet.scale
    unresolved, planned = summary[f"{role}_unresolved"], summary[f"{role}_planned"]
    if not unresolved:
        return None
    absent, errors = summary[f"{role}_absent"], summary[f"{role}_errors"]
    name = arm_name(sample.sheet.arms[side])
    if scale.k > 1 and (short := summary[f"{role}_empty_tasks"]):
        return f"{name} has fewer than {scale.k} resolved episodes on {count(short, 'task')}"
    if unresolved == absent + errors and absent and errors:
        causes = f"{absent:,} absent, {count(errors, 'error')}"
        return f"{name} lacks {unresolved:,} of {planned:,} planned episodes ({causes})"
    if unresolved == absent:
        verb = "is" if absent == 1 else "are"
        return f"{absent:,} of the {planned:,} planned episodes of {name} {verb} absent"
    return f"{unresolved:,} of the {planned:,} episodes of {name} gave no outcome"


def what_is_missing(sample: Sample) -> str | None:
    """Sentences on the episodes and tasks that the claim leaves out, with the worst case."""
    sides = zip(("arm", "baseline"), sample.sides, strict=False)
    if not (lacks := [text for role, side in sides if (text := _lacks(sample, role, side))]):
        return None
    summary, scale, contrast = sample.summary, sample.sheet.scale, sample.baseline is not None
    text = f"Incomplete: {', and '.join(lacks)}"
    if left_out := summary["tasks"] - summary["shared_tasks"]:
        text += f", which leaves out {count(left_out, 'task')}"
        rows = np.setdiff1d(sample.rows, sample.shared)
        if len(rows) == left_out:
            names = [quote(name, 60) for name in sample.sheet.tasks.gather(rows[:4])]
            if left_out > len(names):
                names.append(f"{left_out - len(names):,} more")
            text += f" ({listing(names)})"
    low, high = (
        plain(summary[f"worst_case_{end}"], scale, contrast=contrast) for end in ("low", "high")
    )
    subject, high = ("difference", with_unit(high, scale)) if contrast else (scale.noun, high)
    return (
        f"{text}. The answer holds if those are like the rest; in the worst case the {subject} "
        f"over all {count(summary['tasks'], 'task')} is anywhere from {low} to {high}."
    )


def _coverage(sample: Sample, question: Question, scope: Scope) -> Assumption:
    if not _LEAST_LEVEL <= question.level <= _GREATEST_LEVEL:
        return Assumption(COVERS, None, "Its coverage was simulated only at levels of 80% to 99%.")
    if scope == NEW_TASKS:
        if len(sample.shared) < _LEAST_TASKS:
            reason = f"Its coverage was not simulated on fewer than {_LEAST_TASKS} tasks."
            return Assumption(COVERS, None, reason)
        if sample.clusters is not None and len(sample.clusters) < _LEAST_CLUSTERS:
            reason = f"Its coverage was not simulated on fewer than {_LEAST_CLUSTERS} clusters."
            return Assumption(COVERS, None, reason)
        own = question.simulated.get(tuple(sample.key.values()))
        if own and sample.clusters is None and sample.slice is None:
            return own
    return Assumption(COVERS, True, "Its method covers in simulation.")


def method_assumptions(sample: Sample, question: Question, scope: Scope) -> Iterator[Assumption]:
    yield _coverage(sample, question, scope)
    if scope == THESE_TASKS:
        yield Assumption(COVERS, None, "It assumes that a task's episodes are independent.")
    elif question.independence in ("unknown", "dependence-remains") and sample.clusters is None:
        declared = f"the study declares {quote(question.independence)}"
        yield Assumption(COVERS, None, f"It assumes independent tasks, and {declared}.")


def family_level(sample: Sample, question: Question, contrasts: int) -> float:
    """Slices hold together: Bonferroni's level over them all, in all of a sheet's contrasts."""
    if sample.slice is None:
        return question.level
    family = len(sample.sheet.slices) * (1 if sample.baseline is None else contrasts)
    return 1 - (1 - question.level) / family


def answer(sample: Sample, question: Question, scope: Scope, contrasts: int = 1) -> Answer:
    obstacle, low, high, method = sample.obstacle(scope), None, None, None
    if obstacle is None:
        low, high = map(
            float, sample.spread(scope).bounds(family_level(sample, question, contrasts))
        )
        method = sample.task_spread.method if scope == NEW_TASKS else EPISODES_METHOD
        if sample.slice:
            method += "-bonferroni"
    missing = what_is_missing(sample) if len(sample.shared) else None
    rests_on = [Assumption(COMPLETE, None, missing)] if missing else []
    return decide(
        Claim(
            subject=sample.names[0],
            versus=None if sample.baseline is None else sample.names[1],
            measure=sample.sheet.measure,
            part=part_name(sample.sheet.group, sample.slice),
            quantity=sample.sheet.scale.quantity,
            scope=scope,
            estimate=sample.estimate,
            low=low,
            high=high,
            method=method,
            level=question.level,
            rests_on=() if obstacle else [*rests_on, *method_assumptions(sample, question, scope)],
            why_undefined=" ".join(filter(None, [obstacle, missing])),
        )
    )
