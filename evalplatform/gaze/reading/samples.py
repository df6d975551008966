"""From one file to its rows of `gaze_samples`, and a summary small enough to send back."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from evalplatform.advice import Setting
from evalplatform.errors import InputError, quote
from evalplatform.gaze.reading.exclusion import exclude
from evalplatform.gaze.reading.loss import positions
from evalplatform.gaze.reading.people import People
from evalplatform.gaze.reading.plain import is_marked_by_messages
from evalplatform.gaze.reading.recognition import read_recording
from evalplatform.gaze.reading.recording import BLOCK, PLAIN, WINDOW, Recording, keeping
from evalplatform.gaze.reading.register import register
from evalplatform.gaze.reading.returning_labels import returning_label_doubts
from evalplatform.gaze.reading.trials import Trials, name_trials
from evalplatform.gaze.reading.units import unit_in_header
from evalplatform.gaze.settings import TICKS_PER_SECOND, GazeSettings
from evalplatform.gaze.tables import SAMPLE_DETAILS, SAMPLES
from evalplatform.inputs.headers import fold, missing_column
from evalplatform.inputs.numbers import rounds_integers
from evalplatform.inputs.sources import SourceFile


@dataclass(frozen=True)
class FileSummary:
    row: dict[str, object]
    """Its row of `gaze_files`."""
    trials: pl.DataFrame
    """Its rows of `gaze_recorded`, with what else `naming.reconcile` takes."""
    events: pl.DataFrame
    fits: pl.DataFrame
    """For `exclusion.tally`."""
    between_rows: int
    found: frozenset[str]
    """Of `trial_message` and `trial_end_message`, those that it has."""
    columns: list[str]
    """Those that an exclusion could have named."""
    zeros: tuple[int, int]
    """In a plain table, the samples at exactly 0, 0 that count as gaze, and those that are lost."""
    notes: list[str]
    doubts: list[str]
    has_two_pupils: bool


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


def _window_unit(rows: pl.DataFrame, header: str, clock_unit: str | None) -> str | None:
    """As its header says, or else as its steps compare with the clock's."""
    if (unit := unit_in_header(header)) or not clock_unit:
        return unit
    steps = rows[WINDOW].diff() / rows["timestamp"].diff()
    ratios = steps.filter(steps.is_finite() & (steps > 0)).to_numpy()
    ticks = TICKS_PER_SECOND[clock_unit] * (np.median(ratios) if len(ratios) else 1)
    return min(TICKS_PER_SECOND, key=lambda unit: abs(np.log(TICKS_PER_SECOND[unit] / ticks)))


def _zeros(recording: Recording, placed: pl.DataFrame) -> tuple[int, int]:
    if recording.format != PLAIN or not recording.eyes:
        return 0, 0
    rows, zeros = recording.rows, pl.Series([False])
    for eye in recording.eyes:
        zeros |= (rows[eye.x.meta.output_name()] == 0) & (rows[eye.y.meta.output_name()] == 0)
    if not zeros.any():
        return 0, 0
    as_gaze = placed["x"].filter(zeros).count()
    if len(recording.eyes) > 1:  # the other eye's position stays, with or without this one
        as_gaze = int(((placed["x"] == 0) & (placed["y"] == 0)).sum())
    return as_gaze, int(zeros.sum()) - as_gaze


def _refuse_own_names(settings: GazeSettings) -> None:
    for name in settings.columns.keep:
        if fold(name) in (column.name for column in SAMPLE_DETAILS):
            cause = f"{quote(name)} is already a column of the loaded rows"
            raise InputError(Setting("columns.keep"), cause, "Rename it in the file.")


def _as_samples(rows: pl.DataFrame, unit: str | None, settings: GazeSettings) -> pl.DataFrame:
    """Without those of the `SAMPLE_DETAILS` that would be all null."""
    rows = rows.rename({BLOCK: "recording_block"}, strict=False)
    keep = settings.columns.keep
    rows = rows.with_columns(
        pl.col("timestamp").cast(pl.Float64),
        *(pl.lit(None, pl.String).alias(name) for name in keep if name not in rows),
        timestamp_int=whole_clock(rows["timestamp"]),
        time_unit=pl.lit(unit, pl.String),
    )
    return rows[[name for name in (*SAMPLES.polars_schema, *keep) if name in rows]]


def _with_kept_of_people(
    rows: pl.DataFrame, people: People, settings: GazeSettings
) -> pl.DataFrame:
    lacking = [name for name in settings.columns.keep if name not in rows]
    return rows.with_columns(map(people.kept_column, filter(people.has, lacking)))


def _with_window_column(
    rows: pl.DataFrame, header: str, clock_unit: str | None, file: SourceFile
) -> tuple[pl.DataFrame, list[str]]:
    if WINDOW not in rows:
        fix = "Count the window from a message, with window.after."
        raise InputError(file.name, f"its format has no column {quote(header)}", fix)
    unit = _window_unit(rows, header, clock_unit)
    rows = rows.with_columns(
        window_column_ms=pl.col(WINDOW) * 1000 / TICKS_PER_SECOND[unit or "ms"]
    )
    return rows, [] if unit else [f"{quote(header)} was read as milliseconds"]


def read_file(
    file: SourceFile, name: str, settings: GazeSettings, people: People
) -> tuple[pl.DataFrame, FileSummary]:
    """`name` is the file's short name, for the ids that a tracker's file lacks."""
    _refuse_own_names(settings)
    recording = read_recording(file, settings)
    placed, notes = positions(recording, settings)
    zeros = _zeros(recording, placed)
    recording.rows = recording.rows.with_columns(placed)
    is_tracker = recording.format != PLAIN or is_marked_by_messages(settings)
    trials = Trials(recording.rows, recording.events)
    if is_tracker:
        own = [column for column in settings.columns.keep if not people.has(column)]
        trials = name_trials(recording, file, name, keeping(own, settings))
    else:
        recording.doubts += returning_label_doubts(recording.rows)
    notes += recording.notes + trials.notes
    recording.doubts += trials.doubts
    unit = recording.time_unit or settings.time_unit
    if settings.time_unit not in (None, unit):
        notes.append(f"the file's own time unit, {unit}, was used in place of time_unit")
    if rounds_integers(trials.rows["timestamp"]):
        notes.append("times are floats too large to tell neighbouring integers apart")
    columns = [column for column in trials.rows.columns if column[0] != "(" and column[-1] != " "]
    left = exclude(trials, unit, settings, people)
    rows = _with_kept_of_people(left.rows, people, settings)
    if not is_tracker and (lacking := [n for n in settings.columns.keep if n not in rows]):
        raise missing_column([*columns, *people.header], lacking[0], file.name, "columns.keep")
    if settings.window_column:
        rows, window_notes = _with_window_column(rows, settings.window_column, unit, file)
        notes += window_notes
    recorded = register(recording, left.trials, rows, left.empty_trials).with_columns(
        source_file=pl.lit(file.name),
        time_unit=pl.lit(unit, pl.String),
        file=pl.lit(name),
        is_tracker=is_tracker,
    )
    between_rows = rows["trial"].null_count() - left.lent_rows if is_tracker else 0
    if left.lent_rows:
        recorded = recorded.with_columns(between_trials=pl.col("trial").is_null())
        notes.append("the ends of excluded trials were kept, as the next trials' baselines")
    if between_rows or left.lent_rows:
        rows = rows.with_columns(between_trials=pl.when(pl.col("trial").is_null()).then(True))
    row: dict[str, object] = {
        "source_file": file.name,
        "format": recording.format,
        "time_unit": unit,
        "sample_rows": recording.rows.height,
        "other_rows": recording.other_rows,
        "excluded_rows": recording.rows.height - rows.height + left.lent_rows,
    }
    summary = FileSummary(
        row,
        recorded,
        trials.events.with_columns(time_unit=pl.lit(unit, pl.String)),
        left.fits.with_columns(file=pl.lit(name if is_tracker else None, pl.String)),
        between_rows,
        trials.found,
        columns,
        zeros,
        notes,
        recording.doubts,
        sum(column.count() > 0 for column in placed if column.name.startswith("pupil_size")) > 1,
    )
    return _as_samples(rows, unit, settings), summary
