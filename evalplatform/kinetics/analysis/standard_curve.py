"""The line through a plate's standards, and whether it can serve."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from evalplatform.kinetics.analysis.solver.batch import Flags, Floats

_BEND_P = 0.01
_LEAST_BEND = 0.2
"""The line's slope is then off by a tenth at each end, and so are the rates there."""


@dataclass(frozen=True)
class StandardCurve:
    slope: float
    intercept: float
    slope_error: float
    """NaN for two wells."""
    levels: int
    bend: float
    """By what share of itself the slope changes over the standards; 0 unless it clearly does."""
    top_signal: float
    """The mean signal of the top standard."""
    degrees: int
    """Of freedom, of the slope's error."""

    @property
    def relative_error(self) -> float:
        return self.slope_error / abs(self.slope) if self.slope else np.inf


def _top_coefficient(x: Floats, y: Floats, degree: int) -> tuple[float, float]:
    """Of a polynomial's highest power, with its standard error."""
    design = np.vander(x, degree + 1)
    weights = np.linalg.pinv(design)
    spare = len(x) - degree - 1
    sd = np.linalg.norm(y - design @ (weights @ y)) / np.sqrt(spare) if spare else np.nan
    return float(weights[0] @ (y - y[0])), float(sd * np.linalg.norm(weights[0]))


def standard_curve(concentration: Floats, signal: Floats) -> StandardCurve:
    """By least squares. It needs two levels."""
    span, levels = float(np.ptp(concentration)), len(np.unique(concentration))
    scaled = (concentration - concentration.min()) / span
    rise, rise_error = _top_coefficient(scaled, signal, 1)
    bend = 0.0
    if levels > 2 and len(signal) > 3 and rise:
        square, error = _top_coefficient(scaled, signal, 2)
        is_sure = abs(square) > error * special.stdtrit(len(signal) - 3, 1 - _BEND_P / 2)
        if is_sure and abs(2 * square / rise) > _LEAST_BEND:
            bend = 2 * square / rise
    slope = rise / span
    intercept = float(signal.mean() - slope * concentration.mean())
    top_signal = float(signal[concentration == concentration.max()].mean())
    degrees = len(signal) - 2
    return StandardCurve(slope, intercept, rise_error / span, levels, bend, top_signal, degrees)


def straight_part(concentration: Floats, signal: Floats) -> tuple[StandardCurve, Flags]:
    """The line without as many top levels as bend it, down to three; and which wells it has."""
    for top in np.unique(concentration)[:0:-1]:
        is_used = concentration <= top
        line = standard_curve(concentration[is_used], signal[is_used])
        if not line.bend or line.levels <= 3:
            break
    return line, is_used
