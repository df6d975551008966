"""`evalplatform compare`"""

import math
from pathlib import Path
from typing import Annotated, Literal

import typer

from evalplatform.cli import ci_files, common
from evalplatform.errors import InputError
from evalplatform.reports.verdicts import Verdict

_CountedAs = Literal["unresolved", "failure"]


def _share(help_text: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(metavar="SHARE", min=0, max=1, help=help_text)
    return option


def compare(
    old: Annotated[Path, typer.Argument(metavar="OLD", help="A log, a table or a folder.")],
    new: Annotated[Path, typer.Argument(metavar="NEW", help="The same, of the run to judge.")],
    max_worse: Annotated[
        float | None,
        _share("Exit with 3 unless NEW is shown to be at most this much worse: 0.05 is 5 points."),
    ] = None,
    max_unresolved: Annotated[
        float | None,
        _share("Exit with 3 if more of a run's planned episodes errored or never ran."),
    ] = None,
    scope: Annotated[
        Literal["new-tasks", "these-tasks"],
        typer.Option(help="Ask about other tasks like these, or about more episodes of these."),
    ] = "new-tasks",
    errors: Annotated[
        _CountedAs, typer.Option(help="What an episode without an outcome is.")
    ] = "unresolved",
    absent: Annotated[
        _CountedAs, typer.Option(help="What an episode that never ran is.")
    ] = "unresolved",
    measure: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="May be repeated. Default: all that both have."),
    ] = None,
    cluster: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="Tasks that share its value aren't independent."),
    ] = None,
    slices: Annotated[
        list[str] | None,
        typer.Option("--slice", metavar="COLUMN", help="Answer for each of its values too."),
    ] = None,
    tasks: Annotated[
        int | None, typer.Option(min=1, help="The number of tasks that were planned.")
    ] = None,
    level: Annotated[float, typer.Option(help="The level of the intervals.")] = 0.95,
    junit: ci_files.JunitOption = None,
    markdown: ci_files.MarkdownOption = None,
) -> None:
    """Say whether NEW is worse than OLD. It needs no workspace."""
    ci_files.check_targets(junit, markdown, [old, new])
    if not 0 < level < 1:
        common.wrong_usage("--level must lie between 0 and 1, as in 0.95.")
    if any(limit is not None and math.isnan(limit) for limit in (max_worse, max_unresolved)):
        common.wrong_usage("a limit must be a number, as in 0.05.")
    from evalplatform.rates import comparing

    request = comparing.Request(
        old,
        new,
        max_worse,
        max_unresolved,
        scope,
        errors,
        absent,
        measure or (),
        cluster,
        slices or (),
        tasks,
        level,
    )
    try:
        verdict = comparing.compare(request)
    except InputError as error:
        # A CI job must not be left showing an earlier run's files.
        ci_files.write_ci_files(
            [Verdict(f"{new} against {old}", error=str(error))], junit, markdown
        )
        raise
    lines = [verdict.name, *verdict.headline.splitlines()]
    lines += [f"note: {note}" for note in verdict.notes]
    lines += [
        f"gate {'passed' if g.passed else 'failed'}: {g.name}: {g.message}" for g in verdict.gates
    ]
    common.show("\n  ".join(lines))
    ci_files.write_ci_files([verdict], junit, markdown)
    if not verdict.gates_pass:
        raise typer.Exit(common.GATE_FAILED)
