"""The settings of an experiment: its analysis plan."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from evalplatform.experiments.plan_checks import check_plan
from evalplatform.experiments.plan_sections import (
    Analysis,
    Contrast,
    Design,
    Family,
    Gate,
    Outcome,
    Planning,
)
from evalplatform.experiments.statements import (
    Amendment,
    Oracle,
    Protocol,
    Raters,
    Reproduction,
    Text,
    Threats,
)
from evalplatform.experiments.trend_plan import check_trend, with_trend_defaults
from evalplatform.inputs.settings import StudySettings
from evalplatform.stats.multiplicity import Adjustment
from evalplatform.trends.settings import Trend


class ExperimentSettings(StudySettings):
    question: Text | None = None
    discussion: Text | None = None
    design: Design = Design()
    outcomes: list[Outcome] = Field(default_factory=list)
    contrasts: list[Contrast] = Field(default_factory=list)
    gates: list[Gate] = Field(default_factory=list)
    quality_gates: Literal["required", "advisory"] = "required"
    families: dict[str, Family] = Field(default_factory=dict)
    analysis: Analysis = Analysis()
    planning: Planning | None = None
    protocol: Protocol = Protocol()
    oracle: Oracle | None = None
    baselines: dict[str, Text] = Field(default_factory=dict)
    raters: Raters = Raters()
    threats: Threats = Threats()
    reproduction: Reproduction = Reproduction()
    amendments: list[Amendment] = Field(default_factory=list)
    trend: Trend | None = None

    @property
    def alpha(self) -> float:
        return float(1 - self.exact_level)

    def outcome(self, name: str) -> Outcome:
        return next(outcome for outcome in self.outcomes if outcome.name == name)

    def adjustment(self, family: str, role: str) -> Adjustment:
        if family in self.families:
            return self.families[family].adjustment
        return "holm" if role == "confirmatory" else "bh"

    def other_inputs(self) -> list[str]:
        files = (outcome.ratings.file for outcome in self.outcomes if outcome.ratings)
        return list(dict.fromkeys(filter(None, files)))

    @model_validator(mode="before")
    @classmethod
    def _follows_its_trend(cls, document: Any) -> Any:
        return with_trend_defaults(document)

    @model_validator(mode="after")
    def _is_a_plan(self) -> Self:
        if self.trend:
            check_trend(self)
        check_plan(self)
        return self
