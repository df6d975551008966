"""Tables as CSV files for a spreadsheet: numbers unrounded, text as text, and their origin."""

import csv
import io
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from evalplatform.reports.blocks import Badge, Cell, Grid
from evalplatform.reports.escaping import for_spreadsheet
from evalplatform.reports.numerals import Part, Value, values_of

MOST_CSV_ROWS = 5000
"""The page carries each file, and must stay small enough to send."""
_NOTE = Part("note")


def evidence_text(evidence: str) -> str:
    return "evidence undeclared" if evidence == "undeclared" else f"{evidence} data"


@dataclass(frozen=True)
class Origin:
    """What every saved table and figure says of itself, since it travels without its page."""

    study: str
    evidence: str

    def __str__(self) -> str:
        return f"{self.study} · {evidence_text(self.evidence)}"


def _field(value: Value) -> str:
    if isinstance(value, str):
        return for_spreadsheet(value)
    if value is None or math.isnan(value):
        return ""
    # A spreadsheet keeps 15 digits, and beyond them 100 * 0.55 isn't 55.
    return str(value) if isinstance(value, int) else f"{value + 0.0:.15g}"


def csv_text(header: Sequence[str], rows: Iterable[Sequence[Value]], origin: Origin | None) -> str:
    """The origin comes last, so that the other columns keep their places."""
    origins = {"study": origin.study, "evidence": origin.evidence} if origin else {}
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(map(_field, [*header, *origins]))
    writer.writerows(map(_field, [*row, *origins.values()]) for row in rows)
    return out.getvalue()


def _column_values(cells: Sequence[Cell]) -> list[Mapping[Part, Value]]:
    """Words that stand among numbers, such as "no estimate", move to a column of notes."""
    values = [values_of(cell.text if isinstance(cell, Badge) else cell) for cell in cells]
    if not any(isinstance(value, int | float) for each in values for value in each.values()):
        return values
    return [
        {_NOTE: each[Part()]} if len(each) == 1 and isinstance(each.get(Part()), str) else each
        for each in values
    ]


def _heading(heading: str, part: Part) -> str:
    is_in_heading = f"({part.unit})" in heading or heading.endswith(f" {part.unit}")
    unit = f"({part.unit})" if part.unit and not is_in_heading else ""
    return " ".join(filter(None, [heading, part.name, unit])) or "What"


def grid_as_csv(grid: Grid, origin: Origin | None) -> str:
    """A cell with several values, such as an interval, becomes a column for each."""
    rows = grid.rows[:MOST_CSV_ROWS]
    header: list[str] = []
    columns: list[list[Value]] = []
    for index, heading in enumerate(grid.header):
        values = _column_values([row[index] for row in rows])
        filled = (part for each in values for part, value in each.items() if value is not None)
        for part in sorted(dict.fromkeys(filled), key=lambda part: part == _NOTE) or [Part()]:
            header.append(_heading(heading, part))
            columns.append([each.get(part) for each in values])
    if (total := grid.total_rows or len(grid.rows)) > len(rows):
        header.append("this file has")
        columns.append([f"only the first {len(rows):,} of {total:,} rows"] * len(rows))
    return csv_text(header, zip(*columns, strict=True), origin)
