"""The sections that every study's report ends with."""

import re
import shlex
from collections.abc import Mapping, Sequence
from typing import Any

from evalplatform.claims.answers import ANSWERS
from evalplatform.engine.study import Study
from evalplatform.pipeline.findings import shown_as
from evalplatform.pipeline.steps import Check, Results
from evalplatform.reports.blocks import Badge, Block, Bullets, Grid, Paragraph, Report, Verbatim
from evalplatform.reports.escaping import for_file_name
from evalplatform.reports.references import SHARED_REFERENCES, cited_in
from evalplatform.reports.wording import count
from evalplatform.warehouse.records import Provenance, StepRecord

_MOST_NOTES = 40
_MOST_CONDITIONS = 8
_MOST_SETTINGS_CHARACTERS = 200_000


def _check_badge(check: Check) -> Badge:
    if check.passed:
        return Badge("passed", "good")
    if shown_as(vars(check)) == "finding":
        return Badge("finding", "neutral")
    return Badge("failed", "bad") if check.severity == "gate" else Badge("warning", "warning")


def reading_blocks(study: Study, records: Sequence[StepRecord]) -> list[Block]:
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


def provenance_blocks(
    study: Study, provenance: Provenance, run_id: str, made_at: str
) -> list[Block]:
    where = provenance["scheduler"] and "A Dask cluster"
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


def condition_blocks(results: Results[Any], headline: str) -> list[Block]:
    """What the conditional claims rest on, beyond what the headline says."""
    if ANSWERS.name not in results.stored:
        return []
    conditional = results.scan(ANSWERS).filter(standing="conditional")
    reasons = conditional.select("reason").unique(maintain_order=True).collect()["reason"]
    sentences = (each for reason in reasons for each in re.split(r"(?<=\.) (?=[A-Z])", reason))
    conditions = [sentence for sentence in dict.fromkeys(sentences) if sentence not in headline]
    if (unsaid := len(conditions) - _MOST_CONDITIONS) > 0:
        conditions[_MOST_CONDITIONS:] = [f"{unsaid:,} more are in the table answers."]
    return (
        [Paragraph("Why a claim here is conditional:"), Bullets(conditions)] if conditions else []
    )


def check_blocks(checks: Sequence[Check]) -> list[Block]:
    def grid(chosen: list[Check], caption: str) -> Grid:
        rows = [[_check_badge(c), c.name, c.severity, c.message] for c in chosen]
        header = ["Result", "Check", "Severity", "What was found"]
        return Grid(header, rows, caption, all_rows_in="checks", folded=bool(caption))

    ordered = sorted(checks, key=lambda check: (check.passed, check.severity != "gate"))
    quiet = [check for check in ordered if check.passed and check.severity != "gate"]
    parts = (
        (ordered[: len(ordered) - len(quiet)], ""),
        (quiet, f"{count(len(quiet), 'diagnostic')} passed"),
    )
    return [grid(chosen, caption) for chosen, caption in parts if chosen]


def methods_text(report: Report, provenance: Provenance, evidence: str) -> tuple[str, list[str]]:
    """The kind's paragraphs with the software and the seed, and the references that they cite."""
    software = (
        f"The analysis ran in evalplatform {provenance['code_version']} (Python "
        f"{provenance['python']}, NumPy {provenance['numpy']}, SciPy {provenance['scipy']}), with "
        f"the random seed {provenance['seed']}."
    )
    synthetic = "The data are synthetic." if evidence == "synthetic" else ""
    text = "\n".join(filter(None, [report.methods, f"{synthetic} {software}".strip()]))
    return text, cited_in(text, {**SHARED_REFERENCES, **report.references})


def methods_blocks(text: str, references: Sequence[str]) -> list[Block]:
    paragraphs: list[Block] = [Paragraph(line) for line in text.splitlines()]
    return (
        [*paragraphs, Paragraph("References:"), Bullets(references)] if references else paragraphs
    )


def methods_file(study: str, text: str, references: Sequence[str]) -> str:
    parts = [f"Methods of the study {study}", *text.splitlines()]
    return "\n\n".join([*parts, "References", *references] if references else parts) + "\n"


def rebuilding_blocks(study: str, settings: str) -> list[Block]:
    bundle = f"{for_file_name(study)}.zip"
    named = ["--", study] if study.startswith("-") else [study]
    shown: list[Block] = [Paragraph("The study's settings, from study.toml:"), Verbatim(settings)]
    if len(settings) > _MOST_SETTINGS_CHARACTERS:
        shown = [Paragraph("The study's settings are too long to show here. The bundle has them.")]
    return [
        Paragraph("The author can send you the data, settings and results as one file, made by:"),
        Verbatim(shlex.join(["evalplatform", "bundle", *named, bundle])),
        Paragraph(
            "Then this command computes every number again, on your own machine, and says "
            "whether they agree:"
        ),
        Verbatim(shlex.join(["evalplatform", "reproduce", bundle])),
        *shown,
    ]
