"""A source file's rows under a kind's own column names, with labels and kept columns."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import polars as pl

from evalplatform.advice import Advice, Setting
from evalplatform.errors import InputError, quote
from evalplatform.inputs.headers import fold, missing_column
from evalplatform.inputs.numbers import ROW, parse_numbers
from evalplatform.inputs.settings import StudySettings
from evalplatform.inputs.tables import TableFile

FILE = "source_file"
CELL_HEADER = "header of the cell"
"""Where each of a file's rows became several, the column that a row's value stood in."""
ID_JOINER = "/"


@dataclass(frozen=True)
class Field:
    """A column that a kind wants."""

    name: str
    headers: Sequence[str] | str | None = None
    """The user's setting: one header, or several to join into one id. Default: `name`."""
    required: bool = True
    """An optional field is all null if absent, unless the user named its header."""
    number: bool = False
    whole_if_possible: bool = False
    setting: str | None = None
    """The key that names the header, for messages. Default: `columns.<name>`."""

    @property
    def parts(self) -> list[str]:
        return [self.headers] if isinstance(self.headers, str) else [*(self.headers or [self.name])]


def expected_headers(fields: Sequence[Field], settings: StudySettings) -> list[str]:
    """The names that `open_table` should look for."""
    return [part for field in fields for part in field.parts] + settings.columns.keep


def join_id(parts: Sequence[pl.Expr]) -> pl.Expr:
    """`suite/task`; a slash within a part is escaped, so that different ids stay different."""
    if len(parts) == 1:
        return parts[0]
    filled = (part.str.strip_chars().replace("", None) for part in parts)
    escaped = (part.str.replace_all(r"([\\/])", r"\$1") for part in filled)
    return pl.concat_str(*escaped, separator=ID_JOINER)


def _extra_fields(fields: Sequence[Field], settings: StudySettings) -> list[Field]:
    """Kept columns, and those that only an exclusion names."""
    taken = {fold(field.name) for field in fields} | {FILE, ROW, "study", "run_id"}
    extra = []
    for name in settings.columns.keep:
        if fold(name) in taken:
            raise InputError(
                Setting("columns.keep"),
                f"{quote(name)} is already a column of the loaded rows",
                "Remove it from the list, or rename it in the file.",
            )
        taken.add(fold(name))
        extra.append(Field(name, name, setting="columns.keep"))
    for name in (name for rule in settings.exclude for name in rule.where):
        if fold(name) not in taken:
            taken.add(fold(name))
            extra.append(Field(name, required=False, setting="exclude.where"))
    return extra


def read_rows(
    table: TableFile,
    fields: Sequence[Field],
    settings: StudySettings,
    *,
    allow_infinite: bool = False,
) -> pl.DataFrame:
    """The fields, kept columns, columns that exclusions name, `source_file` and `source_row`.

    A source's label stands in for a column. Join several files with `concat_rows`.
    """
    labels = {fold(name): value for name, value in table.file.labels.items()}
    extra = _extra_fields(fields, settings)
    text: dict[str, str] = {}
    numbers: dict[str, str] = {}
    whole: list[str] = []
    typed_labels: list[str] = []
    columns: list[pl.Expr] = []
    for field in (*fields, *extra):
        setting = field.setting or f"columns.{field.name}"
        parts: list[pl.Expr] = []
        for part in [field.name] if fold(field.name) in labels else field.parts:
            header = table.find(part, setting=setting)
            if fold(part) in labels:
                if header is not None:
                    table.note(
                        f"the source's label {quote(part)} was used in place "
                        "of the column of that name."
                    )
                parts.append(pl.lit(labels[fold(part)]))
                if field.number:
                    typed_labels.append(field.name)
            elif header is not None:
                slot = f"slot {len(text) + len(numbers)}"
                (numbers if field.number else text)[slot] = header
                if field.whole_if_possible:
                    whole.append(slot)
                parts.append(pl.col(slot))
            elif field.required or field.headers:
                raise missing_column(table.header, part, table.file.name, setting)
        if parts:
            columns.append(join_id(parts).alias(field.name))
        elif field not in extra:
            columns.append(
                pl.lit(None, pl.Float64 if field.number else pl.String).alias(field.name)
            )
    cells = table.read(
        text=text, numbers=numbers, whole_if_possible=whole, allow_infinite=allow_infinite
    )
    rows = cells.select(*columns, pl.lit(table.file.name).alias(FILE), ROW)
    return parse_numbers(rows, typed_labels, table.file.name)


def concat_rows(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(frames, how="diagonal_relaxed")


def row_place(row: dict[str, object]) -> str:
    return f"{row[FILE]}, row {row[ROW]}"


def value_place(row: dict[str, object]) -> str:
    header = row.get(CELL_HEADER)
    return row_place(row) + (f", column {quote(header)}" if header else "")


def _cause_of_first(found: pl.DataFrame, cause: str, plural: str) -> str:
    for name, value in found.row(0, named=True).items():
        cause = cause.replace(f"{{{name}}}", quote("" if value is None else value))
    return cause + (
        f" ({found.height - 1:,} more {plural} are like it)" if found.height > 1 else ""
    )


def refuse_rows(rows: pl.DataFrame, faulty: pl.Expr, cause: str, fix: str | Advice) -> None:
    """Raise for the first faulty row. `{name}` in `cause` is that row's value, quoted."""
    found = rows.filter(faulty)
    if CELL_HEADER in found:
        found = found.unique([FILE, ROW], keep="first", maintain_order=True)
    if not found.is_empty():
        place = row_place(found.row(0, named=True))
        raise InputError(place, _cause_of_first(found, cause, "rows"), fix)


def refuse_values(rows: pl.DataFrame, faulty: pl.Expr, cause: str, fix: str | Advice) -> None:
    """As `refuse_rows`, but names the column too where a file's row holds several values."""
    found = rows.filter(faulty)
    if not found.is_empty():
        place = value_place(found.row(0, named=True))
        plural = "cells" if CELL_HEADER in found else "rows"
        raise InputError(place, _cause_of_first(found, cause, plural), fix)


def refuse_empty_ids(rows: pl.DataFrame, names: Sequence[str]) -> None:
    fix = Advice(
        "Fill it in, or leave the row out with an [[exclude]] table.",
        about=Setting("exclude"),
        otherwise="Fill it in, or remove the row.",
    )
    for name in names:
        refuse_rows(rows, pl.col(name).is_null(), f"its {name} is empty", fix)


def refuse_repeats(rows: pl.DataFrame, key: Collection[str], what: str, fix: str | Advice) -> None:
    """Raise if two rows share `key`, naming both."""
    # Hashes first: on millions of rows they take a fraction of the memory.
    hashes = rows.select(key).hash_rows()
    if hashes.n_unique() == rows.height:
        return
    suspects = rows.filter(hashes.is_duplicated())
    repeats = suspects.filter(~pl.struct(key).is_first_distinct())
    if not repeats.is_empty():
        second = repeats.row(0, named=True)
        same = suspects.filter(*(pl.col(name).eq_missing(pl.lit(second[name])) for name in key))
        values = ", ".join(f"{n} {quote(second[n])}" for n in key if second[n] is not None)
        raise InputError(
            row_place(second),
            f"it repeats the {what} of {row_place(same.row(0, named=True))}: {values}",
            fix,
        )
