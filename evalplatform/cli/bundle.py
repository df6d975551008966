"""`evalplatform bundle`"""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evalplatform.cli import common
from evalplatform.errors import quote_list
from evalplatform.pipeline.threads import limit_threads
from evalplatform.reports.wording import count, listing

if TYPE_CHECKING:
    from evalplatform.bundles.writing import Written

_MOST_LISTED_INPUTS = 30


def _listed(heading: str, lines: Sequence[str]) -> Iterator[str]:
    yield heading
    yield from (f"  {line}" for line in lines[:_MOST_LISTED_INPUTS])
    if (unlisted := len(lines) - _MOST_LISTED_INPUTS) > 0:
        yield f"  and {unlisted:,} more, which its evalplatform.json lists"


def _contents(written: "Written") -> Iterator[str]:
    record = written.record
    yield "settings: study.toml"
    if sent := [file for file in record.inputs if not file.is_left_out]:
        lines = [f"{file.name} ({count(file.size_bytes, 'byte')})" for file in sent]
        yield from _listed(f"inputs: {count(len(sent), 'file')}, byte for byte", lines)
        if written.excluded_rows:
            rows = count(written.excluded_rows, "row")
            yield f"  The inputs are whole, with the {rows} that the study excludes."
    tables = [name for step in record.steps.values() for name in step.tables if step.tables[name]]
    yield f"results: {listing(tables, len(tables))}"
    yield f"report: index.html, and {count(len(record.report) - 1, 'file')} beside it"
    yield (
        f"versions: evalplatform {record.provenance['code_version']}, Python "
        f"{record.provenance['python']} and {count(written.packages, 'package')}"
    )
    if left_out := [file for file in record.inputs if file.is_left_out]:
        lines = [f"{file.name} (SHA-256 {file.sha256})" for file in left_out]
        yield from _listed(f"left out: {count(len(left_out), 'input')}, named by hash", lines)
        if tables := record.left_out_tables:
            yield f"  So are the tables that repeat their rows: {listing(tables, len(tables))}."
        yield "  The other results and the report may still name tasks, participants or series."


def bundle(
    study: Annotated[str, typer.Argument(metavar="STUDY")],
    file: Annotated[Path, typer.Argument(metavar="FILE.zip")],
    leave_out: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="An input that can't be shared: a file, a folder, or a pattern such as '*'.",
        ),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
    workspace: common.WorkspaceOption = common.HERE,
    threads: common.ThreadsOption = None,
) -> None:
    """Write a study's inputs, settings, results, report and versions to one file, to send."""
    space = common.open_workspace(workspace)
    (study,) = common.choose_studies(space, [study])
    if file.suffix.lower() != ".zip":
        common.wrong_usage(f"a bundle is a zip file. Name one such as {study}.zip, not {file}.")
    target = common.new_file(space, file, force=force)
    limit_threads(threads)
    from evalplatform.bundles.writing import write_bundle
    from evalplatform.engine.compute import Compute, available_cores, print_progress

    common.say(f"{study}: computing it again from the bundle's copies, to be sure that it rebuilds")
    compute = Compute(threads or available_cores(), None, partial(print_progress, study))
    written = write_bundle(space, study, target, leave_out or (), compute)
    size = f"{target.stat().st_size / 1000:,.0f} kB"
    common.show("\n  ".join([f"Wrote {file} ({size}). It holds:", *_contents(written)]))
    if written.with_private_paths:
        common.say(
            f"warning: Your data names one of your folders, so the bundle does too, in "
            f"{quote_list(written.with_private_paths, 5)}. Edit the input, or use --leave-out."
        )
