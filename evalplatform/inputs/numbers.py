"""Numbers as people type them: decimal commas, digit groups, and spellings of "missing"."""

from collections.abc import Sequence

import polars as pl

from evalplatform.errors import InputError, quote

ROW = "source_row"
MISSING_SPELLINGS = (
    *("", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "-nan", "null", "none", "nil"),
    *("missing", "nd", "n.d.", "-", "--", "–", "—", ".", "?", r"\n"),
)
_AMBIGUOUS = r"^[+-]?[1-9]\d{0,2},\d{3}$"
_GROUPED = {
    ".": r"^[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$",
    ",": r"^[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?$",
}
_SPACE_GROUPED = r"^[+-]?[1-9]\d{0,2}([\s'’]\d{3})+([.,]\d*)?$"
_DECIMAL_COMMA = r"^[+-]?(\d*|[1-9]\d{0,2}(\.\d{3})+),\d+([eE][+-]?\d+)?$"


def is_missing(text: pl.Expr) -> pl.Expr:
    return text.is_null() | text.str.strip_chars().str.to_lowercase().is_in(MISSING_SPELLINGS)


def _tidy(column: str) -> pl.Expr:
    text = pl.col(column).str.strip_chars().str.replace_all("−", "-", literal=True)
    text = (
        pl.when(text.str.contains(_SPACE_GROUPED))
        .then(text.str.replace_all(r"[\s'’]", ""))
        .otherwise(text)
    )
    return pl.when(is_missing(text)).then(None).otherwise(text).alias(column)


def cell_error(
    frame: pl.DataFrame, column: str, faulty: pl.Expr | pl.Series, place: str, cause: str, fix: str
) -> InputError | None:
    """An error for the first faulty cell of a column, if there is one."""
    rows = frame.filter(faulty)
    if rows.is_empty():
        return None
    more = f" ({rows.height - 1:,} more cells are like it)" if rows.height > 1 else ""
    return InputError(
        f"{place}, row {rows[ROW][0]}, column {quote(column)}",
        f"{quote(rows[column][0])} {cause}{more}",
        fix,
    )


def _decimal_mark(frame: pl.DataFrame, columns: Sequence[str], place: str) -> str:
    """The file's decimal mark, from any number that can be read in only one way."""

    def occurs(pattern: str) -> bool:
        return any(
            (frame[name].str.contains(pattern) & ~frame[name].str.contains(_AMBIGUOUS)).any()
            for name in columns
        )

    if not any(frame[name].str.contains(",", literal=True).any() for name in columns):
        return "."
    if occurs(_DECIMAL_COMMA):
        return ","
    if not occurs(r"^[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*|,\d{3})$"):
        for name in columns:
            if error := cell_error(
                frame,
                name,
                pl.col(name).str.contains(_AMBIGUOUS),
                place,
                "could have a decimal comma or a thousands separator",
                'Set decimal = "," or decimal = "." in study.toml.',
            ):
                raise error
    return "."


def _with_point(column: str, mark: str, *, declared: bool) -> pl.Expr:
    text = pl.col(column)
    grouped = text.str.contains(_GROUPED[mark])
    if mark == ".":
        return pl.when(grouped).then(text.str.replace_all(",", "", literal=True)).otherwise(text)
    if not declared:
        # Among decimal commas, a lone 1.234 may be a slip: only 1.234,5 is certain.
        grouped &= text.str.contains(",", literal=True)
    # A point that is no digit group leaves null here, and so is reported as a bad number.
    return (
        pl.when(grouped)
        .then(text.str.replace_all(".", "", literal=True))
        .when(~text.str.contains(".", literal=True))
        .then(text)
        .str.replace(",", ".", literal=True)
    )


def parse_numbers(
    frame: pl.DataFrame,
    columns: Sequence[str],
    place: str,
    *,
    decimal: str | None = None,
    whole_if_possible: Sequence[str] = (),
) -> pl.DataFrame:
    """Text columns as Float64, with null for missing. `frame` has `source_row`, for errors.

    A column of `whole_if_possible` becomes Int64 if all its values are written as integers.
    """
    if not columns:
        return frame
    frame = frame.with_columns(_tidy(name) for name in columns)
    mark = decimal or _decimal_mark(frame, columns, place)
    for name in columns:
        text = frame.select(_with_point(name, mark, declared=decimal is not None)).to_series()
        values = text.cast(pl.Float64, strict=False)
        fix = "Correct it, or leave the cell empty if the value is missing."
        if mark == ",":
            fix += ' This file has decimal commas; if points group digits, set decimal = ",".'
        faulty = values.is_null() & frame[name].is_not_null()
        if error := cell_error(frame, name, faulty, place, "is not a number", fix):
            raise error
        if name in whole_if_possible:
            whole = text.cast(pl.Int64, strict=False)
            values = whole if whole.null_count() == values.null_count() else values
        frame = frame.with_columns(values.alias(name))
    return frame
