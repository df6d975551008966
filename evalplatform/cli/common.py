"""The options, exit codes and ways of printing that the commands share."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from evalplatform.errors import quote, suggest
from evalplatform.inputs.studies import study_names
from evalplatform.reports.escaping import for_terminal
from evalplatform.workspace import (
    DEFINITIONS_VARIABLE,
    SCHEDULER_VARIABLE,
    THREADS_VARIABLE,
    Workspace,
)

FAILED, WRONG_USAGE, GATE_FAILED = 1, 2, 3
HERE = Path()

WorkspaceOption = Annotated[
    Path, typer.Option("--workspace", metavar="DIR", help="The folder that holds data/.")
]
ThreadsOption = Annotated[
    int | None,
    typer.Option(min=1, envvar=THREADS_VARIABLE, help="Cores to use. Default: all."),
]
SchedulerOption = Annotated[
    str | None,
    typer.Option(
        metavar="ADDRESS",
        envvar=SCHEDULER_VARIABLE,
        help="Run blocks of work on this Dask scheduler.",
    ),
]
DefinitionsOption = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        envvar=DEFINITIONS_VARIABLE,
        exists=True,
        dir_okay=False,
        resolve_path=True,
        help="A Python file with your own Dagster assets, as `defs`.",
    ),
]


def mention_failed_plug_ins() -> None:
    from evalplatform.pipeline.kinds import failed_plug_ins

    for error in failed_plug_ins().values():
        say(f"warning: {error}")


def show(text: str) -> None:
    """A result, on standard output."""
    print(for_terminal(text), flush=True)


def aligned(table: Sequence[Sequence[str]]) -> list[str]:
    """A line for each row, with its cells in columns."""
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in table]


def say(text: str) -> None:
    """Progress or an error, on standard error."""
    sys.stderr.write(for_terminal(text) + "\n")  # one write, which a worker's can't split


def wrong_usage(message: str) -> NoReturn:
    say(f"error: {message}")
    raise typer.Exit(WRONG_USAGE)


def short_path(path: Path) -> str:
    """Relative to the current folder, where it lies below that."""
    here = Path.cwd().resolve()
    return str(path.relative_to(here) if path.is_relative_to(here) else path)


def open_workspace(folder: Path) -> Workspace:
    workspace = Workspace.at(folder)
    if not workspace.data.is_dir():
        wrong_usage(
            f"{workspace.root} has no data/ folder. Make a workspace with `evalplatform init DIR`, "
            "or name one with --workspace."
        )
    return workspace


def new_file(workspace: Workspace, file: Path, *, force: bool) -> Path:
    """Where a command is to write, as an absolute path."""
    target = file.parent.resolve() / file.name
    if target.is_relative_to(workspace.warehouse) or target.is_dir():
        wrong_usage(f"{file} is a folder, or lies in the warehouse. Name a file elsewhere.")
    if target.exists() and not force:
        wrong_usage(f"{file} exists. Name another file, or replace it with --force.")
    return target


def choose_studies(workspace: Workspace, named: Sequence[str] | None) -> list[str]:
    """The named studies, or all. `data/name/`, as a shell completes it, is the study `name`."""
    known = study_names(workspace)
    chosen = list(dict.fromkeys(Path(name).name for name in named or ()))
    for name in chosen:
        if name not in known:
            fix = suggest(name, known) if known else "Add one with `evalplatform add`."
            wrong_usage(f"there is no study {quote(name)} in {workspace.data}. {fix}")
    return chosen or known
