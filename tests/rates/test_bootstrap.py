"""The intervals against brute force, SciPy and their invariances."""

from collections import Counter
from fractions import Fraction
from statistics import NormalDist

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from evalplatform import InputError, rates
from evalplatform.rates.analysis import exhaustive, sampling
from evalplatform.rates.analysis.distributions import DrawnDistribution
from evalplatform.rates.analysis.estimands import ResamplingMatrix, Statistic
from evalplatform.rates.analysis.intervals import Plan, analyse
from evalplatform.rates.oracle import brute_force
from evalplatform.rates.oracle.checks import episodes_of

STATISTICS = {
    (estimand, name): Statistic(estimand.startswith("task"), *arms)
    for estimand in ("task_weighted_resolved", "episode_weighted_resolved")
    for name, arms in (("first", (0,)), ("second", (1,)), ("difference", (0, 1)))
}
levels = st.sampled_from([Fraction(text) for text in ("0.5", "0.75", "0.9", "0.95", "0.999999")])


def arms(sizes):
    return sizes.flatmap(lambda size: st.tuples(st.integers(0, size), st.just(size)))


def designs(sizes, least=1, most=4):
    return st.lists(st.tuples(arms(sizes), arms(sizes)), min_size=least, max_size=most)


def matrix_of(tasks):
    counts = np.array(tasks)
    return ResamplingMatrix(counts[..., 0], counts[..., 1])


def seeded_tasks(count, sizes, seed=0):
    rng = np.random.default_rng(seed)
    drawn = rng.choice(sizes, (count, 2))
    return np.stack([rng.binomial(drawn, rng.random((count, 1))), drawn], axis=-1).tolist()


def assert_same_distribution(distribution, values, level):
    assert distribution.draws == len(values)
    assert distribution.undefined == values.count(None)
    if None not in values:
        tails = ((1 - level) / 2, (1 + level) / 2)
        assert tuple(map(distribution.quantile, tails)) == brute_force.percentile_bounds(
            values, level
        )
        pivot = values[len(values) // 3]
        halves = sum((value < pivot) + (value <= pivot) for value in values)
        assert distribution.share_below(pivot) == halves / (2 * len(values))


@given(designs(st.integers(0, 6)), levels)
def test_exhaustive_mode_equals_brute_force(tasks, level):
    matrix, expected = matrix_of(tasks), brute_force.drawn_values(tasks)
    found = exhaustive.exhaustive_distributions(matrix, list(STATISTICS.values()))
    for (key, statistic), distribution in zip(STATISTICS.items(), found, strict=True):
        assert matrix.estimate(statistic) == brute_force.statistics(tasks)[key]
        assert_same_distribution(distribution, expected[key], level)
        counted = sorted(Counter(v for v in expected[key] if v is not None).items())
        values, shares = distribution.support()
        assert values.tolist() == [float(value) for value, _ in counted]
        assert shares.tolist() == [times / distribution.draws for _, times in counted]


@given(designs(st.integers(10**9, 10**9 + 40), least=3), levels)
def test_values_closer_than_floats_can_tell_are_ordered_exactly(tasks, level):
    matrix, expected = matrix_of(tasks), brute_force.drawn_values(tasks)
    found = exhaustive.exhaustive_distributions(matrix, list(STATISTICS.values()))
    for key, distribution in zip(STATISTICS, found, strict=True):
        assert_same_distribution(distribution, expected[key], level)


@given(designs(st.integers(0, 60), least=5, most=25), levels, st.integers(0, 2**64 - 1))
def test_sampled_draws_equal_brute_force_on_the_same_draws(tasks, level, seed):
    matrix, draws = matrix_of(tasks), sampling.contract_draws(len(tasks), seed, 32)
    sums = sampling.sums_of_draws(matrix.columns, draws)
    expected = brute_force.drawn_values(tasks, draws.tolist())
    for key, statistic in STATISTICS.items():
        distribution = DrawnDistribution(matrix, statistic, sums, np.ones(32, np.int64))
        assert_same_distribution(distribution, expected[key], level)


@pytest.mark.parametrize("seed", range(4))
def test_the_polynomial_and_the_multisets_agree(seed):
    matrix = matrix_of(seeded_tasks(9, [seed + 2], seed))
    picks, orderings = exhaustive.multisets(9)
    found = exhaustive.exhaustive_distributions(matrix, list(STATISTICS.values()))
    for statistic, lattice in zip(STATISTICS.values(), found, strict=True):
        drawn = DrawnDistribution(matrix, statistic, picks @ matrix.columns, orderings)
        assert not isinstance(lattice, DrawnDistribution)
        assert np.array_equal(lattice.support(), drawn.support())
        for p in (Fraction(n, 40) for n in range(41)):
            assert lattice.quantile(p) == drawn.quantile(p)
            assert lattice.share_below(p / 3) == drawn.share_below(p / 3)


def test_500_binary_tasks_give_the_binomial_distribution():
    episodes = pl.DataFrame({"task": range(500), "outcome": [0] * 120 + [1] * 380})
    intervals, distributions = analyse(rates.task_counts(episodes), Plan(Fraction(19, 20), 1))
    row = intervals.row(0, named=True)
    assert row["mode"] == "exhaustive"
    assert [row["low"], row["high"]] == list(stats.binom.ppf([0.025, 0.975], 500, 0.24) / 500)
    shares = distributions.filter(estimand="task_weighted_resolved")["probability"]
    assert shares.to_numpy() == pytest.approx(stats.binom.pmf(range(501), 500, 0.24), rel=1e-9)


def test_any_twelve_tasks_are_exhaustive_and_thirteen_unequal_ones_are_not():
    tasks = seeded_tasks(13, range(3, 40))
    matrix, statistic = matrix_of(tasks[:12]), STATISTICS["task_weighted_resolved", "difference"]
    (distribution,) = exhaustive.exhaustive_distributions(matrix, [statistic])
    values, shares = distribution.support()
    per_task = np.array([a / n - b / m for (a, n), (b, m) in tasks[:12]])
    assert distribution.draws == 12**12
    assert values @ shares == pytest.approx(per_task.mean(), abs=1e-12)
    assert (values - per_task.mean()) ** 2 @ shares == pytest.approx(per_task.var() / 12, rel=1e-9)
    with pytest.raises(InputError, match="out of reach"):
        rates.intervals(episodes_of(tasks), mode="exhaustive")


def contrast(table, method, estimand="task_weighted_resolved"):
    return table.filter(baseline="second", method=method, estimand=estimand).row(0, named=True)


@pytest.mark.parametrize("method", ["percentile", "bca"])
def test_monte_carlo_agrees_with_scipy(method):
    tasks = seeded_tasks(40, range(2, 30))
    table = rates.intervals(episodes_of(tasks), baseline="second", replicates=60_000)
    row = contrast(table, method, "episode_weighted_resolved")
    peer = stats.bootstrap(
        np.array(tasks).reshape(40, 4).T,
        lambda a, n, b, m, axis: a.sum(axis) / n.sum(axis) - b.sum(axis) / m.sum(axis),
        paired=True,
        n_resamples=60_000,
        method=method,
        rng=np.random.default_rng(5),
    ).confidence_interval
    for side, bound in zip(("low", "high"), peer, strict=True):
        assert row[side] == pytest.approx(bound, abs=3 * 2**0.5 * row[f"{side}_mc_error"])


def test_exact_bca_follows_efrons_formula():
    tasks = [
        ((5, 5), (0, 3)),
        ((1, 7), (1, 4)),
        ((0, 2), (1, 9)),
        ((1, 3), (1, 5)),
        ((0, 4), (0, 2)),
    ]
    key, normal = ("task_weighted_resolved", "difference"), NormalDist()
    values, estimate = (
        sorted(brute_force.drawn_values(tasks)[key]),
        brute_force.statistics(tasks)[key],
    )
    bias = normal.inv_cdf(sum((v < estimate) + (v <= estimate) for v in values) / 2 / len(values))
    left_out = [brute_force.statistics(tasks[:i] + tasks[i + 1 :])[key] for i in range(5)]
    gaps = [sum(left_out) / 5 - value for value in left_out]
    skew = float(sum(g**3 for g in gaps)) / 6 / float(sum(g**2 for g in gaps)) ** 1.5
    row = contrast(rates.intervals(episodes_of(tasks), baseline="second"), "bca")
    for side, tail in (("low", 0.025), ("high", 0.975)):
        z = bias + normal.inv_cdf(tail)
        rank = int(np.ceil(normal.cdf(bias + z / (1 - skew * z)) * len(values)))
        assert row[f"{side}_exact"] == str(values[rank - 1])


@pytest.mark.parametrize("method", ["percentile", "bca"])
def test_the_monte_carlo_error_is_the_spread_over_seeds(method):
    episodes = episodes_of(seeded_tasks(30, range(5, 30)))
    tables = (
        rates.intervals(episodes, baseline="second", replicates=2000, seed=s) for s in range(40)
    )
    rows = pl.DataFrame([contrast(table, method) for table in tables])
    assert 0.7 < rows["high_mc_error"].mean() / rows["high"].std() < 1.4


@pytest.mark.parametrize(("count", "sizes"), [(6, range(1, 9)), (60, [3]), (40, range(1, 9))])
def test_cloning_and_shuffling_change_no_interval(count, sizes):
    tasks = seeded_tasks(count, sizes)
    moved = episodes_of(tasks, clones=10).sample(fraction=1, shuffle=True, seed=3)
    original = rates.intervals(episodes_of(tasks), baseline="second")
    assert rates.intervals(moved, baseline="second").equals(original)


def test_no_failure_is_degenerate_and_one_task_has_no_interval():
    quiet = rates.intervals(episodes_of([((0, 3), (0, 2))] * 3), baseline="second")
    assert set(quiet.filter(pl.col("method") != "guarded")["status"]) == {"degenerate"}
    assert contrast(quiet, "guarded")["high"] > 0.5
    lone = rates.intervals(episodes_of([((1, 3), (0, 2))]), baseline="second")
    assert lone["low"].null_count() == lone["high"].null_count() == lone.height
    assert contrast(lone, "percentile")["estimate_exact"] == "1/3"


@pytest.mark.parametrize(
    "arguments", [{"mode": "exact"}, {"level": 95}, {"replicates": 0}, {"baseline": "third"}]
)
def test_a_wrong_argument_is_named(arguments):
    with pytest.raises(InputError, match=next(iter(arguments))):
        rates.intervals(episodes_of([((1, 3), (0, 2))]), **arguments)
