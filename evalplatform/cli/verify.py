"""`evalplatform verify`"""

from typing import Annotated

import typer

from evalplatform.cli import common

_MOST_LISTED = 20


def verify(
    studies: Annotated[
        list[str] | None,
        typer.Argument(metavar="[STUDY]...", help="The studies to recompute. Default: all."),
    ] = None,
    workspace: common.WorkspaceOption = common.HERE,
    accept: Annotated[
        bool, typer.Option("--accept", help="Publish results that have drifted.")
    ] = False,
    threads: common.ThreadsOption = None,
    scheduler: common.SchedulerOption = None,
) -> None:
    """Rebuild against independent oracles, and recompute each study. Exits with 1 on drift."""
    space = common.open_workspace(workspace)
    chosen = common.choose_studies(space, studies) if studies else []
    from evalplatform.assets.launch import Launch, run_verify
    from evalplatform.engine.oracle_page import summary

    checks = run_verify(Launch(space, True, "verify", threads, scheduler), chosen, accept=accept)
    common.show(summary(checks))
    words = {False: "FAILED", None: "not run", True: "note"}
    lines = [
        f"  {words[row['passed']]}: {row['study'] or row['kind']}, {row['name']}"
        + f", at {row['location']}" * bool(row["location"])
        + f". {row['message']}"
        for row in checks.sort("passed", nulls_last=True).iter_rows(named=True)
        if not row["passed"] or (row["study"] and row["message"])
    ]
    for line in lines[:_MOST_LISTED]:
        common.show(line)
    if len(lines) > _MOST_LISTED:
        common.show(f"  and {len(lines) - _MOST_LISTED:,} more, in the table oracle_checks")
    common.show(common.short_path(space.reports / "_oracles" / "index.html"))
    if not checks["passed"].all():
        raise typer.Exit(common.FAILED)
