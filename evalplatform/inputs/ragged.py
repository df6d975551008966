"""The rows of a CSV that have more or fewer cells than its header.

Polars pads a short row without a word, and doesn't say which row was too long.
"""

from dataclasses import dataclass
from typing import IO

import numpy as np
from numpy.typing import NDArray

from evalplatform.inputs.csv_syntax import QUOTE, row_blocks, split_rows

_LINE_END = ord("\n")


@dataclass(frozen=True)
class RaggedRows:
    """Rows count from 1. One that holds nothing but blanks and delimiters is never short."""

    short: list[int]
    first_overfull: int | None
    """The first row with something in a cell beyond the header's."""


def _measure_rows(block: bytes, delimiter: str) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Each row's number of cells, and the offset after its line end."""
    content = np.frombuffer(block, np.uint8)
    ends_cell = (content == ord(delimiter)) | (content == _LINE_END)
    if QUOTE in block:
        is_quoted = np.logical_xor.accumulate(content == QUOTE)
        ends_cell &= ~is_quoted
    cell_ends = np.flatnonzero(ends_cell)
    last_cells = np.flatnonzero(content[cell_ends] == _LINE_END)
    return np.diff(last_cells, prepend=-1), cell_ends[last_cells] + 1


def find_ragged_rows(body: IO[bytes], delimiter: str, least: int, most: int) -> RaggedRows:
    """Read UTF-8 rows without stray quotes. Each should have `least` to `most` cells."""
    blanks = f' \t\n"{delimiter}'
    short: list[int] = []
    first_row = 1
    cell_text = bytes(set(range(256)) - set(f'{delimiter}"\n'.encode()))
    even_row = (delimiter * (most - 1) + "\n").encode()
    for block in row_blocks(body):
        # Most blocks have no quotes and only whole rows, which their punctuation alone shows.
        punctuation = block.translate(None, delete=cell_text)
        even_rows = len(punctuation) // len(even_row)
        if punctuation == even_row * even_rows:
            first_row += even_rows
            continue
        # Counting is far quicker than splitting, so only rows with a wrong count are split.
        widths, ends = _measure_rows(block, delimiter)
        uneven = np.flatnonzero((widths < least) | (widths > most))
        starts = np.append(0, ends)
        spans = zip(starts[uneven].tolist(), ends[uneven].tolist(), strict=True)
        rows = split_rows(b"".join(block[start:end] for start, end in spans).decode(), delimiter)
        for row, (cells, _) in zip((first_row + uneven).tolist(), rows, strict=True):
            if "".join(cells[most:]).strip(blanks):
                return RaggedRows(short, first_overfull=row)
            if len(cells) < least and "".join(cells).strip(blanks):
                short.append(row)
        first_row += len(widths)
    return RaggedRows(short, first_overfull=None)
