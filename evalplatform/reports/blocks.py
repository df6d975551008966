"""What a report is made of. Every string is plain text: the page escapes it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    import matplotlib.figure

Tone = Literal["neutral", "good", "warning", "bad"]


@dataclass(frozen=True)
class Paragraph:
    text: str


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True)
class Callout:
    """A finding that the reader must not miss."""

    text: str
    tone: Tone = "warning"


@dataclass(frozen=True)
class Verbatim:
    """A command, or lines of settings, to copy."""

    text: str


@dataclass(frozen=True)
class Badge:
    """A table cell that shows a status."""

    text: str
    tone: Tone


Cell = str | int | Badge | None


@dataclass(frozen=True)
class Grid:
    """A table. Format floats yourself; None shows as a dash, and numbers align right."""

    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    caption: str = ""
    most_rows: int = 60
    """Further rows are left out, and counted below the table."""
    all_rows_in: str = ""
    """The warehouse table that has every row."""
    total_rows: int | None = None
    """How many rows there are, if `rows` holds only the first."""
    folded: bool = False
    """Closed until clicked, with the caption as its title. A short one prints open."""


@dataclass(frozen=True)
class Plot:
    """A figure, also saved as `figures/<name>.svg`. The first is the main figure in the UI."""

    name: str
    caption: str
    draw: Callable[["matplotlib.figure.Figure"], None]
    height_inches: float = 3.4
    width_inches: float = 8.0
    for_phones: "Plot | None" = None
    """The same, laid out to fit a narrow screen. It is drawn only for the opening figure."""


Block = Paragraph | Bullets | Callout | Verbatim | Grid | Plot


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
    folded: bool = False
    """Closed until clicked, as method and provenance are."""


@dataclass(frozen=True)
class Report:
    """A kind's part of the page. Checks, exclusions, notes and provenance are added to it."""

    headline: str
    """The answer, in a plain sentence or two. The terminal and the index show it too."""
    sections: Sequence[Section]
    limits: Sequence[str]
    """What the result does not show."""
    lead: Sequence[Block] = ()
    """What belongs directly under the headline."""
    attachments: Mapping[str, str] = field(default_factory=dict)
    """Text files to save beside the page, by file name."""
    standings: Sequence[str] | None = None
    """Those of the claims that the headline rests on. None: of every row in `answers`."""
    table: Sequence[Sequence[str]] = ()
    """A header and a few rows that the terminal prints under the headline: a leaderboard."""
