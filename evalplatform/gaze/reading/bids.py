"""BIDS eye tracking: a table without a header, described by JSON, with events beside it."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from evalplatform.errors import InputError
from evalplatform.gaze.reading.eyelink import USUAL_MESSAGES
from evalplatform.gaze.reading.layouts import EyeColumns, Layout
from evalplatform.gaze.reading.recording import Recording, as_events, lenient_number, within_spans
from evalplatform.gaze.settings import TICKS_PER_SECOND, time_unit_named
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


def is_physio(path: Path) -> bool:
    return path.name.endswith("_physio.tsv.gz")


def sidecars(path: Path) -> list[Path]:
    """The JSON files that may describe a table, the nearest last: BIDS lets a table inherit."""
    stem = _TABLE_SUFFIX.sub("", path.name)
    if stem == path.name:
        return []
    if not stem.endswith("_physio"):
        # Under any other name, the JSON beside a table may just as well be data itself.
        beside = path.with_name(f"{stem}.json")
        describes = beside.is_file() and _COLUMNS.search(head_text(beside, beside.name))
        return [beside] if describes else []
    folders = path.parents[:_MOST_LEVELS]
    roots = [n for n, f in enumerate(folders) if (f / "dataset_description.json").is_file()]
    return [
        candidate
        for folder in reversed(folders[: min(roots, default=0) + 1])
        for candidate in sorted(folder.glob("*physio.json"), key=lambda p: (len(p.name), p.name))
        if set(candidate.stem.split("_")) <= set(stem.split("_"))
    ]


def description(file: SourceFile) -> dict[str, Any]:
    """What the sidecars say; empty unless they name the columns."""
    merged: dict[str, Any] = {}
    for path in sidecars(file.path):
        document = read_json(path, f"{path.name}, the sidecar of {file.name}")
        merged |= document if isinstance(document, dict) else {}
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


def _event_paths(path: Path) -> list[Path]:
    """The tracker's events and their JSON, then the task's and theirs; they need not exist."""
    stem = path.name.removesuffix("_physio.tsv.gz")
    task = re.sub(r"_recording-[^_]+", "", stem)
    names = (f"{stem}_physioevents.tsv.gz", f"{stem}_physioevents.json")
    return [path.with_name(name) for name in (*names, f"{task}_events.tsv", f"{task}_events.json")]


def event_files(path: Path) -> list[Path]:
    return [each for each in _event_paths(path) if each.is_file()] if is_physio(path) else []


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
    layout = Layout(
        FORMAT,
        (),
        ["timestamp"],
        time_unit_named(_units(described, "timestamp")),
        {side if side in ("left", "right") else None: position},
        position_unit="px" if str(_units(described, "x_coordinate")).startswith("p") else "other",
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


def _object(path: Path) -> dict[str, Any]:
    document = read_json(path, path.name) if path.is_file() else None
    return document if isinstance(document, dict) else {}


def _tracker_events(recording: Recording, file: SourceFile, about: dict[str, Any]) -> pl.DataFrame:
    """Onsets are on the samples' clock, or else row numbers. Durations are in seconds."""
    header = [str(name) for name in about["Columns"]]
    cells = _cells(TableFile(file, header, DelimitedCells(file, Dialect("\t", header, 0, 0))))
    times, onset = recording.rows["timestamp"].cast(pl.Float64), pl.col("onset")
    if "OnsetSource" not in about:
        onset = pl.lit(times).gather(onset.cast(pl.Int64).clip(0, len(times) - 1))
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


def with_events(recording: Recording, file: SourceFile, described: dict[str, Any]) -> Recording:
    """The recording with what its JSON states, and the events in the files beside it."""
    recording.stated |= {
        "stated_rate_hz": _positive(described.get("SamplingFrequency")),
        "validation_error_deg": _positive(described.get("AverageCalibrationError")),
    }
    tracker, tracker_json, task, task_json = _event_paths(file.path)
    shown = _object(task_json).get("StimulusPresentation")
    size = shown.get("ScreenResolution") if isinstance(shown, dict) else None
    if isinstance(size, list) and len(size) == 2:
        recording.stated |= dict(
            zip(("screen_width_px", "screen_height_px"), map(_positive, size), strict=True)
        )
    found = [recording.events]
    if tracker.is_file() and isinstance((about := _object(tracker_json)).get("Columns"), list):
        found.append(_tracker_events(recording, file.beside(tracker), about))
    if task.is_file() and recording.time_unit and "\n" in head_text(task, task.name).strip():
        start = described.get("StartTime")
        start_s = start if isinstance(start, int | float) else 0
        found.append(_task_events(recording, file.beside(task), start_s))
    return replace(
        recording, events=pl.concat(found), events_apart=True, usual_messages=USUAL_MESSAGES
    )
