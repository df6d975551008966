import pytest

from evalplatform.reports import escaping, wording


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
