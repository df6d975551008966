import polars as pl
import pytest

from evalplatform import experiments
from evalplatform.experiments import tables
from tests.experiments.studies import files, plan

ALONE = {"unit": "item", "condition": None, "repetition": None, "paired": None}


def ratings(*items):
    rows = [(i, r, value) for i, item in enumerate(items) for r, value in enumerate(item)]
    return pl.DataFrame(rows, ["item", "rater", "rating"], orient="row")


def estimates(frame, **settings):
    return dict(experiments.agreement(frame, **settings).select("statistic", "estimate").rows())


def test_nominal_alpha_of_three_complete_items():
    found = estimates(ratings((1, 1, 2), (2, 2, 2), (1, 1, 1)), type="nominal", scale=[1, 2])
    assert found["krippendorff_alpha"] == pytest.approx(0.6, abs=1e-12)


@pytest.mark.parametrize("kind", ["nominal", "ordinal", "continuous"])
@pytest.mark.parametrize(
    ("items", "status"),
    [
        ([(2, 2), (2, 2), (1,)], "undefined, all agree"),
        ([(1,), (2,)], "undefined, no item has two ratings"),
    ],
)
def test_undefined_is_null(kind, items, status):
    table = experiments.agreement(ratings(*items), type=kind, scale=[1, 2])
    assert table.select("estimate", "low", "status").rows() == [(None, None, status)]


def test_perfect_agreement_has_a_degenerate_interval_and_one_item_none():
    perfect = experiments.agreement(ratings((1, 1), (2, 2), (1, 1), (2, 2)), type="continuous")
    assert perfect.select("estimate", "status").rows() == [(1, "degenerate")]
    single = experiments.agreement(ratings((1, 2, 2)), type="ordinal", scale=[1, 2])
    assert single["estimate"].null_count() == 0
    assert single["low"].null_count() == single.height


def test_weights_come_from_the_declared_scale():
    frame = ratings((1, 2), (2, 2), (4, 4), (2, 4), (1, 1))
    used, declared = (estimates(frame, type="ordinal", scale=s) for s in ([1, 2, 4], [1, 2, 3, 4]))
    # Mean distance observed, over that between the raters' margins.
    assert declared["weighted_kappa_linear"] == pytest.approx(1 - (3 / 5) / (33 / 25))
    assert used["weighted_kappa_linear"] == pytest.approx(1 - (2 / 5) / (22 / 25))
    assert used["gwet_ac1"] != declared["gwet_ac1"]


def test_every_interval_is_the_jackknife_over_units():
    items = [(1, 2), (2, 2), (3, 3), (2, 3), (1, 1), (3, 1), (3, 3), (2, 2)]
    frame = ratings(*items).with_columns(unit=pl.col("item") // 2)
    settings = {"type": "ordinal", "scale": [1, 2, 3], "unit": "unit"}
    table = experiments.agreement(frame, **settings)
    without = [estimates(frame.filter(pl.col("unit") != unit), **settings) for unit in range(4)]
    assert table.height == 8
    for row in table.to_dicts():
        error = pl.Series([own[row["statistic"]] for own in without]).std() * 3 / 2
        assert row["low"] == pytest.approx(row["estimate"] - 3.182446305284 * error)


def test_agreement_uses_first_ratings_and_counts_use_the_last(lab):
    first = ratings((1, 1, 2), (2, 2, 2), (1, 1, 1)).with_columns(round=pl.lit(1, pl.Int64))
    settled = pl.DataFrame({"item": 0, "rater": 2, "rating": 1, "round": 2})
    rated = {"file": "runs.csv", "rater": "rater", "item": "item", "round": "round"}
    outcome = {"column": "rating", "type": "nominal", "scale": [1, 2], "ratings": rated}
    results = lab.results(plan(ALONE, outcome, contrasts=None), files(pl.concat([first, settled])))
    assert results.read(tables.AGREEMENT)["estimate"][0] == pytest.approx(0.6)
    assert results.read(tables.DISAGREEMENT)["pairs"].to_list() == [4, 2, 3]
    assert results.read(tables.RATING_COUNTS).filter(rater="2")["ratings"].to_list() == [2, 1]
