"""Where a CSV's rows and cells end, and the quoting on which every reader agrees."""

import csv
import io
from collections.abc import Iterator
from typing import IO

import numpy as np

QUOTE = ord('"')
_BLOCK_BYTES = 2**18
csv.field_size_limit(2**31 - 1)


class UnclosedQuoteError(Exception):
    def __init__(self, row: int) -> None:
        super().__init__(row)
        self.row = row


def split_rows(
    content: str, delimiter: str, *, strict: bool = False
) -> Iterator[tuple[list[str], int]]:
    """Each row's cells, however many, and the line on which the row ends."""
    reader = csv.reader(io.StringIO(content, newline=None), delimiter=delimiter, strict=strict)
    for cells in reader:
        yield cells, reader.line_num


def line_blocks(stream: IO[bytes]) -> Iterator[bytes]:
    """The rest of a stream, in pieces that end with a line."""
    while block := stream.read(_BLOCK_BYTES):
        yield block + stream.readline()


def row_blocks(stream: IO[bytes]) -> Iterator[bytes]:
    """The same, but never ending inside quotes that close later, and always with a line end."""
    pending: list[bytes] = []
    quotes = 0
    for block in line_blocks(stream):
        pending.append(block if block.endswith(b"\n") else block + b"\n")
        if QUOTE in block:
            quotes += int(np.count_nonzero(np.frombuffer(block, np.uint8) == QUOTE))
        if quotes % 2 == 0:
            yield b"".join(pending)
            pending = []
    if pending:
        yield b"".join(pending)


def has_stray_quotes(block: bytes, delimiter: str) -> bool:
    """Whether any quotation mark neither encloses a cell nor is doubled inside such a cell."""
    if QUOTE not in block:
        return False
    content = np.frombuffer(block, np.uint8)
    quotes = np.flatnonzero(content == QUOTE)
    if len(quotes) % 2:
        return True
    # Before a quote at the block's start, index -1 finds the line end that closes the block.
    before_opening = content[quotes[::2] - 1]
    after_closing = content[quotes[1::2] + 1]
    neighbours = before_opening.tobytes() + after_closing.tobytes()
    return bool(neighbours.translate(None, delete=f'{delimiter}"\r\n'.encode()))


def _is_well_quoted(row: str, delimiter: str) -> bool:
    try:
        list(split_rows(row, delimiter, strict=True))
    except csv.Error:
        return False
    return True


def requote(body: str, delimiter: str, width: int) -> str:
    """The same rows in standard quoting, with a stray mark such as that of 5" as text."""
    lines = body.split("\n")
    out = io.StringIO()
    writer = csv.writer(out, delimiter=delimiter, lineterminator="\n")
    start = 0
    # With a final line end, a quote that is never closed always takes one into its cell.
    rows = split_rows(body.removesuffix("\n") + "\n", delimiter)
    for row, (cells, end) in enumerate(rows, start=1):
        may_have_swallowed_cells = len(cells) < width or "\n" in "".join(cells)
        if may_have_swallowed_cells and not _is_well_quoted("\n".join(lines[start:end]), delimiter):
            raise UnclosedQuoteError(row)
        writer.writerow(cells)
        start = end
    return out.getvalue()
