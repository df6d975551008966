"""A kind of study, and finding the kinds: each is a package with a `KIND` in its `kind.py`."""

import importlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic

from evalplatform.inputs.sources import SourceFile
from evalplatform.pipeline.comparison import OracleResult
from evalplatform.pipeline.proposal import Proposal
from evalplatform.pipeline.schema import Table, View
from evalplatform.pipeline.steps import Results, Settings, Step
from evalplatform.reports.blocks import Report

KIND_NAMES = tuple(sorted(path.parent.name for path in Path(__file__).parents[1].glob("*/kind.py")))


@dataclass(frozen=True)
class Kind(Generic[Settings]):
    name: str
    settings: type[Settings]
    steps: tuple[Step[Settings], ...]
    """In an order in which they can run."""
    report: Callable[[Results[Settings]], Report]
    propose: Callable[[Sequence[SourceFile]], Proposal | None]
    """For `add`: settings for these files, or None if they can't be of this kind."""
    oracle: Callable[[], OracleResult]
    """For `verify`: compares production, an independent calculation and pinned fixtures."""
    views: tuple[View, ...] = ()
    companions: Callable[[Path], Sequence[Path]] = lambda _: ()
    """Files that are read along with a source file, so that editing them counts as a change."""

    @property
    def tables(self) -> tuple[Table, ...]:
        return tuple(table for step in self.steps for table in step.writes)

    def asset_name(self, table: Table) -> str:
        return f"{self.name}_{table.name}" if table.shared else table.name


def load_kind(name: str) -> Kind[Any]:
    kind: Kind[Any] = importlib.import_module(f"evalplatform.{name}.kind").KIND
    return kind


def all_kinds() -> list[Kind[Any]]:
    return [load_kind(name) for name in KIND_NAMES]
