"""Published rates under every law and weighting, against R's direct profiles."""

import json

import numpy as np
import polars as pl
import pytest
from scipy.optimize import least_squares

from evalplatform import kinetics
from tests.kinetics.series import by_parameter
from tests.support import SAMPLES

pytestmark = pytest.mark.needs("samples")
FOLDER = SAMPLES / "kinetics" / "models"
LAWS = {"mm": "michaelis-menten", "substrate_inhibition": "substrate-inhibition"}
NAMES = {"K": "k_half", "K05": "k_half", "Khalf": "k_half", "h": "hill"}
ROLES = {"S": "substrate", "I": "inhibitor", "v": "rate"}
R_STOPS_SHORT = {("Fig = Fig13", "mixed", name, "high") for name in ("Vmax", "Km", "Kic")}
"""R's refits stayed at the infinite Kiu of the best fit. A finite one fits better out there."""


def least_mixed_rss(rates, name, value):
    s, i, v = (rates[column].to_numpy() for column in ("substrate", "inhibitor", "rate"))
    start = {"Vmax": 1.0, "Km": 1.5e-5, "Kic": 1e-3, "Kiu": 1e-2}

    def residuals(ln):
        vmax, km, kic, kiu = (dict(zip(start, np.exp(ln), strict=True)) | {name: value}).values()
        return vmax * s / (km * (1 + i / kic) + s * (1 + i / kiu)) - v

    return 2 * least_squares(residuals, np.log(list(start.values())), ftol=1e-14, gtol=1e-14).cost


def rates_of(chosen):
    rows = pl.read_csv(FOLDER / chosen["file"], infer_schema_length=None)
    for condition in chosen["rows"].replace(" and ", ", ").split(", "):
        name, relation, value = condition.split()
        value = value if name == "Fig" else float(value)
        rows = rows.filter(pl.col(name) > value if relation == ">" else pl.col(name) == value)
    pairs = (pair.split("=") for pair in chosen["columns"].split(", "))
    return rows.select(pl.col(header).alias(ROLES[role]) for role, header in pairs)


@pytest.mark.slow
def test_all_of_rs_profiles_agree():
    sets = json.loads((FOLDER / "expected.json").read_bytes())["sets"]
    profiles = [(chosen, fit) for chosen in sets for fit in chosen["fits"]]
    assert len(profiles) == 44
    for chosen, r in profiles:
        rates, where = rates_of(chosen), (chosen["rows"], r["model"], r["weights"])
        law = {"model": LAWS.get(r["model"], r["model"])}
        law["weights"] = "none" if r["weights"] == "none" else "relative"
        fit = kinetics.fits(rates, **law).row(0, named=True)
        assert (fit["n"], fit["rss"], fit["threshold"]) == pytest.approx(
            (r["n"], r["rss"], r["threshold"]), rel=1e-6
        ), where
        found = by_parameter(kinetics.intervals(rates, **law))
        for name, expected in r["parameters"].items():
            for side, value in expected.items():
                ours = found[NAMES.get(name, name.lower())][side]
                if (chosen["rows"], r["model"], name, side) in R_STOPS_SHORT:
                    assert least_mixed_rss(rates, name, value) < 0.99 * r["threshold"]
                    assert least_mixed_rss(rates, name, ours) == pytest.approx(r["threshold"])
                else:
                    assert ours == (value and pytest.approx(value, rel=1e-5)), (where, name, side)
