"""Partial credit, pass@k and pass^k."""

import json
from itertools import combinations, product

import numpy as np
import polars as pl
import pytest

from evalplatform import InputError, rates
from evalplatform.rates.analysis.scores import pass_estimate
from evalplatform.rates.answer_tables import RATE_RANKS
from tests.rates.studies import CONTRAST, answer, episodes, gates, headline, study, unsimulated
from tests.support import SAMPLES


@pytest.mark.parametrize(("reduce", "passes"), [("pass@k", any), ("pass^k", all)])
def test_the_estimator_is_the_share_of_sets_of_k(reduce, passes):
    for size, k in product(range(1, 7), repeat=2):
        wins = np.arange(size + 1.0)
        sets = [
            [passes(n < won for n in own) for own in combinations(range(size), k)] for won in wins
        ]
        expected = [np.mean(own) if own else np.nan for own in sets]
        found = pass_estimate(reduce, k, wins, np.full(size + 1, size))
        assert found == pytest.approx(expected, nan_ok=True)


@pytest.mark.needs("samples")
def test_tau_bench_s_published_figures(lab):
    expected = json.loads((SAMPLES / "rates/expected.json").read_text())["tau-bench-airline.csv"]
    wanted = {f"{reduce} {k}": v for reduce, own in expected.items() for k, v in own.items()}
    settings = f'kind = "rates"\nfiles = ["{SAMPLES}/rates/tau-bench-airline.csv"]\n'
    settings += 'columns = { task = "task_id", episode = "trial" }\n'
    for name in wanted:
        settings += (
            f'[measures."{name}"]\ncolumn = "reward"\nreduce = "{name[:6]}"\nk = {name[7:]}\n'
        )
    results = lab.results(settings)
    assert {n: answer(results, measure=n)["estimate"] for n in wanted} == pytest.approx(wanted)
    assert "has a pass^2 of 27%" in headline(results)


def test_a_task_with_fewer_than_k_episodes_is_named_and_not_filled_in(lab):
    settings = '[measures.outcome]\nreduce = "pass^k"\nk = 3'
    results = study(lab, episodes(only="+++ +++ ++- ++? --- +++"), settings)
    assert answer(results)["estimate"] == pytest.approx(3 / 5)
    assert 'fewer than 3 resolved episodes on 1 task, which leaves out 1 task ("t003")' in headline(
        results
    )
    assert "from 50.0% to 66.7%" in headline(results)


def graded(**means):
    rows = [
        (task, arm, mean + task % 3 + wobble)
        for arm, mean in means.items()
        for task in range(60)
        for wobble in (-0.5, 0.5)
    ]
    return pl.DataFrame(rows, ["task", "arm", "score"], orient="row")


@pytest.mark.parametrize(
    ("better", "judged", "order"),
    [("higher", "worse", ["top", "old", "new"]), ("lower", "better", ["new", "old", "top"])],
)
def test_a_score_keeps_its_unit_and_direction(lab, better, judged, order):
    settings = (
        CONTRAST + f'measures.score = {{ type = "score", range = [0, 10], better = "{better}" }}\n'
    )
    settings += (
        'gates = [{ name = "g", arm = "new", baseline = "old", min_low = -1.2, max_high = 9 }]'
    )
    results = study(lab, graded(old=4, new=2, top=6), settings)
    assert (answer(results)["quantity"], answer(results)["estimate"]) == ("score", -2)
    told = f"new is {judged} than old on these 60 tasks: it scores 3.00 against 5.00, 2.00 lower"
    assert told in headline(results)
    assert results.read(RATE_RANKS)["arm", "rank_high"].rows() == [
        *zip(order, (1, 2, 3), strict=True)
    ]
    assert not gates(results)[0].passed


def test_a_score_of_zeros_and_ones_mirrors_the_failure_rate():
    rows = episodes(old="++ +- -- ++ +? ++", new="+- -- -- ++ ++ ..")
    scored = rows.select("task", "arm", score=(pl.col("outcome") == "success").cast(float))
    as_rate, as_score = (
        rates.answers(own, baseline="old").drop_nulls("versus") for own in (rows, scored)
    )
    assert as_score["low", "high"].to_numpy() == pytest.approx(-as_rate["high", "low"].to_numpy())


def test_an_error_counted_as_a_failure_gets_the_worst_score():
    rows = pl.DataFrame({"task": [1, 1], "score": [4.0, None]})
    found = (
        rates.task_scores(rows, range=(2, 10), better=better, errors="failure")["score"].item()
        for better in ("higher", "lower")
    )
    assert list(found) == [3, 7]


def test_a_score_outside_its_range_is_located(lab):
    with pytest.raises(InputError, match=r"e\.csv, row \d+: .*no number from 0 to 1"):
        study(lab, graded(old=4), 'measures.score.type = "score"')


def test_add_asks_for_a_range_that_it_cannot_know(lab, tmp_path):
    graded(old=4, new=2).write_csv(tmp_path / "e.csv")
    assert 'range = "CHOOSE"' in lab.add("s", tmp_path / "e.csv", kind="rates", choices=["[0, 10]"])
    assert answer(unsimulated(lab, "s"), subject="old")["estimate"] == 5
