"""`evalplatform run`"""

import uuid
from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated

import typer

from evalplatform.cli import ci_files, common
from evalplatform.cli.common import say, show
from evalplatform.errors import quote_list
from evalplatform.inputs.studies import folders_without_settings
from evalplatform.pipeline.findings import shown_as
from evalplatform.pipeline.release import BUILT_IN_KINDS
from evalplatform.pipeline.threads import limit_threads
from evalplatform.reports.verdicts import Verdict
from evalplatform.warehouse import upkeep
from evalplatform.warehouse.format import ensure_format
from evalplatform.warehouse.retention import label_folder, label_published
from evalplatform.warehouse.store import StudyStore, locked
from evalplatform.warehouse.unchanged import Summary, Unchanged, summary_of
from evalplatform.workspace import Workspace

_MOST_WARNINGS = 6


def _gate_lines(summary: Summary, *, strict: bool) -> Iterator[str]:
    failed = [check for check in summary["failed_checks"] if check["severity"] == "gate"]
    findings = [check for check in failed if shown_as(check) == "finding"]
    for check in (check for check in failed if check not in findings):
        # The platform's own gates explain themselves, and their names mean nothing to a reader.
        is_ours = summary["kind"] in BUILT_IN_KINDS and check["name"] == check["asset_check"]
        name = "" if is_ours else f"{check['name']}: "
        yield f"gate failed: {name}{check['message']}"
    if findings and strict:
        names = ", ".join(check["name"] for check in findings)
        yield f"{names}: some data is excluded, so --strict exits with 3"


def _page(reports: str, study: str, label: str | None) -> str:
    """A labelled run's is the one that later runs leave alone."""
    return "/".join([reports, study, *([label_folder(label)] if label else []), "index.html"])


def _show_result(
    page: str, study: str, summary: Summary, notices: Sequence[str] | None, *, strict: bool
) -> None:
    """`notices` are those of its run; None if it was unchanged."""
    unchanged = notices is None
    about = [summary["kind"], summary["evidence"].replace("undeclared", "evidence undeclared")]
    lines = [f"{study} ({', '.join([*about, 'unchanged'] if unchanged else about)})"]
    lines += summary["headline"].splitlines()
    lines += common.aligned(summary["table"])
    lines += [f"warning: {sentence}" for sentence in summary["warnings"][:_MOST_WARNINGS]]
    if (unsaid := len(summary["warnings"]) - _MOST_WARNINGS) > 0:
        lines.append(f"warning: The report has {unsaid:,} more.")
    lines += _gate_lines(summary, strict=strict)
    lines += [f"note: {line}" for line in notices or ()]
    lines.append(page)
    show("\n  ".join(lines) + "\n")


def _verdicts(workspace: Workspace, studies: Iterable[str]) -> Iterator[Verdict]:
    for study in studies:
        if manifest := StudyStore(workspace, study).ledger()["manifest"]:
            yield ci_files.study_verdict(study, manifest)


def _label(store: StudyStore, label: str) -> None:
    with locked(store.lock):
        ledger = store.ledger()
        label_published(ledger, label, str(uuid.uuid4()))
        store.save(ledger)
    say(f"{store.study}: its published results are labelled {label}, and kept for good.")


def run(
    studies: Annotated[
        list[str] | None, typer.Argument(metavar="[STUDY]...", help="Default: all.")
    ] = None,
    workspace: common.WorkspaceOption = common.HERE,
    force: Annotated[bool, typer.Option("--force", help="Recompute unchanged ones too.")] = False,
    label: Annotated[
        str | None, typer.Option(help="Name the results, and keep them and their report for good.")
    ] = None,
    strict: Annotated[bool, typer.Option("--strict", help="Exit with 3 if a gate fails.")] = False,
    threads: common.ThreadsOption = None,
    scheduler: common.SchedulerOption = None,
    definitions: common.DefinitionsOption = None,
    junit: ci_files.JunitOption = None,
    markdown: ci_files.MarkdownOption = None,
) -> None:
    """Compute new and changed studies, and print each one's answer."""
    space = common.open_workspace(workspace)
    chosen = common.choose_studies(space, studies)
    ci_files.check_targets(junit, markdown, [space.data])
    limit_threads(threads)
    ensure_format(space)
    for study in upkeep.withdraw_removed(space):
        say(f"{study}: its folder is gone, so its results are now only in history.")
    for sentence in () if studies else folders_without_settings(space):
        say(sentence)
    if not chosen:
        say("There is no study in data/ yet. Add one with `evalplatform add FILE --name NAME`.")
    if not chosen or StudyStore.every(space):  # or a first run would build an empty catalog first
        upkeep.refresh(space)
    known, reports = Unchanged(space), common.short_path(space.reports)
    due, answered, failures = [], {}, []
    for study in chosen:
        if force or not (summary := known.summary(study)):
            due.append(study)
            continue
        answered[study] = summary
        if label:
            _label(StudyStore(space, study), label)
        _show_result(_page(reports, study, label), study, summary, None, strict=strict)
    known.save()
    if due or definitions:
        from evalplatform.assets.launch import Launch, assets_never_run, run_studies

        common.mention_failed_plug_ins()
        launch = Launch(space, force, label, threads, scheduler, definitions)
        if definitions and (names := assets_never_run(launch)):
            say(
                f"warning: `run` leaves out {quote_list(names)}, since it runs only assets that "
                "follow a study's tables. Materialise the others in the UI."
            )
        for ended in run_studies(launch, due, [*answered] if definitions else ()):
            ledger = StudyStore(space, ended.study).ledger()
            if not ended.failure and ended.study in due and ledger["manifest"]:
                answered[ended.study] = summary = summary_of(ledger["manifest"])
                notices = ledger["attempts"][-1].get("notices", [])
                page = _page(reports, ended.study, label)
                _show_result(page, ended.study, summary, notices, strict=strict)
            for sentence in ended.team_warnings:
                say(f"warning: study {ended.study}: {sentence}")
            for failure in filter(None, (ended.failure, *ended.team_failures)):
                failures.append(Verdict(ended.study, error=failure))
                say(f"error: study {ended.study}: {failure}\n")
    if due or label:
        upkeep.refresh(space)
    for sentence in upkeep.known_damage(space).values():
        say(f"warning: {sentence}")
    if len(chosen) > 1:
        show(f"All reports: {reports}/index.html")
    if junit or markdown:
        ci_files.write_ci_files([*_verdicts(space, answered), *failures], junit, markdown)
    if failures:
        raise typer.Exit(common.FAILED)
    failed_checks = (check for summary in answered.values() for check in summary["failed_checks"])
    if strict and any(check["severity"] == "gate" for check in failed_checks):
        raise typer.Exit(common.GATE_FAILED)
