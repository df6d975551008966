"""`evalplatform verify`"""

from typing import Annotated

import typer

from evalplatform.cli import common
from evalplatform.pipeline.threads import limit_threads
from evalplatform.warehouse.upkeep import known_damage

_MOST_LISTED = 20


def verify(
    studies: Annotated[
        list[str] | None,
        typer.Argument(metavar="[STUDY]...", help="The studies to recompute. Default: all."),
    ] = None,
    workspace: common.WorkspaceOption = common.HERE,
    accept: Annotated[
        bool, typer.Option("--accept", help="Publish results that have drifted or lost a file.")
    ] = False,
    threads: common.ThreadsOption = None,
    scheduler: common.SchedulerOption = None,
    definitions: common.DefinitionsOption = None,
) -> None:
    """Rebuild against independent oracles, and recompute each study. Exits with 1 on drift."""
    space = common.open_workspace(workspace)
    chosen = common.choose_studies(space, studies) if studies else []
    limit_threads(threads)
    from evalplatform.assets.launch import Launch, run_verify
    from evalplatform.engine.oracle_page import summary

    launch = Launch(space, threads=threads, scheduler=scheduler, team_file=definitions)
    checks, runs = run_verify(launch, chosen, accept=accept)
    common.show(summary(checks))
    words = {False: "FAILED", None: "not run", True: "note"}
    lines = [
        f"  {words[row['passed']]}: {row['study'] or row['kind']}, {row['name']}"
        + (f", at {row['location']}" if row["location"] else "")
        + f". {row['message']}"
        for row in checks.sort("passed", nulls_last=True).iter_rows(named=True)
        if not row["passed"] or (row["study"] and row["message"])
    ]
    for line in lines[:_MOST_LISTED]:
        common.show(line)
    if len(lines) > _MOST_LISTED:
        common.show(f"  and {len(lines) - _MOST_LISTED:,} more, in the table oracle_checks")
    common.show(common.short_path(space.reports / "_oracles" / "index.html"))
    failures = [f"error: study {run.study}: {text}" for run in runs for text in run.team_failures]
    for line in (*failures, *(f"warning: {text}" for text in known_damage(space).values())):
        common.say(line)
    if failures or not checks["passed"].all():
        raise typer.Exit(common.FAILED)
