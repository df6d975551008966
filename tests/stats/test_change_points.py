import numpy as np
import pytest
from scipy import stats

from evalplatform.stats.change_points import find_changes
from evalplatform.stats.staircases import Runs


def history(means, seed=0, variance=1.0):
    noise = np.random.default_rng(seed).normal(size=len(means))
    return find_changes(Runs(np.add(means, noise), np.full(len(means), variance)), 0.05)


def shapes(found):
    return [("drift" if change.is_drift else "step", change.first) for change in found.changes]


@pytest.mark.parametrize("variance", [1.0, 0.001])
def test_a_steady_series_seldom_gets_a_change_whatever_its_runs_know_of_the_noise(variance):
    assert sum(bool(history([0] * 20, seed, variance).changes) for seed in range(400)) <= 20


def test_steps_are_found_where_they_are():
    assert shapes(history([0] * 10 + [8] * 6 + [0] * 9 + [-9] * 5)) == [
        ("step", 10),
        ("step", 16),
        ("step", 25),
    ]
    assert shapes(history([0] * 15 + [9] * 15 + [18] * 15)) == [("step", 15), ("step", 30)]


def test_a_step_s_interval_is_student_s_where_nights_differ():
    values = np.r_[np.zeros(9), np.full(7, 6.0)] + np.random.default_rng(0).normal(size=16)
    (change,) = find_changes(Runs(values, np.zeros(16)), 0.05).changes
    expected = stats.ttest_ind(values[9:], values[:9]).confidence_interval()
    assert change.contrast.interval(0.95) == pytest.approx(tuple(expected))


@pytest.mark.parametrize("runs", [6, 30, 200])
def test_a_drift_is_called_that(runs):
    (change,) = history(np.linspace(0, 20, runs)).changes
    assert change.is_drift
    assert not change.contrast.interval(0.99).excludes(20)


def test_a_drift_between_two_levels_and_a_step_after_it():
    drift, step = history([0] * 20 + [*range(20)] + [20] * 20 + [5] * 10).changes
    assert (drift.is_drift, step.is_drift, step.first) == (True, False, 60)
    assert (drift.first, drift.last) == pytest.approx((21, 40), abs=3)


@pytest.mark.parametrize("place", [0, 7, 19])
def test_one_bad_night_is_no_lasting_change(place):
    found = history(-30 * (np.arange(20) == place))
    assert (found.changes, found.odd_runs.tolist()) == ([], [place])


def test_one_bad_night_hides_no_step():
    found = history([0] * 5 + [-60] + [0] * 6 + [-4] * 8)
    assert (shapes(found), found.odd_runs.tolist()) == ([("step", 12)], [5])


@pytest.mark.parametrize("runs", [1, 2, 3, 4, 30])
def test_runs_that_are_all_alike(runs):
    found = find_changes(Runs(np.full(runs, 0.5), np.zeros(runs)), 0.05)
    assert not found.changes
    assert found.fitted == pytest.approx(0.5)


def test_units_and_direction_change_nothing():
    values = np.r_[np.zeros(12), np.full(8, 3.0)] + np.random.default_rng(3).normal(size=20)
    for factor, offset in ((1, 0), (-1e-6, 0.5), (1e9, -3e9)):
        found = find_changes(Runs(factor * values + offset, np.full(20, factor**2 / 2)), 0.05)
        assert shapes(found) == [("step", 12)]


def test_a_late_decline_after_training_has_levelled_off():
    """Pythia-70m on LAMBADA (Biderman and others, 2023), in percent."""
    rising = [0] * 11 + [5, 12.1, 21, 22.3, 22.3, 22.8, 25.3]
    falling = [23.3, 22.6, 22.6, 21.4, 22.6, 21.6, 20.4, 19.3, 18.5]
    rise, fall = find_changes(Runs(np.array(rising + falling), np.full(27, 0.3)), 0.05).changes
    assert rise.contrast.value > 20
    assert fall.is_drift and -7 < fall.contrast.value < -3
