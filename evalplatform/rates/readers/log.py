"""What every reader of episodes returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from evalplatform.inputs.records import records_frame
from evalplatform.inputs.sources import SourceFile
from evalplatform.inputs.tables import FrameCells, TableFile
from evalplatform.rates.settings import Measure


@dataclass(frozen=True)
class Log:
    format: str
    table: TableFile
    measures: Mapping[str, Measure | None] = field(default_factory=dict)
    """The outcome columns that the format defines, with what their values mean there (None: the
    usual ones). Empty for a plain table."""
    excluded: Mapping[str, int] = field(default_factory=dict)
    """Records that are no episodes, by reason."""
    facts: Mapping[str, Any] = field(default_factory=dict)


def episode_table(
    file: SourceFile, records: Sequence[Mapping[str, Any]], notes: Sequence[str] = ()
) -> TableFile:
    """Records as a table, so that columns, labels and exclusions work as they do for a CSV."""
    header, cells = records_frame(list(enumerate(records, start=1)), file.name)
    return TableFile(file, header, FrameCells(cells.lazy(), file.name), notes)
