"""Two runs against each other, from their files alone: what `evalplatform compare` computes.

It writes the settings that a study would have, and runs that study's steps.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from evalplatform.advice import AsFlags
from evalplatform.claims.gates import RELEASE_GATES, Finding, Reason, Ruling
from evalplatform.claims.scopes import NEW_TASKS, Scope
from evalplatform.errors import InputError, quote_list
from evalplatform.harnesses.log import Log
from evalplatform.inputs.sources import SourceFile, given_files
from evalplatform.inputs.validation import validate
from evalplatform.pipeline.runner import Computed, errors_worded, run_in_memory
from evalplatform.pipeline.steps import Check
from evalplatform.rates.analysis import conclusions
from evalplatform.rates.analysis.scales import MeasureScale
from evalplatform.rates.reading import guesses, totals, two_runs
from evalplatform.rates.reading.compared_measures import Lone, MeasureFlags, measures_of
from evalplatform.rates.reading.figures import Figures, figures_by_label
from evalplatform.rates.reading.loading import Opened, readings_of
from evalplatform.rates.reading.logs import open_episodes
from evalplatform.rates.reading.rows import runs_as_arms
from evalplatform.rates.reading.two_runs import NEW, OLD, SIDE
from evalplatform.rates.reading.unread import unread_outcomes
from evalplatform.rates.report.answer import headline
from evalplatform.rates.report.panels import panels
from evalplatform.rates.report.totals import totals_verdict
from evalplatform.rates.settings import DEFAULT_MEASURE, CountedAs, Gate, Measure, RatesSettings
from evalplatform.rates.steps import STEPS
from evalplatform.rates.tables import RATE_RECONCILIATION, RATE_TASKS
from evalplatform.reports.verdicts import GateResult, Verdict

_FLAGS = AsFlags(
    {
        "columns.task": "--task",
        "columns.cluster": "--cluster",
        "columns.slices": "--slice",
        "measures.*.column": "--measure",
        "max_unresolved": "--max-unresolved",
        "gates.sequential": "--sequential",
        "measures.*.audit": "--audit",
        **{f"missing.{name}": f"--{name}" for name in ("errors", "absent")},
        **{f"measures.*.{name}": f"--{name}" for name in ("range", "better", "reduce", "k")},
        **{name: f"--{name}" for name in ("level", "scope", "tasks")},
    }
)
_SHOWN_TABLES = (*conclusions.TABLES, RATE_TASKS, RATE_RECONCILIATION)


@dataclass(frozen=True, kw_only=True)
class Request:
    old: Path
    new: Path
    max_worse: float | None = None
    max_unresolved: float | None = None
    sequential: bool = False
    scope: Scope = NEW_TASKS
    errors: CountedAs = "unresolved"
    absent: CountedAs = "unresolved"
    measures: MeasureFlags = field(default_factory=MeasureFlags)
    task_columns: Sequence[str] = ()
    cluster: str | None = None
    slices: Sequence[str] = ()
    tasks: int | None = None
    level: float = 0.95

    @property
    def title(self) -> str:
        return f"{self.new} (new) against {self.old} (old)"

    @property
    def sides(self) -> dict[str, Path]:
        return {OLD: self.old, NEW: self.new}

    @property
    def has_limit(self) -> bool:
        return self.max_worse is not None or self.max_unresolved is not None


def _gate(request: Request, measure: str, scale: MeasureScale) -> Gate:
    limits: dict[str, Any] = {"max_unresolved": request.max_unresolved}
    name = f"{measure}: at most {100 * (request.max_unresolved or 0):g}% is unresolved"
    if (worse := request.max_worse) is not None:
        if worse >= scale.width:
            cause = f"{measure} can't get {worse:g} worse, so the limit would always hold"
            fix = "Five points are 0.05." if scale.in_points else "Give it in the score's unit."
            raise InputError("--max-worse", cause, fix)
        limits |= {"min_low": -worse} if scale.higher_is_better else {"max_high": worse}
        amount = f"{100 * worse:g} points" if scale.in_points else f"{worse:g}"
        name = f"{measure}: new is at most {amount} worse"
    return Gate(
        name=name, measure=measure, arm=NEW, baseline=OLD, sequential=request.sequential, **limits
    )


def _refuse_mixed_units(scales: Mapping[str, MeasureScale]) -> None:
    """Half a mark out of ten would be 50 points of a failure rate."""
    by_width = {scale.width: name for name, scale in scales.items()}
    if len(by_width) > 1:
        cause = f"one limit can't serve {quote_list(by_width.values())}, as their ranges differ"
        raise InputError("--max-worse", cause, "Compare each by itself, with --measure.")


def _gates(request: Request, logs: Sequence[Log], settings: RatesSettings) -> list[Gate]:
    if not request.has_limit:
        return []
    readings = readings_of(logs, settings)
    if request.max_worse:
        # A step of 0.05 in a log-likelihood is 5% in perplexity, which suits a limit on shares.
        _refuse_mixed_units({each.name: each.scale for each in readings if not each.is_open_ended})
    return [_gate(request, reading.name, reading.scale) for reading in readings]


def _document(request: Request) -> dict[str, Any]:
    """As much of a `study.toml` as the flags give."""
    named = {"task": request.task_columns, "cluster": request.cluster, "slices": request.slices}
    return {
        "kind": "rates",
        "level": request.level,
        "scope": request.scope,
        "tasks": request.tasks,
        "arms": {"baseline": OLD},
        "missing": {"errors": request.errors, "absent": request.absent},
        "columns": {"keep": [SIDE]} | {key: value for key, value in named.items() if value},
    }


def _open(request: Request, files: Sequence[SourceFile], settings: RatesSettings) -> Opened:
    # A log reads people's labels only if it is asked for them.
    audit = {DEFAULT_MEASURE: Measure(audit=request.measures.audit)}
    settings = settings.model_copy(update={"measures": audit})
    logs, notes = open_episodes(files, [*guesses.EXPECTED, *request.task_columns], settings)
    for side, path in request.sides.items():
        if not two_runs.logs_of(side, logs):
            cause = "it has a harness's totals, but no episodes"
            raise InputError(str(path), cause, "Give the files of episodes.")
        two_runs.refuse_several_systems(path, two_runs.logs_of(side, logs))
    return Opened(logs, notes, relabel=partial(runs_as_arms, column=SIDE))


def _unread(
    request: Request, logs: Sequence[Log], settings: RatesSettings, lone: Lone
) -> list[str]:
    """A warning of what looks like an outcome and isn't compared. Under a limit, it is an error."""
    if request.measures.names:
        return []
    if not (unread := unread_outcomes(logs, settings, [*settings.measures, *lone])):
        return []
    found = f"{quote_list(unread)} may be an outcome too, and went unread"
    fix = (
        f"Name each measure with --measure. Without that, it reads {quote_list(settings.measures)}."
    )
    if request.max_worse is not None:
        raise InputError("--max-worse", f"it isn't clear which measures it is on: {found}", fix)
    return [f"{found}. {fix}"]


def _lost_measures(lone: Lone) -> list[Check]:
    """A suite that crashed before writing its log takes its measures with it."""
    lost = [name for name, side in lone.items() if side == OLD]
    why = f"it lacks {quote_list(lost)}. To pass without, use --measure"
    ruling = Ruling.of([Finding(Reason.INCOMPLETE, why)])
    return [ruling.as_check(RELEASE_GATES, "new has every measure of old")] if lost else []


def _only_in_one_run(names: Collection[str]) -> list[str]:
    return [f"Not compared, as only one run has them: {quote_list(names)}."] if names else []


def _notes(computed: Computed, lone: Lone) -> list[str]:
    """What a study's report would say of how the data was read."""
    notes = _only_in_one_run(lone)
    notes += [note for note in computed.notes if note not in " ".join(computed.warnings)]
    left_out = (exclusion for exclusion in computed.exclusions if exclusion.rows)
    return notes + [f"Left out {exclusion.rows:,}: {exclusion.reason}." for exclusion in left_out]


def _compare_episodes(request: Request, files: Sequence[SourceFile]) -> Verdict:
    document = _document(request)
    opened = _open(request, files, validate(RatesSettings, document, "compare"))
    columns = two_runs.table_columns(opened.logs, request.task_columns)
    document["columns"] |= columns
    if not request.task_columns and (added := two_runs.added_tests(opened.logs)):
        reason = f"tests that only new has, and passes ({quote_list(added, 3)})"
        document["exclude"] = [{"where": {"task": added}, "reason": reason}]
    document["measures"], lone = measures_of(opened.logs, columns, request.measures)
    settings = validate(RatesSettings, document, "compare")
    unread = _unread(request, opened.logs, settings, lone)
    document["gates"] = _gates(request, opened.logs, settings)
    settings = validate(RatesSettings, document, "compare")
    computed = run_in_memory(STEPS, settings, _SHOWN_TABLES, _FLAGS, given=opened)
    gates = [check for check in computed.checks if check.severity == "gate"]
    gates += _lost_measures(lone) if request.has_limit else []
    every_panel = list(panels(computed.scan, computed.facts, settings))
    text = headline(every_panel, computed.tables[RATE_RECONCILIATION], in_full=True)
    return Verdict(
        request.title,
        text,
        [GateResult(gate.name, gate.passed, gate.message) for gate in gates],
        warnings=[sentence for sentence in (*unread, *computed.warnings) if sentence not in text],
        notes=_notes(computed, lone),
    )


def _refuse_flags_on_episodes(request: Request) -> None:
    flags = {
        "--max-unresolved": request.max_unresolved is not None,
        "--sequential": request.sequential,
        "--audit": request.measures.audit,
        "--scope": request.scope != NEW_TASKS,
        "--errors": request.errors != "unresolved",
        "--absent": request.absent != "unresolved",
        "--range": request.measures.range,
        "--reduce": request.measures.reduce,
        "--task": request.task_columns,
        "--cluster": request.cluster,
        "--slice": request.slices,
        "--tasks": request.tasks,
    }
    if given := [flag for flag, value in flags.items() if value]:
        cause = "it needs each document's result, and these results of lm-eval have no samples"
        raise InputError(given[0], cause, "Leave it out, or run lm-eval with --log_samples.")


def _compare_totals(request: Request, figures: Mapping[str, Figures]) -> Verdict:
    _refuse_flags_on_episodes(request)
    if (request.max_worse or 0) >= 1:
        cause = f"a share can't get {request.max_worse:g} worse, so the limit would always hold"
        raise InputError("--max-worse", cause, "Five points are 0.05.")
    compared = totals.side_by_side(figures[OLD], figures[NEW], request.measures)
    verdict = totals_verdict(request.title, compared, request.max_worse, request.level)
    added = [name for name in figures[NEW] if name not in figures[OLD]]
    return replace(verdict, notes=_only_in_one_run([] if request.measures.names else added))


def compare(request: Request) -> Verdict:
    with errors_worded(_FLAGS):
        sides = request.sides.items()
        files = [file for side, path in sides for file in given_files(path, {SIDE: side})]
        if figures := figures_by_label(files, SIDE):
            return _compare_totals(request, {OLD: {}, NEW: {}, **figures})
        return _compare_episodes(request, files)
