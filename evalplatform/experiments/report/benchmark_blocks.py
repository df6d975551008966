"""The report's table and figure of a suite's benchmarks."""

from collections.abc import Sequence

from evalplatform.experiments import phrases, tables
from evalplatform.experiments.analysis.benchmarks import BenchmarkChange, Suite
from evalplatform.experiments.analysis.effect_scales import RATIO
from evalplatform.experiments.report import benchmark_text
from evalplatform.reports.blocks import Badge, Cell, Grid, Plot, Tone
from evalplatform.reports.figures import BLUE, GREY, ORANGE
from evalplatform.reports.forest import ForestPanel, ForestRow, Mark, forest
from evalplatform.reports.labels import short_labels
from evalplatform.reports.wording import count, shorten

BENCHMARK_LIMIT = (
    "A benchmark's interval takes its runs as independent. If the machine was busier for one "
    "condition than for the other, that looks like a change."
)
_MOST_TABLE_ROWS = 100
_MOST_FOREST_ROWS = 10
_TONES: dict[str, Tone] = {
    "worse": "bad",
    "better": "good",
    "equivalent": "good",
    "not_measured": "warning",
}
_COLOURS = {"worse": ORANGE, "better": BLUE}


def _badge(benchmark: BenchmarkChange, suite: Suite) -> Badge:
    words = dict(zip(("worse", "better"), benchmark_text.words_for(suite), strict=True))
    text = words.get(benchmark.verdict, phrases.spaced(benchmark.verdict))
    return Badge(text, _TONES.get(benchmark.verdict, "neutral"))


def benchmark_grid(suite: Suite) -> Grid:
    planned = suite.planned
    rows: list[list[Cell]] = [
        [*benchmark_text.cells(each, suite), _badge(each, suite)]
        for each in benchmark_text.by_concern(suite)[:_MOST_TABLE_ROWS]
    ]
    name, old, new, change, interval = benchmark_text.header(suite)
    mean = "geometric mean" if suite.scale.estimand == RATIO else "mean"
    caption = (
        f"Each benchmark's {planned.outcome} (#{planned.contrast}), those of most concern first: "
        f"the {mean} of its runs ± their SD. The interval is Welch's, and unadjusted. "
        f"{benchmark_text.NO_CHANGE_SHOWN} stands where no change is shown after adjusting for "
        f"{count(len(suite.compared), 'benchmark')}."
    )
    return Grid(
        [name.capitalize(), old, new, change.capitalize(), interval, "Verdict"],
        rows,
        caption,
        most_rows=_MOST_TABLE_ROWS,
        all_rows_in=tables.BENCHMARKS.name,
        total_rows=len(suite.benchmarks),
    )


def _panel(suite: Suite, most_rows: int) -> ForestPanel:
    compared = [each for each in benchmark_text.by_concern(suite) if each.estimate is not None]
    shown = compared[:most_rows]
    labels = short_labels((each.name for each in shown), 44)
    rows = []
    for benchmark, label in zip(shown, labels, strict=True):
        low, high = benchmark.bound or (None, None)
        colour = _COLOURS.get(benchmark.verdict, GREY)
        rows.append(ForestRow(label, [Mark(benchmark.estimate, low, high, colour)]))
    planned = suite.planned
    between = phrases.sign_between(suite.scale)
    axis = f"{shorten(planned.outcome)}: {shorten(planned.a)} {between} {shorten(planned.b)}"
    if len(shown) < len(compared):
        axis += f"\n(the {len(shown)} of {len(compared):,} that could be worst)"
    return ForestPanel(axis, rows, suite.scale.null, suite.margins)


def benchmark_forest(suites: Sequence[Suite]) -> Plot:
    worse, better = benchmark_text.words_for(suites[0])
    caption = (
        "Each benchmark with its own interval. The colours allow for the number of benchmarks; a "
        "hollow point has one run on a side."
    )
    legend = {worse: ORANGE, "no change shown": GREY, better: BLUE}
    most_rows = max(_MOST_FOREST_ROWS // len(suites), 3)
    return forest("benchmarks", caption, [_panel(suite, most_rows) for suite in suites], legend)
