"""What each contrast and each agreement coefficient claims, and what that rests on."""

from collections.abc import Iterator, Sequence

import polars as pl

from evalplatform.errors import quote
from evalplatform.experiments.analysis.contrasts import LEAVE_ONE_OUT
from evalplatform.experiments.analysis.findings import Finding
from evalplatform.experiments.analysis.inference import (
    COMPUTED,
    DEGENERATE,
    DESCRIPTIVE,
    NOT_MEASURED,
)
from evalplatform.experiments.analysis.reliability import ALPHA
from evalplatform.pipeline.answers import Answer, Assumption, Claim, decide

_INDEPENDENT = Assumption(
    "design_assumptions",
    None,
    "The level is nominal: it takes the units as independent, and this design was not simulated.",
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


def _conditions(finding: Finding) -> Iterator[Assumption]:
    yield _INDEPENDENT
    if not finding.randomisation_can_reject:
        reason = "Too few units differ for a randomisation test, so it rests on the t model alone."
        yield Assumption("unit_uncertainty", None, reason)
    if finding.dissenters:
        yield Assumption("methods_agree", None, "Whether zero is excluded depends on the method.")
    if finding.dissents(LEAVE_ONE_OUT):
        yield Assumption("no_decisive_unit", None, "Whether zero is excluded rests on one unit.")
    if finding.missing_could_reverse:
        yield Assumption("runs_complete", None, "The missing runs could reverse its sign.")


def contrast_answers(
    findings: Sequence[Finding], controls: pl.DataFrame, shared_units: str | None, level: float
) -> list[Answer]:
    """One for each finding, in order. `shared_units` says why an unpaired design isn't one."""
    answers, stated = [], set()
    for finding in findings:
        row = finding.row
        key, computed = (row["a"], row["b"], row["outcome"]), row["status"] == COMPUTED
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
            why_undefined=_WHY_UNDEFINED.get(
                row["status"], "The interval is undefined, so this is descriptive only."
            ),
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
