"""One position and pupil size per sample: the mean of its valid eyes, or null where it is lost."""

from collections.abc import Sequence

import polars as pl

from evalplatform.gaze.reading.recording import CONFIDENCE, LOSS, VALIDITY, Eye, Recording
from evalplatform.gaze.settings import GazeSettings
from evalplatform.inputs.numbers import MISSING_SPELLINGS
from evalplatform.inputs.rows import refuse_rows
from evalplatform.inputs.truth import truths_in


def _is_listed(validity: pl.Expr, values: list[str]) -> pl.Expr:
    """Whatever the letter case, and `1.0` is `1`."""
    text = validity.str.strip_chars().str.to_lowercase().fill_null("")
    numbers = pl.Series(values).cast(pl.Float64, strict=False).drop_nulls().to_list()
    as_number = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    words = [value.strip().lower() for value in values]
    return text.is_in(words) | as_number.is_in(numbers).fill_null(False)


def _is_declared_lost(rows: pl.DataFrame) -> pl.Expr:
    """A cell that doesn't say is loss."""
    truths = truths_in(rows[LOSS])
    odd = [
        cell
        for cell in rows[LOSS].drop_nulls().unique()
        if cell not in truths and cell.strip().lower() not in MISSING_SPELLINGS
    ]
    fix = "Use true and false, or 1 and 0. For other codes, set columns.validity and valid_values."
    if odd:
        cause = f"in columns.loss, {{{LOSS}}} is neither true nor false"
        refuse_rows(rows, pl.col(LOSS).is_in(odd), cause, fix)
    seen = pl.Series([cell for cell, is_lost in truths.items() if not is_lost], dtype=pl.String)
    return ~pl.col(LOSS).is_in(seen.implode()).fill_null(False)


def _marks_of_rows(rows: pl.DataFrame, settings: GazeSettings) -> list[pl.Expr]:
    marks = [_is_declared_lost(rows)] if LOSS in rows else []
    if VALIDITY in rows:
        marks.append(~_is_listed(pl.col(VALIDITY), settings.valid_values or []))
    if CONFIDENCE in rows:
        marks.append((pl.col(CONFIDENCE) < settings.min_confidence).fill_null(True))
    return marks


def _marks_of_eye(eye: Eye, settings: GazeSettings) -> list[pl.Expr]:
    marks = [] if eye.lost is None else [eye.lost]
    for first, *second in settings.loss_values:
        x, y = eye.x == first, eye.y == (second or [first])[0]
        marks.append(x & y if second else x | y)
    return [mark.fill_null(False) for mark in marks]


def _notes(recording: Recording, settings: GazeSettings) -> list[str]:
    sides, notes = {eye.side for eye in recording.eyes}, []
    if None in sides and settings.valid_eyes != "any":
        notes.append("there is one position for both eyes, so valid_eyes has no effect")
    elif sides and settings.valid_eyes in {"left", "right"} - sides:
        notes.append(f"the {settings.valid_eyes} eye was not recorded, so every sample is lost")
    if settings.min_confidence is not None and CONFIDENCE not in recording.rows:
        notes.append("there is no confidence, so min_confidence has no effect")
    if settings.valid_values and VALIDITY not in recording.rows:
        notes.append("there is no such validity column, so valid_values has no effect")
    return notes


def _has_enough(eyes: Sequence[Eye], valid: Sequence[pl.Expr], wanted: str) -> pl.Expr:
    if wanted != "all":
        return pl.any_horizontal(valid)
    return pl.all_horizontal(ok | ~eye.recorded for eye, ok in zip(eyes, valid, strict=True))


def _mean(values: Sequence[pl.Expr]) -> pl.Expr:
    return values[0] if len(values) == 1 else pl.mean_horizontal(values)


def _combined(
    eyes: Sequence[Eye], marks: Sequence[list[pl.Expr]], wanted: str
) -> dict[str, pl.Expr]:
    valid = [
        pl.all_horizontal(
            eye.recorded, eye.x.is_finite(), eye.y.is_finite(), *(~mark for mark in own)
        ).fill_null(False)
        for eye, own in zip(eyes, marks, strict=True)
    ]
    pairs, enough = list(zip(eyes, valid, strict=True)), _has_enough(eyes, valid, wanted)
    found: dict[str, pl.Expr] = {}
    for axis in "xy":
        found[axis] = getattr(eyes[0], axis)
        if eyes[0].side is not None:
            own = [pl.when(ok).then(getattr(eye, axis)) for eye, ok in pairs]
            found[axis] = pl.when(enough).then(_mean(own))
        elif marks[0]:  # a lone position stays as written, even infinite, unless marked as lost
            found[axis] = pl.when(~pl.any_horizontal(marks[0])).then(found[axis])
    if sizes := [
        pl.when(ok & (e.pupil > 0)).then(e.pupil) for e, ok in pairs if e.pupil is not None
    ]:
        found["mean_pupil_size"] = pl.when(enough).then(_mean(sizes))
    if any(eye.blink is not None for eye in eyes):
        is_open = [ok if e.blink is None else ok & ~e.blink.fill_null(False) for e, ok in pairs]
        found["tracker_blink"] = pl.when(enough & ~_has_enough(eyes, is_open, wanted)).then(True)
    return found


def positions(recording: Recording, settings: GazeSettings) -> tuple[pl.DataFrame, list[str]]:
    """`x`, `y` and whatever else of `gaze_samples` the eyes give; notes on settings without use."""
    rows, wanted = recording.rows, settings.valid_eyes
    eyes = [e for e in recording.eyes if wanted in ("any", "all") or e.side in (None, wanted)]
    of_rows = _marks_of_rows(rows, settings)
    found = dict.fromkeys("xy", pl.lit(None, pl.Float64))
    if eyes:
        found = _combined(eyes, [_marks_of_eye(eye, settings) + of_rows for eye in eyes], wanted)
    elif of_rows and not recording.eyes:
        found["valid_without_position"] = pl.when(~pl.any_horizontal(of_rows)).then(True)
    if all(value.meta.is_column() for value in found.values()):  # a query would copy them
        columns = {name: rows[value.meta.output_name()] for name, value in found.items()}
        return pl.DataFrame(columns), _notes(recording, settings)
    placed = rows.lazy().with_columns(**found).select(*found).collect(engine="in-memory")
    return placed, _notes(recording, settings)
