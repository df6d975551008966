"""Reading the warehouse: a query, or an export of all of it."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from evalplatform.errors import InputError
from evalplatform.failures import explain_failure
from evalplatform.pipeline.atomic import replacing
from evalplatform.warehouse import upkeep
from evalplatform.warehouse.sql_text import FILE_CONFIG, OFFLINE_CONFIG, identifier, literal
from evalplatform.workspace import Workspace

_READING_STATEMENTS = (duckdb.StatementType.SELECT, duckdb.StatementType.EXPLAIN)


def _open_catalog(workspace: Workspace) -> duckdb.DuckDBPyConnection:
    return duckdb.connect(workspace.database.resolve(), read_only=True, config=OFFLINE_CONFIG)


def connect(workspace: Workspace) -> duckdb.DuckDBPyConnection:
    """A read-only connection to the present catalog."""
    if not upkeep.check_format(workspace):
        raise InputError(
            str(workspace.root),
            "this workspace has no results yet",
            "Run `evalplatform run` first, or name another with --workspace.",
        )
    try:
        upkeep.refresh(workspace)
    except (InputError, OSError) as error:
        if not workspace.database.exists():
            raise
        # On a full or read-only disk, the last catalog is still whole.
        logging.getLogger(__name__).warning("Showing earlier results. %s", explain_failure(error))
    try:
        return _open_catalog(workspace)
    except (duckdb.IOException, duckdb.ConnectionException):
        # An analyst holds it for writing. They keep that file, and everyone else gets a new one.
        upkeep.refresh(workspace, force=True)
        return _open_catalog(workspace)


@contextmanager
def query(workspace: Workspace, sql: str) -> Iterator[duckdb.DuckDBPyConnection]:
    """Run one statement that only reads, and yield its cursor."""
    with connect(workspace) as db:
        try:
            statements = db.extract_statements(sql)
            # A read-only connection would still let COPY and ATTACH write other files.
            if len(statements) != 1 or not _only_reads(db, statements[0]):
                raise InputError(
                    "query",
                    "it must be one statement that only reads",
                    "For a copy that you can change, use `evalplatform export`.",
                )
            yield db.execute(sql)
        except duckdb.Error as error:
            fix = "`SHOW TABLES` lists the tables, and `DESCRIBE name` a table's columns."
            raise InputError("query", str(error).split("\n\n")[0].strip(), fix) from error


def _only_reads(db: duckdb.DuckDBPyConnection, statement: duckdb.Statement) -> bool:
    if statement.type != duckdb.StatementType.EXPLAIN:
        return statement.type in _READING_STATEMENTS
    # EXPLAIN ANALYZE runs its statement, whatever that is.
    words = statement.query.split(None, 2)
    inner = words[2] if words[1].lower() in ("analyze", "analyse") else " ".join(words[1:])
    return db.extract_statements(inner)[0].type == duckdb.StatementType.SELECT


def export(workspace: Workspace, target: Path) -> int:
    """Copy every table and view, as tables, into a file that needs no other. Returns how many."""
    with connect(workspace) as source:
        (catalog,) = source.sql(
            "SELECT path FROM duckdb_databases() WHERE NOT internal"
        ).fetchall()[0]
        relations = source.sql(
            "SELECT schema_name, table_name, comment FROM duckdb_tables() UNION ALL "
            "SELECT schema_name, view_name, comment FROM duckdb_views() WHERE NOT internal"
        ).fetchall()
        comments = source.sql(
            "SELECT schema_name, table_name, column_name, comment FROM duckdb_columns() "
            "WHERE NOT internal AND comment IS NOT NULL"
        ).fetchall()
    with replacing(target) as temporary, duckdb.connect(config=FILE_CONFIG) as db:
        db.execute(f"ATTACH {literal(catalog)} AS source (READ_ONLY)")
        db.execute(f"ATTACH {literal(str(temporary))} AS target (TYPE duckdb)")
        db.execute("USE source; CREATE SCHEMA target.history")
        for schema, table, comment in relations:
            name = f"{identifier(schema)}.{identifier(table)}"
            db.execute(f"CREATE TABLE target.{name} AS FROM source.{name}")
            db.execute(f"COMMENT ON TABLE target.{name} IS {literal(comment or '')}")
        for *column, comment in comments:
            name = ".".join(map(identifier, column))
            db.execute(f"COMMENT ON COLUMN target.{name} IS {literal(comment)}")
        db.execute("CHECKPOINT target")
    return len(relations)
