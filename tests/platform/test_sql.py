"""`sql` only reads, and reads all that it should."""

import pytest

from evalplatform import InputError
from tests.platform import sums
from tests.support import Lab

HIDDEN = "WITH c AS (COPY (SELECT 1) TO 'notes.csv') SELECT 1"
LOGGING = "enable_logging(storage = 'file', storage_path = 'log.csv')"


@pytest.fixture(scope="module")
def shared_lab(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("sql"))
    with sums.installed():
        sums.write_sums(lab)
        lab.compute("s")
    (lab.root / "notes.csv").write_text("mine\n4\n")
    return lab


@pytest.mark.parametrize(
    "query",
    [
        *(HIDDEN, f"EXPLAIN {HIDDEN}", f"/* é */ explain /* ) */ analyse {HIDDEN}"),
        *(f"EXPLAIN (ANALYZE, FORMAT json) {HIDDEN}", f"EXPLAIN ANALYZE ({HIDDEN})"),
        "WITH c AS (COPY (PIVOT sums_rows ON n) TO 'notes.csv') SELECT 1",
        "COPY (PIVOT sums_rows ON n) TO 'notes.csv'",
        "EXPLAIN ANALYZE COPY (PIVOT sums_rows ON n) TO 'notes.csv'",
        "WITH c AS (COPY sums_rows TO 'new' (FORMAT parquet, PARTITION_BY n)) SELECT 1",
        f"FROM query($${HIDDEN}$$)",
        f"FROM json_execute_serialized_sql(json_serialize_sql($${HIDDEN}$$))",
        *(f"FROM {LOGGING}", f"PIVOT {LOGGING} ON success", "PRAGMA enable_profiling"),
        *("COPY studies TO 'new.csv'", "EXPLAIN ANALYZE COPY studies TO 'new.csv'"),
        *("EXPORT DATABASE 'new'", "DELETE FROM studies", "SELECT 1; ATTACH 'new.duckdb'"),
        *("FROM no_such_table", "EXPLAIN", ""),
    ],
)
def test_nothing_is_written(shared_lab, query, monkeypatch):
    monkeypatch.chdir(shared_lab.root)
    with pytest.raises(InputError, match="query"):
        shared_lab.sql(query)
    names = {path.name for path in shared_lab.root.iterdir()}
    assert names == {"data", "reports", "warehouse", "notes.csv"}
    assert (shared_lab.root / "notes.csv").read_text() == "mine\n4\n"


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("PIVOT sums_rows ON n USING sum(n)", "s"),
        ("SELECT mine + total FROM 'notes.csv', sums_totals;", 10),
        ("SELECT 'COPY_TO_FILE' AS \"copy\" -- COPY t TO 'notes.csv'", "COPY_TO_FILE"),
        ("WITH RECURSIVE r(i) AS (SELECT 1 UNION SELECT i + 1 FROM r WHERE i < 3) FROM r", 1),
        ("SELECT a.n FROM sums_rows a ASOF JOIN sums_rows b ON a.n > b.n ORDER BY 1", 2),
        ("SELECT count(*) FROM sums_rows a JOIN sums_rows b ON a.n < b.n", 3),
        ("SELECT count(*) FROM range(999) a(i) JOIN range(999) b(j) ON i < j", 498501),
        ("DESCRIBE sums_totals", "study"),
        ("SUMMARIZE sums_totals", "study"),
        ("SHOW TABLES", "answers"),
        ("EXPLAIN (SELECT 1)", "physical_plan"),
        ("EXPLAIN ANALYZE PIVOT sums_rows ON n", "analyzed_plan"),
    ],
)
def test_reading_works(shared_lab, query, first, monkeypatch):
    monkeypatch.chdir(shared_lab.root)
    assert shared_lab.sql(query).row(0)[0] == first
