"""A study's report: its kind's sections, then those that every report ends with."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from evalplatform.claims.answers import ANSWERS
from evalplatform.engine.figure_cache import FigureCache
from evalplatform.engine.publishing import Candidate
from evalplatform.engine.study import Study
from evalplatform.inputs.exclusions import Exclusion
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
    Paragraph,
    Plot,
    Report,
    Section,
)
from evalplatform.reports.page import evidence_badge, render_report, standing_badges
from evalplatform.reports.wording import count
from evalplatform.warehouse.records import Provenance, StepRecord, now

_MOST_NOTES = 40


def declared_evidence(study: Study, facts: Mapping[str, Any]) -> str:
    """An input that calls itself synthetic stays so, whatever the settings say."""
    own, setting = facts.get("evidence"), study.plan.settings.evidence
    return str(own) if own == "synthetic" or (own and setting == "undeclared") else setting


def _check_badge(check: Check) -> Badge:
    if check.passed:
        return Badge("passed", "good")
    if shown_as(vars(check)) == "finding":
        return Badge("finding", "neutral")
    return Badge("failed", "bad") if check.severity == "gate" else Badge("warning", "warning")


def _reading(study: Study, records: Sequence[StepRecord]) -> list[Block]:
    blocks: list[Block] = []
    if credit := study.plan.settings.credit:
        blocks.append(Paragraph(f"Source: {credit}"))
    for record in (record for record in records if record["rows_read"] is not None):
        read = record["rows_read"] or 0
        excluded = sum(row["rows"] for row in record["exclusions"])
        kept = (
            f"{excluded:,} excluded, {read - excluded:,} analysed" if excluded else "none excluded"
        )
        blocks.append(Paragraph(f"{count(read, 'row')} read; {kept}."))
    if rows := [[row["reason"], row["rows"]] for r in records for row in r["exclusions"]]:
        blocks.append(Grid(["Reason for exclusion", "Rows"], rows, all_rows_in="exclusions"))
    notes = [note for record in records for note in record["notes"]]
    if len(notes) > _MOST_NOTES:
        notes[_MOST_NOTES:] = [f"{len(notes) - _MOST_NOTES:,} more are in the table notes."]
    return [*blocks, Bullets(notes)] if notes else blocks


def environment_rows(p: Mapping[str, Any]) -> list[list[str]]:
    libraries = ("NumPy", "SciPy", "Polars", "DuckDB", "Dagster")
    return [
        ["Code", f"evalplatform {p['code_version']}, Python {p['python']}"],
        ["Libraries", ", ".join(f"{name} {p[name.lower()]}" for name in libraries)],
        ["CPU", f"{p['cpu']} ({p['cpu_class']}); SIMD {p['simd']}; BLAS {p['blas_core']}"],
    ]


def _provenance(study: Study, provenance: Provenance, run_id: str, made_at: str) -> list[Block]:
    where = provenance["scheduler"] and f"Dask at {provenance['scheduler']}"
    if provenance["workers"]:
        where = f"{where}, on {provenance['workers']}"
    rows = [
        ["Run", f"{run_id}, {made_at[:19].replace('T', ' ')} UTC"],
        ["Seed", str(provenance["seed"])],
        ["Input SHA-256", str(provenance["input_sha256"])],
        ["Settings SHA-256", str(provenance["settings_sha256"])],
        *environment_rows(provenance),
        ["Compute", str(where or count(int(provenance["threads"] or 1), "local thread"))],
    ]
    files = [(name, state["size_bytes"], state["sha256"]) for name, state in study.files.items()]
    listing = Grid(
        ["File", "Bytes", "SHA-256"], files, "Input files", all_rows_in="input_files", folded=True
    )
    return [Grid(["What", "Value"], rows), *([listing] if files else [])]


def _corrected(candidate: Candidate) -> list[Block]:
    """What a release's corrections moved, for whoever cited the earlier results."""
    if not candidate.corrections:
        return []
    lines = [f"This release corrects earlier results. {text}" for text in candidate.corrections]
    fields = ("table_name", "field", "location", "old", "new")
    rows = [[row.get(name) for name in fields] for row in candidate.differences]
    header, caption = ["Table", "Field", "Row", "Before", "Now"], candidate.comparison().summary()
    return [Callout("\n".join(lines)), Grid(header, rows, caption, 25, "oracle_drift", folded=True)]


def _checks(checks: Sequence[Check]) -> list[Block]:
    def grid(chosen: list[Check], caption: str) -> Grid:
        rows = [[_check_badge(c), c.name, c.severity, c.message] for c in chosen]
        header = ["Result", "Check", "Severity", "Finding"]
        return Grid(header, rows, caption, all_rows_in="checks", folded=bool(caption))

    ordered = sorted(checks, key=lambda check: (check.passed, check.severity != "gate"))
    quiet = [check for check in ordered if check.passed and check.severity != "gate"]
    parts = (
        (ordered[: len(ordered) - len(quiet)], ""),
        (quiet, f"{count(len(quiet), 'diagnostic')} passed"),
    )
    return [grid(chosen, caption) for chosen, caption in parts if chosen]


def _picture_first(report: Report) -> Report:
    """A report opens with one picture: its first, if the kind put none in the lead."""
    plots = [
        b
        for b in (*report.lead, *(b for s in report.sections for b in s.blocks))
        if isinstance(b, Plot)
    ]
    if not plots or any(block is plots[0] for block in report.lead):
        return report
    sections = [
        replace(s, blocks=[b for b in s.blocks if b is not plots[0]]) for s in report.sections
    ]
    return replace(report, lead=[*report.lead, plots[0]], sections=sections)


def _standings(report: Report, results: Results[Any]) -> dict[str, int]:
    if report.standings is None and ANSWERS.name in results.stored:
        return dict(Counter(results.scan(ANSWERS).select("standing").collect().to_series()))
    return dict(Counter(report.standings or ()))


def _render(
    candidate: Candidate,
    report: Report,
    checks: Sequence[Check],
    record: StepRecord,
    figures: FigureCache,
) -> dict[str, str]:
    study, records, facts = candidate.stager.study, list(candidate.steps.values()), record["facts"]
    provenance = _provenance(study, record["provenance"], record["run_id"], now())
    closing = [
        Section("Checks", _checks(checks)),
        Section(
            "What this result does not show", [Bullets(report.limits)] if report.limits else []
        ),
        Section("How the data was read", _reading(study, [*records, record]), folded=True),
        Section("Provenance", provenance, folded=True),
    ]
    badges = [Badge(study.plan.kind.name, "neutral"), evidence_badge(facts["evidence"])]
    badges += standing_badges(facts["standings"])
    if failed := sum(shown_as(vars(check)) == "gate" and not check.passed for check in checks):
        badges.append(Badge(f"{count(failed, 'gate')} failed", "bad"))
    warnings = [Callout("\n".join(facts["warnings"]))] if facts["warnings"] else []
    lead = [*_corrected(candidate), *warnings, *report.lead]
    if facts["evidence"] == "synthetic":
        lead.insert(
            0, Callout("The data is synthetic: it illustrates a method and measures nothing.")
        )
    title = study.plan.settings.title or study.plan.folder.name
    return render_report(replace(report, lead=lead), title, badges, closing, figures.svg)


def write_report(candidate: Candidate) -> StepRecord:
    """Store the study's page and what goes beside it, for its manifest to name."""
    stager, study = candidate.stager, candidate.stager.study
    results = stager.results(candidate.steps.values())
    report = _picture_first(study.plan.kind.report(results))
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
        evidence=declared_evidence(study, results.facts),
        standings=_standings(report, results),
        folder=f"report-{record['output_id']}",
    )
    files = _render(candidate, report, checks, record, figures)
    for name, content in files.items():
        write_whole(stager.store.files / facts["folder"] / name, content)
    facts["main_figure"] = next((name for name in files if name.endswith(".svg")), None)
    facts["figures"] = figures.record(files)
    return record
