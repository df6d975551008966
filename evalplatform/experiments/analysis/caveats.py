"""What could change a contrast's verdict: the warnings of the step that compares."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from evalplatform.errors import quote
from evalplatform.experiments.analysis.effect_scales import RATIO
from evalplatform.experiments.analysis.effects import GUARDED, LEAVE_ONE_OUT
from evalplatform.experiments.analysis.readings import ContrastReading, contrast_names
from evalplatform.experiments.analysis.shapes import DOMINATED
from evalplatform.pipeline.steps import AssetCheck, Check
from evalplatform.reports.wording import listing

Readings = Sequence[ContrastReading]
_MOST_SHAPES = 2


def shape_reason(reading: ContrastReading) -> str | None:
    """Why the mean may not speak for the units, and the estimands that don't have that problem."""
    row = reading.row
    if row["shape"] is None or reading.is_contradicted:
        return None
    cause = "the units are too skewed for so few, so the interval may cover less than its level"
    if row["shape"] == DOMINATED:
        cause = f"one unit, {quote(row['influential_unit'])}, outweighs all others in the average"
    others = "contrasts by superiority, shift and trimmed resist this"
    if row["estimand"] == "kaplan_meier":
        others = "no other sort of contrast allows for the censoring"
    elif row["estimand"] != RATIO:
        others += ", as does ratio if every value is positive"
    return f"On {row['outcome']}, {cause}; {others}."


def _misleading_means(readings: Readings) -> str:
    reasons = dict.fromkeys(filter(None, map(shape_reason, readings)))
    return " ".join(list(reasons)[:_MOST_SHAPES])


def _direction_is_assumed(reading: ContrastReading) -> bool:
    """For a time or a measurement, the default could turn the verdict round."""
    outcome = reading.outcome
    is_stated = "better" in outcome.model_fields_set
    return reading.claims_difference and not is_stated and outcome.type in ("time", "continuous")


def _assumed_directions(readings: Readings) -> str:
    names = listing(list(dict.fromkeys(reading.outcome.name for reading in readings)))
    return (
        f"Higher is taken as better for {names}, as the plan doesn't say. "
        'Set the outcome\'s better to "higher" or "lower".'
    )


def _rests_on_too_few(reading: ContrastReading) -> bool:
    if reading.randomisation_can_reject or reading.is_equivalent_by_safe_bound:
        return False
    return reading.claims_difference or reading.row["verdict"] == "equivalent"


def _disagreements(readings: Readings) -> str:
    names = contrast_names(readings)
    if all(reading.dissenters == [GUARDED] and reading.claims_difference for reading in readings):
        return f"For {names}, rare extreme units outside this sample could undo the difference."
    return f"For {names}, statistical methods disagree on whether there is a difference."


@dataclass(frozen=True)
class Caveat:
    family: AssetCheck
    applies_to: Callable[[ContrastReading], bool]
    message: Callable[[Readings], str]
    """Sentences that stand alone, about the contrasts that it applies to."""

    def check(self, readings: Readings) -> Check:
        affected = [reading for reading in readings if self.applies_to(reading)]
        if not affected:
            return self.family.result(True, self.family.description)
        return self.family.result(False, self.message(affected))


_DIRECTION = Caveat(
    AssetCheck("direction_stated", "No verdict rests on a guess at which way is better."),
    _direction_is_assumed,
    _assumed_directions,
)
_MISSING_RUNS = Caveat(
    AssetCheck("missing_runs_harmless", "No values of the missing runs would overturn a verdict."),
    lambda reading: reading.missing_could_overturn,
    lambda readings: (
        f"At their worst, the missing runs could overturn the verdict for "
        f"{contrast_names(readings)}."
    ),
)
_SHAPE = Caveat(
    AssetCheck("mean_speaks_for_units", "No mean rests on one unit, or few skewed ones."),
    # A benchmark that stands out is the finding, and no reason to choose another average.
    lambda reading: shape_reason(reading) is not None and not reading.has_benchmarks,
    _misleading_means,
)
_FEW_UNITS = Caveat(
    AssetCheck("enough_units_differ", "A randomisation test could confirm every verdict."),
    _rests_on_too_few,
    lambda readings: (
        f"For {contrast_names(readings)}, too few units differ to rule out chance without "
        "assuming a bell curve. Add units before relying on it."
    ),
)
_ONE_UNIT = Caveat(
    AssetCheck("no_decisive_unit", "No reading rests on its most influential unit."),
    lambda reading: reading.dissents(LEAVE_ONE_OUT),
    lambda readings: (
        f"For {contrast_names(readings)}, leaving out one unit changes whether there is a "
        "difference."
    ),
)
_METHODS = Caveat(
    AssetCheck("methods_agree", "Other intervals and tests lead to the same reading."),
    lambda reading: bool(reading.dissenters),
    _disagreements,
)
CAVEATS = (_DIRECTION, _MISSING_RUNS, _SHAPE, _FEW_UNITS, _METHODS, _ONE_UNIT)
"""The gravest first."""


def caveat_checks(readings: Readings) -> list[Check]:
    """Those that fail, and those on the other methods wherever there are any."""
    has_alternatives = any(reading.alternatives for reading in readings)
    always = (_METHODS, _ONE_UNIT) if has_alternatives else ()
    checks = [(caveat, caveat.check(readings)) for caveat in CAVEATS]
    return [check for caveat, check in checks if caveat in always or not check.passed]
