"""Writing a table's rows as Parquet files that are never changed afterwards."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

import polars as pl

from evalplatform.inputs.fingerprint import file_sha256
from evalplatform.pipeline.atomic import replacing
from evalplatform.pipeline.schema import STUDY, Table


class StoredFile(TypedDict):
    name: str
    rows: int
    columns: list[str]
    sha256: str


@dataclass(frozen=True)
class TableWriter:
    """Writes one table of one study. It pickles, so that workers can each write their part."""

    table: Table
    study: str
    folder: Path
    keep: tuple[str, ...] = ()
    is_hurried: bool = False
    """For millions of rows: a quicker compression at twice the size, and a declared column that
    the rows lack is left out of the file. It reads as null. Text may be given as an Enum, which is
    written in a third of the time and reads as text."""

    def write(self, rows: pl.DataFrame | pl.LazyFrame) -> StoredFile:
        """Store the declared columns, and kept ones. NaN becomes null: undefined is null."""
        schema = self.table.polars_schema
        kept = self.keep if self.table.keeps_columns else ()
        given = rows.collect_schema()
        present, study = given.names(), pl.lit(self.study)
        if self.is_hurried:
            schema = pl.Schema(
                {n: given[n] if given.get(n) == pl.Enum else schema[n] for n in schema}
            )
            study = pl.lit(self.study, pl.Enum([self.study]))
        declared = [
            pl.col(name).cast(kind).fill_nan(None) if kind.is_float() else pl.col(name).cast(kind)
            for name, kind in schema.items()
            if name in present or not self.is_hurried
        ]
        # By position: pl.col would read a user's "^x$" or "*" as a pattern.
        extra = [pl.nth(present.index(name)).cast(pl.String) for name in kept if name in present]
        frame = rows.lazy().select(*declared, *extra).with_columns(study=study)
        path = self.folder / f"{self.table.name}-{uuid.uuid4().hex}.parquet"
        with replacing(path) as temporary:
            if self.is_hurried:
                frame.sink_parquet(temporary, compression="snappy")
            else:
                frame.sink_parquet(temporary, compression="zstd", compression_level=1)
        return StoredFile(
            name=path.name,
            rows=_scan(path).select(pl.len()).collect().item(),
            columns=frame.collect_schema().names(),
            sha256=file_sha256(path),
        )


def _scan(path: Path) -> pl.LazyFrame:
    return pl.scan_parquet(path, glob=False, hive_partitioning=False)


def scan_stored(table: Table, folder: Path, files: Sequence[StoredFile]) -> pl.LazyFrame:
    """A table's stored rows, in order, without `study`. A column that is newer than they are is
    null."""
    if not files:
        return table.frame([]).lazy()
    parts = [_scan(folder / file["name"]).drop(STUDY.name) for file in files]
    if table.bulk:
        parts = [part.cast({pl.selectors.enum(): pl.String}) for part in parts]
    rows, schema = pl.concat(parts, how="diagonal"), table.polars_schema
    stored = list(dict.fromkeys(name for file in files for name in file["columns"]))
    stored.remove(STUDY.name)
    if stored[: len(schema)] == schema.names():
        return rows
    declared = [
        (pl.col(name) if name in stored else pl.lit(None)).cast(kind, strict=False).alias(name)
        for name, kind in schema.items()
    ]
    return rows.select(*declared, *(pl.nth(i) for i, n in enumerate(stored) if n not in schema))
