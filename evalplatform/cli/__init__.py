"""The `evalplatform` command. Each command imports what is heavy only when it runs."""

import atexit
import gc
import io
import os
import sys
from typing import Annotated

import typer

import evalplatform
from evalplatform.cli import (
    add,
    audit,
    bundle,
    compare,
    export,
    init,
    rates,
    release,
    reproduce,
    run,
    sql,
    ui,
    verify,
)
from evalplatform.cli.common import FAILED, say
from evalplatform.failures import TRACEBACK_VARIABLE, explain_failure

_OBJECTS_BETWEEN_COLLECTIONS = 200_000

app = typer.Typer(
    help="Measured results that you can defend: from a study's files to tables and a report.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    init.init,
    add.add,
    run.run,
    compare.compare,
    audit.audit,
    ui.ui,
    sql.sql,
    verify.verify,
    release.release,
    export.export,
    bundle.bundle,
    reproduce.reproduce,
    rates.rates,
):
    app.command()(command)


@app.callback(invoke_without_command=True)
def _root(
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    if version:
        print(f"evalplatform {evalplatform.__version__}")
        raise typer.Exit


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A console that lacks a character, such as a true minus sign, must still get its answer.
        sys.stdout.reconfigure(errors="backslashreplace")
    # Imports make millions of objects that stay, and collecting among them, also at the exit,
    # took a fifth of a small study's time.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    try:
        app(prog_name="evalplatform")
    except Exception as error:
        if os.environ.get(TRACEBACK_VARIABLE):
            raise
        say(f"error: {explain_failure(error)}")
        sys.exit(FAILED)
