"""What a kind makes of the files given to `evalplatform add`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any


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
    certainty: int
    """3: a format of this kind alone. 2: a table with this kind's usual headers. 1: a table
    that could be. 0: nothing fits, so the columns are choices; used only under `--kind`."""
