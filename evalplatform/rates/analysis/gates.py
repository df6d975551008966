"""The user's release gates: what each one is about, and the evidence that the judge gets."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import polars as pl

from evalplatform.advice import Advice, Setting
from evalplatform.claims import gates
from evalplatform.claims.answers import Answer
from evalplatform.claims.gates import (
    RELEASE_GATES,
    Evidence,
    Finding,
    Limit,
    Reason,
    Ruling,
    Wording,
    judge,
)
from evalplatform.claims.scopes import NEW_TASKS, SCOPE_WORDS, THESE_TASKS, Scope
from evalplatform.claims.settling import holds_on_these_tasks
from evalplatform.errors import InputError, quote, quote_list, suggest
from evalplatform.pipeline.steps import Check
from evalplatform.rates.analysis.claims import Answered, Question
from evalplatform.rates.analysis.comparisons import Comparison
from evalplatform.rates.analysis.formatting import alike, plain, with_unit
from evalplatform.rates.analysis.planning import what_would_settle
from evalplatform.rates.analysis.scales import MeasureScale
from evalplatform.rates.analysis.suites import regressed_suites
from evalplatform.rates.settings import (
    EPISODE_WEIGHTED,
    SEQUENTIAL,
    TASK_WEIGHTED_COMPLETE,
    UNGROUPED,
    Gate,
)
from evalplatform.reports.wording import count
from evalplatform.stats.estimators import value_of
from evalplatform.stats.student import Interval
from evalplatform.stats.units import Gaps

ByOwnMethod = Callable[[Gate, Answered], Answer]
"""The answer by the interval that a gate names with `method` or `estimand`."""


def _named(value: str | None, known: Sequence[str], place: Setting, what: str) -> str:
    if value is None and len(known) == 1:
        return known[0]
    if value is None:
        raise InputError(place, f"it doesn't say which {what}", f"Name one of {quote_list(known)}.")
    if value not in known:
        raise InputError(place, f"there is no {what} {quote(value)}", suggest(value, known))
    return value


def _refuse_impossible_limits(gate: Gate, scale: MeasureScale, place: Setting) -> None:
    most = max(scale.width, abs(scale.least), abs(scale.greatest))
    for key, limit in (("max_high", gate.max_high), ("min_low", gate.min_low)):
        if limit is not None and abs(limit) > most:
            fix = f"It should lie between −{most:g} and {most:g}."
            if scale.in_points:
                fix += " Five points are 0.05."
            cause = f"{quote(f'{limit:g}')} is not allowed"
            raise InputError(Setting(f"{place.key}.{key}"), cause, fix)


def _refuse_impossible_methods(gate: Gate, scale: MeasureScale, place: Setting) -> None:
    if (scale.is_score or scale.is_audited) and not gate.reads_answer:
        what = "under an audit" if scale.is_audited else "for scores"
        cause = f"its {gate.deciding_method} interval is not computed {what}"
        raise InputError(place, cause, "Remove the gate's method and estimand.")
    if gate.sequential and scale.is_audited:
        cause = "sequential bounds can't be corrected by labels"
        raise InputError(SEQUENTIAL, cause, "Use one or the other.")
    if gate.sequential and scale.is_open_ended:
        cause = "sequential bounds need the score's range, and it has an open end"
        advice = Advice("Give it, as in ", Setting(f"measures.{gate.measure}.range", [0, 10]), ".")
        raise InputError(SEQUENTIAL, cause, advice)


def resolve_gates(
    declared: Sequence[Gate], arms: pl.DataFrame, scales: Mapping[str, MeasureScale]
) -> list[Gate]:
    """The gates with their measure and arm filled in. A name that the data lacks is an error."""
    resolved = []
    for position, gate in enumerate(declared, start=1):
        place = Setting(f"gates[{position}]")
        measure = _named(gate.measure, arms["measure"].unique().sort().to_list(), place, "measure")
        measured = arms.filter(measure=measure)
        names = measured["arm"].unique().sort().to_list()
        if gate.baseline is not None:
            names.remove(_named(gate.baseline, names, place, "arm"))
        if gate.group is not None:
            _named(gate.group, measured["group_name"].unique().sort().to_list(), place, "group")
        arm = _named(gate.arm, names, place, "arm")
        _refuse_impossible_limits(gate, scales[measure], place)
        _refuse_impossible_methods(gate, scales[measure], place)
        if gate.baseline is not None:
            # Sentences give success rates and gates failure rates, so a sign is easily mistaken.
            limits, scale = (
                gates.Gate(max_high=gate.max_high, min_low=gate.min_low),
                scales[measure],
            )
            gates.refuse_wrong_side(
                limits, place, scale.noun, higher_is_better=scale.higher_is_better
            )
        resolved.append(gate.model_copy(update={"measure": measure, "arm": arm}))
    return resolved


def _interval_text(comparison: Comparison, interval: Interval, limit: Limit) -> str:
    scale = comparison.matrix.scale
    contrast = comparison.baseline is not None
    nearest = limit.nearest_mark(value_of(comparison.units) or 0.0, interval)
    _, low, high = alike(nearest, *interval, scale, contrast=contrast)
    return f"{low} to {with_unit(high, scale) if contrast else high}"


def _name(comparison: Comparison, how: str) -> str:
    basis = comparison.basis
    noun = comparison.matrix.scale.noun
    if comparison.is_sequential:
        how = f"after {count(basis.tasks, 'task')}"
    elif basis.is_audited:
        how = f"by people's standard {how}"
    name = f"the difference in {noun} {how}" if basis.is_contrast else f"the {noun} {how}"
    if basis.shared_tasks in (0, basis.tasks):
        return name
    return f"{name} (on {basis.shared_tasks:,} of {count(basis.tasks, 'task')})"


def _gaps(gate: Gate, comparison: Comparison) -> Gaps:
    """Two estimands say themselves what becomes of a task without an outcome."""
    gaps = comparison.units.gaps
    is_own_pooled_rate = gate.estimand == EPISODE_WEIGHTED and gate.baseline is None
    if is_own_pooled_rate or gate.estimand == TASK_WEIGHTED_COMPLETE:
        return replace(gaps, units_left_out=0, worst_case=None)
    return gaps


@dataclass(frozen=True)
class ReleaseGates:
    """Puts resolved gates before the judge, with what a study has answered."""

    answered: Sequence[Answered]
    question: Question
    by_own_method: ByOwnMethod

    def _how_to_allow_gaps(self, comparison: Comparison) -> str:
        most = gates.least_allowance(comparison.units.gaps)
        setting = self.question.spelling.mention(Setting("max_unresolved"))
        return f"To pass on the rest, {setting} must allow the {most} of episodes that a run lacks"

    def _how_to_look_again(self, comparison: Comparison) -> list[str]:
        scale = comparison.matrix.scale
        has_no_such_bounds = scale.is_audited or scale.is_open_ended or comparison.basis.clusters
        if comparison.is_sequential or has_no_such_bounds or self.question.is_trend:
            return []
        setting = self.question.spelling.mention(replace(SEQUENTIAL, value=True))
        return [
            f"Looking again after every batch makes a false pass likelier, unless you use {setting}"
        ]

    def _how_to_settle(self, answered: Answered, scope: Scope, limit: Limit) -> str:
        advice = []
        if answered.answers[scope].is_usable:
            level = answered.interval_level
            advice.append(what_would_settle(answered.comparison, scope, limit, level))
            advice += self._how_to_look_again(answered.comparison)
        if scope == NEW_TASKS:
            on_these = answered.answers[THESE_TASKS]
            advice += holds_on_these_tasks(on_these, limit, self.question.spelling)
        return ". ".join(advice)

    def _evidence(self, gate: Gate, answered: Answered) -> Evidence:
        comparison = answered.comparison
        scale = comparison.matrix.scale
        contrast = comparison.baseline is not None
        scope = gate.scope or self.question.scope
        wording = Wording(
            interval=partial(_interval_text, comparison),
            limit=partial(plain, scale=scale, contrast=contrast),
            unit="task",
            run="episode",
            how_to_allow_gaps=self._how_to_allow_gaps(comparison),
            undecided=Reason.GO_ON if comparison.is_sequential else Reason.UNDECIDED,
        )
        on_these = Evidence(
            answer=answered.answers[THESE_TASKS],
            name=_name(comparison, SCOPE_WORDS[THESE_TASKS]),
            wording=wording,
            higher_is_better=scale.higher_is_better if contrast else None,
            gaps=_gaps(gate, comparison),
        )
        if not gate.reads_answer:
            name = _name(comparison, f"by the {gate.deciding_method} interval")
            return replace(on_these, answer=self.by_own_method(gate, answered), name=name)
        return replace(
            on_these,
            answer=answered.answers[scope],
            name=_name(comparison, SCOPE_WORDS[scope]),
            wording=replace(wording, how_to_settle=partial(self._how_to_settle, answered, scope)),
            observed=on_these,
        )

    def _on_suites(
        self, gate: gates.Gate, comparison: Comparison, on_whole: Sequence[Finding]
    ) -> Iterator[Finding]:
        """Where the whole is shown to be worse, its suites have nothing to add."""
        if all(finding.reason is not Reason.WORSE for finding in on_whole):
            for limit in gate.limits:
                yield from regressed_suites(comparison, limit, self.question.level)

    def _findings(self, gate: Gate, group: str) -> list[Finding]:
        wanted = (group, gate.measure, gate.arm, gate.baseline)
        limits = gates.Gate(
            max_high=gate.max_high, min_low=gate.min_low, max_unresolved=gate.max_unresolved
        )
        for answered in self.answered:
            basis = answered.comparison.basis
            if basis.slice == gate.slice and tuple(basis.key.values()) == wanted:
                findings = judge(limits, self._evidence(gate, answered))
                return [*findings, *self._on_suites(limits, answered.comparison, findings)]
        arms = " or ".join(filter(None, [gate.arm, gate.baseline]))
        return [Finding(Reason.INCOMPLETE, f"{arms} has no episode")]

    def _ruling(self, gate: Gate, place: Setting) -> Ruling:
        """A gate must hold in its group, or without one in every group."""
        bases = [each.comparison.basis for each in self.answered]
        bases = [basis for basis in bases if basis.measure == gate.measure]
        if gate.slice is not None:
            slices = list(dict.fromkeys(basis.slice for basis in bases if basis.slice))
            _named(gate.slice, slices, place, "slice")
        groups = [gate.group] if gate.group else sorted({basis.group for basis in bases})
        return Ruling.of(
            finding if group == UNGROUPED else replace(finding, where=f"in {group}")
            for group in groups
            for finding in self._findings(gate, group)
        )

    def checks(
        self, declared: Sequence[Gate], resolved: Sequence[Gate], unread: Sequence[str]
    ) -> Iterator[Check]:
        """`unread` is what looks like an outcome, in a study that names no measure."""
        for position, (written, gate) in enumerate(zip(declared, resolved, strict=True), start=1):
            ruling = self._ruling(gate, Setting(f"gates[{position}]"))
            if unread and written.measure is None:
                why = (
                    f"{quote_list(unread)} may be an outcome too, and went unread. Name the "
                    "measures under [measures], or give the gate its measure"
                )
                ruling = Ruling.of([*ruling.findings, Finding(Reason.INCOMPLETE, why)])
            yield ruling.as_check(RELEASE_GATES, gate.name)
