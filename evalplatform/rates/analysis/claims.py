"""What is claimed of each rate, score and contrast, and what each claim rests on."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace

from evalplatform.advice import IN_STUDY, Spelling
from evalplatform.claims.answers import Answer, Assumption, Claim, decide
from evalplatform.claims.scopes import NEW_TASKS, THESE_TASKS, Scope
from evalplatform.errors import quote
from evalplatform.rates.analysis.comparisons import Comparison
from evalplatform.rates.analysis.missing import (
    what_is_missing,
    why_no_shared_task,
    why_too_few_labels,
)
from evalplatform.rates.analysis.random_samples import NotRandom
from evalplatform.rates.analysis.task_matrix import TaskMatrix
from evalplatform.rates.settings import UNGROUPED, Leaderboard, Population
from evalplatform.stats.estimators import (
    WITHIN_UNITS,
    Estimate,
    Estimator,
    Obstacle,
    for_any_stop,
    for_new_units,
    for_these_units,
)

ESTIMATORS: dict[Scope, Estimator] = {NEW_TASKS: for_new_units, THESE_TASKS: for_these_units}
SCOPES = tuple(ESTIMATORS)
COVERS = "answer_covers"
COMPLETE = "runs_complete"
RANDOM_LABELS = "labels_random"
RANDOM_ORDER = "order_random"
# The designs that benchmarks/rates_coverage.py simulates.
_LEAST_TASKS = 4
_LEAST_CLUSTERS = 5
_LEAST_LABELS = 30
_LEAST_LEVEL = 0.8
_GREATEST_LEVEL = 0.99
ComparisonKey = tuple[object, ...]
"""Group, measure, arm and baseline."""


@dataclass(frozen=True)
class Question:
    """What a study asks of its task matrices."""

    level: float = 0.95
    scope: Scope = NEW_TASKS
    baseline: str | None = None
    further_contrasts: Collection[tuple[str, str]] = ()
    leaderboard: Leaderboard | None = None
    population: Population = field(default_factory=Population)
    simulated: Mapping[ComparisonKey, Assumption] = field(default_factory=dict)
    """What the study's own coverage study says of the guarded interval."""
    spelling: Spelling = IN_STUDY
    sequential: Collection[tuple[str, bool]] = ()
    """The measures that have a sequential gate, each with whether that is on a contrast."""
    unrandom_labels: Collection[NotRandom] = ()
    unrandom_orders: Collection[NotRandom] = ()
    is_trend: bool = False


@dataclass(frozen=True)
class Answered:
    """A comparison with its answer in each scope."""

    comparison: Comparison
    answers: dict[Scope, Answer]
    interval_level: float
    """Higher than the study's for a slice."""


def comparisons_of(matrix: TaskMatrix, question: Question) -> list[Comparison]:
    """The contrasts, then each arm's own value; of each the whole, then its slices."""
    arms = list(enumerate(matrix.arms))
    contrasts: list[tuple[int, int | None]] = [
        (arm, baseline)
        for arm, arm_name in arms
        for baseline, baseline_name in arms
        if arm != baseline
        if baseline_name == question.baseline
        or (arm_name, baseline_name) in question.further_contrasts
    ]
    comparisons = []
    for arm, baseline in [*contrasts, *((arm, None) for arm, _ in arms)]:
        is_sequential = (matrix.measure, baseline is not None) in question.sequential
        own = matrix.so_far() if is_sequential else matrix
        comparisons += [
            Comparison(own, arm, baseline, part, is_sequential=is_sequential)
            for part in (None, *matrix.slices)
        ]
    return comparisons


def part_name(group: str, slice_name: str | None) -> str | None:
    """The `part` of `answers`."""
    return ", ".join(filter(None, [None if group == UNGROUPED else group, slice_name])) or None


def _coverage(
    comparison: Comparison, question: Question, scope: Scope, method: str | None
) -> Assumption:
    basis = comparison.basis
    clusters = basis.clusters if scope == NEW_TASKS else None
    if comparison.is_sequential:
        return Assumption(COVERS, True, "Its bounds hold however often one looks.")
    if not _LEAST_LEVEL <= question.level <= _GREATEST_LEVEL:
        return Assumption(COVERS, None, "Its coverage was simulated only at levels of 80% to 99%.")
    if basis.is_audited and min(arm.labels or 0 for arm in basis.arms) < _LEAST_LABELS:
        reason = f"Its coverage was not simulated on fewer than {_LEAST_LABELS} labels an arm."
        return Assumption(COVERS, None, reason)
    if method != WITHIN_UNITS:
        if basis.shared_tasks < _LEAST_TASKS:
            reason = f"Its coverage was not simulated on fewer than {_LEAST_TASKS} tasks."
            return Assumption(COVERS, None, reason)
        if clusters is not None and clusters < _LEAST_CLUSTERS:
            reason = f"Its coverage was not simulated on fewer than {_LEAST_CLUSTERS} clusters."
            return Assumption(COVERS, None, reason)
        simulated = question.simulated.get(tuple(basis.key.values()))
        if simulated and clusters is None and basis.slice is None and not basis.is_audited:
            return simulated
    return Assumption(COVERS, True, "Its method covers in simulation.")


def _randomness(comparison: Comparison, question: Question) -> Iterator[Assumption]:
    """Data can show that a choice wasn't random, and never that it was."""
    basis = comparison.basis
    panel = (basis.group, basis.measure)
    if basis.is_audited:
        yield Assumption(RANDOM_LABELS, None, "It assumes that the labels are a random sample.")
        for doubt in question.unrandom_labels:
            if doubt.panel == panel and doubt.arms[0] in basis.names:
                yield Assumption(RANDOM_LABELS, False, doubt.sentence)
    if comparison.is_sequential:
        yield Assumption(RANDOM_ORDER, None, "It assumes that the tasks run in random order.")
        for doubt in question.unrandom_orders:
            if doubt.panel == panel and doubt.arms == basis.names:
                yield Assumption(RANDOM_ORDER, False, doubt.sentence)


def method_assumptions(
    comparison: Comparison, question: Question, scope: Scope, method: str | None
) -> Iterator[Assumption]:
    yield _coverage(comparison, question, scope, method)
    yield from _randomness(comparison, question)
    if scope == THESE_TASKS:
        what = "a task's episodes" if method == WITHIN_UNITS else "reruns of different tasks"
        yield Assumption(COVERS, None, f"It assumes that {what} are independent.")
    elif comparison.basis.clusters is not None:
        yield Assumption(COVERS, None, "It assumes that no cluster is wholly unlike those seen.")
    elif question.population.doubts_independence:
        declared = f"the study declares {quote(question.population.task_independence)}"
        yield Assumption(COVERS, None, f"It assumes independent tasks, and {declared}.")


def why_no_interval(comparison: Comparison, scope: Scope, obstacle: Obstacle) -> str:
    if obstacle is Obstacle.NO_UNITS:
        return why_no_shared_task(comparison)
    if obstacle is Obstacle.FEW_LABELS:
        return why_too_few_labels(comparison)
    if obstacle is Obstacle.ONE_CLUSTER:
        return "Its tasks are all in one cluster, which gives no interval for new tasks."
    if scope == NEW_TASKS:
        return "One task gives no interval for new tasks."
    return f"One task needs {comparison.matrix.scale.k + 1} resolved episodes for an interval."


def family_level(comparison: Comparison, question: Question, contrasts: int) -> float:
    """Slices hold together: Bonferroni's level over them all, in all of a matrix's contrasts."""
    if comparison.slice is None:
        return question.level
    family = len(comparison.matrix.slices) * (1 if comparison.baseline is None else contrasts)
    return 1 - (1 - question.level) / family


def _claim(comparison: Comparison, question: Question, scope: Scope, estimate: Estimate) -> Claim:
    basis = comparison.basis
    missing = what_is_missing(comparison)
    rests_on: list[Assumption] = []
    why_undefined = ""
    if estimate.obstacle:
        why = why_no_interval(comparison, scope, estimate.obstacle)
        why_undefined = " ".join(filter(None, [why, missing]))
    else:
        rests_on += [Assumption(COMPLETE, None, missing)] if missing else []
        rests_on += method_assumptions(comparison, question, scope, estimate.method)
    return Claim.of(
        replace(estimate, safe=None) if comparison.matrix.scale.is_open_ended else estimate,
        subject=basis.names[0],
        versus=basis.baseline,
        measure=basis.measure,
        part=part_name(basis.group, basis.slice),
        quantity=comparison.matrix.scale.quantity,
        scope=scope,
        method=estimate.method and estimate.method + ("-bonferroni" if basis.slice else ""),
        level=question.level,
        rests_on=rests_on,
        why_undefined=why_undefined,
    )


def _estimates(comparison: Comparison, level: float) -> dict[Scope, Estimate]:
    if comparison.is_sequential:
        return dict.fromkeys(SCOPES, for_any_stop(comparison.units, level))
    return {scope: estimator(comparison.units, level) for scope, estimator in ESTIMATORS.items()}


def answer_all(matrix: TaskMatrix, question: Question) -> Iterator[Answered]:
    comparisons = comparisons_of(matrix, question)
    contrasts = sum(each.baseline is not None and each.slice is None for each in comparisons)
    for comparison in comparisons:
        level = family_level(comparison, question, contrasts)
        answers = {
            scope: decide(_claim(comparison, question, scope, estimate))
            for scope, estimate in _estimates(comparison, level).items()
        }
        yield Answered(comparison, answers, level)
