"""The user's gates: which contrasts each is on, and the evidence that the judge gets for them."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

from evalplatform.advice import Setting
from evalplatform.claims import gates
from evalplatform.claims.gates import Finding, Limit, Reason, Ruling, requirement
from evalplatform.errors import InputError, quote, quote_list
from evalplatform.experiments import phrases
from evalplatform.experiments.analysis.effect_scales import RATIO, SUPERIORITY, EffectScale
from evalplatform.experiments.analysis.families import PlannedContrast
from evalplatform.experiments.analysis.inference import NOT_MEASURED, UNBOUNDED
from evalplatform.experiments.analysis.readings import ContrastReading
from evalplatform.experiments.plan_sections import EVERY_OTHER, Gate
from evalplatform.pipeline.steps import AssetCheck, Check
from evalplatform.reports.wording import count, level_percent, rounded_alike
from evalplatform.stats.student import Interval
from evalplatform.stats.units import NO_GAPS, Gaps

USER_GATES = AssetCheck("experiment_limits", "Each contrast is within the limits of your gates.")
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


def _interval_words(scale: EffectScale, interval: Interval, limit: Limit) -> str:
    """With enough digits to show which side of the limit each end is on."""
    factor = phrases.factor(scale)
    _, low, high = rounded_alike(*(factor * value for value in (limit.value, *interval)))
    low = phrases.with_sign(low, interval.low, scale)
    high = phrases.with_sign(high, interval.high, scale)
    return phrases.with_unit(f"{low} to {high}", scale)


def _limit_words(scale: EffectScale, limit: float) -> str:
    return phrases.with_unit(f"{phrases.factor(scale) * limit:,.12g}".replace("-", "−"), scale)


def _gaps(reading: ContrastReading) -> Gaps:
    """Only those that the plan has no rule for. Without one, they could hold anything."""
    row = reading.row
    if not row["missing_runs"] or reading.outcome.missing:
        return NO_GAPS
    left_out = row["units_left_out"]
    return Gaps(row["units"] + left_out, left_out, worst_case=UNBOUNDED)


def _evidence(reading: ContrastReading) -> gates.Evidence:
    answer = reading.answer
    assert answer
    scale = reading.scale
    wording = gates.Wording(
        interval=partial(_interval_words, scale),
        limit=partial(_limit_words, scale),
        how_to_allow_gaps='To judge the others, set missing = "exclude" in the outcome',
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
        gaps=_gaps(reading),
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


def _findings(gate: Gate, reading: ContrastReading) -> Iterator[Finding]:
    evidence = _evidence(reading)
    limits = gates.Gate(max_high=gate.max_high, min_low=gate.min_low)
    yield from gates.judge(limits, evidence)
    is_said = gate.limits and not evidence.answer.is_usable
    if gate.verdict and not is_said:
        yield from _on_verdict(gate.verdict, reading)
    missing = count(reading.row["missing_runs"], "missing run")
    if reading.row["missing_runs"] and reading.outcome.missing:
        yield requirement(True, f"that rests on the plan's rule for {missing}")
    elif reading.row["missing_runs"] and not gate.limits and not evidence.gaps.units_left_out:
        # The judge weighs single missing runs against limits, and a verdict has none.
        text = f"the plan has no rule for {missing}. {evidence.wording.how_to_allow_gaps}"
        yield requirement(False, text, Reason.INCOMPLETE)


def gate_checks(
    user_gates: Sequence[Gate],
    planned: Sequence[PlannedContrast],
    readings: Sequence[ContrastReading],
) -> list[Check]:
    """`readings` have their answers. Before there is data there are none, and no gate can pass."""
    by_number = {reading.row["contrast"]: reading for reading in readings}
    checks = []
    for number, gate in enumerate(user_gates, start=1):
        place = Setting(f"gates[{number}]")
        chosen = [by_number[each] for each in _chosen(gate, place, planned)] if readings else []
        if chosen:
            _require_possible_limits(gate, place, chosen[0].scale)
        findings = (finding for reading in chosen for finding in _findings(gate, reading))
        ruling = Ruling.of(dict.fromkeys(findings))
        checks.append(ruling.as_check(USER_GATES, gate.name, _MOST_FINDINGS))
    return checks
