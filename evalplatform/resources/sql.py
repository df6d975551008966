"""The resource for SQL over all studies."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import dagster as dg
import polars as pl

from evalplatform.warehouse import queries
from evalplatform.workspace import Workspace


class WarehouseResource(dg.ConfigurableResource[None]):
    """Read-only SQL over the published results of the workspace in `folder`."""

    folder: str

    def query(self, sql: str, parameters: Sequence[object] = ()) -> pl.DataFrame:
        """The rows of one statement that only reads. Each `?` in it takes a parameter."""
        with tempfile.TemporaryDirectory() as scratch:
            # Through Parquet, which keeps the types and needs no Arrow library.
            path = Path(scratch) / "rows.parquet"
            queries.query_to_parquet(Workspace.at(self.folder), sql, parameters, path)
            return pl.read_parquet(path.read_bytes())
