"""The settings of a hazards study."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from evalplatform.claims.scopes import NEW_TASKS, Scope
from evalplatform.errors import quote
from evalplatform.inputs.settings import Columns, Label, Labels, Section, StudySettings

Kill = Literal["significant", "any"]
REPLY_TIMEOUT = "reply_timeout_s"
"""An option of a campaign. Waiting longer for a slow server changes no finished episode."""
_PRIVATE_OPTION = re.compile(
    r"(^|_)(host(name)?|server|ur[il]|address|endpoint|user(name)?|(api)?key|token|secret|password"
    r"|auth\w*|headers|credentials?)$",
    re.IGNORECASE,
)


class HazardsColumns(Columns):
    policy: Labels | None = None
    task: Labels | None = None
    seed: Labels | None = None
    operator: str | None = None
    magnitude: str | None = None
    status: str | None = None
    start_id: Labels | None = None
    check: dict[str, str] = Field(default_factory=dict)
    hazard: dict[str, str] = Field(default_factory=dict)
    measure: dict[str, str] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _accept_quoted_keys(cls, table: Any) -> Any:
        """`"check.goal"` means what `check.goal` does, though TOML tells them apart."""
        if not isinstance(table, dict):
            return table
        nested = {key: value for key, value in table.items() if "." not in key}
        for key in (key for key in table if "." in key):
            group, _, name = key.partition(".")
            if isinstance(inner := nested.get(group, {}), dict):
                nested[group] = inner | {name: table[key]}
        return nested


def _private_keys(options: Mapping[str, Any]) -> Iterator[tuple[str, ...]]:
    for name, value in options.items():
        if _PRIVATE_OPTION.search(name):
            yield (name,)
        elif isinstance(value, dict):
            yield from ((name, *keys) for keys in _private_keys(value))


class Campaign(Section):
    adapter: str = Field(min_length=1)
    tasks: Labels = Field(min_length=1)
    seeds: int = Field(ge=1, le=100_000)
    operators: Labels | None = None
    timeout_s: float | None = Field(default=None, gt=0, le=1e6)
    options: dict[str, Any] = Field(default_factory=dict)

    @field_validator("tasks")
    @classmethod
    def _tasks_differ(cls, tasks: list[str]) -> list[str]:
        if repeated := [task for task in tasks if tasks.count(task) > 1]:
            raise ValueError(f"the task {quote(repeated[0])} is repeated. Keep one")
        return tasks


class MeasureLimit(Section):
    """An episode has the hazard if its measure lies beyond this."""

    measure: str = Field(min_length=1)
    max: float | None = None
    min: float | None = None

    @model_validator(mode="after")
    def _has_one_side(self) -> Self:
        if (self.max is None) == (self.min is None):
            raise ValueError("it needs either max or min. For both sides, declare two hazards")
        return self

    @property
    def value(self) -> float:
        value = self.min if self.max is None else self.max
        assert value is not None
        return value


class Gate(Section):
    name: str = Field(min_length=1)
    quantity: Literal["clean_success_rate", "success_rate"] = "clean_success_rate"
    policy: Label | None = None
    baseline: Label | None = None
    scope: Scope | None = None
    min_low: float | None = None
    max_high: float | None = None
    max_unresolved: float | None = Field(default=None, ge=0, le=1)

    @model_validator(mode="after")
    def _can_fail(self) -> Self:
        limits = [limit for limit in (self.min_low, self.max_high) if limit is not None]
        if not limits and self.max_unresolved is None:
            raise ValueError("it sets no limit. Add min_low or max_unresolved")
        if limits and self.min_low is None:
            raise ValueError(
                "it is on a success rate, so max_high alone would pass any worse result. For "
                '"at most 5 points worse", write min_low = -0.05'
            )
        if any(abs(limit) > 1 for limit in limits):
            raise ValueError("its limits must lie between −1 and 1. Five points are 0.05")
        if self.baseline is None and self.min_low is not None and self.min_low <= 0:
            raise ValueError(
                "without a baseline it limits the policy's own rate, which is never below 0. To "
                "limit the difference, name the baseline in the gate too"
            )
        if self.baseline is not None and self.baseline == self.policy:
            raise ValueError("its policy is its baseline. Leave one of them out")
        return self


class HazardsSettings(StudySettings):
    catalogue: str | None = Field(default=None, min_length=1)
    tasks: Labels = Field(default_factory=list)
    kill: Kill = "significant"
    baseline: Label | None = None
    scope: Scope = NEW_TASKS
    check_starts: bool = True
    limits: dict[str, MeasureLimit] = Field(default_factory=dict)
    gates: list[Gate] = Field(default_factory=list)
    campaign: Campaign | None = None
    columns: HazardsColumns = HazardsColumns()

    @field_validator("gates")
    @classmethod
    def _names_differ(cls, gates: list[Gate]) -> list[Gate]:
        names = [gate.name for gate in gates]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"two gates are named {quote(repeated[0])}. Rename one")
        return gates

    def private_keys(self) -> list[tuple[str, ...]]:
        options = self.campaign.options if self.campaign else {}
        return [("campaign", "options", *keys) for keys in _private_keys(options)]

    def catalogue_files(self) -> list[str]:
        return [self.catalogue] if self.catalogue else []

    def other_inputs(self) -> list[str]:
        return [*self.catalogue_files(), *self.tasks]
