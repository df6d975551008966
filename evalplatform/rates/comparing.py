"""Two runs against each other, from their files alone: what `evalplatform compare` computes."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from evalplatform.errors import InputError, quote_list
from evalplatform.harnesses.log import Log
from evalplatform.inputs.validation import validate
from evalplatform.rates.analysis.gates import Gatekeeper
from evalplatform.rates.analysis.scales import Scale
from evalplatform.rates.analysis.tallies import scales_of
from evalplatform.rates.in_memory import answer_logs
from evalplatform.rates.reading import guesses, two_runs
from evalplatform.rates.reading.logs import open_episodes
from evalplatform.rates.reading.two_runs import NEW, OLD, SIDE
from evalplatform.rates.report.answer import headline
from evalplatform.rates.report.summary import panels
from evalplatform.rates.settings import NEW_TASKS, CountedAs, Gate, RatesSettings, Scope
from evalplatform.rates.tables import RATE_RECONCILIATION
from evalplatform.reports.verdicts import GateResult, Verdict

# Shared code gives advice in terms of study.toml. Here the same things are flags.
_AS_FLAGS = (
    (r'\b(errors|absent) = "(failure|unresolved)" under \[missing\]', r"--\1 \2"),
    (r'reduce = "(pass.k)" and k = (\d+) in the measure "[^"]*"', r"--reduce '\1' --k \2"),
    (
        r"Give the benchmark's tasks in study\.toml.*",
        "Give the number of the benchmark's tasks, as in --tasks 500.",
    ),
    (r"(in study\.toml (?=with (columns|measures)\.))", ""),
    (r"(study\.toml, key )?columns\.(task|cluster|slice)s?\b", r"--\2"),
    (r"Name the right one with columns\.\w+", "Give both runs the same columns"),
    (
        r"(?s)(For partial credit, give|In study\.toml, add each).*",
        "Map them in a study: make one with `evalplatform add`.",
    ),
    (r"study\.toml, key tasks", "--tasks"),
    (r"measures\.[^ ]+\.column", "--measure"),
    (r"In study\.toml, give the measure the range.*", "Give its range, as in --range 0 10."),
    (r"If they differ, name what tells them apart.*", "Give each side the files of one run."),
    (r", or leave the row out with an \[\[exclude\]\] table", ", or remove the row"),
)


@dataclass(frozen=True, kw_only=True)
class Request:
    old: Path
    new: Path
    max_worse: float | None = None
    max_unresolved: float | None = None
    scope: Scope = NEW_TASKS
    errors: CountedAs = "unresolved"
    absent: CountedAs = "unresolved"
    measures: Sequence[str] = ()
    measure_settings: Mapping[str, Any] = field(default_factory=dict)
    """Any of `range`, `better`, `reduce` and `k`."""
    task_columns: Sequence[str] = ()
    cluster: str | None = None
    slices: Sequence[str] = ()
    tasks: int | None = None
    level: float = 0.95


def _gate(request: Request, measure: str, scale: Scale) -> Gate:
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
    return Gate(name=name, measure=measure, arm=NEW, baseline=OLD, **limits)


def _refuse_mixed_units(scales: Mapping[str, Scale]) -> None:
    """Half a mark out of ten would be 50 points of a failure rate."""
    by_width = {scale.width: name for name, scale in scales.items()}
    if len(by_width) > 1:
        cause = f"one limit can't serve {quote_list(by_width.values())}, as their ranges differ"
        raise InputError("--max-worse", cause, "Compare each by itself, with --measure.")


def _as_flag(key: str, value: str | None) -> str:
    return f"--{key.replace('_', '-')}" + (f" {value}" if value else "")


def _in_flags(text: str) -> str:
    for pattern, flag in _AS_FLAGS:
        text = re.sub(pattern, flag, text)
    return text


def _open(request: Request) -> tuple[list[Log], RatesSettings, list[str], two_runs.Lone]:
    sides = {OLD: request.old, NEW: request.new}
    files = [file for side, path in sides.items() for file in two_runs.side_files(path, side)]
    named = {"task": request.task_columns, "cluster": request.cluster, "slices": request.slices}
    document: dict[str, Any] = {
        "kind": "rates",
        "level": request.level,
        "scope": request.scope,
        "tasks": request.tasks,
        "arms": {"baseline": OLD},
        "missing": {"errors": request.errors, "absent": request.absent},
        "columns": {"keep": [SIDE]} | {key: value for key, value in named.items() if value},
    }
    for_opening = validate(RatesSettings, document, "compare")
    logs, notes = open_episodes(files, [*guesses.EXPECTED, *request.task_columns], for_opening)
    for side, path in sides.items():
        if not two_runs.logs_of(side, logs):
            cause = "it has a harness's totals, but no episodes"
            raise InputError(str(path), cause, "Give the files of episodes.")
        two_runs.refuse_several_systems(path, two_runs.logs_of(side, logs))
    columns = two_runs.table_columns(logs, request.task_columns)
    document["columns"] |= columns
    document["measures"], lone = two_runs.measures_of(
        logs, columns, request.measures, request.measure_settings
    )
    if request.scope == NEW_TASKS and not request.cluster:
        notes += two_runs.cluster_notes(logs, columns)
    if lone:
        notes.append(f"Not compared, as only one run has them: {quote_list(lone)}.")
    return logs, validate(RatesSettings, document, "compare"), notes, lone


def _compare(request: Request) -> Verdict:
    logs, settings, notes, lone = _open(request)
    outcome = answer_logs(logs, settings, two_runs.sides_as_arms)
    loaded, gates = outcome.loaded, []
    if request.max_worse is not None or request.max_unresolved is not None:
        keeper = Gatekeeper(outcome.stated, request.scope, spell=_as_flag, heeds_worst_case=True)
        scales = scales_of(loaded.facts)
        if request.max_worse:
            _refuse_mixed_units(scales)
        for measure, scale in scales.items():
            check = keeper.check(_gate(request, measure, scale))
            gates.append(GateResult(check.name, check.passed, check.message))
        # A suite that crashed before writing its log takes its measures with it.
        if lost := [name for name, side in lone.items() if side == OLD]:
            why = f"incomplete: it lacks {quote_list(lost)}. To pass without, use --measure."
            gates.append(GateResult("new has every measure of old", False, why))
    every = list(panels(outcome.scan, loaded.facts, request.scope))
    text = headline(every, outcome.scan(RATE_RECONCILIATION).collect(), in_full=True)
    notes += loaded.notes
    notes += [f"Left out {each.rows:,}: {each.reason}." for each in loaded.exclusions if each.rows]
    title = f"{request.new} (new) against {request.old} (old)"
    return Verdict(title, _in_flags(text), gates, list(dict.fromkeys(notes)))


def compare(request: Request) -> Verdict:
    try:
        return _compare(request)
    except InputError as error:
        place, cause, fix = map(_in_flags, (error.place, error.cause, error.fix))
        raise InputError(place, cause, fix) from error
