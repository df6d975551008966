"""What the checks and the report both read from the tables."""

import polars as pl

from evalplatform.stats.multiplicity import adjust_p

MISFIT_P = 0.01


def single_fits(fits: pl.DataFrame) -> pl.DataFrame:
    """The rows that stand for one curve each: all but the means over independent replicates."""
    has_replicates = pl.col("replicate").is_not_null().any().over("series")
    return fits.filter(pl.col("replicate").is_not_null() | ~has_replicates)


def misfits(fits: pl.DataFrame) -> pl.DataFrame:
    """The fits with lack of fit, after Holm's adjustment for the number that were tested."""
    tested = fits.drop_nulls("lack_of_fit_p")
    adjusted = pl.Series(adjust_p(tested["lack_of_fit_p"].to_list(), "holm"), dtype=pl.Float64)
    return tested.filter(adjusted < MISFIT_P)


def supported(coverage: pl.DataFrame) -> dict[str, bool]:
    """For each simulated design: did every parameter earn the word "approximate"?"""
    verdicts = coverage.group_by("design", maintain_order=True).agg(pl.col("level_supported").all())
    return dict(verdicts.iter_rows())
