"""Why a number moved: an edit, an addition, a declared correction, or drift."""

import pytest

from evalplatform.cli.run import run
from evalplatform.engine.publishing import DriftError
from evalplatform.warehouse import retention
from tests.platform.studies import verify
from tests.platform.sums import is_due, notices, release, write_sums

pytestmark = pytest.mark.slow
TOTAL = "SELECT total FROM sums_totals"
MOVED = "SELECT table_name, field, old, new, is_drift FROM oracle_drift"


@pytest.mark.parametrize("catch_up", [lambda lab: lab.compute("s"), verify], ids=["run", "verify"])
@pytest.mark.parametrize(
    ("addition", "query", "value"),
    [
        ("has_counts", "SELECT rows FROM sums_counts", 3),
        ("has_largest", "SELECT largest FROM sums_totals", 3),
    ],
)
def test_a_new_table_or_column_is_filled(summed, catch_up, addition, query, value):
    assert not is_due(summed)
    release(**{addition: True})
    assert is_due(summed)
    catch_up(summed)
    assert summed.sql(query).item() == value
    assert not is_due(summed)
    assert (notices(summed), summed.sql(MOVED).height) == ("", 0)
    assert summed.sql("SELECT total FROM history.sums_totals")["total"].to_list() == [6, 6]


def test_a_correction_is_published_told_and_its_predecessor_kept(summed, monkeypatch, capsys):
    first = summed.sql("SELECT result_run_id FROM studies").item()
    release(read_offset=1, load_corrections=("Each number was read one too low.",))
    run(workspace=summed.root)
    for text in (capsys.readouterr().out, summed.page("s")):
        assert "Each number was read one too low." in text
        assert "4 values moved, in sums_rows and sums_totals" in text
    assert ("sums_totals", "total", "6", "9", False) in summed.sql(MOVED).rows()
    assert summed.sql("FROM oracle_drift")["cause"].str.contains("one too low").all()

    monkeypatch.setattr(retention, "KEPT_RUNS", 1)
    for number in (10, 20):
        write_sums(summed, numbers=[number])
        summed.compute("s")
    assert summed.sql("SELECT run_id, reason FROM kept_for_good").rows() == [(first, "correction")]
    assert sorted(summed.sql("FROM history.sums_totals")["total"]) == [6, 21]
    assert summed.sql("FROM history.oracle_drift WHERE cause LIKE '%too low%'").height == 4

    release(read_offset=2, load_corrections=("Each number was read one too low.",))
    with pytest.raises(DriftError):  # a correction excuses one change, not every later one
        summed.compute("s")


def test_a_correction_that_moves_nothing_here_is_silent(summed):
    release(add_corrections=("Empty files had a total of 0.",))
    assert is_due(summed)
    summed.compute("s")
    assert (notices(summed), summed.sql("FROM kept_for_good").height) == ("", 0)
    assert "Empty files" not in summed.page("s")


@pytest.mark.parametrize(
    ("change", "edit", "table"),
    [
        ({"total_offset": 1}, "", "sums_totals"),
        ({"total_offset": 1}, 'title = "New"', "sums_totals"),
        ({"total_offset": 1, "has_largest": True}, "", "sums_totals"),
        ({"total_offset": 1, "load_corrections": ("It moved no row.",)}, "", "sums_totals"),
        ({"read_offset": 1}, "factor = 2", "sums_rows"),
        ({"read_offset": 1, "add_corrections": ("A later step's.",)}, "", "sums_rows"),
        ({"limit_offset": -99}, "", "checks"),
    ],
)
def test_an_undeclared_change_is_drift_whatever_else_changed(summed, change, edit, table):
    release(**change)
    write_sums(summed, extra=edit)
    with pytest.raises(DriftError, match=f"first in {table}"):
        summed.compute("s")
    assert not verify(summed)["passed"].all()
    assert summed.sql(TOTAL).item() == 6
    assert set(summed.sql("FROM oracle_drift WHERE is_drift")["table_name"]) == {table}
    assert "from before the study failed. drift:" in summed.page("s")
    assert "1 comparison failed" in summed.page("")
    assert verify(summed, accept=True)["passed"].all()
    assert "comparison failed" not in summed.page("")
    assert "from before the study failed" not in summed.page("s")


def test_new_wording_is_no_drift(summed):
    release(words="The sum comes to")
    assert verify(summed)["passed"].all()
    assert summed.compute("s")["headline"] == "The sum comes to 6."
    assert summed.sql(MOVED).is_empty()


@pytest.mark.parametrize(("numbers", "is_told"), [((1, 2, 3), True), ((9,), False)])
def test_an_upgrade_that_restates_the_answer_quotes_the_earlier_one(summed, numbers, is_told):
    earlier = summed.sql("SELECT headline FROM studies").item()
    release(words="The sum comes to", has_counts=True)
    write_sums(summed, numbers=numbers)
    summed.compute("s")
    assert ("states the answer anew" in notices(summed)) == is_told
    assert (f"the answer read: {earlier}" in " ".join(summed.sql("FROM notes")["note"])) == is_told


def test_an_edit_says_what_moved_and_which_files_came_and_went(summed):
    folder = summed.root / "data/s"
    (folder / "a.csv").unlink()
    (folder / "b.csv").write_text("n\n1\n2\n400\n")
    summed.compute("s")
    assert notices(summed).startswith(
        'New input: "b.csv". No longer among the input: "a.csv". Since the last results, 3 values'
    )
    assert ("checks", "passed", "gate passed", "gate failed", False) in summed.sql(MOVED).rows()


@pytest.mark.parametrize("files", ["", 'files = "*.csv"', 'files = "**/*.csv"'])
def test_only_run_publishes_without_a_file_that_vanished(summed, files):
    other = write_sums(summed, extra=files) / "b.csv"
    other.write_text("n\n10\n")
    summed.compute("s")
    other = other.rename(other.with_name("c.csv"))
    assert verify(summed)["passed"].all()
    other.unlink()
    (check,) = verify(summed).iter_rows(named=True)
    assert (check["passed"], summed.sql(TOTAL).item()) == (False, 16)
    assert '"c.csv"' in check["message"]
    assert is_due(summed)
    summed.compute("s")
    assert summed.sql(TOTAL).item() == 6
    assert 'No longer among the input: "c.csv"' in notices(summed)


def test_an_upgrade_never_observes_again(summed):
    release(
        observes=True, read_offset=5, load_corrections=("A better simulator.",), has_counts=True
    )
    summed.compute("s")
    assert summed.sql("SELECT total, rows FROM sums_totals, sums_counts").row(0) == (6, 3)
    assert not is_due(summed)
