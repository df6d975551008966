"""One position per sample: the mean of its valid eyes, or null where it is lost."""

import polars as pl

from evalplatform.gaze.reading.recording import CONFIDENCE, VALIDITY, Eye, Recording
from evalplatform.gaze.settings import GazeSettings


def _is_listed(validity: pl.Expr, values: list[str]) -> pl.Expr:
    """Whatever the letter case, and `1.0` is `1`."""
    text = validity.str.strip_chars().str.to_lowercase().fill_null("")
    numbers = pl.Series(values).cast(pl.Float64, strict=False).drop_nulls().to_list()
    as_number = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    words = [value.strip().lower() for value in values]
    return text.is_in(words) | as_number.is_in(numbers).fill_null(False)


def _marks_of_loss(eye: Eye, rows: pl.DataFrame, settings: GazeSettings) -> list[pl.Expr]:
    marks = [] if eye.lost is None else [eye.lost]
    for first, *second in settings.loss_values:
        x, y = eye.x == first, eye.y == (second or [first])[0]
        marks.append(x & y if second else x | y)
    if VALIDITY in rows:
        marks.append(~_is_listed(pl.col(VALIDITY), settings.valid_values or []))
    if CONFIDENCE in rows:
        marks.append((pl.col(CONFIDENCE) < settings.min_confidence).fill_null(True))
    return [mark.fill_null(False) for mark in marks]


def _notes(recording: Recording, settings: GazeSettings) -> list[str]:
    sides, notes = {eye.side for eye in recording.eyes}, []
    if None in sides and settings.valid_eyes != "any":
        notes.append("there is one position for both eyes, so valid_eyes has no effect")
    elif settings.valid_eyes in {"left", "right"} - sides:
        notes.append(f"the {settings.valid_eyes} eye was not recorded, so every sample is lost")
    if settings.min_confidence is not None and CONFIDENCE not in recording.rows:
        notes.append("there is no confidence, so min_confidence has no effect")
    if settings.valid_values and VALIDITY not in recording.rows:
        notes.append("there is no such validity column, so valid_values has no effect")
    return notes


def with_position(recording: Recording, settings: GazeSettings) -> tuple[pl.DataFrame, list[str]]:
    """The rows with `x` and `y`, and notes on settings that could not apply."""
    rows, wanted = recording.rows, settings.valid_eyes
    eyes = [e for e in recording.eyes if wanted in ("any", "all") or e.side in (None, wanted)]
    marks = [_marks_of_loss(eye, rows, settings) for eye in eyes]
    position: dict[str, pl.Expr]
    if not eyes:
        position = dict.fromkeys("xy", pl.lit(None, pl.Float64))
    elif eyes[0].side is None:
        # A lone position stays as written, infinite or half missing, unless it is marked as lost.
        position = {axis: getattr(eyes[0], axis) for axis in "xy"}
        if marks[0]:
            kept = pl.when(~pl.any_horizontal(marks[0]))
            position = {axis: kept.then(value) for axis, value in position.items()}
    else:
        valid = [
            pl.all_horizontal(
                eye.recorded, eye.x.is_finite(), eye.y.is_finite(), *(~mark for mark in own)
            ).fill_null(False)
            for eye, own in zip(eyes, marks, strict=True)
        ]
        pairs = list(zip(eyes, valid, strict=True))
        enough = pl.all_horizontal(ok | ~eye.recorded for eye, ok in pairs) | (wanted != "all")
        position = {
            axis: pl.when(enough).then(
                pl.mean_horizontal(pl.when(ok).then(getattr(eye, axis)) for eye, ok in pairs)
            )
            for axis in "xy"
        }
    return rows.lazy().with_columns(**position).collect(), _notes(recording, settings)
