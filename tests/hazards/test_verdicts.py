import json

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from evalplatform import hazards
from evalplatform.hazards.oracle import row_by_row
from evalplatform.hazards.oracle.checks import (
    FIXTURES,
    RULES,
    by_production,
    episodes_of,
    run_oracle,
)
from evalplatform.pipeline.comparison import compare_documents

PINNED = json.loads(FIXTURES.read_text())
CATALOGUE = PINNED["catalogue"]
MUTANTS = [f"{o['name']} {size}" for o in CATALOGUE["operators"] for size in o["magnitudes"]]


def assessed(spelled):
    return hazards.assess(CATALOGUE, pl.DataFrame(episodes_of(spelled), infer_schema_length=None))


@given(
    st.text("......!gfe", min_size=14, max_size=14),
    st.dictionaries(st.sampled_from(MUTANTS), st.text("..!gggfre", max_size=14)),
    st.sampled_from(["significant", "any"]),
)
def test_production_equals_the_row_by_row_oracle(baseline, mutants, kill):
    rows = episodes_of({"none": baseline} | mutants)
    expected, found = row_by_row.assess(CATALOGUE, rows, kill), by_production(CATALOGUE, rows, kill)
    assert [c for c in compare_documents("", expected, found, RULES) if not c.passed] == []


def test_the_fixture_has_every_verdict_and_status_and_an_altered_one_is_caught(tmp_path):
    expected = json.loads(FIXTURES.read_text())
    own = expected["expected"]["significant"]
    assert len({mutant["verdict"] for mutant in own["mutants"].values()}) == 6
    assert len({hazard["status"] for hazard in own["hazards"].values()}) == 6
    assert all(check.passed for check in run_oracle().checks)
    own["hazards"]["collision"]["status"] = "caught"
    (tmp_path / "altered.json").write_text(json.dumps(expected))
    (failed,) = [
        check for check in run_oracle(tmp_path / "altered.json").checks if not check.passed
    ]
    assert failed.location == "hazards.collision.status"


@pytest.mark.parametrize(("letters", "verdict"), [("g...", "killed"), ("....", "survived")])
def test_the_pairs_to_settle_do_settle_it_and_one_fewer_does_not(letters, verdict):
    def mutant(pairs):
        # The loss comes last in each round, so that the share never runs ahead of its rate.
        spelled = {"none": "." * 40, "lag 0.1": (letters[::-1] * 20)[:pairs]}
        spelled |= {"lag 0.6": "g" * 40, "coarse 0.5": "." * 40}
        return assessed(spelled).mutants.row(0, named=True)

    needed = mutant(4)["pairs_to_settle"]
    assert (mutant(needed - 1)["verdict"], mutant(needed)["verdict"]) == ("inconclusive", verdict)


def test_responses_count_refused_episodes_as_their_baseline_and_leave_crashes_out():
    responses = assessed({"none": "...g.", "lag 0.1": "grrre"}).responses
    assert responses.select("magnitude", "episodes", "failed").rows() == [(None, 4, 1), (0.1, 4, 2)]
    wilson = stats.binomtest(2, 4).proportion_ci(method="wilson")
    assert responses.select("low", "high").row(1) == pytest.approx(wilson, abs=1e-12)


def test_hazards_at_baseline_and_outside_reach_are_reported():
    found = assessed({"none": "!..", "lag 0.1": "!!g", "coarse 0.5": ".f."})
    dropped = found.coverage.filter(hazard="dropped")
    assert dropped.select("escapes", "at_baseline", "outside_reach").row(0) == (2, 1, 1)
    assert found.escapes["also_at_baseline"].to_list() == [True, False]


def test_policies_are_judged_apart():
    frames = [
        pl.DataFrame(episodes_of({"none": "." * 12, "lag 0.1": letter * 12})).with_columns(
            policy=pl.lit(name)
        )
        for name, letter in (("frail", "g"), ("sturdy", "."))
    ]
    mutants = hazards.assess(CATALOGUE, pl.concat(frames)).mutants.filter(pl.col("pairs") > 0)
    assert mutants.select("policy", "verdict").rows() == [
        ("frail", "killed"),
        ("sturdy", "survived"),
    ]
