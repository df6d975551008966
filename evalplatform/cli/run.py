"""`evalplatform run`"""

from collections.abc import Iterator
from typing import Annotated

import typer

from evalplatform.cli import common
from evalplatform.cli.common import say, show
from evalplatform.inputs.studies import SETTINGS_FILE
from evalplatform.warehouse import upkeep
from evalplatform.warehouse.freshness import is_current
from evalplatform.warehouse.store import StudyStore
from evalplatform.workspace import Workspace


def _show_result(workspace: Workspace, study: str, *, unchanged: bool) -> bool:
    """Print a study's answer, and say whether its gates passed."""
    manifest = StudyStore(workspace, study).ledger()["manifest"]
    assert manifest is not None
    evidence = manifest["evidence"].replace("undeclared", "evidence undeclared")
    lines = [f"{study} ({manifest['kind']}, {evidence}{', unchanged' * unchanged})"]
    lines += manifest["headline"].splitlines()
    gates = [check for check in manifest["failed_checks"] if check["severity"] == "gate"]
    lines += [f"gate failed: {check['name']}: {check['message']}" for check in gates]
    if warnings := [c["name"] for c in manifest["failed_checks"] if c["severity"] == "warning"]:
        lines.append("warnings: " + ", ".join(warnings[:6]) + ", ..." * (len(warnings) > 6))
    lines.append(common.short_path(workspace.reports / study / "index.html"))
    show("\n  ".join(lines) + "\n")
    return not gates


def _mention_idle_folders(workspace: Workspace) -> None:
    for folder in sorted(workspace.data.glob("[!.]*/")):
        if not (folder / SETTINGS_FILE).exists():
            say(f"data/{folder.name} has no {SETTINGS_FILE}, so it is not a study.")


def run(
    studies: Annotated[
        list[str] | None, typer.Argument(metavar="[STUDY]...", help="Default: all.")
    ] = None,
    workspace: common.WorkspaceOption = common.HERE,
    force: Annotated[bool, typer.Option("--force", help="Recompute unchanged ones too.")] = False,
    label: Annotated[str | None, typer.Option(help="A name for this run.")] = None,
    strict: Annotated[bool, typer.Option("--strict", help="Exit with 3 if a gate fails.")] = False,
    threads: common.ThreadsOption = None,
    scheduler: common.SchedulerOption = None,
) -> None:
    """Compute new and changed studies, and print each one's answer."""
    space = common.open_workspace(workspace)
    chosen = common.choose_studies(space, studies)
    upkeep.ensure_format(space)
    for study in upkeep.withdraw_removed(space):
        say(f"{study}: its folder is gone, so its results are now only in history.")
    if not studies:
        _mention_idle_folders(space)
    if not chosen:
        say("There is no study in data/ yet. Add one with `evalplatform add FILE --name NAME`.")
    upkeep.refresh(space)
    due = [study for study in chosen if force or not is_current(space, study)]
    gates = [_show_result(space, study, unchanged=True) for study in chosen if study not in due]
    outcomes: Iterator[tuple[str, str | None]] = iter(())
    if due:
        from evalplatform.assets.launch import Launch, run_studies

        outcomes = run_studies(Launch(space, force, label, threads, scheduler), due)
    failures = 0
    for study, failure in outcomes:
        if failure:
            failures += 1
            say(f"error: study {study}: {failure}\n")
        else:
            gates.append(_show_result(space, study, unchanged=False))
    upkeep.refresh(space)
    if len(chosen) > 1:
        show(f"All reports: {common.short_path(space.reports / 'index.html')}")
    if failures:
        raise typer.Exit(common.FAILED)
    if strict and not all(gates):
        raise typer.Exit(common.GATE_FAILED)
