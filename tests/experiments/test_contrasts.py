import subprocess

import numpy as np
import polars as pl
import pytest
from scipy import stats

from evalplatform.errors import InputError
from evalplatform.experiments import tables
from tests.experiments.studies import CLEAR, CONTRAST, compare, files, plan, runs

TIME = {"type": "time", "event": "ended", "horizon": 10, "better": "lower"}


def test_reversing_one_conditions_rows_changes_nothing():
    frame = runs(a=[[0.1, 0.7, 0.3], 2.2, [3.3, 0.9], 1.7, 4.1], b=[1.1, [0.2, 0.6], 2.9, 0.3, 3])
    turned = pl.concat([frame.filter(side="a"), frame.filter(side="b").reverse()])
    assert compare(turned) == compare(frame)
    assert compare(turned, table=tables.SENSITIVITY).equals(
        compare(frame, table=tables.SENSITIVITY)
    )


@pytest.mark.parametrize("paired", [True, False])
@pytest.mark.parametrize("units", [9, 60])
@pytest.mark.parametrize("divisor", [10, 1e-150, 3e150])
def test_dividing_all_values_keeps_ties_and_p(paired, units, divisor):
    a, b = np.random.default_rng(units).integers(1, 8, (2, units)).tolist()
    frame = runs(paired, a=a, b=b)
    whole, scaled = (
        compare(own, paired) for own in (frame, frame.with_columns(pl.col("y") / divisor))
    )
    assert whole["randomisation"] != "monte_carlo"
    assert scaled["influential_unit"] == whole["influential_unit"]
    for name in ("p", "p_randomisation", "win_probability", "effect_size"):
        assert scaled[name] == pytest.approx(whole[name], rel=1e-12)


@pytest.mark.parametrize("paired", [True, False])
def test_constant_groups_have_no_effect_size_and_no_finding(paired):
    row = compare(runs(paired, a=[0.3] * 10, b=[0.6] * 10), paired, smallest_effect=1)
    assert row["estimate"] == pytest.approx(-0.3)
    assert (row["effect_size"], row["statistic"], row["p"]) == (None, None, None)
    assert (row["status"], row["verdict"]) == ("degenerate", "inconclusive")


def test_differences_that_vary_only_by_rounding_are_constant():
    row = compare(runs(a=[0.4, 1.4, 100.4, 7.4], b=[0.1, 1.1, 100.1, 7.1]))
    assert (row["status"], row["effect_size"]) == ("degenerate", None)


@pytest.mark.parametrize("method", ["t", "percentile", "bca", "guarded"])
def test_the_guarded_interval_decides_where_the_plans_has_no_width(method):
    row = compare(runs(a=[1] * 20, b=[0] * 20), contrast={"method": method}, type="binary")
    guarded = stats.ttest_1samp([1] * 21 + [-1], 0)
    expected = (guarded.confidence_interval().low, 1, guarded.pvalue)
    assert (row["low"], row["high"], row["p"]) == pytest.approx(expected)
    assert (row["status"], row["method"], row["verdict"]) == ("computed", "guarded", "better")


@pytest.mark.parametrize(("units", "verdict"), [(20, "inconclusive"), (300, "equivalent")])
def test_identical_conditions_are_equivalent_given_enough_units(units, verdict):
    same = [0, 1] * (units // 2)
    assert compare(runs(a=same, b=same), type="binary", smallest_effect=0.05)["verdict"] == verdict


def test_only_the_safe_bound_shows_equivalence():
    unbounded = compare(runs(**CLEAR), smallest_effect=5)
    bounded = compare(runs(**CLEAR), smallest_effect=5, range=[0, 100])
    assert (bounded["low"], bounded["high"]) == (unbounded["low"], unbounded["high"])
    assert (unbounded["verdict"], bounded["verdict"]) == ("equivalent", "better")


def test_repetitions_add_no_degrees_of_freedom():
    cloned = {side: [[value] * 50 for value in values] for side, values in CLEAR.items()}
    assert compare(runs(**cloned)) == compare(runs(**CLEAR))


@pytest.mark.parametrize(
    ("settings", "verdict"),
    [
        ({}, "better"),
        ({"better": "lower"}, "worse"),
        ({"smallest_effect": 5}, "equivalent"),
        ({"smallest_effect": 2}, "better"),
    ],
)
def test_verdicts(settings, verdict):
    assert compare(runs(**CLEAR), **settings)["verdict"] == verdict


@pytest.mark.parametrize("units", [1, 2])
def test_too_few_units_are_descriptive(units):
    row = compare(runs(a=[[10, 11], [10.1, 11]][:units], b=[[1, 2], [1, 2]][:units]))
    assert (row["status"], row["verdict"]) == ("descriptive", "inconclusive")
    assert (row["low"] is None) == (units == 1)


@pytest.mark.parametrize("rule", ["exclude", "failure"])
def test_a_condition_without_values_is_not_measured_whatever_the_rule(rule):
    row = compare(runs(a=[1] * 8, b=[None] * 8), type="binary", missing=rule)
    assert (row["verdict"], row["estimate"], row["missing_runs"]) == ("not_measured", None, 8)


def test_a_missing_run_counts_as_the_worse_value():
    frame = runs(a=[1, 0, None, 1], b=[0, 0, 0, 1])
    higher, lower = (
        compare(frame, type="binary", missing="failure", better=b) for b in ("higher", "lower")
    )
    assert (higher["estimate"], lower["estimate"]) == (0.25, 0.5)
    left_out = compare(frame, type="binary", missing="exclude")
    assert (left_out["units"], left_out["units_left_out"]) == (3, 1)
    assert (left_out["worst_case_low"], left_out["worst_case_high"]) == (0.25, 0.5)
    assert compare(frame, missing="exclude")["worst_case_low"] is None


def test_giving_up_early_is_not_being_fast():
    frame = runs(a=[1, 1, None, 4], b=[5, 6, 5, 6]).with_columns(ended=pl.col("y").fill_null(0) > 1)
    row = compare(frame, **TIME, non_event="never")
    assert row["estimate"] == (10 + 10 + 10 + 4 - 22) / 4
    assert row["win_probability"] == 0.25


def test_a_horizon_beyond_follow_up_is_refused():
    frame = runs(a=[1, 2, 7], b=[5, 6, 5]).with_columns(ended=pl.col("y") < 7)
    with pytest.raises(InputError, match=r"horizon, 10, is beyond follow-up.*at most 7"):
        compare(frame, **TIME, non_event="censored")
    assert compare(frame, **TIME | {"horizon": 7}, non_event="censored")["estimate"] == -2


def test_ordinal_outcomes_ignore_the_spacing_of_their_labels():
    a, b = ["good", "fair", "good", "none", "good"], ["fair", "fair", "none", "fair", " NONE"]
    ordinal = {"type": "ordinal", "scale": ["none", "fair", "good"]}
    assert compare(runs(a=a, b=b), **ordinal)["estimate"] == pytest.approx(0.4)
    assert compare(runs(a=a, b=b), **ordinal, better="lower")["estimate"] == pytest.approx(-0.4)


def test_unpaired_ordinal_is_the_brunner_munzel_test():
    a, b = [1, 2, 2, 4, 5, 3, 5, 4], [1, 1, 2, 3, 2, 4]
    row = compare(runs(False, a=a, b=b), False, type="ordinal", scale=[1, 2, 3, 4, 5])
    assert row["p"] == pytest.approx(stats.brunnermunzel(a, b).pvalue)


@pytest.mark.parametrize("paired", [True, False])
def test_ratings_are_compared_within_a_rater(paired):
    """A lenient rater who saw only `a` must not make it win."""
    both = runs(paired, a=[2, 3, 1, 2], b=[2, 3, 1, 2]).with_columns(rater=pl.lit("strict"))
    lenient = both.filter(side="a").with_columns(y=pl.lit(3, pl.Int64), rater=pl.lit("lenient"))
    rated = {"type": "ordinal", "scale": [1, 2, 3], "ratings": {"rater": "rater"}}
    assert compare(pl.concat([both, lenient]), paired, **rated)["estimate"] == 0


@pytest.mark.parametrize("paired", [True, False])
def test_bootstrap_intervals_against_scipy(paired):
    a, b = np.random.default_rng(3).lognormal(size=(2, 30)) * [[2], [1]]
    b = b if paired else b[:12]
    frame = runs(paired, a=a.tolist(), b=b.tolist())
    table = compare(frame, paired, table=tables.SENSITIVITY)
    for method in ("percentile", "bca"):
        low, high = stats.bootstrap(
            (a, b),
            lambda x, y, axis: x.mean(axis) - y.mean(axis),
            paired=paired,
            method=method,
            n_resamples=100_000,
            rng=1,
        ).confidence_interval
        found = table.filter(method=method).select("low", "high").row(0)
        assert found == pytest.approx((low, high), abs=0.03 * (high - low))


def test_the_most_influential_unit():
    frame = runs(a=[2, 3, 2, 3, 2, 3, -9], b=[1] * 7)
    assert compare(frame)["influential_unit"] == "u6"
    without = compare(frame, table=tables.SENSITIVITY).filter(method="leave_one_out")
    expected = stats.ttest_1samp([1, 2] * 3, 0).confidence_interval()
    assert without.select("low", "high").row(0) == pytest.approx(tuple(expected))
    assert without["agrees"].item() is False


@pytest.mark.needs("R")
def test_the_effect_sizes_interval_against_r():
    row = compare(runs(**CLEAR))
    shifts = [row[name] * 8**0.5 for name in ("effect_low", "effect_high")]
    script = f"cat(sprintf('%.12f', pt({row['statistic']}, 7, c{tuple(shifts)})))"
    found = subprocess.run(["Rscript", "-e", script], capture_output=True, text=True, check=True)
    assert [float(p) for p in found.stdout.split()] == pytest.approx([0.975, 0.025], abs=1e-9)


def test_families_are_adjusted_apart_and_keep_their_undefined_tests(lab):
    frame = runs(**CLEAR, c=[4, 7, 7, 6, 6, 5, 8, 5], d=[None] * 8)
    contrasts = [
        CONTRAST | {"b": "*", "family": "f"},
        CONTRAST | {"a": "*", "b": "*", "family": "f", "role": "exploratory"},
        CONTRAST | {"b": "*", "family": "g"},
    ]
    families = {"g": {"adjustment": "Bonferroni"}}
    settings = plan(outcome={"missing": "exclude"}, contrasts=contrasts, families=families)
    table = lab.results(settings, files(frame)).read(tables.CONTRASTS)
    assert table["adjustment"].to_list() == ["holm"] * 3 + ["bh"] * 6 + ["bonferroni"] * 3
    p = table["p"].to_list()
    assert table["p_adjusted"][:3].to_list() == pytest.approx([3 * p[0], 2 * p[1], None])
    assert p[1] < 0.05 < table["p_adjusted"][10]
    assert (table["low"][10] > 0, table["verdict"][10]) == (True, "inconclusive")
