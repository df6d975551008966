"""Faults, monitors and a recorder for your own environment, and what an adapter must provide."""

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
from evalplatform.hazards.simulation.layouts import LEROBOT_LIBERO, LIBERO, METAWORLD, Layout
from evalplatform.hazards.simulation.libero_monitors import LiberoMonitors
from evalplatform.hazards.simulation.metaworld_monitors import MetaWorldMonitors
from evalplatform.hazards.simulation.recorder import Recorder
from evalplatform.hazards.simulation.rollout import Outcome, replay

__all__ = [
    "LEROBOT_LIBERO",
    "LIBERO",
    "METAWORLD",
    "Adapter",
    "Blind",
    "Coarse",
    "Degrade",
    "Dropout",
    "Lag",
    "Layout",
    "LiberoMonitors",
    "MetaWorldMonitors",
    "Myopic",
    "Occlude",
    "Outcome",
    "Recorder",
    "Sluggish",
    "Unsteady",
    "WeakGrip",
    "replay",
    "with_fault",
]
