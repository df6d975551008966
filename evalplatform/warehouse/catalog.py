"""Building the DuckDB catalog from the studies' ledgers: all of it, or what some of them touch."""

import glob
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
import polars as pl

from evalplatform.pipeline.schema import POLARS_TYPES, STUDY, Column, Table, View
from evalplatform.warehouse import ledger_rows, tables
from evalplatform.warehouse.damage import Damage
from evalplatform.warehouse.declared import Declared
from evalplatform.warehouse.records import FORMAT_VERSION, Ledger, StoredTables, last_attempt
from evalplatform.warehouse.sql_text import catalog_config, identifier, literal
from evalplatform.workspace import Workspace

_Run = tuple[str, str, StoredTables]
"""A study, a run's id, and its tables."""


@dataclass(frozen=True)
class Contents:
    """What a catalog is built from."""

    ledgers: Mapping[str, Ledger]
    damage: Mapping[str | None, Sequence[Damage]]
    """By study; under None, that of the rebuilds' records."""
    rebuilds: Sequence[Path]
    kinds: Mapping[str, Declared]


@dataclass(frozen=True)
class _Part:
    """A Parquet file, and the run that it counts for. Runs that agree share a file."""

    path: str
    columns: tuple[str, ...]
    run_id: str


def _read(paths: Iterable[str], options: str = "") -> str:
    # A fixed list, never a glob: a glob would see files that are still being written.
    listed = ", ".join(literal(glob.escape(path)) for path in paths)
    return f"read_parquet([{listed}], hive_partitioning = false{options})"


def _select(columns: Sequence[Column], parts: Sequence[_Part], *, with_run_id: bool = False) -> str:
    """The declared columns first, then any that only some files have, such as kept ones."""
    typed = ", ".join(f"NULL::{column.type} AS {identifier(column.name)}" for column in columns)
    selects = [f"SELECT {typed} WHERE false"]
    alike: dict[tuple[str, ...], list[_Part]] = {}
    for part in parts:
        alike.setdefault(part.columns, []).append(part)
    for group in alike.values():
        paths = list(dict.fromkeys(part.path for part in group))
        if not with_run_id:
            selects.append(f"SELECT * FROM {_read(paths)}")
            continue
        # One text, since parsing thousands of literals would take longer than all the rest.
        runs = "\n".join(f"{part.path.rpartition('/')[2]} {part.run_id}" for part in group)
        file = identifier("(file)")  # a kept column may be named filename
        files = _read(paths, ", filename = '(file)'")
        selects.append(
            f"SELECT stored.* EXCLUDE ({file}), substr(runs.line, strpos(runs.line, ' ') + 1) AS "
            f"run_id FROM {files} AS stored JOIN (SELECT unnest(string_split({literal(runs)}, "
            f"chr(10))) AS line) AS runs ON parse_filename(stored.{file}) = "
            "split_part(runs.line, ' ', 1)"
        )
    return " UNION ALL BY NAME ".join(selects)


def _define(
    schema: str, table: Table | View, columns: Sequence[Column], select: str, *, view: bool
) -> list[str]:
    form, name = "VIEW" if view else "TABLE", f"{schema}.{identifier(table.name)}"
    return [
        f"CREATE OR REPLACE {form} {name} AS {select}",
        f"COMMENT ON {form} {name} IS {literal(table.description)}",
        *(
            f"COMMENT ON COLUMN {name}.{identifier(column.name)} IS {literal(column.description)}"
            for column in columns
            if schema == "main"
        ),
    ]


def _fields(declared: Mapping[str, Any]) -> dict[str, Any]:
    return {**declared, "columns": tuple(Column(*column) for column in declared["columns"])}


class _Statements:
    def __init__(
        self, workspace: Workspace, contents: Contents, only: Collection[str] | None, scratch: Path
    ) -> None:
        self._contents, self._only, self._scratch = contents, only, scratch
        self._studies = str(workspace.warehouse / "studies")
        self._lost = {each.file for found in contents.damage.values() for each in found}
        self._due = {s: own for s, own in contents.ledgers.items() if only is None or s in only}
        self._present = {study: own for study, own in self._due.items() if not own["removed"]}

    def _parts(self, table: Table, runs: Iterable[_Run]) -> list[_Part]:
        """A run's table is there whole, or not at all."""
        return [
            _Part(f"{self._studies}/{study}/files/{file['name']}", tuple(file["columns"]), run_id)
            for study, run_id, stored in runs
            if (files := stored.get(table.name)) and self._lost.isdisjoint(f["name"] for f in files)
            for file in files
        ]

    def _from_rows(self, table: Table, rows: Iterable[ledger_rows.Row]) -> list[_Part]:
        schema = {column.name: POLARS_TYPES[column.type] for column in (STUDY, *table.columns)}
        if not (listed := list(rows)):
            return []
        path = self._scratch / f"{len(list(self._scratch.iterdir()))}.parquet"
        pl.DataFrame(listed, schema=schema).write_parquet(path)
        return [_Part(str(path), tuple(schema), "")]

    def _table(self, schema: str, table: Table, parts: Sequence[_Part]) -> list[str]:
        """The table with these parts as its rows, or as the rows of the studies that are due."""
        columns = (STUDY, *table.columns)
        if self._only is None or table.bulk or table.keeps_columns:
            return _define(schema, table, columns, _select(columns, parts), view=table.bulk)
        name, studies = f"{schema}.{identifier(table.name)}", ", ".join(map(literal, self._only))
        filling = [f"INSERT INTO {name} BY NAME {_select(columns, parts)}"] if parts else []
        return [f"DELETE FROM {name} WHERE study IN ({studies})", *filling]

    def _history(self, table: Table, runs: Iterable[_Run]) -> list[str]:
        columns = (STUDY, tables.RUN_ID, *table.columns)
        select = _select(columns, self._parts(table, runs), with_run_id=True)
        return _define("history", table, columns, select, view=True)

    def results(self, table: Table) -> list[str]:
        every = self._contents.ledgers
        shown = every if table.bulk or table.keeps_columns else self._due
        last = [
            (study, run["run_id"], run["tables"])
            for study, ledger in shown.items()
            for run in ledger["kept"][-1:]
            if not ledger["removed"]
        ]
        kept = [(s, run["run_id"], run["tables"]) for s in every for run in every[s]["kept"]]
        parts = self._parts(table, last)
        if table is tables.CHECKS:
            parts += self._from_rows(table, ledger_rows.drift_check_rows(self._present))
        return self._table("main", table, parts) + self._history(table, kept)

    def kind(self, name: str, declared: Declared) -> Iterator[str]:
        kinds = {attempt["kind"] for own in self._due.values() for attempt in own["attempts"]}
        if self._only is not None and name not in kinds:
            return
        for table in declared["tables"]:
            yield from self.results(Table(**_fields(table)))
        for plain in declared["views"]:
            view = View(**_fields(plain))
            yield from _define("main", view, (STUDY, *view.columns), view.sql, view=True)

    def drift(self) -> list[str]:
        table = tables.ORACLE_DRIFT
        last: list[_Run] = []
        kept: list[_Run] = []
        for study, ledger in self._contents.ledgers.items():
            for attempt in ledger["attempts"]:
                if file := attempt["differences"]:
                    kept.append((study, attempt["run_id"], {table.name: [file]}))
                    if study in self._present and attempt is last_attempt(ledger):
                        last.append(kept[-1])
        return self._table("main", table, self._parts(table, last)) + self._history(table, kept)

    def records(self) -> Iterator[str]:
        present, every, damage = self._present, self._due, self._contents.damage
        contents: list[tuple[str, Table, Iterable[ledger_rows.Row]]] = [
            ("main", tables.STUDIES, ledger_rows.study_rows(present, damage)),
            ("main", tables.RUNS, ledger_rows.run_rows(present)),
            ("history", tables.RUNS, ledger_rows.run_rows(every)),
            ("main", tables.MATERIALISATIONS, ledger_rows.published_materialisations(present)),
            ("history", tables.MATERIALISATIONS, ledger_rows.all_materialisations(every)),
            ("main", tables.KEPT_FOR_GOOD, ledger_rows.kept_for_good_rows(every)),
            ("main", tables.DAMAGED_FILES, ledger_rows.damage_rows(every, damage)),
        ]
        for schema, table, rows in contents:
            yield from self._table(schema, table, self._from_rows(table, rows))

    def of_no_study(self) -> Iterator[str]:
        # Any row of a rebuild has its columns and its provenance.
        rebuilds = {
            path: pl.read_parquet(path.read_bytes(), n_rows=1).row(0, named=True)
            for path in self._contents.rebuilds
        }
        parts = [_Part(str(path), tuple(row), "") for path, row in rebuilds.items()]
        yield from self._table("main", tables.ORACLE_CHECKS, parts[-1:])
        yield from self._table("history", tables.ORACLE_CHECKS, parts)
        version = self._from_rows(tables.WAREHOUSE_FORMAT, [{"format_version": FORMAT_VERSION}])
        yield from self._table("main", tables.WAREHOUSE_FORMAT, version)
        own = {"study": None, "asset": tables.ORACLE_CHECKS.name}
        rebuilt = [row | own for row in rebuilds.values()]
        for schema, table, rows in (
            ("main", tables.MATERIALISATIONS, rebuilt[-1:]),
            ("history", tables.MATERIALISATIONS, rebuilt),
            ("main", tables.DAMAGED_FILES, ledger_rows.damage_rows([None], self._contents.damage)),
        ):
            for part in self._from_rows(table, rows):
                yield f"INSERT INTO {schema}.{table.name} BY NAME FROM {_read([part.path])}"


def build_catalog(
    path: Path, workspace: Workspace, contents: Contents, only: Collection[str] | None = None
) -> None:
    """Write a new catalog or, in a copy of the last, replace the rows of `only` some studies."""
    config = catalog_config()
    with tempfile.TemporaryDirectory() as scratch, duckdb.connect(path, config=config) as db:
        build = _Statements(workspace, contents, only, Path(scratch))
        statements = ["BEGIN", "CREATE SCHEMA IF NOT EXISTS history", *build.records()]
        for table in (*tables.STORED_WITH_RESULTS, *tables.SHARED_BY_KINDS):
            statements += build.results(table)
        for name, declared in contents.kinds.items():
            statements += build.kind(name, declared)
        statements += build.drift()
        if only is None:
            statements += build.of_no_study()
        # The checkpoint is explicit because the one at closing hides its errors.
        db.execute(";\n".join([*statements, "COMMIT", "CHECKPOINT"]))
