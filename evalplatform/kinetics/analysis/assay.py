"""A study's rates, cut into what is fitted: series, or their independent replicates."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from evalplatform.kinetics.analysis.solver.batch import Floats, Plate

KEY = ("series", "replicate")


@dataclass(frozen=True)
class Assay:
    keys: pl.DataFrame
    """`series` and `replicate` of each fit, in the plate's order."""
    rows: pl.DataFrame
    """The rates, in the plate's order, which doesn't depend on that of the input."""
    plate: Plate

    @classmethod
    def of(cls, rows: pl.DataFrame, *, independent: bool) -> Self:
        """A row without a rate adds nothing but its series, which then has a fit to report."""
        by = list(KEY[: 1 + independent])
        rated = rows.drop_nulls("rate").sort(*by, "substrate", "rate", maintain_order=True)
        keys = rated.group_by(by, maintain_order=True).len()
        empty = rows.select("series").unique().join(keys, "series", "anti")
        keys = pl.concat([keys, empty], how="diagonal").sort(by)
        sizes = keys["len"].fill_null(0).to_numpy().astype(np.intp)
        if not independent:
            keys = keys.with_columns(replicate=pl.lit(None, pl.String))
        plate = Plate(sizes, rated["substrate"].to_numpy(), rated["rate"].to_numpy())
        return cls(keys.select(KEY), rated, plate)

    def positions(self) -> dict[tuple[str, str | None], int]:
        return {key: position for position, key in enumerate(self.keys.iter_rows())}

    def readings(self, position: int) -> tuple[Floats, Floats]:
        """One fit's substrate and rates."""
        part = self.plate.take(np.array([position]))
        return part.substrate, part.rate


def fit_name(series: str, replicate: str | None) -> str:
    return series if replicate is None else f"{series} / {replicate}"


def michaelis_menten(substrate: Floats, vmax: Floats | float, km: Floats | float) -> Floats:
    return vmax * (substrate / (km + substrate))
