"""CSV and its relatives: the dialect, the header, and the cells."""

import csv
import io
from collections.abc import Collection, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import polars as pl

from evalplatform.errors import InputError
from evalplatform.inputs import limits, text
from evalplatform.inputs.headers import find_header_row
from evalplatform.inputs.numbers import ROW
from evalplatform.inputs.row_widths import RowWidths, StrayQuoteError, measure_rows
from evalplatform.inputs.sources import SourceFile

DELIMITERS = (",", ";", "\t", "|")
HEADER_SEARCH_ROWS = 200
_FAST_NULLS = ["NA", "N/A", "n/a", "null", "NULL", "None", "#N/A", "-", "."]
_UNPARSED = (pl.exceptions.ComputeError, StrayQuoteError)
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
    raw = text.read_head(file.path, file.name, 16 * text.HEAD_BYTES)
    if raw[: text.HEAD_BYTES].count(b"\n") > max(HEADER_SEARCH_ROWS, file.source.header_row or 0):
        raw = raw[: text.HEAD_BYTES]
    head = text.decode(raw, file.name, file.source.encoding, complete=len(raw) < text.HEAD_BYTES)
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
        self._widths: Future[RowWidths] | None = None
        head = text.read_head(file.path, file.name)
        self.encoding = file.source.encoding or text.detect_encoding(head, complete=False)
        old_mac_line_ends = b"\r" in head.replace(b"\r\n", b"")[:-1]
        if self.encoding != "utf-8" or old_mac_line_ends:
            self._source = self._as_utf8()
        elif text.is_gzip(file.path):
            self._source = text.read_bytes(file.path, file.name)
        self._refuse_cut_last_line()

    def _as_utf8(self) -> bytes:
        raw = text.read_bytes(self._file.path, self._file.name)
        self.encoding = self._file.source.encoding or text.detect_encoding(raw)
        content = text.decode(raw, self._file.name, self.encoding)
        return content.replace("\r\n", "\n").replace("\r", "\n").encode()

    def _refuse_cut_last_line(self) -> None:
        if isinstance(self._source, bytes):
            tail = self._source[-text.HEAD_BYTES :]
        else:
            with self._source.open("rb") as stream:
                stream.seek(max(0, self._source.stat().st_size - text.HEAD_BYTES))
                tail = stream.read()
        _, line_end, last = tail.decode(errors="replace").rpartition("\n")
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

    def _measure_rows(self) -> RowWidths:
        source, dialect = self._source, self._dialect
        with io.BytesIO(source) if isinstance(source, bytes) else source.open("rb") as stream:
            for _ in range(dialect.lines_above_data):
                stream.readline()
            return measure_rows(stream, dialect.delimiter, dialect.named_width, len(dialect.header))

    def _parse(self, types: Mapping[int, pl.DataType], nulls: list[str] | None) -> pl.DataFrame:
        width = len(self._dialect.header)
        cells = pl.scan_csv(
            self._source,
            has_header=False,
            separator=self._dialect.delimiter,
            skip_lines=self._dialect.lines_above_data,
            schema={str(index): types.get(index, pl.String()) for index in range(width)},
            null_values=nulls,
            missing_columns="insert",
            extra_columns="ignore",
            truncate_ragged_lines=True,
            raise_if_empty=False,
            glob=False,
        )
        # A frame needs a column to have rows.
        found = cells.select(*map(str, types or [0])).collect()
        return found.with_row_index(ROW, offset=self._dialect.header_row + 1).select(
            ROW, *map(str, types)
        )

    def _scan(self, types: Mapping[int, pl.DataType], nulls: list[str] | None) -> pl.DataFrame:
        with ThreadPoolExecutor(1) as beside:
            # Once, however many tries the parsing takes.
            self._widths = self._widths or beside.submit(self._measure_rows)
            cells = self._parse(types, nulls)
        if (overfull := self._widths.result().first_overfull) is not None:
            raise InputError(
                f"{self._file.name}, row {self._dialect.header_row + 1 + overfull}",
                f"it has more cells than the header's {len(self._dialect.header)}",
                "Put quotes around a value that holds the delimiter. If the header was "
                "misjudged, set header_row or delimiter in study.toml.",
            )
        return cells

    def short_rows(self) -> pl.Series:
        short = self._widths.result().short if self._widths else None
        return pl.Series(values=short, dtype=pl.Int64) + self._dialect.header_row + 1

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
            self._source, self._widths = self._as_utf8(), None
        try:
            return self._scan(types, None)
        except _UNPARSED:
            self._source, self._widths = self._requote(), None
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
