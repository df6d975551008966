"""CSV and its relatives: the dialect, the header, and the cells."""

import csv
import io
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO

import numpy as np
import polars as pl

from evalplatform.errors import InputError
from evalplatform.inputs import limits, text
from evalplatform.inputs.headers import find_header_row
from evalplatform.inputs.numbers import ROW
from evalplatform.inputs.ragged import RaggedRows, find_ragged_rows
from evalplatform.inputs.sources import SourceFile

DELIMITERS = (",", ";", "\t", "|")
HEADER_SEARCH_ROWS = 200
_FAST_NULLS = ["NA", "N/A", "n/a", "null", "NULL", "None", "#N/A", "-", "."]
_UNPARSED = (pl.exceptions.ComputeError, pl.exceptions.SchemaError)
_NO_NUMBER = re.compile(r"as dtype `[fi]64`")
_MOST_SPARE_COLUMNS = 8
"""Reading this many unwanted columns costs less than a second pass over the file."""
csv.field_size_limit(2**31 - 1)


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    header: list[str]
    header_row: int
    """Counted from 1, as a spreadsheet does."""
    lines_above_data: int

    @property
    def named_width(self) -> int:
        """The cells up to the last that has a name: a header may end in a delimiter."""
        return max((number for number, name in enumerate(self.header, 1) if name), default=0)


def _records(content: str, delimiter: str) -> Iterator[tuple[list[str], int]]:
    """Each record, and the line on which it ends."""
    reader = csv.reader(io.StringIO(content, newline=None), delimiter=delimiter)
    for record in reader:
        yield record, reader.line_num


def _fit(head: str, delimiter: str, row: int | None, expected: Collection[str]) -> tuple[
    tuple[int, bool, float, int], Dialect
]:  # fmt: skip
    """How well a delimiter explains the start of the file, and the dialect that it gives."""
    records = list(islice(_records(head, delimiter), max(HEADER_SEARCH_ROWS, row or 0)))
    rows = [[] if cells[:1] and cells[0].startswith("sep=") else cells for cells, _ in records]
    index, hits = find_header_row(rows, expected)
    if row is not None:
        index = min(row, len(rows)) - 1
        hits = find_header_row(rows[index : index + 1], expected)[1]
    header = rows[index]
    body = [cells for cells in rows[index:] if any(cells)] or [header]
    even_share = sum(len(cells) == len(header) for cells in body) / len(body)
    score = (hits, len(header) > 1, round(even_share, 1), len(header))
    return score, Dialect(delimiter, header, index + 1, records[index][1])


def find_dialect(file: SourceFile, expected: Collection[str]) -> Dialect:
    head = file.head_text()
    if head.count("\n") <= max(HEADER_SEARCH_ROWS, file.source.header_row or 0):
        head = file.head_text(16 * text.HEAD_BYTES)
    if not head.strip():
        raise InputError(file.name, "the file is empty", "Export it again, or leave it out.")
    if "\0" in head:
        raise InputError(
            file.name, "it is not a table in a known format", "Save it as CSV, xlsx or Parquet."
        )
    delimiters = [file.source.delimiter] if file.source.delimiter else DELIMITERS
    fits = [_fit(head, delimiter, file.source.header_row, expected) for delimiter in delimiters]
    dialect = max(fits, key=lambda fit: fit[0])[1]
    if len(dialect.header) > limits.MAX_COLUMNS:
        raise InputError(
            file.name, f"it has over {limits.MAX_COLUMNS:,} columns", "Use a row per observation."
        )
    return dialect


class DelimitedCells:
    """The cells below the header, by column index."""

    def __init__(self, file: SourceFile, dialect: Dialect) -> None:
        self._file = file
        self._dialect = dialect
        self._source: Path | bytes = file.path
        self._ragged: RaggedRows | None = None
        head = text.whole_head(file.path, file.name)
        encoding = file.source.encoding or text.detect_encoding(head)
        old_mac_line_ends = b"\r" in head.replace(b"\r\n", b"")[:-1]
        if encoding != "utf-8" or old_mac_line_ends:
            self._source = self._as_utf8()
        elif text.is_gzip(file.path):
            self._source = text.read_bytes(file.path, file.name)
        self._refuse_cut_last_line()

    def _as_utf8(self) -> bytes:
        return self._file.read_text().replace("\r\n", "\n").replace("\r", "\n").encode()

    def _open(self) -> IO[bytes]:
        source = self._source
        return io.BytesIO(source) if isinstance(source, bytes) else source.open("rb")

    def _open_body(self) -> IO[bytes]:
        stream = self._open()
        for _ in range(self._dialect.lines_above_data):
            stream.readline()
        return stream

    def _tail(self) -> str:
        with self._open() as stream:
            stream.seek(max(0, stream.seek(0, io.SEEK_END) - text.HEAD_BYTES))
            return stream.read().decode(errors="replace")

    def last_row_text(self) -> str:
        return self._tail().rstrip(f'{self._dialect.delimiter} \t\r\n"').rpartition("\n")[2]

    def _refuse_cut_last_line(self) -> None:
        _, line_end, last = self._tail().rpartition("\n")
        if not line_end or not last.strip() or last.count('"') % 2:
            return
        cells = len(next(_records(last, self._dialect.delimiter))[0])
        named = self._dialect.named_width
        if cells < named:
            raise InputError(
                f"{self._file.name}, last line",
                f"it is truncated: it has {cells} of {named} cells and no line end",
                "Copy the whole file again, or delete that line.",
            )

    def _parse(self, types: Mapping[int, pl.DataType], nulls: list[str] | None) -> pl.DataFrame:
        """Until the ragged rows are known, Polars is to refuse a long one."""
        width, is_checked = len(self._dialect.header), self._ragged is not None
        cells = pl.scan_csv(
            self._source,
            has_header=False,
            separator=self._dialect.delimiter,
            skip_lines=self._dialect.lines_above_data,
            schema={str(index): types.get(index, pl.String()) for index in range(width)},
            null_values=nulls,
            missing_columns="insert",
            extra_columns="ignore" if is_checked else "raise",
            truncate_ragged_lines=is_checked,
            raise_if_empty=False,
            glob=False,
        )
        # A frame needs a column to have rows.
        found = cells.select(pl.nth(list(types or [0]))).collect()
        found = found.with_row_index(ROW, offset=self._dialect.header_row + 1)
        return found if types else found.select(ROW)

    def _has_every_delimiter(self, rows: int) -> bool:
        """Where no row is long, a count shows that none is short, unless quotes hide some."""
        delimiters, mark = 0, ord(self._dialect.delimiter)
        with self._open_body() as body:
            while block := body.read(text.HEAD_BYTES):
                if b'"' in block:
                    return False
                delimiters += int(np.count_nonzero(np.frombuffer(block, np.uint8) == mark))
        return delimiters == rows * (len(self._dialect.header) - 1)

    def _find_ragged(self) -> RaggedRows:
        dialect = self._dialect
        with self._open_body() as body:
            width = len(dialect.header)
            return find_ragged_rows(body, dialect.delimiter, dialect.named_width, width)

    def _scan(self, types: Mapping[int, pl.DataType], nulls: list[str] | None) -> pl.DataFrame:
        width, cells = len(self._dialect.header), None
        # Polars sees a long row only if it reads every column.
        if self._ragged is None and width <= len(types) + _MOST_SPARE_COLUMNS:
            try:
                whole = self._parse(dict.fromkeys(range(width), pl.String()) | dict(types), nulls)
            except _UNPARSED as error:
                if _NO_NUMBER.search(str(error)):
                    raise
            else:
                cells = whole[[ROW, *map(str, types)]]
                if not whole[str(width - 1)].has_nulls() or self._has_every_delimiter(whole.height):
                    self._ragged = RaggedRows()
        self._ragged = self._ragged or self._find_ragged()
        if cells is None:
            cells = self._parse(types, nulls)
        if (overfull := self._ragged.first_overfull) is not None:
            raise InputError(
                f"{self._file.name}, row {self._dialect.header_row + overfull}",
                f"it has more cells than the header's {width}",
                "Put quotes around a value that holds the delimiter. If the header was "
                "misjudged, set header_row or delimiter in study.toml.",
            )
        return cells

    def short_rows(self) -> pl.Series:
        short = self._ragged.short if self._ragged else None
        return pl.Series(values=short, dtype=pl.Int64) + self._dialect.header_row

    def _requote(self) -> bytes:
        """The file with every cell quoted, for stray quotes such as 5" that Polars refuses."""
        content = self._as_utf8().decode()
        lines = content.split("\n")
        above = self._dialect.lines_above_data
        body = io.StringIO("\n".join(lines[above:]))
        reader = csv.reader(body, delimiter=self._dialect.delimiter, strict=True)
        out = io.StringIO("\n" * above)
        out.seek(above)
        writer = csv.writer(out, delimiter=self._dialect.delimiter, lineterminator="\n")
        row = self._dialect.header_row + 1
        try:
            for record in reader:
                writer.writerow(record)
                row += 1
        except csv.Error as error:
            raise InputError(
                f"{self._file.name}, row {row}",
                "a quotation mark opens a cell but doesn't close it",
                "Close or remove it. If the file was cut off, copy it again.",
            ) from error
        return out.getvalue().encode()

    def as_text(self, indices: Collection[int]) -> pl.DataFrame:
        types = dict.fromkeys(indices, pl.String())
        try:
            return self._scan(types, None)
        except _UNPARSED:
            self._source, self._ragged = self._as_utf8(), None
        try:
            return self._scan(types, None)
        except _UNPARSED:
            self._source, self._ragged = self._requote(), None
        return self._scan(types, None)

    def as_typed(self, types: Mapping[int, pl.DataType]) -> pl.DataFrame | None:
        """The fast path, for clean numbers; None if any cell needs a closer look."""
        # Null spellings apply to every column, and "NA" is a valid id: see that none was lost.
        for nulls in (None, _FAST_NULLS):
            try:
                cells = self._scan(types, nulls)
            except _UNPARSED:
                continue
            texts = [index for index, kind in types.items() if kind == pl.String]
            if nulls and any(cells[str(index)].has_nulls() for index in texts):
                cells = cells.with_columns(self.as_text(texts))
            return cells
        return None
