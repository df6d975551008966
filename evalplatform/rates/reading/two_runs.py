"""What `compare` assumes of two runs' files, where a study would have settings."""

import glob
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from evalplatform.errors import InputError, quote, quote_list, suggest
from evalplatform.harnesses.formats import TABLE
from evalplatform.harnesses.log import Log
from evalplatform.harnesses.repeats import system_folders
from evalplatform.inputs.headers import fold
from evalplatform.inputs.numbers import MISSING_SPELLINGS
from evalplatform.inputs.settings import Source
from evalplatform.inputs.sources import SourceFile
from evalplatform.inputs.studies import match_files
from evalplatform.inputs.truth import FALSE_WORDS, TRUE_WORDS, truth_of
from evalplatform.pipeline.proposal import Choice, fitting_headers
from evalplatform.rates.reading import guesses
from evalplatform.rates.reading.measures import as_number
from evalplatform.rates.reading.proposal import measure_settings, read_for_guessing, scored_values
from evalplatform.rates.settings import UNGROUPED

SIDE = "compared side"
OLD, NEW = "old", "new"
Lone = dict[str, str]
"""The side that has each measure which the other lacks."""
_FURTHER_TASK_HEADERS = ("id", "item_id", "example_id", "case_id", "test_id")
_BETTER_BY_NAME = {"score": "higher", "failure": "lower", "failed": "lower", "fail": "lower"}
_FLAGS = {
    "range": "Give the least and greatest score that it could have, as in --range 0 10.",
    "better": "Give --better higher or --better lower.",
    "failure": "Correct them, or map them in a study: make one with `evalplatform add`.",
}


def side_files(path: Path, side: str) -> list[SourceFile]:
    found = match_files(Path(), glob.escape(str(path)))
    if not found:
        raise InputError(str(path), "there is no data file here", "Check the path.")
    source = Source(path=path.as_posix())
    return [SourceFile(file.absolute(), file.as_posix(), source, {SIDE: side}) for file in found]


def logs_of(side: str, logs: Sequence[Log]) -> list[Log]:
    return [log for log in logs if log.table.file.labels[SIDE] == side]


def refuse_several_systems(path: Path, logs: Sequence[Log]) -> None:
    """Terminal-Bench's runs name no arm and repeat no id, so nothing else keeps them apart."""
    systems = set(system_folders([log for log in logs if log.format == "terminal-bench"]))
    if len(systems) > 1:
        names = quote_list(sorted(folder.name for folder in systems))
        cause = f"it seems to hold the runs of several systems: {names}"
        raise InputError(str(path), cause, "Give one, or rank them all with `evalplatform add`.")


def sides_as_arms(rows: pl.DataFrame) -> pl.DataFrame:
    """Where a side has several arms of its own, those become groups."""
    several = [
        pl.col(name).fill_null(UNGROUPED)
        for name in ("group", "arm")
        if (rows.group_by(SIDE).agg(pl.col(name).n_unique())[name] > 1).any()
    ]
    group = pl.concat_str(several, separator=", ") if several else pl.lit(UNGROUPED)
    return rows.with_columns(group=group, arm=SIDE)


def table_columns(logs: Sequence[Log], task: Sequence[str]) -> dict[str, Any]:
    """`[columns]`, from the plain tables' headers and `--task`."""
    named = {"task": list(task)} if task else {}
    tables = [log.table for log in logs if log.format == TABLE]
    if not tables:
        return named
    header = list({fold(name): name for table in tables for name in table.header}.values())
    columns, place = guesses.table_columns(header) | named, tables[0].file.name
    if isinstance(columns["task"], Choice):
        fitting = fitting_headers(header, [*guesses.HEADERS["task"], *_FURTHER_TASK_HEADERS])
        if len(fitting) != 1:
            cause = f"it isn't clear which column holds the task: {quote_list(header, 30)}"
            raise InputError(place, cause, "Name it with --task, alike in both runs.")
        columns["task"] = fitting[0]
    for name in [name for name, value in columns.items() if isinstance(value, Choice)]:
        if name == "error":
            cause = "more than one of its columns may say that an episode had an error"
            raise InputError(place, cause, 'Name the one that does "error".')
        # Each column that may be the arm or the group keeps rows apart, so none is pooled.
        columns[name] = fitting_headers(header, guesses.HEADERS[name])
    # Under its usual name, a column such as error may be in one run only.
    return {name: own for name, own in columns.items() if name == "task" or fold(str(own)) != name}


def _offered(logs: Sequence[Log], wanted: Sequence[str]) -> list[str]:
    names: list[str] = []
    for log in logs:
        header = log.table.header
        named = [name for name in wanted if fitting_headers(header, [name])]
        names += log.measures or [*named, *guesses.outcome_columns(header)]
    return names


def _measure_names(logs: Sequence[Log], wanted: Sequence[str]) -> tuple[list[str], Lone]:
    """Those to compare, and those that only one side has."""
    old, new = (_offered(logs_of(side, logs), wanted) for side in (OLD, NEW))
    in_both = {*map(fold, old)} & {*map(fold, new)}
    shared = list({fold(name): name for name in old if fold(name) in in_both}.values())
    if unknown := [name for name in wanted if fold(name) not in in_both]:
        cause = f"the runs don't both have {quote(unknown[0])}"
        known = shared or logs[0].table.header
        raise InputError("--measure", cause, suggest(unknown[0], known))
    if not old and not new:
        cause = (
            f"it isn't clear which column holds the outcome: {quote_list(logs[0].table.header, 30)}"
        )
        raise InputError(logs[0].table.file.name, cause, "Name it with --measure.")
    if not shared:
        cause = f"the runs have no measure in common: {quote_list(old)} against {quote_list(new)}"
        raise InputError("compare", cause, "Name a column that both have with --measure.")
    if wanted:
        return [name for name in shared if fold(name) in map(fold, wanted)], {}
    sides = ((OLD, old), (NEW, new))
    return shared, {name: side for side, own in sides for name in own if fold(name) not in in_both}


def _decided(
    name: str, setting: dict[str, Any], values: Sequence[str], flags: Mapping[str, Any]
) -> dict[str, Any]:
    """A measure's settings, with the choices that the flags or its name settle."""
    better = flags.get("better") or _BETTER_BY_NAME.get(fold(name))
    if "range" in flags or "type" in setting:
        # Partial credit counts as the harness gives it.
        own = {key: value for key, value in setting.items() if key in ("range", "better")}
        if "failure" in setting:
            own["better"] = setting["failure"]
        return own | {"type": "score"} | ({"better": better} if better else {}) | dict(flags)
    reduction = {key: flags[key] for key in ("reduce", "k") if key in flags}
    if "failure" in setting and all(truth_of(value) is not None for value in values):
        if not better:
            return {"better": setting["failure"]}
    elif "failure" in setting or "better" not in flags:
        return setting | reduction
    ones, zeros = [*TRUE_WORDS, "C"], [*FALSE_WORDS, "I"]  # with Inspect's letters
    worse, good = (ones, zeros) if better == "lower" else (zeros, ones)
    return {"failure": worse, "success": good} | reduction


def _own_flags(
    name: str, guessed: Mapping[str, Mapping[str, Any]], flags: Mapping[str, Any], *, named: bool
) -> dict[str, Any]:
    """A range or direction is for the measures that lack one; if none does, for those `named`."""
    own = dict(flags)
    for flag, keys in (("range", ("range",)), ("better", ("better", "failure"))):
        lacking = [
            other
            for other, setting in guessed.items()
            if any(isinstance(setting.get(key), Choice) for key in keys)
            and (flag == "range" or fold(other) not in _BETTER_BY_NAME)
        ]
        if lacking and name not in lacking:
            own.pop(flag, None)
        elif flag in flags and not lacking and not named and len(guessed) > 1:
            cause = f"it isn't clear which measure it is for: {quote_list(guessed)}"
            raise InputError(f"--{flag}", cause, "Name it with --measure.")
    return own


def measures_of(
    logs: Sequence[Log], columns: Mapping[str, Any], wanted: Sequence[str], flags: Mapping[str, Any]
) -> tuple[dict[str, Any], Lone]:
    """`[measures]`, and those that only one side has. `flags` has a measure's keys.

    One that both sides have is never left out: a gate must not pass without it.
    """
    names, lone = _measure_names(logs, wanted)
    rows = pl.concat(read_for_guessing(logs, columns, names), how="diagonal")
    guessed, measures = measure_settings(rows, names, logs), {}
    for name, setting in guessed.items():
        values = [
            v for v in scored_values(rows, name) if v.strip().casefold() not in MISSING_SPELLINGS
        ]
        own = _own_flags(name, guessed, flags, named=bool(wanted))
        measures[name] = _decided(name, setting, values, own)
        if key := next((k for k, v in measures[name].items() if isinstance(v, Choice)), None):
            others = " Or choose other measures with --measure." if len(names) > 1 else ""
            odd = [
                v
                for v in values
                if as_number(v, {}) is None and truth_of(v, of_attempt=True) is None
            ]
            cause = f"it isn't known what these values mean: {quote_list(odd or values, 6)}"
            raise InputError(f"the measure {quote(name)}", cause, _FLAGS[key] + others)
    return measures, lone
