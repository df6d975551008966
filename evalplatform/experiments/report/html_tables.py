"""The report's tables of contrasts, and of the design."""

from collections.abc import Sequence

import polars as pl

from evalplatform.experiments import phrases, tables
from evalplatform.experiments.analysis.effect_scales import ROBUST
from evalplatform.experiments.analysis.effects import LEAVE_ONE_OUT
from evalplatform.experiments.analysis.readings import ContrastReading
from evalplatform.experiments.reading.ledger import COUNTS
from evalplatform.experiments.settings import ExperimentSettings
from evalplatform.reports.blocks import Badge, Cell, Grid, Tone
from evalplatform.reports.numerals import composed, numeral
from evalplatform.reports.wording import number, percent, rounded_alike, span

_TONES: dict[str, Tone] = {
    **dict.fromkeys(("better", "equivalent", "pass", "balanced"), "good"),
    **dict.fromkeys(("worse", "fail", "confounded", "withdrawn"), "bad"),
    **dict.fromkeys(("not_measured", "unbalanced", "attested"), "warning"),
}


def _badge(status: str) -> Badge:
    return Badge(phrases.spaced(status), _TONES.get(status, "neutral"))


def contrast_grid(readings: Sequence[ContrastReading], settings: ExperimentSettings) -> Grid:
    """For one family. Every planned contrast is shown, however many there are."""
    first = readings[0].row
    rows: list[list[Cell]] = [
        [
            f.row["contrast"],
            f.outcome.name + (f", {f.row['estimand']}" if f.row["estimand"] in ROBUST else ""),
            *phrases.result_cells(f, bool(settings.design.paired)),
            _badge(f.row["verdict"]),
        ]
        for f in readings
    ]
    header = ["#", "Outcome", "Contrast", "Units", "Estimate"]
    header += phrases.result_headings(settings.level)
    family = "" if first["family"] == first["role"] else f", family “{first['family']}”"
    caption = (
        f"{first['role'].capitalize()} contrasts{family}. p is adjusted by "
        f"{phrases.ADJUSTMENTS[first['adjustment']]} for a family of {first['family_size']:,}. "
        "The intervals and the randomisation p are not adjusted."
    )
    return Grid(header, rows, caption, most_rows=len(rows))


def _standardised(row: tables.Row) -> str | None:
    if row["effect_size"] is None:
        return None
    name = {"hedges_g": "g", "rank_biserial": "r"}.get(row["effect_name"], "d_z")
    if row["effect_low"] is None:
        return composed("{name} = {}", phrases.two_digits(row["effect_size"]), name=name)
    size, low, high = rounded_alike(row["effect_size"], row["effect_low"], row["effect_high"])
    return composed("{name} = {} ({low} to {high})", size, name=name, low=low, high=high)


def effect_grid(readings: Sequence[ContrastReading]) -> Grid:
    rows: list[list[Cell]] = []
    for reading in readings:
        row = reading.row
        write = phrases.writer(reading.scale)
        worst = span(row["worst_case_low"], row["worst_case_high"], write)
        rows.append(
            [
                row["contrast"],
                phrases.spaced(row["method"]),
                number(row["statistic"], 3),
                row["df"] and numeral(f"{row['df']:,.1f}".removesuffix(".0"), row["df"]),
                phrases.spaced(row["randomisation"] or "") or None,
                _standardised(row),
                percent(row["win_probability"], 0),
                row["missing_runs"],
                worst if row["missing_runs"] else None,
            ]
        )
    header = ["#", "Decided by", "t", "df", "Randomisation", "Standardised", "a wins"]
    caption = (
        "Tests and further effect measures. d_z divides by the SD of the paired differences, and "
        "Hedges' g by the pooled SD of units; r is rank-biserial. “a wins” is the chance that a "
        "run of a beats one of b, with ties as half. Worst cases bound the estimate over all "
        "values of the missing runs."
    )
    header += ["Missing runs", "Worst cases"]
    return Grid(header, rows, caption, all_rows_in=tables.CONTRASTS.name)


def _alternative(reading: ContrastReading, method: str) -> str | None:
    if method not in reading.alternatives:
        return None
    return phrases.interval(reading.alternatives[method], reading.scale)


def sensitivity_grid(readings: Sequence[ContrastReading]) -> Grid:
    methods = ("t", "percentile", "bca", "guarded")
    rows: list[list[Cell]] = [
        [
            f.row["contrast"],
            *(_alternative(f, method) for method in methods),
            Badge("disagree", "warning") if f.dissenters else None,
        ]
        for f in readings
    ]
    caption = (
        "The interval by each method. They disagree if some show an effect and others, or the "
        "randomisation test, don't. Guarded is the most cautious, and needs a bounded outcome."
    )
    header = ["#", "t", "Percentile", "BCa", "Guarded", "Flag"]
    return Grid(header, rows, caption, all_rows_in=tables.SENSITIVITY.name)


def influence_grid(readings: Sequence[ContrastReading]) -> Grid:
    rows: list[list[Cell]] = [
        [
            f.row["contrast"],
            f.row["influential_unit"],
            phrases.writer(f.scale)(f.alternatives.get(LEAVE_ONE_OUT, {}).get("estimate")),
            _alternative(f, LEAVE_ONE_OUT),
            Badge("changes the reading", "warning") if f.dissents(LEAVE_ONE_OUT) else None,
        ]
        for f in readings
    ]
    header = ["#", "Most influential unit", "Estimate without it", "t interval without it", "Flag"]
    return Grid(header, rows, "Leaving out one unit.", all_rows_in=tables.SENSITIVITY.name)


def ledger_grid(ledger: pl.LazyFrame) -> Grid:
    totals = ledger.group_by("outcome", "condition", maintain_order=True).agg(pl.col(COUNTS).sum())
    caption = (
        "The run ledger. A blank run has a row but no value; an absent one has no row. Surplus "
        "runs are beyond the plan, and are analysed."
    )
    header = ["Outcome", "Condition", *(name.capitalize() for name in COUNTS)]
    return Grid(header, totals.collect().rows(), caption, all_rows_in=tables.LEDGER.name)


def controls_grid(controls: pl.DataFrame) -> Grid:
    rows: list[list[Cell]] = [
        [control, a, b, percent(overlap, 0), _badge(status)]
        for control, a, b, overlap, status in controls.sort("overlap", maintain_order=True).rows()
    ]
    caption = "Controls. The overlap is the share of runs that can be matched on the control."
    header = ["Control", "a", "b", "Overlap", "Status"]
    return Grid(header, rows, caption, all_rows_in=tables.CONTROLS.name)


def failures_grid(failures: pl.DataFrame) -> Grid:
    header = ["Condition", "Failure category", "Runs", "Of"]
    name = tables.FAILURES.name
    return Grid(header, failures.rows(), "Runs by failure category", all_rows_in=name, folded=True)


def planning_grid(planning: pl.DataFrame, *, folded: bool) -> Grid:
    rows: list[list[Cell]] = [
        [
            row["repetitions"],
            numeral(f"{row['sd_factor']:g}", row["sd_factor"]),
            row["units"],
            percent(row["power"], 0),
            number(row["half_width"], 3),
            number(row["detectable_effect"], 3),
            row["units_needed"],
        ]
        for row in planning.iter_rows(named=True)
    ]
    header = ["Repetitions", "SD factor", "Units", "Power", "Half-width", "Detectable effect"]
    return Grid(
        [*header, "Units needed"],
        rows,
        "Power and precision for each combination",
        most_rows=120,
        all_rows_in=tables.PLANNING.name,
        folded=folded,
    )


def gates_grid(gates: pl.DataFrame) -> Grid:
    rows: list[list[Cell]] = [
        [place, phrases.spaced(gate), _badge(status), reason]
        for place, gate, status, reason in gates.iter_rows()
    ]
    caption = "“Attested” means that the author says so: no program can verify it."
    return Grid(["#", "Gate", "Status", "Reason"], rows, caption)
