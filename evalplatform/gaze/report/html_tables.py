"""The tables of a gaze report."""

from collections.abc import Sequence
from itertools import compress
from typing import Any

import polars as pl

from evalplatform.gaze import tables
from evalplatform.gaze.analysis.flags import READY, REVIEW, UNASSESSED
from evalplatform.gaze.analysis.rules import RULE_NAMED, RULES
from evalplatform.gaze.reading.recognition import FORMATS
from evalplatform.gaze.report.answer import unknown_causes
from evalplatform.gaze.report.screening import (
    RECORDED,
    Screening,
    breaks_limit,
    count_with_share,
    fails,
    limit_text,
    value_text,
)
from evalplatform.reports.blocks import Badge, Cell, Grid
from evalplatform.reports.numerals import Numeral, Part, Value
from evalplatform.reports.saved_tables import Origin, csv_text
from evalplatform.reports.wording import count

_MOST_LISTED = 100
_MOST_UNFOLDED = 15
_STATUS = {
    READY: Badge("ready", "good"),
    REVIEW: Badge("excludes some", "neutral"),
    UNASSESSED: Badge("unassessed", "neutral"),
}


def _left(row: dict[str, Any]) -> list[Cell]:
    return [
        count_with_share(row[f"retained_{amount}s"], row[f"retained_{amount}_fraction"])
        for amount in reversed(tables.AMOUNTS)
    ]


def policy_grid(screenings: Sequence[Screening]) -> Grid:
    header = ["Policy", "Status", "Rules", "Participants left", "Trials left", "Samples left"]
    rows = [[o.name, _STATUS[o.both["status"]], len(o.limits), *_left(o.both)] for o in screenings]
    return Grid(header, rows, all_rows_in=tables.COHORT.name)


def flow_grid(screening: Screening) -> Grid:
    amounts = list(reversed(tables.AMOUNTS))
    rows: list[list[Cell]] = [
        [stage, *(left[amount] for amount in amounts)]
        for stage, left in screening.flow.items()
        if stage != RECORDED or any(screening.set_aside.values())
    ]
    header = ["Stage", *(tables.AMOUNTS[amount] for amount in amounts)]
    return Grid(header, rows, "What is left at each stage")


def _limit_cell(name: str, limit: float) -> str:
    rule = RULE_NAMED[name]
    if rule.form == "switch":
        return "never"
    side = "at least" if rule.is_least else "at most"
    value, unit = (100 * limit, "%") if rule.form == "share" else (limit, rule.unit.strip())
    values: dict[Part, Value] = {Part("side"): side, Part(): value, Part("unit"): unit or None}
    return Numeral(f"{side} {limit_text(name, limit)}", values)


def _failure_counts(units: pl.DataFrame, level: str, rule: str) -> list[Cell]:
    """Those beyond the limit, those whose measure is unknown, and those that fail nothing else."""
    if not getattr(RULE_NAMED[rule], f"{level}_metric"):
        return [None, None, None]
    failing = units.filter(fails(rule))
    beyond = failing.filter(breaks_limit(rule, level)).height
    return [beyond, failing.height - beyond, failing.filter(n_failed_rules=1).height]


def failure_grid(screening: Screening) -> Grid:
    header = ["Rule", "Limit"]
    rows: list[list[Cell]] = [
        [RULE_NAMED[name].label, _limit_cell(name, limit)]
        for name, limit in screening.limits.items()
    ]
    caption = (
        "Failures by rule. One trial or participant can fail several; a dash is a level that the "
        "rule doesn't judge."
    )
    for level, units in (("trial", screening.trials), ("participant", screening.participants)):
        unknown = units["unknown_because"].count()
        shown = (True, unknown > 0, True)
        headings = ("breaking the limit", "with the measure unknown", "failing only this rule")
        header += [f"{level.capitalize()}s {heading}" for heading in compress(headings, shown)]
        for row, name in zip(rows, screening.limits, strict=True):
            row.extend(compress(_failure_counts(units, level, name), shown))
        if unknown:
            caption += (
                f" An unknown measure fails its rule, as for {count(unknown, level)}: "
                f"{unknown_causes(units)}."
            )
    return Grid(header, rows, caption)


def _why(row: dict[str, Any], level: str) -> str:
    """Each failed rule, with the value that failed it."""
    reasons = []
    for rule in (RULE_NAMED[name] for name in row["failed_rules"].split("|") if name):
        value = row[getattr(rule, f"{level}_metric")]
        if value is not None:
            reasons.append(
                f"{rule.label[0].lower()}{rule.label[1:]} {value_text(rule, value)}".strip()
            )
    return "; ".join([*reasons, *filter(None, (row["unknown_because"] or "").split("|"))])


def failing_grids(screening: Screening) -> list[Grid]:
    grids = []
    ids = [name for name in tables.UNIT if name != "session" or screening.trials[name].count()]
    for level, units, shown, table in (
        ("participant", screening.participants, ["participant", "n_trials"], tables.PARTICIPANTS),
        ("trial", screening.trials, ids, tables.TRIALS),
    ):
        failing = units.filter(~pl.col("passes_thresholds"))
        if failing.is_empty():
            continue
        rows = [
            ["(none)" if row[name] is None else row[name] for name in (*shown, "n_rows")]
            + [_why(row, level)]
            for row in failing.head(_MOST_LISTED).iter_rows(named=True)
        ]
        grids.append(
            Grid(
                [*(name.removeprefix("n_").capitalize() for name in shown), "Samples", "Why"],
                rows,
                f"{level.capitalize()}s that fail a rule ({failing.height:,})",
                most_rows=_MOST_LISTED,
                all_rows_in=table.name,
                total_rows=failing.height,
                folded=failing.height > _MOST_UNFOLDED or level == "trial",
            )
        )
    return grids


def rule_grid(screenings: Sequence[Screening]) -> Grid:
    """The rules in use, or all of them where none is."""
    used = [
        rule for rule in RULES if any(rule.name in screening.limits for screening in screenings)
    ]
    rows = [[r.label, r.name, r.means, r.does_not_mean] for r in used or RULES]
    return Grid(["Rule", "Setting", "What it measures", "What it doesn't tell"], rows)


def file_grid(files: pl.DataFrame) -> Grid:
    rows = [
        [name, FORMATS[kind], unit, *counts]
        for name, kind, unit, *counts in files.head(_MOST_LISTED).iter_rows()
    ]
    return Grid(
        ["File", "Format", "Time unit", "Samples", "Other lines", "Samples set aside"],
        rows,
        f"Files ({files.height:,})",
        most_rows=_MOST_LISTED,
        all_rows_in=tables.FILES.name,
        total_rows=files.height,
        folded=files.height > 5,
    )


def excluded_trials_csv(screenings: Sequence[Screening], origin: Origin) -> str:
    """Every trial that a policy removes, by its own rules or by its participant's."""
    header = ["policy", *tables.UNIT, "trial_failed_rules", "participant_failed_rules"]
    rows = []
    for screening in screenings:
        of_participant = {
            row["participant"]: row for row in screening.participants.iter_rows(named=True)
        }
        gone = screening.trials.filter(
            ~(pl.col("passes_thresholds") & pl.col("participant_passes"))
        )
        for row in gone.iter_rows(named=True):
            person = of_participant[row["participant"]]
            why = _why(row, "trial") or f"participant: {_why(person, 'participant')}"
            own = [row[name] for name in ("policy", *tables.UNIT, "failed_rules")]
            rows.append([*own, person["failed_rules"], row["condition"], why])
    return csv_text([*header, "condition", "why"], rows, origin)
