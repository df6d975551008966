"""The plan's contrasts one by one, their adjustment within families, and their verdicts."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

from evalplatform.advice import Setting
from evalplatform.errors import InputError, quote, suggest
from evalplatform.experiments.analysis.inference import COMPUTED, NOT_MEASURED
from evalplatform.experiments.analysis.scales import Scale
from evalplatform.experiments.settings import (
    DIFFERENCE,
    EVERY_OTHER,
    ExperimentSettings,
    Method,
    Role,
)
from evalplatform.stats.multiplicity import adjust_p

Row = dict[str, Any]


@dataclass(frozen=True)
class PlannedContrast:
    contrast: int
    outcome: str
    a: str
    b: str
    family: str
    role: Role
    method: Method
    estimand: str = DIFFERENCE
    margin: float | None = None


def find_condition(name: str, conditions: Sequence[str], key: str) -> str:
    if name in conditions:
        return name
    alike = [known for known in conditions if known.casefold() == name.strip().casefold()]
    if len(alike) != 1:
        cause = f"no run has the condition {quote(name)}"
        raise InputError(Setting(key), cause, suggest(name, conditions))
    return alike[0]


def _pairs(a: str, b: str, conditions: Sequence[str], key: str) -> list[tuple[str, str]]:
    if a == b == EVERY_OTHER:
        pairs = list(combinations(conditions, 2))
    else:
        firsts, seconds = (
            conditions
            if name == EVERY_OTHER
            else [find_condition(name, conditions, f"{key}.{end}")]
            for name, end in ((a, "a"), (b, "b"))
        )
        pairs = [(first, second) for first in firsts for second in seconds if first != second]
    if not pairs:
        cause = "there is no other condition to compare with"
        raise InputError(Setting(key), cause, "Add its runs, or remove the contrast.")
    return pairs


def expand_contrasts(
    settings: ExperimentSettings, conditions: Sequence[str] | None
) -> list[PlannedContrast]:
    """With `*` spelled out. `conditions` is None before there is data."""
    found: dict[tuple[str, str, str, str, Role, Method, str], float | None] = {}
    for number, contrast in enumerate(settings.contrasts, start=1):
        key, ends = f"contrasts[{number}]", (contrast.a, contrast.b)
        for a, b in [ends] if conditions is None else _pairs(*ends, conditions, key):
            family = contrast.family or contrast.role
            entry = (
                contrast.outcome,
                a,
                b,
                family,
                contrast.role,
                contrast.method,
                contrast.estimand,
            )
            if entry in found:
                cause = f"it repeats the contrast of {quote(a)} with {quote(b)} in its family"
                raise InputError(Setting(key), cause, "Remove one of them.")
            found[entry] = contrast.margin
    return [
        PlannedContrast(number, *entry, found[entry]) for number, entry in enumerate(found, start=1)
    ]


def verdict(row: Row, scale: Scale, alpha: float) -> str:
    if row["status"] == NOT_MEASURED:
        return "not_measured"
    if row["status"] != COMPUTED:
        return "inconclusive"
    low, high = row["low"], row["high"]
    if row["margin_low"] is not None and row["margin_low"] <= low and high <= row["margin_high"]:
        return "equivalent"
    if (
        (side := scale.side(low, high))
        and row["p_adjusted"] is not None
        and row["p_adjusted"] <= alpha
    ):
        return "better" if side == scale.good_sign else "worse"
    return "inconclusive"


def decide(rows: Sequence[Row], settings: ExperimentSettings) -> None:
    """Add each contrast's adjusted p and verdict. Roles never share a family."""
    families: dict[tuple[str, str], list[Row]] = {}
    for row in rows:
        families.setdefault((row["family"], row["role"]), []).append(row)
    for key, members in families.items():
        adjustment = settings.adjustment(*key)
        adjusted = adjust_p([row.get("p") for row in members], adjustment)
        for row, p in zip(members, adjusted, strict=True):
            row.update(p_adjusted=p, adjustment=adjustment, family_size=len(members))
            scale = Scale(settings.outcome(row["outcome"]), row["estimand"])
            row["verdict"] = verdict(row, scale, settings.alpha)
