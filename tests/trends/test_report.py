"""What a trend's report advises, and its methods."""

import pytest

from evalplatform.experiments.report.page import build_report as timings_report
from evalplatform.rates.report.page import build_report
from tests.rates.studies import study
from tests.trends.test_rates import GATE, TREND, nights, steady
from tests.trends.test_timings import SETTINGS, files


@pytest.mark.parametrize(
    ("runs", "broken_from", "settings", "expected"),
    [
        (2, 2, "", "Add runs: it takes"),
        (12, 12, "", "no change is shown, but a small or recent loss can go unseen."),
        (12, 6, "", "Find out what changed at night 7, where the success rate got worse."),
        (12, 6, GATE, "passed. Before you go ahead, look at what changed at night 7"),
        (12, 11, "", "Repeat the newest run"),
        (12, 11, GATE, "the result is worse than the gate “g” allows."),
    ],
)
def test_the_next_step(lab, runs, broken_from, settings, expected):
    chances = steady(runs)
    chances[broken_from:, :100] = 0
    report = build_report(study(lab, nights(chances), TREND + settings))
    assert expected in report.next_step
    assert report.methods.startswith(f"One series was followed over {runs} runs")


def test_the_next_step_counts_every_benchmark_that_got_slower(lab):
    written = files(Parse=[400] * 5 + [500] * 11, Sort=[9000] * 9 + [9900] * 7)
    report = timings_report(lab.results(SETTINGS, written))
    assert report.next_step == (
        "Find out what changed at 2026-02-10, where Sort got worse. The table below has 1 more "
        "change for the worse."
    )
    assert "geometric mean" in report.methods
