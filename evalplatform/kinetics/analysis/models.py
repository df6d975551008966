"""The rate laws. Each is v = Vmax / D, so the best Vmax for the other constants has a closed form.

The equations and the names Kic and Kiu follow Cornish-Bowden's Fundamentals of Enzyme Kinetics.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from evalplatform.kinetics.analysis.solver.batch import Floats

ModelName = Literal[
    "michaelis-menten",
    "hill",
    "substrate-inhibition",
    "competitive",
    "uncompetitive",
    "noncompetitive",
    "mixed",
]
Weights = Literal["none", "relative", "sd"]
Terms = tuple[Floats, Sequence[Floats]]
"""D, and its derivative by the ln of each constant."""
INHIBITION_CONSTANTS = ("ki", "kic", "kiu")
"""The laws take their reciprocals, so that no inhibition is zero and not infinity."""
SYMBOLS = {
    "vmax": "Vmax",
    "km": "Km",
    "k_half": "K½",
    "hill": "h",
    "ki": "Ki",
    "kic": "Kic",
    "kiu": "Kiu",
    "vmax_over_km": "Vmax/Km",
    "kcat": "kcat",
    "kcat_over_km": "kcat/Km",
}
"""Of every parameter, in the order of the tables."""
PROFILED_AS = {"kcat": "vmax", "kcat_over_km": "vmax_over_km"}


def _michaelis_menten(substrate: Floats, inhibitor: Floats, constants: Floats) -> Terms:
    free = constants[0] / substrate
    return 1 + free, [free]


def _hill(substrate: Floats, inhibitor: Floats, constants: Floats) -> Terms:
    k_half, hill = constants
    exponent = (hill * np.log(k_half / substrate)).clip(-100, 100)
    free = np.exp(exponent)
    return 1 + free, [hill * free, exponent * free]


def _substrate_inhibition(substrate: Floats, inhibitor: Floats, constants: Floats) -> Terms:
    free, bound = constants[0] / substrate, constants[1] * substrate
    return 1 + free + bound, [free, bound]


def _competitive(substrate: Floats, inhibitor: Floats, constants: Floats) -> Terms:
    free = constants[0] / substrate
    bound = free * (constants[1] * inhibitor)
    both = free + bound
    return 1 + both, [both, bound]


def _uncompetitive(substrate: Floats, inhibitor: Floats, constants: Floats) -> Terms:
    free, bound = constants[0] / substrate, constants[1] * inhibitor
    return 1 + free + bound, [free, bound]


def _noncompetitive(substrate: Floats, inhibitor: Floats, constants: Floats) -> Terms:
    free, bound = constants[0] / substrate, constants[1] * inhibitor
    both = free * bound
    return 1 + free + bound + both, [free + both, bound + both]


def _mixed(substrate: Floats, inhibitor: Floats, constants: Floats) -> Terms:
    free, to_complex = constants[0] / substrate, constants[2] * inhibitor
    to_free = free * (constants[1] * inhibitor)
    both = free + to_free
    return 1 + both + to_complex, [both, to_free, to_complex]


@dataclass(frozen=True)
class Model:
    name: ModelName
    title: str
    formula: str
    constants: tuple[str, ...]
    """Its parameters after Vmax. The first is the substrate level of half saturation."""
    terms: Callable[[Floats, Floats, Floats], Terms]
    uses_inhibitor: bool = False
    least_levels: int = 4

    @property
    def fitted(self) -> tuple[str, ...]:
        return "vmax", *self.constants

    @property
    def reported(self) -> tuple[str, ...]:
        """A Hill curve's slope at zero substrate is not Vmax/K, so it has no such ratio."""
        return (*self.fitted, "vmax_over_km") if "km" in self.constants else self.fitted

    def curve(
        self, values: Mapping[str, Floats | float], substrate: Floats, inhibitor: Floats | float
    ) -> Floats:
        """The rates, in the user's units. An inhibition constant may be infinite."""
        held = [1 / values[n] if n in INHIBITION_CONSTANTS else values[n] for n in self.constants]
        levels = np.where(substrate > 0, substrate, 1.0)
        divisor, _ = self.terms(levels, np.asarray(inhibitor), np.array(held))
        return np.where(substrate > 0, 1 / divisor, 0) * values["vmax"]


MICHAELIS_MENTEN = Model(
    "michaelis-menten",
    "the Michaelis-Menten equation",
    "Vmax S / (Km + S)",
    ("km",),
    _michaelis_menten,
)
HILL = Model(
    "hill", "the Hill equation", "Vmax S^h / (K^h + S^h)", ("k_half", "hill"), _hill, least_levels=5
)
SUBSTRATE_INHIBITION = Model(
    "substrate-inhibition",
    "substrate inhibition",
    "Vmax S / (Km + S + S²/Ki)",
    ("km", "ki"),
    _substrate_inhibition,
    least_levels=5,
)
_INHIBITION: tuple[
    tuple[ModelName, str, tuple[str, ...], Callable[[Floats, Floats, Floats], Terms]], ...
] = (
    ("competitive", "Km (1 + I/Ki) + S", ("km", "ki"), _competitive),
    ("uncompetitive", "Km + S (1 + I/Ki)", ("km", "ki"), _uncompetitive),
    ("noncompetitive", "(Km + S) (1 + I/Ki)", ("km", "ki"), _noncompetitive),
    ("mixed", "Km (1 + I/Kic) + S (1 + I/Kiu)", ("km", "kic", "kiu"), _mixed),
)
MODELS: dict[str, Model] = {
    model.name: model for model in (MICHAELIS_MENTEN, HILL, SUBSTRATE_INHIBITION)
} | {
    name: Model(name, f"{name} inhibition", f"Vmax S / ({divisor})", constants, terms, True)
    for name, divisor, constants, terms in _INHIBITION
}
