"""What each contrast and each agreement coefficient claims, and what that rests on."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl

from evalplatform.claims.answers import Answer, Assumption, Claim, decide
from evalplatform.experiments.analysis.caveats import shape_reason
from evalplatform.experiments.analysis.design_checks import (
    CONTROLS_BALANCED,
    PAIRING_FITS,
    imbalance,
)
from evalplatform.experiments.analysis.effect_scales import SHIFT, TRIMMED
from evalplatform.experiments.analysis.effects import LEAVE_ONE_OUT
from evalplatform.experiments.analysis.inference import (
    COMPUTED,
    DEGENERATE,
    DESCRIPTIVE,
    NOT_MEASURED,
)
from evalplatform.experiments.analysis.readings import ContrastReading
from evalplatform.experiments.analysis.reliability import ALPHA

_INDEPENDENT = Assumption(
    "design_assumptions",
    None,
    "It takes the units as independent, and this design was not simulated.",
)
_INDEPENDENT_CLUSTERS = replace(
    _INDEPENDENT, reason=_INDEPENDENT.reason.replace("units", "clusters")
)
_WHY_UNDEFINED = {
    NOT_MEASURED: "It was not measured.",
    DESCRIPTIVE: "There are too few units, so this is descriptive only.",
    DEGENERATE: "The units vary too little to give an interval, so this is no finding.",
}


def _design(
    reading: ContrastReading, controls: pl.DataFrame, shared_units: str | None
) -> Iterator[Assumption]:
    if reading.row["status"] == NOT_MEASURED:
        return
    if shared_units:
        yield Assumption(PAIRING_FITS.name, False, shared_units)
    pair = [reading.row["a"], reading.row["b"]]
    fault = imbalance(controls.filter(pl.col("a").is_in(pair), pl.col("b").is_in(pair)))
    if fault:
        yield Assumption(CONTROLS_BALANCED.name, False, fault)


def _conditions(reading: ContrastReading) -> Iterator[Assumption]:
    if reason := shape_reason(reading):
        yield Assumption("mean_speaks_for_units", None, reason)
    yield _INDEPENDENT_CLUSTERS if reading.row["clusters"] else _INDEPENDENT
    if not reading.randomisation_can_reject:
        reason = "Too few units differ for a randomisation test, so it rests on the model alone."
        yield Assumption("unit_uncertainty", None, reason)
    if reading.dissenters:
        yield Assumption("methods_agree", None, "Whether it shows an effect depends on the method.")
    if reading.dissents(LEAVE_ONE_OUT):
        yield Assumption("no_decisive_unit", None, "Whether it shows an effect rests on one unit.")
    if reading.missing_could_reverse:
        yield Assumption("runs_complete", None, "The missing runs could reverse its sign.")


def _why_undefined(reading: ContrastReading) -> str:
    status = reading.row["status"]
    if status == DEGENERATE and reading.row["estimand"] in (SHIFT, TRIMMED):
        return f"{_WHY_UNDEFINED[status]} So many values are tied that superiority would say more."
    if status == DESCRIPTIVE and reading.row["clusters"]:
        return _WHY_UNDEFINED[status].replace("units", "clusters")
    return _WHY_UNDEFINED.get(status, "The interval is undefined, so this is descriptive only.")


def contrast_answers(
    readings: Sequence[ContrastReading],
    controls: pl.DataFrame,
    shared_units: str | None,
    level: float,
) -> list[Answer]:
    """One for each reading, in order. `shared_units` says why an unpaired design isn't one."""
    answers = []
    stated = set()
    for reading in readings:
        row = reading.row
        key = (row["a"], row["b"], row["outcome"], row["estimand"])
        computed = row["status"] == COMPUTED
        safe_low, safe_high = reading.safe_bound or (None, None)
        claim = Claim(
            subject=row["a"],
            versus=row["b"],
            measure=row["outcome"],
            part=f"contrast {row['contrast']}" if key in stated else None,
            quantity=row["estimand"] or "difference",
            estimate=row["estimate"],
            low=row["low"] if computed else None,
            high=row["high"] if computed else None,
            safe_low=safe_low,
            safe_high=safe_high,
            method=row["method"],
            level=level,
            rests_on=[*_design(reading, controls, shared_units), *_conditions(reading)],
            why_undefined=_why_undefined(reading),
        )
        stated.add(key)
        answers.append(decide(claim))
    return answers


def agreement_answers(agreement: pl.DataFrame, level: float) -> list[Answer]:
    return [
        decide(
            Claim(
                subject="raters",
                measure=row["outcome"],
                quantity=ALPHA,
                estimate=row["estimate"],
                low=row["low"] if row["status"] == COMPUTED else None,
                high=row["high"] if row["status"] == COMPUTED else None,
                method="jackknife",
                level=level,
                rests_on=[_INDEPENDENT],
                why_undefined=f"It is {row['status']}.",
            )
        )
        for row in agreement.filter(statistic=ALPHA).iter_rows(named=True)
    ]
