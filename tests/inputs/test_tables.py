import gzip
import io

import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from evalplatform import InputError
from evalplatform.inputs import limits
from evalplatform.inputs.settings import Source
from evalplatform.inputs.sources import SourceFile
from evalplatform.inputs.tables import open_table
from tests.forms import FORMS, saved_as

CLEAN = 'id,dose,note\n007,1.5,été\n7,,x\nNA,1.25e-12,"a,b"\n8,-2000.25,y\n'


def read(tmp_path, content, **options):
    path = tmp_path / "mes données.dat"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    table = open_table(SourceFile(path, "f", Source(path="f", **options)), ["id", "dose"])
    text = {"id": table.require("id", setting="columns.id")}
    return table.read(text=text, numbers={"dose": table.require("dose", setting="columns.dose")})


def doses(tmp_path, *cells, **options):
    content = "id;dose\n" + "".join(f"a;{cell}\n" for cell in cells)
    return read(tmp_path, content, **options)["dose"].to_list()


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_files_values(tmp_path, form):
    rows = read(tmp_path, saved_as(form, CLEAN)).select("id", "dose").rows()
    assert rows == [("007", 1.5), ("7", None), ("NA", 1.25e-12), ("8", -2000.25)]


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["1,234", "2,5"], {}, [1.234, 2.5]),
        (["0,125"], {}, [0.125]),
        (["1,234", "1,234.5"], {}, [1234, 1234.5]),
        (["1.234,5", "7"], {}, [1234.5, 7]),
        (["1 234,5", "−3"], {}, [1234.5, -3]),
        (["1,234"], {"decimal": "."}, [1234]),
        (["1,234", "1.234"], {"decimal": ","}, [1.234, 1234]),
        ([" 2 ", "#N/A", "nan", "-", "NULL"], {}, [2, None, None, None, None]),
    ],
)
def test_numbers_as_people_type_them(tmp_path, cells, options, expected):
    assert doses(tmp_path, *cells, **options) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id;dose\na;1,234\n", r'row 2, column "dose": "1,234" could .* decimal = ","'),
        ("id;dose\na;1,5\nb;1.234\n", r'row 3, column "dose": "1.234" is not a number'),
        ("id,dose\na,inf\n", "row 2, .* not a finite number"),
        ("id,Dose,dose \na,1,2\nb,1,2\n".replace("dose ", "DOSE"), "all fit .* columns.dose"),
        ("id,dose,dose\na,1,2\n", '"dose", "dose#2" all fit'),
        ("id,amount\na,1\n", 'no column "dose"; its columns are "id", "amount"'),
        ("id,dose\na,1\nb,1,5\n", "row 3: it has more cells"),
        ("id,dose,z\na,1,2\nb,1", "last line: it is truncated"),
        ('id,dose\na,1\n"b,2\nc,3\n', "row 3: a quotation mark"),
        ("", "empty"),
        ("id,dose\n", "no rows"),
        (b"\x00\x01\x02\x00\x00\x00\x09" * 9, "not a table"),
        (b"PK\x03\x04junk", "not a workbook"),
        (b"PAR1junk", "Parquet"),
        (gzip.compress(CLEAN.encode())[:-12], "cut off"),
        ('[{"id": 1, "id": 2}]', 'repeats the key "id"'),
        ('{"id": 1}\n{"id": \n', "line 2: it is not valid JSON"),
        ("[" * 100_000, "nests deeper"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_what_is_wrong_or_ambiguous_is_named(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


def test_faults_far_down_are_found_like_those_at_the_top(tmp_path):
    start = b"id,dose\n" + b"a,1\n" * 899_998
    with pytest.raises(InputError, match='row 900000, column "dose": "oops" is not'):
        read(tmp_path, start + b"b,oops\n" + b"a,1\n")
    assert read(tmp_path, start + b"caf\xe9,2\n")["id"][-1] == "café"


def test_a_stray_quotation_mark_is_text(tmp_path):
    assert read(tmp_path, 'id,dose\n5" disk,1\nb,2\n')["id"].to_list() == ['5" disk', "b"]


def test_two_fitting_sheets_need_a_setting(tmp_path):
    out = io.BytesIO()
    with xlsxwriter.Workbook(out) as book:
        for dose in (1, 2):
            sheet = book.add_worksheet(f"Day {dose}")
            sheet.write_row(0, 0, ["id", "dose"])
            sheet.write_row(1, 0, ["a", dose])
    with pytest.raises(InputError, match='sheet = "Day 1"'):
        read(tmp_path, out.getvalue())
    assert read(tmp_path, out.getvalue(), sheet="day 2")["dose"].item() == 2


def test_runaway_expansion_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "EXPANSION_ALLOWANCE_BYTES", limits.MIB)
    with pytest.raises(InputError, match="expands to more than"):
        read(tmp_path, gzip.compress(b"id,dose\n" + b"a,1\n" * 2**21))


@given(st.text('id,;dose\t"\n\r 1.e-[{', max_size=40) | st.binary(max_size=40))
def test_any_content_is_read_or_refused_but_never_crashes(tmp_path_factory, tail):
    head = "id,dose\n" if isinstance(tail, str) else b"id,dose\n"
    for content in (tail, head + tail):
        try:
            rows = read(tmp_path_factory.mktemp("any"), content)
        except InputError as error:
            assert error.place.startswith("f")
        else:
            assert rows["source_row"].is_sorted()
