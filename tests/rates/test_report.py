"""What a rates report tells each reader: what to do, the methods, and what is missing."""

import pytest

from evalplatform.rates.report.page import build_report
from evalplatform.reports.blocks import Grid
from evalplatform.reports.figures import render_svg
from evalplatform.reports.references import SHARED_REFERENCES, cited_in
from tests.rates.studies import CONTRAST, episodes, study

GOOD = "++ " * 28 + "+- " * 2
BAD = "-- " * 20 + "+- " * 10
MIXED = "++ +- -- " * 10
SHUFFLED = "+- ++ -- " * 10
GATE = '[[gates]]\nname = "small loss"\narm = "new"\nbaseline = "old"\nmax_high = {}\n'


def report(lab, settings="", **arms):
    return build_report(study(lab, episodes(**arms), settings))


@pytest.mark.parametrize(
    ("settings", "arms", "expected"),
    [
        ("", {"new": MIXED}, "Quote the success rate together with its interval."),
        ("", {"new": GOOD, "old": BAD}, "Name a baseline"),
        (CONTRAST, {"new": GOOD, "old": BAD}, "Report that new is better, and give the interval"),
        (CONTRAST, {"new": BAD, "old": GOOD}, "Find out why new is worse than old"),
        (CONTRAST, {"new": MIXED, "old": SHUFFLED}, "until then don't call it a tie"),
        (CONTRAST, {"new": "?? " * 30, "old": GOOD}, "Draw no conclusion yet"),
        (CONTRAST, {"new": GOOD + "??", "old": BAD + "++"}, "First read the warning below"),
        (CONTRAST + GATE.format(0.1), {"new": GOOD, "old": BAD}, "Go ahead"),
        (
            CONTRAST + GATE.format(0.1),
            {"new": BAD, "old": GOOD},
            "worse than the gate “small loss”",
        ),
        (CONTRAST + GATE.format(0.01), {"new": MIXED, "old": SHUFFLED}, "can't tell yet"),
        (CONTRAST + GATE.format(0.1), {"new": GOOD + "??", "old": BAD + "++"}, "Supply what is"),
        (
            CONTRAST + GATE.format(0.99),
            {"new": MIXED, "old": GOOD},
            "passed. Before you go ahead, look at why new is worse than old.",
        ),
        (
            CONTRAST + "leaderboard = { enabled = false }\n",
            {"a": GOOD, "b": BAD, "old": MIXED},
            "loss in 1 of the 2 comparisons before you accept it. Report the gain in 1 of the 2",
        ),
        ("", {"a": GOOD, "b": BAD, "c": MIXED}, "Report a as first on these tasks."),
        ("", {"a": SHUFFLED, "b": BAD, "c": MIXED}, "separate the 2 arms that may be first"),
    ],
)
def test_the_next_step_follows_from_the_answers_and_gates(lab, settings, arms, expected):
    assert expected in report(lab, settings, **arms).next_step


def cited(text):
    return {reference.split()[0] for reference in cited_in(text, SHARED_REFERENCES)}


def test_the_methods_have_this_studys_counts_and_only_its_methods(lab):
    methods = report(lab, CONTRAST + "level = 0.9\n", new=GOOD + "+?", old=BAD + "++").methods
    assert methods.startswith(
        "The study evaluated 2 systems (new and old) on 31 tasks, with 124 episodes planned in "
        "all. Each episode was a success or a failure. Of the episodes, 1 had no outcome and was "
        "left out.\nEvery task had the same weight, and the confidence level was 90%."
    )
    assert cited(methods) == {"Student", "Agresti", "Efron"}


def test_a_leaderboards_methods_cite_its_ranks(lab):
    assert {"Holm", "Mogstad"} <= cited(report(lab, a=GOOD, b=BAD, c=MIXED).methods)


@pytest.mark.parametrize(
    ("settings", "columns", "in_figure"),
    [
        ("", {"Missing (left out)": [3, 0, 0]}, ["3 missing", "are left out"]),
        (
            'missing = { errors = "failure", absent = "failure" }\n',
            {"Missing (as failed)": [3, 0, 0]},
            ["3 missing", "count as failed"],
        ),
        (
            'missing = { errors = "failure" }\n',
            {"Missing (left out)": [2, 0, 0], "Missing (as failed)": [1, 0, 0]},
            ["3 missing (1 as failed)"],
        ),
    ],
)
def test_a_leaderboard_counts_what_each_arm_lacks(lab, settings, columns, in_figure):
    board = report(lab, settings, a=GOOD + "+? ..", b=MIXED + "++ ++", c=BAD + "++ ++")
    grid = next(block for block in board.sections[0].blocks if isinstance(block, Grid))
    for header, *rows in (board.table, [grid.header, *grid.rows]):
        assert columns == {
            heading: [int(row[index]) for row in rows]
            for index, heading in enumerate(header)
            if heading.startswith("Missing")
        }
    figure = render_svg(board.lead[-1])
    assert all(text in figure for text in in_figure)


def test_a_complete_leaderboard_has_no_column_for_it(lab):
    board = report(lab, a=GOOD, b=MIXED, c=BAD)
    assert "missing" not in f"{board.table}{render_svg(board.lead[-1])}".lower()
