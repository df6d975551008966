"""`evalplatform export`"""

from pathlib import Path
from typing import Annotated

import typer

from evalplatform.cli import common
from evalplatform.workspace import Workspace

_OTHER_FORMATS = (".csv", ".tsv", ".json", ".parquet", ".xls", ".ods", ".sqlite")


def export(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="A .duckdb file, or an .xlsx workbook.")
    ],
    workspace: common.WorkspaceOption = common.HERE,
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
    studies: Annotated[
        list[str] | None, typer.Argument(metavar="[STUDY]...", help="Default: all.")
    ] = None,
) -> None:
    """Write the tables to one file that needs no other: for DuckDB with history, or a workbook."""
    from evalplatform.warehouse import queries

    space, target = Workspace.at(workspace), file.parent.resolve() / file.name
    if target.is_relative_to(space.warehouse) or target.is_dir():
        common.wrong_usage(f"{file} is a folder, or lies in the warehouse. Name a file elsewhere.")
    if target.exists() and not force:
        common.wrong_usage(f"{file} exists. Name another file, or replace it with --force.")
    if Path(f"{target}.wal").exists():
        common.wrong_usage(f"{file} is open for writing. Close it, or name another file.")
    chosen = common.choose_studies(space, studies) if studies else []
    common.say("Exporting...")
    if target.suffix.lower() == ".xlsx":
        from evalplatform.warehouse.workbook import write_workbook

        with queries.connect_to_read_all(space) as db:
            written, left_out = write_workbook(db, target, chosen)
        for sentence in left_out:
            common.say(f"warning: {sentence} A .duckdb export has all.")
    else:
        written = queries.export(space, target, chosen)
        if target.suffix.lower() in _OTHER_FORMATS:
            common.say(
                f"warning: {file} is a DuckDB database, whatever its name. For a workbook, name "
                "an .xlsx file; for one table, use `evalplatform sql --format csv`."
            )
    common.show(f"Wrote {written} tables to {file}")
