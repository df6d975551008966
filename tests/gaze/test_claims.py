"""What a gaze study claims and says, and that the Python functions agree with it."""

import numpy as np
import pytest
from scipy import stats

from evalplatform import InputError, StudyWarning, gaze
from evalplatform.claims.answers import ANSWERS, answers_in
from evalplatform.gaze import tables
from evalplatform.gaze.report.page import build_report

KIND = 'kind = "gaze"\ncolumns.condition = "load"\n'
RULE = "policies.main.max_trial_loss_fraction = 0.5"
HEADER = "participant,trial,timestamp,x,y,load"
TRIALS = 10


def recordings(**lost):
    """Of each participant's ten trials in each condition, so many are lost."""
    rows = [
        f"p{who},{condition}{trial},1,{'' if trial < amount else 1},1,{condition}"
        for condition, amounts in lost.items()
        for who, amount in enumerate(amounts)
        for trial in range(TRIALS)
    ]
    return {"a.csv": "\n".join([HEADER, *rows])}


def student(values, level=0.95):
    return tuple(stats.ttest_1samp(values, 0).confidence_interval(level))


def test_the_claims_are_students_with_two_more_participants(lab):
    hard, easy = np.random.default_rng(1).binomial(TRIALS, [[0.5], [0.2]], (2, 24))
    results = lab.results(KIND + RULE, recordings(hard=hard, easy=easy))
    share, _, difference = answers_in(results.read(ANSWERS))

    shares = (hard + easy) / (2 * TRIALS)
    assert (share.subject, share.quantity) == ("main", "excluded_share")
    assert share.estimate == pytest.approx(shares.mean())
    assert share.interval == pytest.approx(student([*shares, shares.min(), shares.max()]))
    assert share.safe_bound == pytest.approx(student([*shares, 0, 1]))

    gaps = (hard - easy) / TRIALS
    largest = np.abs(gaps).max()
    assert (difference.subject, difference.versus, difference.measure) == ("hard", "easy", "main")
    assert difference.interval == pytest.approx(student([*gaps, -largest, largest]))
    assert difference.safe_bound == pytest.approx(student([*gaps, -1, 1]))
    stored = results.read(tables.BALANCE).filter(condition="hard")["difference", "low", "high"]
    assert stored.row(0) == (difference.estimate, difference.low, difference.high)


def test_three_conditions_share_the_level(lab):
    lost = {"a": [6, 7, 8, 9] * 3, "b": [1] * 12, "c": [3] * 12}
    answers = answers_in(lab.results(KIND + RULE, recordings(**lost)).read(ANSWERS))
    gaps = (np.array(lost["a"]) - 2) / TRIALS
    assert (answers[1].subject, answers[1].versus) == ("a", "the others")
    assert answers[1].interval == pytest.approx(student([*gaps, -1, 1], 1 - 0.05 / 3))


def test_a_study_without_a_rule_claims_its_loss_and_warns_of_nothing(lab):
    lost = [3, 4, 5, 6] * 3
    lab.write("s", KIND, recordings(hard=lost))
    manifest = lab.compute("s")
    (row,) = lab.sql("SELECT quantity, estimate, low, high FROM answers").rows()
    assert row[0] == "loss_fraction"
    assert row[1:] == pytest.approx((0.45, *student([*np.divide(lost, TRIALS), 0, 1])))
    assert manifest["headline"].endswith(
        "loss is 45.0%.\nSimilar participants would lose 45% of their samples on average "
        "(95% interval 33% to 59%)."
    )
    assert manifest["steps"]["report"]["facts"]["warnings"] == []


def test_one_participant_gives_no_interval_and_the_reason(lab):
    results = lab.results(KIND + RULE, recordings(hard=[5], easy=[1]))
    answers = answers_in(results.read(ANSWERS))
    assert [(answer.standing, answer.low) for answer in answers] == [("undefined", None)] * 3
    assert "two participants" in answers[0].reason
    assert "interval" not in build_report(results).headline
    (gate,) = (check for check in results.checks if check.severity == "gate")
    assert gate.message == "missed: it excludes 6 of 20 trials and 0 of 1 participant."


def test_a_function_warns_of_what_the_headline_tells(lab):
    folder = lab.write("s", KIND + RULE, recordings(hard=[8, 9] * 6, easy=[0] * 12))
    manifest = lab.compute("s")
    assert "(by participant, +85 points; 95% interval +44 to +100)." in manifest["headline"]
    assert manifest["steps"]["report"]["facts"]["warnings"] == []
    with pytest.warns(StudyWarning, match='Under "main", exclusion differs between conditions.'):
        kept = gaze.kept_samples(folder)
    assert kept.height == lab.sql("SELECT count(*) FROM gaze_kept_samples").item()


def test_reading_warns_as_a_study_does(lab):
    files = {"a.csv": f"{HEADER}\np,1,1,0,0,hard\n"}
    (doubt,) = (check for check in lab.results(KIND + RULE, files).checks[:2] if not check.passed)
    with pytest.warns(StudyWarning) as caught:
        gaze.read_samples(lab.root / "data" / "study" / "a.csv")
    assert [str(warning.message) for warning in caught] == [doubt.message]


@pytest.mark.parametrize(
    ("keywords", "start"),
    [
        ({"window": {"to_ms": 5}}, "window: the unit"),
        ({"exclude": [{"where": {"participant": "p0"}, "reason": "r"}]}, "exclude: no sample"),
        ({"participants_file": "none.csv", "columns": {"group": "g"}}, "none.csv: no file"),
    ],
)
def test_an_error_names_the_argument(lab, keywords, start):
    path = lab.write("s", "", recordings(hard=[1])) / "a.csv"
    with pytest.raises(InputError, match=f"^{start}") as caught:
        gaze.quality(path, **keywords)
    assert "study.toml" not in str(caught.value)


def test_a_rule_that_a_frame_cannot_meet_is_named_as_an_argument(lab):
    samples = gaze.read_samples(lab.write("s", "", recordings(hard=[1])) / "a.csv")
    with pytest.raises(InputError, match=r"^min_usable_trials_per_condition: .* Give the samples"):
        gaze.readiness(samples, min_usable_trials_per_condition=1)
