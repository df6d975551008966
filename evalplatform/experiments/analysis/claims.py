"""What each contrast and each agreement coefficient claims, and what that rests on."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl

from evalplatform.claims.answers import Answer, Assumption, Claim, decide
from evalplatform.errors import quote
from evalplatform.experiments.analysis.averages import LEAVE_ONE_OUT
from evalplatform.experiments.analysis.findings import Finding
from evalplatform.experiments.analysis.inference import (
    COMPUTED,
    DEGENERATE,
    DESCRIPTIVE,
    NOT_MEASURED,
)
from evalplatform.experiments.analysis.reliability import ALPHA
from evalplatform.experiments.analysis.scales import RATIO, SHIFT, TRIMMED
from evalplatform.experiments.analysis.shapes import DOMINATED

_INDEPENDENT = Assumption(
    "design_assumptions",
    None,
    "The level is nominal: it takes the units as independent, and this design was not simulated.",
)
_INDEPENDENT_CLUSTERS = replace(
    _INDEPENDENT, reason=_INDEPENDENT.reason.replace("units", "clusters")
)
_WHY_UNDEFINED = {
    NOT_MEASURED: "It was not measured.",
    DESCRIPTIVE: "There are too few units, so this is descriptive only.",
    DEGENERATE: "The interval is degenerate, so this is no finding.",
}


def _design(
    finding: Finding, controls: pl.DataFrame, shared_units: str | None
) -> Iterator[Assumption]:
    if finding.row["status"] == NOT_MEASURED:
        return
    if shared_units:
        yield Assumption("pairing_fits", False, shared_units)
    for control, a, b, _, status in controls.iter_rows():
        if status != "balanced" and {a, b} == {finding.row["a"], finding.row["b"]}:
            reason = (
                f"The control {quote(control)} is {status} between {quote(a)} and {quote(b)}, so "
                "it could be the cause. Run both conditions under the same values of it."
            )
            yield Assumption("controls_balanced", False, reason)


def shape_reason(finding: Finding) -> str | None:
    """Why the mean may not speak for the units, and the estimands that don't have that problem."""
    row = finding.row
    if row["shape"] is None or finding.is_contradicted:
        return None
    said = "the units are too skewed for so few, so the interval may cover less than its level"
    if row["shape"] == DOMINATED:
        said = f"one unit, {quote(row['influential_unit'])}, outweighs all others in the average"
    others = "the estimands superiority, shift and trimmed resist this"
    if row["estimand"] == "kaplan_meier":
        others = "no other estimand allows for the censoring"
    elif finding.outcome.type == "ordinal":
        others = "no other estimand applies to an ordinal outcome"
    elif finding.outcome.type != "binary" and row["estimand"] != RATIO:
        others += ", as does ratio if every value is positive"
    return f"On {row['outcome']}, {said}; {others}."


def _conditions(finding: Finding) -> Iterator[Assumption]:
    if reason := shape_reason(finding):
        yield Assumption("mean_speaks_for_units", None, reason)
    yield _INDEPENDENT_CLUSTERS if finding.row["clusters"] else _INDEPENDENT
    if not finding.randomisation_can_reject:
        reason = "Too few units differ for a randomisation test, so it rests on the model alone."
        yield Assumption("unit_uncertainty", None, reason)
    if finding.dissenters:
        yield Assumption("methods_agree", None, "Whether it shows an effect depends on the method.")
    if finding.dissents(LEAVE_ONE_OUT):
        yield Assumption("no_decisive_unit", None, "Whether it shows an effect rests on one unit.")
    if finding.missing_could_reverse:
        yield Assumption("runs_complete", None, "The missing runs could reverse its sign.")


def _why_undefined(finding: Finding) -> str:
    status = finding.row["status"]
    if status == DEGENERATE and finding.row["estimand"] in (SHIFT, TRIMMED):
        return f"{_WHY_UNDEFINED[status]} So many values are tied that superiority would say more."
    if status == DESCRIPTIVE and finding.row["clusters"]:
        return _WHY_UNDEFINED[status].replace("units", "clusters")
    return _WHY_UNDEFINED.get(status, "The interval is undefined, so this is descriptive only.")


def contrast_answers(
    findings: Sequence[Finding], controls: pl.DataFrame, shared_units: str | None, level: float
) -> list[Answer]:
    """One for each finding, in order. `shared_units` says why an unpaired design isn't one."""
    answers, stated = [], set()
    for finding in findings:
        row = finding.row
        key, computed = (
            (row["a"], row["b"], row["outcome"], row["estimand"]),
            row["status"] == COMPUTED,
        )
        claim = Claim(
            subject=row["a"],
            versus=row["b"],
            measure=row["outcome"],
            part=f"contrast {row['contrast']}" if key in stated else None,
            quantity=row["estimand"] or "difference",
            estimate=row["estimate"],
            low=row["low"] if computed else None,
            high=row["high"] if computed else None,
            method=row["method"],
            level=level,
            rests_on=[*_design(finding, controls, shared_units), *_conditions(finding)],
            why_undefined=_why_undefined(finding),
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
