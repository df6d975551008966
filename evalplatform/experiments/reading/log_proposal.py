"""The plan that `evalplatform add` drafts for harnesses' logs."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from evalplatform.errors import InputError, quote_list
from evalplatform.experiments.reading.logs import ATTEMPT, as_runs
from evalplatform.harnesses.arms import file_arms
from evalplatform.harnesses.formats import CONTRACT, TABLE
from evalplatform.harnesses.log import Wanted
from evalplatform.harnesses.recognition import format_of, open_logs
from evalplatform.harnesses.usage import USAGE_UNITS
from evalplatform.inputs.directions import Better
from evalplatform.inputs.numbers import ROW
from evalplatform.inputs.rows import concat_rows
from evalplatform.inputs.sources import SourceFile
from evalplatform.inputs.tables import TableFile
from evalplatform.pipeline.proposal import Choice, Match, Proposal
from evalplatform.reports.wording import count

MISSING = Choice(
    'some values are missing: "exclude" leaves those runs out, and "failure" counts them as the '
    "worst value"
)
_ADVISORY = Choice('"advisory" if this is a routine check, not a study to publish', "advisory")
_USUAL_USAGE = ("total_tokens", "cost", "seconds")


def _cells(table: TableFile) -> pl.DataFrame:
    return table.read(text={name: name for name in table.header if name != ROW})


def _baseline(conditions: Sequence[str]) -> Choice:
    return Choice(f"the one that the others are compared with, one of {quote_list(conditions)}")


def _score_outcome(name: str, cells: pl.Series, better: Better | None) -> dict[str, Any] | None:
    numbers = cells.drop_nulls().cast(pl.Float64, strict=False)
    if numbers.is_empty() or numbers.has_nulls():
        return None
    outcome: dict[str, Any] = {"name": name, "type": "binary"}
    if not numbers.is_in([0.0, 1.0]).all():
        outcome["type"] = "continuous"
        outcome |= {"range": [0, 1]} if numbers.is_between(0, 1).all() else {}
    outcome["better"] = better or Choice(f'whether a "higher" or a "lower" {name} is better')
    return outcome | ({"missing": MISSING} if cells.has_nulls() else {})


def _usage_outcome(name: str, cells: pl.Series) -> dict[str, Any]:
    outcome: dict[str, Any] = {"name": name, "type": "continuous", "better": "lower"}
    outcome["measured_in"] = USAGE_UNITS[name]
    return outcome | ({"missing": "exclude"} if cells.has_nulls() else {})


def _for_logs(files: Sequence[SourceFile]) -> Proposal:
    logs, _ = open_logs(files, (), Wanted(task_count=0, as_runs=True))
    frames = [_cells(as_runs(log)) for log in logs]
    if odd := [log for log, frame in zip(logs, frames, strict=True) if "task" not in frame]:
        cause = 'it is a table without a column "task", among harness logs'
        raise InputError(odd[0].table.file.name, cause, "Add the logs and the table apart.")
    in_all = set.intersection(*(set(frame.columns) for frame in frames))
    lacking = {name: pl.lit(None, pl.String) for name in ("group", "arm")}
    frames = [f.with_columns(**{n: v for n, v in lacking.items() if n not in f}) for f in frames]
    settings: dict[str, Any] = {"files": [file.name for file in files]}
    if len(logs) > 1 and (arms := file_arms(logs, frames)):
        frames = [f.with_columns(arm=pl.lit(arm)) for f, arm in zip(frames, arms, strict=True)]
        names = [log.table.file.name for log in logs]
        pairs = zip(names, arms, strict=True)
        settings = {"sources": [{"path": name, "labels": {"arm": arm}} for name, arm in pairs]}
    rows = concat_rows(frames)
    conditions = rows["arm"].drop_nulls().unique().sort().to_list()
    unit = ["group", "task"] if rows["group"].n_unique() > 1 else ["task"]
    design: dict[str, Any] = {"unit": unit if len(unit) > 1 else unit[0]}
    design |= {"condition": "arm", "paired": True} if len(conditions) > 1 else {}
    if rows.select(*unit, "arm").is_duplicated().any():
        design["repetition"] = ATTEMPT
    ways = {log.header_of(name): better for log in logs for name, better in log.measures.items()}
    scores = [_score_outcome(n, rows[n], better) for n, better in ways.items() if n in in_all]
    used = [n for n in _USUAL_USAGE if n in in_all and rows[n].is_not_null().any()]
    outcomes = [*filter(None, scores), *(_usage_outcome(name, rows[name]) for name in used)]
    settings |= {"quality_gates": _ADVISORY, "design": design, "outcomes": outcomes}
    if len(conditions) > 1:
        b = _baseline(conditions)
        settings["contrasts"] = [{"outcome": own["name"], "a": "*", "b": b} for own in outcomes]
    understood = [
        f"format: {', '.join(dict.fromkeys(log.format for log in logs))}",
        f"{count(rows.height, 'run')} of {count(rows.n_unique(unit), 'task')}",
        f"conditions: {quote_list(conditions) or 'one'}",
        f"outcomes: {quote_list(own['name'] for own in outcomes)}",
    ]
    # Unless the user asks for this kind, a harness's log is a rates study.
    return Proposal(settings, understood, Match.POSSIBLE)


def propose_for_logs(files: Sequence[SourceFile]) -> Proposal | None:
    """None for plain tables."""
    if any(format_of(file) not in (TABLE, CONTRACT) for file in files):
        return _for_logs(files)
    return None
