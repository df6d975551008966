"""A leaderboard in a few sentences, and as a short table for the terminal."""

from collections.abc import Iterator
from itertools import accumulate
from typing import Any

import polars as pl

from evalplatform.claims.scopes import NEW_TASKS
from evalplatform.rates.analysis.formatting import plain
from evalplatform.rates.report import sentences
from evalplatform.rates.report.missing_counts import MissingCounts
from evalplatform.rates.report.panels import Panel
from evalplatform.reports.numerals import composed
from evalplatform.reports.wording import (
    capitalised,
    count,
    decimals_for,
    level_percent,
    listing,
    percent,
    shorten,
    to_decimals,
)

_MOST_NAMED_CHARACTERS = 200
_MOST_TABLE_ROWS = 15
ON_THESE_TASKS = "_these_tasks"
"""The end of the columns' names that are about these tasks."""


def rank_range(row: dict[str, Any], suffix: str = "") -> str:
    low = row[f"rank_low{suffix}"]
    high = row[f"rank_high{suffix}"]
    return composed("{best}" if low == high else "{best}–{worst}", best=low, worst=high)


def _level(row: dict[str, Any], panel: Panel) -> str:
    """`rate_ranks` has success rates, even where failures are what a reader counts."""
    estimate = 1 - row["estimate"] if panel.scale.true_is_failure else row["estimate"]
    if panel.scale.in_points:
        return percent(estimate)
    # A column that is read down keeps one precision: four digits of its largest score.
    largest = max(abs(score) for score in panel.ranks["estimate"].drop_nulls())
    return to_decimals(estimate, decimals_for(0, largest) + 2 if largest else 0)


def _lead(ranked: pl.DataFrame, panel: Panel) -> str:
    leaders = ranked.filter(rank=1)["arm"].to_list()
    tasks = sentences.these_tasks(ranked["tasks"][0], panel.wholes[0].basis.tasks, "common")
    verb, subject = ("leads", "it") if len(leaders) == 1 else ("lead", "each")
    level = sentences.has_level(_level(ranked.row(0, named=True), panel), panel.scale)
    text = (
        f"{listing(leaders, 3)} {verb} {count(ranked.height, 'arm')} on {tasks}: {subject} {level}"
    )
    if len(leaders) < ranked.height:
        runner_up = ranked.row(len(leaders), named=True)
        text += f", against {_level(runner_up, panel)} for {runner_up['arm']}"
    return f"{text}."


def _first_place(ranked: pl.DataFrame) -> str:
    contenders = ranked.filter(rank_low_these_tasks=1)["arm"].to_list()
    if len(contenders) == 1:
        return "It is shown to be first."
    if len(contenders) == ranked.height:
        return "No arm can be told from first place."
    if len(contenders) == ranked.filter(rank=1).height:
        return "No other arm can be first."
    fitting = sum(total <= _MOST_NAMED_CHARACTERS for total in accumulate(map(len, contenders)))
    return f"These {len(contenders):,} may be first: {listing(contenders, max(fitting, 2))}."


def _speaks_of_new_tasks(panel: Panel) -> bool:
    return panel.scope == NEW_TASKS and bool(panel.pairs["p"].count())


def _differing_pairs(panel: Panel) -> str:
    pairs = panel.pairs
    on_these = pairs["differs_these_tasks"].sum()
    level = level_percent(panel.wholes[0].answers[panel.scope].level)
    text = (
        f"Of {count(pairs.height, 'pair')}, {on_these:,} {'is' if on_these == 1 else 'are'} shown "
        f"to differ on these tasks ({level} for all pairs together)."
    )
    if not _speaks_of_new_tasks(panel) or not (on_these or pairs["differs"].any()):
        return text
    condition = sentences.condition_on_similar_tasks(panel.wholes[0].basis.clusters, panel)
    if pairs["differs"].equals(pairs["differs_these_tasks"]):
        return f"{text} The same should hold on similar tasks{condition}."
    if not pairs["differs"].any():
        return f"{text} None is shown to carry over to similar tasks."
    return f"{text} On similar tasks, {pairs['differs'].sum():,} should differ{condition}."


def _limits(panel: Panel) -> Iterator[str | None]:
    ranks = panel.ranks
    contradicted = ranks.filter(standing="contradicted")["reason"]
    yield contradicted[0] if len(contradicted) else panel.left_out_of_ranks
    if unranked := ranks.filter(pl.col("rank").is_null())["arm"].to_list():
        wanted = "a label" if panel.scale.is_audited else "a resolved task"
        yield f"Not ranked, for want of {wanted}: {listing(unranked)}."
    arms = (result.basis.arms[0] for result in panel.wholes if not result.basis.is_contrast)
    yield sentences.counted_as_failed(arms)
    if panel.scale.is_audited:
        labels = count(sum(own.basis.arms[0].labels or 0 for own in panel.own_values), "label")
        yield f"These are what people would say, if their {labels} are a random sample."
    if panel.is_ranked_by_t:
        yield "The ranks rest on the t interval, which is too bold where few tasks differ."


def leaderboard_lines(panel: Panel) -> Iterator[str]:
    ranked = panel.ranks.drop_nulls("rank")
    if ranked.is_empty():
        yield f"The arms can't be ranked. {panel.ranks['reason'][0]}"
        return
    if panel.pairs["p"].count() or panel.pairs["differs_these_tasks"].any():
        yield f"{_lead(ranked, panel)} {_first_place(ranked)}"
        yield _differing_pairs(panel)
    else:
        yield f"{_lead(ranked, panel)} No rank is established."
    yield " ".join(filter(None, _limits(panel)))


def against_baseline(panel: Panel, baseline: str) -> str:
    differing = panel.pairs.filter("differs_these_tasks")
    arms = {
        "better": differing.filter(baseline=baseline)["arm"].to_list(),
        "worse": differing.filter(arm=baseline)["baseline"].to_list(),
    }
    parts = [
        f"{listing(names, 4)} {'is' if len(names) == 1 else 'are'} shown to be {verdict}"
        for verdict, names in arms.items()
        if names
    ]
    return f"Against {baseline}, {'; '.join(parts) or 'no arm is shown to differ'}."


def leaderboard_table(panel: Panel) -> list[list[str]]:
    ranked = panel.ranks.drop_nulls("rank")
    ranges = {"Rank on these tasks": ON_THESE_TASKS}
    if _speaks_of_new_tasks(panel):
        ranges["On similar tasks"] = ""
    level = capitalised(panel.scale.told_noun)
    if panel.label not in ("", panel.scale.told_noun):
        level += f" ({panel.label})"
    missing = MissingCounts.of(panel)
    header = ["Arm", level, *ranges, *missing.headings]
    rows = [
        [
            shorten(row["arm"], 48),
            _level(row, panel),
            *(rank_range(row, s) for s in ranges.values()),
            *(f"{amount:,}" for amount in missing.cells(row["arm"])),
        ]
        for row in ranked.head(_MOST_TABLE_ROWS).iter_rows(named=True)
    ]
    if panel.scale.is_audited:
        judged = {own.basis.names[0]: own.basis.arms[0].judged or 0.0 for own in panel.own_values}
        header.append("The judge alone")
        for row, arm in zip(rows, ranked["arm"], strict=False):
            row.append(
                plain(panel.scale.told(judged[arm], contrast=False), panel.scale, contrast=False)
            )
    if more := ranked.height - len(rows):
        rows.append([f"and {more:,} more", *[""] * (len(header) - 1)])
    return [header, *rows]
