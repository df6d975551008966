"""A model judge, corrected by people's labels."""

import shutil

import numpy as np
import polars as pl
import pytest

from evalplatform import InputError, StudyWarning, rates
from evalplatform.claims.answers import ANSWERS
from evalplatform.rates.answer_tables import RATE_COMPARISONS
from evalplatform.stats.estimators import for_new_units, new_units_spreads
from evalplatform.stats.units import Arm, Labels, Scale, Units
from tests.rates.studies import CONTRAST, answer, compare, gates, headline, study
from tests.support import SAMPLES, SHARED

AUDIT = 'measures.outcome = { audit = "human" }\n'
GATE = 'gates = [{ name = "g", baseline = "old", max_high = 0.1 }]\n'


def judged(tasks=600, labelled=150, seed=0, **arms):
    """Each arm is its true success rate, and the share of its failures that the judge passes."""
    rng = np.random.default_rng(seed)
    is_labelled = pl.Series(rng.permutation(tasks) < labelled)
    frames = []
    for arm, (rate, flattery) in arms.items():
        true = rng.random(tasks) < rate
        verdicts = rng.random(tasks) < np.where(true, 0.98, flattery)
        rows = pl.DataFrame({"task": range(tasks), "arm": arm, "outcome": verdicts, "true": true})
        frames.append(rows.with_columns(human=pl.when(is_labelled).then("true")))
    return pl.concat(frames)


FLATTERED = judged(old=(0.7, 0.05), new=(0.45, 0.7))
EQUAL = judged(2000, 600, old=(0.7, 0.05), new=(0.7, 0.05))


@pytest.mark.needs("samples")
def test_the_judge_says_better_and_people_worse(lab):
    shutil.copytree(SHARED / "cases/judges/judge-and-audit", lab.root / "data/s")
    settings = f'kind = "rates"\n{CONTRAST}measures.judge = {{ audit = "human" }}\n{GATE}'
    results = lab.results(settings, study="s")
    found = answer(results)
    assert found["estimate"] == pytest.approx(0.184, abs=5e-4)
    assert [found["low"], found["high"]] == pytest.approx([0.120, 0.249], abs=0.004)
    assert set(results.read(ANSWERS)["method"]) == {"prediction-powered"}
    assert "new is worse than old" in headline(results)
    assert "the judge alone says 75% against 60%, and was worth about 242 more" in headline(results)
    assert gates(results)[0].message.startswith("worse")


@pytest.mark.needs("samples")
def test_arena_agrees_with_ppi_py_and_is_narrower_than_its_labels(lab):
    file = SAMPLES / "judges/arena_gpt4.csv"
    assert 'audit = "human"' in lab.add("s", file, choices=['"higher"'])
    found = answer(lab.compute("s", report=False))
    assert found["estimate"] == pytest.approx(0.785687, abs=1e-6)
    assert [found["low"], found["high"]] == pytest.approx([0.752920, 0.818455], abs=0.0015)
    labels = pl.read_csv(file).drop_nulls("human").select("task", score="human")
    alone = rates.answers(labels).row(0, named=True)
    assert found["high"] - found["low"] < 0.95 * (alone["high"] - alone["low"])


def test_a_study_compare_and_python_agree(lab, tmp_path):
    rows = FLATTERED.drop("true")
    results = study(lab, rows, CONTRAST + AUDIT + GATE)
    in_python = rates.answers(rows, baseline="old", audit="human").row(0, named=True)
    assert in_python == answer(results)
    assert in_python["low"] < 0.25 < in_python["high"]
    for arm in ("old", "new"):
        rows.filter(arm=arm).write_csv(tmp_path / f"{arm}.csv")
    files = (tmp_path / "old.csv", tmp_path / "new.csv")
    printed = compare(*files, "--audit", "human", "--max-worse", "0.1", expect=3)
    assert headline(results).splitlines()[0] in printed
    assert "gate passed" in compare(*files, "--measure", "outcome", "--max-worse", "0.1")
    with pytest.raises(InputError, match='--audit: no file has a column "humans"'):
        compare(*files, "--audit", "humans")


def test_the_sentence_adds_up(lab):
    basis = (
        study(lab, FLATTERED.drop("true"), CONTRAST + AUDIT)
        .read(RATE_COMPARISONS)
        .row(0, named=True)
    )
    estimate = rates.answers(FLATTERED, baseline="old", audit="human")["estimate"][0]
    assert basis["arm_value"] - basis["baseline_value"] == pytest.approx(estimate)
    assert basis["arm_judged"] == pytest.approx(1 - FLATTERED.filter(arm="new")["outcome"].mean())
    assert (basis["arm_labels"], basis["baseline_labels"]) == (150, 150)


def test_with_every_episode_labelled_the_judge_has_no_say():
    corrected = rates.answers(FLATTERED, baseline="old", audit="true")
    plain = rates.answers(FLATTERED.with_columns(outcome="true"), baseline="old")
    for name in ("estimate", "safe_low", "safe_high"):
        assert corrected[name].to_list() == pytest.approx(plain[name].to_list())


def test_an_undecided_gate_asks_for_labels(lab):
    rows = judged(3000, 60, old=(0.7, 0.05), new=(0.7, 0.05)).drop("true")
    (gate,) = gates(study(lab, rows, CONTRAST + AUDIT + GATE))
    assert "labels (now 120) would settle it as a pass" in gate.message
    assert gates(study(lab, EQUAL.drop("true"), CONTRAST + AUDIT + GATE))[0].passed


@pytest.mark.parametrize(
    ("chosen", "said"),
    [
        (~pl.col("outcome"), "100% of them are failures to the judge"),
        (pl.col("outcome").n_unique().over("task") > 1, "of tasks on which the arms differ"),
        (pl.col("suite") == "a", 'in "a"'),
    ],
)
def test_labels_that_were_chosen_pass_no_gate(lab, chosen, said):
    rows = EQUAL.with_columns(
        suite=pl.when(pl.col("task") % 2 == 0).then(pl.lit("a")).otherwise(pl.lit("b"))
    )
    rows = rows.with_columns(human=pl.when(chosen).then("human")).drop("true")
    results = study(lab, rows, CONTRAST + AUDIT + GATE.replace("0.1", "0.9"))
    assert answer(results)["standing"] == "contradicted"
    assert said in headline(results)
    assert not gates(results)[0].passed
    with pytest.warns(StudyWarning, match="no random sample"):
        rates.answers(rows, audit="human")


def test_an_arm_without_labels_has_no_answer(lab):
    rows = EQUAL.with_columns(human=pl.when(pl.col("arm") == "old").then("human")).drop("true")
    results = study(lab, rows, CONTRAST + AUDIT + GATE)
    assert (answer(results)["estimate"], answer(results)["standing"]) == (None, "undefined")
    assert "People have labelled 0 episodes of new" in headline(results)
    assert not gates(results)[0].passed


def test_ranks_follow_people_and_not_the_judge():
    rows = judged(1500, 400, fawning=(0.4, 0.9), good=(0.8, 0.05), middling=(0.6, 0.05))
    assert rates.leaderboard(rows).ranks["arm"][0] == "fawning"
    ranks, pairs = rates.leaderboard(rows, audit="human")
    assert ranks["arm", "rank_low", "rank_high"].rows() == [
        ("good", 1, 1),
        ("middling", 2, 2),
        ("fawning", 3, 3),
    ]
    contrast = rates.answers(rows, baseline="good", audit="human").row(0, named=True)
    pair = pairs.filter(arm="good", baseline="fawning").row(0, named=True)
    assert [pair["low"], pair["high"]] == pytest.approx([contrast["low"], contrast["high"]])


def test_a_suite_is_judged_by_people_s_standard(lab):
    broken = judged(300, 300, seed=1, old=(0.8, 0.05), new=(0.3, 0.9))
    rest = judged(6000, 6000, old=(0.7, 0.05), new=(0.72, 0.05))
    rows = pl.concat(
        part.with_columns(suite=pl.lit(name), task=pl.format(name + "{}", "task"))
        for name, part in (("small", broken), ("large", rest))
    )
    (gate,) = gates(study(lab, rows.drop("true"), CONTRAST + AUDIT + GATE))
    assert gate.message.startswith('worse: the 300 tasks of "small"')


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ('measures.outcome = { audit = "human", reduce = "pass@k", k = 2 }', "Remove audit"),
        (AUDIT + GATE.replace("}]", ', method = "t" }]'), "not computed under an audit"),
        (AUDIT + GATE.replace("}]", ", sequential = true }]"), "can't be corrected"),
        (AUDIT + 'trend = { by = "arm" }', "a study of their own"),
    ],
)
def test_what_cannot_be_corrected_is_refused(lab, settings, message):
    with pytest.raises(InputError, match=message):
        study(lab, FLATTERED.drop("true"), settings)


def test_a_label_that_is_no_outcome_is_located(lab):
    rows = FLATTERED.drop("true").with_columns(pl.col("human").cast(pl.String))
    rows[4, "human"] = "maybe"
    with pytest.raises(InputError, match=r'e.csv, row 6, column "human": .*"maybe"'):
        study(lab, rows, AUDIT)


def units_of(judge, true, labels):
    return Units(
        Scale(), Arm(judge, None, Labels(np.arange(labels), judge[:labels], true[:labels]))
    )


@pytest.mark.parametrize(("labels", "squeeze"), [(30, 1.0), (300, 0.2)])
def test_it_covers_with_few_labels_and_with_a_judge_of_little_range(labels, squeeze):
    rng = np.random.default_rng(0)
    covered = []
    for _ in range(2000):
        true = (rng.random(500) < 0.7).astype(float)
        judge = squeeze * np.maximum(true, rng.random(500) < 0.1)
        covered.append(
            not for_new_units(units_of(judge, true, labels), 0.95).interval.excludes(0.7)
        )
    assert np.mean(covered) >= 0.93


def test_p_is_the_level_at_which_the_interval_reaches_zero():
    arms = [
        units_of(*FLATTERED.filter(arm=name)["outcome", "true"].cast(float).to_numpy().T, 60).arm
        for name in ("old", "new")
    ]
    spread = new_units_spreads(Units(Scale(), *arms)).leading
    assert 1e-9 < spread.p_value() < 0.5
    assert spread.bounds(1 - float(spread.p_value()))[0] == pytest.approx(0, abs=1e-8)


def test_labels_on_the_first_rows_and_labels_that_go_unused_are_warned_of():
    first = EQUAL.with_columns(human=pl.when(pl.col("task") < 100).then("true"))
    with pytest.warns(StudyWarning, match="are the first rows"):
        rates.answers(first, audit="human")
    with pytest.warns(StudyWarning, match='use audit="human"'):
        rates.answers(EQUAL)
