"""The eleven quality gates. What takes judgement is at best attested, and never passes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from evalplatform.claims.answers import Answer
from evalplatform.errors import quote_list
from evalplatform.experiments.analysis.families import Row
from evalplatform.experiments.analysis.inference import NOT_MEASURED
from evalplatform.experiments.analysis.planning import Assumptions
from evalplatform.experiments.analysis.scales import RATIO, ROBUST
from evalplatform.experiments.settings import ExperimentSettings
from evalplatform.pipeline.steps import AssetCheck
from evalplatform.reports.wording import count, listing, percent

PASS, FAIL, ATTESTED, NOT_APPLICABLE = "pass", "fail", "attested", "not_applicable"
Finding = tuple[str, str]
_NO_CONTRAST: Finding = (NOT_APPLICABLE, "No contrast has been run.")


@dataclass(frozen=True)
class Evidence:
    settings: ExperimentSettings
    contrasts: Sequence[Row]
    """Empty before there is data."""
    summaries: pl.DataFrame
    agreement: pl.DataFrame
    facts: Mapping[str, Any]
    design_faults: Sequence[str]
    answers: Sequence[Answer]
    """One for each contrast, in order."""


def contrast_numbers(rows: Sequence[Row]) -> str:
    numbers = listing([str(row["contrast"]) for row in rows])
    return f"contrast {numbers}" if len(rows) == 1 else f"contrasts {numbers}"


def _lacking(values: Mapping[str, object]) -> str:
    return listing([key for key, value in values.items() if not value])


def _unit_uncertainty(evidence: Evidence) -> Finding:
    if not evidence.facts["has_data"]:
        return NOT_APPLICABLE, "There is no data yet."
    least, alpha = evidence.settings.analysis.least_units, evidence.settings.alpha
    few = [
        row
        for row in evidence.contrasts
        if row["status"] != NOT_MEASURED
        and min(row["units_a"], row["units_b"], row["clusters"] or least) < least
    ]
    if few or (evidence.summaries["units"] < least).all():
        where = f" in {contrast_numbers(few)}" if few else ""
        return FAIL, f"Too few units{where} for a credible interval: the result is descriptive."
    paired = evidence.settings.design.paired
    if thin := [
        row
        for row in evidence.contrasts
        if row["status"] != NOT_MEASURED
        and (
            2.0 ** (1 - (row["clusters"] or row["units"]))
            if paired
            else row["p_randomisation_floor"]
        )
        > alpha
    ]:
        return FAIL, (
            f"Too few units in {contrast_numbers(thin)} for any randomisation test to reach "
            f"{alpha:g}: the interval rests on normality alone, so read it as descriptive."
        )
    return PASS, "Every interval is over units; repetitions and raters add no degrees of freedom."


def _effect_measure(evidence: Evidence) -> Finding:
    if not evidence.contrasts:
        return _NO_CONTRAST
    if lacking := [row for row in evidence.contrasts if row["estimate"] is None]:
        return FAIL, f"There is no estimate for {contrast_numbers(lacking)}: values are missing."
    return PASS, "Every contrast has an estimate that fits its outcome's type."


def _effect_uncertainty(evidence: Evidence) -> Finding:
    if not evidence.contrasts:
        return _NO_CONTRAST
    pairs = zip(evidence.contrasts, evidence.answers, strict=True)
    if lacking := [(row, answer) for row, answer in pairs if not answer.is_usable]:
        where = contrast_numbers([row for row, _ in lacking])
        reasons = list(dict.fromkeys(answer.reason for _, answer in lacking))
        return FAIL, " ".join([f"There is no usable interval for {where}.", *reasons[:3]])
    return PASS, "Every estimate has an interval."


def _planned_contrasts(evidence: Evidence) -> Finding:
    record = evidence.facts["plan"]
    if record["unamended"]:
        return FAIL, unamended_message(record["unamended"])
    if not evidence.contrasts:
        return _NO_CONTRAST
    reported = f"All planned contrasts ({len(evidence.contrasts):,}) are reported and adjusted."
    if record["changed"] or evidence.settings.amendments:
        return ATTESTED, f"{reported} The author's amendments account for the plan's changes."
    return PASS, f"{reported} The plan is as it was at its first run with data."


def unamended_message(parts: Sequence[str]) -> str:
    return (
        f"The plan changed after its first run with data, without an amendment, in: "
        f"{listing(parts, 9)}. Add an [[amendments]] table with its date, change and reason."
    )


def _rater_protocol(evidence: Evidence) -> Finding:
    if not any(outcome.ratings for outcome in evidence.settings.outcomes):
        return NOT_APPLICABLE, "No outcome is rated."
    if lacking := _lacking(evidence.settings.raters.model_dump(exclude={"rubric"})):
        return FAIL, f"Under [raters], describe {lacking}."
    if alone := evidence.agreement.filter(items=0)["outcome"].to_list():
        return FAIL, f"No item of {quote_list(alone)} has two ratings, so agreement is unknown."
    return ATTESTED, "The author describes the raters, their blinding and adjudication."


def _sample_size(evidence: Evidence) -> Finding:
    settings, shortfall = evidence.settings, ""
    plan = settings.planning
    if plan and not plan.pilot:
        own = [row for row in evidence.contrasts if plan.outcome in (None, row["outcome"])]
        units = min((min(row["units_a"], row["units_b"]) for row in own), default=None)
        units = settings.design.units if units is None else units
        if units is None:
            return PASS, "A power analysis states its assumptions."
        assumed = Assumptions(**evidence.facts["assumptions"])
        power = assumed.power(units, settings.design.repetitions or 1) or 0.0
        reached = f"With {count(units, 'unit')}, the stated assumptions give {percent(power)} power"
        if power < plan.power:
            shortfall = f"{reached}, below the target of {percent(plan.power, 0)}. "
        elif own and all(row["estimand"] in (RATIO, *ROBUST) for row in own):
            return ATTESTED, f"{reached} for a t test, which stands in for the plan's estimand."
        else:
            return PASS, f"{reached}."
    elif plan:
        shortfall = "Variances from these same runs can size the next study, not justify this one. "
    if settings.protocol.sample_size:
        return ATTESTED, f"{shortfall}The author gives a reason for the sample size."
    fix = "Give" if plan else "Add a [planning] table, or give"
    return FAIL, f"{shortfall}{fix} the reason for the sample size in protocol.sample_size."


def _baselines(evidence: Evidence) -> Finding:
    if not evidence.contrasts:
        return _NO_CONTRAST
    described = {name.strip().casefold() for name in evidence.settings.baselines}
    lacking = sorted(
        {row["b"] for row in evidence.contrasts if row["b"].casefold() not in described}
    )
    if lacking:
        return (
            FAIL,
            f"Under [baselines], say what makes a credible comparison of {quote_list(lacking)}.",
        )
    if not evidence.settings.protocol.budget:
        return FAIL, "In protocol.budget, state the resources that each condition had."
    return ATTESTED, "The author explains each baseline and the budget."


def _assumptions(evidence: Evidence) -> Finding:
    if not evidence.facts["has_data"]:
        return NOT_APPLICABLE, "There is no data yet."
    if evidence.design_faults:
        return FAIL, " ".join(evidence.design_faults)
    if not evidence.settings.protocol.independence:
        return FAIL, "In protocol.independence, say why the units are independent of each other."
    return ATTESTED, "The data fits the design. That units are independent is the author's word."


def _threats(evidence: Evidence) -> Finding:
    if lacking := _lacking(evidence.settings.threats.model_dump(by_alias=True)):
        return FAIL, f"Under [threats], address {lacking} validity."
    return ATTESTED, "The author addresses all four kinds of threat."


def _data_available(evidence: Evidence) -> Finding:
    if not evidence.facts["has_data"]:
        return NOT_APPLICABLE, "There is no data yet."
    measured = evidence.summaries.filter(pl.col("units") > 0)["outcome"].to_list()
    if empty := [o.name for o in evidence.settings.outcomes if o.name not in measured]:
        return FAIL, f"No run has a value of {quote_list(empty)}."
    return PASS, "The report has the summaries and the files' hashes; the warehouse has every run."


def _analysis_described(evidence: Evidence) -> Finding:
    settings = evidence.settings
    if not (settings.contrasts or settings.planning or evidence.agreement.height):
        return FAIL, "The plan describes no analysis. Declare comparisons as [[contrasts]]."
    return PASS, "The plan is saved beside the report, which names the methods and versions."


_GATES: dict[str, tuple[str, Callable[[Evidence], Finding]]] = {
    "unit_uncertainty": (
        "Uncertainty is at the level of the unit, and credible.",
        _unit_uncertainty,
    ),
    "effect_measure": ("Every comparison has an effect measure.", _effect_measure),
    "effect_uncertainty": ("Every effect has an interval.", _effect_uncertainty),
    "planned_contrasts": ("Contrasts and multiplicity follow the plan.", _planned_contrasts),
    "rater_protocol": ("Ratings come with their protocol and agreement.", _rater_protocol),
    "sample_size": ("The sample size is justified.", _sample_size),
    "credible_baselines": ("Baselines are credible for the task and budget.", _baselines),
    "design_assumptions": ("The design's assumptions and dependence are checked.", _assumptions),
    "threats_to_validity": ("All four kinds of threat are addressed.", _threats),
    "data_available": ("Data or summaries are there for reproduction.", _data_available),
    "analysis_described": ("The analysis is described precisely.", _analysis_described),
}
GATE_CHECKS = {name: AssetCheck(name, description) for name, (description, _) in _GATES.items()}


def judge(evidence: Evidence) -> list[Row]:
    """The rows of `experiment_gates`."""
    rows: list[Row] = []
    for number, (name, (_, gate)) in enumerate(_GATES.items(), start=1):
        status, reason = gate(evidence)
        rows.append({"number": number, "gate": name, "status": status, "reason": reason})
    return rows
