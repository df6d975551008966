"""What each series and each ratio claims, and what that rests on."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from evalplatform.claims.answers import Answer, Assumption, Claim, decide
from evalplatform.kinetics.analysis.findings import supported_parameters
from evalplatform.kinetics.analysis.models import PROFILED_AS

Row = Mapping[str, Any]
UNBOUNDED = "Its interval is open on both sides."
_WHY_UNDEFINED = {
    "no-estimate": "These rates give no estimate of it.",
    "zero-residual": "The rates have no scatter, so there is no interval.",
    "one-replicate": "One independent replicate gives no interval.",
    None: UNBOUNDED,
}
_AT_INFINITY = "The best fit has no such inhibition, so the constant has at most a lower bound."
_TESTED = Assumption("shape_fits", True, "No test speaks against the curve's shape or its noise.")
_SIMULATION = {
    True: Assumption("coverage_gate", True, "The interval held its level in simulation."),
    False: Assumption("coverage_gate", None, "Simulation has not confirmed the level."),
    None: Assumption("coverage_gate", None, "The level was not tested by simulation."),
}


def _assumptions(diagnostics: pl.DataFrame) -> dict[str, list[Assumption]]:
    found: dict[str, list[Assumption]] = {}
    for row in diagnostics.iter_rows(named=True):
        own, reason = found.setdefault(row["series"], []), row["reason"]
        if row["replicate"] is not None:
            reason = f"In replicate {row['replicate']}: {reason}"
        if row["check"] == "curve_fits" and any(each.holds is False for each in own):
            reason = ""  # its cause has been named, with a better remedy
        own.append(Assumption(row["check"], row["holds"], reason))
    return found


def _claim(row: Row, level: float, rests_on: Sequence[Assumption]) -> Claim:
    estimate = row["ratio" if "ratio" in row else "estimate"]
    at_infinity = estimate is None and row["interval_reason"] is None
    return Claim(
        subject=row["series"],
        versus=row.get("reference"),
        quantity=row["parameter"],
        estimate=estimate,
        low=row["low"],
        high=row["high"],
        method=row["method"],
        level=level,
        rests_on=rests_on,
        why_undefined=_AT_INFINITY if at_infinity else _WHY_UNDEFINED[row["interval_reason"]],
    )


def answers(
    intervals: pl.DataFrame,
    comparisons: pl.DataFrame,
    coverage: pl.DataFrame,
    diagnostics: pl.DataFrame,
    level: float,
) -> Iterator[Answer]:
    """Each parameter of each series as a whole, and then each ratio."""
    simulated, assumptions = supported_parameters(coverage), _assumptions(diagnostics)
    for row in intervals.filter(pl.col("replicate").is_null()).iter_rows(named=True):
        name, parameter = row["series"], PROFILED_AS.get(row["parameter"], row["parameter"])
        level_holds = _SIMULATION[simulated.get((name, parameter))]
        yield decide(_claim(row, level, [*assumptions.get(name, [_TESTED]), level_holds]))
    for row in comparisons.iter_rows(named=True):
        against = [
            replace(each, reason=each.reason and f"For {name}: {each.reason}")
            for name in (row["series"], row["reference"])
            for each in assumptions.get(name, ())
        ]
        yield decide(_claim(row, level, [*against, _SIMULATION[None]]))
