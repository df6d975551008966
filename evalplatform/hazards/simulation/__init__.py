"""Faults to put round your own Gymnasium environment, and the interface of a campaign's adapter."""

from evalplatform.hazards.simulation.adapters import Adapter
from evalplatform.hazards.simulation.faults import (
    Blind,
    Coarse,
    Degrade,
    Dropout,
    Lag,
    Myopic,
    Occlude,
    Sluggish,
    Unsteady,
    WeakGrip,
    with_fault,
)
from evalplatform.hazards.simulation.layouts import LIBERO, METAWORLD, Layout
from evalplatform.hazards.simulation.rollout import Outcome, replay

__all__ = [
    "LIBERO",
    "METAWORLD",
    "Adapter",
    "Blind",
    "Coarse",
    "Degrade",
    "Dropout",
    "Lag",
    "Layout",
    "Myopic",
    "Occlude",
    "Outcome",
    "Sluggish",
    "Unsteady",
    "WeakGrip",
    "replay",
    "with_fault",
]
