"""One order for a file's samples and events, though its clock may start anew on the way."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from evalplatform.gaze.analysis.grouping import Indices, find_runs
from evalplatform.gaze.analysis.sampling import Floats
from evalplatform.gaze.reading.recording import BLOCK, OWNER, Recording
from evalplatform.inputs.numbers import ROW

_RESET_IN_STEPS = 100
"""A clock that steps back by less has only jittered."""


@dataclass(frozen=True)
class Timeline:
    samples: Floats
    """A key for each, which orders it among the events."""
    events: Floats
    owners: Floats
    """A key just before all of each recording in the file."""
    owner_ids: pl.DataFrame


def _filled(times: pl.Series) -> Floats:
    times = times.cast(pl.Float64)
    if times.has_nulls() or not times.is_finite().all():
        times = times.set(~times.is_finite().fill_null(False), None)
        times = times.forward_fill().backward_fill().fill_null(0)
    return times.to_numpy()


def _resets(rows: pl.DataFrame, times: Floats) -> Indices:
    steps = np.diff(times)
    back = np.flatnonzero(steps < 0)
    if not len(back):
        return back
    is_reset = -steps[back] > _RESET_IN_STEPS * np.median(np.abs(steps))
    if BLOCK in rows:
        is_reset |= np.diff(rows[BLOCK].to_numpy())[back] != 0
    return np.asarray(back[is_reset] + 1)


def _stretch_of_events(recording: Recording, times: Floats, firsts: Indices) -> Indices:
    """An event between two stretches belongs to the later if it doesn't fit the earlier."""
    rows, events = recording.rows, recording.events
    if recording.events_apart:
        sessions = rows["session"].gather(firsts).to_list()
        places = {name: sessions.index(name) for name in sessions if name is not None}
        return events["session"].replace_strict(places, default=0, return_dtype=pl.Int64).to_numpy()
    last = np.maximum(np.searchsorted(rows[ROW].to_numpy(), events[ROW].to_numpy(), "right") - 1, 0)
    stretch = np.searchsorted(firsts, last, "right") - 1
    is_later = events["timestamp"].to_numpy() < times[last]
    for name in OWNER:
        is_later |= (events[name] != rows[name].gather(last)).fill_null(False).to_numpy()
    return np.asarray(stretch + (is_later & np.isin(last + 1, firsts)))


def _along_samples(recording: Recording) -> Timeline:
    rows, events = recording.rows, recording.events
    at = _filled(events["timestamp"])
    if rows.is_empty():
        return Timeline(np.zeros(0), at, np.array([-np.inf]), events.select(OWNER).clear(1))
    times = _filled(rows["timestamp"])
    owners, ids = find_runs(rows, OWNER)
    firsts = owners if recording.events_apart else np.union1d(owners, _resets(rows, times))
    if len(firsts) == 1:
        return Timeline(times, at, np.array([-np.inf]), ids)
    least, most = at.min(initial=times.min()), at.max(initial=times.max())
    shifts = np.arange(len(firsts)) * 2 * (most - least + 1)
    return Timeline(
        times - least + np.repeat(shifts, np.diff(firsts, append=len(times))),
        at - least + shifts[_stretch_of_events(recording, times, firsts)],
        shifts[np.searchsorted(firsts, owners)] - (most - least + 1) / 2,
        ids,
    )


def _without_samples(recording: Recording, sampled: pl.DataFrame) -> pl.DataFrame:
    """The ids of recordings that have events only. An event's missing id fits any."""
    named = recording.events.select(OWNER).drop_nulls("participant").unique(maintain_order=True)
    if recording.rows.is_empty():
        return named
    fits = ((pl.col(name) == pl.col(f"{name}_right")).fill_null(True) for name in OWNER)
    known = named.join(sampled.unique(), how="cross").filter(*fits)
    return named.join(known, OWNER, "anti", nulls_equal=True, maintain_order="left")


def timeline(recording: Recording) -> Timeline:
    """Recordings without a sample come last, lest their events cut someone else's trials."""
    line = _along_samples(recording)
    if recording.events_apart or (idle := _without_samples(recording, line.owner_ids)).is_empty():
        return line
    numbered = recording.events.select(OWNER).join(
        idle.with_row_index(), OWNER, "left", nulls_equal=True, maintain_order="left"
    )
    place, at = (
        numbered["index"].cast(pl.Float64).to_numpy(),
        _filled(recording.events["timestamp"]),
    )
    span = at.max() - at.min() + 2
    first = line.samples.max(initial=line.events.max()) + span
    own = slice(0 if len(line.samples) or np.isnan(place).any() else 1, None)
    return Timeline(
        line.samples,
        np.where(np.isnan(place), line.events, first + 2 * span * place + at - at.min()),
        np.append(line.owners[own], first + span * (2 * np.arange(idle.height) - 0.5)),
        pl.concat([line.owner_ids[own], idle]),
    )
