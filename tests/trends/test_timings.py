"""Trends over a folder of dated timings."""

import numpy as np
import pytest

from evalplatform import InputError
from evalplatform.claims.trend_tables import TREND_CHANGES, TREND_POINTS
from evalplatform.experiments.report.page import build_report

SETTINGS = """kind = "experiments"
sources = [{ path = "runs", path_pattern = "{date}.txt" }]
trend = { by = "date" }
"""
GATE = 'gates = [{ name = "g", max_high = 1.05 }]\n'


def files(night_noise=0.005, **nanoseconds):
    """Each benchmark's true time on each night; None where it didn't run."""
    rng = np.random.default_rng(0)
    written = {}
    for day, times in enumerate(zip(*nanoseconds.values(), strict=True), start=1):
        night = rng.normal(0, night_noise)
        lines = [
            f"Benchmark{name}-8 1000 {time * np.exp(night + rng.normal(0, 0.01)):.3f} ns/op"
            for name, time in zip(nanoseconds, times, strict=True)
            for _ in range(5 if time else 0)
        ]
        written[f"runs/2026-02-{day:02}.txt"] = "\n".join([*lines, "PASS", ""])
    return written


def gate(lab, written, settings=GATE):
    checks = lab.results(SETTINGS + settings, written).checks
    (own,) = [check for check in checks if check.severity == "gate"]
    return own


def test_from_add_to_the_benchmark_that_got_slower(lab):
    folder = lab.write("files", "", files(Parse=[400] * 16, Sort=[9000] * 9 + [9900] * 7))
    assert "[trend]" in lab.add("s", folder / "runs")
    results = lab.compute("s", report=False)
    (change,) = results.read(TREND_CHANGES).to_dicts()
    assert (change["part"], change["first_run"], change["is_worse"]) == ("Sort", "2026-02-10", True)
    assert change["low"] < 900e-9 < change["high"]
    assert results.read(TREND_POINTS).height == 32
    text = build_report(results).headline
    assert text.startswith("Sort got worse at 2026-02-10: the time rose from 9.0") and "µs" in text
    assert [
        check.message for check in results.checks if not check.passed and check.severity == "gate"
    ] == []


def test_a_machine_that_differs_by_the_night_shows_no_change_and_passes_nothing(lab):
    written = files(0.08, **{name: [100] * 20 for name in "ABCDEF"})
    assert lab.results(SETTINGS, written).read(TREND_CHANGES).is_empty()
    assert gate(lab, written).message.startswith("can't tell yet")


def test_the_gate_on_the_newest_run(lab):
    assert gate(lab, files(A=[100] * 10, Retired=[5] * 3 + [None] * 7, New=[None] * 9 + [7])).passed
    slower = gate(lab, files(A=[100] * 10, B=[80] * 5 + [50] * 4 + [60]))
    assert slower.message.startswith(
        "worse: 1 of 2 benchmarks is beyond the limit of 1.05 times: B"
    )
    lacking = files(A=[100] * 10, B=[50] * 9 + [None])
    assert gate(lab, lacking).message.startswith("incomplete")
    assert gate(lab, lacking, GATE.replace("1.05", "1.05, max_unresolved = 0.5")).passed


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (GATE.replace("max_high = 1.05", "min_low = 0.95"), "max_high = 1.05"),
        (GATE.replace("max_high = 1.05", 'verdict = "better"'), r"gates\[1\].verdict"),
        ('design = { unit = "run" }', 'kind = "rates"'),
        ('contrasts = [{ outcome = "seconds", a = "*", b = "*" }]', "compares its runs by itself"),
    ],
)
def test_a_plan_that_is_no_trend_is_refused(lab, settings, message):
    with pytest.raises(InputError, match=message):
        lab.results(SETTINGS + settings, files(A=[100] * 4))
