"""What the checks and the report both read from the tables."""

import polars as pl

from evalplatform.kinetics.analysis.models import INHIBITION_CONSTANTS

_OF_THE_CURVE = ~pl.col("parameter").is_in([*INHIBITION_CONSTANTS, "hill"])


def single_fits(fits: pl.DataFrame) -> pl.DataFrame:
    """The rows that stand for one curve each: all but the means over independent replicates."""
    has_replicates = pl.col("replicate").is_not_null().any().over("series")
    return fits.filter(pl.col("replicate").is_not_null() | ~has_replicates)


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
