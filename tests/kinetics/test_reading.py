"""Files, units, settings and `add`."""

import io
import tomllib

import pytest
import xlsxwriter

from evalplatform.errors import InputError
from evalplatform.inputs.sources import SourceFile
from evalplatform.kinetics import tables
from evalplatform.kinetics.reading.proposal import propose
from evalplatform.kinetics.reading.units import concentration_unit, rate_unit
from evalplatform.kinetics.report.page import build_report
from evalplatform.pipeline.proposal import Match
from tests.kinetics.series import CURVED, KIND, LEVELS, by_parameter, plate
from tests.support import EXAMPLES, SAMPLES

NO_COVERAGE = "\n[coverage]\nreplicates = 0\n"
SECOND = [2.0, 3.5, 4.9, 6.8, 7.9]


def table(header, *columns):
    rows = (",".join(map(str, row)) for row in zip(*columns, strict=True))
    return "\n".join([header, *rows]) + "\n"


PLAIN = table("substrate,rate", LEVELS, CURVED)
WIDE = table("S (µM),WT 1,WT 2,K7A", LEVELS, CURVED, SECOND, [1, "", 2.4, 3.4, 4])


def run(lab, settings, content, name="rates.csv"):
    return lab.results(KIND + settings + NO_COVERAGE, {name: content})


def sizes(results):
    return results.read(tables.MM_FITS)["series", "replicate", "n"].rows()


@pytest.mark.parametrize("text", ["uM", "µM", "μM", " UM ", "umol/L", "µmol L⁻¹"])
def test_spellings_of_micromolar(text):
    assert concentration_unit(text) == "µM"


@pytest.mark.parametrize(
    ("text", "unit"),
    [
        ("uM/min", "µM/min"),
        ("nM s⁻¹", "nM/s"),
        ("mM·h^-1", "mM/h"),
        ("M per second", "M/s"),
        ("pmol/L/hr", "pM/h"),
        ("µmol/min", None),
        ("µM/ms", None),
        ("mM", None),
    ],
)
def test_spellings_of_rates(text, unit):
    assert rate_unit(text) == unit


@pytest.mark.parametrize(
    ("rate", "enzyme", "factor", "unit"),
    [
        ("uM/min", 'value = 10, unit = "nM"', 100, "per minute"),
        ("M/s", 'value = 2, unit = "mM"', 500, "per second"),
        ("pM/h", 'value = 0.5, unit = "μM"', 2e-6, "per hour"),
    ],
)
def test_kcat_converts_units(lab, rate, enzyme, factor, unit):
    content = table(f"[S] (mM),v0 [{rate}]", LEVELS, CURVED)
    found = by_parameter(run(lab, f"enzyme = {{ {enzyme} }}", content).read(tables.MM_INTERVALS))
    for name, source in (("kcat", "vmax"), ("kcat_over_km", "vmax_over_km")):
        for value in ("estimate", "low", "high"):
            assert found[name][value] == pytest.approx(found[source][value] * factor)
    assert (found["kcat"]["unit"], found["kcat_over_km"]["unit"]) == (unit, f"per mM {unit}")


def test_without_units_there_is_no_kcat(lab):
    found = run(lab, 'enzyme = { value = 1, unit = "nM" }', PLAIN).read(tables.MM_INTERVALS)
    assert found["parameter"].to_list() == ["vmax", "km", "vmax_over_km"]


def test_a_series_own_enzyme_reaches_its_ratios(lab):
    found = lab.results(
        (EXAMPLES / "kinetics-mutants/study.toml").read_text() + NO_COVERAGE,
        {"plate.csv": (EXAMPLES / "kinetics-mutants/plate.csv").read_text()},
    )
    ratios = by_parameter(found.read(tables.MM_COMPARISONS).filter(series="D102N"))
    for value in ("ratio", "low", "high"):
        assert ratios["kcat_over_km"][value] == pytest.approx(ratios["vmax_over_km"][value] / 5)


def test_a_wide_table_gives_what_its_long_form_does(lab):
    long = run(lab, "", plate(a=CURVED, b=SECOND).write_csv()).read(tables.MM_INTERVALS)
    wide = run(lab, "", table("substrate,b,a", LEVELS, SECOND, CURVED)).read(tables.MM_INTERVALS)
    assert wide.equals(long) and long.height == 6


def test_wide_columns_as_replicates_with_a_gap(lab):
    grouping = '\n[series.wt]\ncolumns = ["wt 1", "WT 2"]'
    pooled = run(lab, grouping, WIDE)
    assert sizes(pooled) == [("K7A", None, 4), ("wt", None, 10)]
    assert sizes(run(lab, 'replicates = "independent"' + grouping, WIDE))[2:] == [
        ("wt", None, 10),
        ("wt", "WT 1", 5),
        ("wt", "WT 2", 5),
    ]


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("S,WT,WT", [("WT", None, 10)]),
        ("S,WT (uM/s),WT (uM/s)", [("WT", None, 10)]),
        ("S,v0,v1", [("v0", None, 5), ("v1", None, 5)]),
        ("S,WT (pH 7),WT (pH 8)", [("WT (pH 7)", None, 5), ("WT (pH 8)", None, 5)]),
    ],
)
def test_wide_headers(lab, header, expected):
    assert sizes(run(lab, "", table(header, LEVELS, CURVED, SECOND))) == expected


def test_wide_rows_may_name_their_series(lab):
    content = table("series,S,first,second,note", ["007"] * 5, LEVELS, CURVED, SECOND, "abcde")
    results = run(lab, 'columns.keep = ["note"]', content)
    assert sizes(results) == [("007", None, 10)]
    assert results.read(tables.MM_OBSERVATIONS)["replicate", "note"].row(0) == ("second", "a")


def test_exclusions_and_gaps_are_counted(lab):
    rule = '\n[[exclude]]\nwhere = { series = "WT 2", substrate = 16 }\nreason = "bubble"'
    lab.write("study", KIND + rule + NO_COVERAGE, {"rates.csv": WIDE})
    lab.compute("study")
    assert set(lab.sql("select reason, rows from exclusions").rows()) == {
        ("bubble", 1),
        ("the rate is missing", 1),
    }
    left = lab.sql("select max(abs(rate - fitted - residual)), count(*) from mm_observations")
    assert left.row(0) == (0, 13)


def test_an_empty_column_is_reported(lab):
    fits = run(lab, "", table("S,a,b", LEVELS, CURVED, [""] * 5)).read(tables.MM_FITS)
    assert fits["status"].to_list() == ["estimated", "too-few-levels"]


def test_a_workbook_and_decimal_commas_give_the_same(lab):
    plain = run(lab, "", WIDE).read(tables.MM_INTERVALS)
    assert (
        run(lab, "", WIDE.replace(",", ";").replace(".", ",").encode("cp1252"))
        .read(tables.MM_INTERVALS)
        .equals(plain)
    )
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"strings_to_numbers": True}) as book:
        sheet = book.add_worksheet()
        sheet.write(0, 0, "Plate 3")
        for row, line in enumerate(WIDE.splitlines(), start=2):
            sheet.write_row(row, 1, line.split(","))
    saved = run(lab, 'files = ["a.xlsx"]', content.getvalue(), "a.xlsx")
    assert saved.read(tables.MM_INTERVALS).equals(plain)


DESIGN = '\n[[coverage.designs]]\nname = "all"\nvmax = 1\nkm = 1\nnoise_sd = 1\nsubstrate = '


@pytest.mark.parametrize(
    ("settings", "content", "message"),
    [
        ("", PLAIN.replace("5.1", "high"), 'row 4, column "rate": "high" is not a number'),
        ("", WIDE.replace("4.9", "OVER"), 'row 4, column "WT 2": "OVER" is not a number'),
        ("", PLAIN.replace("4.0", "-4"), 'row 4, column "substrate": "-4.0" is negative'),
        ("", WIDE.replace("4.0,", "-4,"), r'row 4, column "S \(µM\)": "-4.0" is negative'),
        ("", PLAIN.replace("4.0", ""), "row 4: its substrate is empty"),
        ("", plate(a=CURVED).write_csv().replace("5.1,a", "5.1,"), "row 4: its series is empty"),
        ("", PLAIN.replace("substrate", "dose"), "columns.substrate"),
        ("", WIDE.replace("WT 2", ""), "column 3: it has values but no header"),
        ("", WIDE.replace("µM", "ppm"), r'column "S \(ppm\)".*units.substrate_label'),
        ("", table("S,a (uM/s),b (nM/s)", LEVELS, CURVED, SECOND), "its unit is nM/s"),
        ('units.substrate = "mM"', WIDE, "its unit is µM, but study.toml has mM"),
        ('units.substrate = "furlongs"', PLAIN, "units.substrate.*no known unit"),
        ('units.rate = "uM/day"', PLAIN, "units.rate.*no known unit"),
        ('enzyme = { value = 1, unit = "mg" }', PLAIN, "enzyme.unit.*no known unit"),
        ('enzyme = { value = 0, unit = "nM" }', PLAIN, "enzyme.value"),
        ('reference = "K7B"', WIDE, 'key reference.*Did you mean "K7A"'),
        (
            'reference = "K7A"\n[[exclude]]\nwhere = { series = "K7A" }\nreason = "x"',
            WIDE,
            "key reference",
        ),
        ('series.wt.columns = ["WT 3"]', WIDE, "series.wt.columns: no file has a column"),
        ('series.a.columns = ["WT 1"]\nseries.b.columns = ["WT 1"]', WIDE, 'belongs to "a" too'),
        ('series.b.enzyme = { value = 1, unit = "nM" }', WIDE, "key series.b"),
        ('replicates = "independent"', PLAIN, "nothing tells them apart"),
        (DESIGN + "[0, 1, 2, 3, 3]", PLAIN, "fewer than 4 distinct positive levels"),
        (DESIGN + "[1, 2, 3, 4]", PLAIN, "a design and a series are both named"),
    ],
)
def test_bad_input_is_named(lab, settings, content, message):
    with pytest.raises(InputError, match=message):
        lab.results(KIND + settings, {"rates.csv": content})


def added(lab, tmp_path, content, **options):
    (tmp_path / "rates.csv").write_text(content)
    return lab.add("study", tmp_path / "rates.csv", **options)


def test_add_understands_common_headers_and_units(lab, tmp_path):
    content = table("Variant,ATP (uM),Velocity (A340/min),Rep", ["wt"] * 5, LEVELS, CURVED, [1] * 5)
    drafted = added(lab, tmp_path, content)
    settings = tomllib.loads(drafted)
    assert settings["units"] == {"substrate": "µM", "rate_label": "A340/min"}
    assert settings["columns"]["series"] == "Variant"
    assert "# replicates = " in drafted and "# enzyme = " in drafted
    assert sizes(lab.compute("study", report=False)) == [("wt", None, 5)]


def test_add_offers_to_group_wide_columns_but_does_not_guess(lab, tmp_path):
    drafted = added(lab, tmp_path, WIDE)
    assert len(sizes(lab.compute("study", report=False))) == 3
    lab.write("study", drafted.replace("# series = ", "series = "))
    assert sizes(lab.compute("study", report=False)) == [("K7A", None, 4), ("WT", None, 10)]


def test_add_asks_which_column_tells_series_apart(lab, tmp_path):
    content = table("S,v,buffer", LEVELS * 2, CURVED + SECOND, ["tris"] * 5 + ["hepes"] * 5)
    added(lab, tmp_path, content, choices=['"buffer"'])
    assert sizes(lab.compute("study", report=False)) == [("hepes", None, 5), ("tris", None, 5)]


def test_add_asks_for_unknown_columns(lab, tmp_path):
    added(lab, tmp_path, table("x,y", LEVELS, CURVED), kind="kinetics", choices=['"x"'])
    assert sizes(lab.compute("study", report=False)) == [("y", None, 5)]


def test_add_asks_whether_files_are_one_series(lab, tmp_path):
    for name in ("a.csv", "b.csv"):
        (tmp_path / name).write_text(PLAIN)
    lab.add("study", tmp_path / "a.csv", tmp_path / "b.csv", choices=['"a"', '"b"'])
    assert sizes(lab.compute("study", report=False)) == [("a", None, 5), ("b", None, 5)]


def test_another_kinds_table_is_not_claimed():
    assert (
        propose([SourceFile.at(EXAMPLES / "rates-prompt-injection/episodes.csv")]).match
        == Match.NONE
    )


@pytest.mark.needs("samples")
@pytest.mark.parametrize(
    "name",
    [
        "icekat_rates",
        "nist_misra1d",
        "nlstools_vmkm",
        "nlstools_vmkmki",
        "puromycin",
        "renz_hk",
        "renz_onpg",
    ],
)
def test_each_sample_goes_through_add_to_a_report(lab, name):
    drafted = lab.add(name, SAMPLES / f"kinetics/{name}.csv")
    lab.write(name, drafted + "\n[coverage]\nreplicates = 100\n")
    results = lab.compute(name, report=False)
    assert set(results.read(tables.MM_FITS)["status"]) == {"estimated"}
    # NIST's adsorption data are precise enough to show that they follow no hyperbola.
    said = "A Hill curve fits better" if name == "nist_misra1d" else "95%"
    assert said in build_report(results).headline
