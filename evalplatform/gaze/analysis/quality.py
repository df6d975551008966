"""Loss, precision and position of each trial's samples, within its window."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from evalplatform.gaze.analysis.clock import sorting_order
from evalplatform.gaze.analysis.gaps import find_gaps, longest_losses
from evalplatform.gaze.analysis.gathering import Columns, Gathered, has_values, lacks_gaze
from evalplatform.gaze.analysis.grouping import (
    Indices,
    count_between,
    first_reaching,
    group_of,
    number_groups,
    sum_between,
)
from evalplatform.gaze.analysis.metrics import ticks_per_second
from evalplatform.gaze.analysis.sampling import Floats, recording_paces
from evalplatform.gaze.analysis.windows import EDGE_MS, PLANNED
from evalplatform.gaze.tables import UNIT
from evalplatform.inputs.numbers import EXACT_INTEGERS_BELOW

OF_SAMPLES = (
    *("samples", "lost", "blinks_with_position", "absent", "longest_loss_ms", "recorded_ms"),
    *("off_screen", "sample_pairs", "rms_s2s_px", "rms_s2s_deg"),
)
MEASURES = (*OF_SAMPLES, "onset_time", "sampling_rate_hz", "usual_rate_hz")
_PADDED_BELOW = 0.9
_LEAST_GAP = 1.5
"""In periods: from here on, a step is nearer to two than to one."""


@dataclass(frozen=True)
class _Track:
    """Rows of whole trials, each in the order of time."""

    times: Floats
    x: Floats
    y: Floats
    lost: NDArray[np.bool_]
    blinks: NDArray[np.bool_]

    def taken(self, rows: NDArray[np.bool_] | Indices) -> "_Track":
        return _Track(*(column[rows] for column in vars(self).values()))


def _placed(times: Floats, edges: Indices) -> Floats:
    """A row without a time lies evenly between its neighbours, so that it leaves no gap."""
    if (timed := np.isfinite(times)).all():
        return times
    rows, known = np.flatnonzero(~timed), np.flatnonzero(timed)
    trial, placed = group_of(rows, edges), np.where(timed, times, np.nan)
    first, end = np.searchsorted(known, edges[trial]), np.searchsorted(known, edges[trial + 1])
    if (some := first < end).any():
        nearest = np.clip(rows[some], known[first[some]], known[end[some] - 1])
        placed[rows[some]] = np.interp(nearest, known, times[known])
    return placed


def _steps(times: Floats, edges: Indices) -> Floats:
    steps = np.empty(len(times))
    np.subtract(times[1:], times[:-1], out=steps[1:])
    steps[edges[:-1]] = np.nan
    return steps


def _track(values: pl.DataFrame, edges: Indices, clock: str) -> tuple[_Track, Floats, Indices]:
    """The rows, the step up to each, and the rows at which recording resumes."""
    times, lost = values[clock].to_numpy(), lacks_gaze(values)
    # A row without a value in the window's column is one that precedes the onset.
    times = (
        _placed(times, edges) if clock == "timestamp" else np.where(np.isnan(times), -np.inf, times)
    )
    blinks = np.zeros(len(lost), np.bool_)
    if has_values(values, "tracker_blink"):
        blinks = values["tracker_blink"].fill_null(False).to_numpy() & ~lost
        lost = lost | blinks
    track = _Track(times, values["x"].to_numpy(), values["y"].to_numpy(), lost, blinks)
    steps, order = _steps(times, edges), None
    if (unsorted := count_between(steps < 0, edges) > 0).any():
        order = sorting_order(times, np.diff(edges), unsorted)
        track = track.taken(order)
        steps = _steps(track.times, edges)
    pauses = np.zeros(0, np.int64)
    if has_values(values, "recording_block"):
        blocks = values["recording_block"].fill_null(0).to_numpy()
        pauses = np.flatnonzero(np.diff(blocks if order is None else blocks[order])) + 1
    return track, steps, pauses


def _per_row(values: Floats, edges: Indices) -> Floats:
    return values[:1] if (values == values[0]).all() else np.repeat(values, np.diff(edges))


def _squared_steps(values: Floats, unpaired: Indices, edges: Indices) -> Floats:
    squares = np.empty(len(values))
    np.subtract(values[1:], values[:-1], out=squares[1:])
    squares[unpaired] = 0
    return sum_between(np.square(squares, out=squares), edges)


def _positions(track: _Track, unpaired: Indices, edges: Indices, plan: Columns) -> Columns:
    pairs = np.diff(edges) - np.diff(np.searchsorted(unpaired, edges))
    x, y, unknown = track.x, track.y, np.full(len(pairs), np.nan)
    across, down = (_squared_steps(axis, unpaired, edges) for axis in (x, y))
    pixels = across * plan["px_per_x"] ** 2 + down * plan["px_per_y"] ** 2
    off_screen, degrees = unknown, unknown
    if (has_screen := np.isfinite(plan["width"])).any():
        left, top, width, height = (plan[name] for name in ("left", "top", "width", "height"))
        outside = (x < _per_row(left, edges)) | (x >= _per_row(left + width, edges))
        outside |= (y < _per_row(top, edges)) | (y >= _per_row(top + height, edges))
        off_screen = np.where(has_screen, count_between(outside & ~track.lost, edges), np.nan)
        if np.isfinite(plan["tangent_per_x"]).any():
            # Fick angles from the screen's centre, as in Niehorster et al.'s ETDQualitizer.
            u = (x - _per_row(left + width / 2, edges)) * _per_row(plan["tangent_per_x"], edges)
            v = (y - _per_row(top + height / 2, edges)) * _per_row(plan["tangent_per_y"], edges)
            angles = (np.arctan(u), np.arctan(v / np.sqrt(1 + u * u)))
            degrees = np.add(*(_squared_steps(angle, unpaired, edges) for angle in angles))
    return {
        "sample_pairs": pairs,
        "off_screen": off_screen,
        "rms_s2s_px": np.sqrt(pixels / pairs),
        "rms_s2s_deg": np.degrees(np.sqrt(degrees / pairs)),
    }


def _with_limits(plan: Columns, first_times: Floats) -> Columns:
    """`low` and `high` are the window on the trial's clock."""
    start = np.where(np.isnan(plan["time_before"]), first_times, plan["start_time"])
    onset = np.where(plan["counts_from_start"], start, plan["onset_time"])
    limits = {
        name: np.where(np.isnan(ms), open_end, onset + (ms - EDGE_MS) * plan["ticks_per_ms"])
        for name, ms, open_end in (
            ("low", plan["window_from_ms"], -np.inf),
            ("high", plan["window_to_ms"], np.inf),
        )
    }
    return plan | limits | {"onset_time": onset}


def _measure_trials(values: pl.DataFrame, edges: Indices, plan: Columns, clock: str) -> Columns:
    track, steps, pauses = _track(values, edges, clock)
    times, period, trials = track.times, plan["period"], len(edges) - 1
    plan = _with_limits(plan, times[edges[:-1]])
    paused = steps[pauses]
    steps[pauses] = np.nan
    gaps = find_gaps(times, steps, edges, plan)

    first, end = edges[:-1], edges[1:]
    if np.isfinite(plan["low"]).any() or np.isfinite(plan["high"]).any():
        first = first_reaching(times, edges, plan["low"])
        end = np.maximum(first, first_reaching(times, edges, plan["high"]))
        stretches = np.diff(np.column_stack([first, end]).ravel(), prepend=0, append=len(times))
        track = track.taken(np.repeat(np.arange(len(stretches)) % 2 == 1, stretches))
    sizes = end - first
    inner = np.append(0, sizes.cumsum())

    of_pause = group_of(pauses, edges)
    within = (pauses > first[of_pause]) & (pauses < end[of_pause])
    of_pause, paused = of_pause[within], paused[within]
    pauses = pauses[within] - first[of_pause] + inner[of_pause]
    row = np.clip(gaps.row, first[gaps.trial], end[gaps.trial]) - first[gaps.trial]
    at_edge = (row == 0) | (row == sizes[gaps.trial])
    gaps = replace(gaps, row=row + inner[gaps.trial])

    step_of_last = steps[np.maximum(end - 1, 0)]
    extent = times[np.maximum(end - 1, 0)] - times[np.minimum(first, len(times) - 1)] + period
    # On a clock that ticks more slowly than the samples come, the last is later than it says.
    is_late = (step_of_last == 0) & (sizes > 1) & (period < 1)
    recorded = np.where(sizes > 0, extent + np.where(is_late, period, 0), 0)
    recorded += np.bincount(gaps.trial[at_edge], gaps.ticks[at_edge], trials)
    recorded -= np.bincount(of_pause, paused - period[of_pause], trials)
    absent = np.bincount(gaps.trial, gaps.absent, trials)
    lost = np.flatnonzero(track.lost)
    unpaired = np.zeros(len(track.lost) + 1, np.bool_)
    for rows in (lost, lost + 1, inner, pauses, gaps.row[plan["is_regular"][gaps.trial]]):
        unpaired[rows] = True
    return {
        "onset_time": plan["onset_time"],
        "samples": sizes,
        "lost": np.diff(np.searchsorted(lost, inner)),
        "blinks_with_position": count_between(track.blinks, inner),
        "absent": np.where(plan["is_regular"], absent, np.nan),
        "longest_loss_ms": longest_losses(lost, gaps, pauses, inner, period) / plan["ticks_per_ms"],
        "recorded_ms": recorded / plan["ticks_per_ms"],
        **_positions(track, np.flatnonzero(unpaired[:-1]), inner, plan),
    }


def _from_epoch(gathered: Gathered) -> tuple[Gathered, int]:
    """Nanoseconds since 1970 are too large for a float, so they are counted from the first."""
    whole, times = gathered.values["timestamp_int"], gathered.values["timestamp"]
    first = whole.head(1000).drop_nulls()
    if not len(first) or not EXACT_INTEGERS_BELOW <= first[0] < 2**62:
        return gathered, 0
    if (times < EXACT_INTEGERS_BELOW).any():  # other clocks stand among them
        return gathered, 0
    epoch = int(float(first[0]))
    since = (whole - epoch).cast(pl.Float64).fill_null(times - float(epoch))
    return replace(gathered, values=gathered.values.with_columns(timestamp=since)), epoch


def measure_quality(gathered: Gathered, planned: pl.DataFrame, by_column: bool) -> pl.DataFrame:
    """A row per gathered trial. `planned` is what `windows.plan_trials` gives."""
    clock = "window_column_ms" if by_column else "timestamp"
    own = gathered.trials.select(UNIT).join(
        planned, UNIT, "left", nulls_equal=True, maintain_order="left"
    )
    plan: Columns = {name: own[name].cast(pl.Float64).to_numpy() for name in PLANNED}
    gathered, epoch = (gathered, 0) if by_column else _from_epoch(gathered)
    plan |= {name: plan[name] - epoch for name in PLANNED if "time" in name}
    ticks = np.full(own.height, 1e3) if by_column else ticks_per_second(own["time_unit"])
    recording = number_groups(own.select("participant", "session", "time_unit"))[0]
    paces = recording_paces(gathered.values[clock], gathered.edges, recording)
    usual, step, regular = np.array([(p.period, p.step, p.is_regular) for p in paces])[recording].T
    stated = ticks / plan["rate_hz"]
    is_stated = np.isfinite(stated)
    # A clock that usually steps faster than its rate pads with double steps, which skip nothing.
    padding = np.where(step < _PADDED_BELOW * stated, (1 + _LEAST_GAP) * step, 0)
    plan |= {
        "counts_from_start": own["counts_from_start"].to_numpy(),
        "ticks_per_ms": ticks / 1000,
        "period": np.where(is_stated, stated, usual),
        "least_gap": np.where(is_stated, np.fmax(_LEAST_GAP * stated, padding), _LEAST_GAP * step),
        "is_regular": is_stated | ((regular > 0) & ~own["irregular_clock"].to_numpy()),
    }

    def batch(values: pl.DataFrame, edges: Indices, trials: slice) -> Columns:
        return _measure_trials(values, edges, {n: v[trials] for n, v in plan.items()}, clock)

    rates = {
        "sampling_rate_hz": np.where(plan["is_regular"], ticks / plan["period"], np.nan),
        "usual_rate_hz": ticks / usual,
    }
    return (
        gathered.in_batches(batch)
        .with_columns(pl.col("onset_time") + float(epoch))
        .hstack([pl.Series(name, values, nan_to_null=True) for name, values in rates.items()])
    )
