"""The user's gates: which contrasts each is on, and the evidence that the judge gets for them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from evalplatform.advice import Setting, Spelling
from evalplatform.claims import gates
from evalplatform.claims.gates import Finding, Limit, Reason, Ruling, requirement
from evalplatform.errors import InputError, quote, quote_list
from evalplatform.experiments import phrases
from evalplatform.experiments.analysis import benchmark_gates
from evalplatform.experiments.analysis.benchmarks import Suite
from evalplatform.experiments.analysis.effect_scales import RATIO, SUPERIORITY, EffectScale
from evalplatform.experiments.analysis.families import PlannedContrast
from evalplatform.experiments.analysis.gaps import gap_findings, incomplete_first, verdict_limits
from evalplatform.experiments.analysis.inference import NOT_MEASURED, UNBOUNDED
from evalplatform.experiments.analysis.readings import ContrastReading
from evalplatform.experiments.plan_sections import EVERY_OTHER, Gate
from evalplatform.pipeline.steps import AssetCheck, Check
from evalplatform.reports.wording import level_percent, rounded_alike
from evalplatform.stats.student import Interval
from evalplatform.stats.units import Gaps

USER_GATES = AssetCheck(
    "experiment_limits", "Each contrast is within the limits of your gates.", is_of_gates=True
)
_MOST_FINDINGS = 4
_VERDICT_REASONS = {
    "worse": Reason.WORSE,
    "inconclusive": Reason.UNDECIDED,
    NOT_MEASURED: Reason.INCOMPLETE,
}


def _fits(gate: Gate, contrast: PlannedContrast) -> bool:
    pairs = (
        (gate.outcome, contrast.outcome),
        (gate.a, contrast.a),
        (gate.b, contrast.b),
        (gate.estimand, contrast.estimand),
    )
    return all(
        wanted is None or wanted == EVERY_OTHER or wanted.strip().casefold() == name.casefold()
        for wanted, name in pairs
    )


def _chosen(gate: Gate, place: Setting, planned: Sequence[PlannedContrast]) -> list[int]:
    chosen = [contrast for contrast in planned if _fits(gate, contrast)]
    if not chosen:
        known = quote_list(dict.fromkeys(f"{c.outcome}: {c.a} against {c.b}" for c in planned))
        fix = f"Add it under [[contrasts]]. The plan has {known}."
        raise InputError(place, f"no contrast fits the gate {quote(gate.name)}", fix)
    if gate.limits and len({(contrast.outcome, contrast.estimand) for contrast in chosen}) > 1:
        cause = "it fits contrasts in different units, which one limit can't serve"
        raise InputError(place, cause, "Give it an outcome and an estimand.")
    return [contrast.contrast for contrast in chosen]


def _require_possible_limits(gate: Gate, place: Setting, scale: EffectScale) -> None:
    """A limit written in points or per cent would pass whatever the data."""
    if scale.estimand == RATIO:
        possible = Interval(0, math.inf)
        fix = "A ratio's limit is a factor: 5% less is 0.95."
    elif scale.estimand == SUPERIORITY:
        possible = Interval(0, 1)
        fix = "Write a share: 60% is 0.6, and no effect is 0.5."
    elif scale.outcome.type in ("binary", "ordinal"):
        possible = Interval(-1, 1)
        fix = "Write a share: 5 points is 0.05."
    else:
        return
    for limit in gate.limits:
        if not possible.low < limit < possible.high:
            raise InputError(place, f"no estimate can cross its limit, {limit:.15g}", fix)


def _refuse_wrong_side(gate: Gate, place: Setting, scale: EffectScale) -> None:
    if not gate.verdict:
        gates.refuse_wrong_side(
            gates.Gate(max_high=gate.max_high, min_low=gate.min_low),
            place,
            phrases.quantity(scale),
            higher_is_better=scale.good_sign > 0,
            no_effect=scale.null,
        )


def _interval_words(scale: EffectScale, interval: Interval, limit: Limit) -> str:
    """With enough digits to show which side of the limit each end is on."""
    factor = phrases.factor(scale)
    _, low, high = rounded_alike(*(factor * value for value in (limit.value, *interval)))
    low = phrases.with_sign(low, interval.low, scale)
    high = phrases.with_sign(high, interval.high, scale)
    return phrases.with_unit(f"{low} to {high}", scale)


def _evidence(reading: ContrastReading) -> gates.Evidence:
    answer = reading.answer
    assert answer
    scale = reading.scale
    wording = gates.Wording(
        interval=partial(_interval_words, scale),
        limit=partial(phrases.limit, scale),
        how_to_settle=lambda _: "More units would narrow it" if answer.is_usable else "",
    )
    name = f"{phrases.quantity(scale)} for {reading.name}"
    if answer.is_usable:
        name = f"{level_percent(answer.level)} interval of the {name}"
    return gates.Evidence(
        answer=answer,
        name=f"the {name}",
        wording=wording,
        higher_is_better=scale.good_sign > 0,
    )


def _on_verdict(allowed: Sequence[str], reading: ContrastReading) -> Iterator[Finding]:
    answer = reading.answer
    assert answer
    verdict = reading.row["verdict"]
    if not answer.is_usable:
        reason = Reason.INCOMPLETE if answer.estimate is None else Reason.UNDECIDED
        why = answer.reason.removesuffix(".")
        yield requirement(False, f"there is no usable interval for {reading.name}. {why}", reason)
        return
    text = f"the verdict for {reading.name} is {verdict}"
    if verdict not in allowed:
        text += f", not {' or '.join(allowed)}"
    yield requirement(verdict in allowed, text, _VERDICT_REASONS.get(verdict, Reason.MISSED))


def _on_average(gate: Gate, reading: ContrastReading) -> list[Finding]:
    limits = gates.Gate(max_high=gate.max_high, min_low=gate.min_low)
    return gates.judge(limits, _evidence(reading))


def _on_contrast(gate: Gate, reading: ContrastReading) -> Iterator[Finding]:
    assert reading.answer
    yield from _on_average(gate, reading)
    is_said = gate.limits and not reading.answer.is_usable
    if gate.verdict and not is_said:
        yield from _on_verdict(gate.verdict, reading)


def _on_suite(gate: Gate, reading: ContrastReading, suite: Suite) -> Iterator[Finding]:
    """Each benchmark answers for itself. The average counts only for what they can't show."""
    is_on_share = reading.row["estimand"] == SUPERIORITY
    needs_average = is_on_share or reading.outcome.quantile not in (None, 0.5)  # means hide a tail
    if needs_average:
        yield from _on_average(gate, reading)
    if not is_on_share:
        yield from benchmark_gates.on_limits(gate, suite)
    if not gate.verdict:
        return
    verdicts = benchmark_gates.verdicts(gate, suite)
    is_average_worse = reading.row["verdict"] == "worse" and "inconclusive" in verdicts
    if verdicts <= set(gate.verdict) and not (needs_average or is_average_worse):
        yield Finding(Reason.HOLDS, f"each benchmark's verdict is {' or '.join(sorted(verdicts))}")
    else:
        yield from benchmark_gates.none_is_worse(gate, suite)
        yield from _on_verdict(gate.verdict, reading)


def _are_gaps_harmless(gate: Gate, reading: ContrastReading) -> bool:
    row = reading.row
    limits = benchmark_gates.limits_of(gate)
    if gate.verdict:
        ends = (row["margin_low"], row["margin_high"])
        margins = None if None in ends else Interval(*ends)
        limits += verdict_limits(gate.verdict, reading.scale, margins)
    worst_case = reading.worst_case or UNBOUNDED
    return all(limit.allows_all(worst_case) for limit in limits)


@dataclass(frozen=True)
class Judged:
    """A contrast with its answer, and all else that a gate looks at."""

    reading: ContrastReading
    gaps: Gaps
    suite: Suite | None

    def findings(self, gate: Gate, spelling: Spelling) -> list[Finding]:
        reading = self.reading
        are_harmless = _are_gaps_harmless(gate, reading)
        if self.suite is None or reading.is_contradicted:
            found = list(_on_contrast(gate, reading))
        else:
            found = list(_on_suite(gate, reading, self.suite))
            are_harmless &= benchmark_gates.are_gaps_harmless(gate, self.suite)
        found += gap_findings(gate, reading.outcome, self.gaps, spelling, are_harmless=are_harmless)
        return incomplete_first(found)


def _ruling(gate: Gate, chosen: Sequence[Judged], spelling: Spelling) -> Ruling:
    findings = []
    for judged in chosen:
        # Findings on benchmarks name no contrast themselves.
        where = f"for {judged.reading.name}" if judged.suite and len(chosen) > 1 else None
        findings += [replace(finding, where=where) for finding in judged.findings(gate, spelling)]
    return Ruling.of(dict.fromkeys(findings))


def gate_checks(
    user_gates: Sequence[Gate],
    planned: Sequence[PlannedContrast],
    judged: Mapping[int, Judged],
    spelling: Spelling,
) -> list[Check]:
    """`judged` is by the contrast's number. Without data it is empty, and no gate passes."""
    checks = []
    for number, gate in enumerate(user_gates, start=1):
        place = Setting(f"gates[{number}]")
        chosen = [judged[each] for each in _chosen(gate, place, planned)] if judged else []
        if chosen:
            _require_possible_limits(gate, place, chosen[0].reading.scale)
            _refuse_wrong_side(gate, place, chosen[0].reading.scale)
        checks.append(
            _ruling(gate, chosen, spelling).as_check(USER_GATES, gate.name, _MOST_FINDINGS)
        )
    return checks
