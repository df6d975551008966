"""A clean CSV, saved again in each of the forms in which people bring tables."""

import csv
import gzip
import io
import json
import re

import polars as pl
import xlsxwriter

NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?(e-?\d+)?")


def _csv(rows, delimiter=",", ending="\n"):
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter, lineterminator=ending).writerows(rows)
    return out.getvalue()


def _typed(cell):
    return json.loads(cell) if NUMBER.fullmatch(cell) else cell or None


def _records(rows):
    return [dict(zip(rows[0], map(_typed, row), strict=True)) for row in rows[1:]]


def _xlsx(rows):
    out = io.BytesIO()
    with xlsxwriter.Workbook(out, {"strings_to_formulas": False}) as book:
        book.add_worksheet("Read me").write(0, 0, "Exported on Tuesday")
        sheet = book.add_worksheet("Data")
        sheet.write(0, 0, "Results")
        for number, row in enumerate(rows):
            sheet.write_row(number + 2, 1, list(map(_typed, row)))
    return out.getvalue()


def _parquet(rows):
    out = io.BytesIO()
    pl.read_csv(_csv(rows).encode(), infer_schema_length=None).write_parquet(out)
    return out.getvalue()


def _decimal_commas(rows):
    def cell(text):
        return text.replace(".", ",") if NUMBER.fullmatch(text) else text

    return _csv([list(map(cell, row)) for row in rows], ";")


def _missing_spelled_out(rows):
    """Only in columns of numbers: elsewhere NA is a name."""
    columns = list(zip(*rows[1:], strict=True))
    numeric = [any(c) and all(NUMBER.fullmatch(cell) for cell in c if cell) for c in columns]
    body = [[c or "N/A" * n for c, n in zip(row, numeric, strict=True)] for row in rows[1:]]
    return _csv([rows[0], *body])


FORMS = {
    "tsv": lambda rows: _csv(rows, "\t"),
    "decimal commas": _decimal_commas,
    "bom and crlf": lambda rows: _csv(rows, ending="\r\n").encode("utf-8-sig"),
    "cr": lambda rows: _csv(rows, ending="\r"),
    "utf-16": lambda rows: _csv(rows, "\t", "\r\n").encode("utf-16"),
    "windows-1252": lambda rows: _csv([["Étude préliminaire"], *rows]).encode("cp1252"),
    "title rows": lambda rows: _csv([["Results, final"], ["by", "me"], [], *rows]),
    "empty rows and columns": lambda rows: _csv(
        [["", *row, ""] for row in [*rows[:2], [""] * len(rows[0]), *rows[2:]]] + [[], []]
    ),
    "header case and spaces": lambda rows: _csv([[f" {c.upper()} " for c in rows[0]], *rows[1:]]),
    "missing spelled out": _missing_spelled_out,
    "gzip": lambda rows: gzip.compress(_csv(rows).encode()),
    "xlsx": _xlsx,
    "parquet": _parquet,
    "json": lambda rows: (
        json.dumps(_records(rows), indent=1).replace("\n", "\r\n").encode("utf-8-sig")
    ),
    "json lines": lambda rows: "".join(json.dumps(record) + "\n" for record in _records(rows)),
}


def saved_as(form, clean_csv):
    content = FORMS[form](list(csv.reader(io.StringIO(clean_csv))))
    return content.encode() if isinstance(content, str) else content
