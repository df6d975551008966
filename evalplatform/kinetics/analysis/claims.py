"""What each series and each ratio claims, and what that rests on."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from evalplatform.claims.answers import Answer, Assumption, Claim, decide
from evalplatform.kinetics.analysis import calibration_error
from evalplatform.kinetics.analysis.findings import reason_of, supported_parameters
from evalplatform.kinetics.analysis.models import INHIBITION_CONSTANTS, KCAT_FROM, Model

Row = Mapping[str, Any]
UNBOUNDED = "Its interval is open on both sides."
_WHY_UNDEFINED = {
    "no-estimate": "These rates give no estimate of it.",
    "zero-residual": "The rates have no scatter, so there is no interval.",
    "one-replicate": "One independent replicate gives no interval.",
    None: UNBOUNDED,
}
_AT_INFINITY = "The best fit has no such inhibition, so the constant has at most a lower bound."
_ONE_SIDED = "The rates bound it on one side only."
_TESTED = Assumption("shape_fits", True, "No test speaks against the curve's shape or its noise.")
_SIMULATION = {
    True: Assumption("coverage_gate", True, "The interval held its level in simulation."),
    False: Assumption("coverage_gate", None, "Simulation has not confirmed the level."),
    None: Assumption("coverage_gate", None, "The level was not tested by simulation."),
}


class _Findings:
    """`mm_diagnostics`, as what each parameter of each series rests on."""

    def __init__(self, diagnostics: pl.DataFrame) -> None:
        self._rows: dict[str, list[Row]] = {}
        for row in diagnostics.iter_rows(named=True):
            self._rows.setdefault(row["series"], []).append(row)

    def of(self, series: str, parameter: str) -> Iterator[Assumption]:
        parameter = KCAT_FROM.get(parameter, parameter)
        for row in self._rows.get(series, ()):
            is_spared = parameter in (row["spared"] or "").split("|")
            if is_spared and row["holds"] is None:
                continue
            yield Assumption(row["check"], None if is_spared else row["holds"], reason_of(row))


def _claim(row: Row, level: float, rests_on: Sequence[Assumption]) -> Claim:
    estimate = row["ratio" if "ratio" in row else "estimate"]
    why_undefined = _WHY_UNDEFINED[row["interval_reason"]]
    if estimate is None and (row["low"] is None) != (row["high"] is None):
        at_infinity = row["parameter"] in INHIBITION_CONSTANTS and row["high"] is None
        why_undefined = _AT_INFINITY if at_infinity else _ONE_SIDED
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
        why_undefined=why_undefined,
    )


def _calibrations(wells: pl.DataFrame) -> dict[str, set[float | None]]:
    """The slopes by which each series' signal was turned into a concentration."""
    slopes = wells.drop_nulls("rate").group_by("series").agg("signal_per_um")
    return {series: set(own) for series, own in slopes.iter_rows()}


def answers(
    intervals: pl.DataFrame,
    comparisons: pl.DataFrame,
    coverage: pl.DataFrame,
    diagnostics: pl.DataFrame,
    wells: pl.DataFrame,
    laws: Mapping[str, Model],
    level: float,
) -> Iterator[Answer]:
    """Each parameter of each series as a whole, and then each ratio."""
    simulated, findings = supported_parameters(coverage), _Findings(diagnostics)
    is_fitted = pl.col("interval_reason").ne_missing("fixed")
    for row in intervals.filter(pl.col("replicate").is_null(), is_fitted).iter_rows(named=True):
        name, parameter = row["series"], row["parameter"]
        tested = list(findings.of(name, parameter)) or [_TESTED]
        level_holds = _SIMULATION[simulated.get((name, laws[name].profiled_as(parameter)))]
        yield decide(_claim(row, level, [*tested, level_holds]))
    calibrations = _calibrations(wells)
    for row in comparisons.iter_rows(named=True):
        pair = (row["series"], row["reference"])
        # The error of a slope that both series share cancels in their ratio.
        shares_a_slope = len({slope for name in pair for slope in calibrations.get(name, ())}) == 1
        against = [
            replace(each, reason=f"For {name}: {each.reason}")
            for name in pair
            for each in findings.of(name, row["parameter"])
            if not (shares_a_slope and each.check == calibration_error.CHECK)
        ]
        yield decide(_claim(row, level, [*against, _SIMULATION[None]]))
