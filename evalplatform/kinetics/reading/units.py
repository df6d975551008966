"""Units of concentration and rate, as people write them."""

import re
import unicodedata
from dataclasses import dataclass

from evalplatform.inputs.headers import without_unit

MOLAR = {"M": 1.0, "mM": 1e-3, "µM": 1e-6, "nM": 1e-9, "pM": 1e-12}
SECONDS = {"s": 1.0, "min": 60.0, "h": 3600.0}
TIME_NAMES = {"s": "second", "min": "minute", "h": "hour"}
_PREFIXES = {"": "M", "m": "mM", "u": "µM", "μ": "µM", "n": "nM", "p": "pM"}
_CONCENTRATION = r"([muμnp]?)(?:m|mol ?/ ?l|mol[ ·⋅*.]?l\^?-1)"
_TIME = r"(s|secs?|seconds?|mins?|minutes?|h|hrs?|hours?)"
_RATE = rf"{_CONCENTRATION}(?:(?: ?/ ?| per ){_TIME}| ?[·⋅*.]? ?{_TIME}\^?-1)"


def _plain(text: str) -> str:
    """Lower case, with one mu, one minus and no superscripts. No assay is in megamolar."""
    return " ".join(unicodedata.normalize("NFKC", text).replace("−", "-").lower().split())


def concentration_unit(text: str) -> str | None:
    """`uM` or `μmol/L` as `µM`; None if it is no unit of concentration."""
    found = re.fullmatch(_CONCENTRATION, _plain(text))
    return found and _PREFIXES[found[1]]


def rate_unit(text: str) -> str | None:
    """`uM min⁻¹` as `µM/min`; None if it is no concentration per time."""
    found = re.fullmatch(_RATE, _plain(text))
    if found is None:
        return None
    time = next(name for name in SECONDS if name[0] == (found[2] or found[3])[0])
    return f"{_PREFIXES[found[1]]}/{time}"


def header_unit(header: str) -> str | None:
    """What stands in brackets at the end of a header."""
    return header[len(without_unit(header)) :].strip()[1:-1].strip() or None


@dataclass(frozen=True)
class Units:
    """A unit is the standard spelling of one that we know, any other label, or None."""

    substrate: str | None = None
    rate: str | None = None

    @property
    def time(self) -> str | None:
        """The rate's unit of time, if the rate is a concentration per time."""
        known = self.rate and rate_unit(self.rate)
        return known.partition("/")[2] if known else None

    def kcat_per_vmax(self, enzyme_value: float, enzyme_unit: str) -> float | None:
        """What Vmax is multiplied by to give turnovers per the rate's unit of time."""
        if self.rate is None or self.time is None:
            return None
        return MOLAR[self.rate.partition("/")[0]] / MOLAR[enzyme_unit] / enzyme_value

    def of(self, parameter: str) -> str | None:
        per_time = self.time and f"per {TIME_NAMES[self.time]}"
        both = self.substrate and self.rate
        return {
            "vmax": self.rate,
            "km": self.substrate,
            "vmax_over_km": both and f"{self.rate} per {self.substrate}",
            "kcat": per_time,
            "kcat_over_km": both and per_time and f"per {self.substrate} {per_time}",
        }[parameter]
