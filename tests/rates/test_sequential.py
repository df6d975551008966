"""Bounds that hold however often one looks."""

import warnings

import numpy as np
import polars as pl
import pytest

from evalplatform import InputError, StudyWarning, rates
from evalplatform.rates.analysis.random_samples import come_in_blocks
from evalplatform.rates.answer_tables import RATE_SEQUENCE
from evalplatform.rates.report.page import build_report
from evalplatform.stats.betting import Bets
from evalplatform.stats.student import Interval
from tests.rates.studies import CONTRAST, answer, compare, gates, study

GATE = 'gates = [{ name = "g", baseline = "old", max_high = 0.1, sequential = true }]\n'


def run(tasks=600, drop=0.0, seed=0):
    """The old run, and the new in a shuffled order. A fifth of the tasks are run afresh."""
    rng = np.random.default_rng(seed)
    ease = rng.random(tasks)
    old = pl.DataFrame({"task": range(tasks), "outcome": ease < 0.7})
    old = old.with_columns(suite=pl.format("suite {}", pl.col("task") * 3 // tasks))
    is_afresh = rng.random(tasks) < 0.2
    new = old.with_columns(outcome=np.where(is_afresh, rng.random(tasks), ease) < 0.7 - drop)
    return old, new[rng.permutation(tasks)]


def both(old, new):
    return pl.concat([old.with_columns(arm=pl.lit("old")), new.with_columns(arm=pl.lit("new"))])


@pytest.fixture
def look(tmp_path):
    def look(old, new, *flags, expect):
        old.write_csv(tmp_path / "old.csv")
        new.write_csv(tmp_path / "new.csv")
        files = (tmp_path / "old.csv", tmp_path / "new.csv")
        return compare(*files, "--max-worse", "0.1", *flags, expect=expect)

    return look


def test_pass_worse_or_go_on(look):
    old, new = run()
    early = look(old, new.head(30), "--sequential", expect=3)
    assert "worse: go on: " in early and "570 more tasks are still to run" in early
    assert "incomplete" not in early.lower()
    assert "gate passed" in look(old, new.head(200), "--sequential", expect=0)
    assert "worse: worse: " in look(*run(drop=0.3), "--sequential", expect=3)


def test_without_the_flag_the_advice_names_it(look, lab):
    old, new = (side.drop("suite").filter(pl.col("task") < 30) for side in run())
    assert "unless you use --sequential" in look(old, new, expect=3)
    (gate,) = gates(study(lab, both(old, new), GATE.replace(", sequential = true", "")))
    assert "unless you use sequential = true in the gate" in gate.message


def test_a_task_that_crashed_is_still_a_gap(look):
    old, new = run()
    new = new.head(200).with_columns(pl.when(pl.int_range(200) > 0).then("outcome"))
    assert "incomplete: 1 of 200 tasks" in look(old, new, "--sequential", expect=3)
    look(old, new, "--sequential", "--max-unresolved", "0.01", expect=0)


def test_the_rows_follow_the_order_given_and_end_in_the_study_s_answer(lab):
    old, new = run()
    rows = both(old, new.head(250))
    bounds = rates.sequential(rows, baseline="old")
    assert bounds["tasks"].to_list() == list(range(1, 251))
    assert bounds["task"].cast(int).equals(new["task"].head(250))
    paired = new.head(250).join(old, "task", maintain_order="left")
    differences = (paired["outcome_right"].cast(int) - paired["outcome"].cast(int)).to_numpy()
    assert bounds["estimate"].to_numpy() == pytest.approx(differences.cumsum() / np.arange(1, 251))
    earlier = rates.sequential(both(old, new.head(100)), baseline="old")
    assert earlier["high"].to_numpy() == pytest.approx(bounds["high"].head(100).to_numpy())
    results = study(lab, rows, CONTRAST + GATE)
    assert results.read(RATE_SEQUENCE).equals(bounds)
    for scope in ("new-tasks", "these-tasks"):
        stated = answer(results, scope)
        assert [stated["low"], stated["safe_high"]] == pytest.approx(bounds["low", "high"].row(-1))
    assert build_report(results).lead[-1].name == "sequence"


@pytest.mark.parametrize(
    ("arranged", "said"),
    [
        (lambda old, new: (old, new.sort("suite")), "one suite after another"),
        (lambda old, new: (old, new.filter(suite="suite 0")), "those run so far are in"),
        (
            lambda old, new: (old, new.join(old.filter("outcome"), "task", "semi").head(300)),
            "harder ones for old",
        ),
        (lambda old, new: (old, new.sort("outcome", maintain_order=True)), "of the first half"),
    ],
)
def test_an_order_that_was_chosen_does_not_pass(look, arranged, said):
    old, new = arranged(*run())
    printed = look(old, new, "--sequential", expect=3)
    assert "not in random order" in printed and said in printed
    with pytest.warns(StudyWarning, match="not in random order"):
        rates.sequential(both(old, new), baseline="old")


def test_order_by_id_alone_does_not_block(look):
    old, new = (side.drop("suite").sort("task") for side in run())
    assert "in the order of their ids" in look(old, new.head(300), "--sequential", expect=0)


def test_a_shuffled_order_is_seldom_called_blocks():
    rng = np.random.default_rng(0)
    for sizes in ([10, 10], [5] * 57, [200, 3, 2], [2] * 30, [300] * 3):
        codes = np.repeat(np.arange(len(sizes)), sizes)
        assert come_in_blocks(codes)
        assert sum(come_in_blocks(rng.permutation(codes)) for _ in range(500)) <= 2


def test_every_look_holds_at_once_even_for_a_rare_collapse():
    rng = np.random.default_rng(0)
    misses = 0
    for _ in range(100):
        low, high = Bets(np.where(rng.random(200) < 0.03, -1, 0.01), Interval(-1, 1)).every_bound(
            0.8
        )
        truth = -0.03 + 0.97 * 0.01
        misses += low.max() > truth or high.min() < truth
    assert misses <= 20


@pytest.mark.parametrize("values", [[0.0] * 700, [10.0] * 700, [0.0, 10.0, 3.7] * 400])
def test_the_last_of_every_bound_is_the_exact_one(values):
    bets = Bets(np.array(values), Interval(0, 10))
    low, high = bets.every_bound(0.95)
    assert [low[-1], high[-1]] == pytest.approx(bets.bounds(0.95), abs=1e-8)
    means = np.cumsum(values) / np.arange(1, len(values) + 1)
    assert ((low >= 0) & (low <= means) & (means <= high) & (high <= 10)).all()


def test_a_score_has_its_own_unit_and_direction():
    rng = np.random.default_rng(0)
    old = pl.DataFrame({"task": range(400), "score": rng.uniform(3, 8, 400)})
    rows = both(old, old.with_columns(pl.col("score") + rng.normal(-1, 0.3, 400)))
    with warnings.catch_warnings(action="error"):
        last = rates.sequential(rows, baseline="old", range=[0, 10]).row(-1, named=True)
    assert -1.3 < last["low"] < -1 < last["high"] < -0.7


def test_what_has_no_such_bounds_is_refused(look):
    old, new = run()
    with pytest.raises(InputError, match="--sequential: sequential bounds need independent tasks"):
        look(old, new, "--sequential", "--cluster", "suite", expect=1)
    compare("a.csv", "b.csv", "--sequential", expect=2)
    with pytest.raises(InputError, match="no arm but the baseline"):
        rates.sequential(old, baseline="old")


def test_episodes_that_are_still_to_run_are_no_gap(look):
    old, new = (side.drop("suite") for side in run(200))
    look(pl.concat([old, old]), pl.concat([new, new.head(120)]), "--sequential", expect=0)
