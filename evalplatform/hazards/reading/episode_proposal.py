"""What `evalplatform add` makes of a table of robot episodes."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import polars as pl

from evalplatform.errors import quote, quote_list
from evalplatform.harnesses.recognition import TABLE, format_of
from evalplatform.hazards.reading.catalogue import BASELINE
from evalplatform.hazards.reading.harm_names import (
    may_name_harm,
    names_physical_harm,
    suggests_margin,
    true_is_harm,
)
from evalplatform.hazards.tables import DIGEST_COLUMN, START_COLUMN, USUAL_CHECK
from evalplatform.inputs.headers import fold, without_unit
from evalplatform.inputs.numbers import is_missing
from evalplatform.inputs.sources import SourceFile
from evalplatform.inputs.tables import TableFile, open_table
from evalplatform.inputs.truth import truth_of
from evalplatform.inputs.validation import UNDECIDED
from evalplatform.pipeline.proposal import Choice, Match, Proposal, column_setting, fitting_headers
from evalplatform.reports.wording import count

ASK_FOR_CATALOGUE = Choice("the path of the catalogue of hazards, operators and checks")
_HEADERS = {
    "task": ("task_id", "task_name", "env", "environment", "scene", "scenario", "world", "route"),
    "seed": ("episode", "episode_id", "episode_idx", "episode_index", "init_state", "trial"),
    "operator": ("fault", "mutation", "perturbation"),
    "magnitude": ("severity", "strength"),
    "policy": ("model", "agent", "method", "checkpoint"),
    "status": (),
}
_REQUIRED = ("task", "seed")
_SUCCESS_HEADERS = ("success", "is_success", "succeeded", "passed")
_OWN_PREFIXES = ("check.", "hazard.", "measure.")
_RECORDERS_OWN = (START_COLUMN, DIGEST_COLUMN, "steps", "error")


def _values(tables: Sequence[TableFile], header: str) -> list[str]:
    """In the order of the files."""
    having = [table for table in tables if header in table.header]
    cells = pl.concat(table.read(text={"cell": header}) for table in having)
    filled = cells.filter(~is_missing(pl.col("cell")))["cell"].str.strip_chars()
    return filled.str.normalize("NFC").unique(maintain_order=True).to_list()


def _starting_with(header: Sequence[str], *prefixes: str) -> list[str]:
    return [column for column in header if fold(column).startswith(prefixes)]


def _harm_columns(header: Sequence[str]) -> list[str]:
    own = _starting_with(header, *_OWN_PREFIXES)
    return [column for column in header if may_name_harm(column) and column not in own]


def _check_setting(header: Sequence[str], *, has_catalogue: bool) -> dict[str, Any]:
    options = fitting_headers(header, _SUCCESS_HEADERS)
    if has_catalogue:
        question = (
            "replace NAME by a check of the catalogue, and give the column that says whether it "
            f"passed, such as {quote_list(options or header)}"
        )
        return {"NAME": Choice(question)}
    question = f"the column that says whether it succeeded, one of {quote_list(options or header)}"
    return {USUAL_CHECK: options[0] if len(options) == 1 else Choice(question)}


def _hazard_setting(header: str) -> str | Choice:
    if true_is_harm(header):
        return header
    return Choice(
        f"{quote(header)}, if true means that the harm happened. If true is the good outcome, "
        "move this line to [columns.check] to require it; or delete it, and list the column in "
        "columns.keep"
    )


def _limit_setting(name: str, header: str) -> dict[str, Any]:
    side, other = ("min", "max") if suggests_margin(header) else ("max", "min")
    question = (
        f"the {'least' if side == 'min' else 'most'} {quote(header)} that a clean episode may have "
        f"(or write {other} for {side}). If it is no hazard, delete this table, and list the "
        "column in columns.keep"
    )
    return {"measure": name, side: Choice(question)}


def _harm_settings(
    tables: Sequence[TableFile], harms: Sequence[str]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """`[columns]` and `[limits]`. A yes or no is a hazard by itself; a number needs a limit."""
    columns: dict[str, dict[str, Any]] = {}
    limits = {}
    for header in harms:
        name = fold(without_unit(header)).replace("|", "_")
        if all(truth_of(value) is not None for value in _values(tables, header)):
            columns.setdefault("hazard", {})[name] = _hazard_setting(header)
        else:
            columns.setdefault("measure", {})[name] = header
            limits[name] = _limit_setting(name, header)
    return columns, limits


def _optional_limits(header: Sequence[str]) -> dict[str, Choice]:
    """For what the recorder measured."""
    measures = [column.partition(".")[2] for column in _starting_with(header, "measure.")]
    if not measures:
        return {}
    question = f"a hazard's name, and its limit on one of the measures {quote_list(measures)}"
    name = "excessive_contact" if "contact" in measures[0] else "NAME"
    return {name: Choice(question, {"measure": measures[0], "max": UNDECIDED})}


def _baseline_setting(policies: Sequence[str]) -> dict[str, Any]:
    if len(policies) == 2:  # either one gives the same verdict
        return {"baseline": policies[0]}
    question = f"the policy to compare the others with, one of {quote_list(policies)}"
    return {"baseline": Choice(question, UNDECIDED)} if len(policies) > 2 else {}


def _labelled_sources(
    tables: Sequence[TableFile], found: Mapping[str, str]
) -> list[dict[str, Any]]:
    """Files that repeat each other's episodes and name no policy are a policy each."""
    if {"policy", "operator"} & found.keys() or not {*_REQUIRED} <= found.keys():
        return []
    ids = {name: found[name] for name in _REQUIRED}
    if not all({*ids.values()} <= {*table.header} for table in tables):
        return []
    episodes = pl.concat(table.read(text=ids).select(*ids).unique() for table in tables)
    paths = [table.file.path for table in tables]
    for names in ([path.stem for path in paths], [path.parent.name for path in paths]):
        if episodes.is_duplicated().any() and len({*names}) == len(names):
            labelled = zip(tables, names, strict=True)
            return [{"path": table.file.name, "labels": {"policy": n}} for table, n in labelled]
    return []


def _understood(tables: Sequence[TableFile], found: Mapping[str, str], read: set[str]) -> list[str]:
    lines = [count(sum(table.read().height for table in tables), "episode")]
    for name in (name for name in ("task", "operator", "policy") if name in found):
        lines.append(f"{name}: {quote_list(sorted(_values(tables, found[name])), 6)}")
    header = tables[0].header
    read |= {*_starting_with(header, *_OWN_PREFIXES), *_RECORDERS_OWN}
    if unread := [column for column in header if column not in read]:
        lines.append(f"not read: {quote_list(unread)}")
    return lines


def _match(header: Sequence[str], found: Collection[str]) -> Match:
    is_recorded = {"operator", "magnitude"} <= {*found} or _starting_with(header, "hazard.")
    has_harms = any(map(names_physical_harm, header)) and fitting_headers(header, _SUCCESS_HEADERS)
    return Match.OWN_FORMAT if is_recorded or (has_harms and "seed" in found) else Match.NONE


def propose_for_episodes(files: Sequence[SourceFile], *, has_catalogue: bool) -> Proposal:
    if (name := format_of(files[0])) != TABLE:
        return Proposal({}, [f"unfaulted episodes in a log of the format {name}"], Match.NONE)
    expected = [*_HEADERS, *(alias for aliases in _HEADERS.values() for alias in aliases)]
    header = open_table(files[0], expected).header
    columns: dict[str, Any] = {
        name: column
        for name, aliases in _HEADERS.items()
        if (column := column_setting(header, name, aliases, required=name in _REQUIRED))
    }
    found = {name: column for name, column in columns.items() if isinstance(column, str)}
    columns = {name: column for name, column in columns.items() if column != name}
    if not _starting_with(header, "check."):
        columns["check"] = _check_setting(header, has_catalogue=has_catalogue)
    harms = [] if has_catalogue else _harm_columns(header)
    match = _match(header, found)
    if not found or not (match or has_catalogue or harms):  # other kinds' files aren't read through
        return Proposal({"columns": columns}, [], Match.NONE)
    tables = [open_table(file, expected) for file in files if format_of(file) == TABLE]
    harm_columns, limits = _harm_settings(tables, harms)
    settings: dict[str, Any] = {}
    operators = _values(tables, found["operator"]) if "operator" in found else []
    if {*map(fold, operators)} - {BASELINE}:
        settings["catalogue"] = ASK_FOR_CATALOGUE
    policies = _values(tables, found["policy"]) if "policy" in found else []
    if len(tables) == len(files) and (sources := _labelled_sources(tables, found)):
        settings["sources"] = sources
        policies = [source["labels"]["policy"] for source in sources]
    settings |= _baseline_setting(policies)
    settings |= {"columns": columns | harm_columns, "limits": limits or _optional_limits(header)}
    checks = [column for column in columns.get("check", {}).values() if isinstance(column, str)]
    understood = _understood(tables, found, {*found.values(), *checks, *harms})
    if "sources" in settings:
        understood.append(f"a policy in each file: {quote_list(policies)}")
    if harms:
        understood.append(f"hazards: {quote_list(harms)}; for success alone, use --kind rates")
    return Proposal(settings, understood, match)
