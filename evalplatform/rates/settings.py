"""The settings of a rates study."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from evalplatform.advice import Setting
from evalplatform.claims.scopes import NEW_TASKS, THESE_TASKS, Scope
from evalplatform.errors import InputError, quote
from evalplatform.harnesses.measures import OutcomeValues
from evalplatform.inputs.directions import Better
from evalplatform.inputs.settings import Columns, Label, Labels, Section, StudySettings
from evalplatform.trends.settings import Trend

EPISODE_WEIGHTED = "episode_weighted_resolved"
TASK_WEIGHTED = "task_weighted_resolved"
TASK_WEIGHTED_COMPLETE = "task_weighted_complete"
SEQUENTIAL = Setting("gates.sequential")
DEFAULT_MEASURE = "outcome"
UNGROUPED = "all"
"""The group, or the arm, of episodes that have no such column."""

AUDIT_SHEETS = ("audit.csv", "audit.xlsx", "audit-[0-9]*.csv", "audit-[0-9]*.xlsx")
"""Where `evalplatform audit` writes its sheets, in the study's folder, or people save them."""

CountedAs = Literal["unresolved", "failure"]
Reduce = Literal["pass@k", "pass^k"]
PairMethod = Literal["guarded", "t"]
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
    cluster: Labels | None = None
    cluster_pattern: str | None = None
    slices: Labels = Field(default_factory=list)

    @field_validator("cluster_pattern")
    @classmethod
    def _captures_a_cluster(cls, pattern: str | None) -> str | None:
        try:
            if pattern is None or re.compile(pattern).groups == 1:
                return pattern
        except re.error as error:
            raise ValueError(f"it is no regular expression ({error}). Mend it") from None
        raise ValueError("it must have one group. Put the cluster's part of an id in parentheses")

    @property
    def has_clusters(self) -> bool:
        return bool(self.cluster or self.cluster_pattern)


class Measure(OutcomeValues):
    column: str | None = None
    arms: Labels | None = None
    type: Literal["binary", "score"] = "binary"
    range: list[float] | None = Field(default=None, min_length=2, max_length=2)
    better: Better | None = None
    reduce: Reduce | None = None
    k: int | None = Field(default=None, ge=1)
    audit: str | None = Field(default=None, pattern=r"\S")

    @property
    def is_score(self) -> bool:
        return self.type == "score" or self.reduce is not None

    @model_validator(mode="after")
    def _is_one_sort(self) -> Self:
        if (self.reduce is None) != (self.k is None):
            raise ValueError('reduce and k go together. Give both, as in reduce = "pass@k", k = 4')
        if self.reduce and self.audit:
            raise ValueError(f"{self.reduce} needs a label for every episode. Remove audit")
        if self.reduce and self.range not in (None, [0, 1]):
            raise ValueError(f"{self.reduce} is a share of successes. Remove range")
        if not self.is_score and self.range:
            raise ValueError('a range describes a score. Add type = "score"')
        if self.range and self.range[0] >= self.range[1]:
            raise ValueError("its range is empty. Write the least value first, as in [0, 1]")
        return self


class Missing(Section):
    errors: CountedAs = "unresolved"
    absent: CountedAs = "unresolved"


class Leaderboard(Section):
    enabled: bool = True
    method: PairMethod = "guarded"


class Arms(Section):
    baseline: Label | None = None


class Resampling(Section):
    mode: Mode = "auto"
    replicates: int = Field(default=10_000, ge=32, le=10_000_000)


class Coverage(Section):
    replicates: int = Field(default=0, ge=0, le=1_000_000)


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
    scope: Scope | None = None
    slice: str | None = None
    max_high: float | None = None
    min_low: float | None = None
    max_unresolved: float | None = Field(default=None, ge=0, le=1)
    sequential: bool = False

    @property
    def deciding_method(self) -> Method:
        return self.method or ("percentile" if self.estimand == EPISODE_WEIGHTED else "guarded")

    @property
    def reads_answer(self) -> bool:
        """Whether it limits the headline's interval, and not one of `rate_intervals`."""
        return self.deciding_method == "guarded"

    @model_validator(mode="after")
    def _can_fail(self) -> Self:
        if self.max_high is None and self.min_low is None and self.max_unresolved is None:
            raise ValueError("it sets no limit. Add max_high, min_low or max_unresolved")
        if self.estimand == EPISODE_WEIGHTED and self.method in ("t", "guarded"):
            raise ValueError(f"{self.method} needs a task-weighted estimand. Use percentile or bca")
        if self.sequential and not self.reads_answer:
            raise ValueError("a sequential gate has its own bounds. Remove its method and estimand")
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

    @property
    def doubts_independence(self) -> bool:
        return self.task_independence in ("unknown", "dependence-remains")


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
    scope: Scope = NEW_TASKS
    tasks: Annotated[int, Field(ge=1, le=10_000_000)] | str | None = None
    missing: Missing = Missing()
    leaderboard: Leaderboard | None = None
    resampling: Resampling = Resampling()
    coverage: Coverage = Coverage()
    gates: list[Gate] = Field(default_factory=list)
    population: Population | None = None
    matching: Matching | None = None
    trend: Trend | None = None

    def population_in(self, facts: Mapping[str, Any]) -> Population:
        """A contract file declares its own."""
        if "contract" in facts:
            return Population(**facts["contract"]["population"])
        return self.population or Population()

    @property
    def audit_columns(self) -> list[str]:
        return list(dict.fromkeys(filter(None, (each.audit for each in self.measures.values()))))

    def other_inputs(self) -> list[str]:
        task_list = [self.tasks] if isinstance(self.tasks, str) else []
        return [*task_list, *(AUDIT_SHEETS if self.audit_columns else ())]

    @model_validator(mode="after")
    def _gates_have_their_intervals(self) -> Self:
        for gate in self.gates:
            obstacles = {
                "is for new tasks only": (gate.scope or self.scope) == THESE_TASKS,
                "knows no clusters": self.columns.has_clusters,
                "is not computed for slices": gate.slice is not None,
                "is not computed for a trend": self.trend is not None,
            }
            obstacle = next((text for text, applies in obstacles.items() if applies), None)
            if obstacle and not gate.reads_answer:
                raise ValueError(
                    f"the {gate.deciding_method} interval of the gate {quote(gate.name)} "
                    f"{obstacle}. Remove the gate's method and estimand"
                )
        return self

    @model_validator(mode="after")
    def _methods_go_together(self) -> Self:
        is_sequential = any(gate.sequential for gate in self.gates)
        is_ranked_by_t = self.leaderboard is not None and self.leaderboard.method == "t"
        if is_sequential and self.columns.has_clusters:
            cause = "sequential bounds need independent tasks, and these come in clusters"
            fix = "Take each cluster as one task, with its tasks as episodes; or look only once."
            raise InputError(SEQUENTIAL, cause, fix)
        if self.trend and (is_sequential or self.audit_columns):
            cause = "a trend can't have a sequential gate or an audit"
            raise InputError(Setting("trend"), cause, "Give those a study of their own.")
        if self.trend and self.leaderboard and self.leaderboard.enabled:
            cause = "a trend follows its runs in order, and doesn't rank them"
            raise InputError(Setting("leaderboard"), cause, "Remove it, or remove [trend].")
        if is_ranked_by_t and self.audit_columns:
            cause = "the t interval can't be corrected by labels"
            raise InputError(Setting("leaderboard.method"), cause, "Remove it.")
        return self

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
