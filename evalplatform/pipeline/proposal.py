"""What a kind makes of the files given to `evalplatform add`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

from evalplatform.errors import quote_list
from evalplatform.inputs.headers import fold, without_unit


class Match(IntEnum):
    """How well files fit a kind. `add` takes the kind that they fit best."""

    NONE = 0
    """Nothing fits, so the columns are choices. Used only under `--kind`."""
    POSSIBLE = 1
    """A table that could be of this kind."""
    USUAL = 2
    """A table with this kind's usual headers."""
    OWN_FORMAT = 3
    """A format that is this kind's own."""


@dataclass(frozen=True)
class Choice:
    """A setting that is the user's to decide. It is written as a marked line, never guessed."""

    question: str
    """What to decide, with the values found; it becomes the comment above the line."""
    example: Any = None
    """None: the study won't run until the line is filled in. Else the study runs without the
    setting, and the line is commented out with this value to show its form."""


@dataclass(frozen=True)
class Proposal:
    settings: Mapping[str, Any]
    """All of `study.toml` but `kind` and `evidence`: nested dicts and lists of dicts, in which
    any value may be a `Choice`. Name a file by its `SourceFile.name`."""
    understood: Sequence[str]
    """Lines to print: the format, and the tasks, arms, participants, series or units found."""
    match: Match
    templates: Mapping[str, str] = field(default_factory=dict)
    """Text files for the user to fill in, by name, which are written beside `study.toml`."""
    gives_way: bool = False
    """If so, any other kind that fits the files at all is taken first."""


def fitting_headers(header: Sequence[str], aliases: Sequence[str]) -> list[str]:
    """The columns that go by one of these names, whatever their case, spacing or unit."""
    wanted = {fold(alias) for alias in aliases}
    return [column for column in header if {fold(column), fold(without_unit(column))} & wanted]


def column_setting(
    header: Sequence[str], name: str, aliases: Sequence[str], *, required: bool
) -> str | Choice | None:
    """The value of `columns.<name>`: the one column that fits, a choice, or None to omit it."""
    fits = fitting_headers(header, [name]) or fitting_headers(header, aliases)
    if len(fits) == 1:
        return fits[0]
    if fits or required:
        return Choice(f"the column that holds the {name}, one of {quote_list(fits or header, 30)}")
    return None
