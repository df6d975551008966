"""`evalplatform export`"""

from pathlib import Path
from typing import Annotated

import typer

from evalplatform.cli import common
from evalplatform.workspace import Workspace


def export(
    file: Annotated[Path, typer.Argument(metavar="FILE.duckdb", help="The file to write.")],
    workspace: common.WorkspaceOption = common.HERE,
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
) -> None:
    """Write every table, bulk rows too, to one self-contained DuckDB file."""
    from evalplatform.warehouse import queries

    space, target = Workspace.at(workspace), file.parent.resolve() / file.name
    if target.is_relative_to(space.warehouse) or target.is_dir():
        common.wrong_usage(f"{file} is a folder, or lies in the warehouse. Name a file elsewhere.")
    if target.exists() and not force:
        common.wrong_usage(f"{file} exists. Name another file, or replace it with --force.")
    if Path(f"{target}.wal").exists():
        common.wrong_usage(f"{file} is open for writing. Close it, or name another file.")
    common.say("Exporting...")
    common.show(f"Wrote {queries.export(space, target)} tables to {file}")
