"""Michaelis-Menten fits with profile-likelihood intervals, and studies of their coverage."""

from evalplatform.kinetics.api import comparisons, coverage, fits, intervals

__all__ = ["comparisons", "coverage", "fits", "intervals"]
