"""A tracker's table, read as its layout describes it."""

import re
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from evalplatform.errors import quote, quote_list
from evalplatform.gaze.reading.layouts import EyeColumns, Layout, find_header
from evalplatform.gaze.reading.plain import unit_in_header
from evalplatform.gaze.reading.recording import CONFIDENCE, VALIDITY, Eye, Recording
from evalplatform.gaze.settings import GazeSettings
from evalplatform.gaze.tables import UNIT
from evalplatform.inputs import text
from evalplatform.inputs.headers import missing_column
from evalplatform.inputs.numbers import ROW, is_missing, parse_numbers
from evalplatform.inputs.rows import Field, read_rows
from evalplatform.inputs.tables import TableFile

_NAMED_ABOVE_THE_TABLE = re.compile(r"^(?:## Subject|Participant):[ \t]+(\S[^\t\r\n]*)", re.M)


class HeaderChoice:
    """Picks the columns to read: the user's where the table has them, else the tracker's."""

    def __init__(self, table: TableFile, settings: GazeSettings) -> None:
        self.table = table
        self.notes: list[str] = []
        self._columns = settings.columns

    def users(self, name: str) -> list[str] | None:
        given = getattr(self._columns, name)
        parts = [given] if isinstance(given, str) else given or []
        found = [self.table.find(part, setting=f"columns.{name}") for part in parts]
        if None in found:
            # It may be meant for the study's plain tables.
            self.notes.append(f"columns.{name} was not used: there is no {quote_list(parts)}")
            return None
        return [header for header in found if header] or None

    def field(self, name: str, names: Sequence[str]) -> Field:
        own = find_header(self.table.header, names)
        return Field(name, self.users(name) or own, required=False)

    def required(self, names: Sequence[str]) -> str:
        if header := find_header(self.table.header, names):
            return header
        place = self.table.file.name
        raise missing_column(self.table.header, names[0], place, '[columns] and format = "table"')


def _eye_columns(header: Sequence[str], layout: Layout) -> dict[str | None, EyeColumns]:
    sides: dict[str | None, EyeColumns]
    sides = {side: columns for side, columns in layout.eyes.items() if side}
    own = {side: columns for side, columns in sides.items() if find_header(header, columns.x)}
    if own or None not in layout.eyes:
        return own or sides
    combined = layout.eyes[None]
    rated = {
        side: replace(combined, validity=columns.validity)
        for side, columns in sides.items()
        if find_header(header, columns.validity)
    }
    return rated or {None: combined}


def _eye(side: str | None, x: str, y: str, validity: str | None, layout: Layout) -> Eye:
    marks = [(pl.col(x) == value) & (pl.col(y) == value) for value in layout.loss_positions]
    if validity:
        marks.append(layout.is_invalid(pl.col(validity).str.strip_chars()))
    return Eye(side, pl.col(x), pl.col(y), pl.any_horizontal(False, *marks))


def _participant_above_table(table: TableFile) -> str | None:
    found = _NAMED_ABOVE_THE_TABLE.search(text.head_text(table.file.path, table.file.name, 8192))
    return found[1].strip() if found else None


def read_tabular(table: TableFile, layout: Layout, settings: GazeSettings) -> Recording:
    choice = HeaderChoice(table, settings)
    slots: dict[str, str] = {}

    def slot(header: str) -> str:
        # Errors about a cell name its slot, so that is the header with a space to keep it apart.
        return slots.setdefault(header, f"{header} ")

    own_clock = choice.users("timestamp")
    clock = own_clock[0] if own_clock else choice.required(layout.timestamp)
    numbers, ratings, eyes = [slot(clock)], [], []
    own_position = [choice.users("x"), choice.users("y")]
    for side, columns in _eye_columns(table.header, layout).items():
        x, y = slot(choice.required(columns.x)), slot(choice.required(columns.y))
        validity = find_header(table.header, columns.validity)
        ratings += [slot(validity)] if validity else []
        eye = _eye(side, x, y, validity and slot(validity), layout)
        numbers += [x, y]
        if any(own_position):
            x, y = (slot(own[0]) if own else c for own, c in zip(own_position, (x, y), strict=True))
            eye = replace(eye, x=pl.col(x), y=pl.col(y))
            numbers += [x, y]
        eyes.append(eye)
    positions = numbers[1:]
    fields = [choice.field(name, getattr(layout, name)) for name in UNIT]
    if validity_header := choice.users("validity"):
        fields.append(Field(VALIDITY, validity_header))
    confidence = choice.field("confidence", layout.confidence)
    if settings.min_confidence is not None and confidence.headers:
        fields.append(Field(CONFIDENCE, confidence.headers))
        numbers.append(CONFIDENCE)
    is_sample = [
        pl.col(slot(header)).str.strip_chars().str.to_lowercase().eq_missing(value)
        for name, value in layout.sample_marks.items()
        if (header := find_header(table.header, [name]))
    ]
    if layout.has_event_rows and ratings and not is_sample:
        is_sample.append(~pl.all_horizontal(is_missing(pl.col(c)) for c in {*ratings, *positions}))
    elif layout.has_event_rows and not is_sample:
        choice.notes.append("no column tells events from samples, so events count as lost samples")

    # As text first: message rows put words into the columns of numbers.
    fields += [Field(f"({name})", header) for header, name in slots.items()]
    cells = read_rows(table, fields, settings)
    rows = cells.rename({f"({name})": name for name in slots.values()}).filter(True, *is_sample)
    table.data_rows = rows[ROW]
    rows = parse_numbers(
        rows,
        list(dict.fromkeys(numbers)),
        table.file.name,
        decimal=table.file.source.decimal,
        whole_if_possible=[slot(clock)],
        allow_infinite=True,
    ).with_columns(timestamp=pl.col(slot(clock)))
    if not rows["participant"].count() and (participant := _participant_above_table(table)):
        rows = rows.with_columns(participant=pl.lit(participant))
        choice.notes.append("the participant is the one named above the table")
    if own_clock:
        choice.notes.append(f"time is taken from {quote(clock)}")
    is_usual_clock = find_header([clock], layout.timestamp) is not None
    unit = unit_in_header(clock) or (layout.time_unit if is_usual_clock else None)
    other_rows = cells.height - rows.height + table.empty_rows
    return Recording(layout.format, rows, eyes, unit, other_rows, choice.notes)
