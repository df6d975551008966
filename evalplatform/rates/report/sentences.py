"""One rate, score or contrast in a manager's words, which claim what its answers allow."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import polars as pl

from evalplatform.claims.answers import Answer
from evalplatform.claims.scopes import NEW_TASKS, THESE_TASKS
from evalplatform.rates.analysis.basis import ArmBasis, arm_name
from evalplatform.rates.analysis.formatting import Numerals, plain, size, with_unit
from evalplatform.rates.analysis.scales import MeasureScale
from evalplatform.rates.answer_tables import RATE_PLANNING
from evalplatform.rates.report.panels import Panel, Result
from evalplatform.rates.tables import RATE_TASKS
from evalplatform.reports.numerals import composed
from evalplatform.reports.wording import capitalised, count, level_percent, listing
from evalplatform.stats.estimators import WITHIN_UNITS
from evalplatform.stats.student import Interval

_MOST_NAMED = 5
_UNCLEAR_SIZE = 3
"""A size is unclear if its interval's far end is this many times its near one."""


def these_tasks(shared: int, planned: int, which: str = "shared") -> str:
    if shared < planned:
        return f"the {count(shared, f'{which} task')} of {planned:,}"
    return "this task" if planned == 1 else f"these {planned:,} tasks"


def has_level(level: str, scale: MeasureScale) -> str:
    """What follows a subject: `succeeds 55% of the time`."""
    if scale.reduce:
        return f"has a {scale.noun} of {level}"
    if scale.is_score:
        return f"scores {level}"
    return f"{'succeeds' if scale.is_told_as_success else 'fails'} {level} of the time"


@dataclass(frozen=True)
class _Told:
    """An answer with an estimate, in the terms of its reader: a success rate, or a score."""

    answer: Answer
    scale: MeasureScale

    @property
    def is_contrast(self) -> bool:
        return self.answer.versus is not None

    @property
    def estimate(self) -> float:
        return self.scale.told(self.answer.estimate or 0.0, contrast=self.is_contrast)

    @property
    def interval(self) -> Interval | None:
        interval = self.answer.interval
        return interval and self.scale.told_interval(interval, contrast=self.is_contrast)

    @property
    def numerals(self) -> Numerals:
        return Numerals.fitting(self.interval, self.scale)

    @property
    def verdict(self) -> str:
        is_higher = (self.answer.estimate or 0) > 0
        return "better" if is_higher == self.scale.higher_is_better else "worse"

    @property
    def gap(self) -> str:
        """`24 points less`"""
        lower, higher = ("lower", "higher") if self.scale.is_score else ("less", "more")
        amount = with_unit(self.numerals.size(self.estimate), self.scale)
        return f"{amount} {higher if self.estimate > 0 else lower}"

    @property
    def sizes(self) -> str:
        """Of an interval that leaves out zero: `14 to 33`."""
        return " to ".join(map(self.numerals.size, sorted(map(abs, self.interval or ()))))

    @property
    def span(self) -> str:
        """`−3 to +42`, or `31% to 53%`."""
        write = self.numerals.difference if self.is_contrast else self.numerals.level
        return " to ".join(map(write, self.interval or ()))


def _level(arm: ArmBasis, told: _Told) -> str:
    return told.numerals.level(told.scale.told(arm.value or 0.0, contrast=False))


def _episode_counts(result: Result, scale: MeasureScale) -> str:
    """`15/50 against 42/50; `, for one task or one arm, if they give the rates that are told."""
    basis = result.basis
    if scale.is_score or basis.is_audited or (basis.is_contrast and basis.shared_tasks > 1):
        return ""
    shares = []
    for arm in basis.arms:
        failures = arm.failures or 0
        if not math.isclose(failures / arm.resolved, arm.value or 0, abs_tol=1e-9):
            return ""  # tasks have unequal episodes, and count once each
        counted = arm.resolved - failures if scale.is_told_as_success else failures
        shares.append(f"{counted}/{arm.resolved}")
    return f"{' against '.join(shares)}; "


def verdict(result: Result, panel: Panel) -> str:
    """The first sentence, which is about these tasks."""
    basis = result.basis
    answer = result.answers[THESE_TASKS]
    name = arm_name(answer.subject)
    if answer.estimate is None:
        subject = f"{name} against {answer.versus}" if basis.is_contrast else name
        return f"There is no answer for {subject}. {answer.reason}"
    told = _Told(answer, panel.scale)
    which = "shared" if basis.is_contrast else "resolved"
    tasks = these_tasks(basis.shared_tasks, basis.tasks, which)
    levels = has_level(_level(basis.arms[0], told), panel.scale)
    if basis.is_contrast:
        levels += f" against {_level(basis.arms[1], told)}"
    if not answer.is_usable:
        return f"On {tasks}, {name} {levels}; no more is claimed. {answer.reason}"
    interval = f"{_episode_counts(result, panel.scale)}{level_percent(answer.level)} interval"
    if not basis.is_contrast:
        return f"On {tasks}, {name} {levels} ({interval} {told.span})."
    if panel.shows_difference(result):
        return (
            f"{name} is {told.verdict} than {answer.versus} on {tasks}: it {levels}, {told.gap} "
            f"({interval} {told.sizes})."
        )
    allowing = ", once all pairs are allowed for" if answer.excludes(0) else ""
    difference = with_unit(told.numerals.difference(told.estimate), panel.scale)
    return (
        f"No difference is shown between {name} and {answer.versus} on {tasks}{allowing}: {name} "
        f"{levels}, a difference of {difference} ({interval} {told.span})."
    )


def judges_own_figure(result: Result, panel: Panel) -> str | None:
    """Beside a verdict that people's labels have corrected."""
    basis = result.basis
    answer = result.answers[THESE_TASKS]
    if not basis.is_audited or not basis.shared_tasks:
        return None
    write = _Told(answer, panel.scale).numerals.level
    judged = (panel.scale.told(arm.judged or 0.0, contrast=False) for arm in basis.arms)
    alone = f"judge alone says {' against '.join(map(write, judged))}"
    if not answer.is_usable:
        return f"The {alone}."
    labels = count(sum(arm.labels or 0 for arm in basis.arms), "label")
    worth = "adds nothing to them"
    if basis.labels_worth:
        worth = f"was worth about {basis.labels_worth:,} more"
    people = f"That is what people would say, if their {labels} are a random sample"
    return f"{people}; the {alone}, and {worth}."


def condition_on_similar_tasks(clusters: int | None, panel: Panel) -> str:
    if clusters:
        return f", if no cluster of tasks is wholly unlike these {clusters:,}"
    return "" if panel.has_independent_tasks else ", if tasks are independent"


def _on_similar_tasks(result: Result, panel: Panel) -> str:
    told = _Told(result.answers[NEW_TASKS], panel.scale)
    is_shown = panel.shows_difference(result)
    if told.answer.interval == result.answers[THESE_TASKS].interval:
        return f"The same {'should hold' if is_shown else 'interval holds'} on similar tasks"
    if not told.is_contrast:
        return f"On similar tasks, expect {told.span}"
    if is_shown and panel.shows_difference(result, NEW_TASKS):
        near, far = sorted(map(abs, told.interval or ()))
        change = "a rise" if told.estimate > 0 else "a drop"
        if told.verdict == "better":
            change = "an improvement"
        if far > _UNCLEAR_SIZE * near:
            return f"Similar tasks should show {change} too, but of an unclear size ({told.sizes})"
        return f"Similar tasks should show {change} too, of {with_unit(told.sizes, panel.scale)}"
    span = with_unit(told.span, panel.scale)
    if is_shown:
        return f"That is not shown to carry over to similar tasks, where it could be {span}"
    return f"On similar tasks the difference could be {span}"


def carry_over(result: Result, panel: Panel) -> str | None:
    """The second sentence, which is about new tasks."""
    answer = result.answers[NEW_TASKS]
    if not result.answers[THESE_TASKS].is_usable:
        return None
    if result.basis.is_sequential:
        rest = result.basis.tasks_to_come
        more = f" {count(rest, 'more task is', 'more tasks are')} still to run." if rest else ""
        return f"That holds however often you look, if the tasks run in random order.{more}"
    if answer.standing == "contradicted" or (not answer.is_usable and result.basis.is_audited):
        return f"Nothing is claimed of similar tasks. {answer.reason}"
    if not answer.is_usable:
        few = "One task" if result.basis.shared_tasks == 1 else "One cluster of tasks"
        return f"{few} can't show whether that carries over to others."
    condition = condition_on_similar_tasks(result.basis.clusters, panel)
    return f"{_on_similar_tasks(result, panel)}{condition}."


def counted_as_failed(arms: Iterable[ArmBasis]) -> str | None:
    if not (episodes := sum(arm.counted_as_failed for arm in arms)):
        return None
    return f"Counted as failed, by the settings: {count(episodes, 'episode')} without an outcome."


def unequal_episodes(result: Result) -> str | None:
    """A run that lost its later epochs looks like one that was designed so."""
    basis = result.basis
    each = [divmod(arm.planned, basis.tasks or 1) for arm in basis.arms]
    if len(set(each)) < 2 or any(remainder for _, remainder in each):
        return None
    (fewer, name), (more, other) = sorted(zip((n for n, _ in each), basis.names, strict=True))
    return (
        f"{name} has {count(fewer, 'episode')} a task against {more:,} for {other}, and is judged "
        "on those that it has."
    )


def detectable(result: Result, panel: Panel) -> str | None:
    """Where no difference is shown: how large one could have gone unseen."""
    answer = result.answers[THESE_TASKS]
    if not result.basis.is_contrast or not answer.is_usable or answer.excludes(0):
        return None
    plans = panel.rows(RATE_PLANNING).filter(*result.basis.same, scope=THESE_TASKS).collect()
    if plans.is_empty() or plans["detectable"][0] is None:
        return None
    least = size(plans["detectable"][0], panel.scale)
    return f"A difference of about {least} would usually have shown."


def _range_over_slices(parts: dict[str, _Told], scale: MeasureScale) -> str | None:
    if len(parts) < 2:
        return None
    ordered = sorted(parts, key=lambda name: parts[name].estimate)
    least, greatest = (
        f"{plain(parts[name].estimate, scale, contrast=False)} in {name}"
        for name in (ordered[0], ordered[-1])
    )
    return f"over {count(len(parts), 'slice')}, it runs from {least} to {greatest}"


def _differences_in_slices(parts: dict[str, _Told], slices: int) -> str | None:
    if not (judged := sum(told.answer.is_usable for told in parts.values())):
        return "no slice can be judged"
    largest_first = sorted(parts.items(), key=lambda part: -abs(part[1].estimate))
    moved = [
        f"in {name} it is {told.verdict}, by "
        f"{with_unit(told.numerals.size(told.estimate), told.scale)} ({told.sizes})"
        for name, told in largest_first
        if told.answer.excludes(0)
    ]
    text = listing(moved, 3) if moved else "none shows a difference"
    if judged < slices:
        text += f"; {slices - judged:,} can't be judged"
    return f"of {count(slices, 'slice')}, adjusted as a family, {text}"


def slices(whole: Result, panel: Panel) -> str | None:
    answers = {str(part.basis.slice): part.answers[THESE_TASKS] for part in panel.slices_of(whole)}
    parts = {name: _Told(a, panel.scale) for name, a in answers.items() if a.estimate is not None}
    if not parts:
        return None
    if whole.basis.is_contrast:
        text = _differences_in_slices(parts, len(answers))
    else:
        text = _range_over_slices(parts, panel.scale)
    return text and f"{capitalised(text)}."


def successes(panel: Panel, contrast: Result, tasks: list[str]) -> dict[str, str]:
    """`19/20 to 4/20`, from the baseline to the arm."""
    arm, baseline = contrast.basis.names
    wanted = pl.col("task").is_in(tasks) & pl.col("arm").is_in([arm, baseline])
    rows = panel.rows(RATE_TASKS).filter(wanted).select("task", "arm", "success", "failure")
    shares = {
        (task, name): composed("{}/{of}", won, of=won + lost)
        for task, name, won, lost in rows.collect().rows()
    }
    return {
        task: composed(
            "{before} to {after}", before=shares[task, baseline], after=shares[task, arm]
        )
        for task in tasks
    }


def moved_tasks(contrast: Result, panel: Panel, *, every: bool) -> Iterator[str]:
    """Those that moved by more than their episodes vary; and if `every`, the rest."""
    if not contrast.basis.is_contrast or contrast.basis.shared_tasks < 2:
        return
    changes = panel.changes(contrast)
    answer = contrast.answers[THESE_TASKS]
    certain = changes.filter(pl.col("p_adjusted") <= 1 - answer.level)["task"].to_list()
    if certain:
        shares = successes(panel, contrast, certain[:_MOST_NAMED])
        named = [f"{task} ({shares.get(task)} successes)" for task in certain]
        caveat = "" if answer.method == WITHIN_UNITS else ", if their episodes are independent"
        yield f"Moved by more than chance{caveat}: {listing(named, _MOST_NAMED)}."
    if every and changes.height > len(certain):
        rest = changes.filter(~pl.col("task").is_in(certain))
        worse = rest.filter(worse=True)["task"].to_list()
        names = f" ({listing(worse, _MOST_NAMED)})" if worse else ""
        caveat = "" if panel.shows_difference(contrast) else ", which may be chance"
        yield (
            f"{count(len(worse), 'other task' if certain else 'task')} did worse{names} and "
            f"{rest.height - len(worse):,} better{caveat}."
        )
