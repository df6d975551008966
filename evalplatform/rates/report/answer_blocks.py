"""The answers on the page: their picture and table, the tasks that moved, and planning."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from evalplatform.claims.answers import Answer
from evalplatform.claims.scopes import NEW_TASKS, SCOPE_WORDS, THESE_TASKS, Scope
from evalplatform.rates.analysis.formatting import alike, plain, shown_factor, size
from evalplatform.rates.analysis.planning import POWER
from evalplatform.rates.analysis.scales import MeasureScale
from evalplatform.rates.answer_tables import RATE_PLANNING
from evalplatform.rates.report.panels import Panel, Result
from evalplatform.rates.report.sentences import successes
from evalplatform.rates.settings import UNGROUPED
from evalplatform.reports.blocks import Badge, Block, Cell, Grid, Paragraph, Plot, Tone
from evalplatform.reports.figures import BLUE, ORANGE
from evalplatform.reports.forest import ForestPanel, ForestRow, Mark, forest
from evalplatform.reports.labels import short_names
from evalplatform.reports.numerals import between, out_of, reworded
from evalplatform.reports.saved_tables import MOST_CSV_ROWS
from evalplatform.reports.wording import capitalised, number, p_value, percent, shorten

_MOST_FOREST_ROWS, _MOST_FOREST_PANELS, _MOST_ROWS = 30, 4, 120
_COLOURS: dict[Scope, str] = {THESE_TASKS: BLUE, NEW_TASKS: ORANGE}
QUESTIONS: dict[Scope, str] = {THESE_TASKS: "these tasks", NEW_TASKS: "similar tasks"}
_TONES: dict[str, Tone] = {"supported": "good", "conditional": "neutral", "contradicted": "bad"}


def _with_slices(panel: Panel, wholes: Sequence[Result]) -> list[Result]:
    return [each for whole in wholes for each in (whole, *panel.slices_of(whole))]


def _told(answer: Answer, scale: MeasureScale, *, safe: bool = False) -> list[float | None]:
    """The estimate and its bounds as the headline gives them: as a success rate, or a score."""
    bounds = [answer.safe_low, answer.safe_high] if safe else [answer.low, answer.high]
    values = [answer.estimate, *(bounds[::-1] if scale.is_told_as_success else bounds)]
    contrast = answer.versus is not None
    return [None if value is None else scale.told(value, contrast=contrast) for value in values]


def _mark(answer: Answer, scale: MeasureScale, colour: str) -> Mark:
    factor = shown_factor(scale)
    estimate, low, high = (value and value * factor for value in _told(answer, scale))
    return Mark(estimate, low, high, colour, dotted=not answer.is_usable)


def _forest_panel(panel: Panel, scopes: Sequence[Scope]) -> ForestPanel:
    shown, rows = _with_slices(panel, panel.leading)[:_MOST_FOREST_ROWS], []
    names = short_names((arm for each in shown for arm in each.basis.names), 26)
    slices = short_names(filter(None, (each.basis.slice for each in shown)), 40)
    for each in shown:
        label = (
            " − ".join(names[arm] for arm in each.basis.names if arm != UNGROUPED) or "all tasks"
        )
        marks = [_mark(each.answers[scope], panel.scale, _COLOURS[scope]) for scope in scopes]
        rows.append(ForestRow(slices.get(each.basis.slice or "", label), marks))
    scale, contrast = panel.scale, shown[0].basis.is_contrast
    axis = f"difference in {scale.told_noun}" if contrast else scale.told_noun
    if scale.in_points:
        axis += " (points)" if contrast else " (%)"
    if contrast:
        is_right_better = scale.higher_is_better or scale.is_told_as_success
        axis += f";\n{'right' if is_right_better else 'left'} is better"
    axis = f"{shorten(panel.label, 30)}: {axis}" if panel.label else capitalised(axis)
    return ForestPanel(axis, rows, 0.0 if contrast else None)


def answers_plot(name: str, panels: Sequence[Panel]) -> Plot:
    shown = panels[:_MOST_FOREST_PANELS]
    answered = {
        s for p in shown for c in p.leading for s, a in c.answers.items() if a.low is not None
    }
    scopes = [scope for scope in QUESTIONS if scope in answered or scope == THESE_TASKS]
    caption = "Estimates with their intervals."
    answers = (each.answers[s] for panel in shown for each in panel.results for s in scopes)
    if any(answer.low is None for answer in answers):
        caption += " A hollow point has none."
    if any(each.basis.slice for panel in shown for each in panel.results):
        caption += " The slices' intervals are widened so that they all hold together."
    if len(panels) > len(shown) or any(
        len(_with_slices(p, p.leading)) > _MOST_FOREST_ROWS for p in shown
    ):
        caption += " More are in the tables."
    legend = {f"on {QUESTIONS[scope]}": _COLOURS[scope] for scope in scopes}
    return forest(name, caption, [_forest_panel(panel, scopes) for panel in shown], legend)


def _answer_row(result: Result, panel: Panel) -> list[Cell]:
    basis = result.basis
    scale = panel.scale

    def numerals(scope: Scope, *, safe: bool = False) -> list[str]:
        estimate, low, high = _told(result.answers[scope], scale, safe=safe)
        return alike(estimate, low, high, scale, contrast=basis.is_contrast)

    def interval(scope: Scope, *, safe: bool = False) -> str | None:
        is_given = result.answers[scope].low is not None
        return between(*numerals(scope, safe=safe)[1:]) if is_given else None

    worst_case = scale.told_interval(basis.worst_case, contrast=basis.is_contrast)
    ends = (plain(end, scale, contrast=basis.is_contrast) for end in worst_case)
    standing = result.answers[panel.scope].standing
    return [
        f"{result.name}, in {basis.slice}" if basis.slice else result.name,
        out_of(basis.shared_tasks, basis.tasks),
        numerals(THESE_TASKS)[0],
        interval(THESE_TASKS),
        interval(NEW_TASKS),
        None if scale.is_open_ended else interval(panel.scope, safe=True),
        None if basis.is_complete else between(*ends),
        Badge(standing, _TONES.get(standing, "warning")),
    ]


def answer_grid(panel: Panel, wholes: Sequence[Result], caption: str, *, folded: bool) -> Grid:
    results = _with_slices(panel, wholes)
    rows = [_answer_row(result, panel) for result in results[:_MOST_ROWS]]
    intervals = ["On these tasks", "On similar tasks", "Safe bound", "Worst case"]
    name = "Arms" if any(result.basis.is_contrast for result in wholes) else "Arm"
    header = [name, "Tasks", "Estimate", *intervals, "Standing"]
    return Grid(header, rows, caption, _MOST_ROWS, "answers", len(results), folded)


def change_grid(panel: Panel, contrast: Result) -> list[Block]:
    changes = panel.changes(contrast)
    shown = changes.head(MOST_CSV_ROWS)
    header = ["Task", "Change", f"Difference in {panel.scale.told_noun}"]
    rows: list[list[Cell]] = [
        [
            task,
            "worse" if worse else "better",
            plain(panel.scale.told(difference, contrast=True), panel.scale, contrast=True),
        ]
        for task, worse, difference in shown.select("task", "worse", "difference").rows()
    ]
    if not panel.scale.is_score:
        shares = successes(panel, contrast, shown["task"].to_list())
        header += ["Successes", "Holm's p"]
        for row, (task, p) in zip(rows, shown.select("task", "p_adjusted").rows(), strict=True):
            row += [shares[task], p_value(p)]
    caption = f"Tasks that differ, from {contrast.basis.names[1]} to {contrast.basis.names[0]}"
    return (
        [Grid(header, rows, caption, 60, "rate_task_changes", changes.height, True)] if rows else []
    )


def _advice(row: dict[str, Any], scale: MeasureScale) -> str:
    now, tasks, episodes = (row[f"half_width{n}"] for n in ("", "_twice_tasks", "_twice_episodes"))
    text = f"The interval reaches {size(now, scale)} either way. "
    if tasks is None and episodes is None:
        return f"{text}What more episodes would do can't be told without repeats."
    if tasks is None:
        return f"{text}Twice the episodes would make that {size(episodes, scale)}."
    text += f"Twice the tasks would make that {size(tasks, scale)}"
    if episodes is None:
        return f"{text}. What more episodes would do can't be told without repeats."
    helps = (
        "help about as much"
        if now - episodes > 0.75 * (now - tasks)
        else "help less than more tasks"
    )
    return f"{text}, and twice the episodes {size(episodes, scale)}: more episodes {helps}."


def _width(value: float | None, scale: MeasureScale) -> str:
    printed = number(value and value * shown_factor(scale), 2)
    return reworded(printed, printed, "points" if scale.in_points else "")


def planning_blocks(panel: Panel) -> list[Block]:
    plans = panel.rows(RATE_PLANNING).collect()
    own = plans.filter(scope=panel.scope).sort("half_width", maintain_order=True)
    if own.is_empty():
        return []
    typical = own.row(own.height // 2, named=True)
    what = "difference between two arms" if typical["baseline"] else "distance from a fixed value"
    text = f"With this few tasks or episodes, no {what} would usually be shown. "
    if typical["detectable"] is not None:
        text = (
            f"The smallest {what} that this benchmark shows {percent(POWER, 0)} of the time, on "
            f"{QUESTIONS[panel.scope]}, is {size(typical['detectable'], panel.scale)}. "
        )
    if own.height > 1:
        text += "That is for a typical comparison, taken alone. "
    widths = ("detectable", "half_width", "half_width_twice_tasks", "half_width_twice_episodes")
    rows: list[list[Cell]] = [
        [
            " − ".join(filter(None, [row["arm"], row["baseline"]])),
            SCOPE_WORDS[row["scope"]],
            *(_width(row[name], panel.scale) for name in widths),
        ]
        for row in plans.head(_MOST_ROWS).iter_rows(named=True)
    ]
    header = ["Arms", "Question", "Detectable", "Half-width"]
    header += ["With twice the tasks", "With twice the episodes"]
    caption = "What more data would do" + (", in points" if panel.scale.in_points else "")
    grid = Grid(header, rows, caption, _MOST_ROWS, "rate_planning", plans.height, True)
    return [Paragraph(text + _advice(typical, panel.scale)), grid]


def reconciliation_blocks(reconciliation: pl.DataFrame) -> list[Block]:
    if reconciliation.is_empty():
        return []
    badges = {
        True: Badge("agrees", "good"),
        False: Badge("differs", "warning"),
        None: Badge("not computed", "neutral"),
    }
    ordered = reconciliation.sort(pl.col("agrees").fill_null(True), maintain_order=True)
    rows: list[list[Cell]] = [
        [
            r["source_file"],
            f"{r['measure']}: {r['metric']}",
            number(r["reported"]),
            number(r["computed"]),
            badges[r["agrees"]],
            r["reason"],
        ]
        for r in ordered.head(_MOST_ROWS).iter_rows(named=True)
    ]
    agreeing, compared = reconciliation["agrees"].sum(), reconciliation["agrees"].count()
    caption = f"{agreeing:,} of {compared:,} figures in the logs agree with the study's"
    header = ["Log", "Figure", "Reported", "Computed", "Result", "Why"]
    return [
        Grid(
            header,
            rows,
            caption,
            _MOST_ROWS,
            "rate_reconciliation",
            ordered.height,
            agreeing == compared,
        )
    ]
