"""`evalplatform sql`"""

import csv
import json
import math
import sys
from collections.abc import Iterator, Sequence
from decimal import Decimal
from enum import StrEnum
from itertools import islice
from typing import Annotated, Any

import typer

from evalplatform.cli import common
from evalplatform.reports.escaping import for_spreadsheet, for_terminal
from evalplatform.workspace import Workspace

MOST_TABLE_ROWS = 1000
Rows = Iterator[Sequence[Any]]


class Format(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"


def _text(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _write_table(names: list[str], rows: Rows) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    shown = list(islice(rows, MOST_TABLE_ROWS))
    for index, name in enumerate(names):
        numeric = all(type(row[index]) in (int, float, Decimal, type(None)) for row in shown)
        heading = Text(for_terminal(name))
        table.add_column(heading, justify="right" if numeric else "left", overflow="fold")
    for row in shown:
        table.add_row(*(Text("NULL" if v is None else for_terminal(_text(v))) for v in row))
    # In a pipe, a value must not be folded over several lines.
    Console(width=None if sys.stdout.isatty() else 100_000).print(table)
    if next(rows, None) is not None:
        common.say(f"Only the first {MOST_TABLE_ROWS:,} rows are shown; --format csv gives all.")


def _write_csv(names: list[str], rows: Rows) -> None:
    def cell(value: Any) -> str:
        if isinstance(value, str):
            return for_spreadsheet(value)
        return "" if value is None else _text(value)

    # Python quotes a cell that holds a carriage return only if rows end in one.
    writer = csv.writer(_UnixLines(), lineterminator="\r\n")
    writer.writerow(map(cell, names))
    writer.writerows(map(cell, row) for row in rows)


class _UnixLines:
    def write(self, line: str) -> None:
        sys.stdout.write(line.removesuffix("\r\n") + "\n")


def _plain(value: Any) -> Any:
    """A value that strict JSON can hold: NaN is null, and an infinity is text."""
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    if isinstance(value, dict):
        return {str(key): _plain(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(inner) for inner in value]
    return float(value) if isinstance(value, Decimal) else value


def _write_json(names: list[str], rows: Rows) -> None:
    keys = [f"{n}_{i + 1}" if n in names[:i] else n for i, n in enumerate(names)]
    sys.stdout.write("[")
    for number, row in enumerate(rows):
        record = json.dumps(dict(zip(keys, map(_plain, row), strict=True)), default=str)
        sys.stdout.write(f",\n {record}" if number else record)
    sys.stdout.write("]\n")


def sql(
    query: Annotated[str, typer.Argument(metavar="QUERY", help='Such as "FROM studies".')],
    workspace: common.WorkspaceOption = common.HERE,
    output_format: Annotated[Format, typer.Option("--format", help="How to print.")] = Format.table,
) -> None:
    """Run a read-only query on the warehouse."""
    from evalplatform.warehouse import queries

    write = {Format.table: _write_table, Format.csv: _write_csv, Format.json: _write_json}
    with queries.query(Workspace.at(workspace), query) as cursor:
        names = [column[0] for column in cursor.description]
        batches = iter(lambda: cursor.fetchmany(10_000), [])
        write[output_format](names, (row for batch in batches for row in batch))
