"""A table of a report: how its cells are set, and its rows as a file to take away."""

import base64
import csv
import io
import re

from markupsafe import Markup

from evalplatform.reports.blocks import Badge, Cell, Grid
from evalplatform.reports.escaping import for_spreadsheet
from evalplatform.reports.wording import UNDEFINED

MOST_CSV_ROWS = 5000
"""The page carries each file, and must stay small enough to send."""
_NUMERIC_CELL = re.compile(r"[−+\-<≤≥\[(]?\s?[\d∞][^a-df-zA-Z]*( (to|of) .*)?|–")
_LONG_WORD = re.compile(r"\S{20}")
_LONGEST_UNBROKEN_NUMBER = 26


def cell_text(cell: Cell) -> str:
    if isinstance(cell, Badge):
        return cell.text
    return UNDEFINED if cell is None else f"{cell:,}" if isinstance(cell, int) else str(cell)


def numeric_columns(grid: Grid) -> list[bool]:
    shown = grid.rows[: grid.most_rows]
    return [
        all(_NUMERIC_CELL.fullmatch(cell_text(row[index])) for row in shown)
        for index in range(len(grid.header))
    ]


def cell_class(cell: Cell, is_numeric: bool) -> Markup:
    """A long name breaks anywhere, so that it can't push the numbers out of sight."""
    text, names = cell_text(cell), ["number"] if is_numeric else []
    if _LONG_WORD.search(text) or len(text) > _LONGEST_UNBROKEN_NUMBER:
        names.append("long" if _LONG_WORD.search(text) else "wraps")
    return Markup(' class="{}"').format(" ".join(names)) if names else Markup()


def csv_data_uri(grid: Grid) -> str:
    """The cells as the page shows them. Excel needs the byte order mark to read UTF-8."""
    out = io.StringIO()
    rows = (grid.header, *grid.rows[:MOST_CSV_ROWS])
    csv.writer(out).writerows([for_spreadsheet(cell_text(cell)) for cell in row] for row in rows)
    return "data:text/csv;base64," + base64.b64encode(out.getvalue().encode("utf-8-sig")).decode()
