from fractions import Fraction

import numpy as np
import pytest

from evalplatform import rates
from evalplatform.rates.analysis.distributions import DrawnDistribution
from evalplatform.rates.analysis.estimands import ResamplingMatrix, Statistic
from evalplatform.rates.analysis.methods import all_intervals
from evalplatform.rates.analysis.population import Population
from evalplatform.rates.analysis.simulation import simulated_bounds
from evalplatform.rates.oracle.checks import episodes_of
from evalplatform.stats.bootstrap import draw_multiplicities
from evalplatform.stats.proportions import least_coverage


@pytest.mark.parametrize(
    "statistic", [Statistic(True, 0, 1), Statistic(False, 0, 1), Statistic(True, 0)]
)
def test_simulated_studies_get_the_intervals_that_real_ones_do(statistic):
    rng, level, arms = np.random.default_rng(2), Fraction(19, 20), len(statistic.signed_arms)
    sizes = rng.integers(1, 8, (9, arms))
    failures = rng.binomial(sizes.T[:, None, :], 0.3, (arms, 25, 9))
    picks = draw_multiplicities(rng, 999, 9)
    simulated = np.array(list(simulated_bounds(failures * 1.0, sizes, picks, statistic, level)))
    for study in range(25):
        matrix = ResamplingMatrix(failures[:, study].T, sizes)
        drawn = DrawnDistribution(matrix, statistic, picks @ matrix.columns, np.ones(999, np.int64))
        real = all_intervals(matrix, statistic, drawn, level, sampled=False)
        expected = [(float(interval.low), float(interval.high)) for interval in real]
        assert simulated[:, :, study] == pytest.approx(np.array(expected), abs=1e-12)


@pytest.mark.parametrize("breaks", [False, True])
def test_the_population_has_the_observed_shape_and_its_stated_truth(breaks):
    rng = np.random.default_rng(4)
    shared = rng.beta(2, 5, (4000, 1))
    sizes = np.full((4000, 2), 12)
    failures = rng.binomial(sizes, np.hstack([shared, 0.7 * shared + 0.3 * rng.random((4000, 1))]))
    population = Population.fit(failures, sizes)
    drawn = population.draw_failures(rng, 50, sizes, breaks=breaks).reshape(2, -1) / 12
    assert (drawn[0] - drawn[1]).mean() == pytest.approx(population.truth(breaks=breaks), abs=0.003)
    if not breaks:
        assert drawn.mean(axis=1) == pytest.approx(failures.mean(axis=0) / 12, abs=0.003)
        assert drawn.std(axis=1) == pytest.approx(failures.std(axis=0) / 12, abs=0.003)
        assert np.corrcoef(drawn)[0, 1] == pytest.approx(np.corrcoef(failures.T)[0, 1], abs=0.02)


def test_with_four_tasks_only_guarded_survives_the_breaks():
    tasks = [((1, 20), (0, 20)), ((2, 20), (2, 20)), ((3, 20), (1, 20)), ((0, 20), (1, 20))]
    table = rates.coverage(episodes_of(tasks), baseline="second")
    rows = table.filter(baseline="second", estimand="task_weighted_resolved", scenario="breaks")
    shares = dict(rows.select("method", "coverage").rows())
    assert shares["percentile"] < 0.8
    assert shares["guarded"] > 0.936


def test_a_large_design_is_sampled_and_says_so():
    table = rates.coverage(episodes_of([((n % 2, 2), (0, 1)) for n in range(700)]), replicates=20)
    assert set(table["simulated_tasks"]) == {500}


def test_the_bar_for_approximate_can_be_missed_at_any_level():
    assert [least_coverage(level) for level in (0.5, 0.9, 0.95, 0.99)] == [0.45, 0.85, 0.9, 0.98]
