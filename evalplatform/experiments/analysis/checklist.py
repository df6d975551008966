"""The eleven quality gates. What takes judgement is at best attested, and never passes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import polars as pl

from evalplatform.claims.answers import Answer
from evalplatform.claims.gates import Reason, Ruling, requirement
from evalplatform.errors import quote_list
from evalplatform.experiments import tables
from evalplatform.experiments.analysis.effect_scales import RATIO, ROBUST
from evalplatform.experiments.analysis.inference import NOT_MEASURED
from evalplatform.experiments.analysis.planning import Assumptions
from evalplatform.experiments.analysis.readings import ContrastReading, contrast_names
from evalplatform.experiments.settings import ExperimentSettings
from evalplatform.experiments.tables import Row
from evalplatform.pipeline.steps import AssetCheck, Check
from evalplatform.reports.wording import count, listing, percent

PASS = "pass"
FAIL = "fail"
ATTESTED = "attested"
NOT_APPLICABLE = "not_applicable"
_PREFIXES = {ATTESTED: "Attested, not verified. ", NOT_APPLICABLE: "Not applicable. "}


class Entry(NamedTuple):
    """What an item of the checklist found."""

    status: str
    reason: str
    ruled_as: Reason = Reason.INCOMPLETE
    """If it fails. Mostly, something is yet to be stated or measured."""


_NO_CONTRAST = Entry(NOT_APPLICABLE, "No contrast has been run.")
_NO_DATA = Entry(NOT_APPLICABLE, "There is no data yet.")


@dataclass(frozen=True, kw_only=True)
class ReviewedStudy:
    settings: ExperimentSettings
    contrasts: Sequence[ContrastReading]
    """Empty before there is data."""
    answers: Sequence[Answer]
    """One for each contrast, in order."""
    summaries: pl.DataFrame
    agreement: pl.DataFrame
    facts: Mapping[str, Any]

    @property
    def rows(self) -> list[Row]:
        return [contrast.row for contrast in self.contrasts]


def _lacking(values: Mapping[str, object]) -> str:
    return listing([key for key, value in values.items() if not value])


def _independent_units(row: Row) -> int:
    fewest: int = min(row["units_a"], row["units_b"])
    return min(fewest, row["clusters"] or fewest)


def _least_possible_p(row: Row, paired: bool) -> float:
    """Of a randomisation test. Pairs count even if they are tied, which is no lack of units."""
    if paired:
        return float(2.0 ** (1 - (row["clusters"] or row["units"])))
    return float(row["p_randomisation_floor"])


def _unit_uncertainty(study: ReviewedStudy) -> Entry:
    if not study.facts["has_data"]:
        return _NO_DATA
    least = study.settings.analysis.least_units
    alpha = study.settings.alpha
    measured = [contrast for contrast in study.contrasts if contrast.row["status"] != NOT_MEASURED]
    few = [contrast for contrast in measured if _independent_units(contrast.row) < least]
    if few or (study.summaries["units"] < least).all():
        where = f" for {contrast_names(few)}" if few else ""
        return Entry(
            FAIL, f"There are too few units{where} to give a credible interval.", Reason.UNDECIDED
        )
    paired = bool(study.settings.design.paired)
    thin = [contrast for contrast in measured if _least_possible_p(contrast.row, paired) > alpha]
    if thin:
        return Entry(
            FAIL,
            f"For {contrast_names(thin)}, no randomisation test of so few units could reach "
            f"{alpha:g}, so the interval rests on normality alone.",
            Reason.UNDECIDED,
        )
    return Entry(
        PASS, "Every interval is over units; repetitions and raters add no degrees of freedom."
    )


def _effect_measure(study: ReviewedStudy) -> Entry:
    if not study.contrasts:
        return _NO_CONTRAST
    lacking = [contrast for contrast in study.contrasts if contrast.row["estimate"] is None]
    if lacking:
        return Entry(FAIL, f"Values are missing for an estimate of {contrast_names(lacking)}.")
    return Entry(PASS, "Every contrast has an estimate that fits its outcome's type.")


def _effect_uncertainty(study: ReviewedStudy) -> Entry:
    if not study.contrasts:
        return _NO_CONTRAST
    pairs = zip(study.contrasts, study.answers, strict=True)
    lacking = [contrast for contrast, answer in pairs if not answer.is_usable]
    if lacking:
        return Entry(
            FAIL, f"There is no usable interval for {contrast_names(lacking)}.", Reason.UNDECIDED
        )
    return Entry(PASS, "Every estimate has an interval.")


def _planned_contrasts(study: ReviewedStudy) -> Entry:
    record = study.facts["plan"]
    if record["unamended"]:
        return Entry(
            FAIL, "The analysis must follow the first plan, or an amendment to it.", Reason.MISSED
        )
    if not study.contrasts:
        return _NO_CONTRAST
    reported = f"All planned contrasts ({len(study.contrasts):,}) are reported and adjusted."
    if record["changed"] or study.settings.amendments:
        return Entry(
            ATTESTED, f"{reported} The author's amendments account for the plan's changes."
        )
    return Entry(PASS, f"{reported} The plan is as it was at its first run with data.")


def _rater_protocol(study: ReviewedStudy) -> Entry:
    if not any(outcome.ratings for outcome in study.settings.outcomes):
        return Entry(NOT_APPLICABLE, "No outcome is rated.")
    if lacking := _lacking(study.settings.raters.model_dump(exclude={"rubric"})):
        return Entry(FAIL, f"Under [raters], describe {lacking}.")
    if alone := study.agreement.filter(items=0)["outcome"].to_list():
        return Entry(
            FAIL, f"No item of {quote_list(alone)} has two ratings, so agreement is unknown."
        )
    return Entry(ATTESTED, "The author describes the raters, their blinding and adjudication.")


def _sample_size(study: ReviewedStudy) -> Entry:
    settings = study.settings
    plan = settings.planning
    shortfall = ""
    if plan and not plan.pilot:
        planned_for = [row for row in study.rows if plan.outcome in (None, row["outcome"])]
        sizes = (min(row["units_a"], row["units_b"]) for row in planned_for)
        units = min(sizes, default=settings.design.units)
        if units is None:
            return Entry(PASS, "A power analysis states its assumptions.")
        assumed = Assumptions(**study.facts["assumptions"])
        power = assumed.power(units, settings.design.repetitions or 1) or 0.0
        reached = f"With {count(units, 'unit')}, the stated assumptions give {percent(power)} power"
        if power < plan.power:
            shortfall = f"{reached}, below the target of {percent(plan.power, 0)}. "
        elif planned_for and all(row["estimand"] in (RATIO, *ROBUST) for row in planned_for):
            stand_in = "for a t test, which stands in for the plan's estimand"
            return Entry(ATTESTED, f"{reached} {stand_in}.")
        else:
            return Entry(PASS, f"{reached}.")
    elif plan:
        shortfall = "Variances from these same runs can size the next study, not justify this one. "
    if settings.protocol.sample_size:
        return Entry(ATTESTED, f"{shortfall}The author gives a reason for the sample size.")
    fix = "Give" if plan else "Add a [planning] table, or give"
    return Entry(FAIL, f"{shortfall}{fix} the reason for the sample size in protocol.sample_size.")


def _baselines(study: ReviewedStudy) -> Entry:
    if not study.contrasts:
        return _NO_CONTRAST
    described = {name.strip().casefold() for name in study.settings.baselines}
    lacking = sorted({row["b"] for row in study.rows if row["b"].casefold() not in described})
    if lacking:
        names = quote_list(lacking)
        return Entry(FAIL, f"Under [baselines], say what makes a credible comparison of {names}.")
    if not study.settings.protocol.budget:
        return Entry(FAIL, "In protocol.budget, state the resources that each condition had.")
    return Entry(ATTESTED, "The author explains each baseline and the budget.")


def _assumptions(study: ReviewedStudy) -> Entry:
    if not study.facts["has_data"]:
        return _NO_DATA
    if study.facts["design_faults"]:
        return Entry(FAIL, "The runs must fit the design's pairing and controls.", Reason.MISSED)
    if not study.settings.protocol.independence:
        return Entry(
            FAIL, "In protocol.independence, say why the units are independent of each other."
        )
    return Entry(
        ATTESTED, "The data fits the design. That units are independent is the author's word."
    )


def _threats(study: ReviewedStudy) -> Entry:
    if lacking := _lacking(study.settings.threats.model_dump(by_alias=True)):
        return Entry(FAIL, f"Under [threats], address {lacking} validity.")
    return Entry(ATTESTED, "The author addresses all four kinds of threat.")


def _data_available(study: ReviewedStudy) -> Entry:
    if not study.facts["has_data"]:
        return _NO_DATA
    measured = study.summaries.filter(pl.col("units") > 0)["outcome"].to_list()
    if empty := [o.name for o in study.settings.outcomes if o.name not in measured]:
        return Entry(FAIL, f"No run has a value of {quote_list(empty)}.")
    return Entry(
        PASS, "The report has the summaries and the files' hashes; the warehouse has every run."
    )


def _analysis_described(study: ReviewedStudy) -> Entry:
    settings = study.settings
    if not (settings.contrasts or settings.planning or study.agreement.height):
        return Entry(FAIL, "The plan describes no analysis. Declare comparisons as [[contrasts]].")
    return Entry(PASS, "The plan is saved beside the report, which names the methods and versions.")


@dataclass(frozen=True)
class _Item:
    description: str
    fill_in: Callable[[ReviewedStudy], Entry]


_ITEMS = {
    "unit_uncertainty": _Item(
        "Uncertainty is at the level of the unit, and credible.", _unit_uncertainty
    ),
    "effect_measure": _Item("Every comparison has an effect measure.", _effect_measure),
    "effect_uncertainty": _Item("Every effect has an interval.", _effect_uncertainty),
    "planned_contrasts": _Item("Contrasts and multiplicity follow the plan.", _planned_contrasts),
    "rater_protocol": _Item("Ratings come with their protocol and agreement.", _rater_protocol),
    "sample_size": _Item("The sample size is justified.", _sample_size),
    "credible_baselines": _Item("Baselines are credible for the task and budget.", _baselines),
    "design_assumptions": _Item(
        "The design's assumptions and dependence are checked.", _assumptions
    ),
    "threats_to_validity": _Item("All four kinds of threat are addressed.", _threats),
    "data_available": _Item("Data or summaries are there for reproduction.", _data_available),
    "analysis_described": _Item("The analysis is described precisely.", _analysis_described),
}
# What in them could change a verdict has a warning of its own.
CHECK_FAMILIES = {
    name: AssetCheck(name, item.description, could_change_verdict=False)
    for name, item in _ITEMS.items()
}


def fill_in(study: ReviewedStudy) -> dict[str, Entry]:
    return {name: item.fill_in(study) for name, item in _ITEMS.items()}


def as_table(entries: Mapping[str, Entry]) -> pl.DataFrame:
    rows: list[Row] = [
        {"number": number, "gate": name, "status": entry.status, "reason": entry.reason}
        for number, (name, entry) in enumerate(entries.items(), start=1)
    ]
    return tables.GATES.frame(rows)


def _as_check(name: str, entry: Entry, is_required: bool) -> Check:
    is_met = entry.status != FAIL
    message = _PREFIXES.get(entry.status, "") + entry.reason
    if not is_required:
        return CHECK_FAMILIES[name].result(is_met, message)
    clause = message[0].lower() + message[1:].removesuffix(".")
    ruling = Ruling.of([requirement(is_met, clause, entry.ruled_as)])
    return ruling.as_check(CHECK_FAMILIES[name])


def as_checks(entries: Mapping[str, Entry], *, is_required: bool) -> list[Check]:
    """Gates if the checklist is required, and else warnings."""
    return [_as_check(name, entry, is_required) for name, entry in entries.items()]
