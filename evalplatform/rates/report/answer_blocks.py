"""The answers on the page: their picture and table, the tasks that moved, and planning."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from evalplatform.claims.answers import Answer
from evalplatform.rates.analysis.claims import SCOPES
from evalplatform.rates.analysis.numerals import plain, shown_factor, size
from evalplatform.rates.analysis.planning import POWER
from evalplatform.rates.analysis.scales import Scale
from evalplatform.rates.answer_tables import RATE_PLANNING
from evalplatform.rates.report.sentences import QUESTIONS, numerals, successes
from evalplatform.rates.report.summary import Comparison, Panel
from evalplatform.rates.settings import NEW_TASKS, UNGROUPED, Scope
from evalplatform.reports.blocks import Badge, Block, Cell, Grid, Paragraph, Plot, Tone
from evalplatform.reports.figures import BLUE, ORANGE
from evalplatform.reports.forest import ForestPanel, ForestRow, Mark, forest
from evalplatform.reports.labels import short_names
from evalplatform.reports.wording import number, p_value, percent, shorten

_MOST_FOREST_ROWS, _MOST_FOREST_PANELS, _MOST_ROWS = 30, 4, 120
_COLOURS: dict[Scope, str] = dict(zip(SCOPES, (BLUE, ORANGE), strict=True))
_TONES: dict[str, Tone] = {"supported": "good", "conditional": "neutral", "contradicted": "bad"}


def _with_slices(panel: Panel, wholes: Sequence[Comparison]) -> list[Comparison]:
    return [each for whole in wholes for each in (whole, *panel.slices_of(whole))]


def _mark(answer: Answer, scale: Scale, colour: str) -> Mark:
    factor = shown_factor(scale)
    estimate, low, high = (v and v * factor for v in (answer.estimate, answer.low, answer.high))
    return Mark(estimate, low, high, colour, dotted=not answer.is_usable)


def _forest_panel(panel: Panel, scopes: Sequence[Scope]) -> ForestPanel:
    shown, rows = _with_slices(panel, panel.leading)[:_MOST_FOREST_ROWS], []
    names = short_names((arm for each in shown for arm in each.arms), 26)
    slices = short_names(filter(None, (each.basis["slice"] for each in shown)), 40)
    for each in shown:
        label = " − ".join(names[arm] for arm in each.arms if arm != UNGROUPED) or "all tasks"
        marks = [_mark(each.answers[scope], panel.scale, _COLOURS[scope]) for scope in scopes]
        rows.append(ForestRow(slices.get(each.basis["slice"], label), marks))
    scale, contrast = panel.scale, shown[0].is_contrast
    axis = f"difference in {scale.noun}" if contrast else scale.noun
    if scale.in_points:
        axis += " (points)" if contrast else " (%)"
    if contrast:
        axis += f"; {'right' if scale.higher_is_better else 'left'} is better"
    axis = f"{shorten(panel.label, 30)}: {axis}" if panel.label else axis[0].upper() + axis[1:]
    return ForestPanel(axis, rows, 0.0 if contrast else None)


def answers_plot(name: str, panels: Sequence[Panel]) -> Plot:
    shown = panels[:_MOST_FOREST_PANELS]
    answered = {
        s for p in shown for c in p.leading for s, a in c.answers.items() if a.low is not None
    }
    scopes = [scope for scope in SCOPES if scope in answered or scope == shown[0].scope]
    caption = "Estimates with their intervals; a hollow point has none."
    if any(each.basis["slice"] for panel in shown for each in panel.comparisons):
        caption += " The slices' intervals are widened so that they all hold together."
    if len(panels) > len(shown) or any(
        len(_with_slices(p, p.leading)) > _MOST_FOREST_ROWS for p in shown
    ):
        caption += " More are in the tables."
    legend = {f"for {QUESTIONS[scope]}": _COLOURS[scope] for scope in scopes}
    return forest(name, caption, [_forest_panel(panel, scopes) for panel in shown], legend)


def answer_grid(panel: Panel, wholes: Sequence[Comparison], caption: str, *, folded: bool) -> Grid:
    comparisons, rows = _with_slices(panel, wholes), list[list[Cell]]()
    for each in comparisons[:_MOST_ROWS]:
        basis = each.basis
        worst = (
            plain(basis[f"worst_case_{end}"], panel.scale, contrast=each.is_contrast)
            for end in ("low", "high")
        )
        is_whole = not basis["arm_unresolved"] and not basis["baseline_unresolved"]
        own = each.answers[panel.scope]
        rows.append(
            [
                f"… in {basis['slice']}" if basis["slice"] else each.name,
                f"{basis['shared_tasks']:,} of {basis['tasks']:,}",
                numerals(own, panel.scale)[0],
                *(
                    None if a.low is None else "{1} to {2}".format(*numerals(a, panel.scale))
                    for a in each.answers.values()
                ),
                None if is_whole else " to ".join(worst),
                Badge(own.standing, _TONES.get(own.standing, "warning")),
            ]
        )
    header = ["", "Tasks", "Estimate", "For new tasks", "For these tasks", "Worst case", "Standing"]
    return Grid(header, rows, caption, _MOST_ROWS, "answers", len(comparisons), folded)


def change_grid(panel: Panel, contrast: Comparison) -> list[Block]:
    changes = panel.changes(contrast)
    shown = changes.head(60)
    header = ["Task", "Change", f"Difference in {panel.scale.noun}"]
    rows: list[list[Cell]] = [
        [task, "worse" if worse else "better", plain(difference, panel.scale, contrast=True)]
        for task, worse, difference in shown.select("task", "worse", "difference").rows()
    ]
    if not panel.scale.is_score:
        shares = successes(panel, contrast, shown["task"].to_list())
        header += ["Successes", "Holm's p"]
        for row, (task, p) in zip(rows, shown.select("task", "p_adjusted").rows(), strict=True):
            row += [shares[task], p_value(p)]
    caption = f"Tasks that differ, from {contrast.arms[1]} to {contrast.arms[0]}"
    return (
        [Grid(header, rows, caption, 60, "rate_task_changes", changes.height, True)] if rows else []
    )


def _advice(row: dict[str, Any], scale: Scale) -> str:
    now, tasks, episodes = (row[f"half_width{n}"] for n in ("", "_twice_tasks", "_twice_episodes"))
    text = f"The interval reaches {size(now, scale)} either way. "
    if row["scope"] != NEW_TASKS:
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
            f"The smallest {what} that this benchmark shows {percent(POWER, 0)} of the time, for "
            f"{QUESTIONS[panel.scope]}, is {size(typical['detectable'], panel.scale)}. "
        )
    if own.height > 1:
        text += "That is for a typical comparison, taken alone. "
    widths = ("detectable", "half_width", "half_width_twice_tasks", "half_width_twice_episodes")
    rows: list[list[Cell]] = [
        [
            " − ".join(filter(None, [row["arm"], row["baseline"]])),
            row["scope"],
            *(number(row[name] and row[name] * shown_factor(panel.scale), 2) for name in widths),
        ]
        for row in plans.head(_MOST_ROWS).iter_rows(named=True)
    ]
    header = ["", "Scope", "Detectable", "Half-width", "Twice the tasks", "Twice the episodes"]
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
    header = ["Log", "Figure", "Reported", "Computed", "", "Why"]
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
