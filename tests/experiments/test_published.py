"""Whole studies against the values of R, survival, coin, irr and irrCAC."""

import json
import math

import polars as pl
import pytest

from evalplatform import experiments
from evalplatform.experiments import tables
from tests.experiments.studies import plan
from tests.support import SAMPLES

pytestmark = pytest.mark.needs("samples")
FOLDER = SAMPLES / "experiments"


@pytest.fixture(scope="module")
def expected():
    return json.loads((FOLDER / "expected.json").read_text())


def close(value):
    return pytest.approx(value, rel=1e-9, abs=1e-15)


def study(lab, file, unit, condition, column, pairs, design=(), **outcome):
    design = {"unit": unit, "condition": condition, "repetition": None} | dict(design)
    contrasts = [{"outcome": "y", "a": a, "b": b, "role": "confirmatory"} for a, b in pairs]
    path = str(FOLDER / f"{file}.csv")
    return lab.results(plan(design, {"column": column, **outcome}, contrasts=contrasts, files=path))


def assert_t(row, wanted):
    found = [row[name] for name in ("estimate", "standard_error", "statistic", "df", "p")]
    assert found == close([wanted[name] for name in ("estimate", "se", "t", "df", "p")])
    assert [row["low"], row["high"]] == close(wanted["ci"])


@pytest.mark.parametrize(
    ("file", "columns", "pair"),
    [
        ("sleep", ("patient", "drug", "extra_hours"), (2, 1)),
        ("zea_mays", ("pair", "arm", "height_in"), ("cross", "self")),
    ],
)
def test_paired_means(lab, expected, file, columns, pair):
    (row,) = study(lab, file, *columns, [pair]).read(tables.CONTRASTS).to_dicts()
    assert_t(row, expected[file]["paired_t"])
    assert row["p_randomisation"] == close(expected[file]["sign_flip"]["p_two_sided"])
    assert row["effect_size"] == close(expected[file]["d_z"])


def test_pots_as_units(lab, expected):
    pairs, design = [("cross", "self")], {"repetition": "pair"}
    results = study(lab, "zea_mays", "pot", "arm", "height_in", pairs, design)
    (row,) = results.read(tables.CONTRASTS).to_dicts()
    assert_t(row, expected["zea_mays"]["pot_as_cluster"]["equal_weight_t"])


def test_independent_groups(lab, expected):
    pairs = [("trt1", "ctrl"), ("trt2", "ctrl"), ("trt2", "trt1")]
    results = study(lab, "plant_growth", "plant", "group", "weight", pairs, {"paired": False})
    table, wanted = results.read(tables.CONTRASTS), expected["plant_growth"]
    assert table["p_adjusted"].to_list() == close(wanted["holm_welch"])
    assert table["verdict"].to_list() == ["inconclusive", "inconclusive", "better"]
    for row in table.to_dicts():
        own = wanted[f"{row['a']} - {row['b']}"]
        assert_t(row, own["welch"])
        assert row["p_randomisation"] == close(own["exact_permutation_p"])
        assert row["win_probability"] == close(own["prob_superiority"])
        assert row["effect_size"] == close(own["hedges_g"])


@pytest.mark.parametrize("index", range(3))
def test_censored_times(lab, expected, index):
    wanted = expected["freireich_6mp"][index]
    time = {"type": "time", "event": "event", "non_event": "censored", "horizon": wanted["tau"]}
    results = study(lab, "freireich_6mp", "pair", "arm", "time", [wanted["arms"]], **time)
    (row,), summaries = results.read(tables.CONTRASTS).to_dicts(), results.read(tables.SUMMARIES)
    assert row["estimate"] == close(wanted["difference"])
    assert row["standard_error"] == close(wanted["se_pair_jackknife"])
    assert [row["low"], row["high"]] == close(wanted["ci_pair_jackknife_t"])
    assert summaries["mean"].to_list() == close(wanted["rmst"])
    assert summaries["median"].to_list() == wanted["km_median"]
    assert summaries["censored"].sum() == wanted["censored_before_tau"]


@pytest.mark.parametrize("rule", ["failure", "exclude"])
def test_terminal_bench(lab, expected, rule):
    wanted = expected["terminal_bench"]
    pairs = [own["contrast"].split(" - ") for own in wanted["contrasts"]]
    design = {"repetition": "repetition", "repetitions": 5, "units": 80}
    columns = ("task", "system", "resolved")
    results = study(
        lab, "terminal_bench_runs", *columns, pairs, design, type="binary", missing=rule
    )
    for row, own in zip(
        results.read(tables.CONTRASTS).to_dicts(), wanted["contrasts"], strict=True
    ):
        assert_t(row, own["paired_t" if rule == "failure" else "observed_only"])
        assert [row["worst_case_low"], row["worst_case_high"]] == close(own["worst_case_bounds"])
        assert row["units"] == (80 if rule == "failure" else own["observed_only"]["tasks"])
        if rule == "failure":
            assert row["p_randomisation"] == close(own["sign_flip_p"])
    shares = {
        r["condition"]: r["events"] / r["runs"] for r in results.read(tables.SUMMARIES).to_dicts()
    }
    key = "accuracy_in_source_files" if rule == "failure" else "accuracy_dropping_empty"
    assert shares == close(wanted[key])
    assert results.read(tables.LEDGER)["blank"].sum() == 418


@pytest.mark.parametrize("file", ["krippendorff_4obs", "fleiss_diagnoses", "anxiety_3raters"])
def test_agreement(lab, expected, file):
    wanted, found = expected[file], {}
    types = {"nominal": "nominal", "ordinal": "ordinal", "interval": "continuous"}
    for metric in wanted["alpha"].keys() & types:
        outcome = {
            "column": "rating",
            "type": types[metric],
            "scale": wanted["gwet_irrCAC"]["categories"],
            "ratings": {"file": str(FOLDER / f"{file}.csv"), "rater": "rater", "item": ["item"]},
        }
        design = {"unit": "item", "condition": None, "repetition": None, "paired": None}
        table = lab.results(plan(design, outcome, contrasts=None)).read(tables.AGREEMENT)
        found |= dict(table.select("statistic", "estimate").rows())
        assert found["krippendorff_alpha"] == close(wanted["alpha"][metric])
    # With missing ratings, Fleiss' kappa doesn't apply and has no row.
    assert found.get("fleiss_kappa", 2) == close(wanted.get("fleiss_kappa", 2))
    names = {"identity": "gwet_ac1", "linear": "gwet_ac2_linear", "quadratic": "gwet_ac2_quadratic"}
    for weights in wanted["gwet_irrCAC"].keys() & names:
        value = wanted["gwet_irrCAC"][weights]["coefficient_value"]
        assert found[names[weights]] == pytest.approx(value, abs=1e-9)


def test_weighted_kappa(expected):
    counts = pl.read_csv(FOLDER / "stuart_vision_counts.csv")
    women = pl.DataFrame([row[:2] for row in counts.rows() for _ in range(row[2])], orient="row")
    ratings = women.with_row_index("item").unpivot(index="item", variable_name="rater")
    table = experiments.agreement(ratings, type="ordinal", scale=range(1, 5), rating="value")
    found = table.filter(pl.col("statistic").str.contains("cohen|weighted"))["estimate"]
    assert found.to_list() == close(list(expected["stuart_vision"].values()))


def test_power(expected):
    for row in pl.read_csv(FOLDER / "power_t_test.csv").to_dicts():
        (found,) = experiments.power(
            effect=row["delta"],
            sd=row["sd"],
            paired=row["type"] == "paired",
            units=row["n"],
            level=round(1 - row["alpha"], 12),
            sd_factors=1,
        ).to_dicts()
        assert found["power"] == pytest.approx(row["power"], abs=1e-9)
        assert found["units_needed"] == math.ceil(row["n_for_80"])
    wanted = expected["power"]["detectable_dz_K20_power80"].values()
    for comparisons, effect in zip((1, 2, 6), wanted, strict=True):
        table = experiments.power(
            effect=1, sd=1, paired=True, units=20, sd_factors=1, comparisons=comparisons
        )
        assert table["detectable_effect"].item() == pytest.approx(effect, abs=1e-9)
