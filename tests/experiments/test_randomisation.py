from fractions import Fraction
from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from evalplatform.experiments.analysis import randomisation
from evalplatform.experiments.analysis.randomisation import permutation_test, sign_flip_test

TENTHS = st.lists(st.integers(-9, 9), min_size=1, max_size=6)
NOISE = 1e-14


def rng():
    return np.random.default_rng(1)


@given(TENTHS, TENTHS)
def test_sign_flips_against_whole_numbers(first, second):
    values = first + second
    sums = [abs(np.dot(signs, values)) for signs in product((1, -1), repeat=len(values))]
    expected = np.mean(np.array(sums) >= abs(sum(values)))
    assert sign_flip_test(np.array(values) / 10, NOISE, rng(), 199).p == expected


@given(TENTHS, TENTHS)
def test_permutations_against_fractions(first, second):
    def distance(group):
        rest = sum(first + second) - sum(group)
        return abs(Fraction(sum(group), len(first)) - Fraction(rest, len(second)))

    every = [distance(g) >= distance(first) for g in combinations(first + second, len(first))]
    found = permutation_test(np.array(first) / 10, np.array(second) / 10, NOISE, rng(), 199)
    assert found.p == pytest.approx(np.mean(every), rel=1e-12)
    assert found.floor <= found.p


def test_counting_is_the_sign_test_and_fishers_test_on_binary_units():
    flips = sign_flip_test(np.array([1.0] * 70 + [-1.0] * 45 + [0.0] * 9), NOISE, rng(), 199)
    assert (flips.mode, flips.p) == ("counted", pytest.approx(stats.binomtest(70, 115).pvalue))
    a, b = np.arange(50.0) < 31, np.arange(50.0) < 18
    found = permutation_test(1.0 * a, 1.0 * b, NOISE, rng(), 199)
    expected = stats.fisher_exact([[31, 19], [18, 32]]).pvalue
    assert (found.mode, found.p) == ("counted", pytest.approx(expected))


def test_the_three_ways_agree(monkeypatch):
    values = rng().integers(-20, 30, 30) / 15

    def both():
        return (
            sign_flip_test(values, NOISE, rng(), 100_000),
            permutation_test(values[:12], values[12:], NOISE, rng(), 100_000),
        )

    counted_flips, enumerated_permutations = both()
    monkeypatch.setattr(randomisation, "_MOST_HALF_SUMS", 0)
    counted_permutations = both()[1]
    monkeypatch.setattr(randomisation, "_MOST_COUNTING_STEPS", 0)
    sampled = both()
    monkeypatch.setattr(randomisation, "_MOST_HALF_SUMS", 2**18)
    enumerated_flips = both()[0]
    for ways in (
        (enumerated_flips, counted_flips, sampled[0]),
        (enumerated_permutations, counted_permutations, sampled[1]),
    ):
        assert [way.mode for way in ways] == ["enumerated", "counted", "monte_carlo"]
        assert ways[1].p == pytest.approx(ways[0].p, rel=1e-12)
        assert ways[2].p == pytest.approx(ways[0].p, abs=0.006)


def test_a_sampled_p_is_never_zero():
    assert sign_flip_test(rng().random(100) + 1, NOISE, rng(), 999).p == 0.001


def test_it_takes_six_differences_to_reach_five_percent():
    five, six = (sign_flip_test(np.arange(n + 1.0), NOISE, rng(), 199) for n in (5, 6))
    assert (five.p, five.floor, six.p) == (1 / 16, 1 / 16, 1 / 32)
