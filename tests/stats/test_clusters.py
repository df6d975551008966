import subprocess

import numpy as np
import pytest

from evalplatform.stats.clusters import Clusters

SIZES = [231, 75, 44, 34, 32, 22, 22, 19, 10, 8, 2, 1]


def clustered_values():
    rng = np.random.default_rng(3)
    labels = rng.permutation(np.repeat(np.arange(len(SIZES)), SIZES))
    return rng.normal(size=len(SIZES))[labels] + rng.normal(size=len(labels)), labels


@pytest.mark.needs("R")
def test_error_and_freedom_are_those_of_clubsandwich():
    values, labels = clustered_values()
    script = (
        "d <- read.table(file('stdin')); suppressMessages(library(clubSandwich));"
        "r <- coef_test(lm(V1 ~ 1, d), vcov = 'CR3', cluster = d$V2);"
        "cat(sprintf('%.15g', c(r$SE, r$df)))"
    )
    rows = "".join(f"{v} {label}\n" for v, label in zip(values, labels, strict=True))
    done = subprocess.run(["Rscript", "-e", script], input=rows, capture_output=True, text=True)
    clusters = Clusters.of(labels)
    found = [clusters.error(values), clusters.degrees_of_freedom]
    assert found == pytest.approx([float(x) for x in done.stdout.split()], rel=1e-9), done.stderr


def test_cr3_is_the_jackknife():
    values, labels = clustered_values()
    shifts = [values[labels != label].mean() - values.mean() for label in range(len(SIZES))]
    assert Clusters.of(labels).error(values) == pytest.approx(np.linalg.norm(shifts))
