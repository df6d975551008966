"""How the cells of a report's table are set."""

import re

from markupsafe import Markup

from evalplatform.reports.blocks import Badge, Cell, Grid
from evalplatform.reports.numerals import printed_text

_NUMERIC_CELL = re.compile(r"[−+\-<≤≥\[(]?\s?[\d∞][^a-df-zA-Z]*( (to|of) .*)?|–")
_LONG_WORD = re.compile(r"\S{20}")
_LONGEST_UNBROKEN_NUMBER = 26


def cell_text(cell: Cell) -> str:
    return cell.text if isinstance(cell, Badge) else str(printed_text(cell))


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
