"""Whether the tables of a plan fit each other. Each table checks its own keys."""

from typing import TYPE_CHECKING

from evalplatform.advice import Advice, Setting
from evalplatform.errors import InputError, quote, suggest
from evalplatform.experiments.plan_sections import (
    DIFFERENCE,
    EVERY_OTHER,
    Contrast,
    Gate,
    Outcome,
    Planning,
    has_repeats,
)
from evalplatform.experiments.tables import RUNS
from evalplatform.inputs.directions import better_by_name, doubts_the_default
from evalplatform.inputs.headers import fold

if TYPE_CHECKING:
    from evalplatform.experiments.settings import ExperimentSettings


def _named_outcome(plan: "ExperimentSettings", name: str, key: str) -> Outcome:
    names = [outcome.name for outcome in plan.outcomes]
    if name not in names:
        raise InputError(Setting(key), f"no outcome is named {quote(name)}", suggest(name, names))
    return plan.outcome(name)


def _check_outcomes(plan: "ExperimentSettings") -> None:
    if not plan.outcomes and not plan.planning:
        fix = "Add an [[outcomes]] or a [planning] table."
        raise InputError(Setting("outcomes"), "the plan has no outcome", fix)
    if plan.outcomes and not plan.design.unit:
        fix = (
            "Name the column of independent units, such as scenarios: repeated runs of one are "
            "not independent."
        )
        raise InputError(Setting("design.unit"), "the plan names no unit", fix)
    if has_repeats(outcome.name for outcome in plan.outcomes):
        raise InputError(Setting("outcomes"), "two outcomes have the same name", "Rename one.")
    taken = [name for name in plan.columns.keep if fold(name) in RUNS.polars_schema]
    if taken:
        raise InputError(
            Setting("columns.keep"),
            f"it names {quote(taken[0])}, which {RUNS.name} already has",
            "Remove it from the list, or rename it in the file.",
        )


def _check_contrast(contrast: Contrast, outcome: Outcome, key: str) -> None:
    name = quote(outcome.name)
    if outcome.type == "nominal":
        cause = f"{name} is of the type nominal, so no condition can be higher"
        raise InputError(Setting(key), cause, "Remove its contrast, or make it ordinal.")
    if contrast.a == contrast.b != EVERY_OTHER:
        cause = f"it compares {quote(contrast.a)} with itself"
        raise InputError(Setting(key), cause, "Change a or b.")
    types = {DIFFERENCE: (outcome.type,), "ratio": ("continuous", "time")}
    if outcome.type not in types.get(contrast.estimand, ("continuous", "time", "binary")):
        cause = f"{contrast.estimand} doesn't apply to {name}, which is {outcome.type}"
        raise InputError(Setting(f"{key}.estimand"), cause, "Remove it.")
    worst = outcome.bounds[outcome.better == "lower"] if outcome.bounds else 0
    if contrast.estimand == "ratio" and outcome.missing == "failure" and worst <= 0:
        cause = "a ratio can't count a missing run as 0 or less"
        raise InputError(Setting("outcomes.missing"), cause, f'Use "exclude" for {name}.')
    if contrast.method == "guarded" and outcome.bounds is None:
        cause = "this method needs a bounded outcome"
        raise InputError(Setting(f"{key}.method"), cause, f"Give {name} a range.")


def _check_contrasts(plan: "ExperimentSettings") -> None:
    if plan.contrasts and not plan.design.condition:
        cause = "a contrast needs conditions"
        raise InputError(Setting("design.condition"), cause, "Name their column.")
    for number, contrast in enumerate(plan.contrasts, start=1):
        key = f"contrasts[{number}]"
        _check_contrast(contrast, _named_outcome(plan, contrast.outcome, f"{key}.outcome"), key)
    used = dict.fromkeys(contrast.family or contrast.role for contrast in plan.contrasts)
    for name in plan.families:
        if name not in used:
            cause = f"no contrast is in the family {quote(name)}"
            raise InputError(Setting("families"), cause, suggest(name, used))


def _check_gates(plan: "ExperimentSettings") -> None:
    if plan.gates and not plan.contrasts and not plan.trend:
        cause = "a gate needs a contrast to judge"
        raise InputError(Setting("gates"), cause, "Add one under [[contrasts]].")
    if has_repeats(gate.name for gate in plan.gates):
        raise InputError(Setting("gates"), "two gates have the same name", "Rename one.")


def _verdict_gate_rests_on(outcome: Outcome, gate: Gate) -> bool:
    """One that lists both of better and worse, or neither, passes alike either way."""
    verdicts = gate.verdict or ()
    is_on_it = fold(gate.outcome or EVERY_OTHER) in (EVERY_OTHER, fold(outcome.name))
    return is_on_it and ("better" in verdicts) != ("worse" in verdicts)


def _check_directions(plan: "ExperimentSettings") -> None:
    """Higher is better by default, unless its name raises a doubt, or a gate rests on it."""
    compared = {contrast.outcome for contrast in plan.contrasts}
    for number, outcome in enumerate(plan.outcomes, start=1):
        if "better" in outcome.model_fields_set or outcome.name not in compared:
            continue
        names = (outcome.name, outcome.header)
        is_gated = any(_verdict_gate_rests_on(outcome, gate) for gate in plan.gates)
        is_plain = "higher" in map(better_by_name, names)
        if any(map(doubts_the_default, names)) or (is_gated and not is_plain):
            raise InputError(
                Setting(f"outcomes[{number}].better"),
                f"nothing says whether more {quote(outcome.name)} is better or worse",
                'Set better to "lower" or "higher".',
            )


def _check_pilot(plan: "ExperimentSettings", planning: Planning) -> None:
    if planning.paired not in (None, plan.design.paired):
        cause = "a pilot's variance holds for its own pairing"
        raise InputError(Setting("planning.paired"), cause, "Remove it.")
    on_outcome = [contrast for contrast in plan.contrasts if contrast.outcome == planning.outcome]
    if not on_outcome:
        cause = "a pilot's variance comes from a contrast"
        raise InputError(Setting("planning.pilot"), cause, "Add one on its outcome.")
    estimand = on_outcome[0].estimand
    if estimand not in (DIFFERENCE, "ratio"):
        cause = f"a pilot estimates the variance of means, not of {estimand}"
        stated = "sd = 0.5, the most that wins can vary" if estimand == "superiority" else "sd"
        raise InputError(Setting("planning.pilot"), cause, f"Remove it, and state {stated}.")
    if estimand == "ratio" and (planning.effect or 0) <= 1:
        cause = "a pilot of a ratio plans for a factor"
        raise InputError(Setting("planning.effect"), cause, "Write 5% as effect = 1.05.")


def _check_planning(plan: "ExperimentSettings", planning: Planning) -> None:
    smallest_effect = None
    if planning.outcome is not None:
        smallest_effect = _named_outcome(plan, planning.outcome, "planning.outcome").smallest_effect
    if planning.effect is None and not smallest_effect:
        fix = "Set it, or name an outcome that has a smallest_effect."
        raise InputError(Setting("planning.effect"), "there is no effect to detect", fix)
    if plan.design.cluster and not planning.pilot and planning.icc is None:
        advice = Advice(
            "Give ", Setting("planning.cluster_size"), " and ", Setting("planning.icc"), "."
        )
        raise InputError(Setting("planning"), "units come in clusters", advice)
    if planning.paired is None and plan.design.paired is None:
        cause = "the plan doesn't say whether units are paired"
        raise InputError(Setting("planning.paired"), cause, "Set it.")
    if planning.pilot:
        _check_pilot(plan, planning)


def check_plan(plan: "ExperimentSettings") -> None:
    _check_outcomes(plan)
    _check_contrasts(plan)
    _check_gates(plan)
    _check_directions(plan)
    if plan.planning:
        _check_planning(plan, plan.planning)
