"""`evalplatform export`"""

from pathlib import Path
from typing import Annotated

import typer

from evalplatform.cli import common
from evalplatform.inputs.studies import study_names
from evalplatform.reports.wording import listing
from evalplatform.workspace import Workspace

_OTHER_FORMATS = (".csv", ".tsv", ".json", ".parquet", ".xls", ".ods", ".sqlite")


def export(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="A .duckdb file, or an .xlsx workbook.")
    ],
    workspace: common.WorkspaceOption = common.HERE,
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
    history: Annotated[
        bool, typer.Option("--history", help="Add the earlier runs, with rows withdrawn since.")
    ] = False,
    studies: Annotated[
        list[str] | None, typer.Argument(metavar="[STUDY]...", help="Default: all.")
    ] = None,
) -> None:
    """Write the published tables to one file that needs no other: for DuckDB, or a workbook."""
    from evalplatform.warehouse import exports, queries

    space = Workspace.at(workspace)
    target = common.new_file(space, file, force=force)
    if Path(f"{target}.wal").exists():
        common.wrong_usage(f"{file} is open for writing. Close it, or name another file.")
    if not file.suffix and file.name in study_names(space):
        common.wrong_usage(f"name the file first, as in: evalplatform export {file}.xlsx {file}")
    is_workbook = target.suffix.lower() == ".xlsx"
    if history and is_workbook:
        common.wrong_usage("a workbook has no earlier runs. For --history, name a .duckdb file.")
    chosen = common.choose_studies(space, studies) if studies else []
    common.say("Exporting...")
    with queries.connect_to_read_all(space) as db:
        tables = exports.exported_tables(db, space, chosen, with_history=history)
        published = [name for (name,) in db.sql("SELECT study FROM studies ORDER BY 1").fetchall()]
        for study in exports.outdated_studies(space, chosen):
            common.say(
                f"warning: {study} has changed or failed since its results were published, and "
                "the export has those results. Use `evalplatform run` first."
            )
        if is_workbook:
            from evalplatform.warehouse.workbook import write_workbook

            written, left_out = write_workbook(db, target, tables)
            for sentence in left_out:
                common.say(f"warning: {sentence} A .duckdb export has all.")
        else:
            exports.write_database(db, target, tables)
            written = len(tables)
    if target.suffix.lower() in _OTHER_FORMATS:
        common.say(
            f"warning: {file} is a DuckDB database, whatever its name. For a workbook, name "
            "an .xlsx file; for one table, use `evalplatform sql --format csv`."
        )
    holds = (
        "with the earlier runs and their input rows" if history else "the published results only"
    )
    common.show(f"Wrote {written} tables to {file}: {holds}.")
    common.show(f"  Studies: {listing(chosen or published, 30) or 'none'}")
