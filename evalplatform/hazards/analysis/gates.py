"""The user's `[[gates]]` on success rates: what each is about, and the evidence for the judge."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from evalplatform.advice import IN_STUDY, Setting
from evalplatform.claims import gates
from evalplatform.claims.gates import (
    RELEASE_GATES,
    Evidence,
    Finding,
    Limit,
    Reason,
    Ruling,
    Wording,
)
from evalplatform.claims.scopes import NEW_TASKS, SCOPE_WORDS, THESE_TASKS, Scope
from evalplatform.claims.settling import (
    holds_on_these_tasks,
    more_tasks_or_episodes,
    settling_sentence,
)
from evalplatform.errors import InputError, quote, quote_list, suggest
from evalplatform.hazards.analysis.success import QUANTITIES, SuccessRate
from evalplatform.hazards.settings import Gate
from evalplatform.pipeline.steps import Check
from evalplatform.reports.wording import percent, points, rounded_alike
from evalplatform.stats.between_units import Guards
from evalplatform.stats.projections import Projection
from evalplatform.stats.student import Interval


def _refuse_unknown(name: str | None, policies: Sequence[str], key: str) -> None:
    if name is not None and name not in policies:
        raise InputError(Setting(key), f"there is no policy {quote(name)}", suggest(name, policies))


def _against(baseline: str, policies: Sequence[str], key: str) -> list[tuple[str, str]]:
    _refuse_unknown(baseline, policies, key)
    if len(policies) == 1:
        fix = "Add another's episodes, or remove the setting."
        raise InputError(Setting(key), f"{quote(baseline)} is the only policy", fix)
    return [(policy, baseline) for policy in policies if policy != baseline]


def contrasts_asked(
    policies: Sequence[str], baseline: str | None, declared: Sequence[Gate]
) -> list[tuple[str, str]]:
    """Each policy and baseline that the study or a gate compares. An unknown name is an error."""
    contrasts = [] if baseline is None else _against(baseline, policies, "baseline")
    for position, gate in enumerate(declared, start=1):
        _refuse_unknown(gate.policy, policies, f"gates[{position}].policy")
        if gate.baseline is not None:
            pairs = _against(gate.baseline, policies, f"gates[{position}].baseline")
            contrasts += [pair for pair in pairs if gate.policy in (None, pair[0])]
    return list(dict.fromkeys(contrasts))


def _interval_text(rate: SuccessRate, interval: Interval, limit: Limit) -> str:
    nearest = limit.nearest_mark(rate.estimates[THESE_TASKS].value or 0.0, interval)
    _, *ends = rounded_alike(100 * nearest, 100 * interval.low, 100 * interval.high)
    if not rate.is_contrast:
        return " to ".join(f"{end}%" for end in ends)
    signed = (f"+{text}" if end > 0 else text for text, end in zip(ends, interval, strict=True))
    return f"{' to '.join(signed)} points"


def _how_to_settle(rate: SuccessRate, scope: Scope, limit: Limit) -> str:
    answer = rate.answers[scope]
    cohort = rate.cohort
    advice = []
    if answer.is_usable and rate.doubtful_successes:
        advice.append("Some successes weren't watched for every hazard, which widens it")
    elif answer.is_usable:
        would_pass = limit.allows(answer.estimate or 0.0)
        units = cohort.units(cohort.outcomes(rate.has_outcome))
        projection = Projection(
            units, scope == NEW_TASKS, Guards.ENDS if would_pass else Guards.SEEN
        )
        episodes_a_task = cohort.complete_slots / cohort.tasks
        ways = more_tasks_or_episodes(projection, episodes_a_task, limit, rate.level)
        advice.append(settling_sentence(ways, would_pass=would_pass))
    if scope == NEW_TASKS and cohort.is_complete.all():
        advice += holds_on_these_tasks(rate.answers[THESE_TASKS], limit, IN_STUDY)
    return ". ".join(advice)


def _evidence(rate: SuccessRate, scope: Scope) -> Evidence:
    gaps = rate.cohort.gaps(rate.has_outcome)
    noun = QUANTITIES[rate.outcome].replace("_", " ")
    name = f"the difference in {noun}" if rate.is_contrast else f"the {noun}"
    wording = Wording(
        interval=partial(_interval_text, rate),
        limit=points if rate.is_contrast else percent,
        unit="task",
        run="episode",
        how_to_allow_gaps=(
            f"To pass on the rest, max_unresolved must allow the {gates.least_allowance(gaps)} of "
            "episodes that a policy lacks"
        ),
    )
    on_these = Evidence(
        answer=rate.answers[THESE_TASKS],
        name=f"{name} {SCOPE_WORDS[THESE_TASKS]}",
        wording=wording,
        higher_is_better=True if rate.is_contrast else None,
        gaps=gaps,
    )
    return replace(
        on_these,
        answer=rate.answers[scope],
        name=f"{name} {SCOPE_WORDS[scope]}",
        wording=replace(wording, how_to_settle=partial(_how_to_settle, rate, scope)),
        observed=on_these,
    )


@dataclass(frozen=True)
class ReleaseGates:
    rates: Sequence[SuccessRate]
    scope: Scope
    unjudged: Sequence[str]
    """Columns and measures that look like hazards, and count for nothing."""

    def _findings(self, gate: Gate) -> Iterator[Finding]:
        """A gate must hold for its policy, or without one for every policy."""
        limits = gates.Gate(
            min_low=gate.min_low, max_high=gate.max_high, max_unresolved=gate.max_unresolved
        )
        judged = [
            rate
            for rate in self.rates
            if QUANTITIES[rate.outcome] == gate.quantity
            if gate.policy in (None, rate.cohort.policies[0])
            if rate.cohort.policies[1:] == (() if gate.baseline is None else (gate.baseline,))
        ]
        if self.unjudged and any(rate.is_of_clean for rate in judged):
            why = f"{quote_list(self.unjudged)} may be a hazard too, and doesn't count yet"
            yield Finding(Reason.INCOMPLETE, why)
        # Unless there is only one that the gate could be about.
        is_named = len({rate.cohort.policies[0] for rate in self.rates} - {gate.baseline}) > 1
        for rate in judged:
            where = f"for {rate.cohort.policies[0]}" if is_named else None
            for finding in gates.judge(limits, _evidence(rate, gate.scope or self.scope)):
                yield replace(finding, where=where)

    def checks(self, declared: Sequence[Gate]) -> list[Check]:
        return [Ruling.of(self._findings(g)).as_check(RELEASE_GATES, g.name) for g in declared]
