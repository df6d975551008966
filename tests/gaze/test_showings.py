"""A label that a plain table shows twice."""

import pytest

from evalplatform.gaze import tables

KIND = 'kind = "gaze"\ntime_unit = "ms"\n'
IN_TURN = [("cat", 0, 100), ("dog", 1000, 100), ("cat", 2000, 100)]


def study(lab, stretches, settings=""):
    """Each stretch is a label, its first time and its rows, of which the second has a message."""
    rows = [
        f"a,{label},{start + 10 * row},1,1,{'go' * (row == 1)}\n"
        for label, start, size in stretches
        for row in range(size)
    ]
    files = {"s.csv": "participant,trial,timestamp,x,y,note\n" + "".join(rows)}
    return lab.results(f'{KIND}{settings}\n[columns]\nmessage = "note"', files)


def test_a_label_that_returns_after_another_trial_is_a_new_trial(lab):
    quality = study(lab, IN_TURN, '[window]\nafter = "go"').read(tables.QUALITY)
    assert quality.select("trial", "onset_time", "samples", "loss_fraction").rows() == [
        ("cat", 10, 99, 0),
        ("dog", 1010, 99, 0),
        ("cat#2", 2010, 99, 0),
    ]


def test_excluding_the_label_excludes_every_showing(lab):
    results = study(lab, IN_TURN, '[[exclude]]\nwhere = { trial = "cat" }\nreason = "practice"')
    assert results.read(tables.QUALITY)["trial"].to_list() == ["dog"]


@pytest.mark.parametrize(
    "stretches",
    [
        [("cat", 0, 100), ("dog", 2000, 100), ("cat", 1000, 100)],
        [("cat", 0, 100), ("dog", 1000, 2), ("cat", 1020, 100)],
        [("cat", 0, 100), ("", 1000, 20), ("cat", 1200, 100)],
    ],
    ids=["out of order", "stray rows", "no label"],
)
def test_a_trial_whose_rows_are_only_apart_stays_one(lab, stretches):
    assert study(lab, stretches).read(tables.QUALITY).filter(trial="cat")["samples"].item() == 200
