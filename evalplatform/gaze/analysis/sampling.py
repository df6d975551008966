"""How often a recording was sampled, by its own clock, and whether that clock is regular."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from evalplatform.gaze.analysis.grouping import Indices

Floats = NDArray[np.float64]
_STEPS_EXAMINED = 4000
_LONGEST_SLICE = 20_000
_QUANTILES = (0.5, 0.25, 0.1)
"""Where most samples are absent, the median step is a multiple of the period."""
_JITTER = 0.3
_LONGEST_TESTED = 4
"""In periods. In a longer step, the period's own error adds up."""
_REGULAR_SHARE = 0.9
_COARSE_SHARE = 0.1


@dataclass(frozen=True)
class Pace:
    """In the clock's ticks; NaN without two different times."""

    period: float
    step: float
    """The usual step above zero: longer than the period on a clock that is too coarse for it."""
    is_regular: bool


def _fit(steps: Floats, guess: float, tick: float) -> tuple[float, int, float]:
    """The share of short steps that are whole periods, how many are one period, and the period."""
    # A clock of whole numbers writes 600 Hz as steps of 1 and 2 ms.
    single = steps[np.abs(steps - guess) <= max(_JITTER * guess, tick if guess > tick else 0)]
    period = float(single.mean())
    short = steps[steps < (_LONGEST_TESTED + 0.5) * period]
    error = np.abs(short - np.maximum(np.rint(short / period), 1) * period)
    return float(((error <= _JITTER * period) | (error < tick)).mean()), len(single), period


def pace_of(steps: Floats) -> Pace:
    """From the steps between the sorted times of some trials."""
    forward = np.sort(steps[steps > 0])
    if not len(forward):
        return Pace(np.nan, np.nan, False)
    guesses = list(dict.fromkeys(forward[int(share * (len(forward) - 1))] for share in _QUANTILES))
    tick = 1.0 if (forward == np.rint(forward)).all() else 0.0
    fits = [_fit(forward, guess, tick) for guess in guesses]
    share, singles, step = max(fits, key=lambda fit: fit[0])
    if share < _REGULAR_SHARE or singles < 2:
        return Pace(guesses[0], guesses[0], False)
    repeats = np.count_nonzero(steps == 0)
    if repeats > _COARSE_SHARE * len(steps):
        return Pace(step * singles / (singles + repeats), step, True)
    return Pace(step, step, True)


def recording_paces(times: pl.Series, edges: Indices, recording_of_trial: Indices) -> list[Pace]:
    """Each recording's, from trials that are spread over it."""
    order = np.argsort(recording_of_trial, kind="stable")
    sizes, paces = np.diff(edges), []
    for trials in np.split(order, np.bincount(recording_of_trial).cumsum()[:-1]):
        chosen = trials[:: max(1, sizes[trials].sum() // _STEPS_EXAMINED)]
        slices = (times.slice(edges[i], min(sizes[i], _LONGEST_SLICE)).to_numpy() for i in chosen)
        with np.errstate(invalid="ignore"):
            steps = np.concatenate([np.diff(np.sort(own, kind="stable")) for own in slices])
        paces.append(pace_of(steps[np.isfinite(steps)]))
    return paces
