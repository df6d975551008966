"""The report's sensitivity check: do the conditions compare alike with and without exclusions?"""

from collections.abc import Callable, Iterator
from typing import Any

import polars as pl

from evalplatform.errors import quote
from evalplatform.gaze import tables
from evalplatform.gaze.analysis.outcomes import PUPIL_SIZE
from evalplatform.gaze.analysis.pooling import SCREEN
from evalplatform.reports.blocks import Block, Cell, Grid, Paragraph, Section
from evalplatform.reports.numerals import numeral
from evalplatform.reports.wording import count, level_percent, number, percent, points, span

Row = dict[str, Any]
Writer = Callable[[float | None], str]
_MOST_UNFOLDED = 3


def outcome_name(row: Row) -> str:
    if row["measure"] == PUPIL_SIZE:
        return "pupil size"
    return "looking at the screen" if row["area"] == SCREEN else f"looking at {quote(row['area'])}"


def _signed(value: float | None) -> str:
    return numeral("+" * (value is not None and value > 0) + number(value, 3), value)


def _writers(row: Row) -> tuple[Writer, Writer]:
    """For a mean, and for a difference."""
    if row["measure"] == PUPIL_SIZE:
        return (lambda value: number(value, 4)), _signed
    return percent, (lambda value: points(value, 1))


def _direction(row: Row) -> int:
    """Of a difference whose interval leaves out zero; else 0."""
    return 0 if row["low"] is None else (row["low"] > 0) - (row["high"] < 0)


def _told(row: Row) -> str:
    write = _writers(row)[1]
    unit = "" if row["measure"] == PUPIL_SIZE else " points"
    bounds, people = span(row["low"], row["high"], write), count(row["compared"], "participant")
    return f"{write(row['difference'])}{unit} ({bounds}; {people})"


def reversals(outcomes: pl.DataFrame) -> Iterator[str]:
    """A sentence for each difference that is shown only with a policy, or only without."""
    comparisons = outcomes.drop_nulls("versus").partition_by("measure", "area", "condition")
    among = f" of {len(comparisons):,} comparisons" if len(comparisons) > 1 else ""
    for rows in comparisons:
        unexcluded, *under_policies = rows.iter_rows(named=True)
        for row in under_policies:
            has_intervals = row["low"] is not None and unexcluded["low"] is not None
            if has_intervals and _direction(row) != _direction(unexcluded):
                yield (
                    f"In a sensitivity check{among}, {outcome_name(row)} in "
                    f"{quote(row['condition'])} less {quote(row['versus'])} is {_told(row)} under "
                    f"{quote(row['policy'])}, and {_told(unexcluded)} without exclusions."
                )


def _grid(rows: pl.DataFrame, level: float, is_folded: bool) -> Grid:
    first = rows.row(0, named=True)
    write_mean, write_difference = _writers(first)
    body: list[list[Cell]] = []
    for row in rows.iter_rows(named=True):
        compared: list[Cell] = ["", "", "", ""]
        if row["versus"] is not None:
            interval = span(row["low"], row["high"], write_difference)
            among = row["compared"] if row["method"] else None
            compared = [write_difference(row["difference"]), interval, among, row["method"]]
        policy = "No exclusion" if row["policy"] == first["policy"] else row["policy"]
        counts = (row["condition"], row["participants"], row["trials"])
        body.append([policy, *counts, write_mean(row["mean"]), *compared])
    mean = "Mean pupil size" if first["measure"] == PUPIL_SIZE else "Mean share looking"
    header = ["Policy", "Condition", "Participants", "Trials", mean, "Difference"]
    header += [f"{level_percent(level)} interval", "Participants compared", "Method"]
    caption = f"Share of samples {outcome_name(first)}; differences are in points."
    if first["measure"] == PUPIL_SIZE:
        caption = "Mean pupil size in the window, in the files' unit, with no baseline subtracted."
    return Grid(header, body, caption, all_rows_in=tables.OUTCOMES.name, folded=is_folded)


def outcome_sections(outcomes: pl.DataFrame, level: float) -> list[Section]:
    if outcomes.is_empty():
        return []
    changes = list(reversals(outcomes))
    verdict = changes[:_MOST_UNFOLDED] or [
        "Wherever both have an interval, the same differences between conditions are shown "
        "with exclusions and without."
    ]
    method = (
        "This is a sensitivity check, not the study's test. Each participant's trials are "
        "averaged, and each condition is compared with the first. The intervals are Student's over "
        "participants, with no adjustment for their number."
    )
    blocks: list[Block] = [Paragraph(" ".join(verdict)), Paragraph(method)]
    for index, rows in enumerate(outcomes.partition_by("measure", "area")):
        blocks.append(_grid(rows, level, index >= _MOST_UNFOLDED))
    return [Section("Did the exclusions make the result?", blocks)]
