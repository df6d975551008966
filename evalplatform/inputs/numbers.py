"""Numbers as people type them: decimal commas, digit groups, and spellings of "missing"."""

from collections.abc import Sequence

import polars as pl

from evalplatform.advice import Advice, Setting
from evalplatform.errors import InputError, quote

ROW = "source_row"
MISSING_SPELLINGS = (
    *("", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "-nan", "null", "none", "nil"),
    *("missing", "nd", "n.d.", "-", "--", "–", "—", ".", "?", r"\n"),
)
EXACT_INTEGERS_BELOW = 2.0**53
"""From here on, neighbouring integers can round to the same float."""
_AMBIGUOUS = r"^[+-]?[1-9]\d{0,2},\d{3}$"
_AMBIGUOUS_POINT = r"^\s*[+−-]?[1-9]\d{0,2}\.\d{3}\s*$"
_DECLARE_MARK = Advice("Set ", Setting("decimal", ","), ' for decimal commas, or "." for points.')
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
    frame: pl.DataFrame,
    column: str,
    faulty: pl.Expr | pl.Series,
    place: str,
    cause: str,
    fix: str | Advice,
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
                _DECLARE_MARK,
            ):
                raise error
    return "."


def refuse_ambiguous_points(frame: pl.DataFrame, columns: Sequence[str], place: str) -> None:
    """Where every number with a mark looks like 1.234, nothing says what the point is."""
    ambiguous = {name: frame[name].str.contains(_AMBIGUOUS_POINT) for name in columns}
    if any((frame[name].str.contains(r"[.,]\d") & ~ambiguous[name]).any() for name in columns):
        return
    cause = "could have a decimal point or a thousands separator"
    for name in columns:
        if error := cell_error(frame, name, ambiguous[name], place, cause, _DECLARE_MARK):
            raise error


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


def rounds_integers(values: pl.Series) -> bool:
    """Whether floats are so large that the integers they were read from may have been rounded."""
    return values.dtype.is_float() and bool(
        (values.is_finite() & (values.abs() >= EXACT_INTEGERS_BELOW)).any()
    )


def _as_whole(text: pl.Series, values: pl.Series, allow_infinite: bool) -> pl.Series:
    """The values as Int64 if all are written as integers; else as they are."""
    if rounds_integers(values):
        # One "inf" or ".0" must not cost a nanosecond clock its last digits.
        text = text.str.replace(r"\.0*$", "")
        expected_nulls = values.null_count() + allow_infinite * int(values.is_infinite().sum())
    else:
        expected_nulls = values.null_count()
    whole = text.cast(pl.Int64, strict=False)
    return whole if whole.null_count() == expected_nulls else values


def _machine_written(cells: pl.DataFrame, decimal: str | None) -> pl.DataFrame | None:
    """The cells with decimal points, if all are bare numbers: that skips most of the work."""
    if decimal != "," and all(
        text.cast(pl.Float64, strict=False).null_count() == text.null_count() for text in cells
    ):
        return cells
    if decimal == "." or not all(text.str.contains(r"^-?\d+(,\d+)?$").all() for text in cells):
        return None
    if decimal or any(text.str.contains(r",(\d{1,2}|\d{4,})$").any() for text in cells):
        return cells.select(pl.all().str.replace(",", ".", literal=True))
    return None


def parse_numbers(
    frame: pl.DataFrame,
    columns: Sequence[str],
    place: str,
    *,
    decimal: str | None = None,
    whole_if_possible: Sequence[str] = (),
    allow_infinite: bool = False,
) -> pl.DataFrame:
    """Text columns as Float64, with null for missing. `frame` has `source_row`, for errors.

    A column of `whole_if_possible` becomes Int64 if all its values are written as integers.
    With `allow_infinite`, infinities among integers too large for a float become null.
    """
    if not columns:
        return frame
    bare = _machine_written(pl.DataFrame([frame[name] for name in columns]), decimal)
    mark = "."
    if bare is None:
        frame = frame.with_columns(_tidy(name) for name in columns)
        mark = decimal or _decimal_mark(frame, columns, place)
    for name in columns:
        if bare is None:
            text = frame.select(_with_point(name, mark, declared=decimal is not None)).to_series()
        else:
            text = bare[name]
        values = text.cast(pl.Float64, strict=False)
        fix = "Correct it, or leave the cell empty if the value is missing."
        if mark == ",":
            fix += ' This file has decimal commas; if points group digits, set decimal = ",".'
        faulty = values.is_null() & frame[name].is_not_null()
        if error := cell_error(frame, name, faulty, place, "is not a number", fix):
            raise error
        values = values.fill_nan(None)
        if name in whole_if_possible:
            values = _as_whole(text, values, allow_infinite)
        frame = frame.with_columns(values.alias(name))
    return frame
