"""What changed and when, in a manager's words."""

import json
from collections.abc import Iterator, Sequence

from evalplatform.reports.numerals import between, reworded
from evalplatform.reports.wording import (
    capitalised,
    count,
    decimals_for,
    level_percent,
    listing,
    to_decimals,
)
from evalplatform.stats.change_points import LEAST_RUNS
from evalplatform.trends.curves import Curve, Row

_MOST_SERIES = 3
_MOST_CHANGES = 3
_MOST_NAMED = 5


def size(curve: Curve, change: Row) -> tuple[str, str]:
    """`4.5 points`, and its interval `2.1 to 6.9`."""
    sign = 1 if change["difference"] > 0 else -1
    factor, unit = (100, " points") if curve.telling.in_points else (1, "")
    sizes = [change[name] for name in ("difference", "low", "high")]
    if curve.is_logarithmic:
        factor, unit = 100, "%"
        ratios = (change["after"] / change["before"], change["ratio_low"], change["ratio_high"])
        sizes = [ratio - 1 for ratio in ratios]
    value, *ends = (sign * factor * each for each in sizes)
    low, high = sorted(ends)
    decimals = min(decimals_for(low, high), decimals_for(0, value) + 2)
    printed = [to_decimals(each, decimals) for each in (value, low, high)]
    amount, *bounds = (reworded(text, text, unit.strip()) for text in printed)
    return reworded(amount + unit, amount), between(*bounds)


def _change(curve: Curve, change: Row, level: float) -> str:
    telling = curve.telling
    is_rise = (change["difference"] > 0) != telling.is_flipped
    way = {True: "got worse", False: "got better", None: "changed"}[change["is_worse"]]
    when = f"at {curve.run(change['first_run'])}"
    if change["shape"] == "drift":
        when = f"in a slow drift {curve.span(change['first_run'], change['last_run'])}"
    amount, interval = size(curve, change)
    levels = f"from {telling.level(change['before'])} to {telling.level(change['after'])}"
    return (
        f"{way} {when}: the {telling.noun} {'rose' if is_rise else 'fell'} {levels}, by {amount} "
        f"({level_percent(level)} interval {interval})."
    )


def _doubts(curve: Curve, change: Row) -> Iterator[str]:
    if change["shape"] == "drift":
        yield "A single step fits about as well." * change["is_shape_unclear"]
        return
    if change["earliest_run"] != change["latest_run"]:
        span = curve.span(change["earliest_run"], change["latest_run"])
        yield f"It may have begun at any run {span}."
    yield "It may also have come gradually." * change["is_shape_unclear"]


def _tasks(change: Row) -> str:
    if change["moved_tasks"] is None:
        return ""
    if moved := json.loads(change["moved_tasks"]):
        return f"{capitalised(count(len(moved), 'task'))} moved: {listing(moved, _MOST_NAMED)}."
    furthest = json.loads(change["furthest_tasks"])[:_MOST_NAMED]
    return f"No one task is shown to have moved; {listing(furthest)} moved most." * bool(furthest)


def _limits(curve: Curve) -> Iterator[str]:
    odd = curve.points.filter("is_odd").select("run", "paired_value").rows()
    named = [f"{curve.run(run)} ({curve.telling.level(value)})" for run, value in reversed(odd)]
    if curve.ends_oddly(curve.points["run"][-1]):
        yield f"The last run, {named.pop(0)}, stands apart. It is too soon to say if that lasts."
    if named:
        verb = "stands" if len(named) == 1 else "stand"
        yield f"{listing(named, 3)} {verb} apart from the other runs, without a lasting change."
    if cut_off := curve.facts["cut_off"]:
        yield f"A change at {listing(cut_off, 3)} can't be seen: no earlier run has its tasks."


def _steady(curve: Curve) -> str:
    runs = curve.points["run"]
    if len(runs) < LEAST_RUNS:
        return f"it takes {LEAST_RUNS} runs to show a lasting change, and there are {len(runs)}."
    level = curve.telling.level(curve.points["fitted"][0])
    return (
        f"no lasting change is shown over {len(runs):,} runs, {curve.span(runs[0], runs[-1])}: the "
        f"{curve.telling.noun} stays near {level}."
    )


def _of_curve(curve: Curve, level: float, most_changes: int) -> Iterator[str]:
    label = curve.telling.label
    if not curve.changes:
        yield f"{label}: {_steady(curve)}" if label else capitalised(_steady(curve))
    latest_first = curve.changes[::-1]
    leading = next((each for each in latest_first if each["is_worse"]), None)
    shown = sorted(latest_first, key=lambda change: change is not leading)[:most_changes]
    for change in shown:
        yield f"{label or 'It'} {_change(curve, change, level)}"
        yield " ".join(filter(None, [*_doubts(curve, change), _tasks(change)]))
    if most_changes > 1 and (more := len(curve.changes) - len(shown)):
        yield f"The table trend_changes has {count(more, 'more change')}."
    yield " ".join(_limits(curve))


def _overview(curves: Sequence[Curve], runs: Sequence[str], noun: str) -> str:
    changed = [curve for curve in curves if curve.changes]
    worse = sum(any(change["is_worse"] for change in curve.changes) for curve in changed)
    for_the_worse = f"{worse:,} got worse at some point" if worse else "none is shown to be worse"
    span = f"Over {count(len(runs), 'run')}, {curves[0].span(runs[0], runs[-1])}"
    if len(runs) < LEAST_RUNS:
        return f"It takes {LEAST_RUNS} runs to show a lasting change, and there are {len(runs)}."
    short = sum(curve.points.height < LEAST_RUNS for curve in curves)
    unjudged = f" {short:,} {'is' if short == 1 else 'are'} in too few runs to tell." * bool(short)
    if not changed:
        return f"{span}, no lasting change is shown in any of {count(len(curves), noun)}.{unjudged}"
    return (
        f"{span}, {len(changed):,} of {count(len(curves), noun)} had a lasting change, and "
        f"{for_the_worse}.{unjudged}"
    )


def headline_lines(
    curves: Sequence[Curve], runs: Sequence[str], level: float, noun: str
) -> list[str]:
    """`curves` have those of most concern first, and `noun` says what each is of."""
    if not curves:
        return ["No run has a value."]
    if len(curves) <= _MOST_SERIES:
        lines = [line for curve in curves for line in _of_curve(curve, level, _MOST_CHANGES)]
        return list(filter(None, lines))
    changed = [curve for curve in curves if curve.changes]
    lines = [_overview(curves, runs, noun)]
    lines += [line for curve in changed[:_MOST_SERIES] for line in _of_curve(curve, level, 1)]
    lines += ["The table trend_changes has the rest."] * (len(changed) > _MOST_SERIES)
    if odd := [curve.telling.label for curve in curves if curve.ends_oddly(runs[-1])]:
        lines.append(
            f"The newest run stands apart in {listing(odd, _MOST_NAMED)}, which may not last."
        )
    return list(filter(None, lines))
