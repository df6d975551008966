"""The tables of a rates report."""

from collections.abc import Sequence

import polars as pl

from evalplatform.rates.analysis import methods
from evalplatform.rates.analysis.bootstrap_results import BootstrapResult, Row
from evalplatform.rates.settings import EPISODE_WEIGHTED, TASK_WEIGHTED, TASK_WEIGHTED_COMPLETE
from evalplatform.reports.blocks import Badge, Cell, Grid
from evalplatform.reports.numerals import numeral
from evalplatform.reports.wording import number, percent, points, shorten, span

_ESTIMANDS = {
    TASK_WEIGHTED: "by task",
    EPISODE_WEIGHTED: "by episode",
    TASK_WEIGHTED_COMPLETE: "by complete task (sensitivity)",
}
_STATUSES = {
    methods.DEGENERATE: "degenerate",
    methods.MISSING_DRAWS: "undefined draws",
    methods.ONE_TASK: "one task",
    methods.NO_ESTIMATE: "no estimate",
    methods.NO_BCA: "BCa undefined",
}
_COUNTS = ("total", "failure", "success", "unresolved")


def _count_cells(row: Row) -> list[Cell]:
    worst = span(row["worst_case_low"], row["worst_case_high"], percent)
    return [*(row[name] for name in _COUNTS), percent(row["rate"]), worst]


_COUNT_HEADER = ["Episodes", "Failed", "Succeeded", "Unresolved", "Failure rate", "Worst case"]


def arm_grid(arms: pl.DataFrame) -> Grid:
    rows = [[row["arm"], *_count_cells(row)] for row in arms.iter_rows(named=True)]
    caption = (
        "This worst case counts every unresolved episode as a success, then as a failure. Tasks "
        "that an arm never ran are not in this table."
    )
    return Grid(["Arm", *_COUNT_HEADER], rows, caption, all_rows_in="rate_arms")


def task_grid(tasks: pl.DataFrame, caption: str, *, folded: bool) -> Grid:
    rows = [[r["task"], r["arm"], *_count_cells(r)] for r in tasks.head(200).iter_rows(named=True)]
    header = ["Task", "Arm", *_COUNT_HEADER]
    return Grid(header, rows, caption, 200 if folded else 30, "rate_tasks", tasks.height, folded)


def score_grid(scores: pl.DataFrame) -> Grid:
    rows: list[list[Cell]] = [
        [row["task"], row["arm"], row["resolved"], row["planned"], number(row["score"])]
        for row in scores.sort(pl.col("score").is_not_null(), maintain_order=True)
        .head(200)
        .iter_rows(named=True)
    ]
    header = ["Task", "Arm", "Resolved episodes", "Planned", "Score"]
    caption = "Scores per task, those without one first"
    return Grid(header, rows, caption, 200, "rate_task_scores", scores.height, True)


def _reading(bootstrap: BootstrapResult, row: Row) -> Badge:
    if row["status"] != methods.COMPUTED:
        return Badge(_STATUSES[row["status"]], "warning")
    if bootstrap.is_trusted(row["method"]):
        return Badge("covered", "good")
    return Badge("not simulated" if row["worst_coverage"] is None else "fell short", "neutral")


def interval_grid(
    bootstraps: Sequence[BootstrapResult], caption: str, *, folded: bool = False
) -> Grid:
    sampled = any(bootstrap.lead["mode"] == "monte-carlo" for bootstrap in bootstraps)
    rows: list[list[Cell]] = []
    for bootstrap in bootstraps:
        for method, row in bootstrap.methods.items():
            write = percent if row["baseline"] is None else points
            errors = [row["low_mc_error"], row["high_mc_error"]]
            error = None if None in errors else number(100 * max(errors), 2)
            rows.append(
                [
                    bootstrap.name,
                    _ESTIMANDS[row["estimand"]],
                    write(row["estimate"]),
                    method,
                    span(row["low"], row["high"], write),
                    *([error] if sampled else []),
                    percent(row["worst_coverage"]),
                    _reading(bootstrap, row),
                ]
            )
    header = ["Arms", "Weighted", "Estimate", "Method", "Interval"]
    header += ["Monte Carlo error (points)"] if sampled else []
    header += ["Coverage", "Reading"]
    return Grid(header, rows, caption, 120, "rate_intervals", folded=folded)


def exact_grid(bootstraps: Sequence[BootstrapResult]) -> Grid:
    def exact(row: Row, name: str) -> str | None:
        return shorten(row[f"{name}_exact"], 40) if row[f"{name}_exact"] else None

    def decimal(value: float | None) -> str:
        return number(None) if value is None else numeral(f"{value:.4f}".replace("-", "−"), value)

    rows = [
        [
            bootstrap.name,
            _ESTIMANDS[bootstrap.lead["estimand"]],
            decimal(bootstrap.lead["estimate"]),
            span(bootstrap.lead["low"], bootstrap.lead["high"], decimal),
            *(exact(bootstrap.lead, name) for name in ("estimate", "low", "high")),
        ]
        for bootstrap in bootstraps
    ]
    header = [
        "Arms",
        "Weighted",
        "Estimate",
        "Interval",
        "Exact estimate",
        "Exact low",
        "Exact high",
    ]
    caption = "Estimates and percentile intervals as shares and exact fractions"
    return Grid(header, rows, caption, 120, "rate_intervals", folded=True)


def coverage_grid(coverage: pl.DataFrame) -> Grid:
    rows = [
        [
            row["arm"] if row["baseline"] is None else f"{row['arm']} − {row['baseline']}",
            _ESTIMANDS[row["estimand"]],
            row["method"],
            row["scenario"],
            percent(row["coverage"]),
            span(row["wilson_low"], row["wilson_high"], percent),
            None if row["mean_width"] is None else number(100 * row["mean_width"], 3),
        ]
        for row in coverage.head(120).iter_rows(named=True)
    ]
    header = [
        "Arms",
        "Weighted",
        "Method",
        "Scenario",
        "Coverage",
        "95% Wilson",
        "Mean width (points)",
    ]
    caption = (
        "Coverage by scenario. In fitted, task rates vary as observed; in breaks, a tenth of the "
        "tasks also always fail in the arm that is compared"
    )
    return Grid(header, rows, caption, 120, "rate_coverage", coverage.height, True)
