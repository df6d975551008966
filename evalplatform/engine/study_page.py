"""A study's report: its kind's sections, then those that every report ends with."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from evalplatform.claims.answers import ANSWERS
from evalplatform.engine import public_settings
from evalplatform.engine import report_endings as endings
from evalplatform.engine.figure_cache import FigureCache
from evalplatform.engine.publishing import Candidate
from evalplatform.inputs.exclusions import Exclusion
from evalplatform.inputs.studies import SETTINGS_FILE
from evalplatform.pipeline.atomic import write_whole
from evalplatform.pipeline.findings import shown_as
from evalplatform.pipeline.runner import exclusion_checks, warning_sentences
from evalplatform.pipeline.steps import Check, Results, StepOutput
from evalplatform.reports.blocks import (
    Badge,
    Block,
    Bullets,
    Callout,
    Grid,
    Report,
    Section,
)
from evalplatform.reports.page import evidence_badge, render_report, standing_badges
from evalplatform.reports.saved_tables import Origin
from evalplatform.reports.wording import count
from evalplatform.warehouse.privacy import Redaction
from evalplatform.warehouse.records import StepRecord, now

METHODS_FILE = "methods.txt"
_SYNTHETIC = "The data is synthetic: it illustrates a method and measures nothing."


def _corrected(candidate: Candidate) -> list[Block]:
    """What a release's corrections moved, for whoever cited the earlier results."""
    if not candidate.corrections:
        return []
    lines = [f"This release corrects earlier results. {text}" for text in candidate.corrections]
    fields = ("table_name", "field", "location", "old", "new")
    rows = [[row.get(name) for name in fields] for row in candidate.differences]
    header, caption = ["Table", "Field", "Row", "Before", "Now"], candidate.comparison().summary()
    return [Callout("\n".join(lines)), Grid(header, rows, caption, 25, "oracle_drift", folded=True)]


def _standings(report: Report, results: Results[Any]) -> dict[str, int]:
    if report.standings is None and ANSWERS.name in results.stored:
        return dict(Counter(results.scan(ANSWERS).select("standing").collect().to_series()))
    return dict(Counter(report.standings or ()))


def _badges(kind: str, facts: Mapping[str, Any], checks: Sequence[Check]) -> list[Badge]:
    badges = [Badge(kind, "neutral"), evidence_badge(facts["evidence"])]
    badges += standing_badges(facts["standings"])
    if failed := sum(shown_as(vars(check)) == "gate" and not check.passed for check in checks):
        badges.append(Badge(f"{count(failed, 'gate')} failed", "bad"))
    return badges


def _render(
    candidate: Candidate,
    report: Report,
    checks: Sequence[Check],
    record: StepRecord,
    figures: FigureCache,
) -> dict[str, str]:
    study, store, facts = candidate.stager.study, candidate.stager.store, record["facts"]
    redact = Redaction.of_inputs(store.workspace, study.plan.patterns)
    methods = endings.methods_text(report, record["provenance"], facts["evidence"])
    settings = public_settings.without_comments(study.plan, redact)
    reading = endings.reading_blocks(study, [*candidate.steps.values(), record])
    provenance = endings.provenance_blocks(study, record["provenance"], record["run_id"], now())
    limits = [Bullets(report.limits)] if report.limits else []
    synthetic = [Callout(_SYNTHETIC, "neutral")] if facts["evidence"] == "synthetic" else []
    whole = replace(
        report,
        lead=[*_corrected(candidate), *report.lead, *synthetic],
        sections=[
            *(section for section in report.sections if not section.folded),
            Section("Checks", endings.check_blocks(checks)),
            Section("What this result does not show", limits),
            *(section for section in report.sections if section.folded),
            Section("Methods, for a paper", endings.methods_blocks(*methods), folded=True),
            Section("How the data was read", reading, folded=True),
            Section("Rebuild it", endings.rebuilding_blocks(store.study, settings), folded=True),
            Section("Provenance", provenance, folded=True),
        ],
        attachments={
            **report.attachments,
            METHODS_FILE: endings.methods_file(store.study, *methods),
        },
    )
    title = study.plan.settings.title or store.study
    badges = _badges(study.plan.kind.name, facts, checks)
    origin = Origin(store.study, facts["evidence"])
    files = render_report(whole, title, badges, origin, redact, figures.svg)
    return files | {SETTINGS_FILE: public_settings.as_written(study.plan, redact)}


def write_report(candidate: Candidate) -> StepRecord:
    """Store the study's page and what goes beside it, for its manifest to name."""
    stager, study = candidate.stager, candidate.stager.study
    results = stager.results(candidate.steps.values())
    report = study.plan.kind.report(results)
    exclusions = [
        Exclusion(**row) for step in candidate.steps.values() for row in step["exclusions"]
    ]
    own_checks = exclusion_checks(study.plan.settings, exclusions)
    checks = [*results.checks, *own_checks]
    warnings = warning_sentences(study.plan.kind.steps, checks, beside_headline=True)
    notes = candidate.earlier_wording(report.headline)
    record = stager.record(candidate.steps, StepOutput({}, own_checks, notes=notes))
    figures = FigureCache(stager)
    record["assets"] = [f"{study.plan.kind.name}_report"]
    record["facts"] = facts = dict[str, Any](
        headline=report.headline,
        table=[list(row) for row in report.table],
        warnings=[sentence for sentence in warnings if sentence not in report.headline],
        evidence=results.origin.evidence,
        standings=_standings(report, results),
        folder=f"report-{record['output_id']}",
    )
    conditions = Section("Assumptions", endings.condition_blocks(results, report.headline))
    shown = replace(report, warnings=warnings, sections=[*report.sections, conditions])
    files = _render(candidate, shown, checks, record, figures)
    for name, content in files.items():
        write_whole(stager.store.files / facts["folder"] / name, content)
    facts["main_figure"] = next((name for name in files if name.endswith(".svg")), None)
    facts["figures"] = figures.record(files)
    return record
