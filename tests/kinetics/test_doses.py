"""Curves of an inhibitor's dose: IC50 and Morrison's Ki, from the files to the report."""

import tomllib

import numpy as np
import polars as pl
import pytest
from scipy.optimize import curve_fit

from evalplatform import kinetics
from evalplatform.errors import InputError
from evalplatform.kinetics import tables
from evalplatform.kinetics.report.page import build_report
from evalplatform.reports.blocks import Plot
from evalplatform.reports.figures import render_svg
from tests.kinetics.assays import (
    DESIGNS,
    DOSES,
    ENZYME,
    active_share,
    logistic,
    noisy,
    plate_files,
    screen,
    tight_binding,
)
from tests.kinetics.series import answered, bounds, by_parameter
from tests.support import SAMPLES

MODEL = 'model = "dose-response"\n'
TITRATION = np.repeat(1.6 ** np.arange(-1, 11), 2)
MPRO = SAMPLES / "assays" / "mpro_dose_response.csv"


def curve(name="all", noise_sd=2, seed=1, **truth):
    rows = noisy(logistic(DOSES, **truth), noise_sd, seed, inhibitor=DOSES)
    return rows.with_columns(series=pl.lit(name))


def files(*curves):
    rows = pl.concat(curves, how="diagonal_relaxed").rename({"inhibitor": "inhibitor (nM)"})
    return {"r.csv": rows.write_csv()}


def brute_force(doses, rate):
    """IC50, h and the least RSS with free plateaus, on a dense grid over the whole box."""
    ic50 = np.geomspace(doses.min() / 1e3, doses.max() * 1e3, 900)[:, None]
    hill = np.geomspace(0.1, 20, 80)
    active = 1 / (1 + np.exp((hill[:, None] * np.log(doses / ic50)[:, None]).clip(-99, 99)))
    centred, level = active - active.mean(axis=2, keepdims=True), rate - rate.mean()
    span = centred @ level / np.maximum(np.square(centred).sum(axis=2), 1e-200)
    bottom = rate.mean() - span * active.mean(axis=2)
    rss = level @ level - span * (centred @ level)
    is_in_box = np.maximum(abs(bottom), abs(bottom + span)) < 9 * abs(rate).max()
    return ic50 + 0 * hill, hill + 0 * ic50, np.where(is_in_box, rss, np.inf)


def assert_brute_force_agrees(rates):
    fits, found = (
        each(rates, model="dose-response") for each in (kinetics.fits, kinetics.intervals)
    )
    for own, fit in zip(rates.sort("series").partition_by("series"), fits.to_dicts(), strict=True):
        ic50, hill, rss = brute_force(own["inhibitor"].to_numpy(), own["rate"].to_numpy())
        assert fit["rss"] <= rss.min() * (1 + 1e-6), fit["series"]
        intervals = by_parameter(found.filter(series=fit["series"]))
        inside = rss <= (fit["threshold"] or 0)
        for name, values in (("ic50", ic50[inside]), ("hill", hill[inside])):
            assert np.all(values >= (intervals[name]["low"] or 0) * 0.999), (fit["series"], name)
            assert np.all(values <= (intervals[name]["high"] or np.inf) * 1.001), (
                fit["series"],
                name,
            )


def test_no_dense_grid_fits_better_or_reaches_beyond_an_interval():
    rng = np.random.default_rng(4)
    ic50, hill = np.exp(rng.uniform(0, 12, (60, 1))), rng.lognormal(0, 0.7, (60, 1))
    noise = rng.choice([1, 4, 12], (60, 1))
    assert_brute_force_agrees(noisy(logistic(DOSES, ic50=ic50, hill=hill), noise, inhibitor=DOSES))


@pytest.mark.needs("samples")
def test_real_curves_agree_with_brute_force_and_r():
    rates = pl.read_csv(MPRO).rename({"inhibitor (nM)": "inhibitor"})
    assert_brute_force_agrees(rates)
    found = by_parameter(
        kinetics.intervals(rates.filter(series="ASAP-0017714-001"), model="dose-response")
    )
    assert bounds(found["ic50"]) == pytest.approx((73.349, 65.614, 81.960), abs=0.0005)
    assert found["hill"]["estimate"] == pytest.approx(1.0641, abs=0.00005)


@pytest.mark.needs("samples")
def test_a_real_screen_goes_from_add_to_an_answer_that_names_its_activators(lab):
    assert tomllib.loads(lab.add("study", MPRO))["model"] == "dose-response"
    found = lab.compute("study", report=False).read(tables.MM_DIAGNOSTICS).filter(holds=False)
    reasons = dict(found.select("series", "reason").rows())
    assert "rise to a peak at 50 nM" in reasons["ASAP-0015657-001"]
    assert "rise with the inhibitor" in reasons["ASAP-0000238-001"]
    assert "ASAP-0017714-001" not in reasons


@pytest.mark.parametrize("fixed", [{}, {"bottom": 5}, {"top": 100, "bottom": 5}])
def test_intervals_cover_and_clean_curves_keep_their_standing(fixed):
    truth = {"top": 100, "ic50": 140, "hill": 1.2, "bottom": 5}
    rates = noisy(np.tile(logistic(DOSES, **truth), (500, 1)), 3, inhibitor=DOSES)
    found = kinetics.intervals(rates, model="dose-response", **fixed)
    for name in truth.keys() - fixed.keys():
        rows = found.filter(parameter=name)
        assert 0.92 < ((rows["low"] < truth[name]) & (truth[name] < rows["high"])).mean() < 0.98
    for name, value in fixed.items():
        assert set(found.filter(parameter=name)["estimate", "interval_reason"].rows()) == {
            (value, "fixed")
        }
    against = kinetics.diagnostics(rates, model="dose-response", **fixed)
    assert against.filter(holds=False).height <= 10 and against.height <= 30


def test_units_and_an_offset_change_nothing_else():
    rates = curve()
    expected = by_parameter(kinetics.intervals(rates, model="dose-response"))
    moved = rates.reverse().with_columns(pl.col("inhibitor") * 1e-9, pl.col("rate") * 7 - 200)
    found = by_parameter(kinetics.intervals(moved, model="dose-response"))
    for name, scale, shift in (
        ("ic50", 1e-9, 0),
        ("hill", 1, 0),
        ("top", 7, -200),
        ("bottom", 7, -200),
    ):
        assert bounds(found[name]) == pytest.approx(
            np.array(bounds(expected[name])) * scale + shift, rel=1e-6, abs=0
        )


def test_a_curve_without_a_plateau_gets_an_open_bound(lab):
    results, headline, answers = answered(lab, MODEL, files(curve(ic50=60_000)))
    low = answers["all", "ic50"]["low"]
    assert answers["all", "ic50"]["high"] is None and 1000 < low < 60_000
    assert "only that IC50 is above " in headline and "reach no lower plateau" in headline
    assert "| all | above " in build_report(results).attachments["constants.md"]


def test_an_inactive_compound_is_bounded_once_the_bottom_is_known(lab):
    flat = files(curve(ic50=1e12))
    headline = answered(lab, MODEL, flat)[1]
    assert "no change with the dose, up to 19,680 nM" in headline and "gives IC50 above" in headline
    ic50 = answered(lab, f"{MODEL}dose_response.bottom = 0", flat, "next")[2]["all", "ic50"]
    assert ic50["low"] > DOSES.max() and ic50["high"] is None


def controls(name, level, seed):
    rate = np.random.default_rng(seed).normal(level, 2, 8)
    return pl.DataFrame({"series": name, "inhibitor": None, "rate": rate})


def test_controls_join_each_fit_as_rates_at_the_two_ends(lab):
    weak, ends = curve("weak", ic50=30_000), [controls("DMSO", 100, 2), controls("no enzyme", 0, 3)]
    settings = f'{MODEL}dose_response = {{ top = "DMSO", bottom = "no enzyme" }}'
    results, _, answers = answered(lab, settings, files(weak, curve("strong"), *ends))
    assert results.read(tables.MM_FITS).select("series", "n").rows() == [
        ("strong", 36),
        ("weak", 36),
    ]
    doses = np.r_[DOSES, [1e-30] * 8, [1e30] * 8]
    rate = np.concatenate([each["rate"] for each in (weak, *ends)])
    expected = curve_fit(logistic, doses, rate, [100, 30_000, 1, 0], xtol=1e-12)[0]
    assert answers["weak", "ic50"]["estimate"] == pytest.approx(expected[1], rel=1e-5)
    assert answers["weak", "ic50"]["low"] < 30_000 < answers["weak", "ic50"]["high"]
    report = build_report(results)
    assert "Hollow points are controls" in report.lead[0].caption
    plots = [b for section in report.sections for b in section.blocks if isinstance(b, Plot)]
    assert all("<svg" in render_svg(plot) for plot in (report.lead[0], *plots))


def test_each_plate_has_its_own_controls(lab):
    plates = {
        f"{name}.csv": files(curve(name, top=top), controls("DMSO", top, 2))["r.csv"]
        for name, top in (("a", 100), ("b", 50))
    }
    results, _, answers = answered(lab, f'{MODEL}dose_response.top = "DMSO"', plates)
    assert results.read(tables.MM_FITS)["n"].to_list() == [28, 28]
    assert answers["b", "top"]["estimate"] == pytest.approx(50, abs=2)


def test_ki_by_cheng_and_prusoff(lab):
    settings = f"{MODEL}dose_response = {{ substrate = 30, km = 10 }}"
    results, headline, answers = answered(lab, settings, files(curve()))
    assert bounds(answers["all", "ki"]) == pytest.approx(
        np.array(bounds(answers["all", "ic50"])) / 4
    )
    assert answers["all", "ki"]["standing"] == "supported" and " and Ki 3" in headline
    assert "Cheng and Prusoff" in build_report(results).methods


def test_an_ic50_near_the_enzyme_points_to_morrison_and_the_advice_works(lab):
    rates = noisy(100 * active_share(TITRATION, 2.0), 1, inhibitor=TITRATION)
    rates = files(rates.drop("series"))
    known = 'enzyme = { value = 10, unit = "nM" }\ndose_response = { substrate = 10, km = 10 }'
    _, headline, answers = answered(lab, MODEL + known, rates)
    assert (
        "enzyme concentration exceeds the fitted IC50" in headline and "tight-binding" in headline
    )
    assert [answers["all", name]["standing"] for name in ("ic50", "ki")] == [
        "conditional",
        "contradicted",
    ]
    ki = answered(lab, f'model = "tight-binding"\n{known}', rates, "next")[2]["all", "ki"]
    assert ki["low"] < 1 < ki["high"] < 1.3 and ki["standing"] == "supported"


def test_morrisons_intervals_cover():
    s, i = (np.repeat(grid.ravel(), 2) for grid in np.meshgrid(DESIGNS[0], [0, 5, 10, 20.0]))
    rates = noisy(
        np.tile(tight_binding(s, i), (300, 1)), 0.2, substrate=s, inhibitor=i, enzyme=ENZYME
    )
    ki = kinetics.intervals(rates, model="tight-binding").filter(parameter="ki")
    assert 0.91 < ((ki["low"] < 5) & (ki["high"] > 5)).mean() < 0.99
    assert kinetics.diagnostics(rates, model="tight-binding").filter(holds=False).height <= 6
    classical = kinetics.diagnostics(rates, model="competitive").filter(holds=False)
    assert classical.filter(check="enzyme_below_ki").height == 300


def test_a_titration_too_tight_to_measure_has_an_upper_bound():
    doses = np.repeat(np.linspace(0, 20, 11), 2)
    rates = noisy(100 * active_share(doses, 1e-6), 2, inhibitor=doses, enzyme=ENZYME)
    found = by_parameter(kinetics.intervals(rates, model="tight-binding"))["ki_apparent"]
    assert found["low"] is None and found["high"] < 0.2


@pytest.mark.parametrize(
    "design",
    [
        {"model": "dose-response", "top": 100, "ic50": 140, "hill": 1, "bottom": 0},
        {"model": "tight-binding", "top": 100, "ki": 20, "bottom": 0, "enzyme": 50},
    ],
)
def test_a_declared_design_gets_the_coverage_study(design):
    found = kinetics.coverage(inhibitor=DOSES, noise_sd=3, replicates=500, **design)
    assert found["coverage"].is_between(0.92, 0.98).all() and found["level_supported"].all()


def test_independent_replicates_and_ratios(lab):
    curves = [
        curve(name, seed=day + ic50, ic50=ic50 * (1 + day / 10), bottom=-1).with_columns(
            replicate=day
        )
        for name, ic50 in (("a", 50), ("b", 500))
        for day in range(3)
    ]
    settings = f'{MODEL}reference = "a"\nreplicates = "independent"'
    results, headline, answers = answered(lab, settings, files(*curves))
    each = (
        results.read(tables.MM_INTERVALS)
        .drop_nulls("replicate")
        .filter(series="a", parameter="bottom")
    )
    assert answers["a", "bottom"]["estimate"] == pytest.approx(each["estimate"].mean())
    ratios = by_parameter(results.read(tables.MM_COMPARISONS))
    assert set(ratios) == {"ic50", "hill"} and ratios["ic50"]["low"] < 10 < ratios["ic50"]["high"]
    assert "Against a, IC50 is " in headline


def test_a_screen_is_ranked_and_its_weak_compounds_are_bounded(lab):
    results, headline, _ = answered(lab, MODEL, files(screen(12)))
    assert headline.startswith("IC50 is determined for ") and "\nIC50 is above " in headline
    report = build_report(results)
    assert report.table[0][:3] == ["Series", "IC50 (nM)", "h"] and len(report.table) == 13
    ranked = report.lead[0]
    assert ranked.name == "potencies"
    assert "IC50 (nM)" in render_svg(ranked)


LONG = curve().select("inhibitor", "rate")
FORMS = {
    "a compound's name": LONG.select(
        compound=pl.lit("all"), **{"Conc (nM)": "inhibitor", "% activity": "rate"}
    ),
    "names under inhibitor": LONG.select(
        Inhibitor=pl.lit("all"), **{"concentration (nM)": "inhibitor"}, v="rate"
    ),
    "percent inhibition": LONG.select(
        **{"Dose (nM)": "inhibitor", "% Inhibition": 100 - pl.col("rate")}
    ),
    "logarithms": LONG.select(pl.col("inhibitor").log10().alias("log[I] (nM)"), "rate"),
    "a unit after an underscore": LONG.select(Compound_Conc_nM="inhibitor", activity="rate"),
    "logarithms after an underscore": LONG.select(conc_lognM=pl.col("inhibitor").log10(), v="rate"),
    "wide": LONG.select(**{"[I] (nM)": "inhibitor"}, all="rate"),
    "one substrate level": LONG.select(
        pl.lit(20).alias("S (µM)"), pl.col("inhibitor").alias("I (nM)"), "rate"
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_add_understands_the_usual_tables(lab, tmp_path, form):
    FORMS[form].write_csv(path := tmp_path / "doses.csv")
    assert tomllib.loads(lab.add("study", path))["model"] == "dose-response"
    found = by_parameter(lab.compute("study", report=False).read(tables.MM_INTERVALS))
    expected = by_parameter(kinetics.intervals(LONG, model="dose-response"))
    assert found["ic50"]["unit"] == "nM"
    for name in ("ic50", "top"):
        assert bounds(found[name]) == pytest.approx(bounds(expected[name]))


def test_a_plate_of_doses_goes_from_add_to_an_ic50(lab, tmp_path):
    rng, times = np.random.default_rng(1), np.arange(0, 601, 30.0)
    wells = [
        (f"{row}{n + 1}", "X", dose, logistic(dose))
        for row in "AB"
        for n, dose in enumerate(DOSES[::2])
    ]
    wells += [(f"C{n}", "DMSO", None, 100) for n in (1, 2, 3)]
    wells += [(f"C{n}", "no enzyme", None, 0) for n in (4, 5, 6)]
    signals = {
        w: 0.1 + (rate + 5) * 1e-5 * times + rng.normal(0, 0.002, len(times))
        for w, *_, rate in wells
    }
    plate_map = pl.DataFrame(
        [w[:3] for w in wells], ["well", "compound", "inhibitor (nM)"], orient="row"
    )
    for name, text in plate_files(plate_map, times, signals).items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    drafted = tomllib.loads(lab.add("study", tmp_path / "plate.csv", tmp_path / "map.csv"))
    assert (drafted["model"], drafted["dose_response"]) == ("dose-response", {"top": "DMSO"})
    found = by_parameter(lab.compute("study", report=False).read(tables.MM_INTERVALS))
    assert found["ic50"]["series"] == "X" and found["ic50"]["estimate"] == pytest.approx(
        140, rel=0.1
    )


def test_percent_inhibition_that_is_not_declared_is_not_taken_for_a_rate(lab):
    rising = curve().with_columns(rate=100 - pl.col("rate"))
    _, headline, answers = answered(lab, MODEL, files(rising))
    assert answers["all", "ic50"]["standing"] == "contradicted"
    assert 'response = "inhibition"' in headline


@pytest.mark.parametrize(
    ("settings", "rates", "said"),
    [
        (MODEL + 'weights = "relative"', curve(), "relative weights can't follow"),
        (
            MODEL + 'dose_response.top = "DSMO"',
            pl.concat([curve(), curve("DMSO")]),
            'Did you mean "DMSO"',
        ),
        (MODEL + "dose_response = { top = 0, bottom = 100 }", curve(), "top is not above"),
        (MODEL + "dose_response.km = 5", curve(), "needs the substrate concentration"),
        (MODEL, curve().with_columns(substrate=pl.int_range(20) % 2 + 1), "one substrate level"),
        (MODEL, curve().with_columns(-pl.col("inhibitor")), "inhibitor is negative"),
        ('model = "tight-binding"', curve(), "needs the concentration of active enzyme"),
        ("dose_response.bottom = 0", curve(), 'but not model = "dose-response"'),
    ],
)
def test_bad_input_is_named(lab, settings, rates, said):
    with pytest.raises(InputError, match=said):
        answered(lab, settings, files(rates))


def titration(stated):
    rates = noisy(100 * active_share(TITRATION, 1.0), 1, inhibitor=TITRATION).drop("series")
    return f'enzyme = {{ value = {stated}, unit = "nM" }}', files(rates)


@pytest.mark.parametrize("stated", [3, 25, 400])
def test_a_wrong_enzyme_concentration_contradicts_morrisons_fit(lab, stated):
    enzyme, rates = titration(stated)
    results, headline, answers = answered(lab, f'model = "tight-binding"\n{enzyme}', rates)
    assert answers["all", "ki_apparent"]["standing"] == "contradicted"
    assert f"of active enzyme than with the stated {stated} nM" in headline
    expected = curve_fit(
        lambda i, top, k, e, bottom: bottom + (top - bottom) * active_share(i, k, e),
        TITRATION,
        results.read(tables.MM_OBSERVATIONS).sort("source_row")["rate"],
        [100, 1, ENZYME, 0],
    )[0]
    remedy = by_parameter(results.read(tables.MM_REMEDIES))
    assert remedy["enzyme"]["estimate"] == pytest.approx(expected[2], rel=0.01)
    assert remedy["ki_apparent"]["estimate"] == pytest.approx(expected[1], rel=0.02)
    assert f"E was fixed at {stated} nM" in build_report(results).methods


def test_an_ic50_under_half_the_enzyme_does_not_point_to_morrison(lab):
    enzyme, rates = titration(100)
    headline = answered(lab, MODEL + enzyme, rates)[1]
    assert "of the stated 100 nM is active" in headline and "tight-binding" not in headline


def test_a_screen_tells_inactive_and_extrapolated_compounds_from_measured_ones(lab):
    flat, weak = curve("flat", ic50=1e12), curve("weak", 0.1, ic50=40_000)
    rates = files(curve("strong"), flat, weak, curve("resistant", ic50=150_000))
    results, headline, _ = answered(lab, f'{MODEL}reference = "strong"', rates)
    assert headline.startswith("IC50 is determined for 1 of 4 series.")
    assert "extrapolated beyond the doses for weak.\nNo inhibition is seen for flat." in headline
    header, _, *lines = build_report(results).attachments["constants.md"].splitlines()
    cells = {line.split(" | ")[0][2:]: line.split(" | ")[1:] for line in lines}
    assert header.endswith("| IC50, fold | h, fold |") and "§ Extrapolated" in lines[-1]
    assert cells["flat"][0] == "no inhibition seen" and cells["weak"][0].endswith("§")
    assert cells["resistant"][4].startswith("above ")
    ratio = by_parameter(results.read(tables.MM_COMPARISONS).filter(series="resistant"))["ic50"]
    assert 10 < ratio["low"] < 150_000 / 140 and ratio["high"] is None


def test_counts_that_rise_are_not_sent_round_by_percent_inhibition(lab):
    counts = curve(noise_sd=5000, top=800_000, bottom=950_000)
    headline = answered(lab, MODEL, files(counts))[1]
    assert "Look for activation" in headline and "response" not in headline
    with pytest.raises(InputError, match="no percent inhibition"):
        answered(lab, f'{MODEL}dose_response.response = "inhibition"', files(counts), "next")


def test_the_methods_count_a_control_in_no_series(lab):
    rates = files(curve("a"), curve("b"), controls("DMSO", 100, 2))
    results = answered(lab, f'{MODEL}dose_response.top = "DMSO"', rates)[0]
    assert "The 40 rates of 2 series" in build_report(results).methods


@pytest.mark.parametrize("onset_s", [0, 100])
def test_a_slow_inhibitor_is_not_called_inactive(lab, tmp_path, onset_s):
    rng, times = np.random.default_rng(1), np.arange(0, 1801, 20.0)
    curves = {"time (s)": times}
    for dose in (0, 1, 2.5, 5, 10, 20, 40):
        active = 1 / (1 + dose / 2)
        settling = onset_s * active * 10
        burst = settling * -np.expm1(-times / settling) if onset_s else 0
        made = active * times + (1 - active) * burst
        curves[f"X {dose} nM"] = made + rng.normal(0, 0.5, len(times))
    pl.DataFrame(curves).write_csv(path := tmp_path / "curves.csv")
    assert tomllib.loads(lab.add("study", path))["model"] == "dose-response"
    results = lab.compute("study", report=False)
    found = results.read(tables.MM_DIAGNOSTICS).filter(check="rates_initial")
    if onset_s:
        assert found["holds"].item() is False and "slow or irreversible" in found["reason"].item()
    else:
        ic50 = by_parameter(results.read(tables.MM_INTERVALS))["ic50"]
        assert found.is_empty() and ic50["estimate"] == pytest.approx(2, rel=0.02)
