"""Each benchmark's interval, and a study's gates on them."""

import shutil

import numpy as np
import pytest
from scipy import stats

from evalplatform.claims.answers import ANSWERS
from evalplatform.experiments import tables
from evalplatform.experiments.analysis.benchmark_intervals import benchmark_changes
from evalplatform.experiments.analysis.runs import Runs
from tests.experiments.studies import CONTRAST, check, computed, plan, runs
from tests.experiments.timing_files import write_pair
from tests.support import SAMPLES, SHARED

WOBBLE = np.array([0.99, 1.01, 0.995, 1.005, 1.0, 1.0])
RATIO = {"estimand": "ratio"}


def as_runs(benchmarks):
    units = np.repeat(np.arange(len(benchmarks)), [len(own) for own in benchmarks])
    return Runs.of(units, np.concatenate(benchmarks).astype(float))


def bounds(a, b, **options):
    low, high = benchmark_changes(as_runs([a]), as_runs([b]), 1, **options).bounds(0.95)
    return low.item(), high.item()


def suite(*factors):
    """Benchmarks that take about a second under b, and so many times as long under a."""
    return {"a": [list(f * WOBBLE) for f in factors], "b": [list(WOBBLE)] * len(factors)}


def study(sides, gate, contrast=RATIO, design=(), frame=lambda rows: rows, **outcome):
    settings = plan(
        {"unit": "benchmark"} | dict(design),
        {"better": "lower"} | outcome,
        contrasts=[CONTRAST | contrast],
        gates=[{"name": "mine"} | gate],
    )
    rows = frame(runs(**sides).rename({"unit": "benchmark"}))
    return computed(settings, rows, ANSWERS, tables.BENCHMARKS)


def judged(*arguments, **options):
    return check(study(*arguments, **options), "mine")


@pytest.mark.parametrize("is_ratio", [True, False])
def test_intervals_are_scipys_welch(is_ratio):
    rng = np.random.default_rng(1)
    a, b = ([rng.lognormal(n, 0.2, rng.integers(2, 30)) for n in range(-20, 5)] for _ in "ab")
    found = benchmark_changes(as_runs(a), as_runs(b), len(a), is_ratio=is_ratio).bounds(0.9)
    forth, back = (np.log, np.exp) if is_ratio else (np.asarray, np.asarray)
    expected = [
        back(stats.ttest_ind(forth(x), forth(y), equal_var=False).confidence_interval(0.9))
        for x, y in zip(a, b, strict=True)
    ]
    np.testing.assert_allclose(np.transpose(found), expected, rtol=1e-9)


@pytest.mark.parametrize(
    ("a", "b", "options", "expected"),
    [
        ([12] * 5, [12] * 5, {"is_ratio": True}, ((11.5 / 12) ** 2, (12 / 11.5) ** 2)),
        ([100] * 5, [100] * 5, {"is_ratio": False}, (-1, 1)),
        ([0.25] * 3, [0.2] * 3, {"is_ratio": False}, (0.04, 0.06)),
        ([3] * 5, [2] * 5, {"is_ratio": False, "is_exact": True}, (1, 1)),
    ],
)
def test_runs_that_do_not_vary_are_known_to_their_last_digit(a, b, options, expected):
    assert bounds(a, b, **options) == pytest.approx(expected)


@pytest.mark.parametrize(("a", "b"), [([1], [1, 2]), ([0, 1], [1, 2])])
def test_one_run_or_a_time_of_zero_gives_no_interval(a, b):
    assert np.isnan(bounds(a, b, is_ratio=True)).all()


@pytest.mark.needs("samples")
def test_the_published_crc_timings(lab):
    lab.add("study", *sorted((SAMPLES / "timings").glob("crc-*")), choices=('"crc-old"',))
    benchmarks = lab.compute("study", report=False).read(tables.BENCHMARKS)
    slower = benchmarks.filter(verdict="worse")
    assert slower["benchmark"].item() == "CRC32/poly=Koopman/size=1kB/align=1"
    numbers = slower["estimate", "low", "high", "adjusted_low", "adjusted_high"].row(0)
    assert [round(value, 3) for value in numbers] == [1.094, 1.071, 1.117, 1.053, 1.136]


@pytest.mark.parametrize(
    ("gate", "contrast", "outcome"),
    [
        ({"max_high": 1.05}, RATIO, {}),
        ({"max_high": 1.05}, RATIO, {"summary": "median"}),
        ({"max_high": 1.05}, RATIO, {"type": "time", "horizon": 10}),
        ({"max_high": 0.05}, {}, {}),
        ({"max_high": 0.05}, {"estimand": "trimmed"}, {}),
        ({"verdict": "better"}, RATIO, {}),
        ({"verdict": "better"}, {"estimand": "superiority"}, {}),
        ({"verdict": ["better", "equivalent"]}, RATIO | {"margin": 1.05}, {}),
        ({"verdict": ["better", "inconclusive"]}, {}, {}),
    ],
)
def test_no_gate_lets_a_better_average_hide_one_benchmark(gate, contrast, outcome):
    faster = np.linspace(0.5, 0.7, 11)
    assert judged(suite(0.6, *faster), gate, contrast, **outcome).passed
    found = judged(suite(1.2, *faster), gate, contrast, **outcome)
    assert not found.passed and found.message.startswith("worse: 1 of 12") and "u0" in found.message


@pytest.mark.parametrize("factors", [(1,), (1, 1.01)])
@pytest.mark.parametrize("gate", [{"max_high": 1.05}, {"verdict": ["better", "equivalent"]}])
def test_a_healthy_suite_of_one_or_two_passes(factors, gate):
    assert judged(suite(*factors), gate, RATIO | {"margin": 1.05}).passed


def test_the_headline_of_a_small_suite_is_not_called_descriptive(lab, tmp_path):
    paths = write_pair(tmp_path, "go-benchmark", benchmarks=["A", "B"])
    lab.add("study", *paths, choices=('"old"',))
    first, on_average = lab.compute("study")["headline"].splitlines()
    assert first == "new is not shown to be slower than old on any of 2 benchmarks."
    assert "by geometric mean" in on_average


def test_a_pass_is_unadjusted_and_only_the_claim_worse_is_adjusted():
    # Alone, the interval is 0.9% to each side; as one of 100 it is 2.1%.
    assert judged(suite(*[1.035] * 100), {"max_high": 1.05}).passed
    assert judged(suite(1.065), {"max_high": 1.05}).message.startswith("worse")
    assert judged(suite(1.065, *[1] * 99), {"max_high": 1.05}).message.startswith("can't tell")


def test_a_limit_on_the_good_side_is_missed_and_not_worse():
    assert judged(suite(0.5, 1), {"min_low": 0.9, "max_high": 1.1}).message.startswith(
        "missed: 1 of 2"
    )


@pytest.mark.parametrize("gate", [{"max_high": 1.05}, {"verdict": ["better", "inconclusive"]}])
def test_one_run_cannot_be_told(gate):
    found = judged({"a": [0.5, 0.6, 0.55, 0.5], "b": [1, 1, 1, 1]}, gate)
    assert found.message.startswith("can't tell yet") and "from one run" in found.message


def test_a_limit_on_a_tail_is_still_on_the_tail():
    usual = list(np.tile(WOBBLE, 50))
    sides = {"a": [[*usual[:-4], *[slow] * 4] for slow in (1.5, 1.6, 1.7)], "b": [usual] * 3}
    assert judged(sides, {"max_high": 1.05}).passed
    assert not judged(sides, {"max_high": 1.05}, summary="p99").passed


def test_a_confounded_suite_passes_nothing():
    options = {
        "design": {"controls": ["host"]},
        "frame": lambda rows: rows.with_columns(host="side"),
    }
    assert not judged(suite(1, 1, 1), {"max_high": 1.05}, **options).passed


def test_a_benchmark_that_either_side_lacks_is_incomplete_in_a_study():
    sides = suite(1, 1, 1)
    for short in "ab":
        found = judged(sides | {short: sides[short][:2]}, {"max_high": 1.05}, missing="exclude")
        assert found.message.startswith("incomplete: 1 of 3 benchmarks")


@pytest.mark.parametrize(("greatest", "passed"), [(1.1, True), (2, False)])
def test_a_missing_runs_worst_case_is_that_of_its_own_benchmark(greatest, passed):
    sides = suite(*[1] * 10)
    sides["a"][0] = [*WOBBLE, None]
    found = judged(sides, {"max_high": 1.05}, missing="exclude", range=[0.5, greatest])
    assert found.passed is passed


def test_other_units_are_judged_on_average():
    settings = plan(contrasts=[CONTRAST | RATIO])
    table = computed(settings, runs(**suite(1, 2, 3)), tables.BENCHMARKS).tables[tables.BENCHMARKS]
    assert table.is_empty()


@pytest.mark.needs("samples")
def test_a_benchmark_that_doubles_is_named_by_the_gate_the_headline_and_the_report(lab):
    shutil.copytree(SHARED / "cases/gates/one-benchmark-doubles", lab.root / "data/study")
    headline = lab.compute("study")["headline"]
    assert headline.startswith(
        "new is slower than old on 1 of 50 benchmarks: test_suite.py::test_op07"
    )
    passed, message = lab.sql("SELECT passed, message FROM checks WHERE severity = 'gate'").row(0)
    assert not passed and message.startswith("worse") and "test_op07 (2.00" in message
    assert "+98.7% to +102.1%</td>" in lab.page("study")


@pytest.mark.needs("samples")
def test_runs_that_crashed_make_a_gate_incomplete(lab):
    shutil.copytree(SHARED / "cases/gates/hyperfine-crash", lab.root / "data/study")
    found = check(lab.compute("study", report=False), "no more than 5% slower")
    assert not found.passed and found.message.startswith("incomplete")
    assert "15 of 20 runs of candidate" in found.message
