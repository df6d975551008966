"""An audit sheet's items: which episode each names, and whether that is still the same."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from evalplatform.errors import InputError, quote
from evalplatform.harnesses.log import Log
from evalplatform.inputs.headers import fold
from evalplatform.inputs.numbers import ROW
from evalplatform.inputs.rows import FILE
from evalplatform.inputs.settings import Source
from evalplatform.inputs.sources import SourceFile
from evalplatform.inputs.studies import display_path, match_files
from evalplatform.inputs.tables import TableFile, open_table
from evalplatform.rates.reading.measures import Reading
from evalplatform.rates.reading.outcomes import canonical
from evalplatform.rates.settings import AUDIT_SHEETS

ITEM = "item"
EPISODE_CODE = "the episode's code"
SLOT = "the episode's place in its task"
_CODE_DIGITS = 12
_CHECK_DIGITS = 3
_COMPARED_LETTERS = 500
_MANGLED_SHARE = 0.05
"""Of a column's cells, a spreadsheet may have changed a few, such as one that looks like a date."""
_CELL = ("group", "task", "arm")
_DRAW_AGAIN = "Move it out of the study's folder, and draw another."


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
    headers = {each.label_column: str(audit_header(sheet, each)) for each in readings}
    rows = sheet.read(text={ITEM: sheet.require(ITEM, setting=ITEM), **headers})
    item = pl.col(ITEM).str.strip_chars().str.to_lowercase()
    code = item.str.split("-").list.first().alias(EPISODE_CODE)
    return rows.with_columns(item, code, pl.lit(sheet.file.name).alias(FILE))


def audit_header(table: TableFile, reading: Reading) -> str | None:
    return table.find(str(reading.settings.audit), setting=f"measures.{reading.name}.audit")


def _bare(cells: pl.Expr) -> pl.Expr:
    """As much of a text as survives any spreadsheet."""
    return cells.str.to_lowercase().str.replace_all("[^a-z]", "").str.head(_COMPARED_LETTERS)


def refuse_rewritten(
    sheet: TableFile, rows: pl.DataFrame, logs: Sequence[Log], readings: Sequence[Reading]
) -> None:
    """A judge that passes nearly everything keeps its verdicts on a rerun, but the texts change."""
    own = {ITEM, "task", *(fold(str(reading.settings.audit)) for reading in readings)}
    shown = [name for name in sheet.header if fold(name) not in own]
    shown = [name for name in shown if all(name in log.table.header for log in logs)]
    headers = {str(number): name for number, name in enumerate(shown)}
    if not headers:
        return
    now = pl.concat(
        log.table.read(text=headers).with_columns(pl.lit(log.table.file.name).alias(FILE))
        for log in logs
    ).join(rows.select(FILE, ROW, EPISODE_CODE), (FILE, ROW))
    then = sheet.read(text=headers).join(sheet_rows(sheet).select(ROW, EPISODE_CODE), ROW)
    both = then.join(now, EPISODE_CODE, suffix=" now")
    for name, header in headers.items():
        differs = _bare(pl.col(name)) != _bare(pl.col(f"{name} now").fill_null(""))
        if (rewritten := both.filter(differs).height) > _MANGLED_SHARE * both.height:
            raise InputError(
                sheet.file.name,
                f"{rewritten:,} of its episodes now read otherwise under {quote(header)}, so its "
                "labels may be of an earlier run",
                f"{_DRAW_AGAIN} If the raters wrote in that column, rename it on the sheet.",
            )


def refuse_rejudged(listed: pl.DataFrame, rows: pl.DataFrame, readings: Sequence[Reading]) -> None:
    matched = rows.join(listed.select(EPISODE_CODE, ITEM), EPISODE_CODE)
    items_now = pl.Series(items_of(matched, readings), dtype=pl.String)
    if changed := (matched[ITEM] != items_now).sum():
        raise InputError(
            listed[FILE][0],
            f"the judge's verdict on {changed:,} of its episodes has changed since it was drawn, "
            "so its labels may be of an earlier run",
            f"{_DRAW_AGAIN} If only the judge is new, first copy its labels to a column of the "
            "episodes: `evalplatform audit --key` pairs them.",
        )
