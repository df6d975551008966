"""What an answer rests on: its tasks and episodes, and those that it leaves out."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any, Self

import polars as pl

from evalplatform.rates.settings import UNGROUPED
from evalplatform.stats.student import Interval
from evalplatform.stats.units import ArmGaps, Gaps

_ROLES = ("arm", "baseline")


def arm_name(arm: str) -> str:
    """As the subject of a sentence."""
    return "the run" if arm == UNGROUPED else arm


@dataclass(frozen=True)
class ArmBasis:
    """The columns of `rate_comparisons` that start with `arm_` or `baseline_`."""

    name: str
    value: float | None
    resolved: int
    failures: int | None
    planned: int
    unresolved: int
    errors: int
    absent: int
    empty_tasks: int
    judged: float | None = None
    labels: int | None = None

    @property
    def counted_as_failed(self) -> int:
        """The episodes without an outcome that `[missing]` turns into failures."""
        return max(0, self.errors + self.absent - self.unresolved)


@dataclass(frozen=True)
class Basis:
    """A row of `rate_comparisons`."""

    group: str
    measure: str
    slice: str | None
    arms: tuple[ArmBasis, ...]
    """The arm, and then its baseline if it has one."""
    tasks: int
    shared_tasks: int
    clusters: int | None
    worst_case: Interval
    labels_worth: int | None = None
    tasks_to_come: int | None = None
    """None unless its bounds are sequential."""

    @classmethod
    def from_row(cls, row: Mapping[str, Any]) -> Self:
        names = [field.name for field in fields(ArmBasis)[1:]]
        arms = (
            ArmBasis(row[role], *(row[f"{role}_{name}"] for name in names))
            for role in _ROLES
            if row[role] is not None
        )
        return cls(
            group=row["group_name"],
            measure=row["measure"],
            slice=row["slice"],
            arms=tuple(arms),
            tasks=row["tasks"],
            shared_tasks=row["shared_tasks"],
            clusters=row["clusters"],
            worst_case=Interval(row["worst_case_low"], row["worst_case_high"]),
            labels_worth=row["labels_worth"],
            tasks_to_come=row["tasks_to_come"],
        )

    def row(self) -> dict[str, object]:
        of_arms = {
            f"{role}_{name}": value
            for role, arm in zip(_ROLES, self.arms, strict=False)
            for name, value in asdict(arm).items()
            if name != "name"
        }
        return {
            **self.key,
            "slice": self.slice,
            "tasks": self.tasks,
            "shared_tasks": self.shared_tasks,
            "clusters": self.clusters,
            "worst_case_low": self.worst_case.low,
            "worst_case_high": self.worst_case.high,
            "labels_worth": self.labels_worth,
            "tasks_to_come": self.tasks_to_come,
            **of_arms,
        }

    @property
    def is_contrast(self) -> bool:
        return len(self.arms) == 2

    @property
    def is_audited(self) -> bool:
        return self.arms[0].labels is not None

    @property
    def is_sequential(self) -> bool:
        return self.tasks_to_come is not None

    @property
    def names(self) -> list[str]:
        return [arm.name for arm in self.arms]

    @property
    def baseline(self) -> str | None:
        return self.names[1] if self.is_contrast else None

    @property
    def key(self) -> dict[str, str | None]:
        """The columns that name it in the other tables."""
        panel = {"group_name": self.group, "measure": self.measure}
        return {**panel, "arm": self.names[0], "baseline": self.baseline}

    @property
    def same(self) -> list[pl.Expr]:
        """Selects its rows in a table that has those columns."""
        return [pl.col(name).eq_missing(pl.lit(value)) for name, value in self.key.items()]

    @property
    def is_complete(self) -> bool:
        return not any(arm.unresolved for arm in self.arms)

    @property
    def gaps(self) -> Gaps:
        return Gaps(
            planned_units=self.tasks,
            units_left_out=self.tasks - self.shared_tasks,
            arms=tuple(ArmGaps(arm_name(a.name), a.planned, a.unresolved) for a in self.arms),
            worst_case=self.worst_case,
        )
