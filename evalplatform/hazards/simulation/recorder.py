"""Recording episodes from the user's own evaluation loop."""

import hashlib
import os
import warnings
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from evalplatform.hazards.reading.catalogue import BASELINE
from evalplatform.hazards.reading.episode_file import (
    Row,
    add_row,
    begins_otherwise,
    is_same_episode,
    rows_in,
)
from evalplatform.hazards.simulation.faults import TRUNCATED_KEY, Fault
from evalplatform.hazards.simulation.observations import absorb, digest_of
from evalplatform.hazards.simulation.rollout import DIGEST_DIGITS, describe, numbers, truths
from evalplatform.hazards.simulation.simulators import state_digest
from evalplatform.hazards.simulation.wrapping import Env, Transition, Wrapper, layers
from evalplatform.hazards.tables import DIGEST_COLUMN, ONLY_POLICY, START_COLUMN, USUAL_CHECK


@dataclass
class _Episode:
    """It holds no environment, so it can be written when the script ends."""

    path: Path
    key: Row
    steps: int = 0
    checks: dict[str, bool] = field(default_factory=dict)
    hazards: dict[str, bool] = field(default_factory=dict)
    measures: dict[str, float] = field(default_factory=dict)
    start: str | None = None
    digest: "hashlib._Hash" = field(default_factory=hashlib.sha256)
    is_over: bool = False
    written: Row | None = None

    @property
    def has_passed(self) -> bool:
        return bool(self.checks) and all(self.checks.values())

    @property
    def verdict(self) -> tuple[bool, list[str]]:
        return self.has_passed, [name for name, is_seen in self.hazards.items() if is_seen]

    def write(self, error: str | None = None) -> None:
        row = {**self.key, "status": "error" if error else "ok", "steps": str(self.steps)}
        if error:
            row["error"] = error
        else:
            row |= {f"check.{name}": "pass" if ok else "fail" for name, ok in self.checks.items()}
            row |= {f"hazard.{name}": str(seen).lower() for name, seen in self.hazards.items()}
            # A spreadsheet keeps 15 digits, so saving the file there changes none.
            row |= {f"measure.{name}": f"{value:.15g}" for name, value in self.measures.items()}
            row |= {START_COLUMN: self.start[:DIGEST_DIGITS]} if self.start else {}
            row[DIGEST_COLUMN] = self.digest.hexdigest()[:DIGEST_DIGITS]
        others = add_row(self.path, row, self.written)
        self.written = row
        if self.is_over:
            self._warn_of(row, others)

    def _warn_of(self, row: Row, others: Sequence[Row]) -> None:
        if any(begins_otherwise(other, row) for other in others):
            # The words are always the same, so that Python shows them once.
            warnings.warn(
                f"{self.path} has episodes of one task and seed that began in different states, "
                'and a study won\'t pair those. See "Starting alike" in docs/simulation.md.',
                stacklevel=2,
            )
        if any(is_same_episode(other, row) for other in others):
            warnings.warn(
                f"{self.path} has another result for task {row['task']}, seed {row['seed']}, "
                "and now keeps both. Remove one, or give each process its own first_seed.",
                stacklevel=2,
            )

    def end(self, error: str | None = None) -> None:
        self.is_over = True
        self.write(None if self.has_passed else error)

    def leave(self) -> None:
        """A loop that stops early may have run out of steps, or caught its policy's crash."""
        if self.is_over or not self.steps:
            return
        cause = f"it was left after {self.steps} steps, before it had ended"
        if not self.has_passed:
            fix = "If that is your loop's limit, give it to Recorder as steps."
            warnings.warn(f"An episode is recorded as an error: {cause}. {fix}", stacklevel=2)
        self.end(cause)


class Recorder(Wrapper):
    """Adds a row per episode to a CSV file that a hazards study reads. Wrap it outermost.

    Args:
        env: Gymnasium's, Gym's or LIBERO's. A fault within it is found, and named in the rows.
        path: The file. Several processes may share it.
        task: The task's name.
        policy: The policy's name, if the study has several.
        steps: After how many calls of `step` your loop gives up, if the environment doesn't.
        first_seed: Episodes that `reset` is given no seed for are numbered from here.
        only_seeded: Record only episodes that `reset` is given a seed for. A vector environment
            starts others by itself.
        operator: The catalogue's name for the fault, if that is not its kind.
        check: The catalogue's name for the environment's own success.

    Raises:
        ValueError: There are two faults, `path` is another sort of file, or a step doesn't say
            whether the task succeeded.
    """

    def __init__(
        self,
        env: Env,
        path: str | os.PathLike[str],
        *,
        task: str,
        policy: str = ONLY_POLICY,
        steps: int | None = None,
        first_seed: int = 0,
        only_seeded: bool = False,
        operator: str | None = None,
        check: str = USUAL_CHECK,
    ) -> None:
        super().__init__(env)
        faults = [layer for layer in layers(env) if isinstance(layer, Fault)]
        if len(faults) > 1:
            raise ValueError("a mutant is one fault, and this environment has more. Keep one")
        self._faults = faults
        self._key = {"policy": str(policy), "task": str(task), "operator": BASELINE}
        for fault in faults:
            self._key |= {
                "operator": operator or fault.kind,
                "magnitude": str(float(fault.magnitude)),
            }
        self._path, self._most_steps, self._check = Path(path).resolve(), steps, check
        self._only_seeded, self._given_seed = only_seeded, ""
        self._number = first_seed
        self._skipped: set[int] = set()
        self._episode: _Episode | None = None
        rows_in(self._path)  # a wrong file is better found now than after an episode

    def is_recorded(self, seed: int) -> bool:
        """Whether the file has this episode's result, so that a restarted script can skip it.

        If so, episodes without a seed, as LIBERO's, pass over that number.
        """
        key = self._key | {"seed": str(seed)}
        if any(is_same_episode(r, key) and r.get("status") == "ok" for r in rows_in(self._path)):
            self._skipped.add(seed)
            return True
        return False

    def _leave(self) -> None:
        if self._episode:
            self._number += self._episode.steps > 0
            self._episode = None
            self._finish()

    def _will_reset(self, seed: int | None) -> None:
        self._leave()
        if seed is not None:
            self._given_seed, self._number = str(seed), 0
        elif self._only_seeded:
            return
        while not self._given_seed and self._number in self._skipped:
            self._number += 1
        label = str(self._number)
        if self._given_seed:  # the nth episode since a seed starts alike in every run
            label = f"{self._given_seed}+{label}" if self._number else self._given_seed
        self._episode = _Episode(self._path, self._key | {"seed": label})
        self._finish = weakref.finalize(self, self._episode.leave)

    def _begin(self, observation: Any) -> Any:
        if self._episode and not self._episode.steps:
            self._episode.start = self._unfaulted_digest(observation)
        return observation

    def _unfaulted_digest(self, observation: Any) -> str | None:
        """Of the first observation as it would be without the fault, if that can be known."""
        here = digest_of(observation)
        for fault in self._faults:
            given = digest_of(fault.first_observation)
            shown = digest_of(fault.first_shown)
            if given != shown:
                return given if shown == here else None
        return here

    def _checks(self, info: Mapping[str, Any]) -> dict[str, bool]:
        if "checks" in info:
            return truths(info["checks"])
        for name in ("success", "is_success"):
            if name in info:
                return {self._check: bool(info[name])}
        if hasattr(self.env, "check_success"):
            return {self._check: bool(self.env.check_success())}
        raise ValueError(
            'a step\'s info has no "success", "is_success" or "checks". Add one in a wrapper'
        )

    def _take_in(self, episode: _Episode, transition: Transition) -> None:
        observation, _, *flags, info = transition
        before = episode.verdict
        episode.steps += 1
        episode.hazards = truths(info.get("hazards", {}))
        episode.measures = numbers(info.get("measures", {}))
        absorb(episode.digest, observation)
        if not episode.has_passed:
            episode.checks = self._checks(info)
        # LIBERO's one flag only means success, and a script may step on to see that it holds.
        is_liberos = len(flags) == 1 and hasattr(self.env, "check_success")
        is_cut = info.get(TRUNCATED_KEY) or episode.steps == self._most_steps
        if is_cut or (any(flags) and not is_liberos):
            episode.end()
        elif episode.has_passed and episode.verdict != before:
            episode.write()  # the script may stop here

    def step(self, action: Any) -> Transition:
        episode = self._episode if self._episode and not self._episode.is_over else None
        if episode and not episode.steps:
            # Only now, since a script may place the objects after `reset`.
            episode.start = state_digest(self.env) or episode.start
        try:
            transition: Transition = self.env.step(action)
        except Exception as error:
            if episode:
                episode.steps += 1
                episode.end(describe(error))
            raise
        if episode:
            self._take_in(episode, transition)
        return transition

    def close(self) -> None:
        self._leave()
        self.env.close()
