"""The user's release gates."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import polars as pl

from evalplatform.advice import Setting
from evalplatform.errors import InputError, quote, quote_list, suggest
from evalplatform.pipeline.steps import AssetCheck, Check
from evalplatform.rates.analysis.conclusions import Stated
from evalplatform.rates.analysis.methods import COMPUTED
from evalplatform.rates.analysis.numerals import alike, plain, with_unit
from evalplatform.rates.analysis.planning import what_would_settle
from evalplatform.rates.analysis.samples import Sample, arm_name
from evalplatform.rates.analysis.scales import Scale
from evalplatform.rates.settings import (
    EPISODE_WEIGHTED,
    NEW_TASKS,
    TASK_WEIGHTED_COMPLETE,
    THESE_TASKS,
    UNGROUPED,
    Gate,
    Scope,
)
from evalplatform.reports.wording import count, percent

RELEASE_GATES = AssetCheck("release_gates", "The limits that the study's [[gates]] set.")
Finding = tuple[bool, str]
IntervalOf = Callable[[Gate, Sample], Mapping[str, Any]]
"""The row of `rate_intervals` that a gate with its own method reads, on a sample's shared tasks."""


def _named(value: str | None, known: Sequence[str], place: str | Setting, what: str) -> str:
    if value is None and len(known) == 1:
        return known[0]
    if value is None:
        raise InputError(place, f"it doesn't say which {what}", f"Name one of {quote_list(known)}.")
    if value not in known:
        raise InputError(place, f"there is no {what} {quote(value)}", suggest(value, known))
    return value


def resolve_gates(
    gates: Sequence[Gate], arms: pl.DataFrame, scales: Mapping[str, Scale]
) -> list[Gate]:
    """The gates with their measure and arm filled in. A name that the data lacks is an error."""
    resolved = []
    for position, gate in enumerate(gates, start=1):
        place = Setting(f"gates[{position}]")
        measure = _named(gate.measure, arms["measure"].unique().sort().to_list(), place, "measure")
        own = arms.filter(measure=measure)
        names = own["arm"].unique().sort().to_list()
        if gate.baseline is not None:
            names.remove(_named(gate.baseline, names, place, "arm"))
        if gate.group is not None:
            _named(gate.group, own["group_name"].unique().sort().to_list(), place, "group")
        arm = _named(gate.arm, names, place, "arm")
        scale = scales[measure]
        most = max(scale.width, abs(scale.least), abs(scale.greatest))
        for key, limit in (("max_high", gate.max_high), ("min_low", gate.min_low)):
            if limit is not None and abs(limit) > most:
                fix = f"It should lie between −{most:g} and {most:g}."
                if scale.in_points:
                    fix += " Five points are 0.05."
                raise InputError(
                    Setting(f"{place.key}.{key}"), f"{quote(f'{limit:g}')} is not allowed", fix
                )
        resolved.append(gate.model_copy(update={"measure": measure, "arm": arm}))
    return resolved


def _as_setting(key: str, value: str | None) -> str:
    return f"{key} = {quote(value)}" if value else key


@dataclass(frozen=True)
class Gatekeeper:
    """Judges resolved gates by what a study has stated."""

    stated: Sequence[Stated]
    scope: Scope
    interval_of: IntervalOf | None = None
    spell: Callable[[str, str | None], str] = _as_setting
    """How the user would give a setting, perhaps with its value."""
    heeds_worst_case: bool = False
    """Whether, without `max_unresolved`, a limit must also hold whatever the missing episodes."""

    def _undecided(self, gate: Gate, own: Stated, limit: float, upper: bool) -> str:
        """What the user can do about an interval that holds the limit."""
        scope = gate.scope or self.scope
        if not gate.reads_answer:
            return ""
        is_within = upper == ((own.sample.estimate or 0) < limit)
        text = ". " + what_would_settle(own.sample, scope, limit, own.interval_level, is_within)
        rerun = own.answers[THESE_TASKS]
        if scope == NEW_TASKS and rerun.excludes(limit) and upper == ((rerun.high or 0) < limit):
            setting = self.spell("scope", THESE_TASKS)
            text += f". It does hold for these very tasks: if that is your question, use {setting}"
        return text

    def _limit_findings(self, gate: Gate, own: Stated, row: Mapping[str, Any]) -> Iterator[Finding]:
        scale, contrast = own.sample.sheet.scale, gate.baseline is not None
        _, low, high = alike(row["estimate"], row["low"], row["high"], scale, contrast=contrast)
        bounds = [Fraction(row.get(f"{end}_exact") or repr(row[end])) for end in ("low", "high")]
        high = with_unit(high, scale) if contrast else high
        interval = f"the {row['name']}, {low} to {high},"
        for limit, upper in ((gate.max_high, True), (gate.min_low, False)):
            if limit is None:
                continue
            beyond = [
                (bound - Fraction(repr(limit))) * (1 if upper else -1) > 0 for bound in bounds
            ]
            named = f"the limit of {plain(limit, scale, contrast=contrast)}"
            if not any(beyond):
                yield True, f"{interval} is within {named}"
            elif all(beyond):
                verdict = "worse" if contrast and upper != scale.higher_is_better else "missed"
                yield False, f"{verdict}: {interval} is wholly beyond {named}"
            else:
                advice = self._undecided(gate, own, limit, upper)
                yield False, f"can't tell yet: {interval} reaches beyond {named}{advice}"

    def _how_to_allow(self, sample: Sample) -> str:
        most = percent(float(max(share for _, _, share in _unresolved(sample))))
        setting = self.spell("max_unresolved", None)
        return f"To pass on the rest, {setting} must allow the {most} of episodes that a run lacks"

    def _worst_case_findings(self, gate: Gate, sample: Sample) -> Iterator[Finding]:
        for limit, end, sign in ((gate.max_high, "high", 1), (gate.min_low, "low", -1)):
            if limit is not None and sign * (sample.summary[f"worst_case_{end}"] - limit) > 0:
                cause = "the episodes without an outcome could put it beyond the limit"
                yield False, f"incomplete: {cause}. {self._how_to_allow(sample)}"

    def _interval_findings(self, gate: Gate, own: Stated) -> Iterator[Finding]:
        scope, summary = gate.scope or self.scope, own.sample.summary
        answer, left_out = own.answers[scope], summary["tasks"] - summary["shared_tasks"]
        own_pooled_rate = gate.estimand == EPISODE_WEIGHTED and gate.baseline is None
        allowed = gate.max_unresolved is not None or gate.estimand == TASK_WEIGHTED_COMPLETE
        if not answer.is_usable:
            verdict = "incomplete" if answer.estimate is None else "can't tell yet"
            yield False, f"{verdict}: its answer is {answer.standing}. {answer.reason[:-1]}"
            return
        if left_out and not (allowed or own_pooled_rate):
            tasks, fix = count(summary["tasks"], "task"), self._how_to_allow(own.sample)
            yield False, f"incomplete: {left_out:,} of {tasks} can't be judged. {fix}"
        row = vars(answer) | {"name": f"interval for {scope.replace('-', ' ')}"}
        if not gate.reads_answer and self.interval_of:
            row = {**self.interval_of(gate, own.sample), "name": f"{gate.deciding_method} interval"}
            if row["status"] != COMPUTED:
                yield False, f"the {row['name']} is {row['status']}, which fails the gate"
                return
        if left_out:
            row["name"] += f" on {summary['shared_tasks']:,} of {count(summary['tasks'], 'task')}"
        yield from (found := list(self._limit_findings(gate, own, row)))
        if gate.max_unresolved is None:
            if self.heeds_worst_case and not left_out and all(holds for holds, _ in found):
                yield from self._worst_case_findings(gate, own.sample)
            for arm, counts, _ in (each for each in _unresolved(own.sample) if each[2]):
                setting = self.spell("max_unresolved", None)
                yield True, f"no {setting} limits the episodes that {arm} lacks: {counts}"

    def _findings(self, gate: Gate, group: str) -> Iterator[Finding]:
        key = {
            "group_name": group,
            "measure": gate.measure,
            "arm": gate.arm,
            "baseline": gate.baseline,
        }
        own = next(
            (s for s in self.stated if s.sample.slice == gate.slice and s.sample.key == key), None
        )
        if own is None:
            yield False, f"{' or '.join(filter(None, [gate.arm, gate.baseline]))} has no episode"
            return
        if gate.max_unresolved is not None:
            yield from _unresolved_findings(own.sample, gate.max_unresolved)
        if gate.max_high is not None or gate.min_low is not None:
            yield from self._interval_findings(gate, own)

    def check(self, gate: Gate) -> Check:
        """A gate must hold in its group, or without one in every group."""
        samples = [s.sample for s in self.stated if s.sample.sheet.measure == gate.measure]
        if gate.slice is not None:
            known = list(dict.fromkeys(sample.slice for sample in samples if sample.slice))
            _named(gate.slice, known, f"study.toml, the gate {quote(gate.name)}", "slice")
        groups = [gate.group] if gate.group else sorted({s.sheet.group for s in samples})
        findings = [
            (holds, text if group == UNGROUPED else f"in {group}, {text}")
            for group in groups
            for holds, text in self._findings(gate, group)
        ]
        passed = all(holds for holds, _ in findings)
        first, *rest = (text for holds, text in findings if holds == passed)
        message = ". ".join([first, *(text[0].upper() + text[1:] for text in rest)]) + "."
        return RELEASE_GATES.result(passed, message, severity="gate", name=gate.name)


def _unresolved(sample: Sample) -> Iterator[tuple[str, str, Fraction]]:
    """Each arm, with the share of its planned episodes that have no outcome, as text and exact."""
    for role, arm in zip(("arm", "baseline"), sample.names, strict=False):
        unresolved, planned = (sample.summary[f"{role}_{n}"] for n in ("unresolved", "planned"))
        yield arm_name(arm), f"{unresolved:,} of {planned:,}", Fraction(unresolved, planned)


def _unresolved_findings(sample: Sample, limit: float) -> Iterator[Finding]:
    for arm, counts, share in _unresolved(sample):
        text = f"{percent(float(share))} of {arm} is unresolved or absent"
        if share <= Fraction(repr(limit)):
            yield True, f"{text}, within {percent(limit)}"
        else:
            yield False, f"incomplete: {text} ({counts}), beyond {percent(limit)}"
