"""The settings of a hazards study."""

from typing import Any, Literal

from pydantic import Field, field_validator, model_validator

from evalplatform.errors import quote
from evalplatform.inputs.settings import Columns, Labels, Section, StudySettings

Kill = Literal["significant", "any"]


class HazardsColumns(Columns):
    policy: Labels | None = None
    task: Labels | None = None
    seed: Labels | None = None
    operator: str | None = None
    magnitude: str | None = None
    status: str | None = None
    check: dict[str, str] = Field(default_factory=dict)
    hazard: dict[str, str] = Field(default_factory=dict)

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


class HazardsSettings(StudySettings):
    catalogue: str = Field(min_length=1)
    tasks: Labels = Field(default_factory=list)
    kill: Kill = "significant"
    campaign: Campaign | None = None
    columns: HazardsColumns = HazardsColumns()

    def other_inputs(self) -> list[str]:
        return [self.catalogue, *self.tasks]
