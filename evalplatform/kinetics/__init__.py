"""Enzyme kinetics: initial rates, fits with profile-likelihood intervals, and tests of them."""

from evalplatform.kinetics.api import (
    comparisons,
    coverage,
    diagnostics,
    fits,
    initial_rates,
    intervals,
    models,
    sensitivity,
)

__all__ = [
    "comparisons",
    "coverage",
    "diagnostics",
    "fits",
    "initial_rates",
    "intervals",
    "models",
    "sensitivity",
]
