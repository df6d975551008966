"""A rates study's methods, for a paper: its own counts, and only the methods that it used."""

from collections.abc import Iterator, Sequence

import polars as pl

from evalplatform.claims.scopes import NEW_TASKS, THESE_TASKS
from evalplatform.rates.analysis.simulation import MOST_TASKS, RESAMPLES
from evalplatform.rates.report.panels import Panel, Result
from evalplatform.rates.settings import RatesSettings
from evalplatform.reports.wording import capitalised, count, level_percent, listing
from evalplatform.stats.estimators import WITHIN_UNITS

_MOST_DESCRIBED_PANELS = 6


def _outcome(panel: Panel) -> str:
    scale = panel.scale
    if scale.reduce:
        some = "at least one" if scale.reduce == "pass@k" else "all"
        return (
            f"A task's {scale.noun} was the chance that, among {scale.k} of its episodes drawn "
            f"without replacement, {some} succeeded, in the manner of Chen et al. (2021)."
        )
    if not scale.is_score:
        return "Each episode was a success or a failure."
    ends = "" if scale.is_open_ended else f" from {scale.least:g} to {scale.greatest:g}"
    better = "higher" if scale.higher_is_better else "lower"
    return f"Each episode had a score{ends}, and {better} was better."


def _design(panel: Panel, *, is_only: bool) -> Iterator[str]:
    bases = [own.basis for own in panel.own_values]
    arms = [basis.arms[0] for basis in bases]
    systems = "one system"
    if len(arms) > 1:
        systems = f"{len(arms):,} systems ({listing([arm.name for arm in arms], 6)})"
    tasks = count(max(basis.tasks for basis in bases), "task")
    if clusters := max(basis.clusters or 0 for basis in bases):
        tasks += f" in {count(clusters, 'cluster')}"
    episodes = count(sum(arm.planned for arm in arms), "episode")
    design = f"the study evaluated {systems} on {tasks}, with {episodes} planned in all."
    yield f"For {panel.label}, {design}" if panel.label and not is_only else capitalised(design)
    yield _outcome(panel)
    for amount, fate in (
        (sum(arm.unresolved for arm in arms), "left out"),
        (sum(arm.counted_as_failed for arm in arms), "counted as failed"),
    ):
        if amount:
            verb = "was" if amount == 1 else "were"
            yield f"Of the episodes, {amount:,} had no outcome and {verb} {fate}."
    if panel.scale.is_audited:
        labels = count(sum(arm.labels or 0 for arm in arms), "episode")
        yield f"A model judged the episodes, and people labelled {labels}."


def _designs(panels: Sequence[Panel]) -> Iterator[str]:
    for panel in panels[:_MOST_DESCRIBED_PANELS]:
        yield from _design(panel, is_only=len(panels) == 1)
    if (more := len(panels) - _MOST_DESCRIBED_PANELS) > 0:
        yield f"The study had {count(more, 'further combination')} of a group and a measure."


def _fixed_size_intervals(results: Sequence[Result]) -> Iterator[str]:
    if all(result.answers[THESE_TASKS].low is None for result in results):
        return
    yield (
        "Intervals rested on t intervals (Student, 1908) with two added pseudo-observations, in "
        "the manner of Agresti and Caffo (2000). These lay at the extremes that were observed, or "
        "at the ends of the possible range where the data said too little of its extremes."
    )
    yield from _variances([result for result in results if not result.basis.is_audited])


def _variances(results: Sequence[Result]) -> Iterator[str]:
    on_these = [result.answers[THESE_TASKS] for result in results]
    methods = {answer.method for answer in on_these if answer.low is not None}
    if not methods:
        return
    from_repeats = {method for method in methods if str(method).startswith(WITHIN_UNITS)}
    sources = ["the episodes within each task"] if from_repeats else []
    sources += ["the spread between tasks"] if methods - from_repeats else []
    yield f"For a rerun of the same tasks, the variance came from {' or from '.join(sources)}."
    on_similar = [result for result in results if result.answers[NEW_TASKS].low is not None]
    if any(result.basis.clusters for result in on_similar):
        yield (
            "For similar tasks, it came from the cluster jackknife (CR3) with Satterthwaite's "
            "degrees of freedom, in the manner of Bell and McCaffrey (2002), and clusters were "
            "taken as independent."
        )
    elif on_similar:
        yield "For similar tasks, it came from the spread between tasks, taken as independent."


def _estimates(panels: Sequence[Panel], level: float) -> Iterator[str]:
    results = [result for panel in panels for result in panel.results]
    yield f"Every task had the same weight, and the confidence level was {level_percent(level)}."
    contrasts = [contrast for panel in panels for contrast in panel.contrasts]
    if contrasts:
        baselines = listing(list(dict.fromkeys(each.basis.names[1] for each in contrasts)))
        yield f"Differences from {baselines} were paired by task, over the tasks that both had."
    if len(contrasts) > 1:
        yield f"The intervals of the {len(contrasts):,} differences were not adjusted."
    if any(result.basis.is_audited for result in results):
        yield (
            "The judge's mean was corrected by its error on the labelled episodes, taken as a "
            "random sample, in the manner of PPI++ (Angelopoulos et al., 2023)."
        )
    fixed_size = [result for result in results if not result.basis.is_sequential]
    yield from _fixed_size_intervals(fixed_size)
    if sequential := [result for result in results if result.basis.is_sequential]:
        instead = "instead " if fixed_size else ""
        looks = (
            f"{each.name} after {count(each.basis.shared_tasks, 'task')}" for each in sequential
        )
        yield (
            f"For {listing(list(dict.fromkeys(looks)), 4)}, the interval was {instead}a betting "
            "confidence sequence in the manner of Waudby-Smith and Ramdas (2024), mixed over fixed "
            "stakes. It allowed for looking after every task, with the tasks in random order."
        )
    if not panels[0].has_independent_tasks:
        yield "The authors did not declare the tasks independent, so they may not have been."
    if any(result.basis.slice for result in results):
        yield "Slices were exploratory, and adjusted by Bonferroni's method (Dunn, 1961)."
    if ranked := [panel for panel in panels if panel.is_ranked]:
        plain = ", without pseudo-observations" if ranked[0].is_ranked_by_t else ""
        yield (
            f"All pairs of systems were tested on the tasks common to all{plain}, under the "
            "adjustment of Holm (1979). Ranges of ranks followed from those tests, in the manner "
            "of Mogstad et al. (2024)."
        )


def _gates(panels: Sequence[Panel], settings: RatesSettings) -> Iterator[str]:
    limits = [gate for gate in settings.gates if (gate.max_high, gate.min_low) != (None, None)]
    has_range = not all(panel.scale.is_open_ended for panel in panels)
    if has_range and any(gate.reads_answer and not gate.sequential for gate in limits):
        yield (
            "A limit on an outcome with a known range was met only if it held with the "
            "pseudo-observations at the ends of that range."
        )
    for gate in (gate for gate in limits if not gate.reads_answer):
        yield f"The limit “{gate.name}” was judged by the {gate.deciding_method} interval."


def _bootstraps(intervals: pl.DataFrame, coverage: pl.DataFrame) -> Iterator[str]:
    drawn = intervals.filter(method="percentile").drop_nulls("low")
    if drawn.is_empty():
        return
    sampled = drawn.filter(mode="monte-carlo")
    ways = ["all possible resamples"] if sampled.height < drawn.height else []
    ways += [f"{sampled['replicates'][0]:,} random resamples"] if sampled.height else []
    yield (
        "As a check, percentile and BCa bootstrap intervals (Efron, 1987) of the recorded failure "
        f"rates were computed from {' or '.join(ways)} of whole tasks."
    )
    if coverage.height:
        tasks = f" and at most {MOST_TASKS} tasks" if (drawn["tasks"] > MOST_TASKS).any() else ""
        yield (
            f"Coverage was estimated from {coverage['replicates'][0]:,} simulated studies of this "
            f"design, each with {RESAMPLES} resamples{tasks}."
        )


def methods(
    panels: Sequence[Panel],
    settings: RatesSettings,
    intervals: pl.DataFrame,
    coverage: pl.DataFrame,
) -> str:
    analysis = [
        *_estimates(panels, settings.level),
        *_gates(panels, settings),
        *_bootstraps(intervals, coverage),
    ]
    return f"{' '.join(_designs(panels))}\n{' '.join(analysis)}"
