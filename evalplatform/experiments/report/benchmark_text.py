"""A suite's benchmarks in words, and as a table like benchstat's."""

import math
import statistics
from collections.abc import Sequence

from evalplatform.experiments import phrases
from evalplatform.experiments.analysis.benchmark_gates import shown_name
from evalplatform.experiments.analysis.benchmarks import BenchmarkChange, Suite
from evalplatform.experiments.analysis.effect_scales import RATIO
from evalplatform.experiments.analysis.inference import NOT_MEASURED
from evalplatform.reports.numerals import UNDEFINED, between, composed, numeral, reworded
from evalplatform.reports.wording import (
    count,
    level_percent,
    listing,
    natural_order,
    number,
)

NO_CHANGE_SHOWN = "~"
_MOST_NAMED = 3
_TIME_UNITS = ((1.0, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns"))


def words_for(suite: Suite) -> tuple[str, str]:
    """For a benchmark that is worse, and for one that is better."""
    is_time = suite.is_in_seconds and suite.outcome.better == "lower"
    return ("slower", "faster") if is_time else ("worse", "better")


def duration(seconds: float) -> str:
    size, unit = next((each for each in _TIME_UNITS if abs(seconds) >= each[0]), _TIME_UNITS[-1])
    return numeral(f"{number(seconds / size)} {unit}", seconds, "seconds")


def _amount(value: float, suite: Suite) -> str:
    if not suite.is_in_seconds:
        unit = suite.outcome.measured_in or ""
        return numeral(f"{number(value)} {unit}".strip(), value, unit)
    return duration(value)


def _change(value: float, suite: Suite) -> str:
    if suite.scale.estimand == RATIO:
        return numeral(f"{value - 1:+,.1%}".replace("-", "−"), 100 * (value - 1), "%")
    return phrases.with_sign(_amount(value, suite), value, suite.scale)


def _interval(benchmark: BenchmarkChange, suite: Suite) -> str:
    if benchmark.bound:
        return between(*(_change(end, suite) for end in benchmark.bound))
    if benchmark.estimate is not None:
        return "one run"
    sides = ((suite.planned.b, benchmark.runs_b), (suite.planned.a, benchmark.runs_a))
    lacking = [name for name, runs in sides if not runs]
    return f"no run in {' or '.join(lacking)}" if lacking else UNDEFINED


def _with_spread(value: float | None, sd: float | None, suite: Suite) -> str:
    if value is None:
        return UNDEFINED
    if sd is None or not value:
        return _amount(value, suite)
    spread = 100 * sd / abs(value)
    return composed("{} ± {SD}", _amount(value, suite), SD=numeral(f"{spread:.0f}%", spread, "%"))


def header(suite: Suite) -> list[str]:
    interval = f"{level_percent(suite.level)} interval"
    return ["benchmark", suite.planned.b, suite.planned.a, "change", interval]


def cells(benchmark: BenchmarkChange, suite: Suite) -> list[str]:
    change = UNDEFINED
    if benchmark.estimate is not None:
        is_shown = benchmark.adjusted is not None and benchmark.adjusted.excludes(suite.scale.null)
        change = _change(benchmark.estimate, suite)
        change = change if is_shown else reworded(NO_CHANGE_SHOWN, change)
    return [
        shown_name(benchmark),
        _with_spread(benchmark.value_b, benchmark.sd_b, suite),
        _with_spread(benchmark.value_a, benchmark.sd_a, suite),
        change,
        _interval(benchmark, suite),
    ]


def by_concern(suite: Suite) -> list[BenchmarkChange]:
    """Those shown to be worse, those not measured, then the rest by how bad they could be."""

    def worst_end(benchmark: BenchmarkChange) -> float:
        ends = benchmark.bound or (-math.inf, math.inf)
        return min(suite.scale.good_sign * end for end in ends)

    rest = [each for each in suite.compared if each.verdict != "worse"]
    first = [*suite.with_verdict("worse"), *suite.with_verdict(NOT_MEASURED)]
    return [*first, *sorted(rest, key=worst_end)]


def _geometric_means(suite: Suite) -> tuple[float, float] | None:
    """Of `b` and of `a`, over the benchmarks that both have."""
    if suite.scale.estimand != RATIO or len(suite.compared) < 2:
        return None
    return (
        statistics.geometric_mean(each.value_b for each in suite.compared if each.value_b),
        statistics.geometric_mean(each.value_a for each in suite.compared if each.value_a),
    )


def benchmark_rows(suite: Suite, most: int) -> list[list[str]]:
    """With its header. A suite of more than `most` shows those of most concern, in that order."""
    left_out = len(suite.benchmarks) - most
    shown = by_concern(suite)[:most]
    if left_out <= 0:
        shown.sort(key=lambda each: natural_order(each.name))
    rows = [header(suite), *(cells(each, suite) for each in shown)]
    if left_out > 0:
        rows.append([f"({left_out:,} more, of less concern)", "", "", "", ""])
    return rows


def mean_rows(suite: Suite) -> list[list[str]]:
    """The row that closes the table, if there is a geometric mean."""
    if not (means := _geometric_means(suite)):
        return []
    old, new = means
    return [["geomean", _amount(old, suite), _amount(new, suite), _change(new / old, suite), ""]]


def _named(benchmarks: Sequence[BenchmarkChange], suite: Suite) -> str:
    names = []
    for benchmark in benchmarks:
        size = _change(benchmark.estimate or 0, suite)
        if len(benchmarks) == 1:
            size += f", {level_percent(suite.level)} interval {_interval(benchmark, suite)}"
        names.append(f"{shown_name(benchmark)} ({size})")
    return listing(names, _MOST_NAMED)


def benchmark_sentence(suite: Suite) -> str:
    """The first line: which benchmarks are worse."""
    a = suite.planned.a
    b = suite.planned.b
    worse_word, better_word = words_for(suite)
    in_outcome = "" if suite.outcome.name == "seconds" else f" in {suite.outcome.name}"
    if not suite.compared:
        return f"No benchmark was measured{in_outcome} under both {a} and {b}."
    benchmarks = count(len(suite.compared), "benchmark")
    if worse := suite.with_verdict("worse"):
        said = f"{a} is {worse_word} than {b}{in_outcome} on {len(worse):,} of {benchmarks}"
        said += f": {_named(worse, suite)}."
    else:
        which = f"any of {benchmarks}" if len(suite.compared) > 1 else "the one benchmark"
        beyond = ", beyond the margin" if suite.margins else ""
        said = f"{a} is not shown to be {worse_word} than {b}{in_outcome} on {which}{beyond}."
    if better := suite.with_verdict("better"):
        said += f" It is {better_word} on {len(better):,}."
    if unmeasured := len(suite.benchmarks) - len(suite.compared):
        said += f" {unmeasured:,} more can't be compared."
    return said


def mean_sentence(suite: Suite) -> str | None:
    if not (means := _geometric_means(suite)):
        return None
    old, new = means
    return f"By geometric mean, {suite.planned.a} takes {number(new / old, 3)} times as long."


def single_runs_sentence(suite: Suite) -> str | None:
    single = sum(each.has_one_run for each in suite.compared)
    if not single:
        return None
    untold = f"With one run on a side, {count(single, 'benchmark')} can't be told yet"
    return f"{untold}. {suite.how_to_repeat}."
