"""From one file to its rows of `gaze_samples`, and a summary small enough to send back."""

from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from evalplatform.gaze.analysis.grouping import find_runs
from evalplatform.gaze.reading.loss import with_position
from evalplatform.gaze.reading.naming import number_showings
from evalplatform.gaze.reading.recognition import read_recording
from evalplatform.gaze.reading.recording import PLAIN, SHOWING
from evalplatform.gaze.settings import GazeSettings
from evalplatform.gaze.tables import SAMPLES, UNIT
from evalplatform.inputs.exclusions import Exclusion, apply_exclusions
from evalplatform.inputs.headers import fold
from evalplatform.inputs.numbers import rounds_integers
from evalplatform.inputs.settings import Exclude
from evalplatform.inputs.sources import SourceFile


@dataclass(frozen=True)
class FileSummary:
    row: dict[str, object]
    """Its row of `gaze_files`."""
    trials: pl.DataFrame
    """The distinct ids in it, as `naming.reconcile` takes them."""
    exclusions: list[Exclusion]
    columns: list[str]
    """Those that an exclusion could have named."""
    zero_positions: int
    notes: list[str]


def whole_clock(times: pl.Series) -> pl.Expr | pl.Series:
    """`timestamp_int`: the times as integers if every finite one is whole; else null."""
    if times.dtype.is_integer():
        return times.cast(pl.Int64)

    def is_whole(values: pl.Series) -> bool:
        fits = (values == values.floor()) & (values.abs() < 2.0**63)
        return bool((fits | ~values.is_finite()).all())

    if is_whole(times.head(100)) and is_whole(times):
        return times.cast(pl.Int64, strict=False)
    return pl.lit(None, pl.Int64)


def _name_recording(
    rows: pl.DataFrame, file: SourceFile, name: str, settings: GazeSettings
) -> tuple[pl.DataFrame, dict[str, str], list[str]]:
    """A tracker's rows with every showing named, the label behind each new name, and notes."""
    notes = []
    if "trial" in map(fold, file.labels):
        rows = rows.drop(SHOWING, strict=False)
    for column, note in (
        ("participant", "no participant is named, so the file's name stands for one"),
        ("trial", "no trial is marked, so the whole file is one trial"),
    ):
        if not rows[column].count():
            rows = rows.with_columns(pl.lit(name).alias(column))
            notes.append(note)
    rows, labels = number_showings(rows, settings.ids)
    if labels:
        notes.append("a trial label that is shown again becomes label#2, label#3 and so on")
    return rows, labels, notes


def _exclude(
    rows: pl.DataFrame, rules: list[Exclude], labels: Mapping[str, str]
) -> tuple[pl.DataFrame, list[Exclusion]]:
    """A trial's label stands for all its showings. A column that only other files have is null."""
    present = set(map(fold, rows.columns))
    absent = {fold(name) for rule in rules for name in rule.where} - present

    def widened(rule: Exclude) -> Exclude:
        where = {
            name: values + [new for new, old in labels.items() if old in values]
            if fold(name) == "trial"
            else values
            for name, values in rule.where.items()
        }
        return rule.model_copy(update={"where": where})

    rows = rows.with_columns(pl.lit(None, pl.String).alias(name) for name in absent)
    return apply_exclusions(rows, [widened(rule) for rule in rules])


def read_file(
    file: SourceFile, name: str, settings: GazeSettings
) -> tuple[pl.DataFrame, FileSummary]:
    """`name` is the file's short name, for the ids that a tracker's file lacks."""
    recording = read_recording(file, settings)
    rows, notes = with_position(recording, settings)
    notes += recording.notes
    is_tracker = recording.format != PLAIN
    labels: dict[str, str] = {}
    if is_tracker:
        rows, labels, assumed = _name_recording(rows, file, name, settings)
        notes += assumed
    unit = recording.time_unit or settings.time_unit
    if settings.time_unit not in (None, unit):
        notes.append(f"the file's own time unit, {unit}, was used in place of time_unit")
    if rounds_integers(rows["timestamp"]):
        notes.append("times are floats too large to tell neighbouring integers apart")
    columns = [column for column in rows.columns if column[0] != "(" and column[-1] != " "]
    rows, exclusions = _exclude(rows, settings.exclude, labels)
    rows = rows.with_columns(
        pl.col("timestamp").cast(pl.Float64),
        timestamp_int=whole_clock(rows["timestamp"]),
        time_unit=pl.lit(unit, pl.String),
    )[[*SAMPLES.polars_schema, *settings.columns.keep]]
    trials = find_runs(rows, UNIT)[1].unique(maintain_order=True)
    row: dict[str, object] = {
        "source_file": file.name,
        "format": recording.format,
        "time_unit": unit,
        "sample_rows": recording.rows.height,
        "other_rows": recording.other_rows,
        "excluded_rows": recording.rows.height - rows.height,
    }
    zeros = 0 if is_tracker else int(((rows["x"] == 0) & (rows["y"] == 0)).sum())
    trials = trials.with_columns(file=pl.lit(name), is_tracker=is_tracker)
    return rows, FileSummary(row, trials, exclusions, columns, zeros, notes)
