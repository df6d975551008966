"""A policy against its baseline, in sentences that claim what its answers allow."""

from evalplatform.claims.answers import Answer
from evalplatform.hazards.analysis.success import CLEAN
from evalplatform.hazards.report.caveats import on_gaps
from evalplatform.hazards.report.contrasts import Contrast, Rivals
from evalplatform.reports.wording import decimals_for, level_percent, percent, to_decimals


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


def _hazards_aside(rivals: Rivals) -> str:
    success, clean = rivals.success, rivals.clean
    is_in_line = clean.is_shown and success.is_better == clean.is_better
    aside = "But hazards aside" if success.is_shown and not is_in_line else "Hazards aside"
    return f"{aside}, it {_levels(success)}, {_difference(success)}."


def comparison_lines(rivals: Rivals, *, has_hazards: bool) -> list[str]:
    """The verdict, its gaps if it has any, and whether it carries over."""
    leading = rivals.leading
    verdict = _verdict(leading)
    if not leading.these_tasks.is_usable:
        return [verdict]
    gaps = " ".join(on_gaps(leading))
    if rivals.clean.is_known:
        return [verdict, gaps, f"{_carry_over(leading)} {_hazards_aside(rivals)}"]
    unknown = f"Clean successes can't be compared. {rivals.clean.these_tasks.reason}"
    # Where there are hazards, a verdict on plain success must not pass for one on clean success.
    if has_hazards:
        return [unknown, verdict, gaps, _carry_over(leading)]
    return [verdict, gaps, f"{_carry_over(leading)} {unknown}"]
