"""From one plate's curves and its map to a rate for each well, less its blank."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from evalplatform.kinetics.analysis import slopes
from evalplatform.kinetics.analysis.slopes import LEAST_POINTS, Window
from evalplatform.kinetics.analysis.solver.batch import Floats

Row = dict[str, Any]
NO_LINEAR_PART, JUMP, REACTS = "no-linear-part", "jump", "reacts"
_AHEAD_ERRORS, _AHEAD_SHARE = 5, 0.05
_SECONDS_A_MINUTE = 60


@dataclass(frozen=True)
class Well:
    name: str
    signal: Floats
    """NaN where it is missing or an overflow."""
    series: str | None
    substrate: float | None
    inhibitor: float | None
    is_blank: bool
    starts_in_overflow: bool = False


def _mean_curve(times: Floats, wells: Sequence[Well]) -> tuple[Floats, Floats]:
    """Over the times at which all were read; or of the fullest, if those are too few."""
    signals = np.array([well.signal for well in wells])
    known = np.isfinite(signals)
    if known.all(axis=0).sum() < min(LEAST_POINTS, known.sum(axis=1).max()):
        signals = signals[[known.sum(axis=1).argmax()]]
    shared = np.isfinite(signals).all(axis=0)
    return times[shared], signals[:, shared].mean(axis=0)


def _windows(
    times: Floats, wells: Sequence[Well], sd: dict[str, float], jumps: dict[str, Floats]
) -> dict[str, Window]:
    """Repeats share a window, and less substrate gets no longer one: it runs out no later."""

    def smooth(some: Sequence[Well]) -> Sequence[Well]:
        """A jump in one well says nothing of when the reaction is initial."""
        return [well for well in some if not len(jumps[well.name])] or some

    def mean_sd(some: Sequence[Well]) -> float:
        return float(np.linalg.norm([sd[well.name] for well in some]) / len(some))

    lag = slopes.lag(*_mean_curve(times, smooth(wells)), mean_sd(smooth(wells)))
    levels: dict[tuple[float, float], list[Well]] = {}
    for well in wells:
        levels.setdefault((well.inhibitor or 0, well.substrate or 0), []).append(well)
    windows: dict[str, Window] = {}
    latest: dict[float, float] = {}
    for (inhibitor, _), repeats in sorted(levels.items(), reverse=True):
        own_times, curve = _mean_curve(times, smooth(repeats))
        window = slopes.initial_window(own_times, curve, mean_sd(smooth(repeats)), lag)
        if window.end_s < own_times[-1] and not len(jumps[smooth(repeats)[0].name]):
            latest[inhibitor] = min(latest.get(inhibitor, np.inf), window.end_s)
        shortest = own_times[own_times >= window.start_s][:LEAST_POINTS][-1]
        end_s = max(min(window.end_s, latest.get(inhibitor, np.inf)), shortest)
        windows |= {well.name: replace(window, end_s=end_s) for well in repeats}
    return windows


def _slope_rows(
    times: Floats, wells: Sequence[Well], sd: dict[str, float], chosen: Sequence[float] | None
) -> Iterator[Row]:
    """For the wells of one series, or for blanks, which have no reaction to be initial."""
    whole = Window(times[0], times[0], times[-1])
    jumps = {well.name: slopes.jumps(times, well.signal, sd[well.name]) for well in wells}
    windows = {} if wells[0].is_blank else _windows(times, wells, sd, jumps)
    given = Window(chosen[0], chosen[0], chosen[1]) if chosen else None
    for well in wells:
        window = windows.get(well.name, whole)
        # A given window is judged by the automatic one, if there is any.
        judge = given if given and not window.has_linear_part else window
        tangent = slopes.slope(times, well.signal, judge, sd[well.name], 2)
        used = None if given or well.is_blank else tangent
        used = used or slopes.slope(times, well.signal, given or window, sd[well.name], 1)
        if used is None:
            yield {"well": well.name, "flags": ["too-few-points"]}
            continue
        flags = {"lag": window.has_lag, NO_LINEAR_PART: not window.has_linear_part}
        flags[JUMP] = np.isin(jumps[well.name], used.times[1:]).any().item()
        yield {
            "well": well.name,
            "flags": [flag for flag, raised in flags.items() if raised],
            "start_s": used.times[0],
            "end_s": used.times[-1],
            "points": len(used.times),
            "method": "tangent" if used is tangent else "line",
            "origin_s": (given or window).origin_s,
            "origin_signal": used.signal,
            "slope": _SECONDS_A_MINUTE * used.per_second,
            "slope_error": None if np.isnan(used.error) else _SECONDS_A_MINUTE * used.error,
            "curve_shift": _SECONDS_A_MINUTE * ((tangent or used).per_second - used.per_second),
            # Too few readings to show a bend could hide any.
            "curve_error": _SECONDS_A_MINUTE * (tangent.error if tangent else abs(used.per_second)),
        }


def _blanks_for(
    well: Well, blanks: Sequence[Well], series: Collection[str | None]
) -> tuple[list[Well], bool]:
    """The nearest in kind; and whether they are of this substrate level alone.

    A blank of no fitted `series`, such as one of "no enzyme", serves them all.
    """
    own = [blank for blank in blanks if blank.series == well.series]
    shared = [blank for blank in blanks if blank.series not in series]
    for candidates in (own, shared):
        if matched := [blank for blank in candidates if blank.substrate == well.substrate]:
            return matched, True
    for candidates in (own, shared):
        if candidates:
            return [blank for blank in candidates if not blank.substrate] or candidates, False
    return [], False


def _reacting_blanks(pairs: Sequence[tuple[Well, Well]], rows: dict[str, Row]) -> list[str]:
    """Of (well, one of its blanks): the blanks that outrun two wells, as no background can."""
    if not pairs:
        return []
    slope, error = (
        np.array([[rows[well.name][key] or 0 for well in pair] for pair in pairs]).T
        for key in ("slope", "slope_error")
    )
    levels = np.array([well.substrate for well, _ in pairs], np.float64)
    # The reaction runs the way that more substrate takes it, whichever way the signal drifts.
    ahead = (slope[1] - slope[0]) * np.sign((levels - levels.mean()) @ (slope[0] - slope[1]))
    least = np.maximum(_AHEAD_ERRORS * np.hypot(*error), _AHEAD_SHARE * np.abs(ahead).max())
    outrun = Counter(pairs[place][1].name for place in np.flatnonzero(ahead > least).tolist())
    return [name for name, wells in outrun.items() if wells > 1]


def _rounding_sd(wells: Sequence[Well]) -> float:
    """The reader's last digit is noise too, though a slow well may seldom change it."""
    values = np.unique(np.concatenate([[0.0], *(well.signal for well in wells)]))
    steps = np.diff(values[np.isfinite(values)])
    return float(steps.min() / np.sqrt(12)) if len(steps) else np.nan


def well_rates(times: Floats, wells: Sequence[Well], window: Sequence[float] | None) -> list[Row]:
    """A row for each well, in signal per minute. `net` is the slope less its blanks' mean."""
    readable = [w for w in wells if np.isfinite(w.signal).sum() > 1 and not w.starts_in_overflow]
    own_sd = {well.name: slopes.noise_sd(times, well.signal) for well in readable}
    known = [value for value in own_sd.values() if not np.isnan(value)]
    usual = float(np.median(known)) if known else np.nan
    usual = float(np.fmax(usual, _rounding_sd(readable)))
    sd = {name: float(np.fmax(value, usual)) for name, value in own_sd.items()}
    groups: dict[tuple[bool, str | None], list[Well]] = {}
    for well in readable:
        groups.setdefault((well.is_blank, well.series), []).append(well)
    rows = {well.name: Row(well=well.name, flags=["too-few-points"]) for well in wells}
    for members in groups.values():
        rows |= {row["well"]: row for row in _slope_rows(times, members, sd, window)}
    measured = [well for well in readable if "slope" in rows[well.name]]
    blanks = [well for well in measured if well.is_blank]
    series = {well.series for well in wells if not well.is_blank}
    pairs: list[tuple[Well, Well]] = []
    for well in (well for well in measured if not well.is_blank):
        row, (used, by_level) = rows[well.name], _blanks_for(well, blanks, series)
        row["net"] = row["slope"]
        pairs += [(well, blank) for blank in used]
        if used:
            row["net"] -= float(np.mean([rows[blank.name]["slope"] for blank in used]))
            row["level_blanks" if by_level else "series_blanks"] = len(used)
    for name in _reacting_blanks(pairs, rows):
        rows[name]["flags"].append(REACTS)
    return list(rows.values())
