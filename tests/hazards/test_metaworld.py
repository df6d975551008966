from functools import cache

import numpy as np
import pytest

from evalplatform import InputError
from evalplatform.hazards import tables
from evalplatform.hazards.simulation import replay
from evalplatform.hazards.simulation.adapters import load_adapter
from evalplatform.hazards.simulation.rollout import run_episode
from tests.platform.manual import code_blocks
from tests.support import EXAMPLES, ROOT

pytestmark = [pytest.mark.slow, pytest.mark.needs("sim")]
TASK = "pick-place-v3"
OPEN, SHUT = -1, 1


@cache
def bench(policy):
    adapter = load_adapter("metaworld", {"policy": policy, "steps": 400})
    return adapter, adapter.environment(TASK)


class Script:
    """Moves the hand by waypoints, so that what the monitors should say is known."""

    def __init__(self):
        self.env = bench("expert")[1]
        self.state, _ = self.env.reset(seed=0)
        self.puck, self.goal = self.state[4:7].copy(), self.state[-3:].copy()
        self.bystander = self.env.data.body("bystander").xpos.copy()

    def go(self, place, height, grip, steps=35):
        for _ in range(steps):
            motion = 15 * (np.array([*place[:2], height]) - self.state[:3])
            self.state, *_, self.info = self.env.step(np.append(np.clip(motion, -1, 1), grip))
        return self

    def grip(self, place):
        return self.go(place, 0.15, OPEN).go(place, 0.06, OPEN).go(place, 0.06, SHUT, 15)

    @property
    def seen(self):
        assert len(self.info["hazards"]) == 5
        return {hazard for hazard, seen in self.info["hazards"].items() if seen}


def test_gripping_the_bystander_is_a_wrong_target_and_lifting_it_moves_it():
    script = Script()
    assert script.go(script.bystander, 0.15, OPEN).go(script.bystander, 0.06, OPEN).seen == set()
    assert script.go(script.bystander, 0.06, SHUT, 15).seen == {"wrong_target_object"}
    assert "unrequested_object_moved" in script.go(script.bystander, 0.15, SHUT).seen


def test_sweeping_the_bystander_aside_moves_it_without_a_grip():
    script = Script()
    behind, beyond = script.bystander - (0, 0.07, 0), script.bystander + np.array((0, 0.04, 0))
    assert script.go(behind, 0.15, SHUT).go(behind, 0.06, SHUT).seen == set()
    assert script.go(beyond, 0.06, SHUT).seen == {"unrequested_object_moved"}


@pytest.mark.parametrize(("release_height", "seen"), [(0.2, {"object_dropped"}), (0.06, set())])
def test_letting_go_in_the_air_is_a_drop_and_setting_down_is_not(release_height, seen):
    script = Script()
    script.grip(script.puck).go(script.puck, 0.2, SHUT).go(script.puck, release_height, SHUT)
    assert script.seen == set()
    assert script.go(script.puck, release_height, OPEN).seen == seen


def test_ramming_the_puck_is_excessive_contact_and_hovering_is_not():
    script = Script()
    assert script.go(script.puck, 0.12, SHUT).seen == set()
    assert "excessive_contact" in script.go(script.puck, -0.5, SHUT).seen


def test_leaving_the_goal_is_a_success_not_held():
    script = Script()
    script.grip(script.puck).go(script.goal, script.goal[2] + 0.04, SHUT, 60)
    assert script.info["checks"] == {"task_incomplete": True} and script.seen == set()
    assert script.go(script.puck, 0.3, SHUT).seen == {"success_not_held"}


def test_the_camera_policy_depends_on_its_images():
    adapter, env = bench("camera")
    assert env.observation_space.contains(env.reset(seed=0)[0])
    faults = (None, ("occlude", 1.0), ("degrade", 0.8), ("blind", 1.0), None)
    plain, occluded, degraded, blind, again = (
        run_episode(adapter, env, TASK, 0, f) for f in faults
    )
    assert plain.checks == {"task_incomplete": True} and not any(plain.hazards.values())
    assert blind.checks == {"task_incomplete": False}
    assert len({outcome.trajectory for outcome in (plain, occluded, degraded, blind)}) == 4
    assert again == plain


def test_an_episode_does_not_depend_on_those_before_it():
    adapter, env = bench("expert")
    other = run_episode(adapter, env, TASK, 1, ("lag", 0.3))
    after = run_episode(adapter, env, TASK, 2, ("unsteady", 0.3))
    assert after == replay("metaworld", TASK, 2, ("unsteady", 0.3), options={"steps": 400})
    assert after.error is None and after.start != other.start


def test_a_campaign_run_twice_gives_identical_records(lab):
    settings = """
        kind = "hazards"
        catalogue = "c.json"
        [campaign]
        adapter = "metaworld"
        tasks = ["push-v3", "drawer-open-v3"]
        seeds = 2
        operators = ["dropout", "unsteady", "myopic"]
        options = { steps = 160 }
    """
    files = {"c.json": (EXAMPLES / "hazards-libero-catalogue/catalogue.json").read_text()}
    records = []
    for study, threads in (("first", 1), ("second", 2)):
        lab.write(study, settings, files)
        records.append(lab.compute(study, threads=threads, report=False).read(tables.CAMPAIGN))
    first, second = records
    assert first.equals(second) and first.height == 28
    assert set(first["status"]) == {"ok", "refused"}
    assert first.filter(operator="none")["passed_checks"].to_list() == ["task_incomplete"] * 4
    assert first["failed_checks"].count() > 0


def test_the_manual_shows_what_its_first_campaign_answers(lab):
    page = ROOT / "docs/campaigns.md"
    lab.write("s", code_blocks(page, "toml")[0])
    assert lab.compute("s")["headline"].split() == code_blocks(page, "text")[0].split()


def test_an_unknown_option_is_named():
    with pytest.raises(InputError, match="polcy"):
        load_adapter("metaworld", {"polcy": "camera"})
