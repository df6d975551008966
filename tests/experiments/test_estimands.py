import subprocess
from fractions import Fraction

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from evalplatform.errors import InputError
from evalplatform.experiments import tables
from evalplatform.experiments.analysis import randomisation, resampling, shift
from evalplatform.experiments.oracle import estimands
from tests.experiments.studies import CONTRAST, compare, files, plan, runs

A = [12, 15, 15, 9, 20, 31, 11, 15, 18, 14, 10, 95, 13, 16]
B = [10, 15, 12, 9, 16, 25, 13, 11, 14, 14, 6, 40, 14, 12]
ESTIMANDS = ("ratio", "shift", "superiority", "trimmed")
BOUNDED = ("estimate", "low", "high")


def found(a, b, paired, estimand, names=(*BOUNDED, "p"), **outcome):
    row = compare(runs(paired, a=list(a), b=list(b)), paired, {"estimand": estimand}, **outcome)
    return [row[name] for name in names]


def in_r(a, b, script):
    data = "".join(f"{n} <- c({','.join(map(str, own))});" for n, own in (("a", a), ("b", b)))
    whole = f"{data} cat(sprintf('%.15g', {{{script}}}))"
    done = subprocess.run(["Rscript", "-"], input=whole, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return [float(value) for value in done.stdout.split()]


@pytest.mark.parametrize(
    ("paired", "estimand", "expected"),
    [
        # WRS2 1.1-7: yuend(a, b, tr = 0.25) and yuen(tr = 0.25). Then brunnermunzel 2.0.
        (True, "trimmed", [1.625, -0.4795047394767, 3.729504739477, 7, 0.1106158542232]),
        (
            False,
            "trimmed",
            [2.035714285714, -1.345777872086, 5.417206443514, 12.95809830799, 0.2159159476244],
        ),
        (
            False,
            "superiority",
            [0.6590909090909, 0.4262429666694, 0.8919388515124, 22.33389900656, 0.1706510927501],
        ),
    ],
)
def test_values_from_wrs2_and_brunnermunzel(paired, estimand, expected):
    ours = found(A, B if paired else B[:11], paired, estimand, (*BOUNDED, "df", "p"))
    assert ours == pytest.approx(expected, rel=1e-9)


@pytest.mark.needs("R")
@pytest.mark.parametrize("paired", [True, False])
def test_shift_without_ties_is_wilcox_tests(paired):
    a, b = np.random.default_rng(1).lognormal([[0.4], [0]], size=(2, 17))
    script = (
        f"r <- wilcox.test(a, b, paired = {str(paired).upper()}, conf.int = TRUE, exact = TRUE);"
        "c(r$estimate, r$conf.int, r$p.value)"
    )
    assert found(a, b, paired, "shift") == pytest.approx(in_r(a, b, script), rel=1e-9)


@pytest.mark.needs("R")
@pytest.mark.parametrize("paired", [True, False])
def test_shift_of_many_tied_units_is_wilcox_tests(paired):
    a, b = np.random.default_rng(2).normal([[3], [0]], 10, size=(2, 400)).round(1)
    script = (
        f"r <- wilcox.test(a, b, paired = {str(paired).upper()}, conf.int = TRUE, tol.root = 1e-9);"
        "r$conf.int"
    )
    assert found(a, b, paired, "shift", ("low", "high")) == pytest.approx(
        in_r(a, b, script), abs=1e-6
    )


@pytest.mark.needs("R")
def test_shift_with_ties_and_zeros_is_coins():
    script = (
        "suppressMessages(library(coin)); g <- factor(rep(1:2, c(length(a), length(b))));"
        "u <- wilcox_test(c(a, b) ~ g, distribution = 'exact', conf.int = TRUE);"
        "c(pvalue(wilcoxsign_test(a ~ b, distribution = 'exact', zero.method = 'Pratt')),"
        "confint(u)$conf.int, pvalue(u))"
    )
    ours = found(A, B, True, "shift", ["p"]) + found(A, B, False, "shift", ("low", "high", "p"))
    assert ours == pytest.approx(in_r(A, B, script), rel=1e-9)


_SMALL = st.lists(st.tuples(st.integers(1, 9), st.integers(1, 9)), min_size=6, max_size=6)


@given(_SMALL, st.booleans(), st.sampled_from(ESTIMANDS))
def test_tied_values_agree_with_the_definitions(pairs, paired, estimand):
    a, b = ([Fraction(value, 10) for value in own] for own in zip(*pairs, strict=True))
    frame = runs(paired, a=[*map(float, a)], b=[*map(float, b)])
    row = compare(frame, paired, {"estimand": estimand})
    overlaps = min(a) < max(b) and min(b) < max(a) and a != b
    if row["status"] == "computed" and overlaps:
        expected = estimands.BY_NAME[estimand](a, b, paired)
        assert {name: row[name] for name in expected} == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("paired", [True, False])
@pytest.mark.parametrize("estimand", ESTIMANDS)
def test_swapping_the_conditions_mirrors_the_interval(paired, estimand):
    mirror = {"ratio": lambda v: 1 / v, "superiority": lambda v: 1 - v}.get(estimand, lambda v: -v)
    estimate, low, high, p = found(A, B, paired, estimand)
    assert found(B, A, paired, estimand) == pytest.approx([*map(mirror, (estimate, high, low)), p])


@pytest.mark.parametrize("sizes", [(700,), (300, 400)])
@pytest.mark.parametrize("decimals", [0, 9])
def test_selection_finds_the_sums_that_sorting_all_would(sizes, decimals):
    rng = np.random.default_rng(3)
    sums = shift.PairSums.of([rng.normal(0, 4, size).round(decimals) for size in sizes])
    ranks = [0, len(sums) - 1, *rng.integers(len(sums), size=8)]
    assert [sums.ranked(rank) for rank in ranks] == pytest.approx(sums.every()[ranks], abs=1e-14)


def test_superiority_counts_wins_in_the_better_direction():
    assert found(A, B, True, "superiority", ["estimate"], better="lower") == [3.5 / 14]


@pytest.mark.parametrize(("summary", "share"), [("median", 0.5), ("P95", 0.95)])
def test_a_units_number_can_be_a_quantile(summary, share):
    a, b = np.random.default_rng(4).lognormal(size=(2, 9, 7))
    test = stats.ttest_rel(np.quantile(a, share, axis=1), np.quantile(b, share, axis=1))
    ours = found(a.tolist(), b.tolist(), True, "difference", ("low", "high"), summary=summary)
    assert ours == pytest.approx(list(test.confidence_interval()))


@pytest.mark.parametrize(
    ("estimand", "inside", "outside"),
    [("ratio", 1.6, 1.2), ("shift", 9, 2), ("superiority", 0.49, 0.3), ("trimmed", 4, 3)],
)
def test_a_margin_is_in_the_estimates_units(estimand, inside, outside):
    rows = (
        compare(runs(a=A, b=B), contrast={"estimand": estimand, "margin": margin})
        for margin in (inside, outside)
    )
    assert [row["verdict"] == "equivalent" for row in rows] == [True, False]


def test_a_ratio_of_values_that_are_not_positive_names_the_rows(lab):
    settings = plan(contrasts=[CONTRAST | {"estimand": "ratio"}])
    with pytest.raises(InputError, match=r"row 3.*row 8.*2 values of zero or less"):
        lab.results(settings, files(runs(a=[1, 0, 2, 3], b=[1, 2, -1, 4])))


def games():
    """Synthetic: `a` wins 56 of 60, and loses the one whose scores dwarf the rest."""
    rng = np.random.default_rng(5)
    b = 10 ** rng.uniform(1, 4, 60)
    a = b * np.where(np.arange(60) < 4, 0.8, rng.uniform(1.05, 1.6, 60))
    return runs(a=[1.6e6, *a[1:]], b=[2e6, *b[1:]])


def test_a_mean_that_one_game_dominates_says_so_and_names_the_way_out(lab):
    results = lab.results(plan(), files(games()))
    assert results.read(tables.CONTRASTS)["verdict"].item() == "inconclusive"
    lab.compute("study")
    standing, reason = lab.sql("SELECT standing, reason FROM answers").row(0)
    assert standing == "conditional"
    assert '"u0", outweighs' in reason and "superiority" in reason
    assert "ratio if every value is positive" in reason
    profile = (lab.root / "reports/study/figures/profile-y.svg").read_text()
    assert "log scale" in profile and "1,000" in profile and "mathdefault" not in profile


def test_superiority_answers_across_games_of_different_scales(lab):
    lab.write("study", plan(contrasts=[CONTRAST | {"estimand": "superiority"}]), files(games()))
    lab.compute("study")
    assert "a is better than b on y: a wins 93.3% of units" in lab.page("study")
    figures = {path.stem for path in (lab.root / "reports/study/figures").iterdir()}
    assert {"profile-y", "units"} <= figures


def test_few_skewed_units_are_conditional_and_normal_ones_rarely_are():
    rng = np.random.default_rng(6)
    skewed = np.exp(2 * stats.norm.ppf((np.arange(30) + 0.5) / 30)).clip(max=25)
    assert compare(runs(a=skewed.tolist(), b=[0] * 30))["shape"] == "skewed"
    shapes = [compare(runs(a=rng.normal(size=12).tolist(), b=[0] * 12))["shape"] for _ in range(40)]
    assert shapes.count(None) >= 37


@pytest.mark.parametrize("paired", [True, False])
def test_screened_draws_of_censored_times_give_the_same_numbers(paired, monkeypatch):
    rng = np.random.default_rng(7)
    needed, followed = rng.exponential(40, (2, 220, 2)), rng.exponential(150, (2, 220, 2))
    times = np.minimum(needed, followed).clip(max=60)
    frame = runs(paired, a=times[0].tolist(), b=times[1].tolist()).with_columns(
        done=pl.Series((needed == times).ravel())
    )
    outcome = {"type": "time", "horizon": 60, "event": "done", "non_event": "censored"}

    def numbers():
        others = compare(frame, paired, table=tables.SENSITIVITY, **outcome)
        p = compare(frame, paired, **outcome)["p_randomisation"]
        return [*others["low"], *others["high"], p]

    screened = numbers()
    for module in (resampling, randomisation):
        monkeypatch.setattr(module, "is_worth_screening", lambda units, draws: False)
    assert screened == pytest.approx(numbers(), rel=1e-12)


def test_a_pilot_of_a_ratio_plans_for_a_factor(lab):
    pilot = {"pilot": True, "outcome": "y", "effect": 1.05, "units": 14, "sd_factors": 1}
    settings = plan(contrasts=[CONTRAST | {"estimand": "ratio"}], planning=pilot)
    row = lab.results(settings, files(runs(a=A, b=B))).read(tables.PLANNING).row(0, named=True)
    assert [row["effect"], row["sd"]] == pytest.approx(
        [np.log(1.05), np.log(np.divide(A, B)).std(ddof=1)]
    )
    with pytest.raises(InputError, match=r"effect = 1\.05"):
        lab.results(settings.replace("1.05", "0.05"))
