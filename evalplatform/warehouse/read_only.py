"""Refusing a query that would write. A read-only connection guards only its own database."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import duckdb

from evalplatform.errors import InputError

# The types that a query can have; PIVOT is several statements in one. A type alone proves nothing.
_QUERIES = ("SELECT", "MULTI", "EXPLAIN")
# Operators, and table functions, that write files or run statements that no plan shows.
_WRITING_WORDS = {
    *("COPY", "EXPORT", "INSERT", "UPDATE", "DELETE", "INTO", "CREATE", "DROP", "ALTER", "ATTACH"),
    *("ENABLE", "CHECKPOINT", "EXECUTE", "REGISTER", "DEREGISTER", "DESTROY", "LOAD", "INSTALL"),
}


def _refusal(cause: str) -> InputError:
    fix = "To save a result, use --format csv. For a copy to change, use `evalplatform export`."
    return InputError("query", f"it must be one statement that only reads, but {cause}", fix)


def _one_query(db: duckdb.DuckDBPyConnection, sql: str) -> duckdb.Statement:
    statements = db.extract_statements(sql)
    if len(statements) != 1:
        raise _refusal(f"there are {len(statements)}")
    return statements[0]


def _behind_explain(sql: str) -> str:
    """The statement that an EXPLAIN names, and with ANALYZE runs; `sql` itself if there is none."""
    raw = sql.encode()  # DuckDB counts bytes
    tokens = [at for at, kind in duckdb.tokenize(sql) if kind != duckdb.token_type.comment]
    rests = [raw[at:].decode(errors="replace").upper() for at in tokens[:3]]
    if len(rests) < 2 or not rests[0].startswith("EXPLAIN"):
        return sql
    skipped = 2 if rests[1].startswith(("ANALYZE", "ANALYSE")) else 1
    if rests[1].startswith("(") and rests[-1].startswith(("ANALY", "FORMAT")):
        closing = (number for number, at in enumerate(tokens) if raw[at:].startswith(b")"))
        skipped = next(closing) + 1
    return raw[tokens[skipped] :].decode()


def _operators(nodes: list[dict[str, Any]]) -> Iterator[str]:
    for node in nodes:
        yield node["name"]
        yield from _operators(node["children"])


def refuse_writing(db: duckdb.DuckDBPyConnection, sql: str, parameters: Sequence[object]) -> None:
    """Ask DuckDB for the query's plan, which runs nothing, and look at what it would do."""
    statement = _one_query(db, _behind_explain(_one_query(db, sql).query))
    if statement.type.name not in _QUERIES:
        raise _refusal(f"it is a {statement.type.name} statement")
    for _, plan in db.execute(f"EXPLAIN (FORMAT json) {statement.query}", parameters).fetchall():
        for operator in _operators(json.loads(plan)):
            if _WRITING_WORDS & set(operator.split("_")):
                raise _refusal(f"its plan has the step {operator}")
