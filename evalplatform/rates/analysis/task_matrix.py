"""Rates and scores in one form: a value per task and arm, with what is missing beside it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from evalplatform.rates.analysis.counts import Integers, by_panel
from evalplatform.rates.analysis.scales import MeasureScale
from evalplatform.rates.tables import RATE_AUDITS, RATE_TASK_LABELS
from evalplatform.reports.wording import natural_order
from evalplatform.stats.clusters import Clustering
from evalplatform.stats.means import Floats
from evalplatform.stats.units import Arm, Labels, Repeats

Rows = NDArray[np.intp]
CELLS = (
    *("value", "variance", "lowest", "highest", "worst_case_low", "worst_case_high"),
    *("resolved", "planned", "errors", "absent"),
)


@dataclass(frozen=True)
class TaskMatrix:
    """One group's values for one measure: a row per task, sorted by id, and a column per arm."""

    group: str
    measure: str
    scale: MeasureScale
    tasks: pl.Series
    arms: tuple[str, ...]
    value: Floats
    """NaN where the arm has none for the task."""
    variance: Floats
    lowest: Floats
    """Of any of the task's episodes."""
    highest: Floats
    worst_case_low: Floats
    worst_case_high: Floats
    resolved: Integers
    planned: Integers
    errors: Integers
    absent: Integers
    unlisted_tasks: int = 0
    """Further tasks that were planned, which no arm ran and no file names."""
    clusters: Integers | None = None
    slices: Mapping[str, Rows] = field(default_factory=dict)
    suites: Mapping[str, Rows] = field(default_factory=dict)
    audits: tuple[Labels, ...] | None = None
    """People's labels in each arm, if the values are a judge's."""

    @property
    def key(self) -> dict[str, object]:
        return {"group_name": self.group, "measure": self.measure}

    def arm(self, columns: int | Rows, rows: Rows) -> Arm:
        """One arm's values on some tasks; or several arms', a row each."""

        def taken(cells: NDArray[Any]) -> Floats:
            chosen = cells.T[columns]
            return chosen if len(rows) == len(self.tasks) else chosen.take(rows, axis=-1)

        repeats = Repeats(
            draws=taken(self.resolved) / self.scale.k,
            variances=taken(self.variance),
            lowest=taken(self.lowest),
            highest=taken(self.highest),
        )
        labels = None
        if self.audits is not None and isinstance(columns, int):
            labels = self.audits[columns].of_units(rows, len(self.tasks))
        return Arm(taken(self.value), repeats, labels)

    def so_far(self) -> "TaskMatrix":
        """For a run that is still going on: a task that has begun lacks only its errors."""
        ran = np.maximum(self.planned - self.absent, self.resolved)
        is_cut = (self.resolved > 0) & (ran < self.planned) & (self.scale.reduce is None)
        share = self.resolved / np.maximum(ran, 1)
        low, high = (share * self.value + (1 - share) * end for end in self.scale.possible_values)
        return replace(
            self,
            planned=np.where(is_cut, ran, self.planned),
            absent=np.where(is_cut, 0, self.absent),
            worst_case_low=np.where(is_cut, low, self.worst_case_low),
            worst_case_high=np.where(is_cut, high, self.worst_case_high),
        )

    def clustering(self, rows: Rows) -> Clustering | None:
        return None if self.clusters is None else Clustering.of(self.clusters[rows])


def _rate_cells(tasks: pl.DataFrame) -> pl.DataFrame:
    rate, failure, planned = pl.col("rate"), pl.col("failure"), pl.col("planned")
    resolved = failure + pl.col("success")
    return tasks.with_columns(
        value=rate,
        variance=pl.when(resolved > 1).then(rate * (1 - rate) / (resolved - 1)),
        lowest=rate.floor(),
        highest=rate.ceil(),
        resolved=resolved,
        worst_case_low=failure / planned,
        worst_case_high=1 - pl.col("success") / planned,
    )


def _cluster_codes(tasks: pl.Series, labels: pl.DataFrame) -> Integers | None:
    if labels.is_empty():
        return None
    # A planned task that never ran may have no label, and is then a cluster of its own.
    named = tasks.to_frame().join(labels, "task", how="left", maintain_order="left")
    codes = named.select(pl.coalesce("label", "task").rank("dense")).to_series()
    return codes.to_numpy().astype(np.int64)


def _members(tasks: pl.Series, labels: pl.DataFrame) -> dict[str, Rows]:
    members = (
        tasks.to_frame().with_row_index("row").join(labels, "task").group_by("label").agg("row")
    )
    found = {label: np.sort(np.array(rows, np.intp)) for label, rows in members.rows()}
    return {label: found[label] for label in sorted(sorted(found), key=natural_order)}


def _audits(tasks: pl.Series, arms: Sequence[str], labelled: pl.DataFrame) -> tuple[Labels, ...]:
    rows = labelled.join(tasks.to_frame().with_row_index("row"), "task")
    rows = rows.sort("row", "judged", "labelled")
    return tuple(
        Labels(own["row"].to_numpy().astype(np.intp), *own["judged", "labelled"].to_numpy().T)
        for own in (rows.filter(arm=arm) for arm in arms)
    )


def task_matrices(
    tasks: pl.DataFrame,
    task_scores: pl.DataFrame,
    scales: Mapping[str, MeasureScale],
    labels: pl.DataFrame | None = None,
    planned_tasks: Mapping[tuple[str, str], int] | None = None,
    audits: pl.DataFrame | None = None,
) -> Iterator[TaskMatrix]:
    """From `rate_tasks`, `rate_task_scores` and `rate_task_labels`; by group, then as `scales`."""
    labels = RATE_TASK_LABELS.frame([]) if labels is None else labels
    audits = RATE_AUDITS.frame([]) if audits is None else audits
    parts = by_panel(_rate_cells(tasks)) | by_panel(task_scores.rename({"score": "value"}))
    for group, measure in sorted(parts, key=lambda key: (key[0], list(scales).index(key[1]))):
        cells = parts[group, measure]
        arms = tuple(cells["arm"].filter(cells["task"] == cells["task"][0]))
        names = cells["task"].gather_every(len(arms))
        # Column by column in memory, since they are read arm by arm.
        columns = {
            name: np.asfortranarray(cells[name].to_numpy().reshape(-1, len(arms))) for name in CELLS
        }
        own_labels = labels.filter(group_name=group)
        labelled = audits.filter(group_name=group, measure=measure)
        yield TaskMatrix(
            group,
            measure,
            scales[measure],
            names,
            arms,
            **columns,
            unlisted_tasks=max(0, (planned_tasks or {}).get((group, measure), 0) - len(names)),
            clusters=_cluster_codes(names, own_labels.filter(role="cluster")),
            slices=_members(names, own_labels.filter(role="slice")),
            suites=_members(names, own_labels.filter(role="suite")),
            audits=_audits(names, arms, labelled) if scales[measure].is_audited else None,
        )
