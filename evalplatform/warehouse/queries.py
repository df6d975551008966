"""Reading the warehouse: a connection, or one query."""

import atexit
import logging
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import duckdb

from evalplatform.errors import InputError
from evalplatform.failures import explain_failure
from evalplatform.reports.escaping import for_terminal
from evalplatform.warehouse import upkeep
from evalplatform.warehouse.format import check_format
from evalplatform.warehouse.read_only import refuse_writing
from evalplatform.warehouse.sql_text import (
    offline_config,
)
from evalplatform.workspace import Workspace


def _open_catalog(path: Path) -> duckdb.DuckDBPyConnection:
    # Locked, since a table function could turn on a log that DuckDB writes to any file.
    config = offline_config() | {"lock_configuration": True}
    return duckdb.connect(path.resolve(), read_only=True, config=config)


def _temporary_catalog(workspace: Workspace) -> Path:
    """Over the workspace's own files. It is deleted when the program ends."""
    folder = tempfile.mkdtemp(prefix="evalplatform-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    path = Path(folder) / "catalog.duckdb"
    _warn(upkeep.build_catalog_elsewhere(workspace, path).values())
    return path


def connect(workspace: Workspace) -> duckdb.DuckDBPyConnection:
    """A read-only connection to the present catalog."""
    if not check_format(workspace):
        raise InputError(
            str(workspace.root),
            "this workspace has no results yet",
            "Run `evalplatform run` first, or name another with --workspace.",
        )
    try:
        upkeep.refresh(workspace)
    except (InputError, OSError) as error:
        if not upkeep.is_own_catalog(workspace):
            return _open_catalog(_temporary_catalog(workspace))
        # On a full or read-only disk, the last catalog is still whole.
        logging.getLogger(__name__).warning("Showing earlier results. %s", explain_failure(error))
    try:
        return _open_catalog(workspace.database)
    except duckdb.Error:
        # It is damaged, or an analyst holds it for writing. Everyone else gets a new one.
        upkeep.refresh(workspace, force=True)
        return _open_catalog(workspace.database)


def _run(
    workspace: Workspace,
    sql: str,
    parameters: Sequence[object],
    action: Callable[[duckdb.DuckDBPyConnection], object],
) -> duckdb.DuckDBPyConnection:
    """An open connection on which `action` has run a query that only reads."""

    def once() -> duckdb.DuckDBPyConnection:
        with ExitStack() as stack:
            db = stack.enter_context(connect(workspace))
            refuse_writing(db, sql, parameters)
            action(db)
            stack.pop_all()
        return db

    try:
        db = once()
    except duckdb.Error as error:
        if not isinstance(error, duckdb.IOException) and "parquet" not in str(error).lower():
            raise
        upkeep.refresh(workspace, force=True)  # a file may have been damaged since it was built
        db = once()
    _warn(upkeep.known_damage(workspace).values())
    return db


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except duckdb.Error as error:
        fix = "`SHOW TABLES` lists the tables, and `DESCRIBE name` a table's columns."
        raise InputError("query", str(error).split("\n\n")[0].strip(), fix) from error


@contextmanager
def query(workspace: Workspace, sql: str) -> Iterator[duckdb.DuckDBPyConnection]:
    """Run one statement that only reads, and yield its cursor."""
    with _explained(), _run(workspace, sql, (), lambda db: db.execute(sql)) as cursor:
        yield cursor


def query_to_parquet(
    workspace: Workspace, sql: str, parameters: Sequence[object], target: Path
) -> None:
    def save(db: duckdb.DuckDBPyConnection) -> None:
        db.sql(sql, params=list(parameters) or None).write_parquet(str(target))

    with _explained():
        _run(workspace, sql, parameters, save).close()


def _warn(sentences: Iterable[str]) -> None:
    for sentence in sentences:
        logging.getLogger(__name__).warning("warning: %s", for_terminal(sentence))


def connect_to_read_all(workspace: Workspace) -> duckdb.DuckDBPyConnection:
    """After a look at every stored file, since damage in any would stop an export."""
    with suppress(InputError, OSError):  # `connect` says what is wrong
        upkeep.refresh(workspace, force=True)
    _warn(upkeep.known_damage(workspace).values())
    return connect(workspace)
