"""The report of a rates study with `[trend]`."""

from collections.abc import Iterator, Sequence
from functools import partial

from evalplatform.claims.answers import ANSWERS
from evalplatform.claims.scopes import THESE_TASKS
from evalplatform.pipeline.steps import Results
from evalplatform.rates import tables
from evalplatform.rates.analysis.checks import disagreement_sentence
from evalplatform.rates.analysis.claims import part_name
from evalplatform.rates.analysis.task_counts import scales_of
from evalplatform.rates.report import advice, answer_blocks, sentences
from evalplatform.rates.report.panels import Panel, panels
from evalplatform.rates.report.terms import TERMS
from evalplatform.rates.settings import DEFAULT_MEASURE, RatesSettings
from evalplatform.reports.blocks import Block, Report, Section
from evalplatform.trends import page, terms
from evalplatform.trends.advice import on_trend
from evalplatform.trends.curves import Row, Telling, curves
from evalplatform.trends.findings import LEVEL_RUNS, TREND
from evalplatform.trends.methods import trend_methods
from evalplatform.trends.sentences import headline_lines

_MOST_NEWEST_LINES = 3
_PAIRING = (
    "A run's value was its mean over tasks. Runs were paired by task, unless most of them had "
    "tasks of their own."
)
_TOTALS = (
    "A run's value and its standard error were those that the harness reported, so documents "
    "were not paired."
)


def _telling(results: Results[RatesSettings], series: Row) -> Telling:
    measure = series["measure"]
    if (scale := scales_of(results.facts).get(measure)) is None:
        return Telling(label=measure, noun="figure", in_points=series["quantity"] == "share")
    return Telling(
        label=", ".join(filter(None, [series["part"], measure != DEFAULT_MEASURE and measure])),
        noun=scale.told_noun,
        in_points=scale.in_points,
        is_flipped=scale.is_told_as_success,
    )


def _newest_lines(every: Sequence[Panel]) -> Iterator[str]:
    """Only where the newest run has news: it differs, or it lacks something."""
    for panel in every:
        for result in panel.contrasts:
            is_news = panel.shows_difference(result) or result.answers[THESE_TASKS].estimate is None
            lines = [
                sentences.verdict(result, panel) if is_news else None,
                panel.left_out_of(result),
            ]
            if text := " ".join(filter(None, lines)):
                yield f"{panel.label}: {text}" if panel.label else text


def _newest_blocks(results: Results[RatesSettings], panel: Panel) -> list[Block]:
    key = [panel.measure, part_name(panel.group, None)]
    runs: list[str] = next((own for *series, own in results.facts[LEVEL_RUNS] if series == key), [])
    level = f"The level is that of {runs[0]} to {runs[-1]}" if runs else "There is no earlier run"
    unit = " in points" if panel.scale.in_points else ""
    caption = f"{panel.label}: " * bool(panel.label)
    caption += f"Differences in {panel.scale.told_noun}{unit}. {level}"
    return [answer_blocks.answer_grid(panel, panel.contrasts, caption, folded=False)]


def build_trend_report(results: Results[RatesSettings]) -> Report:
    settings = results.settings
    assert settings.trend
    by = settings.trend.by
    runs = results.facts[TREND]["runs"]
    every_curve = curves(results.scan, results.facts, by, partial(_telling, results))
    every_panel = list(panels(results.scan, results.facts, settings))
    reconciliation = results.read(tables.RATE_RECONCILIATION)
    has_tasks = bool(results.facts["scales"])
    lines = [
        *headline_lines(every_curve, runs, settings.level, "measure" if has_tasks else "figure"),
        *list(_newest_lines(every_panel) if len(runs) > 1 else ())[:_MOST_NEWEST_LINES],
        disagreement_sentence(reconciliation),
    ]
    newest = [block for panel in every_panel for block in _newest_blocks(results, panel)]
    is_newest_worse = any(each.verdict == "worse" for each in advice.comparisons(every_panel))
    on_runs = on_trend(every_curve, runs, is_newest_worse=is_newest_worse)
    return Report(
        "\n".join(filter(None, lines)),
        [
            page.changes_section(every_curve, runs, by),
            Section("The newest run", newest or page.newest_blocks(results.scan(ANSWERS))),
            Section(
                "The logs' own scores", answer_blocks.reconciliation_blocks(reconciliation), True
            ),
        ],
        page.LIMITS,
        lead=page.lead(results.checks, every_curve, runs, by),
        standings=["conditional"],
        next_step=advice.next_step(on_runs, results.checks),
        methods=trend_methods(
            every_curve, runs, settings.level, _PAIRING if has_tasks else _TOTALS
        ),
        terms=(*TERMS, *terms.TERMS),
    )
