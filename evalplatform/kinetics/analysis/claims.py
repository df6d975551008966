"""What each series and each ratio claims, and what that rests on."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import polars as pl

from evalplatform.kinetics.analysis.findings import misfits, supported
from evalplatform.pipeline.answers import Answer, Assumption, Claim, decide
from evalplatform.reports.wording import p_value

Row = Mapping[str, Any]
_WHY_UNDEFINED = {
    "no-estimate": "These rates give no estimate of it.",
    "zero-residual": "The rates have no scatter, so there is no interval.",
    "one-replicate": "One independent replicate gives no interval.",
    None: "Its interval is open on both sides.",
}
_SIMULATION = {
    True: Assumption("coverage_gate", True, "The interval held its level in simulation."),
    False: Assumption("coverage_gate", None, "Simulation has not confirmed the level."),
    None: Assumption("coverage_gate", None, "The level is nominal: it was not simulated."),
}


def curve_assumptions(fits: pl.DataFrame) -> dict[str, list[Assumption]]:
    """What the rates say against each series' curve."""
    found: dict[str, list[Assumption]] = {}
    for series, p in misfits(fits).select("series", "lack_of_fit_p").rows():
        reason = (
            f"The curve misses the level means by more than repeats differ (p = {p_value(p)}). "
            "Check the model, and that the repeats are independent."
        )
        found.setdefault(series, []).append(Assumption("curve_fits", False, reason))
    return found


def _claim(row: Row, level: float, rests_on: Sequence[Assumption]) -> Claim:
    return Claim(
        subject=row["series"],
        versus=row.get("reference"),
        quantity=row["parameter"],
        estimate=row["ratio" if "ratio" in row else "estimate"],
        low=row["low"],
        high=row["high"],
        method=row["method"],
        level=level,
        rests_on=rests_on,
        why_undefined=_WHY_UNDEFINED[row["interval_reason"]],
    )


def answers(
    intervals: pl.DataFrame,
    comparisons: pl.DataFrame,
    coverage: pl.DataFrame,
    assumptions: Mapping[str, Sequence[Assumption]],
    level: float,
) -> Iterator[Answer]:
    """Each parameter of each series as a whole, and then each ratio."""
    simulated = supported(coverage.filter(origin="fitted"))
    for row in intervals.filter(pl.col("replicate").is_null()).iter_rows(named=True):
        name = row["series"]
        yield decide(
            _claim(row, level, [*assumptions.get(name, ()), _SIMULATION[simulated.get(name)]])
        )
    for row in comparisons.iter_rows(named=True):
        against = [
            Assumption(each.check, each.holds, f"For {name}: {each.reason}")
            for name in (row["series"], row["reference"])
            for each in assumptions.get(name, ())
            if not each.holds
        ]
        yield decide(_claim(row, level, [*against, _SIMULATION[None]]))
