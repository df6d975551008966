"""A wide table with a column for each level of inhibitor, which is how Prism wants it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from evalplatform.kinetics.reading import plate_words as words
from evalplatform.kinetics.reading.units import MOLAR

_NONE = re.compile(r"0(?:[.,]0+)?|control|vehicle|dmso|none|no[ _]inhibitor", re.IGNORECASE)
_LEAD = re.compile(r"^(?:\+|\[?(?:i|inhibitor)\]?[ =:])[ =]*", re.IGNORECASE)


@dataclass(frozen=True)
class InhibitorHeaders:
    levels: Sequence[float]
    unit: str
    series: Sequence[str | None]


def inhibitor_headers(names: Sequence[str]) -> InhibitorHeaders | None:
    """None unless every name is a level, as `10 nM`, `WT 10 nM` and `no inhibitor` are."""
    parsed = {n: words.concentration(_LEAD.sub("", n)) for n in names if not _NONE.fullmatch(n)}
    stated = {name: own for name, own in parsed.items() if own}
    if not stated or len(stated) < len(parsed):
        return None
    series = {own[0] for own in stated.values()}
    # Among several series, a bare control could belong to any.
    if len(series) > 1 and (None in series or stated.keys() != set(names)):
        return None
    first, _, unit = next(iter(stated.values()))
    parts = [stated.get(name, (first, 0.0, unit)) for name in names]
    return InhibitorHeaders(
        [float(f"{value * MOLAR[own] / MOLAR[unit]:.12g}") for _, value, own in parts],
        unit,
        [name for name, _, _ in parts],
    )
