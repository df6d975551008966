"""The methods and the rules table give the true reason for each exclusion."""

import pytest

from evalplatform.gaze.report.html_tables import failure_grid
from evalplatform.gaze.report.page import build_report
from evalplatform.gaze.report.screening import gather_screenings

SETTINGS = """kind = "gaze"
window = { after = "onset", to_ms = 100, unrecorded = "ignore" }
policies.main = { max_trial_loss_fraction = 0.25, min_usable_trials = 1 }
"""


def trial(number, *, has_onset=True, is_lost=False):
    """40 ms at 500 Hz."""
    start = 1000 * number
    gaze = ".\t.\t0.0" if is_lost else "1.0\t1.0\t900.0"
    lines = [f"MSG\t{start} TRIALID {number}", f"START\t{start}\tLEFT\tSAMPLES"]
    lines += ["SAMPLES\tGAZE\tLEFT\tRATE\t500.00"]
    lines += [f"MSG\t{start} onset"] * has_onset
    lines += [f"{start + step}\t{gaze}\t..." for step in range(0, 40, 2)]
    return "\n".join([*lines, f"END\t{start + 40}\tSAMPLES", ""])


@pytest.fixture
def results(lab):
    files = {
        "a.asc": trial(1) + trial(2, is_lost=True),
        "b.asc": trial(1),
        "c.asc": trial(1, has_onset=False) + trial(2, has_onset=False),
    }
    return lab.results(SETTINGS, files)


def test_an_unknown_loss_is_not_told_as_too_much_loss(results):
    report = build_report(results)
    assert "were lost in that window (1 trial)." in report.methods
    assert "was unknown, as it was for 2 trials: no onset. This removed 3" in report.methods
    assert "add that message to window.after" in report.next_step

    grid = failure_grid(gather_screenings(results)[0])
    loss = dict(zip(grid.header, grid.rows[0], strict=True))
    assert loss["Trials breaking the limit"] == 1
    assert loss["Trials with the measure unknown"] == 2
    assert grid.caption.endswith("for 2 trials: no onset.")


def test_the_methods_count_plainly(results):
    methods = build_report(results).methods
    assert "The sampling rate was 500 Hz." in methods
    assert "In 2 of 5 trials the onset message was missing" in methods
    assert "In 3 of 3 trials only a part of the window was recorded" in methods
    assert "The 1 participant who failed had no trial left already." in methods
    assert "Each kept 1 trial." in methods
