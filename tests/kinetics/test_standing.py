"""When a fit is contradicted, when it gets a caution, and where the advice leads."""

import re

import numpy as np
import polars as pl
import pytest

from evalplatform import kinetics
from evalplatform.errors import InputError
from evalplatform.kinetics import tables
from evalplatform.kinetics.report.page import build_report
from tests.kinetics.assays import CURVES, DESIGNS, KM, VMAX, assays, noisy
from tests.kinetics.series import answered, bounds, by_parameter, frame
from tests.support import SAMPLES

PUBLISHED = SAMPLES / "assays" / "published_rates.csv"


def files(rates):
    return {"r.csv": rates.drop("inhibitor", strict=False).write_csv()}


@pytest.mark.needs("samples")
def test_published_series_all_get_an_interval_and_few_are_contradicted(lab):
    results, _, answers = answered(lab, "", {"r.csv": PUBLISHED.read_bytes()})
    km = {series: row for (series, name), row in answers.items() if name == "km"}
    assert len(km) == 19 and all(row["low"] and row["high"] for row in km.values())
    against = {series for (series, _), row in answers.items() if row["standing"] == "contradicted"}
    assert against == {"Lminor", "luc No_Metal 156", "luc No_Metal wt"}
    # In the last two only Vmax moves: the remedy's Km is within the interval.
    assert [name for name, row in km.items() if row["standing"] == "contradicted"] == ["Lminor"]
    table = build_report(results).attachments["constants.md"]
    assert "| puro untreated | 0.048 (0.031 to 0.070)† |" in table


@pytest.mark.parametrize("repeats", [1, 3])
def test_clean_series_are_seldom_contradicted(repeats):
    found = kinetics.diagnostics(assays(1000, repeats=repeats))
    assert found.filter(holds=False)["series"].n_unique() <= 20


@pytest.mark.parametrize(
    "truth", [{"model": "hill", "hill": 1.6}, {"model": "substrate-inhibition", "ki": 70 * KM}]
)
def test_a_law_that_moves_km_is_noticed(truth):
    assert kinetics.diagnostics(assays(300, **truth))["series"].n_unique() >= 0.95 * 300


def test_strong_evidence_that_moves_nothing_is_a_caution():
    s = np.repeat(DESIGNS[0], 3)
    rates = noisy(CURVES["hill"](s, 0, VMAX, KM, 1.02), 0.01, substrate=s)
    (found,) = kinetics.diagnostics(rates).to_dicts()
    assert (found["check"], found["holds"]) == ("shape_fits", None) and found["p"] < 1e-6
    assert found["reason"].count(". ") == 0 and 'model = "hill"' in found["reason"]


@pytest.mark.parametrize("model", ["michaelis-menten", "hill", "substrate-inhibition"])
@pytest.mark.parametrize("weights", ["none", "relative"])
def test_the_outlier_test_holds_its_level(model, weights):
    s = np.array([0.34, 1, 3, 9, 28, 83, 250, 750])
    truth = np.tile(1000 * s / (2 + s), (1000, 1))
    rates = noisy(truth, 40 if weights == "none" else 0.05 * truth, substrate=s)
    found = kinetics.diagnostics(rates, model=model, weights=weights).filter(check="no_stray_rate")
    assert found.height <= 20 and not (found["p"] < 1e-7).any()


def follow_advice(rates):
    """Each series' choices of law and weights, until none is advised or one comes again."""
    paths = {name: [("michaelis-menten", "none")] for name in rates["series"].unique()}
    going = set(paths)
    while going:
        last, going = {name: paths[name][-1] for name in going}, set()
        for model, weights in set(last.values()):
            names = [name for name, choice in last.items() if choice == (model, weights)]
            own = rates.filter(pl.col("series").is_in(names))
            found = kinetics.diagnostics(own, model=model, weights=weights)
            for name, reason in found.select("series", "reason").rows():
                advised = dict(re.findall(r'(model|weights) = "([\w-]+)"', reason))
                if advised and name not in going:
                    choice = advised.get("model", model), advised.get("weights", weights)
                    assert choice not in paths[name], (name, paths[name], reason)
                    paths[name].append(choice)
                    going.add(name)
    return paths


def test_advice_never_goes_in_a_circle():
    rng, s = np.random.default_rng(2), np.repeat(DESIGNS[0], 2)
    hill, ki = rng.uniform(0.7, 1.6, (600, 1)), KM * 10 ** rng.uniform(1, 3, (600, 1))
    truth = VMAX * s**hill / (KM**hill + s**hill) / (1 + s / ki)
    noise = 0.05 * VMAX * (truth / VMAX) ** rng.uniform(0, 1, (600, 1))
    paths = follow_advice(noisy(truth, noise, substrate=s))
    assert sum(len(path) > 1 for path in paths.values()) > 200


def test_one_replicates_chance_shape_does_not_contradict_the_series():
    days = [assays(1, seed=1), assays(1, seed=2), assays(1, "hill", hill=1.5, seed=3)]
    rates = pl.concat(own.with_columns(replicate=day) for day, own in enumerate(days))
    assert kinetics.diagnostics(rates, independent=True)["holds"].to_list() == [None]
    rates = pl.concat(assays(1, "hill", seed=day).with_columns(replicate=day) for day in range(3))
    assert kinetics.diagnostics(rates, independent=True)["holds"].to_list() == [False] * 3


SHAPES = {"plain": "michaelis-menten", "steep": "hill", "bent": "substrate-inhibition"}
OWN_LAWS = """reference = "plain"
series.steep = { model = "hill" }
series.bent = { model = "substrate-inhibition", weights = "relative" }
units = { substrate = "µM" }
"""


def test_each_series_may_have_its_own_law_and_weights(lab):
    own = {
        name: assays(1, law, "proportional" if name == "bent" else "constant").with_columns(
            series=pl.lit(name)
        )
        for name, law in SHAPES.items()
    }
    results, headline, answers = answered(lab, OWN_LAWS, files(pl.concat(own.values())))
    for name, law in SHAPES.items():
        weights = "relative" if name == "bent" else "none"
        alone = by_parameter(kinetics.intervals(own[name], model=law, weights=weights))
        for parameter, row in alone.items():
            assert bounds(answers[name, parameter]) == pytest.approx(bounds(row))
    assert dict(results.read(tables.MM_FITS).select("series", "model").rows()) == SHAPES
    assert set(results.read(tables.MM_COVERAGE)["series"]) == set(SHAPES)
    ratios = results.read(tables.MM_COMPARISONS)
    assert ratios.filter(series="steep")["parameter"].to_list() == ["vmax"]
    assert ratios.filter(series="bent", parameter="km")["p"].item() > 0.05
    assert "contradict" not in headline
    report = build_report(results)
    assert "| Km (µM) | K½ (µM) | h | Ki (µM) |" in report.attachments["constants.md"]
    assert "rates of steep were fitted to the Hill equation" in report.methods


def test_the_advice_for_one_of_several_series_works_as_it_is_written(lab):
    rates = pl.concat(assays(1, law).with_columns(series=pl.lit(n)) for n, law in SHAPES.items())
    headline = answered(lab, "", files(rates))[1]
    advice = re.findall(r'Add (model = "[\w-]+") under (\[series\."\w+"\])', headline)
    settings = "".join(f"{table}\n{line}\n" for line, table in advice)
    assert len(advice) == 2 and "contradict" not in answered(lab, settings, files(rates), "next")[1]


def test_curves_of_doses_need_a_study_of_their_own(lab):
    with pytest.raises(InputError, match="model of only some series"):
        answered(lab, 'series.all = { model = "dose-response" }', files(frame([1], [1])))


def test_the_methods_paragraph_has_the_counts_and_what_was_left_out(lab):
    rule = 'exclude = [{ reason = "a bubble", where = { source_row = 2 } }]'
    results = answered(lab, f'evidence = "synthetic"\n{rule}', files(assays(1)))[0]
    text = build_report(results).methods
    assert text.startswith(
        "The 23 rates of one series were fitted to the Michaelis-Menten equation"
    )
    assert "1 rate (a bubble)" in text and "Bates and Watts" in text


def test_a_hill_slope_that_a_dilution_error_would_give_is_only_a_caution():
    substrate = np.repeat(KM * 4.0 ** np.arange(-5, 2), 3)
    truth = CURVES["hill"](substrate, 0, VMAX, KM, 0.93)
    found = kinetics.diagnostics(noisy(truth, 0.01 * truth, substrate=substrate))
    assert found["cause", "holds"].rows() == [("shape", None)] and found["p"].item() < 1e-6


def test_rates_under_the_readers_resolution_are_not_taken_for_proportional_noise():
    substrate = np.repeat(KM * 4.0 ** np.arange(-6, 1), 3)
    rates = noisy(VMAX * substrate / (KM + substrate), 0.05, substrate=substrate)
    rates = rates.with_columns(rate=pl.when(pl.col("rate") > 0.3).then("rate").otherwise(1e-14))
    assert not kinetics.diagnostics(rates)["reason"].str.contains("relative").any()
