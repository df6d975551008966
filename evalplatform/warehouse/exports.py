"""What an export holds: the published rows, without the author's folders and hosts."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import duckdb

from evalplatform.pipeline.atomic import replacing
from evalplatform.warehouse import tables
from evalplatform.warehouse.declared import declarations
from evalplatform.warehouse.freshness import is_current
from evalplatform.warehouse.privacy import MAY_HOLD_FOLDER, SOME_SCHEDULER, Redaction
from evalplatform.warehouse.sql_text import export_config, identifier, literal, literals
from evalplatform.warehouse.store import StudyStore
from evalplatform.workspace import Workspace

Connection = duckdb.DuckDBPyConnection
Redactions = Callable[[str], Redaction]
"""By study."""
_BEHIND_RESULTS = "(study, run_id) IN (SELECT (study, run_id) FROM main.materialisations)"
_PUBLISHED_ROWS = {
    # Its old values, and a failed attempt's message, can tell of rows that were withdrawn.
    tables.ORACLE_DRIFT.name: "false",
    tables.RUNS.name: f"status = 'ok' AND {_BEHIND_RESULTS}",
    tables.KEPT_FOR_GOOD.name: _BEHIND_RESULTS,
    tables.DAMAGED_FILES.name: "is_published",
}
"""For the tables outside `history` that have rows about other runs too."""
_WITH_FAILURES = {table.name for table in (tables.STUDIES, tables.RUNS, tables.ORACLE_CHECKS)}


class ExportedTable(NamedTuple):
    schema: str
    name: str
    description: str
    query: str


def _redactions(db: Connection, workspace: Workspace, *, with_history: bool) -> Redactions:
    """Each study's is that of its report, so that both call a file by the same name."""
    patterns = {
        store.study: list(manifest["patterns"])
        for store in StudyStore.every(workspace)
        if (manifest := store.ledger()["manifest"])
    }
    if with_history:
        earlier = "SELECT DISTINCT study, file FROM history.input_files"
        for study, name in db.sql(
            f"{earlier} EXCEPT SELECT study, file FROM input_files"
        ).fetchall():
            patterns.setdefault(study, []).append(name)
    return cache(lambda study: Redaction.of_inputs(workspace, patterns.get(study, ())))


def _redacted(
    db: Connection, source: str, column: str, redactions: Redactions, *, is_failure: bool
) -> str:
    """An expression for the column. Only its few distinct paths pass through Python."""
    query = f"SELECT DISTINCT study, {column} {source} AND regexp_matches({column}, ?)"
    changes = {}
    for study, text in db.execute(query, [MAY_HOLD_FOLDER]).fetchall():
        redact = redactions(study)
        if (public := redact.message(text) if is_failure else redact(text)) != text:
            changes[text] = public
    if not changes:
        return column
    # A cast to an enum is a look-up that keeps the rows' order, as a join need not.
    place = f"enum_code(TRY_CAST({column} AS ENUM({literals(changes)})))::BIGINT + 1"
    return f"coalesce([{literals(changes.values())}][{place}], {column})"


def _query(db: Connection, schema: str, table: str, rows: str, redactions: Redactions) -> str:
    source = f"FROM {identifier(schema)}.{identifier(table)} WHERE {rows}"
    relation = db.sql(source)
    selected = []
    for name, kind in zip(relation.columns, relation.types, strict=True):
        value = column = identifier(name)
        if name == "scheduler" and "code_version" in relation.columns:
            value = f"CASE WHEN {column} IS NOT NULL THEN {literal(SOME_SCHEDULER)} END"
        elif str(kind) == "VARCHAR":
            is_failure = name == "message" and table in _WITH_FAILURES
            value = _redacted(db, source, column, redactions, is_failure=is_failure)
        selected.append(f"{value} AS {column}")
    return f"SELECT {', '.join(selected)} {source}"


def exported_tables(
    db: Connection, workspace: Workspace, studies: Sequence[str], *, with_history: bool
) -> list[ExportedTable]:
    """Every table and view, each with the query for its rows. With no study named, for all."""
    relations = db.sql(
        "SELECT schema_name, table_name, comment FROM duckdb_tables() UNION ALL "
        "SELECT schema_name, view_name, comment FROM duckdb_views() WHERE NOT internal"
    ).fetchall()
    redactions = _redactions(db, workspace, with_history=with_history)
    exported = []
    for schema, table, comment in relations:
        if schema != "main" and not with_history:
            continue
        rows = "true" if with_history else _PUBLISHED_ROWS.get(table, "true")
        if studies and table != tables.WAREHOUSE_FORMAT.name:
            rows += f" AND study IN ({literals(studies)})"
        query = _query(db, schema, table, rows, redactions)
        exported.append(ExportedTable(schema, table, comment or "", query))
    return exported


def outdated_studies(workspace: Workspace, studies: Sequence[str]) -> list[str]:
    """Their published results may hold rows that have left the input."""
    kinds = declarations(workspace)
    stores = (s for s in StudyStore.every(workspace) if not studies or s.study in studies)
    return [
        store.study
        for store in stores
        if (ledger := store.ledger())["manifest"]
        and not ledger["removed"]
        and not is_current(workspace, store, ledger, kinds)
    ]


def write_database(source: Connection, target: Path, exported: Sequence[ExportedTable]) -> None:
    """Views become tables, so that the file needs no other."""
    (catalog,) = source.sql("SELECT path FROM duckdb_databases() WHERE NOT internal").fetchall()[0]
    comments = source.sql(
        "SELECT schema_name, table_name, column_name, comment FROM duckdb_columns() "
        "WHERE NOT internal AND comment IS NOT NULL"
    ).fetchall()
    source.close()  # one process can't open the catalog under two configurations
    with replacing(target) as temporary, duckdb.connect(config=export_config()) as db:
        db.execute(f"ATTACH {literal(catalog)} AS source (READ_ONLY)")
        db.execute(f"ATTACH {literal(str(temporary))} AS target (TYPE duckdb)")
        db.execute("USE source")
        for schema, table, description, query in exported:
            name = f"target.{identifier(schema)}.{identifier(table)}"
            db.execute(f"CREATE SCHEMA IF NOT EXISTS target.{identifier(schema)}")
            db.execute(f"CREATE TABLE {name} AS {query}")
            db.execute(f"COMMENT ON TABLE {name} IS {literal(description)}")
        written = {(table.schema, table.name) for table in exported}
        for schema, table, column, comment in comments:
            if (schema, table) in written:
                name = ".".join(map(identifier, (schema, table, column)))
                db.execute(f"COMMENT ON COLUMN target.{name} IS {literal(comment)}")
        db.execute("CHECKPOINT target")
