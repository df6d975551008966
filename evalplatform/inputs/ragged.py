"""The rows of a CSV that have more or fewer cells than its header, as DuckDB finds them.

Polars pads a short row without a word, and doesn't say which row was too long.
"""

import csv
import glob
import io
import shutil
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from evalplatform.inputs.limits import MIB

_LONGEST_ROW_BYTES = 256 * MIB
_READ = """
    SELECT count(*) FROM read_csv(
        $path, columns = $columns, delim = $delimiter, quote = '"', escape = '"', header = false,
        auto_detect = false, compression = 'none', max_line_size = $longest, buffer_size = $longest,
        store_rejects = true
    )
"""
_SHORT = """
    SELECT DISTINCT line FROM reject_errors
    WHERE error_type = 'MISSING COLUMNS' AND column_idx < $least AND trim(csv_line, $blanks) != ''
    ORDER BY line
"""
_LONG = """
    SELECT DISTINCT line, csv_line FROM reject_errors
    WHERE error_type = 'TOO MANY COLUMNS' ORDER BY line
"""


@dataclass(frozen=True)
class RaggedRows:
    """Rows count from 1. One that holds nothing but blanks and delimiters is never short."""

    short: list[int] = field(default_factory=list)
    first_overfull: int | None = None
    """The first row with something in a cell beyond the header's."""


def _is_overfull(line: str, delimiter: str, most: int) -> bool:
    cells = next(csv.reader(io.StringIO(line.lstrip("\n")), delimiter=delimiter), [])
    # DuckDB keeps only the start of a very long line.
    return len(cells) <= most or bool("".join(cells[most:]).strip(f' \t\r\n"{delimiter}'))


def find_ragged_rows(body: IO[bytes], delimiter: str, least: int, most: int) -> RaggedRows:
    """Read the rows from the stream's position on. Each should have `least` to `most` cells."""
    import duckdb

    # DuckDB reads only files, and only those with one sort of line end.
    with tempfile.TemporaryDirectory() as folder, duckdb.connect(config={"threads": 1}) as database:
        path = Path(folder, "body.csv")
        with path.open("w", encoding="utf-8", newline="\n") as copy:
            shutil.copyfileobj(io.TextIOWrapper(body, "utf-8", errors="replace"), copy)
        options = {
            "path": glob.escape(str(path)),
            "columns": {f"c{index}": "VARCHAR" for index in range(most)},
            "delimiter": delimiter,
            "longest": min(path.stat().st_size + MIB, _LONGEST_ROW_BYTES),
        }
        database.execute(_READ, options).fetchall()
        short = database.execute(_SHORT, {"least": least, "blanks": f' \t\n"{delimiter}'})
        short_rows = [row for (row,) in short.fetchall()]
        long = database.execute(_LONG).fetchall()
    overfull = (row for row, line in long if _is_overfull(line, delimiter, most))
    return RaggedRows(short_rows, next(overfull, None))
