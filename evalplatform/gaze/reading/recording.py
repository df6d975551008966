"""What every reader returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import polars as pl

from evalplatform.gaze.settings import GazeSettings
from evalplatform.inputs.rows import Field

PLAIN = "table"
# Parentheses keep working columns apart from any that the user keeps.
SHOWING = "(showing)"
"""Changes when a trial starts anew, even under the same label."""
VALIDITY, CONFIDENCE = "(validity)", "(confidence)"


@dataclass(frozen=True)
class Eye:
    """Expressions over a recording's rows."""

    side: str | None
    """`left` or `right`; None where the file has one position for both."""
    x: pl.Expr
    y: pl.Expr
    lost: pl.Expr | None = None
    """The tracker's own mark of loss."""
    recorded: pl.Expr = field(default_factory=lambda: pl.lit(True))


@dataclass
class Recording:
    format: str
    rows: pl.DataFrame
    """Samples with `participant`, `session`, `trial`, `timestamp`, and what `eyes` refer to."""
    eyes: Sequence[Eye]
    time_unit: str | None
    other_rows: int = 0
    notes: list[str] = field(default_factory=list)
    """Without the file's name, so that many files can share one."""


def quality_fields(settings: GazeSettings) -> list[Field]:
    """The columns that the user's own definitions of loss need."""
    columns, fields = settings.columns, []
    if columns.validity:
        fields.append(Field(VALIDITY, columns.validity, setting="columns.validity"))
    if settings.min_confidence is not None:
        header = columns.confidence or "confidence"
        fields.append(Field(CONFIDENCE, header, number=True, setting="columns.confidence"))
    return fields
