"""A label that a plain table has in two places."""

import pytest

from evalplatform.gaze import tables


@pytest.mark.parametrize(
    ("stretches", "is_doubted"),
    [
        ([("cat", 100), ("dog", 100), ("cat", 100)], True),
        ([("cat", 100), ("dog", 2), ("cat", 100)], False),
        ([("cat", 100), ("", 20), ("cat", 100)], False),
    ],
)
def test_it_stays_one_trial_and_a_possible_second_showing_is_named(lab, stretches, is_doubted):
    labels = [label for label, size in stretches for _ in range(size)]
    rows = "".join(f"a,{label},{10 * row},1,1\n" for row, label in enumerate(labels))
    files = {"s.csv": f"participant,trial,timestamp,x,y\n{rows}"}
    results = lab.results('kind = "gaze"\ntime_unit = "ms"', files)
    assert results.read(tables.QUALITY).filter(trial="cat")["samples"].item() == 200
    doubts = " ".join(check.message for check in results.checks if not check.passed)
    assert ('"cat" comes back after another' in doubts) == is_doubted
