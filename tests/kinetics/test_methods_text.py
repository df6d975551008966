"""What the methods say can be repeated, and an extrapolated Km is told wherever it is quoted."""

import numpy as np
import polars as pl
import pytest
from scipy import optimize, stats

from evalplatform import kinetics
from evalplatform.kinetics import checks
from evalplatform.kinetics.report.methods import _TESTED
from tests.kinetics.series import CURVED, LEVELS, frame, plate
from tests.kinetics.test_next_step import report

UNSATURATED = [0.39, 0.73, 1.39, 2.41, 3.91]
RATES = plate(**{"1": CURVED, "0.1": UNSATURATED})


def log_margins_of_km(rate, t):
    """Down and up, by brute force."""
    substrate, rate = np.array(LEVELS), np.array(rate)

    def rss(log_km):
        shape = substrate / (np.exp(log_km) + substrate)
        return rate @ rate - (shape @ rate) ** 2 / (shape @ shape)

    best = optimize.minimize_scalar(rss, (0, 4), tol=1e-12)
    threshold = best.fun * (1 + t**2 / (len(rate) - 2))
    ends = [optimize.brentq(lambda x: rss(x) - threshold, best.x, best.x + by) for by in (-3, 3)]
    return np.abs(np.array(ends) - best.x)


def test_a_ratios_interval_can_be_repeated_from_the_methods(lab):
    methods = report(lab, RATES, 'reference = "1"').methods
    assert 'divided by that of series "1"' in methods
    for words in ("logarithmic scale", "Welch's degrees of freedom", "t² in place of F", "t = 1"):
        assert words in methods

    variances = np.array([log_margins_of_km(rate, 1).min() ** 2 for rate in (UNSATURATED, CURVED)])
    t = stats.t.ppf(0.975, variances.sum() ** 2 / (variances**2 / 3).sum())
    margins = np.hypot(log_margins_of_km(UNSATURATED, t), log_margins_of_km(CURVED, t)[::-1])
    row = kinetics.comparisons(RATES, "1").filter(parameter="km").row(0, named=True)
    repeated = row["ratio"] * np.exp(margins * [-1, 1])
    assert repeated == pytest.approx([row["low"], row["high"]], rel=1e-5)


def test_an_extrapolated_km_is_told_wherever_it_is_quoted(lab):
    found = report(lab, RATES)
    assert (
        'For series "0.1", Km lies above the highest concentration measured (16)' in found.headline
    )
    assert "so Km and Vmax were extrapolated" in found.methods
    assert found.next_step.startswith('Measure series "0.1" at concentrations above 16,')
    assert 'Report the constants of series "1" with' in found.next_step
    _, _, extrapolated, measured, _, note = found.attachments["constants.md"].splitlines()
    assert extrapolated.count("§") == 2 and "§" not in measured
    assert "§ Extrapolated: Km lies above" in note
    assert r"\S{} Extrapolated" in found.attachments["constants.tex"]


def test_only_replicates_are_said_to_be_pooled(lab):
    assert "pooled" not in report(lab, frame(LEVELS, CURVED)).methods


@pytest.mark.parametrize("is_of_means", [False, True])
def test_replicates_are_said_to_be_pooled(lab, is_of_means):
    rows = pl.concat([frame(LEVELS, CURVED), frame(LEVELS, np.add(CURVED, 0.1))])
    settings = ""
    if is_of_means:
        rows = frame(LEVELS, CURVED, sd=0.1)
        settings = 'columns = { sd = "sd", n = 3 }'
    assert "Replicates were pooled" in report(lab, rows, settings).methods


def test_the_methods_can_name_every_test_of_a_fit():
    without_findings = {"series_fitted", "km_determined", "wells_read"}
    assert set(_TESTED) == {check.name for check in checks.OF_FITS} - without_findings
