"""Finding stored files that can't be read, so that each stays its own study's problem."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from evalplatform.errors import quote_list
from evalplatform.inputs.fingerprint import file_sha256
from evalplatform.warehouse.records import Ledger, StoredTables
from evalplatform.warehouse.store import StudyStore

_MAGIC = b"PAR1"
QUICKLY_HASHED_BYTES = 2**20


@dataclass(frozen=True)
class Damage:
    """A row of `damaged_files`."""

    file: str
    table_name: str | None
    run_id: str | None
    is_published: bool


def _decodes(path: Path) -> bool:
    import polars as pl

    try:
        rows = pl.scan_parquet(path, glob=False, hive_partitioning=False)
        rows.select(pl.all().hash().max()).collect(engine="streaming")
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        return False
    return True


def is_readable(path: Path, sha256: str | None, *, thorough: bool = False) -> bool:
    """Of a large file, only the ends are looked at unless `thorough`.

    One that was altered but still reads is not damaged: the comparison shows what moved in it.
    """
    try:
        with path.open("rb") as stream:
            start, size_bytes = stream.read(4), stream.seek(-4, os.SEEK_END) + 4
            if start != _MAGIC or stream.read() != _MAGIC:
                return False
        if not thorough and (sha256 is None or size_bytes > QUICKLY_HASHED_BYTES):
            return True
        return file_sha256(path) == sha256 or _decodes(path)
    except OSError:
        return False


def unreadable(store: StudyStore, tables: StoredTables, *, thorough: bool = False) -> set[str]:
    return {
        file["name"]
        for files in tables.values()
        for file in files
        if not is_readable(store.files / file["name"], file["sha256"], thorough=thorough)
    }


def _stored_runs(ledger: Ledger) -> Iterator[tuple[str, StoredTables, bool]]:
    for run in ledger["kept"]:
        yield run["run_id"], run["tables"], run is ledger["kept"][-1]
    for attempt in ledger["attempts"]:
        if file := attempt["differences"]:
            yield attempt["run_id"], {"oracle_drift": [file]}, False


def find_damage(store: StudyStore, ledger: Ledger, *, thorough: bool = False) -> list[Damage]:
    runs = list(_stored_runs(ledger))
    each_once = {f["name"]: [f] for _, tables, _ in runs for fs in tables.values() for f in fs}
    lost = unreadable(store, each_once, thorough=thorough)
    found = [
        Damage(file["name"], table, run_id, is_published)
        for run_id, tables, is_published in runs
        for table, files in tables.items()
        for file in files
        if file["name"] in lost
    ]
    manifest = ledger["manifest"]
    if (
        manifest
        and not (store.files / (page := f"{manifest['report_folder']}/index.html")).exists()
    ):
        found.append(Damage(page, None, manifest["run_id"], is_published=True))
    if ledger.get("is_lost"):
        found.append(Damage(store.ledger_path.name, None, None, is_published=True))
    return found


def describe(study: str | None, damage: Iterable[Damage]) -> str:
    """What is damaged in one study, or in the rebuilds' records, and what to do."""
    found = list(damage)
    place = "warehouse/oracles" if study is None else f"warehouse/studies/{study}"
    names = quote_list(dict.fromkeys(each.file for each in found), 3)
    effect = "Their rows are left out of history until the files are restored from a backup."
    if any(each.is_published for each in found):
        effect = "Its results are incomplete until `evalplatform run` recomputes them."
    return f"Missing or damaged in {place}: {names}. {effect}"
