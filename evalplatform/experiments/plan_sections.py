"""The tables of an analysis plan that decide its numbers."""

import re
from collections.abc import Iterable
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from evalplatform.errors import quote
from evalplatform.experiments.statements import (
    Text,
)
from evalplatform.inputs.headers import fold
from evalplatform.inputs.settings import Label, Labels, Section
from evalplatform.stats.multiplicity import Adjustment

EVERY_OTHER = "*"
ONLY_CONDITION = "all"
"""The condition of runs in a study that names no such column."""

Method = Literal["t", "percentile", "bca", "guarded"]
DIFFERENCE = "difference"
Estimand = Literal["difference", "ratio", "shift", "superiority", "trimmed"]
Verdict = Literal["better", "worse", "equivalent", "inconclusive"]
Role = Literal["confirmatory", "exploratory"]
OutcomeType = Literal["continuous", "binary", "time", "ordinal", "nominal"]


def _one_or_more(value: object) -> object:
    return value if isinstance(value, list) else [value]


def has_repeats(names: Iterable[str]) -> bool:
    folded = [fold(name) for name in names]
    return len(set(folded)) < len(folded)


def _percentile(summary: str) -> float:
    if not re.fullmatch(r"p(\d\d?(\.\d+)?|100)", summary):
        raise ValueError(f'there is no summary {quote(summary)}. Use "mean", "median" or as "p95"')
    return float(summary[1:]) / 100


_IN_LOWER_CASE = BeforeValidator(lambda name: str(name).strip().lower())
Headers = Annotated[Labels, Field(min_length=1)]
Positive = Annotated[float, Field(gt=0)]
_LIST = (BeforeValidator(_one_or_more), Field(min_length=1, max_length=100))


class Design(Section):
    unit: Headers | None = None
    condition: Headers | None = None
    repetition: Headers | None = None
    repetitions: int | None = Field(default=None, ge=1, le=100_000)
    units: int | None = Field(default=None, ge=1, le=1_000_000)
    strata: Headers | None = None
    cluster: Headers | None = None
    paired: bool | None = None
    controls: Labels = Field(default_factory=list)
    failure_category: str | None = None

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.condition and self.paired is None:
            raise ValueError(
                "it doesn't say whether the design is paired. Add paired = true if the same "
                "units ran under every condition, else paired = false"
            )
        if self.unit and self.unit == self.condition:
            raise ValueError("its unit is its condition. Name the column of independent units")
        if (self.repetitions or 1) > 1 and not self.repetition:
            raise ValueError("it plans repetitions, but no column numbers them. Add repetition")
        return self


class Ratings(Section):
    file: str | None = Field(default=None, min_length=1)
    sheet: Label | None = None
    rater: str | None = None
    """The column that names each row's rater."""
    raters: Labels | None = None
    """In place of `rater`: the columns that hold one rater's ratings each."""
    item: Headers | None = None
    round: str | None = None
    repetitions: int | None = Field(default=None, ge=1, le=100_000)

    @model_validator(mode="after")
    def _has_one_layout(self) -> Self:
        if (self.rater is None) == (self.raters is None):
            raise ValueError(
                "it needs either rater or raters. Set rater to the column that names the rater, "
                "or raters to a list of columns if each rater has one"
            )
        if self.raters is None:
            return self
        if not self.raters or has_repeats(self.raters):
            raise ValueError("raters needs each rater's column once. Correct the list")
        if {*map(fold, self.raters)} & {*map(fold, self.item or ())}:
            raise ValueError("a column is in both raters and item. Remove it from one")
        return self


class Outcome(Section):
    name: Text
    column: str | None = None
    type: OutcomeType
    better: Literal["higher", "lower"] = "higher"
    event: str | None = None
    non_event: Literal["censored", "never"] | None = None
    horizon: Positive | None = None
    missing: Literal["exclude", "failure"] | None = None
    smallest_effect: Positive | None = None
    scale: Labels | None = None
    range: list[float] | None = Field(default=None, min_length=2, max_length=2)
    yes: Labels = Field(default_factory=list)
    no: Labels = Field(default_factory=list)
    ratings: Ratings | None = None
    definition: Text | None = None
    measured_in: Text | None = None
    summary: Annotated[str, _IN_LOWER_CASE] = "mean"

    @property
    def quantile(self) -> float | None:
        """Of a unit's runs, if that and not their mean is the unit's number."""
        if self.summary == "mean":
            return None
        return 0.5 if self.summary == "median" else _percentile(self.summary)

    @property
    def header(self) -> str:
        return self.column or self.name

    @property
    def categories(self) -> list[str]:
        """The labels that values are positions in; none for an outcome that is a number."""
        return self.scale or [] if self.type in ("ordinal", "nominal") else []

    @property
    def bounds(self) -> tuple[float, float] | None:
        """The least and the greatest value that a run can count as."""
        if self.type == "binary":
            return 0.0, 1.0
        if self.horizon is not None:
            return 0.0, self.horizon
        if self.categories:
            return 1.0, float(len(self.categories))
        ends = self.range or [float(label) for label in self.scale or ()]
        return (min(ends), max(ends)) if ends else None

    @property
    def good_sign(self) -> int:
        """The sign of an estimate that favours `a`. An ordinal one is turned to be positive."""
        return 1 if self.better == "higher" or self.type == "ordinal" else -1

    @model_validator(mode="after")
    def _keys_fit_the_type(self) -> Self:
        belongs = {
            **dict.fromkeys(("event", "non_event", "horizon"), ("time",)),
            **dict.fromkeys(("yes", "no"), ("binary", "time")),
            **dict.fromkeys(("scale", "ratings"), ("ordinal", "nominal", "continuous")),
            "range": ("continuous",),
        }
        for key, types in belongs.items():
            if getattr(self, key) and self.type not in types:
                raise ValueError(f"{key} doesn't apply to the type {self.type}. Remove it")
        if self.quantile is not None and self.type not in ("continuous", "time"):
            raise ValueError(f"summary doesn't apply to the type {self.type}. Remove it")
        if self.type == "time" and self.horizon is None:
            raise ValueError("a time needs a horizon. Add the time up to which runs were followed")
        if (self.event is None) != (self.non_event is None):
            raise ValueError(
                'event and non_event go together. Name the column, and set non_event = "censored" '
                'if a run without the event was cut short, or "never" if it gave up'
            )
        if self.column and self.ratings and self.ratings.raters:
            raise ValueError("column doesn't apply where each rater has a column. Remove it")
        if self.type == "nominal" and not self.ratings:
            raise ValueError("the type nominal is for rater agreement only. Add ratings")
        if self.type in ("ordinal", "nominal") and not self.scale:
            raise ValueError("it has no scale. List every category, from lowest to highest")
        if self.scale is not None and (len(self.scale) < 2 or has_repeats(self.scale)):
            raise ValueError("a scale needs two categories or more, each once. Correct it")
        if {*map(fold, self.yes)} & {*map(fold, self.no)}:
            raise ValueError("a value is in both yes and no. Remove it from one")
        try:
            bounds = self.bounds
        except ValueError:
            raise ValueError('its scale is not numbers. Use type = "ordinal"') from None
        if bounds and not bounds[0] < bounds[1]:
            raise ValueError("its range has no width. Give the least and greatest possible values")
        if self.missing == "failure" and (bounds is None or self.type == "nominal"):
            raise ValueError(
                'missing = "failure" needs a worst value, which this outcome lacks. '
                'Use "exclude", or give a continuous outcome a range = [least, greatest]'
            )
        if self.type in ("binary", "ordinal") and (self.smallest_effect or 0) >= 1:
            raise ValueError("its smallest_effect is a share, below 1. Write 5 points as 0.05")
        return self


class Contrast(Section):
    outcome: str
    a: Label
    b: Label
    family: Text | None = None
    role: Role = "exploratory"
    method: Method = "t"
    estimand: Annotated[Estimand, _IN_LOWER_CASE] = "difference"
    margin: Positive | None = None

    @model_validator(mode="after")
    def _keys_fit_the_estimand(self) -> Self:
        allowed = {DIFFERENCE: (self.method,), "ratio": ("t", "percentile", "bca")}
        if self.method not in allowed.get(self.estimand, ("t",)):
            raise ValueError(f"{self.estimand} has no interval by that method. Remove method")
        if self.estimand == "ratio" and (self.margin or 2) <= 1:
            raise ValueError("a ratio's margin is a factor above 1. Write 5% as 1.05")
        if self.estimand == "superiority" and (self.margin or 0) >= 0.5:
            raise ValueError("its margin is a distance from one half. Write 40% to 60% as 0.1")
        return self


class Gate(Section):
    name: Text
    outcome: str | None = None
    a: Label | None = None
    b: Label | None = None
    estimand: Annotated[Estimand, _IN_LOWER_CASE] | None = None
    max_high: float | None = None
    min_low: float | None = None
    max_unresolved: float | None = Field(default=None, ge=0, le=1)
    verdict: Annotated[list[Annotated[Verdict, _IN_LOWER_CASE]], *_LIST] | None = None

    @property
    def limits(self) -> list[float]:
        return [limit for limit in (self.max_high, self.min_low) if limit is not None]

    @model_validator(mode="after")
    def _can_fail(self) -> Self:
        if not self.limits and not self.verdict and self.max_unresolved is None:
            raise ValueError("it limits nothing. Give max_high, min_low, verdict or max_unresolved")
        return self


class Family(Section):
    adjustment: Annotated[Adjustment, _IN_LOWER_CASE]


class Analysis(Section):
    resamples: int = Field(default=10_000, ge=199, le=10_000_000)
    least_units: int = Field(default=3, ge=2)
    least_overlap: float = Field(default=0.8, gt=0, le=1)


class Planning(Section):
    outcome: str | None = None
    effect: Positive | None = None
    sd: float | None = Field(default=None, ge=0)
    run_sd: float = Field(default=0.0, ge=0)
    pilot: bool = False
    paired: bool | None = None
    units: Annotated[list[Annotated[int, Field(ge=2, le=10**9)]], *_LIST] | None = None
    repetitions: Annotated[list[Annotated[int, Field(ge=1, le=10**9)]], *_LIST] | None = None
    sd_factors: Annotated[list[Positive], *_LIST] = Field(default=[0.75, 1.0, 1.5])
    power: float = Field(default=0.8, ge=0.5, lt=1)
    comparisons: int = Field(default=1, ge=1, le=10**6)
    cluster_size: float | None = Field(default=None, ge=1)
    icc: float | None = Field(default=None, ge=0, le=1)

    @model_validator(mode="after")
    def _has_a_variance(self) -> Self:
        if self.pilot == (self.sd is not None) or (self.pilot and self.run_sd):
            raise ValueError(
                "it needs one source of variance. State sd, or set pilot = true to estimate it "
                "from this study's runs"
            )
        if (self.cluster_size is None) != (self.icc is None) or (self.pilot and self.cluster_size):
            raise ValueError("cluster_size and icc go together, and a pilot estimates both")
        if self.pilot and self.outcome is None:
            raise ValueError("a pilot needs an outcome. Name the one to plan for")
        if not (self.pilot or self.sd or self.run_sd):
            raise ValueError("sd and run_sd are both zero. State how much units or runs vary")
        return self
