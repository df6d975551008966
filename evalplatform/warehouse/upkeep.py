"""Keeping the catalog and the reports in step with the studies' ledgers.

Every command calls `refresh`, so nothing heavy is imported unless there is work to do.
"""

import hashlib
import json
import shutil
import time
import uuid
from contextlib import suppress
from pathlib import Path

import evalplatform
from evalplatform.errors import InputError
from evalplatform.inputs.fingerprint import stamp
from evalplatform.inputs.studies import study_names
from evalplatform.pipeline.atomic import replacing
from evalplatform.warehouse.records import FORMAT_VERSION
from evalplatform.warehouse.store import StudyStore, locked, read_record, write_record
from evalplatform.workspace import Workspace

KEPT_CATALOGS = 3
"""A client that has just followed the link must still find the file."""


def check_format(workspace: Workspace) -> bool:
    """Whether there is a warehouse. One of a newer format is refused."""
    record = read_record(workspace.warehouse / "format.json")
    if record and record["format_version"] > FORMAT_VERSION:
        raise InputError(
            str(workspace.warehouse),
            f"it has format version {record['format_version']}, and this release of evalplatform "
            f"knows only up to {FORMAT_VERSION}",
            "Upgrade evalplatform. Nothing was changed.",
        )
    return record is not None


def ensure_format(workspace: Workspace) -> None:
    if not check_format(workspace):
        write_record(workspace.warehouse / "format.json", {"format_version": FORMAT_VERSION})


def rebuild_files(workspace: Workspace) -> list[Path]:
    """The stored `oracle_checks` of each kept rebuild, oldest first."""
    return sorted((workspace.warehouse / "oracles").glob("*.parquet"))


def _signature(workspace: Workspace) -> str:
    """Changes with whatever the catalog is built from, the workspace's own path included."""
    ledgers = [store.ledger_path for store in StudyStore.every(workspace)]
    stamps = [(str(path), stamp(path)) for path in ledgers if path.exists()]
    rebuilds = [path.name for path in rebuild_files(workspace)]
    material = [str(workspace.root), evalplatform.__version__, stamps, rebuilds]
    return hashlib.sha256(json.dumps(material).encode()).hexdigest()


def _is_fresh(workspace: Workspace) -> bool:
    built = read_record(workspace.warehouse / "catalog.json")
    return (
        built is not None
        and built["signature"] == _signature(workspace)
        and workspace.database.exists()
        and all((workspace.reports / page).exists() for page in built["pages"])
    )


def _swap(workspace: Workspace, catalog: Path) -> None:
    """Point `warehouse.duckdb` at the catalog. Clients of the old one keep their own file."""
    link = catalog.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        link.symlink_to(catalog.relative_to(workspace.warehouse))
    except (OSError, NotImplementedError):
        # A log left by an analyst's writes would be replayed into the new file, and break it.
        Path(f"{workspace.database}.wal").unlink(missing_ok=True)
        with replacing(workspace.database) as temporary:
            shutil.copyfile(catalog, temporary)
    else:
        link.replace(workspace.database)


def _remove_old_catalogs(folder: Path, current: Path) -> None:
    """Done before building, so that a nearly full disk has room for the next."""
    others = sorted(path for path in folder.glob("*.duckdb") if path != current)
    spared = KEPT_CATALOGS - 1 - (current.parent == folder)
    for old in (*others[:-spared], *folder.glob(".*")):
        with suppress(OSError):  # on Windows, a client may still hold it
            old.unlink()
            Path(f"{old}.wal").unlink(missing_ok=True)


def _build(workspace: Workspace) -> None:
    from evalplatform.warehouse.catalog import build_catalog
    from evalplatform.warehouse.site import publish_reports

    # Taken first: a commit that lands during the build must leave it looking out of date.
    signature = _signature(workspace)
    ledgers = {store.study: store.ledger() for store in StudyStore.every(workspace)}
    folder = workspace.warehouse / "catalogs"
    catalog = folder / f"catalog_{time.time_ns()}.duckdb"
    _remove_old_catalogs(folder, workspace.database.resolve())
    with replacing(catalog) as temporary:
        build_catalog(temporary, workspace, ledgers, rebuild_files(workspace))
    _swap(workspace, catalog)
    pages = publish_reports(workspace, ledgers)
    write_record(workspace.warehouse / "catalog.json", {"signature": signature, "pages": pages})


def refresh(workspace: Workspace, *, force: bool = False) -> None:
    """Mark killed runs as failed, and rebuild the catalog and reports if they are behind."""
    if not check_format(workspace):
        return
    for store in StudyStore.every(workspace):
        if store.running_path.exists():
            with locked(store.lock, wait=False) as is_dead:
                if is_dead:
                    store.bury_killed_run()
    if force or not _is_fresh(workspace):
        with locked(workspace.warehouse / "lock"):
            if force or not _is_fresh(workspace):
                _build(workspace)


def withdraw_removed(workspace: Workspace) -> list[str]:
    """Take studies that have left `data/` out of the tables and reports, and name them."""
    check_format(workspace)
    present, withdrawn = set(study_names(workspace)), []
    for store in StudyStore.every(workspace):
        if store.study not in present and not store.ledger()["removed"]:
            with locked(store.lock, wait=False) as is_idle:
                if is_idle:
                    store.mark_removed()
                    withdrawn.append(store.study)
    return withdrawn
