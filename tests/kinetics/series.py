"""Series and brute-force answers that the kinetics tests share."""

import tomllib

import numpy as np
import polars as pl

from evalplatform.claims.answers import ANSWERS
from evalplatform.kinetics.reading.loading import load_rates
from evalplatform.kinetics.report.page import build_report
from evalplatform.kinetics.settings import KineticsSettings

LEVELS = [1.0, 2.0, 4.0, 8.0, 16.0]
CURVED = [2.1, 3.3, 5.1, 6.6, 8.1]
STRAIGHT = [0.51, 0.98, 2.02, 3.99, 8.03]
FLAT = [5.0, 5.2, 4.9, 5.3, 5.1]
KIND = 'kind = "kinetics"\n'
QUICK = "\n[coverage]\nreplicates = 100\n"


def frame(substrate, rate, series="all", **more):
    rows = pl.DataFrame({"substrate": np.array(substrate, float), "rate": np.array(rate, float)})
    return rows.with_columns(pl.lit(v).alias(k) for k, v in {"series": series, **more}.items())


def plate(**rates):
    return pl.concat(frame(LEVELS, rate, name) for name, rate in rates.items())


def by_parameter(intervals):
    return {row["parameter"]: row for row in intervals.to_dicts()}


def awkward_series(rng):
    """Any spacing, with repeats, zeros and outliers; often no Michaelis-Menten curve at all."""
    levels = np.exp(rng.uniform(0, rng.choice([2, 6, 14]), rng.integers(4, 9)))
    substrate = np.repeat(levels, rng.integers(1, 3, len(levels)))
    if rng.random() < 0.2:
        substrate = np.append(substrate, 0.0)
    shape = rng.integers(4)
    km = np.exp(rng.uniform(-2, np.log(levels.max()) + 2, 2))
    rate = substrate / (km[0] + substrate)
    if shape == 1:
        rate = rate + rng.uniform(0.3, 3) * substrate / (km[1] + substrate)
    elif shape == 2:
        rate = rng.uniform(-0.3, 1, len(substrate))
    rate = rate + rng.normal(0, rng.choice([0.003, 0.05, 0.3]) * abs(rate).max(), len(substrate))
    return substrate, rate if rate.max() > 0 else -rate


def km_grid(substrate, beyond=1e3, points=20_001):
    return np.geomspace(substrate[substrate > 0].min() / beyond, substrate.max() * beyond, points)


def rss(substrate, rate, vmax, km):
    vmax, km = (np.asarray(value)[..., None] for value in (vmax, km))
    return np.square(rate - vmax * substrate / (km + substrate)).sum(axis=-1)


def best_vmax(substrate, rate, km, limits=(1e-6, 1e3)):
    shape = substrate / (np.asarray(km)[..., None] + substrate)
    return np.clip(shape @ rate / np.square(shape).sum(axis=-1), *np.multiply(limits, rate.max()))


def least(function, km):
    """The minimum over a grid of Km, refined twice around its best point."""
    for _ in range(3):
        values = function(km)
        at = values.argmin()
        km = np.geomspace(km[max(at - 1, 0)], km[min(at + 1, len(km) - 1)], 401)
    return values.min()


def loaded(lab, settings, files):
    """What a study reads, for tests that need no fit."""
    folder = lab.write("study", KIND + settings, files)
    return load_rates(folder, KineticsSettings(**tomllib.loads(KIND + settings)))


def answered(lab, settings, files, study="study"):
    """A study's results, its headline, and each answer by series and parameter."""
    results = lab.results(KIND + settings + QUICK, files, study)
    rows = results.read(ANSWERS).filter(pl.col("versus").is_null()).to_dicts()
    return results, build_report(results).headline, {(r["subject"], r["quantity"]): r for r in rows}


def bounds(row):
    return row["estimate"], row["low"], row["high"]
