"""One rate, score or contrast in plain sentences, which claim what its answers allow."""

from collections.abc import Iterator

import polars as pl

from evalplatform.claims.answers import Answer
from evalplatform.rates.analysis.numerals import alike, plain, size, with_unit
from evalplatform.rates.analysis.scales import Scale
from evalplatform.rates.answer_tables import RATE_PLANNING
from evalplatform.rates.report.summary import Comparison, Panel
from evalplatform.rates.settings import NEW_TASKS, THESE_TASKS, UNGROUPED, Scope
from evalplatform.rates.tables import RATE_TASKS
from evalplatform.reports.wording import count, listing, points

QUESTIONS = {NEW_TASKS: "new tasks like these", THESE_TASKS: "more episodes of these tasks"}
_MOST_NAMED = 5


def numerals(answer: Answer, scale: Scale) -> list[str]:
    return alike(answer.estimate, answer.low, answer.high, scale, contrast=bool(answer.versus))


def _difference(answer: Answer, scale: Scale) -> str:
    amount = with_unit(numerals(answer, scale)[0].lstrip("+−"), scale)
    is_above = (answer.estimate or 0) > 0
    if not scale.is_score:
        return f"fails {amount} {'more' if is_above else 'less'} often than {answer.versus}"
    side = "higher" if is_above else "lower"
    verb = f"has a {scale.noun}" if scale.reduce else "scores"
    judged = "better" if is_above == scale.higher_is_better else "worse"
    return f"{verb} {amount} {side} than {answer.versus}, which is {judged}"


def _tasks(comparison: Comparison) -> str:
    tasks, shared = comparison.basis["tasks"], comparison.basis["shared_tasks"]
    text = count(tasks, "task")
    if shared < tasks:
        which = "shared task" if comparison.is_contrast else "resolved task"
        text = f"the {count(shared, which)} of {tasks:,}"
    if clusters := comparison.basis["clusters"]:
        text += f" in {count(clusters, 'cluster')}"
    return f"Over {text}"


def claim(comparison: Comparison, panel: Panel, survives_pairs: bool = True) -> str:
    answer, scale = comparison.answers[panel.scope], panel.scale
    estimate, low, high = numerals(answer, scale)
    subject = f"the {scale.noun}"
    if comparison.is_contrast:
        subject, estimate = comparison.name, with_unit(estimate, scale)
    elif answer.subject != UNGROUPED:
        subject += f" of {answer.subject}"
    if answer.estimate is None:
        return f"There is no answer for {subject}: {answer.reason[0].lower()}{answer.reason[1:]}"
    if answer.standing == "contradicted":
        return f"{answer.reason} {_tasks(comparison)}, {subject} is {estimate}; no more is claimed."
    if not answer.is_usable:
        return f"{_tasks(comparison)}, {subject} is {estimate}, with no interval. {answer.reason}"
    interval = f"({answer.level_words} interval {low} to {high}, for {QUESTIONS[panel.scope]})"
    if not comparison.is_contrast:
        return f"{_tasks(comparison)}, {subject} is {estimate} {interval}."
    if answer.excludes(0) and survives_pairs:
        return f"{_tasks(comparison)}, {answer.subject} {_difference(answer, scale)} {interval}."
    allowing = " once all pairs are allowed for" if answer.excludes(0) else ""
    return (
        f"{_tasks(comparison)}, the data doesn't establish that {answer.subject} and "
        f"{answer.versus} differ{allowing}: the difference in {scale.noun} is {estimate} "
        f"{interval}."
    )


def counts(comparison: Comparison, scale: Scale) -> str:
    basis = comparison.basis
    roles = ("arm", "baseline")[: len(comparison.arms)]
    text = ""
    if not scale.is_score:
        failed = [(basis[f"{role}_failures"], basis[f"{role}_resolved"]) for role in roles]
        text = f"Failed episodes: {' against '.join(f'{x}/{n}' for x, n in failed)}"
        pooled = sum(sign * x / n for sign, (x, n) in zip((1, -1), failed, strict=False))
        if abs(pooled - (comparison.answers[NEW_TASKS].estimate or 0)) > 5e-4:
            shown = (
                f"{points(pooled)} points"
                if comparison.is_contrast
                else plain(pooled, scale, contrast=False)
            )
            text += f", or {shown} if episodes are pooled and not weighted by task"
        text += "."
    elif comparison.is_contrast:
        values = (plain(basis[f"{role}_value"], scale, contrast=False) for role in roles)
        text = f"That is {' against '.join(values)}."
    lacking = sum(
        basis[f"{r}_errors"] + basis[f"{r}_absent"] - basis[f"{r}_unresolved"] for r in roles
    )
    if lacking > 0:
        text += (
            f" Counted as failed, by the settings: {count(lacking, 'episode')} without an outcome."
        )
    return text.strip()


def other_question(comparison: Comparison, panel: Panel) -> str | None:
    scope: Scope = THESE_TASKS if panel.scope == NEW_TASKS else NEW_TASKS
    answer = comparison.answers[scope]
    if not answer.is_usable:
        return None
    _, low, high = numerals(answer, panel.scale)
    text = f"For {QUESTIONS[scope]}, the {answer.level_words} interval is {low} to {high}"
    if comparison.is_contrast and answer.excludes(0) != comparison.answers[panel.scope].excludes(0):
        text += f", which shows {'a' if answer.excludes(0) else 'no'} difference"
    return text + (", if episodes are independent." if scope == THESE_TASKS else ".")


def slices(whole: Comparison, panel: Panel) -> str | None:
    parts = [(part.basis["slice"], part.answers[panel.scope]) for part in panel.slices_of(whole)]
    known = sorted(
        (p for p in parts if p[1].estimate is not None), key=lambda p: p[1].estimate or 0
    )
    if len(known) < (1 if whole.is_contrast else 2):
        return None
    if not whole.is_contrast:
        ends = [f"{plain(a.estimate, panel.scale, contrast=False)} in {name}" for name, a in known]
        return f"Over {count(len(parts), 'slice')}, it runs from {ends[0]} to {ends[-1]}."
    moved = [
        "in {} it {} ({} to {})".format(
            name, _difference(a, panel.scale), *numerals(a, panel.scale)[1:]
        )
        for name, a in sorted(known, key=lambda part: -abs(part[1].estimate or 0))
        if a.excludes(0)
    ]
    found = listing(moved, 3) if moved else "none shows a difference"
    if (blind := sum(not answer.is_usable for _, answer in parts)) == len(parts):
        return "No slice can be judged."
    if blind:
        found += f"; {blind:,} can't be judged"
    return f"Of {count(len(parts), 'slice')}, adjusted as a family, {found}."


def successes(panel: Panel, contrast: Comparison, tasks: list[str]) -> dict[str, str]:
    """`19/20 to 4/20`, from the baseline to the arm."""
    wanted = pl.col("task").is_in(tasks) & pl.col("arm").is_in(contrast.arms)
    rows = panel.rows(RATE_TASKS).filter(wanted).select("task", "arm", "success", "failure")
    shares = {(task, arm): f"{won}/{won + lost}" for task, arm, won, lost in rows.collect().rows()}
    return {task: " to ".join(shares[task, arm] for arm in contrast.arms[::-1]) for task in tasks}


def moved_tasks(contrast: Comparison, panel: Panel, *, every: bool) -> Iterator[str]:
    """Those that moved by more than their episodes vary; and if `every`, the rest."""
    changes, answer = panel.changes(contrast), contrast.answers[THESE_TASKS]
    certain = changes.filter(pl.col("p_adjusted") <= 1 - answer.level)["task"].to_list()
    if certain:
        shares = successes(panel, contrast, certain[:_MOST_NAMED])
        named = [f"{task} ({shares.get(task)} successes)" for task in certain]
        caveat = "" if answer.is_usable else ", if their episodes are independent"
        yield f"Moved by more than chance{caveat}: {listing(named, _MOST_NAMED)}."
    if every and changes.height > len(certain):
        rest = changes.filter(~pl.col("task").is_in(certain))
        worse, better = (rest.filter(worse=side)["task"].to_list() for side in (True, False))
        names = f" ({listing(worse, _MOST_NAMED)})" if worse else ""
        yield (
            f"{count(len(worse), 'other task' if certain else 'task')} did worse{names} and "
            f"{len(better):,} better, which for any one of them may be chance."
        )


def detectable(contrast: Comparison, panel: Panel) -> str | None:
    rows = panel.rows(RATE_PLANNING).filter(*contrast.same, scope=panel.scope).collect()
    if rows.is_empty() or rows["detectable"][0] is None:
        return None
    least = size(rows["detectable"][0], panel.scale)
    return f"A difference of about {least} would usually have shown."
