"""Ratings with a column per rater."""

import tomllib

import polars as pl
import pytest

from evalplatform import experiments
from evalplatform.cli.drafting import recognise
from evalplatform.errors import InputError
from evalplatform.experiments import tables
from evalplatform.inputs.sources import SourceFile
from tests.experiments.studies import plan
from tests.support import SHARED

# Krippendorff (2011), Computing Krippendorff's Alpha-Reliability: 4 observers and 12 units.
OBSERVERS = {
    "A": "1 2 3 3 2 1 4 1 2 . . .",
    "B": "1 2 3 3 2 2 4 1 2 5 . 3",
    "C": ". 3 3 3 2 3 4 2 2 5 1 .",
    "D": "1 2 3 3 2 4 4 1 2 5 1 .",
}
ALONE = {"unit": "case", "condition": None, "repetition": None, "paired": None}
RATED = {"file": "r.csv", "raters": ["p", "q"], "item": "case"}
CELLS = "a,1,1\nb,2,2\nc,,3\nd,3,NA\ne,1,2\nf,3,3\n"
ANSWERS = ['"nominal"', "[1, 2, 3]"]


def study(lab, text, outcome=(), ratings=(), **others):
    rated = {key: value for key, value in (RATED | dict(ratings)).items() if value is not None}
    own = {"type": "ordinal", "scale": [1, 2, 3], "ratings": rated} | dict(outcome)
    return lab.results(plan(ALONE, own, contrasts=None, **others), {"r.csv": text})


def saved(tmp_path, text, name="ratings.csv"):
    (tmp_path / name).write_text(text)
    return tmp_path / name


def drafted(lab, tmp_path, text, **options):
    return tomllib.loads(lab.add("s", saved(tmp_path, text), **options))


def estimate(results, statistic):
    return results.read(tables.AGREEMENT).filter(statistic=statistic)["estimate"].item()


@pytest.mark.parametrize(
    ("kind", "alpha"), [("nominal", 0.743), ("ordinal", 0.815), ("continuous", 0.849)]
)
def test_krippendorffs_example_gives_his_alpha_and_all_that_the_long_form_does(kind, alpha):
    wide = pl.DataFrame({name: cells.split() for name, cells in OBSERVERS.items()})
    wide = wide.cast(pl.Int64, strict=False).with_row_index("item")
    long = wide.unpivot(index="item", variable_name="rater", value_name="rating").drop_nulls()
    table = experiments.agreement(wide, type=kind, scale=range(1, 6), raters=tuple(OBSERVERS))
    assert round(table.filter(statistic="krippendorff_alpha")["estimate"].item(), 3) == alpha
    assert table.equals(experiments.agreement(long, type=kind, scale=range(1, 6)))


@pytest.mark.needs("samples")
def test_the_case_needs_only_its_type_and_scale(lab):
    lab.add("s", SHARED / "cases/judges/ratings-wide-with-gaps/ratings.csv", choices=ANSWERS)
    results = lab.compute("s", report=False)
    assert estimate(results, "cohen_kappa") == pytest.approx(0.8807339, abs=5e-8)


def test_gaps_are_counted_and_are_no_ratings(lab):
    results = study(lab, "case,p,q\n" + CELLS)
    ratings = results.read(tables.RATINGS)
    assert ratings.height == 10
    assert ratings.filter(item="c").select("rater", "value", "source_row").rows() == [("q", 3, 4)]
    assert ratings.select(tables.RATINGS.key).is_unique().all()
    lab.compute("study")
    assert 'Blank ratings of "y": 2.' in lab.sql("FROM notes").write_csv(quote_style="never")


def test_a_rater_can_be_excluded(lab):
    exclude = [{"where": {"rater": "r"}, "reason": "in training"}]
    text = "case,p,q,r\na,1,1,3\nb,2,2,3\nc,3,3,1\n"
    results = study(lab, text, ratings={"raters": ["p", "q", "r"]}, exclude=exclude)
    assert estimate(results, "cohen_kappa") == 1


def test_a_comparison_needs_a_rule_only_for_an_item_that_nobody_rated(lab):
    rated = {"file": "r.csv", "raters": ["p", "q"]}
    settings = plan({"repetition": None}, {"type": "ordinal", "scale": [1, 2], "ratings": rated})
    text = "unit,side,p,q\nu,a,2,\nu,b,1,1\nv,a,2,2\nv,b,,1\nw,a,2,1\n"
    results = lab.results(settings, {"r.csv": text + "w,b,1,1\n"})
    assert results.read(tables.CONTRASTS)["estimate"].item() == pytest.approx(5 / 6)
    with pytest.raises(InputError, match=r"row 7: its .* no rule for missing values\."):
        lab.results(settings, {"r.csv": text + "w,b,,\n"})


@pytest.mark.parametrize(
    ("rows", "outcome", "message"),
    [
        ("a,1,1\nb,2,7\nc,8,1", {}, r'row 3, column "Q": "7" is not on .*1 more cells'),
        ("a,1,1\nb,2,x", {"type": "continuous"}, 'row 3, column "Q": "x" is not a number'),
        ("a,1,1\nb,9,1", {"type": "continuous"}, 'row 3, column "P": "9.0" is off the scale'),
        ("a,1,1\n,2,2", {}, r"row 3: its unit is empty\."),
        ("a,1,1\nb,1,1\na,2,2", {}, "row 4: it repeats the rating of r.csv, row 2"),
    ],
)
def test_errors_name_the_files_row_and_column(lab, rows, outcome, message):
    with pytest.raises(InputError, match=message):
        study(lab, f"case,P,Q\n{rows}\n", outcome)


@pytest.mark.parametrize(
    ("outcome", "ratings", "message"),
    [
        ({}, {"rater": "p"}, "either rater or raters"),
        ({}, {"raters": None}, "either rater or raters"),
        ({}, {"raters": []}, "each rater's column once"),
        ({}, {"raters": ["p", "P"]}, "each rater's column once"),
        ({}, {"raters": ["p", "case"]}, "both raters and item"),
        ({}, {"raters": ["p", "z"]}, r'no column "z".*ratings\.raters'),
        ({"column": "p"}, {}, "column doesn't apply"),
    ],
)
def test_settings_that_cant_be(lab, outcome, ratings, message):
    with pytest.raises(InputError, match=message):
        study(lab, "case,p,q\n" + CELLS, outcome, ratings)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"raters": ["p", "z"]}, "Name the right one with raters"),
        ({"raters": ["p", "q"], "rater": "p"}, "^the ratings: it needs either rater or raters"),
    ],
)
def test_pythons_errors_name_the_argument(arguments, message):
    frame = pl.DataFrame({"item": [1, 2], "p": [1, 2], "q": [1, 2]})
    with pytest.raises(InputError, match=message):
        experiments.agreement(frame, type="continuous", **arguments)


@pytest.mark.parametrize(
    ("header", "kind"),
    [
        ("case,rater1,rater2", None),
        ("Essay no.,Rater A,Rater B", None),
        ("text,annotator_1,annotator_2", None),
        ("id,coder 1,coder 2", None),
        ("item,judge_a,judge_b", None),
        ("paper,Reviewer #1,Reviewer #2", None),
        ("patient,R1,R2", None),
        ("clip,rater_ana,rater_ben", None),
        ("clip,Ana,Ben", "experiments"),
        ("task,rater1,rater2", "experiments"),
    ],
)
def test_add_asks_only_for_the_type_and_the_scale(lab, tmp_path, header, kind):
    item, *raters = header.split(",")
    document = drafted(lab, tmp_path, f"{header}\n{CELLS}", kind=kind, choices=ANSWERS)
    assert document["design"]["unit"] == item
    assert document["outcomes"][0]["ratings"]["raters"] == raters
    assert estimate(lab.compute("s", report=False), "cohen_kappa") == pytest.approx(7 / 11)


def test_add_makes_an_outcome_of_each_criterion_but_none_of_remarks(lab, tmp_path):
    header = "id,rater1_tone,rater2_tone,rater1_facts,rater2_facts,rater1_why,rater2_why"
    document = drafted(lab, tmp_path, f"{header}\na,1,1,2,2,dull,fine\nb,2,1,1,2,long,\n")
    assert [outcome["name"] for outcome in document["outcomes"]] == ["tone", "facts"]


def test_add_asks_for_the_unit_where_items_come_in_groups(lab, tmp_path):
    document = drafted(lab, tmp_path, "essay,pupil,rater1,rater2\na,x,1,1\nb,x,2,1\nc,y,2,2\n")
    assert document["design"]["unit"] == "CHOOSE"
    assert document["outcomes"][0]["ratings"]["item"] == ["essay"]


def test_add_takes_ratings_beside_their_runs(lab, tmp_path):
    cells = [f"{scenario},{protocol}" for scenario in "xyz" for protocol in "ab"]
    runs = "scenario,protocol,score\n" + "".join(f"{c},{i * i}\n" for i, c in enumerate(cells))
    ratings = "scenario,protocol,rater1,rater2\n" + "".join(f"{c},1,2\n" for c in cells)
    choices = ['"scenario"', '"protocol"', "true", '"continuous"']
    choices += ['"ordinal"', "[1, 2]", '"a"', '"a"']
    lab.add("s", saved(tmp_path, runs, "runs.csv"), saved(tmp_path, ratings), choices=choices)
    assert lab.compute("s", report=False).read(tables.RATINGS).height == 12


def test_add_says_that_the_item_column_is_lacking(lab, tmp_path):
    with pytest.raises(InputError, match="none that says what was rated"):
        drafted(lab, tmp_path, "rater1,rater2\n1,1\n2,1\n")


@pytest.mark.parametrize(
    ("text", "asked", "kind"),
    [
        ("task,arm,judge,human,success\nt,a,1,1,1\nt,b,0,1,0\n", None, "rates"),
        ("task,success,judge_a,judge_b\nt,1,1,1\nu,0,1,0\n", None, "rates"),
        ("task,rater1,rater2\n" + CELLS, None, "rates"),
        ("substrate,R1,R2\n1,1,1\n2,2,2\n4,3,3\n8,3,3\n", None, "kinetics"),
        ("scenario,protocol,rater1,rater2\nx,a,1,1\nx,b,2,1\n", None, "experiments"),
        ("task,arm,judge,human\nt,a,1,1\nt,b,0,1\nu,a,0,0\n", "experiments", "experiments"),
        ("left,right,pairs\n1,1,40\n1,2,7\n2,1,9\n2,2,31\n", "experiments", "experiments"),
        ("id,pre,post\n" + CELLS, "experiments", "experiments"),
        ("id,build,Ana,Ben\na,x,1,1\nb,x,2,1\nc,y,2,2\nd,y,1,2\n", "experiments", "experiments"),
    ],
)
def test_other_tables_are_not_taken_for_ratings(tmp_path, text, asked, kind):
    recognised, proposal = recognise([SourceFile.at(saved(tmp_path, text))], asked)
    assert recognised == kind
    assert not any("ratings" in outcome for outcome in proposal.settings.get("outcomes", ()))


@pytest.mark.parametrize(
    "text", ["clip,Ana,Ben\n" + CELLS, "gene,R1,R2\na,1.5,2.5\nb,3.5,4.5\n"], ids=["names", "R1"]
)
def test_without_a_sign_of_raters_add_needs_the_kind(lab, tmp_path, text):
    with pytest.raises(InputError, match="not those of any kind"):
        drafted(lab, tmp_path, text)


def test_a_value_that_looks_like_a_raters_header_is_no_header(tmp_path):
    path = saved(tmp_path, "case,grading,seconds\na,judge_a,1.5\na,judge_b,2.5\n")
    _, proposal = recognise([SourceFile.at(path)], "experiments")
    assert [outcome["name"] for outcome in proposal.settings["outcomes"]] == ["seconds"]


def test_the_kind_that_takes_such_a_table_mentions_the_other(lab, tmp_path):
    path = saved(tmp_path, "task,rater1,rater2\n" + CELLS)
    assert "--kind experiments" in recognise([SourceFile.at(path)], None)[1].understood[-1]
