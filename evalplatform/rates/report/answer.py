"""The headline. It words the study's answers, and decides nothing."""

from collections.abc import Iterator, Sequence

import polars as pl

from evalplatform.rates.analysis.checks import disagreement_sentence
from evalplatform.rates.report import ranking_sentences, sentences
from evalplatform.rates.report.panels import Panel, Result

MOST_HEADLINE_COMPARISONS = 4
_NO_BASELINE = "The arms are not contrasted: name a baseline under [arms] for that."


def _line(*parts: str | None) -> str:
    return " ".join(filter(None, parts))


def _result_lines(
    result: Result, panel: Panel, *, is_brief: bool, every_task: bool
) -> Iterator[str]:
    """The verdict, whether it carries over, what limits it, and where to look."""
    yield _line(sentences.verdict(result, panel), sentences.judges_own_figure(result, panel))
    yield _line(sentences.carry_over(result, panel))
    yield _line(
        panel.left_out_of(result),
        sentences.unequal_episodes(result),
        sentences.counted_as_failed(result.basis.arms),
        None if is_brief else sentences.detectable(result, panel),
    )
    moved = sentences.moved_tasks(result, panel, every=every_task)
    yield _line(sentences.slices(result, panel), *moved)


def _blocks(panel: Panel, *, is_brief: bool, every_task: bool) -> Iterator[Iterator[str]]:
    """The lines of each thing that there is to say of a panel. They are worded only if shown."""
    results = panel.leading
    if panel.ranks.height:
        yield ranking_sentences.leaderboard_lines(panel)
        results = panel.contrasts
        if len(results) >= MOST_HEADLINE_COMPARISONS:
            baselines = dict.fromkeys(result.basis.names[1] for result in results)
            yield (ranking_sentences.against_baseline(panel, name) for name in baselines)
            return
    for result in results:
        yield _result_lines(result, panel, is_brief=is_brief, every_task=every_task)


def _lacks_a_baseline(panels: Sequence[Panel]) -> bool:
    is_compared = any(panel.contrasts or panel.ranks.height for panel in panels)
    return not is_compared and any(len(panel.wholes) > 1 for panel in panels)


def headline(
    panels: Sequence[Panel], reconciliation: pl.DataFrame, *, in_full: bool = False
) -> str:
    """`in_full` is for where there is no report: every comparison, and the tasks that differ."""
    is_brief = not in_full and sum(len(p.leading) + p.ranks.height for p in panels) > 2
    blocks = [
        (panel, block)
        for panel in panels
        for block in _blocks(panel, is_brief=is_brief, every_task=in_full)
    ]
    shown = blocks if in_full else blocks[:MOST_HEADLINE_COMPARISONS]
    lines: list[str | None] = []
    for panel, block in shown:
        first, *rest = block
        lines += [f"{panel.label}: {first}" if panel.label else first, *rest]
    if len(blocks) > len(shown):
        lines.append(f"The report has {len(blocks) - len(shown):,} more.")
    if _lacks_a_baseline(panels):
        lines.append(_NO_BASELINE)
    lines.append(disagreement_sentence(reconciliation))
    return "\n".join(filter(None, lines))


def terminal_table(panels: Sequence[Panel]) -> list[list[str]]:
    """The first leaderboard, if there is one."""
    ranked = next((panel for panel in panels if panel.is_ranked), None)
    return ranking_sentences.leaderboard_table(ranked) if ranked else []
