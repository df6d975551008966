"""A report's table as a file: numbers unrounded, text as text."""

import csv
import io

from hypothesis import given
from hypothesis import strategies as st

from evalplatform.reports.blocks import Badge, Grid
from evalplatform.reports.numerals import composed, out_of
from evalplatform.reports.saved_tables import Origin, grid_as_csv
from evalplatform.reports.wording import number, percent, points, span


def saved(header, rows):
    text = grid_as_csv(Grid(header, rows), Origin("=s", "synthetic"))
    return list(csv.reader(io.StringIO(text)))


def test_each_value_of_a_cell_has_a_column_with_its_unit():
    constant = composed("{} ({range})", number(17.66), range=span(16.3, None))
    rows = [
        ["+23", out_of(1200, 3400), points(-0.23456), span(0.1, 0.55, percent), constant],
        ["−1", None, "no estimate", span(None, None), Badge("poor", "bad")],
    ]
    assert saved(["Arm", "Tasks", "Change", "95% interval", "Km"], rows) == [
        [
            *("Arm", "Tasks", "Tasks total", "Change (points)", "Change note"),
            *("95% interval low (%)", "95% interval high (%)", "Km", "Km range low", "Km note"),
            *("study", "evidence"),
        ],
        [
            "'+23",
            "1200",
            "3400",
            "-23.456",
            "",
            "10",
            "55",
            "17.66",
            "16.3",
            "",
            "'=s",
            "synthetic",
        ],
        ["−1", "", "", "", "no estimate", "", "", "", "", "poor", "'=s", "synthetic"],
    ]


@given(st.floats(allow_nan=False, min_value=-1e300, max_value=1e300))
def test_a_number_keeps_fifteen_digits_however_it_is_printed(value):
    (_, (field, *_)) = saved(["x"], [[number(value, 2)]])
    assert abs(float(field) - value) <= 1e-14 * abs(value)


def test_a_table_that_is_cut_says_so_in_its_file():
    text = grid_as_csv(Grid(["Task"], [["a"]], total_rows=1200), None)
    assert text == 'Task,this file has\na,"only the first 1 of 1,200 rows"\n'
