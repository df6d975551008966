"""People's labels of a judge's episodes: from a column of the files, or from an audit sheet."""

from collections.abc import Sequence

import polars as pl

from evalplatform.advice import Advice, Setting, Spelling
from evalplatform.errors import InputError, quote, quote_list
from evalplatform.harnesses.log import NOT_MEASURED, Log
from evalplatform.inputs.doubts import Doubt
from evalplatform.inputs.headers import fold
from evalplatform.inputs.numbers import ROW
from evalplatform.inputs.rows import FILE, row_place
from evalplatform.inputs.tables import TableFile
from evalplatform.rates.reading.audit_items import (
    EPISODE_CODE,
    audit_header,
    refuse_rejudged,
    refuse_rewritten,
    sheet_rows,
    with_codes,
)
from evalplatform.rates.reading.guesses import likely_audit
from evalplatform.rates.reading.measures import Reading
from evalplatform.reports.wording import count

_LEAST_FIRST_ROWS = 10


def label_header(log: Log, reading: Reading) -> str | None:
    """A log's own column of people's labels, which may be another of its scores."""
    own = log.measure_in(str(reading.settings.audit))
    return log.header_of(own) if own else audit_header(log.table, reading)


def _numbers(rows: pl.DataFrame, reading: Reading) -> pl.Expr:
    """The labels, on the scale of the judge's values."""
    cell = pl.col(reading.label_column).str.strip_chars().replace(["", NOT_MEASURED], [None] * 2)
    numbers = reading.scores(
        rows.select(cell.unique()).to_series(),
        lambda unknown: (
            f"{row_place(rows.filter(cell == unknown).row(0, named=True))}, "
            f"column {quote(reading.settings.audit)}"
        ),
    )
    return cell.replace_strict(numbers, default=None, return_dtype=pl.Float64)


def _refuse_conflicts(labels: pl.DataFrame, reading: Reading) -> None:
    column = reading.label_column
    is_disputed = pl.col(column).n_unique().over(EPISODE_CODE) > 1
    if (disputed := labels.filter(is_disputed).sort(EPISODE_CODE, maintain_order=True)).height:
        distinct = disputed.unique((EPISODE_CODE, column), keep="first", maintain_order=True)
        first, other = distinct.head(2).to_dicts()
        cause = f"its label differs from that of the same episode in {row_place(first)}"
        raise InputError(row_place(other), cause, "Agree on one, and clear the other.")


def _refuse_unknown_column(reading: Reading, logs: Sequence[Log]) -> None:
    setting = Setting(f"measures.{reading.name}.audit")
    cause = (
        f"no file has a column {quote(reading.settings.audit)}; the columns are "
        f"{quote_list(logs[0].table.header, 40)}"
    )
    fix = Advice(
        "Name the right one, or write a sheet to fill in with `evalplatform audit`.",
        about=Setting("files"),
        otherwise="Name the right one.",
    )
    raise InputError(setting, cause, fix)


def _from_sheets(
    rows: pl.DataFrame, reading: Reading, listed: Sequence[pl.DataFrame]
) -> tuple[pl.DataFrame, list[str]]:
    column = reading.label_column
    kept = (EPISODE_CODE, column, FILE, ROW)
    on_sheets = pl.concat(
        own.with_columns(_numbers(own, reading).alias(column)).select(kept) for own in listed
    )
    filled = on_sheets.drop_nulls(column)
    labels = pl.concat([rows.select(kept).drop_nulls(column), filled], how="vertical_relaxed")
    _refuse_conflicts(labels, reading)
    notes: list[str] = []
    if blank := on_sheets.join(labels, EPISODE_CODE, "anti")[EPISODE_CODE].n_unique():
        notes.append(f"{count(blank, 'episode')} on the audit sheets still need a label.")
    if (unknown := filled.join(rows, EPISODE_CODE, "anti")).height:
        place = row_place(unknown.row(0, named=True))
        text = f"No episode has the item of {count(unknown.height, 'label')}, the first in {place}."
        notes.append(Doubt(f"{text} They are not used."))
    by_code = labels.select(EPISODE_CODE, column).unique()
    return rows.drop(column).join(by_code, EPISODE_CODE, "left", maintain_order="left"), notes


def _first_rows_doubt(rows: pl.DataFrame, reading: Reading) -> list[str]:
    """That is a random sample only if the file was shuffled, which nothing in it shows."""
    is_labelled = pl.col(reading.label_column).is_not_null()
    arms = rows.group_by("group", "arm").agg(
        labels=is_labelled.sum(), total=pl.len(), at_top=is_labelled.cum_min().sum()
    )
    are_first = (pl.col("at_top") == pl.col("labels")) & (pl.col("labels") < pl.col("total"))
    if arms.filter(are_first, pl.col("labels") >= _LEAST_FIRST_ROWS).is_empty():
        return []
    return [
        Doubt(
            f"The episodes with a label in {quote(reading.settings.audit)} are the first rows. "
            "Unless the rows were shuffled, that is no random sample, and the answer may be wrong."
        )
    ]


def unused_labels_doubt(
    logs: Sequence[Log], readings: Sequence[Reading], spelling: Spelling
) -> list[str]:
    judge, people = likely_audit(logs[0]) or ("", "")
    for reading in readings:
        if fold(reading.header) == fold(judge) and not reading.settings.audit:
            setting = spelling.mention(Setting(f"measures.{reading.name}.audit", people))
            text = (
                f"{quote(people)} seems to hold people's labels. To correct {quote(judge)} by them"
            )
            return [Doubt(f"{text}, use {setting}.")]
    return []


def with_labels(
    rows: pl.DataFrame,
    readings: Sequence[Reading],
    logs: Sequence[Log],
    sheets: Sequence[TableFile],
) -> tuple[pl.DataFrame, list[str]]:
    """The rows with each audited measure's labels as numbers, and notes on the sheets."""
    audited = [reading for reading in readings if reading.settings.audit]
    listed: dict[str, list[pl.DataFrame]] = {}
    rows = with_codes(rows) if sheets else rows
    for sheet in sheets:
        on_it = [reading for reading in audited if audit_header(sheet, reading)]
        if not on_it:
            sheet.require(
                str(audited[0].settings.audit), setting=f"measures.{audited[0].name}.audit"
            )
        own = sheet_rows(sheet, on_it)
        refuse_rejudged(own, rows, on_it)
        refuse_rewritten(sheet, rows, logs, audited)
        for reading in on_it:
            listed.setdefault(reading.name, []).append(own)
    notes = [note for sheet in sheets for note in sheet.notes]
    for reading in audited:
        column = reading.label_column
        if column not in rows and reading.name not in listed:
            _refuse_unknown_column(reading, logs)
        numbers = _numbers(rows, reading) if column in rows else pl.lit(None, pl.Float64)
        rows = rows.with_columns(numbers.alias(column))
        if reading.name in listed:
            rows, of_sheets = _from_sheets(rows, reading, listed[reading.name])
            notes += of_sheets
        notes += _first_rows_doubt(rows, reading)
    return rows, notes
