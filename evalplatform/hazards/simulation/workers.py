"""Running a campaign's episodes in other processes, which may die, and keeping what they finish."""

import gc
import json
import os
import threading
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

from evalplatform.hazards.settings import Campaign
from evalplatform.hazards.simulation.adapters import load_adapter
from evalplatform.hazards.simulation.rollout import Outcome, describe, run_episode
from evalplatform.hazards.simulation.wrapping import Env
from evalplatform.stats.blocks import BlockMap

DIED = "The process that ran the episode died."
DIED_OR_TIMED_OUT = "The episode outlasted campaign.timeout_s, or its process died."


@dataclass(frozen=True)
class Episode:
    task: str
    seed: int
    fault: tuple[str, float] | None

    @property
    def key(self) -> str:
        return json.dumps([self.task, self.seed, self.fault])


class _Bench:
    """A worker's adapter and its latest environment, which are slow to make."""

    def __init__(self, name: str, options: Mapping[str, Any]) -> None:
        self.origin, self._adapter = (name, options), load_adapter(name, options)
        self._open: dict[str, Env] = {}

    def close(self) -> None:
        while self._open:
            with suppress(Exception):  # one that has crashed may not close either
                self._open.popitem()[1].close()
            gc.collect()  # or two simulators' memory would be held at once

    def run(self, episode: Episode) -> Outcome:
        if episode.task not in self._open:
            self.close()
            try:
                self._open[episode.task] = self._adapter.environment(episode.task)
            except Exception as error:
                return Outcome(steps=0, error=describe(error))
        env = self._open[episode.task]
        outcome = run_episode(self._adapter, env, episode.task, episode.seed, episode.fault)
        if outcome.error and not outcome.is_unresolved:
            self.close()
        return outcome


# By thread, since a Dask worker runs several episodes at once.
_local = threading.local()


@contextmanager
def _ending_process_after(seconds: float | None) -> Iterator[None]:
    """Nothing gentler stops a simulator that hangs in native code."""
    timer = threading.Timer(seconds or 0, os._exit, [1])
    if seconds:
        timer.start()
    try:
        yield
    finally:
        timer.cancel()


def _run(campaign: Campaign, episode: Episode) -> Outcome:
    name, options = campaign.adapter, campaign.options
    bench: _Bench | None = getattr(_local, "bench", None)
    if bench is None or bench.origin != (name, options):
        if bench is not None:
            bench.close()
        bench = _local.bench = _Bench(name, options)
    with _ending_process_after(campaign.timeout_s):
        return bench.run(episode)


def _is_death(error: Exception) -> bool:
    # By name, since Dask is optional.
    return isinstance(error, BrokenExecutor) or type(error).__name__ == "KilledWorker"


def _outcomes(
    campaign: Campaign, episodes: Sequence[Episode], map_blocks: BlockMap
) -> Iterator[Outcome]:
    """In order. A death breaks every running episode, so only one that dies alone is blamed."""
    run = partial(_run, campaign)
    done, alone = 0, False
    while done < len(episodes):
        batch = episodes[done : done + 1] if alone else episodes[done:]
        try:
            for outcome in map_blocks(run, batch, label="episodes", processes=True):
                done += 1
                yield outcome
            alone = False
        except Exception as error:
            if not _is_death(error):
                raise
            if alone:
                done += 1
                yield Outcome(error=DIED_OR_TIMED_OUT if campaign.timeout_s else DIED)
            alone = not alone


def _read_journal(path: Path) -> dict[str, Outcome]:
    finished = {}
    for line in path.read_bytes().splitlines() if path.exists() else []:
        with suppress(ValueError):  # an interruption may have cut a line short
            key, outcome = json.loads(line)
            finished[key] = Outcome(**outcome)
    return {key: outcome for key, outcome in finished.items() if not outcome.is_unresolved}


def run_episodes(
    campaign: Campaign, episodes: Sequence[Episode], map_blocks: BlockMap, scratch: Path
) -> dict[Episode, Outcome]:
    """Each outcome is written to `scratch` as it arrives, and only unresolved ones run again."""
    scratch.mkdir(parents=True, exist_ok=True)
    path = scratch / "outcomes.jsonl"
    finished = _read_journal(path)
    waiting = [episode for episode in episodes if episode.key not in finished]
    with path.open("a", encoding="utf-8") as journal:
        for episode, outcome in zip(waiting, _outcomes(campaign, waiting, map_blocks), strict=True):
            journal.write("\n" + json.dumps([episode.key, asdict(outcome)]))
            journal.flush()
            finished[episode.key] = outcome
    return {episode: finished[episode.key] for episode in episodes}
