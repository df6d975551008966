"""`export` as a workbook, read back by another library than the one that wrote it."""

import zipfile

import polars as pl

from evalplatform.warehouse import exports, queries, workbook
from tests.platform.studies import SETTINGS, episodes
from tests.platform.sums import write_sums


def test_a_workbook_equals_the_tables_and_runs_no_text(lab):
    formula = "=HYPERLINK(A1)"
    for study in ("s", "other"):
        lab.write(study, SETTINGS, {"episodes.csv": episodes().replace("new", formula)})
        lab.compute(study)
    lab.cli("export", "s.xlsx", "s")
    sheets = pl.read_excel(lab.root / "s.xlsx", sheet_id=0)
    assert list(sheets)[:3] == ["contents", "studies", "answers"]
    for table in ("answers", "rate_arms", "episodes"):
        expected = lab.sql(f"FROM {table} WHERE study = 's'")
        assert sheets[table].height == expected.height
        for name in (name for name in expected.columns if expected[name].is_not_null().any()):
            found, wanted = sheets[table][name], expected[name]
            if wanted.dtype.is_float():  # a workbook holds 16 digits
                found, wanted = (each.cast(float).round_sig_figs(14) for each in (found, wanted))
            assert found.to_list() == wanted.to_list(), (table, name)
    assert formula in sheets["rate_arms"]["arm"]
    with zipfile.ZipFile(lab.root / "s.xlsx") as archive:
        assert not any(b"<f>" in archive.read(name) for name in archive.namelist())


def test_a_database_named_like_another_format_says_what_it_is(summed):
    assert "is a DuckDB database" in summed.cli("export", "all.csv").stderr


def test_a_table_that_is_too_long_is_named_and_never_cut(summed, monkeypatch):
    write_sums(summed, numbers=range(50))
    summed.compute("s")
    monkeypatch.setattr(workbook, "MOST_SHEET_ROWS", 49)
    with queries.connect_to_read_all(summed.workspace) as db:
        tables = exports.exported_tables(db, summed.workspace, [], with_history=False)
        _, left_out = workbook.write_workbook(db, summed.root / "s.xlsx", tables)
    assert left_out == ["sums_rows is left out: its 50 rows don't fit on a sheet."]
    sheets = pl.read_excel(summed.root / "s.xlsx", sheet_id=0)
    assert "sums_rows" not in sheets
    assert "sums_rows" in sheets["contents"]["table"]
