"""The events and blinks that Pupil Labs' programs export beside the gaze."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from evalplatform.gaze.reading.recording import Recording, as_events, within_spans
from evalplatform.inputs.sources import SourceFile
from evalplatform.inputs.tables import open_table
from evalplatform.inputs.text import head_text

_BESIDE = {"gaze.csv": ("events.csv",), "gaze_positions.csv": ("annotations.csv", "blinks.csv")}
_OF_CLOUD = ("pupil-cloud", "pupil-surface")
_INVISIBLES_STEP_MS, _INVISIBLES_RATE_HZ = 4, 200.0
"""Pupil Invisible makes up its rate from steps of 4, 4, 4 and 8 ms: the long one is no loss."""
_SIGNS = ("section id", "norm_pos_x")


def is_export(path: Path) -> bool:
    return path.name in _BESIDE and any(s in head_text(path, path.name, 1024) for s in _SIGNS)


def event_files(path: Path) -> list[Path]:
    names = _BESIDE[path.name] if is_export(path) else ()
    return [path.with_name(name) for name in names if path.with_name(name).is_file()]


def _cells(file: SourceFile, text: dict[str, str], numbers: dict[str, str]) -> pl.DataFrame:
    table = open_table(file, numbers.values())
    return table.read(
        text={name: table.require(header, setting="files") for name, header in text.items()},
        numbers={name: table.require(header, setting="files") for name, header in numbers.items()},
    )


def with_events(recording: Recording, file: SourceFile) -> Recording:
    for path in event_files(file.path):
        if "\n" not in head_text(path, path.name).strip():
            continue
        beside = file.beside(path)
        if path.name == "blinks.csv":
            spans = _cells(beside, {}, {"start": "start_timestamp", "end": "end_timestamp"})
            times = recording.rows["timestamp"].cast(pl.Float64).to_numpy()
            inside = within_spans(times, spans["start"].to_numpy(), spans["end"].to_numpy())
            recording.eyes = [replace(eye, blink=pl.lit(inside)) for eye in recording.eyes]
            continue
        text = {"message": "label"}
        if path.name == "events.csv":
            text = {"message": "name", "session": "recording id"}
        events = as_events(
            _cells(beside, text, {"timestamp": "timestamp"}), source_file=beside.name
        )
        sessions = recording.rows["session"].unique().drop_nulls()
        if events["session"].is_in(sessions.implode()).any():
            events = events.filter(pl.col("session").is_in(sessions.implode()))
        else:  # a label has taken the place of the recording's id
            events = events.with_columns(session=pl.lit(None, pl.String))
        recording.events, recording.events_apart = events, True
    if recording.format in _OF_CLOUD and recording.time_unit == "ns" and recording.rows.height:
        usual_ms = np.median(recording.rows["timestamp"].head(1000).diff().fill_null(0)) / 1e6
        if np.rint(usual_ms) == _INVISIBLES_STEP_MS:
            recording.stated["stated_rate_hz"] = _INVISIBLES_RATE_HZ
    if recording.format in _OF_CLOUD and recording.eyes[0].blink is None:
        recording.doubts.append(
            "this tracker keeps a position through blinks, and the file doesn't mark them, so "
            "they count as gaze"
        )
    return recording
