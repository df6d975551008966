import subprocess

import numpy as np
import polars as pl
import pytest

from evalplatform import experiments
from evalplatform.errors import InputError
from evalplatform.experiments import tables
from tests.experiments.studies import DESIGN, files, plan, runs

# These designs are tiny on purpose, and only their numbers are at issue.
pytestmark = pytest.mark.filterwarnings("ignore::evalplatform.errors.StudyWarning")
SIZES = [14, 6, 5, 3, 3, 2, 2, 1]


def clustered(sizes=SIZES, paired=True, seed=1):
    """Paired, each repository has an effect of its own. Unpaired, it has one condition."""
    rng, labels = np.random.default_rng(seed), np.repeat(np.arange(len(sizes)), sizes)
    a, b = (rng.normal(size=len(sizes))[labels] + rng.normal(0, 0.3, len(labels)) for _ in "ab")
    repo = np.append(labels, labels + (0 if paired else len(sizes)))
    return runs(paired, a=(a + 9).tolist(), b=(b + 9).tolist()).with_columns(repo=repo)


def contrast(frame, paired=True, cluster="repo", **others):
    design = DESIGN | {"paired": paired, "cluster": cluster}
    outcome = {"name": "y", "type": "continuous", "better": "higher"}
    found = experiments.contrasts(frame, design=design, outcome=outcome, a="a", **others)
    return found.row(0, named=True)


@pytest.mark.needs("R")
@pytest.mark.parametrize("paired", [True, False])
def test_the_error_is_clubsandwichs(paired):
    frame = clustered(paired=paired)
    model = "I(y - b$y) ~ 1, a" if paired else "y ~ side, d"
    script = (
        "d <- read.csv(file('stdin')); suppressMessages(library(clubSandwich));"
        "a <- d[d$side == 'a', ]; b <- d[d$side == 'b', ];"
        f"r <- coef_test(lm({model}), 'CR3', cluster = {'a' if paired else 'd'}$repo);"
        "cat(sprintf('%.15g', c(tail(r$SE, 1), r$df[1])))"
    )
    done = subprocess.run(
        ["Rscript", "-e", script], input=frame.write_csv(), capture_output=True, text=True
    )
    error, freedom = map(float, done.stdout.split())
    row = contrast(frame, paired)
    assert row["standard_error"] == pytest.approx(error, rel=1e-9)
    if paired:
        assert row["df"] == pytest.approx(freedom, rel=1e-9)


@pytest.mark.parametrize("paired", [True, False])
@pytest.mark.parametrize("estimand", ["difference", "ratio", "shift", "superiority", "trimmed"])
def test_clusters_widen_the_interval_and_leave_the_estimate(paired, estimand):
    frame = clustered([6] * 12, paired)
    own, alone = (contrast(frame, paired, c, estimand=estimand) for c in ("repo", None))
    assert own["estimate"] == alone["estimate"]
    assert own["high"] - own["low"] > 1.8 * (alone["high"] - alone["low"])
    assert own["clusters"] == (12 if paired else 24)


def test_five_clusters_cannot_reach_a_small_p_however_many_units_they_have():
    frame = clustered([40] * 5).with_columns(pl.col("y") + 50 * (pl.col("side") == "a"))
    assert contrast(frame)["p_randomisation"] == 2 / 2**5


def test_two_clusters_are_descriptive():
    assert contrast(clustered([30, 30]))["verdict"] == "inconclusive"


def test_a_unit_in_two_clusters_is_refused(lab):
    frame = clustered().with_columns(pl.col("repo") + (pl.col("side") == "b"))
    with pytest.raises(InputError, match="cluster"):
        lab.results(plan({"cluster": "repo"}), files(frame))


def test_planning_counts_perfectly_alike_units_as_one():
    common = {"effect": 0.5, "sd": 1, "paired": True, "sd_factors": 1}
    alike = experiments.power(**common, units=200, cluster_size=10, icc=1)
    assert alike["power"].item() == pytest.approx(experiments.power(**common, units=20)["power"][0])
    assert alike["units_needed"].item() == 340


def test_a_pilot_of_clusters_needs_more_units(lab):
    pilot = {"pilot": True, "outcome": "y", "effect": 0.5, "sd_factors": 1}
    own, alone = (
        lab.results(plan({"cluster": cluster}, planning=pilot), files(clustered([6] * 12))).read(
            tables.PLANNING
        )["units_needed"][0]
        for cluster in ("repo", None)
    )
    assert 4 < own / alone < 8
