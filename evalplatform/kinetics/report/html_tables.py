"""The tables of a kinetics report."""

from collections.abc import Sequence

import polars as pl

from evalplatform.kinetics.analysis.models import SYMBOLS
from evalplatform.kinetics.report.numbers import interval_text
from evalplatform.kinetics.report.summary import Fit, Row, Summary
from evalplatform.reports.blocks import Badge, Cell, Grid
from evalplatform.reports.wording import number, p_value, percent, span

MOST_ROWS = 100
MOST_UNFOLDED_ROWS = 30
_STATUS = {
    "too-few-levels": Badge("too few levels", "bad"),
    "no-positive-rate": Badge("no positive rate", "bad"),
    "bound": Badge("Km undetermined", "bad"),
}
_REASON = {
    "zero-residual": Badge("no scatter", "warning"),
    "one-replicate": Badge("one replicate", "warning"),
}


def standing(fit: Fit, summary: Summary) -> Badge:
    if fit.against:
        return Badge("contradicted", "bad")
    if badge := _STATUS.get(fit.row["status"]) or _REASON.get(fit.row["interval_reason"]):
        return badge
    if fit.is_mean:
        return Badge(f"t, {fit.row['preparations']} replicates", "neutral")
    if not fit.is_determined:
        return Badge("poorly determined", "bad")
    if fit.name not in summary.supported:
        return Badge("not simulated", "neutral")
    if fit.answers[fit.half].standing == "supported":
        return Badge("held in simulation", "good")
    return Badge("not confirmed", "warning")


def replicate_grid(summary: Summary, fits: Sequence[Fit]) -> Grid:
    names, hidden = summary.settings.law.reported, {"low": None, "high": None}
    rows: list[list[Cell]] = [
        [
            fit.name,
            fit.row["n"],
            *(
                interval_text(fit.intervals[name] | (hidden if fit.against else {}))
                for name in names
            ),
        ]
        for fit in fits[:MOST_ROWS]
    ]
    header = ["Series", "Rates", *map(summary.heading, names)]
    caption = "Each replicate's own fit, with profile intervals at a nominal level"
    return Grid(header, rows, caption, MOST_ROWS, "mm_intervals", len(fits), folded=True)


def fit_grid(summary: Summary) -> Grid:
    rows: list[list[Cell]] = [
        [
            fit.name,
            fit.row["status"],
            fit.row["levels"],
            *(number(fit.row[name]) for name in ("rss", "threshold")),
            p_value(fit.row["lack_of_fit_p"]),
            "; ".join(
                f"{SYMBOLS[name]} {side}: {reason}"
                for name in summary.settings.law.reported
                for side in ("low", "high")
                if (reason := fit.intervals[name][f"{side}_reason"])
            )
            or None,
        ]
        for fit in summary.curves[:MOST_ROWS]
    ]
    header = ["Series", "Status", "Levels", "RSS", "Threshold", "Lack of fit, p", "Open sides"]
    total = len(summary.curves)
    return Grid(header, rows, "Details of each fit", MOST_ROWS, "mm_fits", total, folded=True)


def comparison_grid(summary: Summary) -> Grid:
    table = summary.ordered_comparisons
    rows: list[list[Cell]] = [
        [
            row["series"],
            SYMBOLS[row["parameter"]],
            "withdrawn"
            if row["interval_status"] == "withdrawn"
            else interval_text(row | {"estimate": row["ratio"]}),
            p_value(row["p"]),
            p_value(row["p_holm"]),
        ]
        for row in table.head(MOST_ROWS).iter_rows(named=True)
    ]
    header = ["Series", "Parameter", "Ratio, with its nominal interval", "p", "p, Holm"]
    folded = table.height > MOST_UNFOLDED_ROWS
    return Grid(header, rows, "Every ratio", MOST_ROWS, "mm_comparisons", table.height, folded)


def _verdict(row: Row) -> Badge:
    if row["level_supported"]:
        return Badge("holds", "good")
    return (
        Badge("too often open", "warning") if row["gate_passed"] else Badge("under the gate", "bad")
    )


def coverage_grid(coverage: pl.DataFrame) -> Grid:
    rows: list[list[Cell]] = [
        [
            row["design"],
            SYMBOLS[row["parameter"]],
            f"{row['covered']:,} of {row['with_estimate']:,}",
            percent(row["coverage"]),
            span(row["wilson_low"], row["wilson_high"], percent),
            percent(row["no_estimate_share"]),
            percent(row["unresolved_share"]),
            _verdict(row),
        ]
        for row in coverage.head(MOST_ROWS).iter_rows(named=True)
    ]
    header = ["Design", "Parameter", "Covered", "Coverage", "Wilson interval"]
    header += ["No estimate", "Open side", "Level"]
    caption = "Coverage of each design, in synthetic replicates"
    folded = coverage.height > MOST_UNFOLDED_ROWS
    return Grid(header, rows, caption, MOST_ROWS, "mm_coverage", coverage.height, folded)


def design_grid(summary: Summary) -> Grid:
    rows: list[list[Cell]] = [
        [
            design.name,
            len(design.substrate),
            ", ".join(f"{level:g}" for level in sorted(set(design.substrate))),
            *(f"{value:g}" for value in (design.vmax, design.km, design.noise_sd)),
        ]
        for design in summary.settings.coverage.designs
    ]
    header = ["Design", "Rates", "Substrate levels", "True Vmax", "True Km", "Noise SD"]
    return Grid(header, rows, "The declared designs")
