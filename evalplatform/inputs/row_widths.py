"""Finding the rows of a CSV that have more or fewer cells than its header.

Polars pads a short row, and cuts a long one unless every column is read, without a word.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

import numpy as np
from numpy.typing import NDArray

BLOCK_BYTES = 2**18
"""Small enough to stay in the processor's cache."""
_LINE_END, _QUOTE = b'\n"'
_BLANKS = b' \t\r\n"'
Bytes = NDArray[np.uint8]
Marks = NDArray[np.bool_]
Places = NDArray[np.int64]


class StrayQuoteError(Exception):
    """A quotation mark stands within a cell, or is never closed, so cells can't be counted."""


@dataclass(frozen=True)
class RowWidths:
    """Rows count from 0. One that holds nothing but blanks and delimiters is never short."""

    short: Places
    first_overfull: int | None = None
    """The first row with something in a cell beyond the header's. Reading stops there."""


def _unquoted(data: Bytes, separators: Marks) -> Marks:
    """Quotation marks may hide a delimiter or line end only in a cell that starts with one."""
    quoted = np.logical_xor.accumulate(data == _QUOTE)
    if len(hidden := np.flatnonzero(separators & quoted)):
        cell_starts = np.append(0, np.flatnonzero(separators & ~quoted) + 1)
        if (data[cell_starts[cell_starts.searchsorted(hidden, "right") - 1]] != _QUOTE).any():
            raise StrayQuoteError
    return ~quoted


def _blocks(stream: IO[bytes], delimiter: int) -> Iterator[tuple[Bytes, Marks, Places]]:
    """Whole rows: their bytes, which of those part two cells, and where each row ends."""
    rest = b""
    # Reading as much as is left over keeps one huge quoted cell from taking quadratic time.
    while more := stream.read(max(BLOCK_BYTES, len(rest))):
        block = rest + more + stream.readline()
        data = np.frombuffer(block if block.endswith(b"\n") else block + b"\n", np.uint8)
        delimiters, line_ends = data == delimiter, data == _LINE_END
        if b'"' in block:
            unquoted = _unquoted(data, delimiters | line_ends)
            delimiters &= unquoted
            line_ends &= unquoted
        ends = np.flatnonzero(line_ends)
        size = int(ends[-1]) + 1 if len(ends) else 0
        rest = block[size:]
        if size:
            yield data[:size], delimiters[:size], ends
    if rest:
        raise StrayQuoteError


def _count_in_rows(marks: Marks, ends: Places) -> Places:
    """How many marks lie between each end and the one before. They are counted 64 at a time."""
    bits = np.packbits(marks, bitorder="little")
    words = np.concatenate([bits, np.zeros(-len(bits) % 8, np.uint8)]).view("<u8")
    word, bit = ends >> 6, (ends & 63).view(np.uint64)
    counts: Places = np.bitwise_count(words).cumsum(dtype=np.int64).take(word)
    counts -= np.bitwise_count(words.take(word) >> bit)
    counts[1:] = np.diff(counts)
    return counts


def measure_rows(stream: IO[bytes], delimiter: str, least: int, most: int) -> RowWidths:
    """Read the rows from the stream's position on. Each should have `least` to `most` cells."""
    short, rows_before = [np.empty(0, np.int64)], 0
    for data, delimiters, ends in _blocks(stream, ord(delimiter)):
        cells = _count_in_rows(delimiters, ends) + 1
        if cells.min() < least or cells.max() > most:
            filled = ~delimiters
            for blank in _BLANKS:
                filled &= data != blank
            is_short = (cells < least) & (_count_in_rows(filled, ends) > 0)
            short.append(rows_before + np.flatnonzero(is_short))
            long = np.flatnonzero(cells > most)
            first_delimiter = (cells - 1).cumsum() - (cells - 1)
            excess_starts = np.flatnonzero(delimiters)[first_delimiter[long] + most - 1]
            spans = np.column_stack([excess_starts, ends[long]]).ravel()
            overfull = long[_count_in_rows(filled, spans)[1::2] > 0]
            if len(overfull):
                return RowWidths(np.concatenate(short), rows_before + int(overfull[0]))
        rows_before += len(ends)
    return RowWidths(np.concatenate(short))
