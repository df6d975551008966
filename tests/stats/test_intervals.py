import json

import numpy as np
import pytest
from scipy import stats

from evalplatform.stats.means import pseudo_values, welch_error
from evalplatform.stats.proportions import clopper_pearson_interval, wilson_interval
from tests.support import SAMPLES


@pytest.mark.parametrize("successes", [0, 1, 7, 12])
def test_clopper_pearson_against_scipy(successes):
    expected = stats.binomtest(successes, 12).proportion_ci(0.9)
    assert clopper_pearson_interval(successes, 12, 0.9) == pytest.approx(tuple(expected))


@pytest.mark.needs("samples")
def test_proportions_against_the_recorded_values_of_r():
    for case in json.loads((SAMPLES / "experiments/expected.json").read_text())["binomial"]:
        exact = clopper_pearson_interval(case["x"], case["n"])
        assert exact == pytest.approx(case["clopper_pearson"], abs=1e-9)
        assert wilson_interval(case["x"], case["n"]) == pytest.approx(case["wilson"], abs=1e-9)


def test_welch_against_scipy():
    a, b = np.array([1.0, 4, 2, 9]), np.array([3.0, 3.5, 2.5, 4, 3])
    error, df = welch_error(a, b)
    expected = stats.ttest_ind(a, b, equal_var=False)
    assert ((a.mean() - b.mean()) / error, df) == pytest.approx((expected.statistic, expected.df))


def test_the_pseudo_values_of_a_mean_are_the_values():
    values = np.array([1.0, 4, 2, 9])
    assert pseudo_values(4.0, (values.sum() - values) / 3) == pytest.approx(values)
