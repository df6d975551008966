"""What is in each well: from a list of wells, from plate-shaped grids, or from the headers."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from evalplatform.errors import InputError, quote
from evalplatform.inputs.headers import fold, without_unit
from evalplatform.inputs.numbers import ROW, is_missing, parse_numbers
from evalplatform.inputs.rows import Field, read_rows, refuse_repeats, refuse_rows
from evalplatform.inputs.sources import SourceFile
from evalplatform.inputs.tables import TableFile, open_table
from evalplatform.inputs.truth import truth_of
from evalplatform.kinetics.reading import plate_words as words
from evalplatform.kinetics.reading.cell_grids import CellGrid, read_grids, table_of
from evalplatform.kinetics.reading.headings import HEADERS, ID_HEADERS, unused_fields
from evalplatform.kinetics.reading.units import MOLAR, concentration_unit, header_unit
from evalplatform.kinetics.settings import KineticsSettings
from evalplatform.pipeline.proposal import fitting_headers

TEMPLATE_HEADER = "well,substrate,series,inhibitor,blank"
_NAMES = {
    "well": ("well", "wells", "well_id", "position"),
    "substrate": HEADERS["substrate"],
    "inhibitor": HEADERS["inhibitor"],
    **ID_HEADERS,
    "blank": ("blank", "is_blank"),
    "file": ("file",),
}
_BLANK = r"(?i)^(blank|blk|x)$"
_BLANK_SERIES = (
    r"(?i)^((no|without|minus|-)[ _-]*enz(yme)?|enzyme[ _-]free)([ _-](control|blank))?$"
)


@dataclass(frozen=True)
class PlateMap:
    rows: pl.DataFrame
    """`well`, `file`, `series`, `replicate`, `substrate`, `inhibitor`, `is_blank`, and others."""
    table: TableFile
    headers: dict[str, str]
    """Of the substrate and the inhibitor, with their units."""
    unused: Sequence[str]


def _grid_heading(title: str) -> str | None:
    """The header that a grid with this title stands for."""
    said = set(re.split(r"[_\W]+", fold(without_unit(title))))
    unit = header_unit(title)
    for name in ("inhibitor", "substrate", "series", "replicate", "blank"):
        if any(word in _NAMES[name] or word.removesuffix("s") in _NAMES[name] for word in said):
            return f"{name} ({unit})" if unit else name
    return f"substrate ({unit})" if concentration_unit(unit or "") else None


def plate_grids(grid: CellGrid) -> Iterator[tuple[str | None, dict[str, tuple[str, int]]]]:
    """Each plate-shaped grid's heading, if its title gives one, and each well's cell and row."""
    for top, cells in enumerate(grid.rows[:-1]):
        for left in (i for i in range(len(cells) - 2) if cells[i + 1] in ("1", "01")):
            numbers = [cell.lstrip("0") for cell in cells[left + 1 :]]
            width = next((n for n, c in enumerate(numbers) if c != str(n + 1)), len(numbers))
            wells = {}
            for row, below in enumerate(grid.rows[top + 1 :], start=top + 2):
                if any(below) and not words.well_name(f"{below[left]}1"):
                    break
                for number, cell in enumerate(below[left + 1 : left + 1 + width], start=1):
                    if cell:
                        wells[f"{below[left].upper()}{number}"] = cell, row
            above = [c for own in grid.rows[max(0, top - 2) : top] for c in own[left : left + 2]]
            titles = (title for title in (cells[left], *reversed(above), grid.sheet) if title)
            if wells and width > 1:
                yield next(filter(None, map(_grid_heading, titles)), None), wells


def _from_grids(file: SourceFile, grids: Sequence[CellGrid]) -> TableFile | None:
    found = [each for grid in grids for each in plate_grids(grid)]
    if len(found) == 1:
        found = [(found[0][0] or "substrate", found[0][1])]
    columns: dict[str, dict[str, tuple[str, int]]] = {}
    for heading, wells in found:
        if heading is None:
            continue
        first = columns.setdefault(heading, wells)
        if {w: cell for w, (cell, _) in first.items()} != {w: c for w, (c, _) in wells.items()}:
            cause = f"it has two different grids of the {without_unit(heading)}"
            raise InputError(file.name, cause, "Delete one, or correct its title.")
    if not columns:
        return None
    rows = {well: row for own in reversed(columns.values()) for well, (_, row) in own.items()}
    cells = [[well, *(own.get(well, ("",))[0] for own in columns.values())] for well in rows]
    return table_of(file, ["well", *columns], cells, list(rows.values()))


def _from_list(file: SourceFile, grids: Sequence[CellGrid]) -> TableFile | None:
    for grid in grids:
        for row, cells in enumerate(grid.rows[:50], start=1):
            names = {fold(without_unit(cell)) for cell in cells}
            timed = any(map(words.is_time_label, cells))
            if names & set(_NAMES["well"]) and len(names - {""}) > 1 and not timed:
                return table_of(file, cells, grid.rows[row:], range(row + 1, len(grid.rows) + 1))
    return None


def open_map(file: SourceFile) -> TableFile | None:
    grids = read_grids(file)
    if found := _from_list(file, grids) or _from_grids(file, grids):
        return found
    # Parquet and JSON have no cells to search.
    table = open_table(file, _NAMES["well"])
    is_list = fitting_headers(table.header, _NAMES["well"])
    return table if is_list and not any(map(words.is_time_label, table.header)) else None


def map_of_headers(file: SourceFile, headers: Sequence[str]) -> TableFile:
    """Curves whose headers are their concentrations are their own map."""
    parts = (words.concentration(header) or (None, 0.0, "") for header in headers)
    cells = [
        [h, f"{value!r} {unit}", series or ""]
        for h, (series, value, unit) in zip(headers, parts, strict=True)
    ]
    return table_of(file, ["well", "substrate", "series"], cells, [1] * len(cells))


def _levels(rows: pl.DataFrame, name: str, header: str, table: TableFile) -> tuple[pl.Series, str]:
    """Numbers, which may each have a unit; and the header, with the unit that they are then in."""
    text = rows[name].str.strip_chars()
    tails = text.str.extract(r"\d ?([^\d\s.,]+)$")
    units = {tail: unit for tail in tails.drop_nulls() if (unit := concentration_unit(tail))}
    bare = text.str.replace(r" ?[^\d\s.,]+$", "").zip_with(
        tails.is_in(list(units)).fill_null(False), text
    )
    cells = pl.DataFrame({ROW: rows[ROW], name: bare})
    values = parse_numbers(cells, [name], table.file.name, decimal=table.file.source.decimal)[name]
    if not units:
        return values, header
    unit = concentration_unit(header_unit(header) or "") or next(iter(units.values()))
    factors = {tail: MOLAR[own] / MOLAR[unit] for tail, own in units.items()}
    values *= tails.replace_strict(factors, default=1.0, return_dtype=pl.Float64).fill_null(1.0)
    return values.round_sig_figs(12), f"{without_unit(header)} ({unit})"


def _headers(table: TableFile, settings: KineticsSettings) -> dict[str, str | Sequence[str] | None]:
    found: dict[str, str | Sequence[str] | None] = {}
    for name, aliases in _NAMES.items():
        setting = f"columns.{name}"
        chosen = getattr(settings.columns, name, None)
        if isinstance(chosen, str):
            chosen = table.require(chosen, setting=setting)
        found[name] = (
            chosen or table.find(name, setting=setting) or table.find(*aliases, setting=setting)
        )
    molar = [
        h
        for h in table.header
        if concentration_unit(header_unit(h) or "") and h not in found.values()
    ]
    if found["substrate"] is None:
        found["substrate"] = (
            molar[0] if len(molar) == 1 else table.require("substrate", setting="columns.substrate")
        )
    return found


def _is_blank(rows: pl.DataFrame) -> pl.Series:
    marks = rows["blank"].str.strip_chars().fill_null("")
    truths = {mark: bool(re.match(_BLANK, mark)) or truth_of(mark or "no") for mark in marks}
    unclear = pl.col("blank").str.strip_chars().is_in([m for m, t in truths.items() if t is None])
    refuse_rows(rows, unclear, "its blank is {blank}", "Write yes or no, or leave it empty.")
    named = pl.any_horizontal(
        pl.col("substrate", "series").str.strip_chars().str.contains(r"(?i)^(blank|blk)$")
    )
    named |= pl.col("series").str.strip_chars().str.contains(_BLANK_SERIES)
    return marks.replace_strict(truths) | rows.select(named.fill_null(False)).to_series()


def read_map(table: TableFile, settings: KineticsSettings, *, names_wells: bool = True) -> PlateMap:
    found = _headers(table, settings)
    unused = unused_fields(
        table, [h for own in found.values() for h in ([own] if isinstance(own, str) else own or ())]
    )
    fields = [Field(name, header, required=False) for name, header in found.items()]
    rows = read_rows(table, [*fields, *unused.values()], settings)
    rows = rows.with_columns(is_blank=_is_blank(rows)).with_columns(
        pl.col("substrate", "series")
        .str.strip_chars()
        .str.replace(r"(?i)^(blank|blk)$", "")
        .replace("", None)
    )
    rows = rows.filter(pl.col("is_blank") | ~is_missing(pl.col("substrate")))
    if rows["is_blank"].all():
        fix = "Fill in each well's substrate concentration. Leave it empty for an unused well."
        raise InputError(table.file.name, "no well of this plate map has a substrate level", fix)
    if names_wells:
        names = pl.Series(
            [words.well_name((cell or "").strip()) for cell in rows["well"]], dtype=pl.String
        )
        refuse_rows(
            rows, pl.lit(names).is_null(), "{well} is no well", f"Write it as {quote('A1')}."
        )
        rows = rows.with_columns(well=names)
    refuse_repeats(rows, ["file", "well"], "well", "Keep one of the rows.")
    headers = {}
    for name in ("substrate", "inhibitor"):
        values, headers[name] = _levels(rows, name, str(found[name] or name), table)
        rows = rows.with_columns(values)
        refuse_rows(rows, pl.col(name) < 0, f"its {name} is negative", "Correct it.")
    # A well without substrate is a blank of its series, unless that has wells marked as such.
    marked = (
        pl.col("is_blank").any().over("series")
        | (pl.col("is_blank") & pl.col("series").is_null()).any()
    )
    rows = rows.with_columns(is_blank=pl.col("is_blank") | ((pl.col("substrate") == 0) & ~marked))
    return PlateMap(rows.drop("blank"), table, headers, list(unused))
