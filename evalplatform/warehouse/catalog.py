"""Building one DuckDB catalog from the studies' ledgers."""

import glob
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import duckdb
import polars as pl

from evalplatform.errors import InputError
from evalplatform.pipeline.answers import ANSWERS
from evalplatform.pipeline.kinds import all_kinds
from evalplatform.pipeline.schema import POLARS_TYPES, STUDY, Column, Table, View
from evalplatform.warehouse import ledger_rows, tables
from evalplatform.warehouse.records import FORMAT_VERSION, KeptRun, Ledger, last_attempt
from evalplatform.warehouse.sql_text import FILE_CONFIG, identifier, literal
from evalplatform.warehouse.store import StudyStore
from evalplatform.workspace import Workspace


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
        names = ", ".join(literal(Path(part.path).name) for part in group)
        run_ids = ", ".join(literal(part.run_id) for part in group)
        # DuckDB 1.0 can't rename this column, so that is done only if a kept one has its name.
        is_taken = "filename" in map(str.casefold, group[0].columns)
        file, option = ('"(file)"', "'(file)'") if is_taken else ("filename", "true")
        files = _read(paths, f", filename = {option}")
        selects.append(
            f"SELECT stored.* EXCLUDE ({file}), runs.run_id FROM {files} AS stored "
            f"JOIN (SELECT unnest([{names}]) AS name, unnest([{run_ids}]) AS run_id) AS runs "
            f"ON parse_filename(stored.{file}) = runs.name"
        )
    return " UNION ALL BY NAME ".join(selects)


def _define(
    schema: str, table: Table | View, columns: Sequence[Column], select: str, *, view: bool
) -> list[str]:
    form, name = "VIEW" if view else "TABLE", f"{schema}.{identifier(table.name)}"
    return [
        f"CREATE {form} {name} AS {select}",
        f"COMMENT ON {form} {name} IS {literal(table.description)}",
        *(
            f"COMMENT ON COLUMN {name}.{identifier(column.name)} IS {literal(column.description)}"
            for column in columns
            if schema == "main"
        ),
    ]


class _Statements:
    def __init__(
        self,
        workspace: Workspace,
        ledgers: Mapping[str, Ledger],
        rebuilds: Sequence[Path],
        scratch: Path,
    ) -> None:
        # Any row of a rebuild has its columns and its provenance.
        self._rebuilds = {
            path: pl.read_parquet(path.read_bytes(), n_rows=1).row(0, named=True)
            for path in rebuilds
        }
        self._ledgers = ledgers
        self._present = {study: found for study, found in ledgers.items() if not found["removed"]}
        self._folders = {study: str(StudyStore(workspace, study).files) for study in ledgers}
        self._scratch = scratch

    def _parts(self, table: Table, runs: Iterable[tuple[str, KeptRun]]) -> list[_Part]:
        return [
            _Part(f"{self._folders[study]}/{file['name']}", tuple(file["columns"]), run["run_id"])
            for study, run in runs
            for file in run["tables"].get(table.name, ())
        ]

    def _from_rows(self, table: Table, rows: Iterable[ledger_rows.Row]) -> list[_Part]:
        schema = {column.name: POLARS_TYPES[column.type] for column in (STUDY, *table.columns)}
        path = self._scratch / f"{len(list(self._scratch.iterdir()))}.parquet"
        pl.DataFrame(list(rows), schema=schema).write_parquet(path)
        return [_Part(str(path), tuple(schema), "")]

    def _table(self, schema: str, table: Table, parts: Sequence[_Part]) -> list[str]:
        columns = (STUDY, *table.columns)
        return _define(schema, table, columns, _select(columns, parts), view=table.bulk)

    def _history(self, table: Table, runs: Iterable[tuple[str, KeptRun]]) -> list[str]:
        columns = (STUDY, tables.RUN_ID, *table.columns)
        select = _select(columns, self._parts(table, runs), with_run_id=True)
        return _define("history", table, columns, select, view=True)

    def results(self, table: Table) -> list[str]:
        last = [(s, run) for s, ledger in self._present.items() for run in ledger["kept"][-1:]]
        kept = [(s, run) for s, ledger in self._ledgers.items() for run in ledger["kept"]]
        parts = self._parts(table, last)
        if table is tables.CHECKS:
            parts += self._from_rows(table, ledger_rows.drift_check_rows(self._present))
        return self._table("main", table, parts) + self._history(table, kept)

    def drift(self) -> list[str]:
        table = tables.ORACLE_DRIFT
        last, kept = [], []
        for study, ledger in self._ledgers.items():
            for attempt in ledger["attempts"]:
                if file := attempt["differences"]:
                    run = KeptRun(run_id=attempt["run_id"], tables={table.name: [file]})
                    kept.append((study, run))
                    if study in self._present and attempt is last_attempt(ledger):
                        last.append((study, run))
        return self._table("main", table, self._parts(table, last)) + self._history(table, kept)

    def oracles(self) -> list[str]:
        table = tables.ORACLE_CHECKS
        parts = [_Part(str(path), tuple(row), "") for path, row in self._rebuilds.items()]
        return self._table("main", table, parts[-1:]) + self._table("history", table, parts)

    def records(self) -> list[str]:
        present, every = self._present, self._ledgers
        own = {"study": None, "asset": tables.ORACLE_CHECKS.name}
        rebuilt = [row | own for row in self._rebuilds.values()]
        contents: list[tuple[str, Table, Iterable[ledger_rows.Row]]] = [
            ("main", tables.STUDIES, ledger_rows.study_rows(present)),
            ("main", tables.RUNS, ledger_rows.run_rows(present)),
            ("history", tables.RUNS, ledger_rows.run_rows(every)),
            (
                "main",
                tables.MATERIALISATIONS,
                [*ledger_rows.published_materialisations(present), *rebuilt[-1:]],
            ),
            (
                "history",
                tables.MATERIALISATIONS,
                [*ledger_rows.all_materialisations(every), *rebuilt],
            ),
            ("main", tables.WAREHOUSE_FORMAT, [{"format_version": FORMAT_VERSION}]),
        ]
        return [
            statement
            for schema, table, rows in contents
            for statement in self._table(schema, table, self._from_rows(table, rows))
        ]


def build_catalog(
    path: Path, workspace: Workspace, ledgers: Mapping[str, Ledger], rebuilds: Sequence[Path]
) -> None:
    kinds = all_kinds()
    with tempfile.TemporaryDirectory() as scratch, duckdb.connect(path, config=FILE_CONFIG) as db:
        build = _Statements(workspace, ledgers, rebuilds, Path(scratch))
        statements = ["BEGIN", "CREATE SCHEMA history", *build.records()]
        own = (table for kind in kinds for table in kind.tables if not table.shared)
        for table in (*tables.STORED_WITH_RESULTS, ANSWERS, *own):
            statements += build.results(table)
        for view in (view for kind in kinds for view in kind.views):
            statements += _define("main", view, (STUDY, *view.columns), view.sql, view=True)
        # The checkpoint is explicit because the one at closing hides its errors.
        statements += [*build.drift(), *build.oracles(), "COMMIT", "CHECKPOINT"]
        try:
            db.execute(";\n".join(statements))
        except duckdb.Error as error:
            raise InputError(
                str(workspace.warehouse),
                f"its catalog can't be built ({str(error).splitlines()[0]})",
                "If the disk is full, free some space. If a study's stored file is lost, restore "
                "it, or delete that study's folder under warehouse/studies and run it again.",
            ) from error
