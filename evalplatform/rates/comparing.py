"""Two runs against each other, from their files alone: what `evalplatform compare` computes."""

import glob
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from evalplatform.errors import InputError, quote, quote_list, suggest
from evalplatform.harnesses.formats import TABLE
from evalplatform.harnesses.log import Log
from evalplatform.inputs.settings import Source
from evalplatform.inputs.sources import SourceFile
from evalplatform.inputs.studies import match_files
from evalplatform.inputs.validation import validate
from evalplatform.pipeline.proposal import Choice
from evalplatform.pipeline.schema import Table
from evalplatform.rates import tables
from evalplatform.rates.analysis.claims import Question
from evalplatform.rates.analysis.conclusions import conclude
from evalplatform.rates.analysis.gates import Gatekeeper
from evalplatform.rates.analysis.scales import Scale
from evalplatform.rates.analysis.tallies import scales_of, sheets_of, tally
from evalplatform.rates.reading import guesses
from evalplatform.rates.reading.loading import load_logs
from evalplatform.rates.reading.logs import open_episodes
from evalplatform.rates.reading.proposal import measure_settings, read_for_guessing
from evalplatform.rates.report.answer import headline
from evalplatform.rates.report.summary import panels
from evalplatform.rates.settings import NEW_TASKS, UNGROUPED, CountedAs, Gate, RatesSettings, Scope
from evalplatform.reports.verdicts import GateResult, Verdict

_SIDE = "compared side"
_USE_A_STUDY = "That needs a study's settings: make one with `evalplatform add`."


@dataclass(frozen=True)
class Request:
    old: Path
    new: Path
    max_worse: float | None = None
    max_unresolved: float | None = None
    scope: Scope = NEW_TASKS
    errors: CountedAs = "unresolved"
    absent: CountedAs = "unresolved"
    measures: Sequence[str] = ()
    cluster: str | None = None
    slices: Sequence[str] = ()
    tasks: int | None = None
    level: float = 0.95


def _files(path: Path, side: str) -> list[SourceFile]:
    found = match_files(Path(), glob.escape(str(path)))
    if not found:
        raise InputError(str(path), "there is no data file here", "Check the path.")
    source = Source(path=str(path).replace(os.sep, "/"))
    return [SourceFile(file.absolute(), file.as_posix(), source, {_SIDE: side}) for file in found]


def _by_side(rows: pl.DataFrame) -> pl.DataFrame:
    """The sides become the arms. Where a side has several arms of its own, those are groups."""
    several = [
        pl.col(name).fill_null(UNGROUPED)
        for name in ("group", "arm")
        if (rows.group_by(_SIDE).agg(pl.col(name).n_unique())[name] > 1).any()
    ]
    group = pl.concat_str(several, separator=", ") if several else pl.lit(UNGROUPED)
    return rows.with_columns(group=group, arm=_SIDE)


def _table_columns(logs: Sequence[Log]) -> dict[str, Any]:
    plain = [log for log in logs if log.format == TABLE]
    if not plain:
        return {}
    columns = guesses.table_columns(plain[0].table.header)
    for name, value in columns.items():
        if isinstance(value, Choice):
            found = quote_list(plain[0].table.header, 30)
            cause = f"it isn't clear which column holds the {name}: {found}"
            raise InputError(plain[0].table.file.name, cause, f"Name that column {quote(name)}.")
    return columns


def _measures(
    logs: Sequence[Log], columns: dict[str, Any], wanted: Sequence[str]
) -> tuple[dict[str, Any], list[str]]:
    """The settings of the measures that both sides have, and notes on those that are left out."""
    old, new = (
        dict.fromkeys(
            name
            for log in logs
            if log.table.file.labels[_SIDE] == side
            for name in log.measures
            or [
                *guesses.outcome_columns(log.table.header),
                *(n for n in wanted if n in log.table.header),
            ]
        )
        for side in ("old", "new")
    )
    shared = [name for name in old if name in new]
    if unknown := [name for name in wanted if name not in shared]:
        raise InputError(
            "--measure",
            f"the runs don't both have {quote(unknown[0])}",
            suggest(unknown[0], shared),
        )
    if not shared:
        cause = f"the runs have no measure in common: {quote_list(old)} against {quote_list(new)}"
        raise InputError("compare", cause, "Name a column that both have with --measure.")
    names = list(dict.fromkeys(wanted)) or shared
    rows = pl.concat(read_for_guessing(logs, columns, names), how="diagonal")
    measures: dict[str, Any] = {}
    notes = []
    if not wanted and (lone := [name for name in old | new if name not in shared]):
        notes.append(f"Not compared, as only one run has them: {quote_list(lone)}.")
    for name, setting in measure_settings(rows, names, logs).items():
        if isinstance(setting.get("type"), Choice):
            setting["type"] = "score"  # partial credit, as the harness gives it
        if choice := next((v for v in setting.values() if isinstance(v, Choice)), None):
            notes.append(
                f"{quote(name)} is not compared, for want of {choice.question}. {_USE_A_STUDY}"
            )
            if wanted or (not measures and name == names[-1]):
                raise InputError(
                    f"the measure {quote(name)}", f"it needs {choice.question}", _USE_A_STUDY
                )
        else:
            measures[name] = setting
    return measures, notes


def _gate(request: Request, measure: str, scale: Scale) -> Gate:
    limits: dict[str, Any] = {"max_unresolved": request.max_unresolved}
    name = f"{measure}: at most {100 * (request.max_unresolved or 0):g}% is unresolved"
    if (worse := request.max_worse) is not None:
        limits |= {"min_low": -worse} if scale.higher_is_better else {"max_high": worse}
        amount = f"{100 * worse:g} points" if scale.in_points else f"{worse:g}"
        name = f"{measure}: new is at most {amount} worse"
    return Gate(name=name, measure=measure, arm="new", baseline="old", **limits)


def _as_flag(key: str, value: str) -> str:
    return f"--{key.replace('_', '-')} {value.strip(chr(34))}"


def _in_flags(text: str) -> str:
    """Advice that names a study's setting, as the flag that does the same here."""
    for key in ("errors", "absent"):
        for value in ("failure", "unresolved"):
            text = text.replace(f'{key} = "{value}" under [missing]', _as_flag(key, value))
    return text.replace("use reduce = ", "make a study, with reduce = ")


def compare(request: Request) -> Verdict:
    files = [*_files(request.old, "old"), *_files(request.new, "new")]
    grouping: dict[str, Any] = {"keep": [_SIDE], "slices": list(request.slices)}
    document: dict[str, Any] = {
        "kind": "rates",
        "level": request.level,
        "scope": request.scope,
        "tasks": request.tasks,
        "arms": {"baseline": "old"},
        "missing": {"errors": request.errors, "absent": request.absent},
        "columns": grouping | ({"cluster": request.cluster} if request.cluster else {}),
    }
    logs, notes = open_episodes(
        files, guesses.EXPECTED, validate(RatesSettings, document, "compare")
    )
    for side, path in (("old", request.old), ("new", request.new)):
        if all(log.table.file.labels[_SIDE] != side for log in logs):
            raise InputError(
                str(path),
                "it has a harness's totals, but no episodes",
                "Give the files of episodes.",
            )
    columns = _table_columns(logs)
    document["columns"] |= columns
    document["measures"], left_out = _measures(logs, columns, request.measures)
    settings = validate(RatesSettings, document, "compare")
    loaded = load_logs(logs, settings, relabel=_by_side)
    frames: dict[Table, pl.LazyFrame] = dict(loaded.tables)
    frames |= {
        t: rows.lazy() for t, rows in tally(frames.__getitem__, loaded.facts, settings).items()
    }
    found = conclude(
        sheets_of(frames.__getitem__, loaded.facts), Question(request.level, request.scope, "old")
    )
    frames |= {table: rows.lazy() for table, rows in found.tables.items()}
    gates = []
    if request.max_worse is not None or request.max_unresolved is not None:
        keeper = Gatekeeper(found.stated, request.scope, spell=_as_flag)
        checks = (
            keeper.check(_gate(request, *measure)) for measure in scales_of(loaded.facts).items()
        )
        gates = [GateResult(check.name, check.passed, check.message) for check in checks]
    every = list(panels(frames.__getitem__, loaded.facts, request.scope))
    text = headline(every, frames[tables.RATE_RECONCILIATION].collect(), in_full=True)
    notes += [*left_out, *loaded.notes]
    notes += [f"Left out {each.rows:,}: {each.reason}." for each in loaded.exclusions if each.rows]
    title = f"{request.new} (new) against {request.old} (old)"
    return Verdict(title, _in_flags(text), gates, list(dict.fromkeys(notes)))
