"""Comparisons of systems over repeated scenarios, analysed as their declared design requires."""

from evalplatform.experiments.api import agreement, contrasts, power

__all__ = ["agreement", "contrasts", "power"]
