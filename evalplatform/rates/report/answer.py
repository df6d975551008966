"""The headline. It words the study's answers, and decides nothing."""

from collections.abc import Iterator, Sequence
from itertools import accumulate

import polars as pl

from evalplatform.rates.analysis.checks import disagreements
from evalplatform.rates.analysis.numerals import plain
from evalplatform.rates.report import sentences
from evalplatform.rates.report.summary import Comparison, Panel
from evalplatform.reports.wording import count, level_percent, listing

MOST_HEADLINE_COMPARISONS = 4
_MOST_NAMED_CHARACTERS = 200
_NO_BASELINE = "The arms are not contrasted: name a baseline under [arms] for that."


def _comparison_lines(
    comparison: Comparison, panel: Panel, *, brief: bool, every_task: bool
) -> Iterator[str]:
    answer, pairs = comparison.answers[panel.scope], panel.pairs
    own_pair = pairs.filter(
        pl.col("arm").is_in(comparison.arms), pl.col("baseline").is_in(comparison.arms)
    )
    first: list[str | None] = [sentences.claim(comparison, panel, own_pair["differs"].all())]
    if answer.estimate is not None:
        first.append(sentences.counts(comparison, panel.scale))
    if comparison.is_contrast and answer.is_usable and not answer.excludes(0) and not brief:
        first.append(sentences.detectable(comparison, panel))
    yield " ".join(filter(None, first))
    if answer.standing == "conditional":
        yield answer.reason
    if not brief or not answer.is_usable:
        yield sentences.other_question(comparison, panel) or ""
    yield sentences.slices(comparison, panel) or ""
    if comparison.is_contrast:
        yield " ".join(sentences.moved_tasks(comparison, panel, every=every_task))


def _against_baseline(panel: Panel, baseline: str) -> str:
    shown = panel.pairs.filter("differs")
    better, worse = shown.filter(baseline=baseline)["arm"], shown.filter(arm=baseline)["baseline"]
    parts = [
        f"{listing(arms.to_list(), 4)} {'is' if len(arms) == 1 else 'are'} shown to be {word}"
        for arms, word in ((better, "better"), (worse, "worse"))
        if len(arms)
    ]
    return f"Against {baseline}, {'; '.join(parts) or 'no arm is shown to differ'}."


def leaderboard_lines(panel: Panel) -> Iterator[str]:
    ranks, pairs = panel.ranks, panel.pairs
    ranked = ranks.drop_nulls("rank")
    if ranked.is_empty():
        yield f"The arms can't be ranked. {ranks['reason'][0]}"
        return
    best, level = ranked.row(0, named=True), panel.wholes[0].answers[panel.scope].level
    noun = panel.scale.noun if panel.scale.is_score else "success rate"
    leaders = ranked.filter(rank=1)["arm"].to_list()
    text = (
        f"Of {count(ranked.height, 'arm')} on {count(best['tasks'], 'common task')}, "
        f"{listing(leaders, 3)} {'has' if len(leaders) == 1 else 'have'} the best {noun}, "
        f"{plain(best['estimate'], panel.scale, contrast=False)}."
    )
    contenders = ranked.filter(rank_low=1)["arm"].to_list()
    standings = set(ranked["standing"])
    if not pairs["p"].count():
        yield f"{text} No rank is established."
    else:
        if len(contenders) == 1:
            text += " It is shown to be first."
        elif len(contenders) == ranked.height:
            text += " No arm can be told from first place."
        else:
            fitting = sum(n <= _MOST_NAMED_CHARACTERS for n in accumulate(map(len, contenders)))
            named = listing(contenders, max(fitting, 2))
            text += f" These {len(contenders):,} can't be told from first place: {named}."
        yield text
        adjective = "an approximate" if standings == {"supported"} else "a nominal"
        differing = pairs["differs"].sum()
        verb = "is" if differing == 1 else "are"
        yield (
            f"Of {count(pairs.height, 'pair')}, {differing:,} {verb} shown to differ. The rank "
            f"ranges hold together at {adjective} {level_percent(level)}, for "
            f"{sentences.QUESTIONS[panel.scope]}."
        )
    yield from ranked.filter(pl.col("standing") != "supported")["reason"].unique(
        maintain_order=True
    )[:2]
    if unranked := ranks.filter(pl.col("rank").is_null())["arm"].to_list():
        yield f"Not ranked, for want of a resolved task: {listing(unranked)}."
    wholes = [each.basis for each in panel.wholes if not each.is_contrast]
    if (failed := sum(b["arm_errors"] + b["arm_absent"] - b["arm_unresolved"] for b in wholes)) > 0:
        yield f"Counted as failed, by the settings: {count(failed, 'episode')} without an outcome."


def _blocks(panel: Panel, *, brief: bool, every_task: bool) -> Iterator[Iterator[str]]:
    """The lines of each thing that there is to say of a panel. They are worded only if shown."""
    leading = panel.leading
    if panel.ranks.height:
        yield leaderboard_lines(panel)
        leading = [each for each in leading if each.is_contrast]
        if len(leading) >= MOST_HEADLINE_COMPARISONS:
            baselines = dict.fromkeys(each.basis["baseline"] for each in leading)
            yield (_against_baseline(panel, baseline) for baseline in baselines)
            return
    for comparison in leading:
        yield _comparison_lines(comparison, panel, brief=brief, every_task=every_task)


def _reconciliation_line(reconciliation: pl.DataFrame) -> str:
    differing = disagreements(reconciliation)
    if differing.is_empty():
        return ""
    text = "{source_file}: {reason}".format(**differing.row(0, named=True))
    if others := differing["source_file"].n_unique() - 1:
        text += f" {count(others, 'more log differs', 'more logs differ')} from the study too."
    return text


def headline(
    panels: Sequence[Panel], reconciliation: pl.DataFrame, *, in_full: bool = False
) -> str:
    """`in_full` is for where there is no report: every comparison, and the tasks that differ."""
    brief = not in_full and sum(len(p.leading) + p.ranks.height for p in panels) > 2
    blocks = [(p, block) for p in panels for block in _blocks(p, brief=brief, every_task=in_full)]
    shown = blocks if in_full else blocks[:MOST_HEADLINE_COMPARISONS]
    lines = []
    for panel, block in shown:
        first, *rest = block
        lines += [f"{panel.label}: {first}" if panel.label else first, *rest]
    if len(blocks) > len(shown):
        lines.append(f"The report has {len(blocks) - len(shown):,} more.")
    if not any(p.leading[0].is_contrast or p.ranks.height for p in panels) and any(
        len(p.wholes) > 1 for p in panels
    ):
        lines.append(_NO_BASELINE)
    return "\n".join(filter(None, [*lines, _reconciliation_line(reconciliation)]))
