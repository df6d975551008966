"""Comparing two calculations field by field, under declared classes of tolerance."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from evalplatform.pipeline.schema import EXACT, Tolerance

ORACLE_SEED = 1
"""Behind the oracles' shuffles and random rows. Seeds that a fixture pins are part of it."""
_ABSENT = "(absent)"


@dataclass(frozen=True)
class OracleCheck:
    """A row of `oracle_checks`."""

    name: str
    passed: bool | None
    """None if it was not run, which is never the same as agreeing."""
    message: str = ""
    tolerance_class: str | None = None
    difference: float | None = None
    """The largest scaled difference in the class; infinite where values aren't both numbers."""
    tolerance: float | None = None
    location: str | None = None


@dataclass(frozen=True)
class OracleResult:
    checks: Sequence[OracleCheck]
    attachments: Mapping[str, str] = field(default_factory=dict)
    """Text files to save beside the oracle report, by file name."""


def _leaves(expected: Any, actual: Any, path: str) -> Iterator[tuple[str, Any, Any]]:
    if isinstance(expected, Mapping) and isinstance(actual, Mapping):
        for key in {**expected, **actual}:
            inner = f"{path}.{key}" if path else str(key)
            yield from _leaves(expected.get(key, _ABSENT), actual.get(key, _ABSENT), inner)
    elif isinstance(expected, list | tuple) and isinstance(actual, list | tuple):
        for index in range(max(len(expected), len(actual))):
            old, new = (
                side[index] if index < len(side) else _ABSENT for side in (expected, actual)
            )
            yield from _leaves(old, new, f"{path}[{index}]")
    else:
        yield path, expected, actual


def scaled_difference(expected: Any, actual: Any, scale: float) -> float:
    """|actual - expected| / max(|expected|, scale); infinite for unequal values of other types."""
    if isinstance(expected, bool) != isinstance(actual, bool):
        return math.inf
    if expected == actual:
        return 0.0
    if not all(isinstance(v, int | float) and math.isfinite(v) for v in (expected, actual)):
        return math.inf
    size = max(abs(expected), scale)
    return float(abs(actual - expected) / size) if size else math.inf


def compare_documents(
    name: str, expected: Any, actual: Any, rules: Sequence[tuple[str, Tolerance]] = ()
) -> list[OracleCheck]:
    """One check per tolerance class, with its largest scaled difference and where that is.

    Documents are nested dicts and lists. A field's path reads `cases[3].km`; the first rule
    whose pattern is found in it gives its class, and any other field must be exactly equal.
    """
    worst: dict[tuple[str, float], tuple[float, str, Any, Any]] = {}
    fields: dict[tuple[str, float], int] = {}
    for path, old, new in _leaves(expected, actual, ""):
        tolerance = next((rule for pattern, rule in rules if re.search(pattern, path)), EXACT)
        difference = scaled_difference(old, new, tolerance.scale)
        group = (tolerance.name, tolerance.limit)
        fields[group] = fields.get(group, 0) + 1
        if group not in worst or difference > worst[group][0]:
            worst[group] = (difference, path, old, new)
    if not worst:
        return [OracleCheck(name, passed=False, message="There was nothing to compare.")]
    return [
        OracleCheck(
            name,
            passed=difference <= limit,
            message=f"{fields[class_name, limit]:,} fields compared."
            + (f" Furthest apart: expected {old!r}, got {new!r}." if difference else ""),
            tolerance_class=class_name,
            difference=difference,
            tolerance=limit,
            location=path if difference else None,
        )
        for (class_name, limit), (difference, path, old, new) in worst.items()
    ]
