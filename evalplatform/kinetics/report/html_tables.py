"""The tables of a kinetics report."""

from collections.abc import Mapping, Sequence

import polars as pl

from evalplatform.kinetics.analysis.models import SYMBOLS, Model
from evalplatform.kinetics.numbers import as_typed, interval_text, marked
from evalplatform.kinetics.report.summary import Fit, Row, Summary
from evalplatform.reports.blocks import Badge, Cell, Grid
from evalplatform.reports.numerals import out_of
from evalplatform.reports.wording import listing, number, p_value, percent, span

MOST_ROWS = 100
MOST_UNFOLDED_ROWS = 30
_STATUS = {
    "too-few-levels": Badge("too few concentrations", "bad"),
    "no-positive-rate": Badge("no positive rate", "bad"),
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
    if fit.is_flat:
        return Badge("flat", "neutral")
    if not fit.is_determined and not fit.is_mean:
        is_lost = fit.row["status"] == "bound" and not fit.law.has_plateaus
        return Badge("Km undetermined" if is_lost else "poorly determined", "bad")
    if fit.cautions:
        return Badge("caution", "warning")
    if fit.is_mean and fit.is_determined:
        return Badge(f"t, {fit.row['preparations']} replicates", "neutral")
    if fit.is_mean:
        return Badge(f"{SYMBOLS[fit.half]} undetermined", "bad")
    if fit.name not in summary.supported:
        return Badge("not simulated", "neutral")
    if summary.has_held(fit, fit.half):
        return Badge("held in simulation", "good")
    return Badge("not confirmed", "warning")


def parameter_cell(summary: Summary, law: Model, name: str, rows: Mapping[str, Row]) -> str | None:
    """Under `summary.heading(name)`. It has its own unit only where that is another."""
    if name not in rows:
        return None
    unit = summary.units.of(name, law.name)
    return interval_text(rows[name], unit=None if unit == summary.units.of(name) else unit)


def replicate_grid(summary: Summary, fits: Sequence[Fit]) -> Grid:
    names = [name for name in SYMBOLS if any(name in law.reported for law in summary.laws)]
    rows: list[list[Cell]] = [
        [
            fit.name,
            fit.row["n"],
            *(parameter_cell(summary, fit.law, n, fit.intervals) for n in names),
        ]
        for fit in fits[:MOST_ROWS]
    ]
    header = ["Series", "Rates", *map(summary.heading, names)]
    caption = "Each replicate's own fit, with profile intervals that were not simulated"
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
                for name in fit.law.reported
                for side in ("low", "high")
                if (reason := fit.intervals[name][f"{side}_reason"])
            )
            or None,
        ]
        for fit in summary.curves[:MOST_ROWS]
    ]
    header = [
        "Series",
        "Status",
        "Concentrations",
        "RSS",
        "Threshold",
        "Lack of fit, p",
        "Open sides",
    ]
    total = len(summary.curves)
    return Grid(header, rows, "Details of each fit", MOST_ROWS, "mm_fits", total, folded=True)


def comparison_grid(summary: Summary) -> Grid:
    table = summary.ordered_comparisons
    rows: list[list[Cell]] = [
        [
            row["series"],
            SYMBOLS[row["parameter"]],
            marked(interval_text(row | {"estimate": row["ratio"]}), "‡" * row["is_contradicted"]),
            p_value(row["p"]),
            p_value(row["p_holm"]),
        ]
        for row in table.head(MOST_ROWS).iter_rows(named=True)
    ]
    header = ["Series", "Parameter", "Ratio", "p", "p, Holm"]
    folded = table.height > MOST_UNFOLDED_ROWS
    caption = (
        "Every ratio, with its interval"
        + ". ‡ A fit is contradicted, so there is no test" * table["is_contradicted"].any()
    )
    return Grid(header, rows, caption, MOST_ROWS, "mm_comparisons", table.height, folded)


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
            out_of(row["covered"], row["with_estimate"]),
            percent(row["coverage"]),
            span(row["wilson_low"], row["wilson_high"], percent),
            percent(row["no_estimate_share"]),
            percent(row["unresolved_share"]),
            _verdict(row),
        ]
        for row in coverage.head(MOST_ROWS).iter_rows(named=True)
    ]
    header = ["Design", "Parameter", "Covered", "Coverage", "Wilson interval"]
    header += ["No estimate", "Open side", "Confidence level"]
    caption = "Coverage of each design, in synthetic replicates"
    folded = coverage.height > MOST_UNFOLDED_ROWS
    return Grid(header, rows, caption, MOST_ROWS, "mm_coverage", coverage.height, folded)


def design_grid(summary: Summary) -> Grid:
    rows: list[list[Cell]] = []
    designs = summary.settings.coverage.designs
    truths = [design.truths(summary.settings.law_for(design)) for design in designs]
    names = list(dict.fromkeys(name for truth in truths for name in truth))
    for design, truth in zip(designs, truths, strict=True):
        levels = design.substrate or design.inhibitor or []
        rows.append(
            [
                design.name,
                len(levels),
                listing([as_typed(level) for level in sorted(set(levels))], len(levels)),
                *(as_typed(truth[name]) if name in truth else None for name in names),
                as_typed(design.noise_sd),
            ]
        )
    header = [
        "Design",
        "Rates",
        "Concentrations",
        *(f"True {SYMBOLS[name]}" for name in names),
        "Noise SD",
    ]
    return Grid(header, rows, "The declared designs")
