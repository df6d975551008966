import json
import subprocess

import pytest

from evalplatform.stats.multiplicity import adjust_p
from tests.support import SAMPLES

R_NAMES = {"holm": "holm", "bonferroni": "bonferroni", "bh": "BH", "by": "BY"}


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ("holm", [0.03, None, 0.08]),
        ("bonferroni", [0.03, None, 0.12]),
        ("bh", [0.03, None, 0.06]),
        ("by", [0.055, None, 0.11]),
    ],
)
def test_an_undefined_test_stays_in_its_family_and_does_not_spread(method, expected):
    assert adjust_p([0.01, None, 0.04], method) == pytest.approx(expected)


def test_a_family_without_a_defined_test():
    assert adjust_p([None, None], "holm") == [None, None]


@pytest.mark.needs("samples")
@pytest.mark.parametrize("method", R_NAMES)
def test_the_recorded_values_of_r(method):
    families = json.loads((SAMPLES / "experiments/expected.json").read_text())["p_adjust"]
    assert len(families) == 3
    for family in families.values():
        wanted = [p and pytest.approx(p, rel=1e-9) for p in family[R_NAMES[method]]]
        assert adjust_p(family["p"], method) == wanted


@pytest.mark.needs("R")
def test_against_r():
    p_values = [0.2, 0.001, 0.03, 0.03, 0.9, 0.012, 0.049]
    script = f"for (m in c{tuple(R_NAMES.values())}) "
    script += f"cat(sprintf('%.15g', p.adjust(c{tuple(p_values)}, m, n = 8)), '')"
    found = subprocess.run(["Rscript", "-e", script], capture_output=True, text=True, check=True)
    ours = [p for method in R_NAMES for p in adjust_p([*p_values, None], method)[:-1]]
    assert ours == pytest.approx([float(p) for p in found.stdout.split()], rel=1e-12)
