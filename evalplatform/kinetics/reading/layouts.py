"""Long and wide tables, as a row for each rate."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from evalplatform.errors import InputError, quote, quote_list, suggest
from evalplatform.inputs.headers import fold, without_unit
from evalplatform.inputs.numbers import ROW, cell_error
from evalplatform.inputs.rows import Field, read_rows
from evalplatform.inputs.tables import TableFile
from evalplatform.kinetics.reading.units import header_unit, rate_unit
from evalplatform.kinetics.settings import KineticsSettings
from evalplatform.pipeline.proposal import fitting_headers

HEADERS = {
    "substrate": (
        *("substrate", "s", "[s]", "[substrate]", "conc", "concentration"),
        *("substrate_conc", "substrate_concentration"),
    ),
    "rate": ("rate", "v", "v0", "vi", "velocity", "initial_rate", "initial_velocity"),
}
IDS = ("series", "replicate")


@dataclass(frozen=True)
class Sheet:
    """A file's rates, and the headers that they came from, which may hold units."""

    rows: pl.DataFrame
    file: str
    substrate_header: str | None
    rate_headers: Sequence[str]


def _is_label(table: TableFile, name: str) -> bool:
    return name in map(fold, table.file.labels)


def _header(table: TableFile, name: str, settings: KineticsSettings) -> str | None:
    setting = f"columns.{name}"
    if chosen := getattr(settings.columns, name):
        return table.require(chosen, setting=setting)
    return table.find(name, setting=setting) or table.find(*HEADERS[name], setting=setting)


def is_wide(header: Sequence[str]) -> bool:
    """Whether no one column is the rate. Beside `v1`, a `v0` is a replicate like it."""
    rates = fitting_headers(header, HEADERS["rate"])
    numbered = fitting_headers(header, ["v0"]) == rates and fitting_headers(header, ["v1"])
    return not rates or bool(numbered)


def _id_fields(settings: KineticsSettings) -> list[Field]:
    return [Field(name, getattr(settings.columns, name), required=False) for name in IDS]


def _other_columns(
    table: TableFile, used: set[str | None], settings: KineticsSettings
) -> list[str]:
    named = [part for field in _id_fields(settings) for part in field.parts]
    named += settings.columns.keep
    named += [name for rule in settings.exclude for name in rule.where if fold(name) != "rate"]
    used = used | {table.find(name, setting="columns") for name in named}
    return [header for header in table.header if header not in used]


def is_unnamed(table: TableFile, header: str) -> bool:
    return header.startswith("column ") and header == f"column {table.header.index(header) + 1}"


def _refuse_negative(table: TableFile, rows: pl.DataFrame, header: str | None) -> None:
    name = header or "substrate"
    cells = rows.select(ROW, pl.col("substrate").alias(name))
    fix = "A concentration can't be. If the column holds logarithms, convert them."
    if error := cell_error(cells, name, cells[name] < 0, table.file.name, "is negative", fix):
        raise error


def _read_long(table: TableFile, settings: KineticsSettings) -> Sheet:
    substrate = None if _is_label(table, "substrate") else _header(table, "substrate", settings)
    rate = _header(table, "rate", settings)
    numbers = [Field("substrate", substrate, number=True), Field("rate", rate, number=True)]
    rows = read_rows(table, _id_fields(settings) + numbers, settings)
    unused = _other_columns(table, {substrate, rate}, settings)
    if unused := [header for header in unused if not is_unnamed(table, header)]:
        pooled = rows["series"].null_count() == rows.height
        advice = " If one tells series apart, name it as columns.series." if pooled else ""
        table.note(f"the columns {quote_list(unused)} were not used.{advice}")
    return Sheet(rows, table.file.name, substrate, [rate] if rate else [])


def plain_header(header: str, headers: Sequence[str] | set[str]) -> str:
    """A wide column's header as the file has it: without the `#2` that marks a repeat."""
    base = re.sub(r"#\d+$", "", header)
    return base if base in headers else header


def series_name(header: str) -> str:
    """`WT (µM/min)` is the series `WT`, but `WT (pH 7)` is itself."""
    return without_unit(header) if rate_unit(header_unit(header) or "") else header


def _claims(headers: Sequence[str], settings: KineticsSettings) -> dict[str, str]:
    """The series that `[series.NAME]` gives each of these columns to."""
    known, claims = set(headers), dict[str, str]()
    by_name: dict[str, list[str]] = {}
    for header in headers:
        plain = plain_header(header, known)
        for name in {fold(header), fold(plain), fold(series_name(plain))}:
            by_name.setdefault(name, []).append(header)
    for name, series in settings.series.items():
        for header in (found for c in series.columns for found in by_name.get(fold(c), ())):
            if claims.setdefault(header, name) != name:
                raise InputError(
                    f"study.toml, key series.{name}.columns",
                    f"the column {quote(header)} belongs to {quote(claims[header])} too",
                    "Give each column to one series.",
                )
    return claims


def _rate_columns(table: TableFile, substrate: str, settings: KineticsSettings) -> list[str]:
    headers = _other_columns(table, {substrate}, settings)
    claims = _claims(headers, settings)
    unnamed = [h for h in headers if is_unnamed(table, h) and h not in claims]
    cells = table.read(text={header: header for header in unnamed}) if unnamed else pl.DataFrame()
    for header in unnamed:
        if not (cells[header].str.strip_chars() != "").any():
            continue
        if table.header.index(header) > table.header.index(substrate):
            raise InputError(
                f"{table.file.name}, {header}",
                "it has values but no header, so its series is unknown",
                f"Give it one, or list {quote(header)} under a series' columns in study.toml.",
            )
        table.note(f"{header} has no header, and was not used.")
    if headers := [header for header in headers if header not in unnamed]:
        return headers
    raise InputError(table.file.name, "it has no column of rates", "Export it again.")


def _read_wide(table: TableFile, settings: KineticsSettings) -> Sheet:
    substrate = _header(table, "substrate", settings)
    substrate = substrate or table.require("substrate", setting="columns.substrate")
    headers = _rate_columns(table, substrate, settings)
    slots = {str(index): header for index, header in enumerate(headers)}
    try:
        numbers = table.read(numbers={"substrate": substrate, **slots})
    except InputError as error:
        if "is not a number" not in error.cause or error.place.endswith(quote(substrate)):
            raise
        fix = " If the column holds no rates, name it as columns.series or in columns.keep."
        raise InputError(error.place, error.cause, error.fix + fix) from error
    known, claims = set(table.header), _claims(headers, settings)
    plain = [plain_header(header, known) for header in headers]
    owners = pl.DataFrame(
        {
            "slot": list(slots),
            "claimed": pl.Series([claims.get(header) for header in headers], dtype=pl.String),
            "own name": [series_name(header) for header in plain],
            "header": [series_name(header) for header in headers],
        }
    )
    cells = numbers.unpivot(index=[ROW, "substrate"], variable_name="slot", value_name="rate")
    ids = read_rows(table, _id_fields(settings), settings)
    cells = cells.join(owners, "slot", maintain_order="left")
    rows = cells.select(ROW).join(ids, ROW, "left", maintain_order="left")
    # Where a row or a source names the series, its columns are replicates of it.
    named = ids["series"].null_count() < ids.height
    series = cells["claimed"].fill_null(rows["series"] if named else cells["own name"])
    grouped = named or series.n_unique() < len(headers) or bool(claims)
    replicate = rows["replicate"].fill_null(cells["header"]) if grouped else rows["replicate"]
    rows = rows.with_columns(cells["substrate"], cells["rate"], series=series, replicate=replicate)
    with_units = [header for header in plain if series_name(header) != header]
    return Sheet(rows, table.file.name, substrate, with_units)


def read_sheet(table: TableFile, settings: KineticsSettings) -> Sheet:
    """`series`, `replicate`, `substrate` and `rate`, any of which may be null."""
    wide = settings.layout == "wide"
    if settings.layout is None and not settings.columns.rate:
        wide = is_wide(table.header) or bool(_claims(table.header, settings))
    sheet = (_read_wide if wide else _read_long)(table, settings)
    _refuse_negative(table, sheet.rows.unique(ROW, maintain_order=True), sheet.substrate_header)
    return sheet


def refuse_unknown_columns(tables: Sequence[TableFile], settings: KineticsSettings) -> None:
    headers = [header for table in tables for header in table.header]
    known = {fold(form) for header in headers for form in (header, series_name(header))}
    for name, series in settings.series.items():
        for column in series.columns:
            if fold(column) not in known:
                cause = f"no file has a column {quote(column)}"
                place = f"study.toml, key series.{name}.columns"
                raise InputError(place, cause, suggest(column, headers))
