"""What the checks and the report both read from the tables."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from evalplatform.kinetics.analysis.models import INHIBITION_CONSTANTS, KCAT_FROM, PLATEAUS, Model
from evalplatform.kinetics.settings import KineticsSettings

_OF_THE_CURVE = ~pl.col("parameter").is_in([*INHIBITION_CONSTANTS, *PLATEAUS, "hill"])


def reason_of(finding: Mapping[str, Any]) -> str:
    """A row of `mm_diagnostics`, as it is told of the whole series."""
    replicate, reason = finding["replicate"], str(finding["reason"])
    return reason if replicate is None else f"In replicate {replicate}: {reason}"


def series_caution(
    intervals: pl.DataFrame, check: str, cause: str, reason: str, of: Sequence[Mapping[str, Any]]
) -> dict[str, Any]:
    """A row of `mm_diagnostics`. It spares all of a series' `intervals` but those it is `of`."""
    doubted = {row["parameter"] for row in of}
    spared = [name for name in intervals["parameter"] if KCAT_FROM.get(name, name) not in doubted]
    return {
        "series": intervals["series"][0],
        "check": check,
        "cause": cause,
        "reason": reason,
        "spared": "|".join(spared) or None,
    }


def single_fits(fits: pl.DataFrame) -> pl.DataFrame:
    """The rows that stand for one curve each: all but the means over independent replicates."""
    has_replicates = pl.col("replicate").is_not_null().any().over("series")
    return fits.filter(pl.col("replicate").is_not_null() | ~has_replicates)


def laws_by_series(intervals: pl.DataFrame, settings: KineticsSettings) -> dict[str, Model]:
    varies_substrate = "ki_apparent" not in intervals["parameter"]
    shared = settings.law_of(None, varies_substrate=varies_substrate)
    return {
        name: settings.law_of(name, varies_substrate=varies_substrate)
        if name in settings.series
        else shared
        for name in intervals["series"].unique()
    }


def supported(coverage: pl.DataFrame) -> dict[str, bool]:
    """For each simulated design: did every parameter's interval hold its level?"""
    verdicts = coverage.group_by("design", maintain_order=True).agg(pl.col("level_supported").all())
    return dict(verdicts.iter_rows())


def supported_parameters(coverage: pl.DataFrame) -> dict[tuple[str, str], bool]:
    """For each simulated series and parameter: did its interval hold its level?

    Vmax, Km and their ratio pass together, and a further constant only along with them. An
    inhibition that is too weak to bound takes nothing from the others.
    """
    own = pl.col("level_supported")
    rows = coverage.filter(pl.col("replicate").is_null(), origin="fitted").select(
        "series", "parameter", own & (own | ~_OF_THE_CURVE).all().over("series")
    )
    return {(series, parameter): holds for series, parameter, holds in rows.iter_rows()}
