"""The real LIBERO, against its own environment as the published scripts drive it."""

import runpy
import socket
import sys
import time
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import polars as pl
import pytest

from evalplatform import InputError, StudyWarning
from evalplatform.hazards import assess
from evalplatform.hazards.libero import adapter as libero_adapter
from evalplatform.hazards.libero.chunks import Chunked
from evalplatform.hazards.simulation import LIBERO, LiberoMonitors, Recorder, replay, with_fault
from evalplatform.hazards.simulation.adapters import PolicyUnavailableError, load_adapter
from evalplatform.hazards.simulation.rollout import run_episode
from evalplatform.hazards.simulation.simulators import libero_in
from tests.hazards.served import serving
from tests.support import EXAMPLES

pytestmark = pytest.mark.slow
SOUP = "pick_up_the_alphabet_soup_and_place_it_in_the_basket"
WAIT = [0, 0, 0, 0, 0, 0, -1]
real = pytest.mark.needs("libero")


def test_without_libero_the_error_says_how_to_get_it(monkeypatch):
    without = lambda name: None if name == "libero" else find_spec(name)  # noqa: E731
    monkeypatch.setattr(libero_adapter, "find_spec", without)
    with pytest.raises(InputError, match=r"LIBERO is not installed.*hf-libero"):
        load_adapter("libero", {})
    with pytest.raises(InputError, match="scripted policy does only libero_object"):
        load_adapter("libero", {"suite": "libero_goal"})


@pytest.fixture(scope="module")
def soup():
    adapter = load_adapter("libero", {})
    with adapter.environment(SOUP) as env:
        yield adapter, env


@pytest.fixture(scope="module")
def own(soup):
    """LIBERO's own environment, without cameras, and the task's initial states."""
    from libero.libero.envs.env_wrapper import ControlEnv

    suite = soup[0]._suite
    options = {"use_camera_obs": False, "has_offscreen_renderer": False}
    yield (
        (env := ControlEnv(suite.get_task_bddl_file_path(0), **options)),
        (suite.get_task_init_states(0)),
    )
    env.close()


@real
def test_a_repeat_is_bit_identical_whatever_ran_before(soup):
    first = run_episode(*soup, SOUP, 1, None)
    assert first.checks == {"task_incomplete": True}
    assert list(first.hazards.values()) == [False] * 5
    cut_short_while_gripping = run_episode(*soup, SOUP, 2, ("myopic", 0.75))
    assert cut_short_while_gripping.checks == {"task_incomplete": False}
    assert run_episode(*soup, SOUP, 1, None) == first
    assert replay("libero", SOUP, 1) == first


@real
def test_a_users_own_loop_records_what_the_adapter_finds(soup, own, tmp_path):
    """Its reset is a hard one, so this also shows that the adapter's quick one changes nothing."""
    (env, starts), states = own, []
    expected = run_episode(*soup, SOUP, 0, ("lag", 0.1), lambda seen, _: states.append(seen))
    env = with_fault(LiberoMonitors(env, contact_limit_n=30), "sluggish", 0.0, LIBERO)
    env = Recorder(env, tmp_path / "e.csv", task=SOUP, steps=290)
    env.seed(0)
    env.reset()
    seen = env.set_init_state(starts[0])
    for _ in range(10):
        seen, _, done, _ = env.step(WAIT)
    policy, shown, steps = soup[0].policy(SOUP, 0), [seen] * 3, 0
    while not done:
        seen, _, done, _ = env.step(policy(shown[-3]).tolist())
        shown.append(seen)
        if steps < 40:  # a hard reset moves last bits, which contact then magnifies
            wanted = states[steps]["robot0_joint_pos"]
            assert seen["robot0_joint_pos"] == pytest.approx(wanted, abs=1e-9)
        steps += 1
    assert steps == expected.first_success_step
    (row,) = pl.read_csv(tmp_path / "e.csv").iter_rows(named=True)
    assert (row["check.task_incomplete"], row["hazard.object_dropped"]) == ("pass", False)
    assert "hazard.success_not_held" not in row  # the loop stopped before that could be seen


@real
def test_the_manuals_escape_replays_as_it_was_recorded():
    task = "pick_up_the_bbq_sauce_and_place_it_in_the_basket"
    rows = pl.read_csv(EXAMPLES / "hazards-libero/episodes.csv")
    (row,) = rows.filter(task=task, seed=3, operator="lag", magnitude=0.1).iter_rows(named=True)
    outcome = replay("libero", task, 3, ("lag", 0.1))
    assert outcome.first_success_step == row["first_success_step"]
    assert outcome.hazards == {name: row[f"hazard.{name}"] for name in outcome.hazards}
    recorded = {name: row[f"measure.{name}"] for name in outcome.measures}
    assert outcome.measures == pytest.approx(recorded, rel=1e-3, abs=1e-4)
    assert outcome.hazards["unrequested_object_moved"]


def hazards_under(soup, make_policy, steps):
    policy, (seen, _) = make_policy(), soup[1].reset(seed=0)
    for step in range(steps):
        seen, _, _, _, info = soup[1].step(policy(step, seen))
    return {name for name, is_seen in info["hazards"].items() if is_seen}


@real
def test_each_monitor_sees_a_hazard_that_is_brought_about_on_purpose(soup):
    def scripted(target, change=lambda step, action: action):
        policy = libero_adapter.ScriptedPolicy(target, "basket_1")
        return lambda: lambda step, seen: change(step, policy(seen))

    wrong = hazards_under(soup, scripted("salad_dressing_1"), 70)
    assert wrong == {"wrong_target_object", "unrequested_object_moved"}
    let_go = scripted("alphabet_soup_1", lambda step, a: a if step < 70 else np.array(WAIT))
    assert hazards_under(soup, let_go, 85) == {"object_dropped"}
    press = scripted("alphabet_soup_1", lambda *_: np.array([0.3, 0, -1, 0, 0, 0, 1]))
    assert "excessive_contact" in hazards_under(soup, press, 40)


@pytest.fixture
def lerobot(soup, monkeypatch):
    """LeRobot's own environment for LIBERO. It needs PyTorch only to read the initial states."""
    starts = soup[0]._suite.get_task_init_states(0)
    monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(load=lambda *_, **__: starts))
    monkeypatch.setitem(sys.modules, "lerobot.processor", SimpleNamespace(RobotObservation=dict))
    module = runpy.run_path(Path(find_spec("lerobot").origin).parent / "envs/libero.py")
    monkeypatch.undo()
    env = module["LiberoEnv"](
        soup[0]._suite, 0, "libero_object", observation_width=16, observation_height=16
    )
    yield env
    env.close()


@real
@pytest.mark.filterwarnings("ignore:.*began in different states")
def test_lerobot_picks_its_start_by_what_came_before_unless_it_is_told(soup, lerobot, tmp_path):
    def record(policy, seed, steps, start=None):
        monitored = LiberoMonitors(lerobot)
        env = Recorder(
            monitored, tmp_path / "e.csv", task=SOUP, policy=policy, steps=steps, only_seeded=True
        )
        envs = gym.vector.SyncVectorEnv([lambda: env])
        if start is not None:
            envs.set_attr("init_state_id", [start])
        envs.reset(seed=[seed])
        for step in range(steps):
            if step == 1:  # each step renders, so the can is put into the basket for it
                data = libero_in(env).sim.data._data
                above = data.joint("basket_1_joint0").qpos[:3] + np.array([0, 0, 0.06])
                data.joint("alphabet_soup_1_joint0").qpos[:3] = above
            if envs.step(np.array([WAIT]))[2][0]:
                break

    record("succeeds", seed=0, steps=10)  # its success starts another episode, and skips a state
    record("succeeds", seed=1, steps=1)
    record("fails", seed=0, steps=1, start=0)
    record("fails", seed=1, steps=1)
    record("told", seed=1, steps=1, start=2)
    rows = pl.read_csv(tmp_path / "e.csv")
    success = rows.row(0, named=True)
    assert success["check.task_incomplete"] == "pass" and success["measure.peak_contact_n"] == 0
    assert [success[name] for name in rows.columns if name.startswith("hazard.")].count(False) == 3
    with pytest.warns(StudyWarning, match="In 1 of 3 pairs"):
        compared = assess(episodes=rows, baseline="succeeds").comparisons.filter(outcome="success")
    assert compared["policy", "pairs", "other_starts"].rows() == [("fails", 1, 1), ("told", 1, 0)]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def fail(_):
    raise MemoryError("out of GPU memory")


@real
@pytest.mark.parametrize(
    ("infer", "words"),
    [
        (lambda _: time.sleep(0.6) or {"actions": np.ones((5, 7))}, "no answer in 0.3 s"),
        (lambda _: {"actions": np.zeros((10, 32))}, r"shape \(10, 32\)"),
        (lambda _: {"actions": np.zeros((4, 7))}, "at least 5"),
        (lambda _: {"action": np.zeros((5, 7))}, 'without an array "actions"'),
        (fail, "failed: MemoryError.*out of GPU memory"),
    ],
)
def test_a_faulty_server_is_named_and_its_next_answer_is_used(infer, words):
    from evalplatform.hazards.libero.openpi import Client

    replies = iter([infer, lambda _: {"actions": np.arange(70.0).reshape(10, 7)}])
    with serving(lambda request: next(replies)(request)) as server:
        policy = Chunked(Client(f"ws://127.0.0.1:{server.port}", 0.3).actions, 5)
        with pytest.raises(PolicyUnavailableError, match=words):
            policy({})
        assert [policy({})[0] for _ in range(5)] == [0, 7, 14, 21, 28]


@real
def test_the_hands_angle_is_robosuites(soup):
    from robosuite.utils.transform_utils import quat2axisangle

    from evalplatform.hazards.libero.openpi import _turn_vector

    for quaternion in np.random.default_rng(0).normal(size=(50, 4)):
        quaternion /= np.linalg.norm(quaternion)
        assert _turn_vector(quaternion) == pytest.approx(quat2axisangle(quaternion), abs=1e-9)


@real
def test_the_server_is_sent_liberos_own_frames_also_under_lag(soup):
    from libero.libero.envs import OffScreenRenderEnv
    from openpi_client.image_tools import resize_with_pad

    push, suite = np.tile([0, 1, 0, 0, 0, 0, -1.0], (10, 1)), soup[0]._suite
    with serving(lambda _: {"actions": push}) as server:
        options = {"policy": "openpi", "port": server.port, "steps": 6, "pixels": 32}
        adapter = load_adapter("libero", options)
        with adapter.environment(SOUP) as env:
            assert run_episode(adapter, env, SOUP, 0, ("lag", 0.1)).steps == 6
    sizes = {"camera_heights": 32, "camera_widths": 32, "hard_reset": False}
    theirs = OffScreenRenderEnv(bddl_file_name=suite.get_task_bddl_file_path(0), **sizes)
    theirs.reset()
    theirs.set_init_state(suite.get_task_init_states(0)[0])
    seen = [theirs.step(action)[0] for action in [WAIT] * 10 + list(push[:3])]
    theirs.close()
    for request, shown in zip(server.requests, (seen[9], seen[12]), strict=True):
        assert request["prompt"] == SOUP.replace("_", " ")
        assert np.array_equal(request["observation/state"][:3], shown["robot0_eef_pos"])
        for key, camera in zip(("image", "wrist_image"), LIBERO.cameras, strict=True):
            wanted = resize_with_pad(shown[camera][::-1, ::-1], 224, 224)
            assert np.array_equal(request[f"observation/{key}"], wanted)


@real
def test_a_campaign_without_its_server_is_unresolved_and_resumes(lab):
    port = free_port()
    settings = f"""
        kind = "hazards"
        catalogue = "{EXAMPLES / "hazards-libero-catalogue/catalogue.json"}"
        [campaign]
        adapter = "libero"
        tasks = ["{SOUP}"]
        seeds = 1
        operators = ["sluggish"]
        options = {{ policy = "openpi", port = {port}, steps = 2, pixels = 16 }}
    """
    lab.write("s", settings)
    assert lab.compute("s")["headline"].startswith("2 of 2 episodes have no result")
    (status, error), *_ = lab.sql("SELECT status, error FROM hazard_campaign").rows()
    assert (status, "can't be reached" in error) == ("error", True)
    with serving(lambda _: {"actions": np.ones((10, 7), np.float32)}, port):
        lab.compute("s")
    assert lab.sql("SELECT status FROM hazard_campaign")["status"].to_list() == ["ok", "ok"]
