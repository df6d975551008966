import subprocess
import sys
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from evalplatform.hazards.simulation import LIBERO, METAWORLD, with_fault
from evalplatform.hazards.simulation.faults import FAULTS

SCENE, WRIST = LIBERO.cameras
IMAGE = np.arange(1, 193, dtype=np.uint8).reshape(8, 8, 3)
ACTION = (0.3, -0.4, 0.1, 0.9, -3.0, 0.0, 0.8)


class Echo(gym.Env):
    """Writes every observation into the same buffers, and keeps the last action."""

    action_space = gym.spaces.Box(-1, 1, (7,), np.float64)

    def reset(self, *, seed=None, options=None):
        self.seen = {SCENE: IMAGE.copy(), WRIST: IMAGE.copy(), "step": np.zeros(1, int)}
        return self.seen, {}

    def step(self, action):
        self.action = action
        self.seen["step"] += 1
        return self.seen, 0.0, False, False, {}


def play(env, steps, seed=0, action=ACTION):
    """The step that each observation shows, the actions carried out, and the truncations."""
    env.reset(seed=seed)
    rows = []
    for _ in range(steps):
        seen, _, _, truncated, _ = env.step(np.array(action))
        rows.append((int(seen["step"][0]), env.unwrapped.action.tolist(), truncated))
    return [list(column) for column in zip(*rows, strict=True)]


def faulted(kind, magnitude, layout=LIBERO, seed=0):
    return with_fault(Echo(), kind, magnitude, layout, seed)


def assert_images(env, scene, wrist):
    for seen in (env.reset()[0], env.step(np.array(ACTION))[0]):
        assert_array_equal(seen[SCENE], scene)
        assert_array_equal(seen[WRIST], wrist)
    for camera in LIBERO.cameras:
        assert_array_equal(env.unwrapped.seen[camera], IMAGE)


@pytest.mark.parametrize(("upright", "rows"), [(True, [0, 1]), (False, [6, 7])])
def test_blind_blacks_out_the_far_rows(upright, rows):
    expected = IMAGE.copy()
    expected[rows] = 0
    assert_images(faulted("blind", 0.25, replace(LIBERO, far_side_first=upright)), expected, IMAGE)


def test_occlude_covers_the_middle_of_the_wrist_image():
    expected = IMAGE.copy()
    expected[2:6, 2:6] = 0
    assert_images(faulted("occlude", 0.5), IMAGE, expected)
    assert_images(faulted("occlude", 1), IMAGE, 0 * IMAGE)


def test_degrade_keeps_one_pixel_of_each_cell_in_both_cameras():
    expected = IMAGE[2::4, 2::4].repeat(4, 0).repeat(4, 1)
    assert_images(faulted("degrade", 0.75), expected, expected)


def test_dropout_repeats_the_last_observation_shown_at_its_rate():
    shown = np.array([0, *play(faulted("dropout", 0.7), 4000)[0]])
    repeated = shown[1:] == shown[:-1]
    assert (repeated | (shown[1:] == np.arange(1, 4001))).all()
    assert repeated.mean() == pytest.approx(0.7, abs=0.025)


@pytest.mark.parametrize(
    ("layout", "seconds", "steps"),
    [(LIBERO, 0.1, 2), (LIBERO, 0.3, 6), (LIBERO, 0.6, 12), (METAWORLD, 0.1, 8)],
)
def test_lag_delays_by_whole_steps(layout, seconds, steps):
    assert play(faulted("lag", seconds, layout), 20)[0] == [0] * steps + [*range(1, 21 - steps)]


@pytest.mark.parametrize(
    ("kind", "magnitude", "layout", "expected"),
    [
        ("coarse", 0.25, LIBERO, [0.25, -0.5, 0, 1, -1, 0, 0.8]),
        ("sluggish", 0.75, LIBERO, [0.075, -0.1, 0.025, 0.225, -0.25, 0, 0.8]),
        ("sluggish", 0.5, METAWORLD, [0.15, -0.2, 0.05, 0.9, -3, 0, 0.8]),
        ("weak-grip", 0.75, LIBERO, [0.3, -0.4, 0.1, 0.9, -3, 0, 0.2]),
        ("weak-grip", 0.5, METAWORLD, [0.3, -0.4, 0.1, 0.45, -3, 0, 0.8]),
        ("weak-grip", 0.5, replace(LIBERO, closing_sign=-1), ACTION),
    ],
)
def test_action_faults_change_their_part_of_the_command(kind, magnitude, layout, expected):
    env, action = faulted(kind, magnitude, layout), np.array(ACTION)
    env.reset()
    env.step(action)
    assert_allclose(env.unwrapped.action, expected, atol=1e-15)
    assert tuple(action) == ACTION


def test_unsteady_adds_independent_noise_to_the_pose_within_bounds():
    actions = np.array(play(faulted("unsteady", 0.1), 4000, action=(0, 0, 0, 0, 0.3, 1, 1))[1])
    assert_allclose(actions[:, :5].mean(0), [0, 0, 0, 0, 0.3], atol=0.006)
    assert_allclose(np.cov(actions[:, :5].T), 0.01 * np.eye(5), atol=0.0008)
    assert actions[:, 5].max() == 1 and set(actions[:, 6]) == {1}


def test_myopic_truncates_at_the_shorter_budget():
    assert play(faulted("myopic", 0.25), 450)[2] == [False] * 449 + [True]


@pytest.mark.parametrize("kind", FAULTS)
def test_nothing_leaks_from_one_episode_to_the_next(kind):
    layout = replace(LIBERO, step_budget=40)
    used, other = faulted(kind, 0.5, layout), faulted(kind, 0.5, layout)
    play(used, 7, seed=1)
    assert play(used, 30, seed=2) == play(faulted(kind, 0.5, layout), 30, seed=2)
    play(other, 3, seed=2)
    assert play(used, 30, seed=None) == play(other, 30, seed=None)


@pytest.mark.parametrize("kind", ["dropout", "unsteady"])
def test_each_seed_and_episode_has_its_own_noise(kind):
    env = faulted(kind, 0.5)
    runs = [play(env, 40, seed) for seed in (0, None, 1)] + [play(faulted(kind, 0.5, seed=1), 40)]
    assert len(set(map(str, runs))) == 4


@pytest.mark.parametrize("kind", FAULTS)
def test_the_magnitude_zero_changes_nothing(kind):
    action = np.clip(ACTION, -1, 1)
    assert play(faulted(kind, 0), 5, action=action) == play(Echo(), 5, action=action)
    assert_images(faulted(kind, 0), IMAGE, IMAGE)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("blind", 0.5, METAWORLD), "scene_camera"),
        (("dropout", 1.5), "from 0 to 1"),
        (("lag", -1), "0 or more"),
        (("lagg", 1), 'Did you mean "lag"'),
        (("coarse", 1, replace(LIBERO, grip=7)), "length 7"),
    ],
)
def test_a_fault_that_cannot_work_says_why(arguments, message):
    with pytest.raises(ValueError, match=message):
        faulted(*arguments)


def test_the_analysis_does_not_import_gymnasium():
    code = "import sys, evalplatform.hazards.kind; sys.exit('gymnasium' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
