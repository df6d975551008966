"""`evalplatform compare`"""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from evalplatform.cli import ci_files, common
from evalplatform.errors import InputError
from evalplatform.reports.verdicts import Verdict

if TYPE_CHECKING:
    from evalplatform.inputs.directions import Better
    from evalplatform.inputs.sources import SourceFile

_CountedAs = Literal["unresolved", "failure"]
_FOR_TIMINGS = ("old", "new", "max_slower", "max_unresolved", "level", "junit", "markdown")


def _directions(given: Sequence[str]) -> dict[str, "Better"]:
    """By measure. The one under no name is for those that need one."""
    directions: dict[str, Better] = {}
    for text in given:
        name, _, word = text.rpartition("=")
        if word not in ("higher", "lower"):
            common.wrong_usage("--better takes higher or lower, or for one measure NAME=lower.")
        way: Better = "higher" if word == "higher" else "lower"
        if directions.setdefault(name, way) != way:
            common.wrong_usage("--better says both. Give each measure its own, as in NAME=lower.")
    return directions


def _refuse_flags_of_rates(context: typer.Context) -> None:
    for parameter in context.command.params:
        source = context.get_parameter_source(str(parameter.name))
        if parameter.name not in _FOR_TIMINGS and source and source.name != "DEFAULT":
            flag = parameter.opts[0]
            fix = "Use --max-slower: 0.05 is 5%." if flag == "--max-worse" else "Leave it out."
            raise InputError(flag, "it doesn't apply to timings", fix)


def _show(verdict: Verdict) -> None:
    lines = [verdict.name, *verdict.headline.splitlines(), *common.aligned(verdict.table)]
    lines += [f"warning: {sentence}" for sentence in verdict.warnings]
    lines += [f"note: {note}" for note in verdict.notes]
    lines += [
        f"gate {'passed' if g.passed else 'failed'}: {g.name}: {g.message}" for g in verdict.gates
    ]
    common.show("\n  ".join(lines))


def compare(
    context: typer.Context,
    old: Annotated[
        Path, typer.Argument(metavar="OLD", help="A log, a table, a timing file or a folder.")
    ],
    new: Annotated[Path, typer.Argument(metavar="NEW", help="The same, of the run to judge.")],
    max_worse: Annotated[
        float | None,
        typer.Option(
            metavar="LIMIT",
            min=0,
            help="Exit with 3 unless NEW is shown to be at most this much worse: 0.05 is 5 points.",
        ),
    ] = None,
    max_slower: Annotated[
        float | None,
        typer.Option(
            metavar="SHARE",
            min=0,
            help="For timings: exit with 3 unless each benchmark is shown to be at most this much "
            "slower: 0.05 is 5%.",
        ),
    ] = None,
    max_unresolved: Annotated[
        float | None,
        typer.Option(
            metavar="SHARE",
            min=0,
            max=1,
            help="Exit with 3 if more of a run's episodes or timed runs errored or never ran.",
        ),
    ] = None,
    sequential: Annotated[
        bool,
        typer.Option(
            "--sequential", help="Use bounds that hold however often you look, as tasks come in."
        ),
    ] = False,
    audit: Annotated[
        str | None,
        typer.Option(
            metavar="COLUMN", help="People's labels of some episodes, to correct a judge."
        ),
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
    score_range: Annotated[
        tuple[float, float] | None,
        typer.Option(
            "--range", metavar="LEAST GREATEST", help="The measure is a score in this range."
        ),
    ] = None,
    better: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[NAME=]higher|lower", help="Which values of a measure are. May be repeated."
        ),
    ] = None,
    reduce: Annotated[
        Literal["pass@k", "pass^k"] | None,
        typer.Option(help="Compare the chance that any, or all, of a task's --k episodes pass."),
    ] = None,
    k: Annotated[int | None, typer.Option("--k", min=1, help="The k of --reduce.")] = None,
    task: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="The column that names the task. May be repeated."),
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
    if any(math.isnan(limit or 0) for limit in (max_worse, max_slower, max_unresolved)):
        common.wrong_usage("a limit must be a number, as in 0.05.")
    if max_slower is not None and max_slower >= 1:
        common.wrong_usage(
            f"--max-slower {max_slower:g} would allow {100 * max_slower:g}% slower. "
            "Give a share below 1: 0.05 is 5%."
        )
    if sequential and max_worse is None and max_slower is None:
        common.wrong_usage("--sequential needs a limit to settle, as in --max-worse 0.05.")
    if audit is not None and (reduce or sequential or not audit.strip()):
        common.wrong_usage("--audit takes a column's name, and neither --reduce nor --sequential.")
    if (reduce is None) != (k is None):
        common.wrong_usage("--reduce and --k go together, as in --reduce pass@k --k 4.")
    if score_range and (reduce or not -math.inf < score_range[0] < score_range[1] < math.inf):
        common.wrong_usage("--range takes the least score, then the greatest, and no --reduce.")
    directions = _directions(better or [])
    from evalplatform.harnesses.timing_formats import timing_formats
    from evalplatform.inputs.sources import given_files

    def of_timings(files: list["SourceFile"], formats: list[str | None]) -> Verdict:
        from evalplatform.experiments import comparing

        if all(formats):
            _refuse_flags_of_rates(context)
        request = comparing.Request(
            old=old, new=new, max_slower=max_slower, max_unresolved=max_unresolved, level=level
        )
        return comparing.compare(request, files, formats)

    def of_rates() -> Verdict:
        from evalplatform.rates import comparing
        from evalplatform.rates.reading.compared_measures import MeasureFlags

        flags = MeasureFlags(
            names=measure or (),
            range=score_range and list(score_range),
            better=directions.get(""),
            better_by_name={name: way for name, way in directions.items() if name},
            reduce=reduce,
            k=k,
            audit=audit,
        )
        request = comparing.Request(
            old=old,
            new=new,
            max_worse=max_worse,
            max_unresolved=max_unresolved,
            sequential=sequential,
            scope=scope,
            errors=errors,
            absent=absent,
            measures=flags,
            task_columns=task or [],
            cluster=cluster,
            slices=slices or [],
            tasks=tasks,
            level=level,
        )
        return comparing.compare(request)

    try:
        files = [*given_files(old, {"file": "old"}), *given_files(new, {"file": "new"})]
        formats = timing_formats(files)
        is_timings = any(formats) or max_slower is not None
        verdict = of_timings(files, formats) if is_timings else of_rates()
    except InputError as error:
        # A CI job must not be left showing an earlier run's files.
        ci_files.write_ci_files(
            [Verdict(f"{new} against {old}", error=str(error))], junit, markdown
        )
        raise
    _show(verdict)
    ci_files.write_ci_files([verdict], junit, markdown)
    if not verdict.gates_pass:
        raise typer.Exit(common.GATE_FAILED)
