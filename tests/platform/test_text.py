import pytest

from evalplatform import InputError
from evalplatform.reports import escaping, wording
from evalplatform.reports.wording import rounded_alike


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (wording.number(1234.5678), "1,235"),
        (wording.number(-0.000123456), "−0.0001235"),
        (wording.number(9.99996), "10.00"),
        (wording.number(2.5e-9, 2), "2.5e-9"),
        (wording.number(None), "–"),
        (wording.percent(0.00001), "0.001%"),
        (wording.percent(0.99996), "99.996%"),
        (wording.points(-0.014), "−1.4"),
        (wording.points(0.0), "0.0"),
        (wording.listing(["a", "b", "c"], most=2), "a, b and 1 more"),
        (sorted(["P10", "p2", "P2.5"], key=wording.natural_order), ["p2", "P2.5", "P10"]),
        (escaping.for_spreadsheet(" =SUM(A1)"), "' =SUM(A1)"),
        (escaping.for_spreadsheet("-1/10"), "'-1/10"),
        (escaping.for_spreadsheet("-0.5"), "-0.5"),
        (escaping.for_markdown("a|b\n[x](y)"), r"a\|b \[x\](y)"),
        (escaping.for_latex(r"\input{x}_%"), r"\textbackslash{}input\{x\}\_\%"),
        (escaping.for_latex("λ ≤ Δé"), r"$\lambda$ $\leq$ $\Delta$é"),
        (escaping.for_file_name("../Été 1"), "ete-1"),
    ],
)
def test_wording_and_escaping(written, expected):
    assert written == expected


@pytest.mark.parametrize(
    ("numbers", "texts"),
    [
        ((30.2013, 29.7044, 30.7291), ["30.20", "29.70", "30.73"]),
        ((212.68, 197.3, 229.29), ["213", "197", "229"]),
        ((123456.0, 101234.0, 150000.0), ["123,000", "101,000", "150,000"]),
        ((0.5, -0.0002, 1.1), ["0.50", "−0.0002", "1.10"]),
        ((2.54e-7, 2.11e-7, 3.02e-7), ["2.54e-7", "2.11e-7", "3.02e-7"]),
        ((8.31, 6.12, None), ["8.3", "6.1", "–"]),
        ((8.31234, None, None), ["8.312", "–", "–"]),
    ],
)
def test_an_estimate_and_its_interval_are_rounded_alike(numbers, texts):
    assert rounded_alike(*numbers) == texts


def test_a_wide_interval_leaves_the_estimate_two_digits():
    assert rounded_alike(-25, -215, 165) == ["−25", "−220", "160"]


def test_a_study_s_traceback_is_printed_on_request(lab, monkeypatch, capsys):
    monkeypatch.setenv("EVALPLATFORM_TRACEBACK", "1")
    lab.write("s", 'kind = "rates"')
    with pytest.raises(InputError):
        lab.compute("s")
    assert "Traceback" in capsys.readouterr().err
