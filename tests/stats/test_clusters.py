import subprocess

import numpy as np
import pytest

from evalplatform.stats.clusters import Clusters
from evalplatform.stats.means import t_interval

SIZES = [231, 75, 44, 34, 32, 22, 22, 19, 10, 8, 2, 1]


def clustered_values():
    rng = np.random.default_rng(3)
    labels = rng.permutation(np.repeat(np.arange(len(SIZES)), SIZES))
    return rng.normal(size=len(SIZES))[labels] + rng.normal(size=len(labels)), labels


@pytest.mark.needs("R")
@pytest.mark.parametrize("correction", ["CR2", "CR3"])
def test_error_and_freedom_are_those_of_clubsandwich(correction):
    values, labels = clustered_values()
    script = (
        "d <- read.table(file('stdin')); suppressMessages(library(clubSandwich));"
        f"r <- coef_test(lm(V1 ~ 1, d), vcov = '{correction}', cluster = d$V2);"
        "cat(sprintf('%.15g', c(r$SE, r$df)))"
    )
    rows = "".join(f"{v} {label}\n" for v, label in zip(values, labels, strict=True))
    done = subprocess.run(["Rscript", "-e", script], input=rows, capture_output=True, text=True)
    clusters = Clusters.of(labels, correction)
    found = [clusters.error(values), clusters.degrees_of_freedom]
    assert found == pytest.approx([float(x) for x in done.stdout.split()], rel=1e-9), done.stderr


def test_cr3_is_the_jackknife():
    values, labels = clustered_values()
    shifts = [values[labels != label].mean() - values.mean() for label in range(len(SIZES))]
    assert Clusters.of(labels).error(values) == pytest.approx(np.linalg.norm(shifts))


def test_cr2_on_single_units_is_students_interval():
    values = np.random.default_rng(1).random((3, 9))
    found = Clusters.of(np.arange(9), "CR2").interval(values, 0.9)
    assert np.array(found) == pytest.approx(np.array(t_interval(values, 0.9)))
