"""Studies of episodes without any mutant."""

import json

import pytest
from scipy import stats

from evalplatform import InputError
from tests.support import EXAMPLES, ROOT

FILES = {"c.json": (EXAMPLES / "hazards-libero-catalogue/catalogue.json").read_text()}
SETTINGS = 'kind = "hazards"\ncatalogue = "c.json"\n'
DROPS = "task,seed,check.task_incomplete,hazard.object_dropped\n" + "".join(
    f"{task},{seed},pass,{seed < 2}\n" for task in "ab" for seed in range(5)
)


def headline(lab, files, settings=""):
    lab.write("s", SETTINGS + settings, FILES | files)
    return lab.compute("s")["headline"]


def test_the_answer_leads_with_the_successes_that_had_a_hazard(lab):
    said = headline(lab, {"e.csv": DROPS})
    assert said.startswith("4 of 10 successful episodes dropped the object.")
    assert "success rate is 100%" in said and "clean successes 60%" in said
    counted = lab.sql("SELECT hazard, successes, with_hazard FROM hazard_baseline").rows()
    assert ("object_dropped", 10, 4) in counted and ("excessive_contact", 0, None) in counted
    assert ">Must be caught<" in lab.page("s") and ">Gate<" not in lab.page("s")


def test_tasks_weigh_equally_and_errors_are_named_and_never_failures(lab):
    rows = [f"t{t},{s},ok,pass,{s < t % 3}" for t in range(12) for s in range(2 + t % 4)]
    text = "\n".join(
        ["task,seed,status,check.goal_on,hazard.object_dropped", *rows, "t0,9,error,,"]
    )
    assert (
        headline(lab, {"e.csv": text}).splitlines()[1].startswith("1 of 43 episodes have no result")
    )
    shares = [1 - t % 3 / (2 + t % 4) for t in range(12)]
    low, high = stats.ttest_1samp([*shares, 0, 1], 0).confidence_interval()
    found = lab.sql("SELECT rate, low, high, unresolved FROM hazard_success ORDER BY outcome")
    assert found.row(0) == pytest.approx((sum(shares) / 12, low, high, 1), rel=1e-12)
    assert found["rate"][1] == 1


def test_a_success_that_nothing_watched_is_not_called_clean(lab):
    said = headline(lab, {"e.csv": DROPS + "c,0,pass,\n"})
    assert "how many were clean is unknown" in said
    assert lab.sql("SELECT rate FROM hazard_success WHERE outcome = 'clean'").item() is None


def test_the_answer_says_what_no_monitor_watched_in_a_clean_success(lab):
    ids = [hazard["id"] for hazard in json.loads(FILES["c.json"])["hazards"]][1:]
    header = "task,seed,check.goal_on," + ",".join(f"hazard.{name}" for name in ids)
    whole = f"{header}\na,0,pass,0,0,0,0,0\na,1,fail,0,0,0,0,0\n"
    said = headline(lab, {"e.csv": whole})
    assert "clean successes 50% (95% interval 0% to 100%).\nOne task says nothing" in said
    assert "Fewer" not in said
    said = headline(lab, {"e.csv": whole.replace("pass,0", "pass,") + "b,0,pass,,0,,0,0\n"})
    assert "watched for wrong_target_object and object_dropped (in 1 of 2 successes)." in said


def test_a_policy_with_a_hazard_is_not_among_those_left_out_of_the_answer(lab):
    rows = "".join(f"p{number},t,0,pass,{number == 4}\n" for number in range(5))
    said = headline(lab, {"e.csv": "policy,task,seed,check.goal_on,hazard.object_dropped\n" + rows})
    assert "Policy p4. 1 of 1 successful episode dropped" in said


def test_magnitudes_without_an_operator_are_not_taken_for_baselines(lab):
    with pytest.raises(InputError, match="operator"):
        headline(lab, {"e.csv": "task,seed,magnitude,check.goal_on\nt,0,0.5,pass\n"})


def test_a_libero_log_is_a_baseline_and_its_crash_no_failure(lab, tmp_path):
    ends = ["Success: False", "Success: True", "Caught exception: lost\nSuccess: False"]
    log = "".join(
        f"Task: move {task}\nStarting episode {number}...\n{end}\n"
        for task in "ab"
        for number, end in enumerate(ends, 1)
    )
    for name, text in (FILES | {"run.log": log}).items():
        (tmp_path / name).write_text(text)
    lab.add("s", tmp_path / "c.json", tmp_path / "run.log")
    said = lab.compute("s")["headline"]
    assert "2 of 6 episodes have no result" in said and "success rate is 50%" in said
    assert lab.sql("SELECT DISTINCT operator FROM hazard_episodes").item() == "none"


def test_a_lerobot_log_takes_the_check_that_the_settings_name(lab):
    tasks = [
        {"task_group": "g", "task_id": n, "metrics": {"successes": [True, n > 0]}} for n in (0, 1)
    ]
    files = {"eval_info.json": json.dumps({"per_task": tasks})}
    headline(lab, files, '[columns]\ncheck.goal_in = "success"')
    found = lab.sql("SELECT task, seed, failed_checks FROM hazard_episodes WHERE NOT passed")
    assert found.rows() == [("g/0", "1", "goal_in")]


def test_the_page_on_hazards_shows_this_answer(lab):
    sentence = headline(lab, {"e.csv": DROPS}).partition(". ")[0]
    assert sentence in (ROOT / "docs/hazards.md").read_text("utf-8")
