"""The steps of an experiment, and their checks."""

from dataclasses import asdict

import polars as pl

from evalplatform.claims.answers import ANSWERS, Answer, answers_frame
from evalplatform.errors import quote
from evalplatform.experiments import tables
from evalplatform.experiments.analysis import claims, gates
from evalplatform.experiments.analysis.averages import LEAVE_ONE_OUT
from evalplatform.experiments.analysis.contrasts import analyse
from evalplatform.experiments.analysis.families import PlannedContrast
from evalplatform.experiments.analysis.findings import Finding, as_answered, gather_findings
from evalplatform.experiments.analysis.limits import OWN_GATES, own_gate_checks
from evalplatform.experiments.analysis.observations import SOURCES, observe
from evalplatform.experiments.analysis.planning import assumptions, pilot_sds, planning_table
from evalplatform.experiments.analysis.registration import review_plan
from evalplatform.experiments.analysis.reliability import rater_agreement
from evalplatform.experiments.analysis.summaries import rating_counts, summarise
from evalplatform.experiments.reading.ledger import shared_units
from evalplatform.experiments.reading.loading import LOADED, load_study
from evalplatform.experiments.settings import Design, ExperimentSettings
from evalplatform.pipeline.steps import (
    INPUT_UNAMBIGUOUS,
    SUMMARY_ROWS_CORRECTION,
    AssetCheck,
    Check,
    Step,
    StepContext,
    StepOutput,
)
from evalplatform.reports.wording import count, listing

Context = StepContext[ExperimentSettings]
RUNS_COMPLETE = AssetCheck("runs_complete", "The runs with a value are those that were planned.")
PAIRING_FITS = AssetCheck("pairing_fits", "Units are shared across conditions as the plan says.")
CONTROLS_BALANCED = AssetCheck("controls_balanced", "No control differs between conditions.")
METHODS_AGREE = AssetCheck("methods_agree", "Other intervals and tests lead to the same reading.")
NO_DECISIVE_UNIT = AssetCheck("no_decisive_unit", "No reading rests on its most influential unit.")
MEAN_SPEAKS = AssetCheck("mean_speaks_for_units", "No mean rests on one unit, or few skewed ones.")
PLAN_UNCHANGED = AssetCheck("plan_unchanged", "The plan hasn't changed without an amendment.")


def _runs_complete(ledger: pl.DataFrame) -> Check:
    faults = ("blank", "absent", "surplus")
    totals = ledger.group_by("outcome", maintain_order=True).agg(pl.col("planned", *faults).sum())
    found = [
        f"{row['outcome']}: {listing([f'{row[name]:,} {name}' for name in faults if row[name]])}"
        f" of {count(row['planned'], 'planned run')}"
        for row in totals.iter_rows(named=True)
        if any(row[name] for name in faults)
    ]
    message = "; ".join(found) + "." if found else "Every planned run has a value, or is excluded."
    return RUNS_COMPLETE.result(not found, message)


def _pairing_fits(ledger: pl.DataFrame, design: Design) -> Check:
    if design.paired:
        unrun = pl.sum_horizontal("observed", "blank", "excluded") == 0
        cells = ledger.group_by("unit", "condition").agg(unrun=unrun.all()).filter("unrun")
        amount = cells["unit"].n_unique()
        message = f"{count(amount, 'unit')} did not run under every condition."
        return PAIRING_FITS.result(not amount, message)
    amount = shared_units(ledger)
    message = f"The design is unpaired, and {count(amount, 'unit')} ran under several conditions."
    if amount:
        message += " Set paired = true, or add the condition to design.unit if they differ."
    return PAIRING_FITS.result(not amount, message)


def _controls_balanced(controls: pl.DataFrame) -> Check:
    faults = [
        f"{quote(control)} is {status} between {quote(a)} and {quote(b)}"
        for control, a, b, _, status in controls.filter(pl.col("status") != "balanced").rows()
    ]
    message = f"The control {listing(faults, 4)}." if faults else "Every control is balanced."
    return CONTROLS_BALANCED.result(not faults, message)


def _load(context: Context) -> StepOutput:
    loaded, design = load_study(context.folder, context.settings), context.settings.design
    ledger, controls = loaded.tables[tables.LEDGER], loaded.tables[tables.CONTROLS]
    checks, faults = [], []
    if ledger.height and design.condition:
        checks += [_runs_complete(ledger), _pairing_fits(ledger, design)]
        # A pair that lacks a partner is missing data. Shared units in an unpaired design are not.
        faults += [] if design.paired else checks[1:]
    if controls.height:
        checks.append(_controls_balanced(controls))
        faults.append(checks[-1])
    facts = {
        "has_data": ledger.height > 0,
        "contrasts": [asdict(contrast) for contrast in loaded.contrasts],
        "design_faults": [check.message for check in faults if not check.passed],
    }
    return StepOutput(
        loaded.tables, checks, loaded.exclusions, loaded.rows_read, loaded.notes, facts
    )


def _planned(context: Context) -> list[PlannedContrast]:
    return [PlannedContrast(**contrast) for contrast in context.facts["contrasts"]]


def _compare(context: Context) -> StepOutput:
    settings, frames = context.settings, {table: context.read(table) for table in SOURCES}
    observed = {outcome.name: observe(outcome, frames) for outcome in settings.outcomes}
    results = {
        tables.SUMMARIES: summarise(observed.values(), settings.level),
        tables.RATING_COUNTS: rating_counts(settings.outcomes, frames),
    } | analyse(observed, _planned(context), settings, context.map_blocks)
    findings = gather_findings(results[tables.CONTRASTS], results[tables.SENSITIVITY], settings)
    checks = []
    if any(finding.alternatives for finding in findings):
        split = [finding.row for finding in findings if finding.dissenters]
        fragile = [finding.row for finding in findings if finding.dissents(LEAVE_ONE_OUT)]
        where = [
            gates.contrast_numbers(rows) if rows else "no contrast" for rows in (split, fragile)
        ]
        checks = [
            METHODS_AGREE.result(
                not split, f"Methods disagree on whether there is an effect in {where[0]}."
            ),
            NO_DECISIVE_UNIT.result(not fragile, f"One unit changes the reading of {where[1]}."),
        ]
    if reasons := list(dict.fromkeys(filter(None, map(claims.shape_reason, findings)))):
        checks.append(MEAN_SPEAKS.result(False, " ".join(reasons[:4])))
    return StepOutput(results, checks)


def _agree(context: Context) -> StepOutput:
    settings = context.settings
    return StepOutput(
        rater_agreement(context.read(tables.RATINGS), settings.outcomes, settings.level)
    )


def _plan(context: Context) -> StepOutput:
    settings, plan, pilot = context.settings, context.settings.planning, None
    if plan is None:
        return StepOutput({tables.PLANNING: tables.PLANNING.frame([])})
    if plan.pilot:
        contrast = next(c for c in _planned(context) if c.outcome == plan.outcome)
        frames = {table: context.read(table) for table in SOURCES}
        observed = observe(settings.outcome(contrast.outcome), frames)
        pilot = pilot_sds(observed, contrast, bool(settings.design.paired))
    assumed = assumptions(settings, pilot)
    table = planning_table(assumed, plan, settings)
    return StepOutput({tables.PLANNING: table}, facts={"assumptions": asdict(assumed)})


def _contrast_answers(context: Context, findings: list[Finding]) -> list[Answer]:
    settings, ledger = context.settings, context.read(tables.LEDGER)
    pairing = None if settings.design.paired else _pairing_fits(ledger, settings.design)
    return claims.contrast_answers(
        findings,
        context.read(tables.CONTROLS),
        pairing.message if pairing and not pairing.passed else None,
        settings.level,
    )


def _review(context: Context) -> StepOutput:
    has_data = context.facts["has_data"]
    record = review_plan(context.settings, context.earlier_facts.get("plan"), has_data=has_data)
    contrasts, sensitivity = context.read(tables.CONTRASTS), context.read(tables.SENSITIVITY)
    findings = gather_findings(contrasts, sensitivity, context.settings) if has_data else []
    answers = _contrast_answers(context, findings) if has_data else []
    evidence = gates.Evidence(
        context.settings,
        [finding.row for finding in findings],
        context.read(tables.SUMMARIES),
        context.read(tables.AGREEMENT),
        {**context.facts, "plan": record},
        context.facts["design_faults"],
        answers,
    )
    rows = gates.judge(evidence)
    prefixes = {
        gates.ATTESTED: "Attested, not verified. ",
        gates.NOT_APPLICABLE: "Not applicable. ",
    }
    checks = [
        gates.GATE_CHECKS[row["gate"]].result(
            row["status"] != gates.FAIL,
            prefixes.get(row["status"], "") + row["reason"],
            severity="gate" if context.settings.quality_gates == "required" else "warning",
        )
        for row in rows
    ]
    answered = as_answered(findings, answers)
    checks += own_gate_checks(context.settings.gates, _planned(context), answered)
    if record["versions"]:
        unamended = record["unamended"]
        message = (
            gates.unamended_message(unamended) if unamended else "No change lacks an amendment."
        )
        checks.append(PLAN_UNCHANGED.result(not unamended, message))
    agreements = claims.agreement_answers(evidence.agreement, context.settings.level)
    written = {tables.GATES: tables.GATES.frame(rows), ANSWERS: answers_frame(answers + agreements)}
    return StepOutput(written, checks, facts={"plan": record})


_ONLY_REVIEWED = (
    *("question", "discussion", "protocol", "oracle", "raters", "threats", "reproduction"),
    *("amendments", "gates", "quality_gates"),
)
_COMPARED = (
    *(tables.CONTRASTS, tables.SENSITIVITY, tables.UNITS),
    *(tables.SUMMARIES, tables.RATING_COUNTS),
)
STEPS: tuple[Step[ExperimentSettings], ...] = (
    Step(
        "load",
        _load,
        LOADED,
        checks=(RUNS_COMPLETE, PAIRING_FITS, CONTROLS_BALANCED, INPUT_UNAMBIGUOUS),
        corrections=(SUMMARY_ROWS_CORRECTION,),
        ignores=(*_ONLY_REVIEWED, "level", "families"),
    ),
    Step(
        "compare",
        _compare,
        _COMPARED,
        reads=SOURCES,
        checks=(METHODS_AGREE, NO_DECISIVE_UNIT, MEAN_SPEAKS),
        ignores=_ONLY_REVIEWED,
    ),
    Step(
        "agree",
        _agree,
        (tables.AGREEMENT, tables.DISAGREEMENT),
        reads=(tables.RATINGS,),
        ignores=(*_ONLY_REVIEWED, "families"),
    ),
    Step("plan", _plan, (tables.PLANNING,), reads=SOURCES, ignores=(*_ONLY_REVIEWED, "families")),
    Step(
        "review",
        _review,
        (tables.GATES, ANSWERS),
        reads=(
            *(tables.CONTRASTS, tables.SENSITIVITY, tables.SUMMARIES, tables.AGREEMENT),
            *(tables.PLANNING, tables.LEDGER, tables.CONTROLS),
        ),
        checks=(*gates.GATE_CHECKS.values(), PLAN_UNCHANGED, OWN_GATES),
        corrections=(
            "A contrast whose pairing or controls contradict the design has no usable interval, "
            "so it fails the gate effect_uncertainty.",
        ),
    ),
)
