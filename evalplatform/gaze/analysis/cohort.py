"""The measures of trials and participants as arrays, so that a policy is quick to try."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from evalplatform.gaze.analysis.gathering import Columns, Flags
from evalplatform.gaze.analysis.grouping import Indices, number_groups
from evalplatform.gaze.analysis.metrics import COUNTS, issue_fractions
from evalplatform.gaze.analysis.parts import Measured
from evalplatform.gaze.analysis.rules import QUALITY_RULES, RULES
from evalplatform.gaze.tables import AMOUNTS

Failures = NDArray[np.uint32]
"""Per unit, a bit for each rule that it fails."""
Limits = Mapping[str, float]


def _failures(metrics: Columns, limits: Limits, level: str) -> Failures:
    failures = np.zeros(len(metrics["n_rows"]), np.uint32)
    for bit, rule in enumerate(RULES):
        metric = rule.trial_metric if level == "trial" else rule.participant_metric
        if metric and rule.name in limits:
            failures |= rule.beyond(metrics[metric], limits[rule.name]).astype(np.uint32) << bit
    return failures


def _measures(rows: pl.DataFrame, level: str) -> Columns:
    names = {getattr(rule, f"{level}_metric") for rule in QUALITY_RULES}
    return {name: rows[name].cast(pl.Float64).to_numpy() for name in rows.columns if name in names}


class Cohort:
    """What was recorded between trials is left out, though its participant is not."""

    def __init__(self, measured: Measured) -> None:
        self.measured = measured
        every = measured.metrics
        self.is_trial = ~every["between_trials"].to_numpy()
        owner, firsts = number_groups(every.select("participant"))
        self.owner, self.names = owner[self.is_trial], every["participant"].gather(firsts)
        counts = {name: every[name].to_numpy()[self.is_trial] for name in COUNTS}
        decreasing = every["decreasing_time"].to_numpy()[self.is_trial]
        self.trials: Columns = {**counts, **issue_fractions(counts), "decreasing_time": decreasing}
        self.trials |= _measures(measured.quality, "trial")
        pooled = {name: self._per_participant(values) for name, values in counts.items()}
        self.participants: Columns = {**pooled, **issue_fractions(pooled)}
        self.participants |= _measures(measured.people, "participant")
        self.participants["n_trials"] = self._per_participant(None)
        self.participants["decreasing_time_trials"] = self._per_participant(decreasing)
        self._has_samples = (measured.quality["samples"] > 0).fill_null(False).to_numpy()
        self._cell, self._due_owner = self._cells()

    def _per_participant(self, counts: NDArray[Any] | None) -> Indices:
        return np.bincount(self.owner, counts, len(self.names)).astype(np.int64)

    def _cells(self) -> tuple[Indices, Indices]:
        """Each trial's cell of participant and condition, or one past the last; and cells' owners.

        Someone is due every condition of their group, unless nobody has more than one.
        """
        trials = self.measured.quality.select("condition", "group", owner=pl.lit(self.owner))
        cells = trials.drop_nulls("condition").unique()
        if cells["owner"].is_duplicated().any():
            people = self.measured.people.select("group", owner=pl.int_range(pl.len()))
            cells = people.join(cells["group", "condition"].unique(), "group", nulls_equal=True)
        cells = cells.select("owner", "condition", cell=pl.int_range(pl.len()))
        placed = trials.join(cells, ["owner", "condition"], "left", maintain_order="left")
        return placed["cell"].fill_null(cells.height).to_numpy(), cells["owner"].to_numpy()

    def _fewest_per_condition(self, usable: Flags) -> NDArray[np.float64]:
        fewest, cells = np.full(len(self.names), np.nan), len(self._due_owner)
        if cells:
            np.fmin.at(fewest, self._due_owner, np.bincount(self._cell, usable, cells)[:cells])
        return fewest

    def judge(self, limits: Limits) -> tuple[Failures, Failures, Columns]:
        """The trials' and the participants' failures, and the participants' metrics."""
        of_trials = _failures(self.trials, limits, "trial")
        flagged, usable = self._per_participant(of_trials > 0), (of_trials == 0) & self._has_samples
        with np.errstate(invalid="ignore"):
            participants = self.participants | {
                "flagged_trials": flagged,
                "flagged_trial_fraction": flagged / self.participants["n_trials"],
                "usable_trials": self._per_participant(usable),
                "usable_trials_per_condition": self._fewest_per_condition(usable),
            }
        return of_trials, _failures(participants, limits, "participant"), participants

    def kept(self, limits: Limits) -> Flags:
        """The trials that fail no rule, of the participants who fail none."""
        of_trials, of_participants, _ = self.judge(limits)
        return np.asarray((of_trials == 0) & (of_participants == 0)[self.owner])

    def _amounts(self, trials: Flags, people: Flags) -> dict[str, int]:
        """Someone is left while a trial of theirs is."""
        kept = trials & people[self.owner]
        sizes = (
            self.trials["n_rows"] @ kept,
            np.count_nonzero(kept),
            np.count_nonzero(self._per_participant(kept)),
        )
        return dict(zip(AMOUNTS, map(int, sizes), strict=True))

    def _baseline(self) -> dict[str, int]:
        sizes = (int(self.participants["n_rows"].sum()), len(self.owner), len(self.names))
        return dict(zip(AMOUNTS, sizes, strict=True))

    def _with_shares(self, left: dict[str, int]) -> dict[str, object]:
        return {f"retained_{amount}s": value for amount, value in left.items()} | {
            f"retained_{amount}_fraction": left[amount] / whole if whole else None
            for amount, whole in self._baseline().items()
        }

    def retained(self, trials: Flags, people: Flags) -> dict[str, object]:
        """What is left of the marked trials of the marked participants."""
        return self._with_shares(self._amounts(trials, people))

    def impact(self, trials: Flags, people: Flags, has_rules: bool) -> dict[str, object]:
        left = self._amounts(trials, people) if has_rules else self._baseline()
        row = self._with_shares(left)
        for amount, whole in self._baseline().items():
            row |= {f"baseline_{amount}s": whole, f"excluded_{amount}s": whole - left[amount]}
        return row
