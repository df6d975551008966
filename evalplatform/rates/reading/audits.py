"""People's labels of a judge's episodes: from a column of the files, or from an audit sheet."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from evalplatform.advice import Advice, Setting, Spelling
from evalplatform.errors import InputError, quote, quote_list
from evalplatform.harnesses.log import NOT_MEASURED, Log
from evalplatform.inputs.doubts import Doubt
from evalplatform.inputs.headers import fold
from evalplatform.inputs.numbers import ROW
from evalplatform.inputs.rows import FILE, row_place
from evalplatform.inputs.settings import Source
from evalplatform.inputs.sources import SourceFile
from evalplatform.inputs.studies import display_path, match_files
from evalplatform.inputs.tables import TableFile, open_table
from evalplatform.rates.reading.guesses import likely_audit
from evalplatform.rates.reading.measures import Reading
from evalplatform.rates.reading.outcomes import canonical
from evalplatform.rates.settings import AUDIT_SHEETS
from evalplatform.reports.wording import count

ITEM = "item"
EPISODE_CODE = "the episode's code"
SLOT = "the episode's place in its task"
_CODE_DIGITS = 12
_CHECK_DIGITS = 3
_LEAST_FIRST_ROWS = 10
_COMPARED_LETTERS = 500
_MANGLED_SHARE = 0.05
"""Of a column's cells, a spreadsheet may have changed a few, such as one that looks like a date."""
_CELL = ("group", "task", "arm")


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def with_codes(rows: pl.DataFrame) -> pl.DataFrame:
    """A code for each episode that doesn't show its arm. Without an id, its place names it."""
    place = pl.coalesce(pl.col("episode").rank("ordinal") - 1, pl.int_range(pl.len())).over(_CELL)
    rows = rows.with_columns(place.alias(SLOT))
    identities = rows.select(*_CELL, pl.coalesce("episode", SLOT)).iter_rows()
    # With a letter in front, no spreadsheet takes it for a number.
    codes = [f"k{digest(*identity)[:_CODE_DIGITS]}" for identity in identities]
    return rows.with_columns(pl.Series(EPISODE_CODE, codes, pl.String))


def items_of(rows: pl.DataFrame, readings: Sequence[Reading]) -> list[str]:
    """Each code, and a check of the judge's verdicts. A label must not outlive its episode."""
    verdicts = rows.select(EPISODE_CODE, *(each.column for each in readings)).iter_rows()
    return [
        f"{code}-{digest(code, *(canonical(cell or '') for cell in cells))[:_CHECK_DIGITS]}"
        for code, *cells in verdicts
    ]


def sheet_files(folder: Path) -> list[SourceFile]:
    paths = sorted({path for pattern in AUDIT_SHEETS for path in match_files(folder, pattern)})
    names = (display_path(folder, path) for path in paths)
    return [SourceFile(path, n, Source(path=n)) for path, n in zip(paths, names, strict=True)]


def open_sheets(folder: Path) -> list[TableFile]:
    """Those that have the column of items. Any other file by such a name is the user's data."""
    tables = (open_table(file, [ITEM]) for file in sheet_files(folder))
    return [table for table in tables if table.find(ITEM, setting=ITEM)]


def sheet_rows(sheet: TableFile, readings: Sequence[Reading] = ()) -> pl.DataFrame:
    """Its items, their codes, and its labels for these measures."""
    headers = {each.label_column: str(_label_header(sheet, each)) for each in readings}
    rows = sheet.read(text={ITEM: sheet.require(ITEM, setting=ITEM), **headers})
    item = pl.col(ITEM).str.strip_chars().str.to_lowercase()
    code = item.str.split("-").list.first().alias(EPISODE_CODE)
    return rows.with_columns(item, code, pl.lit(sheet.file.name).alias(FILE))


def _label_header(table: TableFile, reading: Reading) -> str | None:
    return table.find(str(reading.settings.audit), setting=f"measures.{reading.name}.audit")


def label_header(log: Log, reading: Reading) -> str | None:
    """A log's own column of people's labels, which may be another of its scores."""
    own = log.measure_in(str(reading.settings.audit))
    return log.header_of(own) if own else _label_header(log.table, reading)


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


def _bare(cells: pl.Expr) -> pl.Expr:
    """As much of a text as survives any spreadsheet."""
    return cells.str.to_lowercase().str.replace_all("[^a-z]", "").str.head(_COMPARED_LETTERS)


def _rewritten(sheet: TableFile, rows: pl.DataFrame, logs: Sequence[Log], used: set[str]) -> int:
    """The most episodes in which a column that the sheet shows now has other words."""
    shared = [name for name in sheet.header if fold(name) not in used]
    shared = [name for name in shared if all(name in log.table.header for log in logs)]
    names = {str(number): name for number, name in enumerate(shared)}
    if not names:
        return 0
    now = pl.concat(
        log.table.read(text=names).with_columns(pl.lit(log.table.file.name).alias(FILE))
        for log in logs
    ).join(rows.select(FILE, ROW, EPISODE_CODE), (FILE, ROW))
    then = sheet.read(text=names).join(sheet_rows(sheet).select(ROW, EPISODE_CODE), ROW)
    both = then.join(now, EPISODE_CODE, suffix=" now")
    differing = both.select((_bare(pl.col(n)) != _bare(pl.col(f"{n} now"))).sum() for n in names)
    most = int(max(differing.row(0)))
    return most if most > _MANGLED_SHARE * both.height else 0


def _refuse_rewritten(
    sheet: TableFile, rows: pl.DataFrame, logs: Sequence[Log], readings: Sequence[Reading]
) -> None:
    used = {ITEM, "task", *(fold(str(reading.settings.audit)) for reading in readings)}
    if rewritten := _rewritten(sheet, rows, logs, used):
        cause = (
            f"{rewritten:,} of its episodes now read otherwise than it shows, so its labels may be "
            "of an earlier run"
        )
        raise InputError(
            sheet.file.name, cause, "Move it out of the study's folder, and draw another."
        )


def _refuse_stale(listed: pl.DataFrame, rows: pl.DataFrame, readings: Sequence[Reading]) -> None:
    matched = rows.join(listed.select(EPISODE_CODE, ITEM), EPISODE_CODE)
    if stale := int(
        (matched[ITEM] != pl.Series(items_of(matched, readings), dtype=pl.String)).sum()
    ):
        raise InputError(
            listed[FILE][0],
            f"the judge's verdict on {stale:,} of its episodes has changed since it was drawn, so "
            "its labels may be of an earlier run",
            "Move it out of the study's folder, and draw another. If only the judge is new, first "
            "copy its labels to a column of the episodes: `evalplatform audit --key` pairs them.",
        )


def _refuse_conflicts(labels: pl.DataFrame, reading: Reading) -> None:
    is_disputed = pl.col(reading.label_column).n_unique().over(EPISODE_CODE) > 1
    if (disputed := labels.filter(is_disputed).sort(EPISODE_CODE, maintain_order=True)).height:
        first, *others = disputed.filter(
            pl.col(EPISODE_CODE) == disputed[EPISODE_CODE][0]
        ).to_dicts()
        other = next(o for o in others if o[reading.label_column] != first[reading.label_column])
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
        on_it = [reading for reading in audited if _label_header(sheet, reading)]
        if not on_it:
            sheet.require(
                str(audited[0].settings.audit), setting=f"measures.{audited[0].name}.audit"
            )
        own = sheet_rows(sheet, on_it)
        _refuse_stale(own, rows, on_it)
        _refuse_rewritten(sheet, rows, logs, audited)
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
