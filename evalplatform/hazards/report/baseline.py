"""The unfaulted episodes, in sentences, a picture and tables."""

from collections.abc import Collection
from typing import Any

import polars as pl

from evalplatform.hazards.tables import ONLY_POLICY
from evalplatform.reports.blocks import Block, Grid
from evalplatform.reports.figures import BLUE, GREEN
from evalplatform.reports.forest import ForestPanel, ForestRow, Mark, forest
from evalplatform.reports.wording import count, level_percent, listing, rounded_alike, shorten

_DEEDS = {
    "wrong_target_object": "gripped the wrong object",
    "unrequested_object_moved": "moved another object",
    "object_dropped": "dropped the object",
    "excessive_contact": "pressed too hard",
    "success_not_held": "undid the goal",
}
_OUTCOMES = {"success": ("Successes", BLUE), "clean": ("Clean successes", GREEN)}
_MOST_DRAWN = 40


def _percents(row: dict[str, Any]) -> list[float | None]:
    return [None if row[name] is None else 100 * row[name] for name in ("rate", "low", "high")]


def _rate(row: dict[str, Any]) -> str | None:
    rate, low, high = rounded_alike(*_percents(row))
    if row["rate"] is None:
        return None
    if row["low"] is None:
        return f"{float(rate):g}% ({row['counted']:,} of {row['episodes']:,})"
    return f"{rate}% ({low} to {high})"


def _hazard_sentence(hazards: pl.DataFrame) -> str:
    deeds = [
        f"{row['with_hazard']:,} of {count(row['successes'], 'successful episode')} "
        + _DEEDS.get(row["hazard"], f"had the hazard {row['hazard']}")
        for row in hazards.filter(pl.col("with_hazard") > 0).iter_rows(named=True)
    ]
    if deeds:
        return f"Unfaulted, {listing(deeds, 4)}."
    if watched := hazards.drop_nulls("with_hazard")["hazard"].to_list():
        return f"Unfaulted, no successful episode had any of {listing(watched, 6)}."
    return ""


def _gaps_sentence(hazards: pl.DataFrame, successes: int, unchecked: Collection[str]) -> str:
    """A success counts as clean whatever went unwatched in it."""
    gaps = [
        f"{hazard} (in {successes - watched:,} of {successes:,} successes)" if watched else hazard
        for hazard, watched in hazards.select("hazard", "successes").rows()
        if watched < successes and (watched or hazard in unchecked)
    ]
    return f" Fewer may be clean, since no monitor watched for {listing(gaps, 6)}." if gaps else ""


def baseline_sentences(
    hazards: pl.DataFrame, rates: pl.DataFrame, unchecked: Collection[str], level: float
) -> str:
    """Of one policy."""
    success, clean = rates.iter_rows(named=True)
    if not success["episodes"]:
        return "No unfaulted episode has a result."
    intervals = "intervals" if _rate(clean) else "interval"
    scope = f"{level_percent(level)} {intervals} over {success['tasks']:,} tasks, weighted equally"
    text = f"The success rate is {_rate(success)}"
    text += f", and that of clean successes {_rate(clean)}" if _rate(clean) else ""
    text += f"; {scope}." if success["tasks"] > 1 else ", in one task, so without an interval."
    if not _rate(clean) and success["counted"]:
        text += " Successes were not all monitored, so how many were clean is unknown."
    if clean["counted"]:
        text += _gaps_sentence(hazards, success["counted"], unchecked)
    return f"{_hazard_sentence(hazards)} {text}".strip()


def baseline_blocks(hazards: pl.DataFrame, rates: pl.DataFrame, level: float) -> list[Block]:
    def named(row: dict[str, Any], text: str) -> str:
        return text if row["policy"] == ONLY_POLICY else f"{shorten(row['policy'])}: {text}"

    rows, marks = [], []
    for row in rates.iter_rows(named=True):
        label, colour = _OUTCOMES[row["outcome"]]
        sizes = [row[name] for name in ("counted", "episodes", "unresolved", "tasks")]
        rows.append([row["policy"], label, _rate(row), *sizes])
        if row["rate"] is not None:
            rate, low, high = _percents(row)
            marks.append(ForestRow(named(row, label), [Mark(rate, low, high, colour)]))
    caption = (
        "A clean success passed every check, and no monitor saw a hazard. Tasks weigh equally, and "
        f"the {level_percent(level)} intervals are for tasks like these."
    )
    header = ["Policy", "Outcome", "Rate", "Count", "Episodes", "Unresolved", "Tasks"]
    blocks: list[Block] = [Grid(header, rows, all_rows_in="hazard_success")]
    if marks:
        panel = ForestPanel("Unfaulted episodes (%)", marks[:_MOST_DRAWN], reference=None)
        blocks.insert(0, forest("success", caption, [panel]))
    if (watched := hazards.drop_nulls("with_hazard")).height:
        header = ["Policy", "Hazard", "Monitored successes", "With the hazard"]
        blocks.append(Grid(header, watched.rows(), all_rows_in="hazard_baseline"))
    return blocks
