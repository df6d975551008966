"""What a report is made of. Every string is plain text: the page escapes it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    import matplotlib.figure

NARROW_INCHES = 4.2
"""At this width, type of 8 points can be read on the smallest phones."""
TALLEST_NARROW_INCHES = 6.0
"""A figure that would be taller when narrow is shown wide on a wide screen."""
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
    """A table. None shows as a dash, and numbers align right.

    Write floats with `wording` and join them with `numerals`, so that its CSV has their values.
    """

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
    """Closed until clicked, with the caption as its title."""


@dataclass(frozen=True)
class Plot:
    """A figure, also saved as `figures/<name>.svg`. The first is the main figure in the UI.

    A wide one is drawn a second time, `NARROW_INCHES` wide, for phones and for the top of the
    page. `draw` asks `is_narrow` which it is. One that is narrow anyway is drawn once.
    The footer lies below the layout, so put no figure-level legend or label there.
    """

    name: str
    caption: str
    draw: Callable[["matplotlib.figure.Figure"], None]
    height_inches: float = 3.4
    width_inches: float = 8.0
    narrow_height_inches: float | None = None
    """None: as high as the wide one."""
    footer: str = ""
    """The page sets it to the study's name and evidence."""


Block = Paragraph | Bullets | Callout | Verbatim | Grid | Plot


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
    folded: bool = False
    """Closed until clicked, as method and provenance are."""


@dataclass(frozen=True)
class Term:
    """A word of ours. A page explains it where it first uses it, and the glossary lists it."""

    name: str
    meaning: str
    """One plain sentence or two, with a full stop."""
    pattern: str = ""
    """A regular expression for its spellings, in lower case. Default: the name, or its plural."""


@dataclass(frozen=True)
class Report:
    """A kind's part of the page. Checks, exclusions, notes and provenance are added to it."""

    headline: str
    """The verdict on the first line, then what limits it. The terminal and index show it too."""
    sections: Sequence[Section]
    limits: Sequence[str]
    """What the result does not show."""
    lead: Sequence[Block] = ()
    """What belongs directly under the headline."""
    attachments: Mapping[str, str] = field(default_factory=dict)
    """Text files by their names. The page offers them, and they are saved beside it."""
    standings: Sequence[str] | None = None
    """Those of the claims that the headline rests on. None: of every row in `answers`."""
    table: Sequence[Sequence[str]] = ()
    """A header and a few rows that the terminal prints under the headline: a leaderboard."""
    next_step: str = ""
    """What the reader should do about the verdict, in a sentence or two."""
    warnings: Sequence[str] = ()
    """What could change the verdict. The page marks them, in the headline or after it."""
    methods: str = ""
    """For a paper, a paragraph a line. It cites as in `(Holm, 1979)` or `Holm (1979)`."""
    references: Mapping[str, str] = field(default_factory=dict)
    """The kind's own, by keys such as `Holm, 1979`. Those that `methods` cites are listed."""
    terms: Sequence[Term] = ()
    """The kind's own, beside those that all kinds share."""
