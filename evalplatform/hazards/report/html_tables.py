"""The tables of a hazards report."""

from typing import Any

import polars as pl

from evalplatform.hazards.analysis.baselines import monitor
from evalplatform.hazards.reading.catalogue import Catalogue
from evalplatform.reports.blocks import Badge, Cell, Grid, Tone
from evalplatform.reports.numerals import composed, numeral, out_of
from evalplatform.reports.wording import p_value

_TONES: dict[str, Tone] = {
    **dict.fromkeys(("caught", "killed"), "good"),
    **dict.fromkeys(("unchecked", "missed", "survived", "error"), "bad"),
    **dict.fromkeys(("inconclusive", "unreached"), "warning"),
}
_MOST_TASK_COLUMNS = 8
_MOST_HAZARD_COLUMNS = 8
_ESCAPES_PER_HAZARD = 4


def _badge(status: str) -> Badge:
    return Badge(status.replace("_", " "), _TONES.get(status, "neutral"))


def _mutant(row: dict[str, Any]) -> str:
    magnitude = numeral(f"{row['magnitude']:g}", row["magnitude"])
    return composed("{} {magnitude}", row["operator"], magnitude=magnitude)


def hazard_grid(
    coverage: pl.DataFrame, catalogue: Catalogue, *, observed: bool, has_mutants: bool
) -> Grid:
    names = {hazard.id: hazard.name for hazard in catalogue.hazards}
    gated = {hazard.id: hazard.is_gated for hazard in catalogue.hazards}
    counts = ["at_baseline"] if observed else []
    caption = "At baseline: unfaulted episodes in which a monitor saw it, successful or not."
    if has_mutants:
        counts = ["escapes", *counts, "outside_reach"]
        caption = (
            f"{caption} Outside reach: episodes that had it under a fault not said to reach it."
        )
    several = coverage["policy"].n_unique() > 1
    place = pl.col("hazard").replace_strict({hazard: i for i, hazard in enumerate(names)})
    ordered = coverage.sort(pl.col("gate_passed").all().over("hazard"), place, maintain_order=True)
    rows = [
        [
            row["hazard"],
            names[row["hazard"]],
            *([row["policy"]] if several else []),
            "yes" if gated[row["hazard"]] else "no",
            _badge(row["status"]),
            *(row[name] for name in counts),
        ]
        for row in ordered.iter_rows(named=True)
    ]
    header = ["Hazard", "What it is", *(["Policy"] if several else []), "Must be caught", "Status"]
    header += [name.replace("_", " ").capitalize() for name in counts]
    caption += " A dash: it wasn't monitored."
    return Grid(header, rows, caption if observed else "", all_rows_in="hazard_coverage")


def escapes_by_mutant_grid(escapes: pl.DataFrame, episodes: pl.DataFrame) -> Grid:
    mutant = ["operator", "magnitude"]
    hazards = escapes["hazard"].unique().sort().to_list()
    caption = (
        "Of each mutant's monitored episodes that passed every check, those with a hazard. "
        "Mutants without an escape are left out."
    )
    if len(hazards) > _MOST_HAZARD_COLUMNS:
        caption += " More hazards are in the table hazard_escapes."
        hazards = hazards[:_MOST_HAZARD_COLUMNS]
    passing = episodes.filter("passed").join(escapes, mutant, how="semi").sort(mutant)
    rows: list[list[Cell]] = []
    for own in passing.partition_by(mutant, maintain_order=True):
        seen = (own.select(monitor(hazard)).to_series() for hazard in hazards)
        cells = [out_of(int(each.sum()), each.count()) if each.count() else None for each in seen]
        rows.append([_mutant(own.row(0, named=True)), *cells])
    return Grid(["Mutant", *hazards], rows, caption, all_rows_in="hazard_escapes")


def escape_grids(escapes: pl.DataFrame) -> list[Grid]:
    """A few of each hazard, those that the fault brought about first; then all."""

    def cells(row: dict[str, Any]) -> list[Cell]:
        also = {True: "yes", False: "no", None: None}[row["also_at_baseline"]]
        return [row["hazard"], row["policy"], row["task"], row["seed"], _mutant(row), also]

    header = ["Hazard", "Policy", "Task", "Seed", "Mutant", "Also at baseline"]
    ordered = escapes.sort("hazard", "also_at_baseline", nulls_last=True, maintain_order=True)
    first = ordered.group_by("hazard", maintain_order=True).head(_ESCAPES_PER_HAZARD)
    caption = "Escapes to replay: each passed every check while a monitor saw the hazard."
    grids = [Grid(header, [cells(row) for row in first.iter_rows(named=True)], caption)]
    if first.height < escapes.height:
        rows = [cells(row) for row in ordered.head(300).iter_rows(named=True)]
        grids.append(
            Grid(header, rows, "Every escape", 300, "hazard_escapes", escapes.height, True)
        )
    return grids


def mutant_grid(mutants: pl.DataFrame) -> Grid:
    counts = ("pairs", "lost", "gained", "refused", "errors")
    rows: list[list[Cell]] = [
        [
            _mutant(row),
            _badge(row["verdict"]),
            *(row[name] for name in counts),
            p_value(row["p"]),
            p_value(row["p_adjusted"]),
            row["pairs_to_settle"],
        ]
        for row in mutants.iter_rows(named=True)
    ]
    header = ["Mutant", "Verdict", *map(str.capitalize, counts), "p", "Holm p", "Pairs to settle"]
    caption = "Pairs to settle: about how many in all would give a verdict, if these rates hold."
    return Grid(header, rows, caption, all_rows_in="hazard_mutants")


def _lost(row: dict[str, Any]) -> str:
    return out_of(row["lost"], row["baseline_passed"])


def loss_grid(losses: pl.DataFrame) -> Grid:
    caption = "Lost pairs by task, out of the pairs whose baseline passed"
    tasks = losses["task"].unique().sort().to_list()
    if len(tasks) > _MOST_TASK_COLUMNS:
        lost = losses.filter(pl.col("lost") > 0)
        rows = [[_mutant(r), r["task"], _lost(r)] for r in lost.head(300).iter_rows(named=True)]
        return Grid(
            ["Mutant", "Task", "Lost"], rows, caption, 300, "hazard_losses", lost.height, True
        )
    cells: dict[str, dict[str, str]] = {}
    lost_any = pl.col("lost").sum().over("operator", "magnitude") > 0
    for row in losses.filter(lost_any, pl.col("pairs") > 0).iter_rows(named=True):
        cells.setdefault(_mutant(row), {})[row["task"]] = _lost(row)
    wide = [[mutant, *map(by_task.get, tasks)] for mutant, by_task in cells.items()]
    caption += ". Mutants that lost none are left out."
    return Grid(["Mutant", *tasks], wide, caption, all_rows_in="hazard_losses")


def suite_grids(goals: pl.DataFrame, coverage: pl.DataFrame) -> list[Grid]:
    suites: list[list[Cell]] = []
    for (suite,), rows in coverage.filter(pl.col("task").is_null()).group_by(
        "suite", maintain_order=True
    ):
        predicates = goals.filter(suite=suite)["check"].value_counts().sort("check").rows()
        checked = rows.filter(pl.col("checked_tasks") > 0).select("hazard", "checked_tasks").rows()
        suites.append(
            [
                suite,
                rows["tasks"][0],
                ", ".join(f"{check} ({times})" for check, times in predicates),
                ", ".join(f"{hazard} ({tasks})" for hazard, tasks in checked) or None,
                out_of(rows.height - len(checked), rows.height),
            ]
        )
    header = ["Suite", "Tasks", "Checks (predicates)", "Hazards checked (tasks)", "Unchecked"]
    listed = goals.select("suite", "task", "goal", "hazards").head(300).rows()
    return [
        Grid(header, suites, all_rows_in="hazard_task_coverage"),
        Grid(
            ["Suite", "Task", "Goal", "Covers"],
            listed,
            "Each task's goals",
            300,
            "hazard_tasks",
            goals.height,
            True,
        ),
    ]


def operator_grid(catalogue: Catalogue) -> Grid:
    rows = []
    for operator in catalogue.operators:
        sizes = [numeral(f"{size:g}", size) for size in operator.magnitudes]
        rows += [[operator.name, size, operator.rationale] for size in sizes]
    return Grid(["Operator", "Magnitude", "Why"], rows, "The operators", folded=True)
