"""A sheet of a spreadsheet, as text cells."""

import zipfile
from collections.abc import Collection

import fastexcel
import polars as pl

from evalplatform.errors import InputError, quote, quote_list, suggest
from evalplatform.inputs import limits
from evalplatform.inputs.delimited import HEADER_SEARCH_ROWS
from evalplatform.inputs.headers import find_header_row, fold
from evalplatform.inputs.sources import SourceFile


def _cells(book: fastexcel.ExcelReader, sheet: str) -> pl.DataFrame:
    texts = book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="string").to_polars()
    if texts.is_empty():
        return texts
    numbers = book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="float").to_polars()
    # The text form of a number is rounded to 9 decimals, which turns 1e-12 into 0.
    return pl.DataFrame(
        number.cast(pl.String)
        .zip_with((text.cast(pl.Float64, strict=False) != number).fill_null(False), text)
        .alias(text.name)
        for text, number in zip(texts, numbers, strict=True)
    )


def first_rows(cells: pl.DataFrame) -> list[list[str]]:
    return [list(row) for row in cells.head(HEADER_SEARCH_ROWS).fill_null("").rows()]


def _choose_sheet(
    book: fastexcel.ExcelReader, file: SourceFile, expected: Collection[str]
) -> tuple[str, pl.DataFrame]:
    if (wanted := file.source.sheet) is not None:
        for name in sorted(book.sheet_names, key=lambda name: name != wanted):
            if fold(name) == fold(wanted):
                return name, _cells(book, name)
        raise InputError(
            file.name, f"it has no sheet {quote(wanted)}", suggest(wanted, book.sheet_names)
        )
    sheets = {name: cells for name in book.sheet_names if (cells := _cells(book, name)).height}
    if not sheets:
        raise InputError(file.name, "the workbook is empty", "Export it again, or leave it out.")
    fitting = [n for n, cells in sheets.items() if find_header_row(first_rows(cells), expected)[1]]
    candidates = fitting or list(sheets)
    if len(candidates) > 1:
        raise InputError(
            file.name,
            f"the sheets {quote_list(candidates)} could each hold the data",
            f"Name one in study.toml, as in sheet = {quote(candidates[0])}.",
        )
    return candidates[0], sheets[candidates[0]]


def read_sheet(file: SourceFile, expected: Collection[str]) -> tuple[pl.DataFrame, list[str]]:
    """The cells of the sheet that holds the data, from row 1, and notes on the choice."""
    try:
        if zipfile.is_zipfile(file.path):
            with zipfile.ZipFile(file.path) as archive:
                expanded_bytes = sum(member.file_size for member in archive.infolist())
            limits.check_expansion(file.name, file.path.stat().st_size, expanded_bytes)
        book = fastexcel.read_excel(file.path.read_bytes())
        name, cells = _choose_sheet(book, file, expected)
    except (fastexcel.FastExcelError, zipfile.BadZipFile) as error:
        raise InputError(
            file.name,
            "it is not a workbook that can be read: it may be damaged or have a password",
            "Open it in a spreadsheet program and save it again as xlsx or CSV.",
        ) from error
    others = [other for other in book.sheet_names if other != name]
    chosen = others and file.source.sheet is None
    return cells, [f"read sheet {quote(name)}, not {quote_list(others)}"] if chosen else []
