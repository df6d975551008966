"""The plan that `[trend]` implies for a suite's timings, and what doesn't go with it."""

from typing import TYPE_CHECKING, Any

from evalplatform.advice import Setting
from evalplatform.errors import InputError, quote
from evalplatform.inputs.headers import fold

if TYPE_CHECKING:
    from evalplatform.experiments.settings import ExperimentSettings

TIME_OUTCOME = {"name": "seconds", "type": "continuous", "better": "lower", "measured_in": "s"}
_OF_TIMING_FILES = {"unit": "benchmark", "repetition": "run"}
_FOR_A_GATE = {"name", "outcome", "max_high", "min_low", "max_unresolved"}


def with_trend_defaults(document: Any) -> Any:
    """The runs are its conditions. Without a design or outcomes, the files are timings."""
    trend = document.get("trend") if isinstance(document, dict) else None
    if not isinstance(trend, dict) or not isinstance(trend.get("by"), str):
        return document
    design = document.get("design", _OF_TIMING_FILES)
    if isinstance(design, dict):
        design = design | {"condition": trend["by"], "paired": True}
    defaults = {"outcomes": [TIME_OUTCOME | {"missing": "exclude"}], "quality_gates": "advisory"}
    return defaults | document | {"design": design}


def check_trend(plan: "ExperimentSettings") -> None:
    if plan.contrasts:
        cause = "a trend compares its runs by itself"
        raise InputError(Setting("contrasts"), cause, "Remove them, or remove [trend].")
    if "benchmark" not in map(fold, plan.design.unit or ()):
        cause = 'a trend in an experiment follows each value of a column "benchmark"'
        fix = 'Make that the unit. For tasks that pass, fail or get a score, use kind = "rates".'
        raise InputError(Setting("design.unit"), cause, fix)
    for number, outcome in enumerate(plan.outcomes, start=1):
        if outcome.type != "continuous" or outcome.ratings or outcome.missing == "failure":
            cause = f"a trend needs measurements, unlike {quote(outcome.name)}"
            fix = 'Make it continuous, with missing = "exclude".'
            raise InputError(Setting(f"outcomes[{number}]"), cause, fix)
        if "better" not in outcome.model_fields_set:
            cause = f"nothing says whether more {quote(outcome.name)} is better or worse"
            fix = 'Set better to "lower" or "higher".'
            raise InputError(Setting(f"outcomes[{number}].better"), cause, fix)
    for number, gate in enumerate(plan.gates, start=1):
        if others := sorted(gate.model_fields_set - _FOR_A_GATE):
            cause = "a trend's gate limits the ratio of the newest run to the level before it"
            raise InputError(Setting(f"gates[{number}].{others[0]}"), cause, "Remove it.")
