"""Table schemas. Each is declared once, and feeds DuckDB, Dagster and the docs."""

from dataclasses import dataclass
from typing import Literal

import polars as pl

SqlType = Literal["VARCHAR", "BIGINT", "UBIGINT", "DOUBLE", "BOOLEAN", "TIMESTAMP"]
POLARS_TYPES: dict[SqlType, pl.DataType] = {
    "VARCHAR": pl.String(),
    "BIGINT": pl.Int64(),
    "UBIGINT": pl.UInt64(),
    "DOUBLE": pl.Float64(),
    "BOOLEAN": pl.Boolean(),
    "TIMESTAMP": pl.Datetime("us"),
}


@dataclass(frozen=True)
class Tolerance:
    """A class of fields: they agree if |new - old| <= limit * max(|old|, scale)."""

    name: str
    limit: float
    scale: float = 0.0
    scale_column: str | None = None
    """A column of the same row whose size serves as the scale too, for values near zero."""
    exception: "tuple[str, Tolerance] | None" = None
    """A Boolean column that marks ill-conditioned rows, and the class that holds for those."""


EXACT = Tolerance("exact", 0.0)
UNIT_SCALE = Tolerance("unit-scale", 1e-9, scale=1.0)
"""For shares, probabilities and other floats of the order of one."""
RELATIVE = Tolerance("relative", 1e-9)


@dataclass(frozen=True)
class Column:
    name: str
    type: SqlType
    description: str
    tolerance: Tolerance = EXACT
    prose: bool = False
    """It holds sentences, which a release may reword, so it is never compared."""


STUDY = Column("study", "VARCHAR", "The study's folder name.")


@dataclass(frozen=True)
class Table:
    """A table of the warehouse. `study` is added to it; row order must be deterministic."""

    name: str
    description: str
    columns: tuple[Column, ...]
    key: tuple[str, ...] = ()
    """The columns that tell the reader which row is meant."""
    bulk: bool = False
    """It grows with the input, so the catalog holds a view over its files, not a copy."""
    keeps_columns: bool = False
    """It carries the user's `columns.keep` too, as text."""
    shared: bool = False
    """Several kinds write it, so each one's asset has the kind's name in front."""

    @property
    def polars_schema(self) -> pl.Schema:
        return pl.Schema({column.name: POLARS_TYPES[column.type] for column in self.columns})

    def frame(self, rows: list[dict[str, object]]) -> pl.DataFrame:
        """Rows as a frame of this schema. A key that a row lacks is null."""
        schema = self.polars_schema
        if unknown := {key for row in rows for key in row} - schema.keys():
            raise KeyError(f"{self.name} has no columns {sorted(unknown)}")
        return pl.DataFrame(rows, schema=schema)


@dataclass(frozen=True)
class View:
    """A query over a kind's tables. It selects `study`, then `columns`."""

    name: str
    description: str
    columns: tuple[Column, ...]
    sql: str
