"""The tables that the platform keeps for every kind."""

from evalplatform.claims.answers import ANSWERS
from evalplatform.claims.trend_tables import TREND_TABLES
from evalplatform.pipeline.schema import Column, Table
from evalplatform.warehouse.records import LIBRARIES

RUN_ID = Column("run_id", "VARCHAR", "The run, under the id that it has in the Dagster UI.")
_KIND = Column("kind", "VARCHAR", "The kind of study.")
_FINISHED_AT = Column("finished_at", "TIMESTAMP", "When it ended, in UTC.")
_MESSAGE = Column("message", "VARCHAR", "Why it failed; null if it didn't.")
PROVENANCE_COLUMNS = (
    Column("seed", "UBIGINT", "The seed behind every random stream."),
    Column("input_sha256", "VARCHAR", "A hash of the input files' names and contents."),
    Column("settings_sha256", "VARCHAR", "A hash of what study.toml says, without comments."),
    Column("code_version", "VARCHAR", "The evalplatform release and a hash of its source."),
    *(Column(name, "VARCHAR", f"The version of {name}.") for name in ("python", *LIBRARIES)),
    Column("cpu", "VARCHAR", "The processor's model."),
    Column("cpu_class", "VARCHAR", "Its instruction set level, such as x86-64-v3."),
    Column("simd", "VARCHAR", "The SIMD paths that NumPy could use."),
    Column("blas_core", "VARCHAR", "The BLAS kernel in use."),
    Column("threads", "BIGINT", "How many blocks of work could run at once on local cores."),
    Column("scheduler", "VARCHAR", "The Dask scheduler that ran the blocks; null if none."),
    Column("workers", "VARCHAR", "Its workers' CPUs, and their versions where those differ."),
)

STUDIES = Table(
    "studies",
    "Each study and the outcome of its last attempt.",
    (
        _KIND,
        Column("status", "VARCHAR", "`ok` or `failed`."),
        _MESSAGE,
        Column("result_run_id", "VARCHAR", "The run whose results the tables show; null if none."),
        Column("stale", "BOOLEAN", "The last attempt failed, so the results are an earlier run's."),
        Column("title", "VARCHAR", "The title of the published results."),
        Column("evidence", "VARCHAR", "`observed`, `synthetic` or `undeclared`."),
        Column("headline", "VARCHAR", "The published answer, in a sentence."),
        _FINISHED_AT,
    ),
)
RUNS = Table(
    "runs",
    "Every attempt.",
    (
        RUN_ID,
        Column("label", "VARCHAR", "The name given with `--label`; `verify` for a rebuild."),
        Column("started_at", "TIMESTAMP", "When it began, in UTC."),
        _FINISHED_AT,
        Column("status", "VARCHAR", "`ok`, `failed`, or `staged` (it ended before publishing)."),
        _MESSAGE,
    ),
)
MATERIALISATIONS = Table(
    "materialisations",
    "What each asset was computed from and on. `study` is null for `oracle_checks`.",
    (Column("asset", "VARCHAR", "The Dagster asset."), RUN_ID, *PROVENANCE_COLUMNS),
)
CHECKS = Table(
    "checks",
    "The user's gates and the platform's diagnostics.",
    (
        Column("name", "VARCHAR", "The check."),
        Column("severity", "VARCHAR", "`gate`: the user's own limit. `warning`: a diagnostic."),
        Column("passed", "BOOLEAN", "Whether it passed."),
        Column("message", "VARCHAR", "What was found."),
        Column("asset_check", "VARCHAR", "The Dagster asset check that shows it."),
    ),
)
EXCLUSIONS = Table(
    "exclusions",
    "The rows that were left out, by reason.",
    (
        Column("reason", "VARCHAR", "Why."),
        Column("rows", "BIGINT", "How many. A row counts under the first reason that fits."),
    ),
)
NOTES = Table(
    "notes",
    "What was skipped or assumed in reading the files.",
    (Column("note", "VARCHAR", "One thing that was skipped or assumed."),),
)
INPUT_FILES = Table(
    "input_files",
    "The files behind `input_sha256`.",
    (
        Column("file", "VARCHAR", "Its path, relative to the study's folder where it lies there."),
        Column("sha256", "VARCHAR", "The hash of its bytes."),
        Column("size_bytes", "BIGINT", "Its size."),
    ),
)
ORACLE_DRIFT = Table(
    "oracle_drift",
    "Where a study's last attempt differed, beyond tolerance, from the results before it.",
    (
        Column("table_name", "VARCHAR", "The table that differs; `checks` for a check's outcome."),
        Column("field", "VARCHAR", "Its column; `(rows)` for the number of rows."),
        Column("location", "VARCHAR", "The row, or a count of further rows that aren't listed."),
        Column("old", "VARCHAR", "The earlier value."),
        Column("new", "VARCHAR", "The recomputed value."),
        Column("difference", "DOUBLE", "The scaled difference; infinite if it has no size."),
        Column("tolerance", "DOUBLE", "The largest scaled difference that the field allows."),
        Column("cause", "VARCHAR", "What changed: a correction, input, settings, code, the CPU."),
        Column(
            "is_drift", "BOOLEAN", "No edit that its step reads, nor a correction, explains it."
        ),
    ),
)
ORACLE_CHECKS = Table(
    "oracle_checks",
    "The last rebuild's comparisons. `study` is null but for those of a recomputed study. The "
    "provenance is the rebuild's: its hashes cover the fixtures and every study that it compared.",
    (
        _KIND,
        Column("name", "VARCHAR", "What was compared with what."),
        Column("passed", "BOOLEAN", "Whether they agree; null if the check could not be run."),
        Column("tolerance_class", "VARCHAR", "The class of fields."),
        Column("difference", "DOUBLE", "The largest scaled difference in that class."),
        Column("tolerance", "DOUBLE", "The largest that the class allows."),
        Column("location", "VARCHAR", "Where the largest difference is."),
        Column("message", "VARCHAR", "What was found."),
        RUN_ID,
        _FINISHED_AT,
        *PROVENANCE_COLUMNS,
    ),
)
KEPT_FOR_GOOD = Table(
    "kept_for_good",
    "The runs that never age out of `history`, until `evalplatform release`.",
    (
        RUN_ID,
        Column("label", "VARCHAR", "The name given with `--label`."),
        Column("reason", "VARCHAR", "`label`, or `correction`: a release corrected its results."),
    ),
)
DAMAGED_FILES = Table(
    "damaged_files",
    "Stored files that are missing or can't be read. Their table has no rows of that run.",
    (
        Column("file", "VARCHAR", "Its name in the warehouse."),
        Column("table_name", "VARCHAR", "The table that it holds; null for a report or a ledger."),
        RUN_ID,
        Column("is_published", "BOOLEAN", "It is part of the present results, not only history."),
    ),
)
WAREHOUSE_FORMAT = Table(
    "warehouse_format",
    "One row: the version of the warehouse's format. `study` is null.",
    (Column("format_version", "BIGINT", "A release refuses a version above its own."),),
)
SHARED_BY_KINDS = (ANSWERS, *TREND_TABLES)
STORED_WITH_RESULTS = (CHECKS, EXCLUSIONS, NOTES, INPUT_FILES)
PLATFORM_TABLES = (
    *(STUDIES, RUNS, MATERIALISATIONS, *SHARED_BY_KINDS, *STORED_WITH_RESULTS),
    *(ORACLE_CHECKS, ORACLE_DRIFT, KEPT_FOR_GOOD, DAMAGED_FILES, WAREHOUSE_FORMAT),
)
