"""From a study's files to its rates and their units."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from evalplatform.errors import InputError, quote, quote_list, suggest
from evalplatform.inputs.exclusions import Exclusion, apply_exclusions
from evalplatform.inputs.identifiers import settle_ids
from evalplatform.inputs.rows import concat_rows, refuse_rows
from evalplatform.inputs.sources import no_data_error, source_files
from evalplatform.inputs.tables import open_table
from evalplatform.kinetics.reading.layouts import (
    HEADERS,
    IDS,
    Sheet,
    read_sheet,
    refuse_unknown_columns,
)
from evalplatform.kinetics.reading.units import Units, concentration_unit, header_unit, rate_unit
from evalplatform.kinetics.settings import UNNAMED, KineticsSettings
from evalplatform.kinetics.tables import MM_OBSERVATIONS

_FILL_IN = "Fill it in, or leave the row out with an [[exclude]] table."


@dataclass(frozen=True)
class Loaded:
    rows: pl.DataFrame
    """A cell without a rate is still here, so that a series of empty cells is reported."""
    units: Units
    rows_read: int | None = None
    exclusions: list[Exclusion] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def _settle_unit(
    name: str,
    headers: Sequence[tuple[str, str]],
    parse: Callable[[str], str | None],
    settings: KineticsSettings,
) -> str | None:
    """The one unit of the settings and of every (file, header). Two that differ are an error."""
    chosen: str | None = getattr(settings.units, name) or getattr(settings.units, f"{name}_label")
    unit, origin = chosen and (parse(chosen) or chosen), "study.toml"
    for file, header in headers:
        text = header_unit(header)
        if text is None or (chosen and not parse(text)):
            continue
        place, found = f"{file}, column {quote(header)}", parse(text)
        if found is None:
            raise InputError(
                place,
                f"{quote(text)} is no known unit of {name}",
                f"Set units.{name} in study.toml, or units.{name}_label = {quote(text)} to keep "
                "it as a label, which is not converted.",
            )
        if unit and found != unit:
            cause = f"its unit is {found}, but {origin} has {unit}"
            raise InputError(place, cause, "Convert the values to one unit, or correct its name.")
        if unit is None:
            unit, origin = found, place
    return unit


def _units(sheets: Sequence[Sheet], settings: KineticsSettings) -> Units:
    substrates = [(s.file, s.substrate_header) for s in sheets if s.substrate_header]
    rates = [(sheet.file, header) for sheet in sheets for header in sheet.rate_headers]
    return Units(
        _settle_unit("substrate", substrates, concentration_unit, settings),
        _settle_unit("rate", rates, rate_unit, settings),
    )


def _refuse_unknown_series(names: pl.Series, settings: KineticsSettings) -> None:
    wanted = {f"series.{name}": name for name in settings.series}
    if settings.reference is not None:
        wanted["reference"] = settings.reference
    known = set(names)
    for key, name in wanted.items():
        if name not in known:
            cause = f"the data has no series {quote(name)}"
            raise InputError(f"study.toml, key {key}", cause, suggest(name, sorted(known)))


def _valid_rows(rows: pl.DataFrame, settings: KineticsSettings) -> pl.DataFrame:
    has_rate = pl.col("rate").is_not_null()
    if not rows.select(has_rate.any()).item():
        raise InputError("study.toml", "no rate is left to fit", "Check the file and exclusions.")
    needed = (*IDS, "substrate") if settings.independent else ("series", "substrate")
    if settings.independent and rows["replicate"].null_count() == rows.height:
        raise InputError(
            "study.toml, key replicates",
            "the replicates are independent, but nothing tells them apart",
            "Name their column as columns.replicate, or list a wide table's columns under "
            "[series.NAME].",
        )
    for name in needed:
        refuse_rows(rows, has_rate & pl.col(name).is_null(), f"its {name} is empty", _FILL_IN)
    return rows.drop_nulls("series")


def _named(sheet: Sheet) -> pl.DataFrame:
    unnamed = sheet.rows["series"].null_count() == sheet.rows.height
    return sheet.rows.with_columns(series=pl.lit(UNNAMED)) if unnamed else sheet.rows


def load_rates(folder: Path, settings: KineticsSettings) -> Loaded:
    files = source_files(folder, settings)
    if not files:
        if not settings.coverage.designs:
            raise no_data_error(folder)
        _refuse_unknown_series(pl.Series([], dtype=pl.String), settings)
        return Loaded(MM_OBSERVATIONS.frame([]), _units([], settings))
    columns = settings.columns
    expected = [*IDS, *HEADERS["substrate"], *HEADERS["rate"], *columns.keep]
    expected += [*filter(None, [columns.substrate, columns.rate]), *(columns.series or ())]
    tables = [open_table(file, expected) for file in files]
    refuse_unknown_columns(tables, settings)
    sheets = [read_sheet(table, settings) for table in tables]
    read = concat_rows([_named(sheet) for sheet in sheets])
    rows, exclusions = apply_exclusions(read, settings.exclude)
    rows, notes = settle_ids(rows, IDS, settings.ids)
    if gaps := rows["rate"].null_count():
        exclusions.append(Exclusion("the rate is missing", gaps))
    rows = _valid_rows(rows, settings)
    # A series with settings of its own may be excluded; the reference may not.
    excluded = read["series"].str.strip_chars().unique().drop_nulls()
    excluded = excluded.filter(excluded.ne_missing(settings.reference))
    _refuse_unknown_series(pl.concat([rows["series"].unique(), excluded]), settings)
    pooled = [sheet.file for sheet in sheets if sheet.rows["series"].is_null().all()]
    if len(pooled) > 1:
        notes.append(
            f"{quote_list(pooled)} name no series, so they were taken as one. To part them, give "
            'each source labels = { series = "..." }.'
        )
    notes = [*(note for table in tables for note in table.notes), *notes]
    return Loaded(rows, _units(sheets, settings), read.height, exclusions, notes)
