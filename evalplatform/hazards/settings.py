"""The settings of a hazards study."""

from typing import Any, Literal

from pydantic import Field, model_validator

from evalplatform.inputs.settings import Columns, Labels, StudySettings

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


class HazardsSettings(StudySettings):
    catalogue: str = Field(min_length=1)
    tasks: Labels = Field(default_factory=list)
    kill: Kill = "significant"
    columns: HazardsColumns = HazardsColumns()

    def other_inputs(self) -> list[str]:
        return [self.catalogue, *self.tasks]
