"""What a kinetics report tells its reader to do, and what it gives an author to take away."""

import csv
import io

import pytest

from evalplatform.kinetics.numbers import bound_text, marked
from evalplatform.kinetics.report.page import build_report
from evalplatform.reports.blocks import Grid
from evalplatform.reports.log_ticks import log_ticks
from evalplatform.reports.references import SHARED_REFERENCES, cited_in
from evalplatform.reports.saved_tables import grid_as_csv
from tests.kinetics.series import CURVED, KIND, LEVELS, QUICK, STRAIGHT, frame, plate


def report(lab, rows, settings="", coverage=""):
    return build_report(
        lab.results(KIND + settings + QUICK + coverage, {"r.csv": rows.write_csv()})
    )


@pytest.mark.parametrize(
    ("rate", "start"),
    [
        (CURVED, "Report the constants with their intervals. To speak of more than this one"),
        (STRAIGHT, "To determine Km and Vmax, measure this series with substrate at "),
        ([10 * s / (2 + s) for s in LEVELS], "Check that the rates of this series were measured"),
        ([-rate for rate in CURVED], "Don't rely on the constants of this series"),
    ],
)
def test_the_step_follows_the_fit(lab, rate, start):
    assert report(lab, frame(LEVELS, rate)).next_step.startswith(start)


def test_only_what_is_determined_is_to_be_reported(lab):
    step = report(lab, plate(good=CURVED, straight=STRAIGHT)).next_step
    assert "measure straight with" in step
    assert step.endswith("Report the constants of good with their intervals.")


def test_a_failed_gate_comes_before_reporting(lab):
    step = report(lab, frame(LEVELS, CURVED), coverage="gate = 1.0").next_step
    assert step == "A gate failed, so settle that before you report any constant."


def test_the_methods_cite_only_what_was_used(lab):
    found = report(lab, plate(a=CURVED, b=[2 * rate for rate in CURVED]), 'reference = "a"')
    assert found.methods.startswith("The 10 rates of 2 series were fitted to the Michaelis-Menten")
    cited = cited_in(found.methods, {**SHARED_REFERENCES, **found.references})
    assert [work.split()[0] for work in cited] == ["Bates", "Holm", "Welch", "Zou"]


def test_each_table_of_constants_names_its_study_and_evidence(lab):
    files = report(lab, frame(LEVELS, CURVED), 'evidence = "synthetic"').attachments
    assert "Study study, synthetic data." in files["constants.md"]
    assert "Study study, synthetic data.}" in files["constants.tex"]
    assert files["constants.csv"].splitlines()[1].endswith(",study,synthetic")


def test_a_saved_interval_has_its_values_and_marks_apart():
    closed = bound_text({"estimate": 1.23456789, "low": 1.0, "high": 1.5})
    opened = bound_text({"estimate": 9.0, "low": 2.5, "high": None})
    saved = grid_as_csv(Grid(["Km"], [[marked(closed, "‡")], [opened]]), None)
    assert list(csv.reader(io.StringIO(saved))) == [
        ["Km", "Km low", "Km high", "Km marks"],
        ["1.23456789", "1", "1.5", "‡"],
        ["", "2.5", "", ""],
    ]


@pytest.mark.parametrize(("low", "high"), [(29.5, 30.8), (0.7, 1.4), (0.2, 90), (1e-9, 1e12)])
def test_a_log_axis_gets_a_few_ticks_within_its_range(low, high):
    ticks = log_ticks(low, high, 3)
    assert 2 <= len(set(ticks)) <= 3
    assert all(low <= tick <= high for tick in ticks)
