"""Policies against their baseline, in sentences, a picture and a table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from evalplatform.claims.answers import Answer
from evalplatform.claims.scopes import NEW_TASKS, THESE_TASKS
from evalplatform.hazards.analysis.success import CLEAN, QUANTITIES
from evalplatform.hazards.report.success import OUTCOMES, answers_by_key, as_mark
from evalplatform.hazards.settings import HazardsSettings
from evalplatform.hazards.tables import COMPARISONS
from evalplatform.pipeline.steps import Results
from evalplatform.reports.blocks import Block, Cell, Grid
from evalplatform.reports.forest import ForestPanel, ForestRow, forest
from evalplatform.reports.wording import (
    count,
    decimals_for,
    level_percent,
    percent,
    points,
    shorten,
    span,
    to_decimals,
)

_MOST_DRAWN = 40


@dataclass(frozen=True)
class Contrast:
    """A row of `hazard_comparisons`, and what is claimed of it."""

    policy: str
    baseline: str
    outcome: str
    tasks: int
    pairs: int
    unpaired: int
    other_starts: int
    assumed_starts: int
    counted: int | None
    baseline_counted: int | None
    gained: int | None
    lost: int | None
    rate: float | None
    baseline_rate: float | None
    p_adjusted: float | None
    these_tasks: Answer
    new_tasks: Answer

    @property
    def is_known(self) -> bool:
        return self.these_tasks.estimate is not None

    @property
    def is_shown(self) -> bool:
        """Whether a difference is, once all the policies that are compared are allowed for."""
        answer = self.these_tasks
        return answer.excludes(0) and (self.p_adjusted or 0) <= 1 - answer.level

    @property
    def is_better(self) -> bool:
        return (self.these_tasks.estimate or 0) > 0


@dataclass(frozen=True)
class Rivals:
    """One policy against its baseline."""

    success: Contrast
    clean: Contrast

    @property
    def leading(self) -> Contrast:
        return self.clean if self.clean.is_known else self.success


def _urgency(rivals: Rivals) -> tuple[bool, bool, float]:
    """Those that are shown to be worse come first, then those that are shown to be better."""
    leading = rivals.leading
    is_worse = leading.is_shown and not leading.is_better
    return is_worse, leading.is_shown, abs(leading.these_tasks.estimate or 0)


def rivals_in(results: Results[HazardsSettings]) -> list[Rivals]:
    answers = answers_by_key(results)
    contrasts = {}
    for row in results.read(COMPARISONS).iter_rows(named=True):
        key = (row["policy"], row["baseline"], QUANTITIES[row["outcome"]])
        contrasts[row["policy"], row["baseline"], row["outcome"]] = Contrast(
            **row, these_tasks=answers[*key, THESE_TASKS], new_tasks=answers[*key, NEW_TASKS]
        )
    rivals = [
        Rivals(contrasts[policy, baseline, "success"], clean)
        for (policy, baseline, outcome), clean in contrasts.items()
        if outcome == CLEAN
    ]
    return sorted(rivals, key=_urgency, reverse=True)


def _decimals(answer: Answer) -> int:
    low, high = answer.interval or (0, 1)
    return max(0, decimals_for(100 * low, 100 * high))


def _signed(difference: float, answer: Answer) -> str:
    text = to_decimals(100 * difference, _decimals(answer))
    return f"+{text}" if difference > 0 else text


def _size(difference: float, answer: Answer) -> str:
    return _signed(abs(difference), answer).removeprefix("+")


def _sizes(answer: Answer) -> str:
    return " to ".join(_size(end, answer) for end in sorted(answer.interval or (), key=abs))


def _span(answer: Answer) -> str:
    return " to ".join(_signed(end, answer) for end in answer.interval or ())


def _levels(contrast: Contrast) -> str:
    decimals = _decimals(contrast.these_tasks)
    own, baseline = (percent(rate, decimals) for rate in (contrast.rate, contrast.baseline_rate))
    does = "succeeds cleanly" if contrast.outcome == CLEAN else "succeeds"
    return f"{does} {own} of the time against {baseline}"


def _difference(contrast: Contrast) -> str:
    answer = contrast.these_tasks
    estimate = answer.estimate or 0.0
    interval = f"{level_percent(answer.level)} interval"
    if not contrast.is_shown:
        return f"a difference of {_signed(estimate, answer)} points ({interval} {_span(answer)})"
    more = "more" if contrast.is_better else "less"
    return f"{_size(estimate, answer)} points {more} ({interval} {_sizes(answer)})"


def _verdict(contrast: Contrast) -> str:
    policy, baseline = contrast.policy, contrast.baseline
    answer = contrast.these_tasks
    if not contrast.is_known:
        return f"There is no answer for {policy} against {baseline}. {answer.reason}"
    tasks = "this task" if contrast.tasks == 1 else f"these {contrast.tasks:,} tasks"
    if not answer.is_usable:
        return f"On {tasks}, {policy} {_levels(contrast)} for {baseline}. {answer.reason}"
    if contrast.is_shown:
        verdict = f"{policy} is {'better' if contrast.is_better else 'worse'} than {baseline}"
        return f"{verdict} on {tasks}: it {_levels(contrast)}, {_difference(contrast)}."
    allowing = ", once all the policies are allowed for" if answer.excludes(0) else ""
    return (
        f"No difference is shown between {policy} and {baseline} on {tasks}{allowing}: {policy} "
        f"{_levels(contrast)}, {_difference(contrast)}."
    )


def _carry_over(contrast: Contrast) -> str:
    answer = contrast.new_tasks
    if not answer.is_usable:
        return "One task can't show whether that carries over to others."
    if answer.interval == contrast.these_tasks.interval:
        return "The same interval holds on similar tasks."
    if not contrast.is_shown:
        return f"On similar tasks the difference could be {_span(answer)} points."
    if answer.excludes(0):
        change = "an improvement" if contrast.is_better else "a drop"
        return f"Similar tasks should show {change} too, of {_sizes(answer)} points."
    could_be = f"where it could be {_span(answer)} points"
    return f"That is not shown to carry over to similar tasks, {could_be}."


def _caveats(rivals: Rivals) -> Iterator[str]:
    leading = rivals.leading
    if leading.unpaired:
        planned = count(leading.pairs + leading.unpaired, "task and seed", "tasks and seeds")
        yield f"That rests on the {leading.pairs:,} of {planned} that give a pair."
    if not rivals.clean.is_known:
        yield f"Clean successes can't be compared. {rivals.clean.these_tasks.reason}"
    elif rivals.success.these_tasks.is_usable:
        success = rivals.success
        is_opposed = success.is_shown and not (
            leading.is_shown and success.is_better == leading.is_better
        )
        aside = "But hazards aside" if is_opposed else "Hazards aside"
        yield f"{aside}, it {_levels(success)}, {_difference(success)}."


def comparison_lines(rivals: Rivals) -> list[str]:
    """The verdict, and then what limits it."""
    leading = rivals.leading
    if not leading.these_tasks.is_usable:
        return [_verdict(leading)]
    return [_verdict(leading), " ".join([_carry_over(leading), *_caveats(rivals)])]


def _forest_row(contrast: Contrast, answer: Answer) -> ForestRow:
    label, colour = OUTCOMES[contrast.outcome]
    names = f"{shorten(contrast.policy, 24)} − {shorten(contrast.baseline, 24)}"
    return ForestRow(f"{names}\n{label}", [as_mark(answer, colour)])


def _comparison_plot(contrasts: Sequence[Contrast]) -> Block:
    on_these = [_forest_row(each, each.these_tasks) for each in contrasts]
    panels = [ForestPanel("Difference on these tasks (points)", on_these)]
    if any(each.new_tasks.is_usable for each in contrasts):
        on_new = [_forest_row(each, each.new_tasks) for each in contrasts]
        panels.append(ForestPanel("Difference on similar tasks (points)", on_new))
    level = level_percent(contrasts[0].these_tasks.level)
    caption = (
        "Right of the line, the policy does better than its baseline. A clean success is one "
        f"without a hazard. The lines are {level} intervals."
    )
    return forest("comparisons", caption, panels)


def _comparison_grid(contrasts: Sequence[Contrast]) -> Grid:
    header = ["Policy", "Baseline", "Outcome", "Pairs", "Count", "Against", "Gained", "Lost"]
    header += ["Difference", "These tasks", "Similar tasks"]
    rows: list[list[Cell]] = [
        [
            *(each.policy, each.baseline, each.outcome, each.pairs),
            *(each.counted, each.baseline_counted, each.gained, each.lost),
            points(each.these_tasks.estimate),
            *(span(a.low, a.high, points) for a in (each.these_tasks, each.new_tasks)),
        ]
        for each in contrasts
    ]
    caption = (
        "A pair is the two policies' episodes on one task and seed. It is gained if only the "
        "policy had the outcome, and lost if only the baseline did. Differences are in points, and "
        "tasks weigh equally."
    )
    return Grid(header, rows, caption, all_rows_in="hazard_comparisons")


def comparison_blocks(rivals: Sequence[Rivals]) -> list[Block]:
    contrasts = [contrast for each in rivals for contrast in (each.clean, each.success)]
    known = [contrast for contrast in contrasts if contrast.is_known]
    plots = [_comparison_plot(known[:_MOST_DRAWN])] if known else []
    return [*plots, _comparison_grid(contrasts)] if contrasts else []
