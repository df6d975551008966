"""What a reader should do about a rates study's answers."""

from collections.abc import Sequence

import polars as pl

from evalplatform.claims import next_steps
from evalplatform.claims.gates import RELEASE_GATES
from evalplatform.claims.next_steps import MEND_FIRST, Advice, Compared, Verdict, short_name
from evalplatform.claims.scopes import NEW_TASKS, THESE_TASKS
from evalplatform.pipeline.runner import warning_sentences
from evalplatform.pipeline.steps import Check
from evalplatform.rates.report.panels import Panel, Result
from evalplatform.rates.steps import STEPS

_ONLY_THESE_TASKS = "for these very tasks, until you have run more"


def _verdict(contrast: Result, panel: Panel) -> Verdict:
    answer = contrast.answers[THESE_TASKS]
    if not answer.is_usable:
        return "unusable"
    if not panel.shows_difference(contrast):
        return "unclear"
    is_higher = (answer.estimate or 0) > 0
    return "better" if is_higher == panel.scale.higher_is_better else "worse"


def comparisons(panels: Sequence[Panel]) -> list[Compared]:
    return [
        Compared(contrast.basis.names[0], contrast.basis.names[1], _verdict(contrast, panel))
        for panel in panels
        for contrast in panel.contrasts
    ]


def _on_contrasts(panels: Sequence[Panel]) -> Advice:
    carries_over = all(
        panel.shows_difference(contrast, NEW_TASKS)
        for panel in panels
        for contrast in panel.contrasts
        if panel.scope == NEW_TASKS and panel.shows_difference(contrast)
    )
    is_audited = any(panel.scale.is_audited for panel in panels)
    return next_steps.on_comparisons(
        comparisons(panels),
        "tasks, with more labels," if is_audited else "tasks or episodes",
        "" if carries_over else _ONLY_THESE_TASKS,
    )


def _may_be_first(panel: Panel) -> list[str]:
    ranks = panel.ranks.filter(pl.col("standing") != "contradicted", rank_low_these_tasks=1)
    return ranks["arm"].to_list()


def _on_leaderboards(panels: Sequence[Panel]) -> Advice:
    contenders = [_may_be_first(panel) for panel in panels]
    if not any(contenders):
        return MEND_FIRST
    has_loss = any(each.verdict == "worse" for each in comparisons(panels))
    loss = "the arms that are worse than their baseline" if has_loss else ""
    first = contenders[0]
    further = "Quote each arm's range of ranks, and not its place in the list."
    every = "both" if len(panels) == 2 else f"all {len(panels):,}"
    if len(first) == 1 and all(each == first for each in contenders):
        everywhere = f", on {every} leaderboards" if len(panels) > 1 else ""
        action = f"Report {short_name(first[0])} as first on these tasks{everywhere}."
    elif not all(panel.ranks.height for panel in panels):
        action = f"Read each of the {len(panels):,} results by itself: not all of them are ranked."
    elif len(panels) > 1:
        action = f"Name no overall winner: no arm is shown to be first in {every} results."
    else:
        action = (
            f"Name no single winner yet: it takes more tasks or episodes to separate the "
            f"{len(first):,} arms that may be first."
        )
    return Advice(action, further, loss=loss)


def _on_own_values(panels: Sequence[Panel]) -> Advice:
    answers = [own.answers[THESE_TASKS] for panel in panels for own in panel.own_values]
    if not any(answer.is_usable for answer in answers):
        return MEND_FIRST
    if any(len(panel.own_values) > 1 for panel in panels):
        return Advice("Name a baseline to compare the arms: their own intervals don't do that.")
    which = f"the {panels[0].scale.told_noun}" if len(answers) == 1 else "each result"
    if not all(answer.is_usable for answer in answers):
        return Advice("Quote only the results that have an interval.", is_unusable=True)
    return Advice(
        f"Quote {which} together with its interval.",
        "To learn whether that is good enough, set your limit as a gate.",
    )


def on_answers(panels: Sequence[Panel]) -> Advice:
    if any(panel.ranks.height for panel in panels):
        return _on_leaderboards(panels)
    if any(panel.contrasts for panel in panels):
        return _on_contrasts(panels)
    return _on_own_values(panels)


def next_step(advice: Advice, checks: Sequence[Check]) -> str:
    gates = [check for check in checks if check.asset_check == RELEASE_GATES.name]
    return next_steps.next_step(advice, gates, warning_sentences(STEPS, checks))
