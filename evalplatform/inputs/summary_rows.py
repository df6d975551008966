"""Rows such as "Total" or "Mean" that people add below a table."""

import re
from dataclasses import dataclass

import polars as pl

from evalplatform.inputs.numbers import ROW

MOST_SUMMARY_ROWS = 12
_SUMS = "totals?|grand total|sub-?total|sum|summe|gesamt|somme|totale"
_MEANS = "means?|averages?|avg|mittelwert|moyenne"
_OTHERS = r"median|overall|s\.?d|std|st\.? ?dev|standard (?:deviation|error)|sem|min|max|count"
SUMMARY_WORD = re.compile(rf"\b(?:{_SUMS}|{_MEANS}|{_OTHERS})\b", re.IGNORECASE)
_LABEL = re.compile(
    rf"(?:overall )?(?:(?P<sum>{_SUMS})|(?P<mean>{_MEANS})|{_OTHERS})\.?(?: ?\(.*\))? ?:?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class SummaryRow:
    row: int
    label: str
    is_certain: bool
    """Its cells show that it is no observation. A task may well be called "sum"."""


def _numbers(cells: pl.Series) -> pl.Series:
    return cells.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)


def _summarises(cell: pl.Series, above: pl.Series, statistic: str | None) -> bool:
    """Whether a cell is its column's sum or mean, to the digits shown, and not so by chance."""
    value, values = _numbers(cell).item(), _numbers(above).drop_nulls()
    if value is None or statistic is None or len(values) < 2:
        return False
    decimals = len(cell.item().replace(",", ".").partition(".")[2])
    expected = float(values.sum()) / (len(values) if statistic == "mean" else 1)
    is_close = abs(value - expected) <= 0.51 * 10.0**-decimals + 1e-9 * abs(expected)
    return bool(is_close and value not in values)


def _is_certain(row: pl.DataFrame, above: pl.DataFrame, column: str, label: re.Match[str]) -> bool:
    if 0 < _numbers(above[column]).count() == above[column].count():
        return True
    others = [name for name in row.columns if name not in (column, ROW)]
    filled = [name for name in others if row[name].item() is not None]
    # A sum of episode numbers can be the next episode's, so one column of several isn't enough.
    matches = sum(_summarises(row[name], above[name], label.lastgroup) for name in filled)
    if any(_numbers(row[name]).item() is None for name in filled):
        return False
    lacks_cell = any(not above[name].has_nulls() for name in set(others) - set(filled))
    lacks_id = any(
        not above[name].has_nulls() and _numbers(above[name]).has_nulls()
        for name in set(others) - set(filled)
    )
    return bool(filled) and (lacks_id or matches == len(filled) or (lacks_cell and matches > 0))


def find_summary_rows(cells: pl.DataFrame) -> list[SummaryRow]:
    """The last rows of a table of text, as far up as each has a label that no row above has."""
    cells = cells.with_columns(pl.exclude(ROW).str.strip_chars().replace("", None))
    cells = cells.filter(pl.any_horizontal(pl.exclude(ROW).is_not_null()))
    labelled = []
    for index in range(cells.height - 1, max(cells.height - 1 - MOST_SUMMARY_ROWS, 0), -1):
        texts = cells.drop(ROW).row(index, named=True)
        labels = (
            (index, column, label)
            for column, text in texts.items()
            if text and (label := _LABEL.fullmatch(text)) and text not in cells[column].head(index)
        )
        if (found := next(labels, None)) is None:
            break
        labelled.append(found)
    above = cells.head(cells.height - len(labelled))
    certain = [_is_certain(cells[row], above, column, label) for row, column, label in labelled]
    # What stands below a certain summary, such as an SD below a mean, is one too.
    return [
        SummaryRow(cells[ROW][index], label[0], any(certain[place:]))
        for place, (index, _, label) in reversed(list(enumerate(labelled)))
    ]
