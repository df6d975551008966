"""Studies' published tables as an Excel workbook, a sheet each."""

import math
from collections.abc import Sequence
from datetime import datetime
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import duckdb
import xlsxwriter

from evalplatform.pipeline.atomic import replacing
from evalplatform.warehouse.exports import ExportedTable

MOST_SHEET_ROWS = 2**20 - 1
_MOST_CELL_CHARACTERS = 32_767
_MOST_NAME_CHARACTERS = 31
_LARGEST_EXACT_INTEGER = 10**15
_ROWS_AT_ONCE = 10_000
_FIRST = ("studies", "answers", "checks")


class _Book:
    def __init__(self, path: Path) -> None:
        self.workbook = xlsxwriter.Workbook(path, {"constant_memory": True, "use_zip64": True})
        self._bold = self.workbook.add_format({"bold": True})
        self._moment = self.workbook.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
        self.cut_cells = 0

    def _write_cell(self, sheet: Any, row: int, column: int, value: Any) -> None:
        """Text is always stored as text, so nothing that a user wrote can be a formula."""
        if isinstance(value, bool):
            sheet.write_boolean(row, column, value)
        elif isinstance(value, datetime):
            sheet.write_datetime(row, column, value, self._moment)
        elif (isinstance(value, float) and math.isfinite(value)) or (
            isinstance(value, int) and abs(value) < _LARGEST_EXACT_INTEGER
        ):
            sheet.write_number(row, column, value)
        elif value is not None:
            self.cut_cells += len(str(value)) > _MOST_CELL_CHARACTERS
            sheet.write_string(row, column, str(value))

    def fill(self, sheet: Any, header: Sequence[str], rows: Any) -> None:
        sheet.freeze_panes(1, 0)
        for column, name in enumerate(header):
            sheet.set_column(column, column, max(14, len(name) + 2))
            sheet.write_string(0, column, name, self._bold)
        for number, row in enumerate(rows, start=1):
            for column, value in enumerate(row):
                self._write_cell(sheet, number, column, value)


def write_workbook(
    db: duckdb.DuckDBPyConnection, target: Path, exported: Sequence[ExportedTable]
) -> tuple[int, list[str]]:
    """Returns how many tables it holds, and sentences on what a workbook has no room for."""
    tables = sorted(exported, key=lambda each: (*(each.name != name for name in _FIRST), each.name))
    listing: list[tuple[str, str, int, str]] = []
    left_out = []
    with replacing(target) as temporary, (book := _Book(temporary)).workbook as workbook:
        contents = workbook.add_worksheet("contents")
        for _, table, description, query in tables:
            rows = db.sql(query)
            name = table[:_MOST_NAME_CHARACTERS]
            if workbook.get_worksheet_by_name(name):
                name = f"{name[:-4]}~{len(listing)}"
            if (height := rows.shape[0]) > MOST_SHEET_ROWS:
                left_out.append(f"{table} is left out: its {height:,} rows don't fit on a sheet.")
                listing.append(("(too long for a sheet)", table, height, description))
            elif height:
                batches = iter(partial(db.execute(query).fetchmany, _ROWS_AT_ONCE), [])
                fetched = chain.from_iterable(batches)
                book.fill(workbook.add_worksheet(name), rows.columns, fetched)
                listing.append((name, table, height, description))
        book.fill(contents, ["sheet", "table", "rows", "holds"], listing)
    written = len(listing) - len(left_out)
    if book.cut_cells:
        left_out.append(f"Cells cut to {_MOST_CELL_CHARACTERS:,} characters: {book.cut_cells:,}.")
    return written, left_out
