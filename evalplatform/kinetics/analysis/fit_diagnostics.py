"""The tests of one fit's assumptions. Each yields what it has against some of the fits."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from evalplatform.kinetics.analysis.descent.cells import Cells
from evalplatform.kinetics.analysis.descent.fit import Fit
from evalplatform.kinetics.analysis.model_comparison import (
    COST_OF_A_CONSTANT,
    ModelComparison,
    f_test,
    nested_p,
    without_blank,
)
from evalplatform.kinetics.analysis.models import MICHAELIS_MENTEN, MODELS, Model, Weights
from evalplatform.kinetics.analysis.residuals import Residuals
from evalplatform.kinetics.analysis.solver.batch import Flags, Floats, Indices, Plate
from evalplatform.kinetics.analysis.solver.fit import KM_BOX

SHAPE_P = 0.025
OTHER_P = 0.01
COLUMN_P = 0.001
NOISE_LN_LIKELIHOOD = 2.0
_LEAST_SCATTER = 3e-4
"""Of the rates. No pipette is that precise."""
MOST_CURVE_ERROR = 0.1
"""Of Km and Vmax, from the way that slopes are taken from progress curves."""


@dataclass(frozen=True)
class Objection:
    """What one test has against one fit."""

    place: int
    """Of the fit."""
    cause: str
    holds: bool | None
    gain: float
    """The ln likelihood that this explanation adds, less its cost. The greatest is told."""
    p: float | None = None
    facts: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Part:
    """Some fits, with what their tests need."""

    model: Model
    weights: Weights
    plate: Plate
    tests_per_series: Floats
    """Independent replicates share their series' chance of a false alarm."""
    independent: bool
    are_means: Flags
    groupings: Mapping[str, Indices]
    curve_shift: Floats
    curve_error: Floats


class FitDiagnostics:
    def __init__(self, part: Part) -> None:
        self.part = part
        self.rivals = ModelComparison.of(part.model, part.weights, part.plate)
        self.fit = self.rivals.own

    @cached_property
    def _residuals(self) -> Residuals:
        return Residuals(self.fit, self.part.plate, relative=self.part.weights == "relative")

    def _rejected(self, p: Floats, limit: float) -> Flags:
        return (p * self.part.tests_per_series < limit) & ~self.fit.zero_residual

    def _gain(self, rss: Floats, constants: Floats | float) -> Floats:
        ratio = np.maximum(self.fit.rss, 1e-300) / np.maximum(rss, 1e-300)
        return self.fit.cells.readings / 2 * np.log(ratio) - COST_OF_A_CONSTANT * constants

    def _shape_p(self, weights: str) -> Floats:
        """The least p of a law that has as many constants or more, on the scale of `SHAPE_P`."""
        fits = self.rivals.fits[weights]
        model = self.part.model
        p_values = [np.ones(len(self.fit.rss))]
        for name, fit in fits.items():
            more = len(MODELS[name].constants) - len(model.constants)
            if more > 0 or (more == 0 and name != model.name and not model.uses_inhibitor):
                p_values.append(nested_p(fits[model.name], fit))
        return np.asarray(np.fmin.reduce(p_values))

    def shape_and_noise(self) -> Iterator[Objection]:
        """Each is judged under the other's best choice, so that one can't pass for the other."""
        part = self.part
        scores = self.rivals.scores
        laws = list(self.rivals.fits[part.weights])
        other = "relative" if part.weights == "none" else "none"
        own_score = scores[part.weights][laws.index(part.model.name)]
        lead = np.full(len(own_score), -np.inf)
        if part.weights != "sd" and not part.independent:
            lead = scores[other].max(axis=0) - scores[part.weights].max(axis=0)
        lead[self.fit.zero_residual] = -np.inf
        reweighted = lead > NOISE_LN_LIKELIHOOD
        p = self._shape_p(part.weights)
        if reweighted.any():
            p = np.where(reweighted, self._shape_p(other), p)
        misshapen = self._rejected(p, SHAPE_P)
        for place in np.flatnonzero(misshapen | (lead > 0)).tolist():
            weights = other if reweighted[place] else part.weights
            score = scores[weights][:, place].copy()
            gain = float(score.max() - own_score[place])
            if misshapen[place]:
                score[laws.index(part.model.name)] = -np.inf
                fit = self.rivals.fits[weights][laws[score.argmax()]]
                law = fit.problem.model
                values = {name: fit.estimate(name)[place] for name in law.constants}
                yield Objection(place, "shape", False, gain, p[place], {"law": law, **values})
            if lead[place] > 0:
                holds = False if reweighted[place] else None
                yield Objection(place, "noise", holds, gain, None, {"weights": other})

    def bend(self) -> Iterator[Objection]:
        """The plain law has its two rivals for this; the others may have none that is wider."""
        if self.part.model is not MICHAELIS_MENTEN:
            rss, p = self._residuals.bend()
            gain = self._gain(rss, 3)
            for place in np.flatnonzero(self._rejected(p, OTHER_P)).tolist():
                yield Objection(place, "bend", False, gain[place], p[place])

    def _refitted_km(self, plate: Plate) -> Floats:
        model = self.part.model
        km = np.full(len(plate.sizes), np.nan)
        usable = np.flatnonzero(plate.count(plate.rate > 0) > 0)
        if len(usable):
            fit = Fit.of(
                model, Cells.of(plate.take(usable)), relative=self.part.weights == "relative"
            )
            km[usable] = fit.estimate(model.constants[0])
        return km

    def stray(self) -> Iterator[Objection]:
        plate = self.part.plate
        reading, rss, p = self._residuals.stray()
        places = np.flatnonzero(self._rejected(p, OTHER_P) & ~self.part.are_means)
        kept = np.ones(len(plate.rate), np.bool_)
        kept[reading] = False
        gain = self._gain(rss, 1) - np.log(plate.sizes)
        refitted = self._refitted_km(plate.only(kept).take(places))
        for place, km in zip(places.tolist(), refitted, strict=True):
            facts = {"reading": int(reading[place]), "km": km}
            yield Objection(place, "stray", False, gain[place], p[place], facts)

    def columns(self) -> Iterator[Objection]:
        for column, codes in self.part.groupings.items():
            groups, rss, p = self._residuals.by_groups(codes)
            gain = self._gain(rss, groups - 1)
            for place in np.flatnonzero(self._rejected(p, COLUMN_P)).tolist():
                yield Objection(place, "column", False, gain[place], p[place], {"column": column})

    def blank(self) -> Iterator[Objection]:
        """An offset must both fit better and be seen in the rates at zero substrate themselves."""
        plate = self.part.plate
        model = self.part.model
        blanks = plate.count(plate.substrate == 0)
        places = np.flatnonzero(blanks)
        if not len(places):
            return
        shifted, mean, scatter = without_blank(plate.take(places))
        usable = np.flatnonzero(shifted.count(shifted.rate > 0))
        if not len(usable):
            return
        places = places[usable]
        mean = mean[usable]
        fit = Fit.of(model, Cells.of(shifted.take(usable)))
        plain = self.rivals.fits["none"][model.name]
        before = (plain.rss * plain.cells.rss_unit)[places]
        after = np.maximum(fit.rss * fit.cells.rss_unit + scatter[usable], 1e-12 * before + 1e-300)
        degrees = plain.degrees[places] - 1
        noise = np.sqrt(after / degrees)
        p = np.full(len(blanks), np.nan)
        seen = np.abs(mean) * np.sqrt(blanks[places]) > 2 * noise
        p[places] = np.where(seen, f_test(before, after, 1, degrees), np.nan)
        km = fit.estimate(model.constants[0])
        for index in np.flatnonzero(self._rejected(p, OTHER_P)[places]):
            place = int(places[index])
            gain = plate.sizes[place] / 2 * np.log(before[index] / after[index])
            facts = {"blank": mean[index], "noise": noise[index], "km": km[index]}
            yield Objection(place, "blank", False, gain - COST_OF_A_CONSTANT, p[place], facts)

    def windows(self) -> Iterator[Objection]:
        """How far the slopes' bias and noise could move Km, and their bias Vmax."""
        if not self.part.curve_error.any():
            return
        effects = (
            self._residuals.effect(row, self.part.curve_shift, self.part.curve_error)
            for row in (0, 1)
        )
        (vmax_shift, vmax_sd), (km_shift, km_sd) = effects
        for place in np.flatnonzero(self.fit.is_estimated).tolist():
            for name, shift, sd in (("Km", km_shift, km_sd), ("Vmax", vmax_shift, vmax_sd)):
                if abs(shift[place]) > max(MOST_CURVE_ERROR, 2 * sd[place]):
                    facts = {"parameter": name, "shift": shift[place]}
                    yield Objection(place, "window", False, np.inf, None, facts)
                    break
            else:
                risk = abs(km_shift[place]) + 2 * km_sd[place]
                if risk > MOST_CURVE_ERROR:
                    yield Objection(place, "slopes", None, 0, None, {"risk": risk})

    def every(self) -> list[Objection]:
        """Where there is next to no scatter, rounding or the box would decide the tests."""
        fit = self.fit
        tests = (self.shape_and_noise, self.bend, self.stray, self.columns)
        raised = [objection for test in tests for objection in test()]
        share = np.where(fit.is_estimated, _LEAST_SCATTER, KM_BOX[0])
        exact = fit.rss < np.square(share * fit.problem.rates.target).sum(axis=0)
        is_doubted = exact & fit.is_estimated
        doubted = sorted({each.place for each in raised if is_doubted[each.place]})
        return [
            *self.windows(),
            *self.blank(),
            *(objection for objection in raised if not exact[objection.place]),
            *(Objection(place, "exact", None, 0) for place in doubted),
        ]
