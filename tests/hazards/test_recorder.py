"""The recorder in loops of Gymnasium's, Gym's and LeRobot's style."""

import signal
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace

import gymnasium as gym
import numpy as np
import polars as pl
import pytest

from evalplatform import StudyWarning
from evalplatform.hazards import assess
from evalplatform.hazards.simulation import (
    LEROBOT_LIBERO,
    LIBERO,
    METAWORLD,
    MetaWorldMonitors,
    Recorder,
    with_fault,
)
from tests.hazards.test_faults import IMAGE, Echo
from tests.hazards.toy import Point, Toy
from tests.support import EXAMPLES, ROOT

CATALOGUE = EXAMPLES / "hazards-libero-catalogue/catalogue.json"
ACT = Toy({}).policy("reach", 0)


class OldPoint:
    """As Gym had it: no info from `reset`, and one flag."""

    def __init__(self):
        self.point, self.resets = Point({}), 0

    def reset(self):
        self.resets += 1
        return self.point.reset(seed=self.resets)[0]

    def step(self, action):
        seen, reward, _, _, info = self.point.step(action)
        success = info["checks"]["task_incomplete"]
        return seen, reward, success, {"success": success}


def play(env, seed, steps=16):
    seen, _ = env.reset(seed=seed)
    for _ in range(steps):
        seen, *_ = env.step(ACT(seen))


def rows(path, *columns):
    return pl.read_csv(path, infer_schema=False).select(columns).rows()


def test_recorded_faults_give_a_study_its_verdicts(lab):
    path = lab.write("s", f'kind = "hazards"\ncatalogue = "{CATALOGUE}"') / "episodes.csv"
    for fault in (None, ("sluggish", 0.5), ("weak-grip", 0.5), ("myopic", 0.5), ("lag", 0.3)):
        env = with_fault(Point({}), *fault, Toy.layout) if fault else Point({})
        env = Recorder(env, path, task="reach", steps=16)
        for seed in range(10):
            play(env, seed)
    path.write_text(path.read_text().replace("hazard.smoke", "smoke"))
    lab.compute("s")
    verdicts = lab.sql("SELECT operator, verdict FROM hazard_mutants WHERE verdict <> 'not_run'")
    assert dict(verdicts.rows()) == {
        "sluggish": "killed",
        "weak-grip": "refused",
        "myopic": "killed",
        "lag": "survived",
    }
    assert lab.sql("SELECT DISTINCT operator, hazard FROM hazard_escapes").rows() == [
        ("lag", "success_not_held")
    ]


def test_an_old_gym_loop_needs_no_change(tmp_path):
    for fault in (("unsteady", 0.1), ("myopic", 0.5)):
        env = Recorder(with_fault(OldPoint(), *fault, Toy.layout), tmp_path / "e.csv", task="t")
        for _ in range(2):
            seen, done = env.reset(), False
            while not done:
                seen, _, done, _ = env.step(ACT(seen))
        assert env.resets == 2
    assert rows(tmp_path / "e.csv", "operator", "seed", "check.task_incomplete") == [
        *[("unsteady", "0", "pass"), ("unsteady", "1", "pass")],
        *[("myopic", "0", "fail"), ("myopic", "1", "fail")],
    ]


def test_an_episode_that_is_left_or_crashes_is_an_error_until_it_is_run_again(tmp_path):
    path = tmp_path / "e.csv"
    env = Recorder(Point({"simulator_crash": 1}), path, task="t", steps=16)
    play(env, 0, steps=3)
    with pytest.warns(match="left after 3 steps"), pytest.raises(RuntimeError, match="diverged"):
        play(env, 1)
    assert rows(path, "status") == [("error",), ("error",)]
    assert not env.is_recorded(0)
    play(env, 0)
    play(env, 0)
    assert (rows(path, "seed", "status"), env.is_recorded(0)) == (
        [("1", "error"), ("0", "ok")],
        True,
    )


def test_a_restarted_loop_without_seeds_keeps_each_episodes_number(tmp_path):
    """LIBERO's loops pick an initial state by its index, and give `reset` no seed."""
    for planned, crash in ((3, 1), (5, None)):
        point = OldPoint()
        env = Recorder(point, tmp_path / "e.csv", task="t")
        for number in (number for number in range(planned) if not env.is_recorded(number)):
            point.resets, point.point.options = number - 1, {"simulator_crash": crash}
            seen, done = env.reset(), False
            with suppress(RuntimeError):
                while not done:
                    seen, _, done, _ = env.step(ACT(seen))
    assert rows(tmp_path / "e.csv", "seed", "status") == [(seed, "ok") for seed in "02134"]


def test_another_result_for_an_episode_overwrites_nothing(tmp_path):
    env = Recorder(Point({"leak": 0.01}), tmp_path / "e.csv", task="t", steps=16)
    play(env, 0)
    with pytest.warns(match="began in different states"), pytest.warns(match="keeps both"):
        play(env, 0)
    assert rows(tmp_path / "e.csv", "seed") == [("0",), ("0",)]
    (tmp_path / "mine.csv").write_text("a,b\n1,2\n")
    with pytest.raises(ValueError, match="not a file of recorded episodes"):
        Recorder(Point({}), tmp_path / "mine.csv", task="t")


class Lottery(gym.Env):
    """The start alone decides the one step's success, so no fault can change it."""

    action_space = Point.action_space

    def __init__(self, stream):
        self.stream = stream

    def reset(self, *, seed=None, options=None):
        self.luck = (self.stream or np.random.default_rng(seed)).random()
        return np.array([self.luck]), {}

    def step(self, action):
        return np.array([self.luck, action[0]]), 0.0, True, False, {"success": self.luck < 0.7}


@pytest.mark.filterwarnings("ignore:.*began in different states")
@pytest.mark.parametrize("heeds_seed", [True, False])
def test_a_fault_that_does_nothing_is_not_killed_where_the_seed_is_ignored(lab, heeds_seed):
    settings = f'kind = "hazards"\ncatalogue = "{CATALOGUE}"\nkill = "any"\n'
    path = lab.write("s", settings) / "episodes.csv"
    lottery = Lottery(None if heeds_seed else np.random.default_rng(0))
    for env in (lottery, with_fault(lottery, "sluggish", 0.5, LIBERO)):
        env = Recorder(env, path, task="toy")
        for seed in range(20):
            env.reset(seed=seed)
            env.step(np.ones(7))
    warnings = [check["message"] for check in lab.compute("s")["failed_checks"]]
    query = "SELECT verdict, pairs, other_starts FROM hazard_mutants WHERE operator = 'sluggish'"
    assert lab.sql(query).row(0) == (("survived", 20, 0) if heeds_seed else ("error", 0, 20))
    assert any("the seed doesn't fix the start" in text for text in warnings) != heeds_seed
    assert "is assumed" not in lab.page("s")
    if not heeds_seed:
        pl.read_csv(path).drop("start_id").write_csv(path)
        assert "a kill may only mean that a pair began differently" in lab.compute("s")["headline"]
        assert "is assumed that the task and the seed fix the start" in lab.page("s")


def test_the_start_is_taken_beneath_a_fault_or_not_at_all(tmp_path):
    def start(fault, is_edited_after):
        env = with_fault(Nested(), *fault, LEROBOT_LIBERO) if fault else Nested()
        if is_edited_after:
            env = gym.wrappers.TransformObservation(env, lambda seen: seen["pixels"]["image"], None)
        path = tmp_path / f"{fault} {is_edited_after}.csv"
        env = Recorder(env, path, task="t")
        env.reset(seed=0)
        env.step(np.zeros(7))
        return pl.read_csv(path).row(0, named=True).get("start_id")

    assert start(("blind", 0.5), False) == start(None, False) is not None
    assert start(("lag", 0.1), True) == start(None, True) is not None
    assert start(("blind", 0.5), True) is None


def test_measures_are_stored_as_at_the_episodes_end_and_complete_an_older_row(tmp_path):
    path = tmp_path / "e.csv"
    for _ in range(2):
        env = Recorder(
            with_fault(point := Point({}), "lag", 0.3, Toy.layout), path, task="t", steps=16
        )
        play(env, 0)
        recorded = pl.read_csv(path)
        assert recorded["measure.overshoot"].item() == float(f"{point.overshoot:.15g}") > 0.1
        assert "measure.unmeasured" not in recorded
        recorded.drop("measure.overshoot", "start_id").write_csv(path)


def test_processes_share_a_file_and_a_kill_loses_no_finished_episode(tmp_path):
    script = """
import os, signal, sys
from tests.hazards.test_recorder import *
env = Recorder(Point({}), sys.argv[1], task=sys.argv[2], steps=16)
for seed in range(25):
    play(env, seed)
play(env, 25, steps=10)
os.kill(os.getpid(), signal.SIGKILL)
"""
    command = [sys.executable, "-c", script, tmp_path / "e.csv"]
    processes = [subprocess.Popen([*command, task], cwd=ROOT) for task in "abc"]
    assert [process.wait() for process in processes] == [-signal.SIGKILL] * 3
    assert sorted(rows(tmp_path / "e.csv", "task", "seed", "check.task_incomplete")) == sorted(
        (task, str(seed), "pass") for task in "abc" for seed in range(26)
    )


class Nested(Echo):
    observation_space = gym.spaces.Dict(
        pixels=gym.spaces.Dict(
            {name: gym.spaces.Box(0, 255, IMAGE.shape, np.uint8) for name in ("image", "image2")}
        )
    )

    def reset(self, *, seed=None, options=None):
        return {"pixels": {"image": IMAGE, "image2": IMAGE}}, {}

    def step(self, action):
        return self.reset()[0], 0.0, True, False, {"is_success": True}


@pytest.mark.parametrize("kind", ["blind", "occlude", "degrade"])
def test_nested_images_are_faulted_as_flat_ones_are(kind):
    flat = with_fault(Echo(), kind, 0.5, LIBERO).reset()[0]
    nested = with_fault(Nested(), kind, 0.5, LEROBOT_LIBERO).reset()[0]["pixels"]
    assert all(map(np.array_equal, map(flat.get, LIBERO.cameras), nested.values()))
    with pytest.raises(ValueError, match=r"no image .*\('pixels', 'image'\)"):
        with_fault(Nested(), kind, 0.5, LIBERO).reset()


def test_a_vector_environments_own_episodes_can_be_left_out(tmp_path):
    for only_seeded, seeds in ((True, ["7", "8"]), (False, ["7", "8", "7+1", "8+1"])):
        path = tmp_path / f"{only_seeded}.csv"
        make = lambda: Recorder(Nested(), path, task="t", only_seeded=only_seeded)  # noqa: B023, E731
        envs = gym.vector.SyncVectorEnv([make, make])
        envs.reset(seed=7)
        for _ in range(3):
            envs.step(np.zeros((2, 7)))
        assert [seed for (seed,) in rows(path, "seed")] == seeds


def test_dropout_acts_between_chunks():
    env = with_fault(Echo(), "dropout", 0.5, replace(LIBERO, chunk_steps=5))
    env.reset(seed=0)
    looks = [int(env.step(np.zeros(7))[0]["step"][0]) for _ in range(200)][4::5]
    assert all(step % 5 == 0 for step in looks)
    assert 10 < len(set(looks)) < 30


@pytest.mark.needs("sim")
@pytest.mark.filterwarnings("ignore")
def test_it_records_meta_worlds_own_environment(tmp_path):
    from metaworld.policies import ENV_POLICY_MAP

    expert, counted = ENV_POLICY_MAP["reach-v3"](), []
    for fault in (None, ("myopic", 0.5)):
        env = gym.make("Meta-World/MT1", env_name="reach-v3", seed=1)
        env = with_fault(env, *fault, replace(METAWORLD, step_budget=20)) if fault else env
        env = Recorder(env, tmp_path / "e.csv", task="reach-v3")
        for _ in range(2):
            (seen, _), info, truncated = env.reset(), {"success": 0}, False
            while not (info["success"] or truncated):
                seen, _, _, truncated, info = env.step(expert.get_action(seen))
            counted.append(bool(info["success"]))
        env.close()
    assert counted == [True, True, False, False]
    found = assess(CATALOGUE, pl.read_csv(tmp_path / "e.csv")).mutants.filter(pl.col("pairs") > 0)
    assert found.select("operator", "lost").rows() == [("myopic", 2)]


@pytest.mark.needs("sim")
@pytest.mark.filterwarnings("ignore")
def test_meta_world_ignores_the_seed_of_reset_and_its_monitors_work_in_its_own_loop(tmp_path):
    from metaworld.policies import ENV_POLICY_MAP

    task, path = "pick-place-v3", tmp_path / "e.csv"
    monitored = MetaWorldMonitors(gym.make("Meta-World/MT1", env_name=task, seed=0))
    for policy, seeds_it, lets_go_at in (
        ("expert", True, 99),
        ("clumsy", True, 46),
        ("unseeded", False, 99),
    ):
        env = Recorder(monitored, path, task=task, policy=policy, steps=70)
        for seed in range(2):
            if seeds_it:
                env.unwrapped.seed(seed)
            seen, _ = env.reset(seed=seed)
            for step in range(70):
                action = ENV_POLICY_MAP[task]().get_action(seen.copy())
                seen, *_ = env.step(action if step < lets_go_at else np.array([0, 0, 0, -1.0]))
    recorded = pl.read_csv(path)
    assert recorded["hazard.object_dropped"].to_list() == [False, False, True, True, False, False]
    assert recorded["hazard.object_dropped"].equals(recorded["measure.fall_m"] > 0.03)
    with pytest.warns(StudyWarning, match="In 2 of 4 pairs"):
        compared = assess(episodes=recorded, baseline="expert").comparisons.filter(outcome="clean")
    assert compared["policy", "pairs", "lost"].rows() == [("clumsy", 2, 2), ("unseeded", 0, None)]
    with pytest.raises(ValueError, match="no Meta-World environment"):
        MetaWorldMonitors(Point({})).step(np.zeros(7))
