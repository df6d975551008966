"""A kind of study, and finding the kinds: the built-in packages, and installed plug-ins."""

import hashlib
import importlib
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Generic

from evalplatform.errors import InputError, quote, quote_list, suggest
from evalplatform.inputs.sources import SourceFile
from evalplatform.pipeline.comparison import OracleResult
from evalplatform.pipeline.proposal import Proposal
from evalplatform.pipeline.release import BUILT_IN_KINDS, plug_in_entries
from evalplatform.pipeline.schema import Table, View
from evalplatform.pipeline.steps import Results, Settings, Step
from evalplatform.reports.blocks import Report

KIND_NAMES = BUILT_IN_KINDS


@dataclass(frozen=True)
class Kind(Generic[Settings]):
    """A kind of study: its settings, the steps that compute its tables, and its report."""

    name: str
    settings: type[Settings]
    steps: tuple[Step[Settings], ...]
    """In an order in which they can run."""
    report: Callable[[Results[Settings]], Report]
    propose: Callable[[Sequence[SourceFile]], Proposal | None] | None = None
    """For `add`: settings for these files, or None if they can't be of this kind."""
    oracle: Callable[[], OracleResult] | None = None
    """For `verify`: compares production, an independent calculation and pinned fixtures."""
    views: tuple[View, ...] = ()
    companions: Callable[[Path], Sequence[Path]] = lambda _: ()
    """Files that are read along with a source file, so that editing them counts as a change."""

    @property
    def tables(self) -> tuple[Table, ...]:
        return tuple(table for step in self.steps for table in step.writes)

    @property
    def shape(self) -> str:
        """Results of another shape are computed again by the next `run`."""
        return hashlib.sha256("".join(step.shape for step in self.steps).encode()).hexdigest()[:16]

    def sources_of(self, step: Step[Settings]) -> list[Step[Settings]]:
        read = {table.name for table in step.reads}
        return [other for other in self.steps if any(t.name in read for t in other.writes)]

    def asset_name(self, table: Table) -> str:
        return f"{self.name}_{table.name}" if table.shared else table.name


def _fault_of(name: str, kind: object) -> str | None:
    """A plug-in's names start with its own, so that they can't clash with another's."""
    if name in (*BUILT_IN_KINDS, "unreadable") or not re.fullmatch(r"[a-z][a-z0-9]*", name):
        return "its name must be lower-case letters and digits, and no built-in kind's"
    if not isinstance(kind, Kind) or kind.name != name:
        return f"its entry point is not a Kind named {quote(name)}"
    named: list[Table | View] = [*(table for table in kind.tables if not table.shared), *kind.views]
    if unlike := [t.name for t in named if not re.fullmatch(rf"{name}_[a-z0-9_]+", t.name)]:
        return f"its tables' names must start with {name}_, unlike {quote_list(unlike)}"
    if taken := {f"{name}_{stage}" for stage in ("audit", "report", "publish")} & {
        t.name for t in named
    }:
        return f"{quote_list(sorted(taken))} is the name of one of its assets, so no table's"
    prefixes = ("rate", "mm", "hazard", "experiment", "oracle", "input", "warehouse", "kept")
    if name in (*prefixes, "damaged", "trend", "all"):
        return "the platform's own tables start with its name"
    done: set[Table] = set()
    for step in kind.steps:
        if not step.writes or not done.issuperset(step.reads):
            return f"its step {quote(step.name)} must write a table, and read only earlier steps'"
        done.update(step.writes)
    return None


@cache
def _plug_in(name: str) -> Kind[Any] | InputError:
    entry = plug_in_entries()[name]
    try:
        kind: Kind[Any] = entry.load()
        fault = _fault_of(name, kind)
    except (Exception, SystemExit) as error:
        fault = f"{type(error).__name__}: {error}"
    if fault is None:
        return kind
    place = f"the plug-in {quote(name)} ({entry.value})"
    return InputError(place, f"it can't be loaded: {fault}", "Mend or uninstall its package.")


def kind_names() -> list[str]:
    return list(dict.fromkeys([*BUILT_IN_KINDS, *plug_in_entries()]))


def check_kind_name(name: str, place: str) -> None:
    if name not in BUILT_IN_KINDS and name not in plug_in_entries():
        raise InputError(place, f"there is no kind {quote(name)}", suggest(name, kind_names()))


def load_kind(name: str) -> Kind[Any]:
    if name in BUILT_IN_KINDS:
        kind: Kind[Any] = importlib.import_module(f"evalplatform.{name}.kind").KIND
        return kind
    check_kind_name(name, "kind")
    if isinstance(found := _plug_in(name), InputError):
        raise found
    return found


def is_loadable(name: str) -> bool:
    return name in BUILT_IN_KINDS or (
        name in plug_in_entries() and isinstance(_plug_in(name), Kind)
    )


def failed_plug_ins() -> dict[str, InputError]:
    loaded = {name: _plug_in(name) for name in plug_in_entries()}
    return {name: found for name, found in loaded.items() if isinstance(found, InputError)}


def all_kinds() -> list[Kind[Any]]:
    """A plug-in that fails to load is left out: `failed_plug_ins` has it."""
    return [load_kind(name) for name in kind_names() if is_loadable(name)]
