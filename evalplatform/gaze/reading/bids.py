"""BIDS eye tracking: a table without a header, described by JSON, with events beside it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from evalplatform.errors import InputError
from evalplatform.gaze.analysis.sampling import Floats
from evalplatform.gaze.reading.eyelink import USUAL_MESSAGES
from evalplatform.gaze.reading.layouts import EyeColumns, Layout
from evalplatform.gaze.reading.recording import Recording, as_events, lenient_number, within_spans
from evalplatform.gaze.reading.tabular import read_tabular
from evalplatform.gaze.settings import TICKS_PER_SECOND, GazeSettings, time_unit_named
from evalplatform.inputs.delimited import DelimitedCells, Dialect
from evalplatform.inputs.documents import read_json
from evalplatform.inputs.numbers import ROW
from evalplatform.inputs.sources import SourceFile
from evalplatform.inputs.tables import TableFile, open_table
from evalplatform.inputs.text import head_text

FORMAT = "bids"
_TABLE_SUFFIX = re.compile(r"\.tsv(\.gz)?$")
_COLUMNS = re.compile(r'"Columns"\s*:\s*\[')
_MOST_LEVELS = 4  # the datatype, session and subject folders, and the dataset's root
_DESCRIPTION = "dataset_description.json"
_BESIDE = ("physioevents.tsv.gz", "physioevents.json", "events.tsv", "events.json")
"""The tracker's events and their JSON, then the task's and theirs."""
_EYELINK_STARTS = "RECCFG|!MODE RECORD"


def is_physio(path: Path) -> bool:
    return path.name.endswith("_physio.tsv.gz")


def _inherited(path: Path, ending: str) -> list[Path]:
    """The files with that ending that apply to a recording, the nearest last.

    BIDS lets one lie higher up in the dataset, or leave out some of the recording's entities.
    """
    entities = set(path.name.split("_")[:-1])
    folders = path.parents[:_MOST_LEVELS]
    roots = [n for n, f in enumerate(folders) if (f / _DESCRIPTION).is_file()]
    return [
        candidate
        for folder in reversed(folders[: min(roots, default=0) + 1])
        for candidate in sorted(folder.glob(f"*{ending}"), key=lambda p: (len(p.name), p.name))
        if set(candidate.name.split("_")) - entities == {ending}
    ]


def dataset_description(path: Path) -> list[Path]:
    """It marks the root of a recording's dataset, up to which sidecars are inherited."""
    folders = path.parents[:_MOST_LEVELS] if is_physio(path) else ()
    return [file for folder in folders if (file := folder / _DESCRIPTION).is_file()][:1]


def sidecars(path: Path) -> list[Path]:
    """The JSON files that may describe a table."""
    stem = _TABLE_SUFFIX.sub("", path.name)
    if stem == path.name:
        return []
    if stem.endswith("_physio"):
        return _inherited(path, "physio.json")
    # Under any other name, the JSON beside a table may just as well be data itself.
    beside = path.with_name(f"{stem}.json")
    describes = beside.is_file() and _COLUMNS.search(head_text(beside, beside.name))
    return [beside] if describes else []


def _merged(paths: Sequence[Path], file: SourceFile) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for path in paths:
        document = read_json(path, f"{path.name}, the sidecar of {file.name}")
        merged |= document if isinstance(document, dict) else {}
    return merged


def description(file: SourceFile) -> dict[str, Any]:
    """What the sidecars say; empty unless they name the columns."""
    merged = _merged(sidecars(file.path), file)
    return merged if isinstance(merged.get("Columns"), list) else {}


def is_eye_tracking(described: dict[str, Any]) -> bool:
    if "PhysioType" in described:
        return bool(described["PhysioType"] == "eyetrack")
    return "x_coordinate" in described["Columns"]


def _units(described: dict[str, Any], column: str) -> object:
    about = described.get(column)
    return about.get("Units") if isinstance(about, dict) else None


def _positive(value: object) -> float | None:
    return float(value) if isinstance(value, int | float) and value > 0 else None


def event_files(path: Path) -> list[Path]:
    return [each for end in _BESIDE for each in _inherited(path, end)] if is_physio(path) else []


def open_bids(file: SourceFile, described: dict[str, Any]) -> tuple[TableFile, Layout]:
    if not described:
        raise InputError(
            file.name,
            'a BIDS table has no header, and no JSON file with its "Columns" was found',
            "Put its _physio.json beside it.",
        )
    header = [str(name) for name in described["Columns"]]
    entities = dict(re.findall(r"(?:^|_)(sub|ses)-([^_.]+)", file.path.name))
    named = {"participant": entities.get("sub"), "session": entities.get("ses")}
    labels = {name: value for name, value in named.items() if value} | file.labels
    file = SourceFile(file.path, file.name, file.source, labels)
    side = str(described.get("RecordedEye")).lower()
    position = EyeColumns(["x_coordinate"], ["y_coordinate"], pupil=["pupil_size"])
    is_on_screen = described.get("SampleCoordinateSystem", "gaze-on-screen") == "gaze-on-screen"
    is_in_pixels = str(_units(described, "x_coordinate")).startswith("p")
    layout = Layout(
        FORMAT,
        (),
        ["timestamp"],
        time_unit_named(_units(described, "timestamp")),
        {side if side in ("left", "right") else None: position},
        position_unit="px" if is_on_screen and is_in_pixels else "other",
        pauses=_EYELINK_STARTS,
    )
    return TableFile(file, header, DelimitedCells(file, Dialect("\t", header, 0, 0))), layout


def _cells(table: TableFile) -> pl.DataFrame:
    cells = table.read(text={name: name for name in table.header if name != ROW})
    cells = cells.with_columns(pl.col(pl.String).replace("n/a", None))
    for name in ("onset", "duration", "trial_type", "message"):
        if name not in cells:
            cells = cells.with_columns(pl.lit(None, pl.String).alias(name))
    return cells.with_columns(
        lenient_number(pl.col("onset", "duration")), source_file=pl.lit(table.file.name)
    )


def _along(values: Floats, known: Floats, times: Floats) -> Floats:
    """The time at each of `values` of a rising column, which goes on evenly beyond its ends."""
    is_known = np.isfinite(known) & np.isfinite(times)
    known, times = known[is_known], times[is_known]
    if len(known) < 2:
        return np.full(len(values), np.nan)
    pace = np.median(np.diff(times)) / np.median(np.diff(known))
    beyond = values - np.clip(values, known[0], known[-1])
    return np.asarray(np.interp(values, known, times) + np.where(beyond, beyond * pace, 0))


def _onsets(onsets: pl.Series, source: str, table: TableFile, rows: pl.DataFrame) -> pl.Series:
    """`source` is the column of the samples that the onsets are of, or `n/a` for row numbers."""
    if source == "timestamp":
        return onsets
    if source == "n/a":
        known = rows[ROW].to_numpy() - 1.0
    else:
        column = table.require(source, setting="OnsetSource")
        known = table.read(numbers={"source": column})["source"].to_numpy()
    times = rows["timestamp"].cast(pl.Float64).to_numpy()
    return pl.Series(_along(onsets.to_numpy(), known, times), nan_to_null=True)


def _tracker_events(
    recording: Recording, table: TableFile, file: SourceFile, about: dict[str, Any]
) -> pl.DataFrame:
    """Durations are in seconds."""
    header = [str(name) for name in about["Columns"]]
    cells = _cells(TableFile(file, header, DelimitedCells(file, Dialect("\t", header, 0, 0))))
    source = str(about.get("OnsetSource", about.get("ForeignIndexColumn", "n/a")))
    onset = _onsets(cells["onset"], source, table, recording.rows)
    times = recording.rows["timestamp"].cast(pl.Float64)
    ticks = TICKS_PER_SECOND.get(str(recording.time_unit), float("nan"))
    cells = cells.with_columns(timestamp=onset, duration=pl.col("duration") * ticks)
    blinks = cells.filter(trial_type="blink").drop_nulls(["timestamp", "duration"])
    starts, lengths = (blinks[name].to_numpy() for name in ("timestamp", "duration"))
    inside = within_spans(times.to_numpy(), starts, starts + lengths * (1 - 1e-9))
    recording.eyes = [replace(eye, blink=pl.lit(inside)) for eye in recording.eyes]
    return as_events(cells.drop("duration").drop_nulls("message"))


def _task_events(recording: Recording, file: SourceFile, start_s: float) -> pl.DataFrame:
    """Onsets are in seconds, on a clock that reads `start_s` at the first sample."""
    cells, ticks = _cells(open_table(file, ["onset"])), TICKS_PER_SECOND[str(recording.time_unit)]
    first = recording.rows["timestamp"].drop_nulls().cast(pl.Float64).first()
    timestamp = (pl.lit(first) + (pl.col("onset") - start_s) * ticks).round(9)
    cells = cells.with_columns(timestamp=timestamp, duration=pl.col("duration") * ticks)
    placed = ["timestamp", "source_file", ROW]
    variables = cells.drop("onset", "duration").unpivot(index=placed).drop_nulls("value")
    shown = cells.select(*placed, "duration", message=pl.col("trial_type").fill_null("event"))
    return pl.concat([as_events(shown), as_events(variables)]).sort(ROW, maintain_order=True)


def _screen(shown: object) -> dict[str, float | None]:
    """From `StimulusPresentation`. Positions count from its origin, which may be the centre."""
    size = shown.get("ScreenResolution") if isinstance(shown, dict) else None
    if not (isinstance(shown, dict) and isinstance(size, list) and len(size) == 2):
        return {}
    width, height = map(_positive, size)
    origin = shown.get("ScreenOrigin")
    words = set(map(str, origin)) if isinstance(origin, list) else set()
    is_central_x, is_central_y = (
        "center" in words and words.isdisjoint(edges)
        for edges in (("left", "right"), ("top", "bottom"))
    )
    return {
        "screen_width_px": width,
        "screen_height_px": height,
        "screen_left_px": -width / 2 if width and is_central_x else None,
        "screen_top_px": -height / 2 if height and is_central_y else None,
    }


def read_bids(
    table: TableFile, layout: Layout, described: dict[str, Any], settings: GazeSettings
) -> Recording:
    """The recording with what its JSON states, and the events in the files that apply to it."""
    file, recording = table.file, read_tabular(table, layout, settings)
    tracker, tracker_json, task, task_json = (
        _inherited(file.path, ending) if is_physio(file.path) else [] for ending in _BESIDE
    )
    recording.stated |= {
        "stated_rate_hz": _positive(described.get("SamplingFrequency")),
        "validation_error_deg": _positive(described.get("AverageCalibrationError")),
        **_screen((described | _merged(task_json, file)).get("StimulusPresentation")),
    }
    found = [recording.events]
    if tracker:
        about = _merged(tracker_json, file)
        if not isinstance(about.get("Columns"), list):
            cause = 'a BIDS table has no header, and no JSON file with its "Columns" was found'
            raise InputError(tracker[-1].name, cause, "Put its _physioevents.json beside it.")
        found.append(_tracker_events(recording, table, file.beside(tracker[-1]), about))
    if task and recording.time_unit and "\n" in head_text(task[-1], task[-1].name).strip():
        start = described.get("StartTime")
        start_s = start if isinstance(start, int | float) else 0
        found.append(_task_events(recording, file.beside(task[-1]), start_s))
    return replace(
        recording, events=pl.concat(found), events_apart=True, usual_messages=USUAL_MESSAGES
    )
