"""The report's tables of each outcome: summaries, ratings and agreement."""

import polars as pl

from evalplatform.experiments import phrases, tables
from evalplatform.experiments.analysis.inference import COMPUTED
from evalplatform.experiments.plan_sections import Outcome
from evalplatform.experiments.tables import Row
from evalplatform.reports.blocks import Cell, Grid
from evalplatform.reports.numerals import out_of
from evalplatform.reports.wording import level_percent, number, percent, span

_COEFFICIENTS = {
    "krippendorff": "Krippendorff's alpha",
    "gwet": "Gwet's AC",
    "fleiss": "Fleiss' kappa",
    "cohen": "Cohen's kappa",
    "weighted": "Weighted kappa",
}


def _summary_cells(row: Row, outcome: Outcome) -> dict[str, Cell]:
    write = phrases.value_writer(outcome)
    cells: dict[str, Cell] = {"Units": row["units"]}
    cells["Ratings" if outcome.ratings else "Runs"] = row["runs"]

    def quantile(value: float | None) -> str:
        if value is None:
            return "not reached" if outcome.horizon and row["runs"] else "–"
        return outcome.categories[int(value) - 1] if outcome.categories else write(value)

    if outcome.type == "binary":
        cells["Yes"] = None if row["events"] is None else out_of(row["events"], row["runs"])
    if not outcome.categories:
        name = {"binary": "Rate", "time": "Restricted mean"}.get(outcome.type, "Mean")
        cells[name] = write(row["mean"])
        cells["Interval"] = span(row["low"], row["high"], write)
        cells["SD of units"] = write(row["sd"])
    if outcome.type not in ("binary", "nominal"):
        cells["Median"] = quantile(row["median"])
        cells["Quartiles"] = span(row["q1"], row["q3"], quantile)
    if outcome.type == "time":
        cells["Timeouts"] = percent(row["timeout_share"])
        cells["Cut short"] = row["censored"]
    return cells


def summary_grid(summaries: pl.DataFrame, outcome: Outcome, *, by_stratum: bool) -> list[Grid]:
    own = summaries.filter(pl.col("stratum").is_not_null() == by_stratum, outcome=outcome.name)
    if by_stratum:
        own = own.sort("stratum", maintain_order=True)
    rows = [
        ({"Stratum": row["stratum"]} if by_stratum else {})
        | {"Condition": row["condition"]}
        | _summary_cells(row, outcome)
        for row in own.head(200).iter_rows(named=True)
    ]
    if not rows:
        return []
    if outcome.type == "time" and not own["censored"].sum():
        rows = [{name: cell for name, cell in row.items() if name != "Cut short"} for row in rows]
    name = outcome.name + (f" ({outcome.measured_in})" if outcome.measured_in else "")
    caption = f"Exploratory: {name} by stratum" if by_stratum else f"Summary of {name}."
    if not by_stratum and (methods := own["method"].drop_nulls().unique().sort().to_list()):
        caption += f" Intervals are over units, by {' or '.join(map(phrases.spaced, methods))}."
    grid = Grid(
        list(rows[0]),
        [list(row.values()) for row in rows],
        caption,
        all_rows_in=tables.SUMMARIES.name,
        total_rows=own.height,
        folded=by_stratum,
    )
    return [grid]


def rating_counts_grid(counts: pl.DataFrame, outcome: Outcome) -> Grid:
    own = counts.filter(outcome=outcome.name)
    cells = own.group_by("condition", "rater", maintain_order=True).agg("ratings").rows()
    return Grid(
        ["Condition", "Rater", *outcome.categories],
        [[condition, rater, *amounts] for condition, rater, amounts in cells],
        f"How often each category of {outcome.name} was given",
        all_rows_in=tables.RATING_COUNTS.name,
        folded=True,
    )


def agreement_grid(agreement: pl.DataFrame, outcome: Outcome, level: float) -> Grid:
    own = agreement.filter(outcome=outcome.name).to_dicts()
    rows: list[list[Cell]] = [
        [
            _COEFFICIENTS[row["statistic"].split("_")[0]],
            row["metric"],
            number(row["estimate"], 3),
            span(row["low"], row["high"], phrases.two_digits)
            if row["status"] == COMPUTED
            else row["status"],
        ]
        for row in own
    ]
    first = own[0]
    caption = (
        f"Agreement on {outcome.name}, from the first ratings of {first['items']:,} items in "
        f"{first['units']:,} units by {first['raters']:,} raters. Two ratings of an item are equal "
        f"in {percent(first['exact_agreement'], 0)} of cases. Intervals are jackknifed over units."
    )
    return Grid(
        ["Coefficient", "Distance", "Estimate", f"{level_percent(level)} interval"], rows, caption
    )


def disagreement_grid(disagreement: pl.DataFrame, outcome: Outcome) -> Grid:
    own = disagreement.filter(outcome=outcome.name)
    pairs = {(lower, higher): amount for _, lower, higher, amount in own.iter_rows()}
    scale = outcome.categories
    caption = (
        f"The pattern of disagreement on {outcome.name}: pairs of ratings of the same item. "
        "The diagonal holds those that agree."
    )
    rows: list[list[Cell]] = [[low, *(pairs.get((low, high)) for high in scale)] for low in scale]
    return Grid(["Rating", *scale], rows, caption, all_rows_in=tables.DISAGREEMENT.name)
