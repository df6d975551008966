"""A plain table with a row per sample."""

import re

import polars as pl

from evalplatform.gaze.reading.recording import PLAIN, Eye, Recording, quality_fields
from evalplatform.gaze.settings import GazeSettings, time_unit_named
from evalplatform.inputs.numbers import ROW
from evalplatform.inputs.rows import Field, read_rows
from evalplatform.inputs.tables import TableFile


def plain_fields(settings: GazeSettings) -> list[Field]:
    columns = settings.columns
    return [
        Field("participant", columns.participant),
        Field("session", columns.session, required=False),
        Field("trial", columns.trial),
        Field("timestamp", columns.timestamp, number=True, whole_if_possible=True),
        Field("x", columns.x, number=True),
        Field("y", columns.y, number=True),
        *quality_fields(settings),
    ]


def unit_in_header(header: str | None) -> str | None:
    """`ms` for `time [ms]`, `time (ms)` or `time_ms`."""
    found = re.search(r"[(\[_]\s*([^\W_]+)\s*[)\]]?$", header or "")
    return time_unit_named(found[1]) if found else None


def read_plain(table: TableFile, settings: GazeSettings) -> Recording:
    rows = read_rows(table, plain_fields(settings), settings, allow_infinite=True)
    clock = table.find(settings.columns.timestamp or "timestamp", setting="columns.timestamp")
    notes = []
    if not settings.columns.session and table.find("session", setting="columns.session"):
        notes.append("trials are told apart by the column session too")
    if rows["timestamp"].has_nulls():
        bare = rows["timestamp"].is_null() & rows["x"].is_null() & rows["y"].is_null()
        if bare.any():
            notes.append(
                f"rows with neither a time nor a position count as samples ({bare.sum():,}, first "
                f"row {rows[ROW].filter(bare)[0]}); delete any that hold units or remarks"
            )
    eyes = [Eye(None, pl.col("x"), pl.col("y"))]
    return Recording(PLAIN, rows, eyes, unit_in_header(clock), table.empty_rows, notes)
