"""A campaign: the baseline and every mutant, from the same initial states."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from evalplatform.advice import Setting
from evalplatform.errors import InputError, quote, quote_list, suggest
from evalplatform.hazards.reading.catalogue import BASELINE, Catalogue, Operator
from evalplatform.hazards.settings import Campaign
from evalplatform.hazards.simulation.adapters import load_adapter
from evalplatform.hazards.simulation.faults import FAULTS, Myopic, fault_of
from evalplatform.hazards.simulation.recordings import as_row
from evalplatform.hazards.simulation.rollout import Outcome
from evalplatform.hazards.simulation.workers import Episode, run_episodes
from evalplatform.hazards.tables import CAMPAIGN
from evalplatform.reports.wording import count
from evalplatform.stats.blocks import BlockMap

OTHER_START = "It did not start from its baseline's state: reset(seed=) must fix the whole state."
_MOST_ERRORS_NOTED = 5


@dataclass(frozen=True)
class Recorded:
    rows: pl.DataFrame
    """Of `hazard_campaign`."""
    notes: list[str]
    unresolved: int
    """Episodes that the next run will try again."""


def _refuse_unknown(names: list[str], known: list[str], key: str, lack: str) -> None:
    for name in (name for name in names if name not in known):
        place = Setting(f"campaign.{key}")
        raise InputError(place, f"{lack} {quote(name)}", suggest(name, known))


def _mutants(campaign: Campaign, catalogue: Catalogue) -> list[tuple[Operator, float]]:
    names = [operator.name for operator in catalogue.operators]
    chosen = names if campaign.operators is None else campaign.operators
    _refuse_unknown(chosen, names, "operators", "the catalogue has no operator")
    mutants = [(operator, size) for operator, size in catalogue.mutants if operator.name in chosen]
    for operator, size in mutants:
        try:
            fault_of(operator.kind).check_magnitude(size)
        except ValueError as error:
            place = f"the catalogue, operator {quote(operator.name)}"
            fix = "Or list the operators to run in campaign.operators."
            raise InputError(place, str(error), fix) from error
    return mutants


def _status(episode: Episode, outcome: Outcome, baseline: Outcome) -> str:
    if outcome.error:
        return "error"
    if episode.fault is None:
        return "ok"
    # The benchmark would have stopped at that success, short of the shorter budget.
    within_budget = episode.fault[0] == Myopic.kind and outcome.first_success_step is not None
    return "refused" if within_budget or outcome.trajectory == baseline.trajectory else "ok"


def _record(episode: Episode, outcome: Outcome, baseline: Outcome) -> dict[str, Any]:
    if outcome.start and baseline.start and outcome.start != baseline.start:
        outcome = Outcome(error=OTHER_START, steps=outcome.steps)
    return {"status": _status(episode, outcome, baseline), **as_row(outcome)}


def _notes(recorded: pl.DataFrame, idle: list[str]) -> Iterator[str]:
    if idle:
        yield (
            f"campaign: the adapter's layout has nothing for {quote_list(idle)} to act on, "
            "so those episodes are refused without being run."
        )
    errors = recorded.drop_nulls("error").group_by("error", maintain_order=True).len()
    commonest = errors.sort("len", descending=True, maintain_order=True).head(_MOST_ERRORS_NOTED)
    for message, times in commonest.iter_rows():
        yield f"campaign: {count(times, 'episode')} ended in {quote(message, 300)}."


def run_campaign(
    campaign: Campaign,
    catalogue: Catalogue,
    map_blocks: BlockMap,
    scratch: Path,
    kept: Mapping[Episode, Outcome],
) -> Recorded:
    """Episodes among the `kept` ones aren't run again."""
    mutants = _mutants(campaign, catalogue)
    adapter = load_adapter(campaign.adapter, campaign.options)
    lack = "with these options, the adapter has no task"
    _refuse_unknown(campaign.tasks, list(adapter.tasks), "tasks", lack)
    if campaign.seeds > (most := getattr(adapter, "most_seeds", campaign.seeds)):
        cause = f"a task has only {most} initial states"
        raise InputError(Setting("campaign.seeds"), cause, f"Give at most {most}.")
    unfelt = [op.name for op, _ in mutants if op.kind in getattr(adapter, "unfelt", ())]
    mutants = [(op, size) for op, size in mutants if op.name not in unfelt]
    idle = [kind for kind, fault in FAULTS.items() if not fault.acts_on(adapter.layout)]
    arms = [(BASELINE, None), *((op.name, (op.kind, size)) for op, size in mutants)]
    plan = [
        (name, Episode(task, seed, fault))
        for task in campaign.tasks
        for seed in range(campaign.seeds)
        for name, fault in arms
    ]
    runnable = dict.fromkeys(e for _, e in plan if e.fault is None or e.fault[0] not in idle)
    within_memory = partial(map_blocks, worker_bytes=getattr(adapter, "worker_bytes", 0))
    outcomes = {episode: kept[episode] for episode in runnable if episode in kept}
    new = [episode for episode in runnable if episode not in kept]
    outcomes |= run_episodes(campaign, new, within_memory, scratch)
    rows = []
    for operator, episode in plan:
        row = {"policy": adapter.policy_name, "task": episode.task, "seed": str(episode.seed)}
        found: dict[str, Any] = {"status": "refused"}
        if episode in outcomes:
            baseline = outcomes[replace(episode, fault=None)]
            found = _record(episode, outcomes[episode], baseline)
        magnitude = episode.fault[1] if episode.fault else None
        rows.append(row | {"operator": operator, "magnitude": magnitude} | found)
    recorded = CAMPAIGN.frame(rows)
    skipped = list(dict.fromkeys(op.name for op, _ in mutants if op.kind in idle))
    notes = list(_notes(recorded, skipped))
    if unfelt:
        names = quote_list(dict.fromkeys(unfelt))
        notes.append(f"campaign: {names} can't be felt by this policy, and so were not run.")
    return Recorded(recorded, notes, sum(outcome.is_unresolved for outcome in outcomes.values()))
