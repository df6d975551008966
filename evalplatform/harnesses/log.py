"""What every reader of episodes returns."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from evalplatform.errors import InputError
from evalplatform.harnesses.measures import OutcomeValues
from evalplatform.inputs.headers import fold
from evalplatform.inputs.records import records_frame
from evalplatform.inputs.sources import SourceFile
from evalplatform.inputs.tables import FrameCells, TableFile

NOT_MEASURED = "(not measured)"
"""The value of a measure that doesn't apply to an episode, as opposed to one that is missing."""


@dataclass(frozen=True)
class Wanted:
    """What a study's settings ask of a log, where that changes how it is read."""

    columns: frozenset[str] = frozenset()
    """Those that the settings name. Costly ones, such as a sample's metadata, are read if so."""
    names_task: bool = False


@dataclass(frozen=True)
class Log:
    format: str
    table: TableFile
    measures: Mapping[str, OutcomeValues] = field(default_factory=dict)
    """The outcome columns that the format defines, with what their values mean there.
    Empty for a plain table."""
    excluded: Mapping[str, int] = field(default_factory=dict)
    """Records that are no episodes, by reason."""
    facts: Mapping[str, Any] = field(default_factory=dict)
    arm_hint: str | None = None
    """A name for the file's arm, which `add` may write as a label."""


def episode_table(
    file: SourceFile, records: Sequence[Mapping[str, Any]], notes: Sequence[str] = ()
) -> TableFile:
    """Records as a table, so that columns, labels and exclusions work as they do for a CSV."""
    if not records:
        raise InputError(file.name, "the log has no episodes", "Leave it out, or run it again.")
    labelled = {fold(name) for name in file.labels}
    rows = [{key: value for key, value in row.items() if key not in labelled} for row in records]
    header, cells = records_frame(list(enumerate(rows, start=1)), file.name)
    return TableFile(file, header, FrameCells(cells.lazy(), file.name), notes)


@contextmanager
def well_formed(file: SourceFile, what: str) -> Iterator[None]:
    """Valid JSON of the wrong shape fails in many ways, and they all mean the same."""
    try:
        yield
    except (KeyError, TypeError, AttributeError, IndexError) as error:
        detail = f"it lacks the key {error}" if isinstance(error, KeyError) else "a value is amiss"
        raise InputError(
            file.name,
            f"it is not laid out as {what} is: {detail}",
            'Check that it is whole. If it is a plain table, give its source format = "table".',
        ) from error
