"""The tables of a kinetics report."""

from collections.abc import Sequence

import polars as pl

from evalplatform.kinetics.reading.units import MOLAR, SECONDS
from evalplatform.kinetics.report.answer import bounds_text, rounded
from evalplatform.kinetics.report.summary import SYMBOLS, Fit, Row, Summary
from evalplatform.reports.blocks import Badge, Cell, Grid
from evalplatform.reports.wording import level_percent, number, p_value, percent, span

MOST_ROWS = 100
_MOST_UNFOLDED_ROWS = 30
_STATUS = {
    "too-few-levels": Badge("too few levels", "bad"),
    "no-positive-rate": Badge("no positive rate", "bad"),
    "bound": Badge("Km undetermined", "bad"),
}
_REASON = {
    "zero-residual": Badge("no scatter", "warning"),
    "one-replicate": Badge("one replicate", "warning"),
}


def _value(row: Row, factor: float = 1.0) -> Cell:
    if row["estimate"] is None and row["interval_status"] != "computed":
        return None
    text = rounded(row["estimate"] and row["estimate"] * factor)
    return f"{text} ({bounds_text(row, factor)})" if row["interval_status"] == "computed" else text


def _standing(fit: Fit, summary: Summary) -> Badge:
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
    if fit.is_supported:
        return Badge(f"{fit.answers['km'].level_words}", "good")
    return Badge("not confirmed", "warning")


def estimate_grid(
    summary: Summary, fits: Sequence[Fit], caption: str, *, folded: bool = False
) -> Grid:
    names = ("km", "vmax", "vmax_over_km")
    return Grid(
        ["Series", "Rates", *map(summary.heading, names), "Interval"],
        [
            [f.name, f.row["n"], *(_value(f.intervals[n]) for n in names), _standing(f, summary)]
            for f in fits[:MOST_ROWS]
        ],
        caption,
        MOST_ROWS,
        "mm_intervals",
        len(fits),
        folded or len(fits) > _MOST_UNFOLDED_ROWS,
    )


def turnover_grid(summary: Summary, fits: Sequence[Fit]) -> Grid:
    """In the data's own units, and in the s⁻¹ and M⁻¹ s⁻¹ that journals ask for."""
    per_second = 1 / SECONDS[summary.units.time or "s"]
    columns = [] if per_second == 1 else [(summary.heading("kcat"), "kcat", 1.0)]
    columns.append(("kcat (s⁻¹)", "kcat", per_second))
    if molar := MOLAR.get(summary.units.substrate or ""):
        columns.append(("kcat/Km (M⁻¹ s⁻¹)", "kcat_over_km", per_second / molar))
    else:
        columns.append((summary.heading("kcat_over_km"), "kcat_over_km", 1.0))
    rows: list[list[Cell]] = []
    for fit in fits[:MOST_ROWS]:
        enzyme = summary.settings.enzyme_of(fit.key[0])
        values = (_value(fit.intervals[name], factor) for _, name, factor in columns)
        rows.append([fit.name, f"{enzyme.value:g} {enzyme.unit}" if enzyme else None, *values])
    header = ["Series", "Enzyme", *(heading for heading, _, _ in columns)]
    caption = "Turnover. The enzyme concentration is taken as exact."
    folded = len(fits) > _MOST_UNFOLDED_ROWS
    return Grid(header, rows, caption, MOST_ROWS, "mm_intervals", len(fits), folded)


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
                for name in ("km", "vmax", "vmax_over_km")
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
            number(row["ratio"], 3),
            bounds_text(row, digits=3) if row["ratio"] is not None else "no estimate",
            p_value(row["p"]),
            p_value(row["p_holm"]),
        ]
        for row in table.head(MOST_ROWS).iter_rows(named=True)
    ]
    interval = f"Nominal {level_percent(summary.settings.level)} interval"
    header = ["Series", "Parameter", "Ratio", interval, "p", "p, Holm"]
    folded = table.height > _MOST_UNFOLDED_ROWS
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
    folded = coverage.height > _MOST_UNFOLDED_ROWS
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
