"""No number moves unnoticed, and an edit is not drift."""

import re

import polars as pl
import pytest

from evalplatform.engine import verification
from evalplatform.engine.publishing import DriftError
from evalplatform.rates import steps
from evalplatform.rates.kind import KIND
from evalplatform.warehouse import retention
from tests.platform.studies import verify, write_study

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("shared_work")]
HIGHS = "SELECT high FROM rate_intervals"


@pytest.fixture
def published(lab, monkeypatch):
    monkeypatch.setattr(verification, "all_kinds", list)
    write_study(lab)
    lab.compute("s")
    return lab


def bend(monkeypatch, change):
    """Make production alter the t interval of the contrast, as a faulty upgrade might."""
    analyse = steps.analyse_in_parts

    def bent(*arguments):
        intervals = analyse(*arguments)
        name = change.meta.output_name()
        changed = pl.when(method="t", baseline="old").then(change).otherwise(name)
        return intervals.with_columns(changed.alias(name))

    monkeypatch.setattr(steps, "analyse_in_parts", bent)


@pytest.mark.parametrize(
    ("change", "field"),
    [(pl.col("high") + 1e-2, "high"), (pl.lit("degenerate").alias("status"), "status")],
)
def test_drift_is_caught_located_and_held_until_accepted(published, monkeypatch, change, field):
    before, page = published.sql("FROM rate_intervals"), published.page("s")
    bend(monkeypatch, change)
    (failed,) = verify(published).filter(~pl.col("passed")).iter_rows(named=True)
    assert failed["location"].startswith(f"rate_intervals.{field}, ")
    (drift,) = published.sql("FROM oracle_drift").iter_rows(named=True)
    assert (drift["table_name"], drift["field"], drift["is_drift"]) == (
        "rate_intervals",
        field,
        True,
    )
    assert "baseline = old" in drift["location"]
    assert "method = t" in drift["location"]
    for reuse in (False, True):
        with pytest.raises(DriftError):
            published.compute("s", reuse=reuse)
    assert published.sql("FROM rate_intervals").equals(before)
    warning, rest = re.subn(
        r'\n<p class="callout bad" role="alert">.*?drift.*?</p>', "", published.page("s")
    )[::-1]
    assert (warning, rest) == (1, page)
    assert (
        published.sql("SELECT name FROM checks WHERE NOT passed AND severity = 'gate'").item()
        == "no_drift"
    )

    assert verify(published, accept=True)["passed"].all()
    assert not published.sql("FROM rate_intervals").equals(before)
    assert published.sql("SELECT status, stale FROM studies").row(0) == ("ok", False)
    assert verify(published)["passed"].all()


def test_a_nudge_within_tolerance_passes_and_is_measured(published, monkeypatch):
    before = published.sql(HIGHS)
    bend(monkeypatch, pl.col("high") + 1e-12)
    checks = verify(published)
    assert checks["passed"].all()
    assert 5e-13 < checks["difference"].max() < 2e-12
    assert published.sql(HIGHS).equals(before)


def test_an_edit_is_listed_with_its_cause_and_published(published):
    write_study(published, new_failures=(0, 0, 0, 1))
    assert verify(published)["passed"].all()
    assert published.sql("SELECT DISTINCT cause, is_drift FROM oracle_drift").rows() == [
        ("input", False)
    ]
    assert published.sql("SELECT failure FROM rate_arms WHERE arm = 'new'").item() == 1


def test_an_unchanged_rebuild_stores_nothing_again(published):
    files = published.workspace.warehouse / "studies/s/files"
    before = sorted(files.iterdir())
    verify(published)
    assert sorted(files.iterdir()) == before
    published.compute("s", reuse=False)
    for table in KIND.tables:
        assert len(list(files.glob(f"{table.name}-*"))) == 1
    assert published.sql("SELECT count(DISTINCT run_id), count(*) FROM history.episodes").row(
        0
    ) == (2, 64)


def test_history_keeps_the_stated_number_of_runs(published, monkeypatch):
    monkeypatch.setattr(retention, "KEPT_RUNS", 2)
    monkeypatch.setattr(retention, "RETIRED_GRACE_SECONDS", 0)
    monkeypatch.setattr(verification, "KEPT_REBUILDS", 2)
    for failures in range(4):
        write_study(published, new_failures=(failures, 0, 0, 0))
        verify(published, f"rebuild {failures}")
    kept = published.sql("SELECT failure FROM history.rate_arms WHERE arm = 'new' ORDER BY 1")
    assert kept["failure"].to_list() == [2, 3]
    assert published.sql("SELECT count(DISTINCT run_id) FROM history.oracle_checks").item() == 2
    assert published.sql("SELECT count(*) FROM runs").item() == 5
    # Two are kept, and one more is in its grace period.
    assert len(list(published.workspace.warehouse.glob("studies/s/files/episodes-*"))) == 3


def test_the_commands_exit_with_1_until_drift_is_accepted(lab):
    write_study(lab)
    lab.compute("s")
    (stored,) = lab.workspace.warehouse.glob("studies/s/files/rate_intervals-*")
    pl.read_parquet(stored).with_columns(pl.col("low") + 0.01).write_parquet(stored)
    assert "rate_intervals.low" in lab.cli("run", "--force", expect=1).stderr
    assert "FAILED: s" in lab.cli("verify", expect=1).stdout
    assert "rate_intervals" in lab.page("_oracles")
    assert "The drift was accepted" in lab.cli("verify", "--accept").stdout
