"""What a hazards study claims of its success rates, and why its gates fail."""

import io
import json

import numpy as np
import polars as pl
import pytest
from scipy import stats

from evalplatform import InputError, StudyWarning, hazards
from evalplatform.claims.answers import ANSWERS, answers_in
from tests.hazards.test_baseline import DROPS, FILES, SETTINGS, headline

CATALOGUE = json.loads(FILES["c.json"])


def episodes(successes, seeds):
    rows = [
        {"task": f"t{task:02}", "seed": seed, "check.task_incomplete": seed < passed}
        for task, passed in enumerate(successes)
        for seed in range(seeds)
    ]
    return pl.DataFrame(rows)


def claims(rows):
    answers = answers_in(hazards.assess(CATALOGUE, rows).answers)
    return {(answer.quantity, answer.scope): answer for answer in answers}


def student(values):
    return tuple(stats.ttest_1samp(values, 0).confidence_interval())


def test_new_tasks_get_students_interval_with_two_more_tasks():
    successes = np.array([3, 4, 5, 6, 7] * 5)
    shares = successes / 10
    rows = episodes(successes, 10)
    answer = claims(rows)["success_rate", "new-tasks"]
    assert answer.interval == pytest.approx(student([*shares, 0.3, 0.7]))
    assert answer.safe_bound == pytest.approx(student([*shares, 0, 1]))
    stored = hazards.assess(CATALOGUE, rows).success.filter(outcome="success")
    assert stored["rate", "low", "high"].row(0) == (answer.estimate, answer.low, answer.high)


def test_these_tasks_get_the_stratified_interval_with_two_more_episodes():
    successes = np.array([2, 9, 15, 19])
    rows = episodes(successes, 20)
    outcomes = rows["check.task_incomplete"].to_numpy().reshape(4, 20).astype(float)
    mean = outcomes.mean()
    variance = np.square(stats.sem(outcomes, axis=1)).sum() / 4**2
    error = np.sqrt(80**2 * variance + mean**2 + (1 - mean) ** 2) / 82
    expected = stats.t.interval(0.95, 4 * 19, (outcomes.sum() + 1) / 82, error)
    assert claims(rows)["success_rate", "these-tasks"].interval == pytest.approx(expected)


def test_what_is_undefined_is_null_with_a_reason():
    answers = claims(episodes([7], 10))
    assert answers["success_rate", "these-tasks"].is_usable
    one_task = answers["success_rate", "new-tasks"]
    assert (one_task.standing, one_task.estimate, one_task.low) == ("undefined", 0.7, None)
    assert one_task.reason == "One task says nothing of how tasks differ."
    unwatched = answers["clean_success_rate", "these-tasks"]
    assert (unwatched.standing, unwatched.estimate) == ("undefined", None)
    assert unwatched.reason == "No hazard was monitored in an unfaulted episode."


def test_the_answer_leads_with_these_tasks(lab):
    said = headline(lab, {"e.csv": episodes([2, 9, 15, 19], 20).write_csv()})
    assert said.startswith(
        "On these 4 tasks, the success rate is 56.2% (95% interval 47% to 65%).\n"
        "On similar tasks, the success rate could be 9% to 99%."
    )


def test_the_function_gives_a_studys_claims_and_warns_of_crashes(lab):
    rows = pl.read_csv(io.StringIO(DROPS)).with_columns(status=pl.Series(["error"] + ["ok"] * 9))
    results = lab.results(SETTINGS, FILES | {"e.csv": rows.write_csv()})
    with pytest.warns(StudyWarning, match="^1 of 10 episodes ended in an error.$"):
        assessment = hazards.assess(CATALOGUE, rows)
    assert assessment.answers.equals(results.read(ANSWERS))
    assert "without a result" in assessment.answers["reason"][0]


def test_an_error_names_no_study():
    with pytest.raises(InputError) as caught:
        hazards.assess(CATALOGUE, episodes([1], 2).drop("seed"))
    assert "seed" in str(caught.value) and "study.toml" not in str(caught.value)


def test_a_gate_says_why_it_fails(lab):
    messages = {check.name: check.message for check in lab.results(SETTINGS, FILES).checks}
    assert messages["object_dropped"] == "missed: no check maps to it."
    assert messages["task_incomplete"].startswith("incomplete: no mutant that reaches it")
