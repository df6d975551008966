"""Finding the author's folders in a bundle's files, where the data itself has put them."""

import mmap
from pathlib import Path

import polars as pl

from evalplatform.reports.user_names import user_names
from evalplatform.warehouse.damage import is_readable
from evalplatform.warehouse.privacy import MAY_HOLD_FOLDER, Redaction


def _table_names_author(path: Path, redact: Redaction) -> bool:
    rows = pl.scan_parquet(path, glob=False, hive_partitioning=False)
    texts = pl.selectors.string()
    suspects = rows.select(texts.filter(texts.str.contains(MAY_HOLD_FOLDER)).unique().implode())
    return any(redact(text) != text for column in suspects.collect() for text in column[0])


def names_author(path: Path, redact: Redaction) -> bool:
    """A compressed input is not searched."""
    if is_readable(path, None):  # as Parquet
        return _table_names_author(path, redact)
    if not path.stat().st_size or path.suffix in (".html", ".svg"):  # a report is redacted
        return False
    private = [
        *redact.folders,
        *(f"{mark}{name}{mark}" for name in user_names() for mark in ("/", "__")),
    ]
    with path.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as raw:
        places = (raw.find(text.encode()) for text in private)
        around = (raw[max(0, place - 200) : place + 400] for place in places if place >= 0)
        texts = [piece.decode(errors="replace") for piece in around]
    return any(redact(text) != text for text in texts)
