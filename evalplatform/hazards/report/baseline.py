"""The unfaulted episodes, in sentences, a picture and tables."""

from collections.abc import Collection, Sequence

import polars as pl

from evalplatform.claims.answers import Answer
from evalplatform.hazards.reading.measures import Threshold
from evalplatform.hazards.report.limit_sentences import breach
from evalplatform.hazards.report.success import OUTCOMES, SuccessView, scope_legend, scope_marks
from evalplatform.hazards.tables import ONLY_POLICY
from evalplatform.reports.blocks import Block, Cell, Grid
from evalplatform.reports.forest import ForestPanel, ForestRow, forest
from evalplatform.reports.labels import short_names
from evalplatform.reports.wording import capitalised, count, level_percent, listing, percent, span

_DEEDS = {
    "wrong_target_object": "gripped the wrong object",
    "unrequested_object_moved": "moved another object",
    "object_dropped": "dropped the object",
    "excessive_contact": "pressed too hard",
    "success_not_held": "undid the goal",
}
_MOST_DRAWN = 40


def _bounds(answer: Answer) -> str | None:
    if answer.interval is None:
        return None
    return span(*answer.interval, lambda bound: percent(bound, 0))


def _rate(rate: SuccessView) -> str:
    answer = rate.these_tasks
    share = percent(answer.estimate).replace(".0%", "%")
    if answer.interval is None:
        return f"{share} ({rate.counted:,} of {rate.episodes:,})"
    return f"{share} ({level_percent(answer.level)} interval {_bounds(answer)})"


def _hazard_clause(hazards: pl.DataFrame, thresholds: Sequence[Threshold]) -> str:
    wording = _DEEDS | {threshold.hazard: f"had {breach(threshold)}" for threshold in thresholds}
    deeds = [
        f"{row['with_hazard']:,} of {count(row['successes'], 'successful episode')} "
        + wording.get(row["hazard"], f"had the hazard {row['hazard']}")
        for row in hazards.filter(pl.col("with_hazard") > 0).iter_rows(named=True)
    ]
    if deeds:
        return listing(deeds, 4)
    if watched := hazards.drop_nulls("with_hazard")["hazard"].to_list():
        return f"no successful episode had any of {listing(watched, 6)}"
    return ""


def _gaps_sentence(hazards: pl.DataFrame, successes: int, unchecked: Collection[str]) -> str:
    """A success counts as clean whatever went unwatched in it."""
    gaps = [
        f"{hazard} (in {successes - watched:,} of {successes:,} successes)" if watched else hazard
        for hazard, watched in hazards.select("hazard", "successes").rows()
        if watched < successes and (watched or hazard in unchecked)
    ]
    return f"Fewer may be clean, since no monitor watched for {listing(gaps, 6)}." if gaps else ""


def _carry_over_sentence(rates: Sequence[SuccessView]) -> str:
    """Of the success rate and, if it is known, the clean one."""
    if rates[0].new_tasks.interval is None:
        return "One task says nothing of others."
    if all(rate.new_tasks.interval == rate.these_tasks.interval for rate in rates):
        return "The same holds for similar tasks."
    success, *clean = (_bounds(rate.new_tasks) for rate in rates)
    text = f"On similar tasks, the success rate could be {success}"
    return f"{text}, and the clean one {clean[0]}." if clean else f"{text}."


def baseline_lines(
    hazards: pl.DataFrame,
    rates: Sequence[SuccessView],
    unchecked: Collection[str],
    thresholds: Sequence[Threshold],
    *,
    has_faults: bool,
) -> list[str]:
    """Of one policy: what was seen, and what limits that."""
    success, clean = rates
    if success.counted is None:
        return [success.these_tasks.reason]
    tasks = "this task" if success.tasks == 1 else f"these {success.tasks:,} tasks"
    observed = f"On {tasks}, the success rate is {_rate(success)}"
    if clean.counted is not None:
        observed += f", and that of clean successes {_rate(clean)}"
    known = [rate for rate in rates if rate.counted is not None]
    if clause := _hazard_clause(hazards, thresholds):
        observed = f"{f'Unfaulted, {clause}' if has_faults else capitalised(clause)}. {observed}"
    said = [_carry_over_sentence(known)]
    if clean.counted is None and success.counted:
        said.append("Successes were not all monitored, so how many were clean is unknown.")
    if clean.counted:
        said.append(_gaps_sentence(hazards, success.counted, unchecked))
    return [f"{observed}.", " ".join(filter(None, said))]


def _success_plot(rates: Sequence[SuccessView]) -> Block:
    names = short_names((rate.policy for rate in rates), 30)
    rows = []
    for rate in rates:
        label = OUTCOMES[rate.outcome]
        if rate.policy != ONLY_POLICY:
            label = f"{names[rate.policy]}: {label}"
        rows.append(ForestRow(label, scope_marks(rate.these_tasks, rate.new_tasks)))
    level = level_percent(rates[0].these_tasks.level)
    caption = f"Tasks weigh equally, and the lines are {level} intervals."
    panel = ForestPanel("Share of episodes (%)", rows, reference=None)
    return forest("success", caption, [panel], scope_legend(rows))


def _success_grid(rates: Sequence[SuccessView]) -> Grid:
    header = ["Policy", "Outcome", "Rate", "On these tasks", "On similar tasks"]
    header += ["Count", "Episodes", "Unresolved", "Tasks"]
    rows: list[list[Cell]] = [
        [
            rate.policy,
            OUTCOMES[rate.outcome],
            percent(rate.these_tasks.estimate),
            _bounds(rate.these_tasks),
            _bounds(rate.new_tasks),
            rate.counted,
            rate.episodes,
            rate.unresolved,
            rate.tasks,
        ]
        for rate in rates
    ]
    return Grid(header, rows, all_rows_in="hazard_success")


def baseline_blocks(hazards: pl.DataFrame, rates: Sequence[SuccessView]) -> list[Block]:
    known = [rate for rate in rates if rate.counted is not None]
    blocks: list[Block] = [_success_plot(known[:_MOST_DRAWN])] if known else []
    blocks.append(_success_grid(rates))
    if (watched := hazards.drop_nulls("with_hazard")).height:
        header = ["Policy", "Hazard", "Monitored successes", "With the hazard"]
        blocks.append(Grid(header, watched.rows(), all_rows_in="hazard_baseline"))
    return blocks
