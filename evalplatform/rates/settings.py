"""The settings of a rates study."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from evalplatform.harnesses.measures import OutcomeValues
from evalplatform.inputs.settings import Columns, Label, Labels, Section, StudySettings

EPISODE_WEIGHTED = "episode_weighted_resolved"
TASK_WEIGHTED = "task_weighted_resolved"
TASK_WEIGHTED_COMPLETE = "task_weighted_complete"
DEFAULT_MEASURE = "outcome"
UNGROUPED = "all"
"""The group, or the arm, of episodes that have no such column."""

Method = Literal["percentile", "bca", "t", "guarded"]
Mode = Literal["auto", "exhaustive", "monte-carlo"]
Independence = Literal[
    "declared-independent", "unknown", "dependence-remains", "assumed-for-illustration"
]


def _full_estimand_name(value: object) -> object:
    short = {"task_weighted": TASK_WEIGHTED, "episode_weighted": EPISODE_WEIGHTED}
    name = value.replace("-", "_") if isinstance(value, str) else value
    return short.get(name, name) if isinstance(name, str) else name


class RatesColumns(Columns):
    task: Labels | None = None
    arm: Labels | None = None
    episode: Labels | None = None
    group: Labels | None = None
    error: str | None = None
    outcome: str | None = None


class Measure(OutcomeValues):
    column: str | None = None
    arms: Labels | None = None


class Arms(Section):
    baseline: Label | None = None


class Resampling(Section):
    mode: Mode = "auto"
    replicates: int = Field(default=10_000, ge=32, le=10_000_000)


class Coverage(Section):
    replicates: int = Field(default=2000, ge=0, le=1_000_000)


class Gate(Section):
    name: str = Field(min_length=1)
    measure: str | None = None
    group: Label | None = None
    arm: Label | None = None
    baseline: Label | None = None
    estimand: Annotated[
        Literal["task_weighted_resolved", "episode_weighted_resolved", "task_weighted_complete"],
        BeforeValidator(_full_estimand_name),
    ] = "task_weighted_resolved"
    method: Method | None = None
    max_high: float | None = Field(default=None, ge=-1, le=1)
    min_low: float | None = Field(default=None, ge=-1, le=1)
    max_unresolved: float | None = Field(default=None, ge=0, le=1)

    @property
    def deciding_method(self) -> Method:
        return self.method or ("percentile" if self.estimand == EPISODE_WEIGHTED else "guarded")

    @model_validator(mode="after")
    def _can_fail(self) -> Self:
        if self.max_high is None and self.min_low is None and self.max_unresolved is None:
            raise ValueError("it sets no limit. Add max_high, min_low or max_unresolved")
        if self.estimand == EPISODE_WEIGHTED and self.method in ("t", "guarded"):
            raise ValueError(f"{self.method} needs a task-weighted estimand. Use percentile or bca")
        if self.baseline is not None and self.baseline == self.arm:
            raise ValueError("its arm is its baseline. Leave baseline out to limit the arm's rate")
        return self


class Population(Section):
    """The contract's declarations, under its names or their snake_case forms."""

    model_config = Section.model_config | {"validate_by_name": True}

    tasks: str | None = None
    episodes: str | None = None
    selection: str | None = None
    task_independence: Independence | None = Field(default=None, alias="taskIndependence")
    independence_basis: str | None = Field(default=None, alias="independenceBasis")
    residual_dependence: str | None = Field(default=None, alias="residualDependence")


class MatchedArm(Section):
    conditions: dict[str, Label] = Field(default_factory=dict)
    intervention: str | None = None


class Matching(Section):
    """`outcome_criteria`, and a table per arm."""

    model_config = Section.model_config | {"validate_by_name": True, "extra": "allow"}
    __pydantic_extra__: dict[str, MatchedArm]

    outcome_criteria: str | None = Field(default=None, alias="outcomeCriteria")

    @property
    def arms(self) -> dict[str, MatchedArm]:
        return self.__pydantic_extra__

    @model_validator(mode="after")
    def _arms_are_matched(self) -> Self:
        arms = list(self.arms.values())
        if any(arm.conditions != arms[0].conditions for arm in arms):
            raise ValueError(
                "the arms' conditions differ, so they aren't matched. "
                "Put what differs under intervention"
            )
        interventions = [arm.intervention for arm in arms if arm.intervention]
        if len(set(interventions)) < len(interventions):
            raise ValueError("two arms have the same intervention. Say how they differ")
        return self


class RatesSettings(StudySettings):
    columns: RatesColumns = RatesColumns()
    measures: dict[str, Measure] = Field(default_factory=dict)
    arms: Arms = Arms()
    resampling: Resampling = Resampling()
    coverage: Coverage = Coverage()
    gates: list[Gate] = Field(default_factory=list)
    population: Population | None = None
    matching: Matching | None = None

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if len({gate.name for gate in self.gates}) < len(self.gates):
            raise ValueError("two gates have the same name. Rename one")
        assumed = self.population and self.population.task_independence
        if assumed == "assumed-for-illustration" and self.evidence != "synthetic":
            raise ValueError(
                'independence "assumed-for-illustration" needs evidence = "synthetic". '
                'For measurements, say "declared-independent", "unknown" or "dependence-remains"'
            )
        return self
