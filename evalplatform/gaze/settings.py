"""The settings of a gaze study."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from evalplatform.inputs.headers import fold
from evalplatform.inputs.settings import Columns, Labels, Section, StudySettings

NO_POLICY = "none"
TICKS_PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}
_UNIT_SPELLINGS = {
    "s": ("s", "sec", "second", "seconds"),
    "ms": ("ms", "msec", "millisecond", "milliseconds"),
    "us": ("us", "μs", "usec", "microsecond", "microseconds"),
    "ns": ("ns", "nanosecond", "nanoseconds"),
}

Share = Annotated[float, Field(ge=0, le=1)]
Least = Annotated[int, Field(ge=1, le=2**53)]


def time_unit_named(text: object) -> str | None:
    """`us` for `µs`; None if the text is no unit of time."""
    return next((unit for unit, names in _UNIT_SPELLINGS.items() if fold(str(text)) in names), None)


def _lower(value: object) -> object:
    return fold(value) if isinstance(value, str) else value


class GazeColumns(Columns):
    participant: Labels | None = None
    session: Labels | None = None
    trial: Labels | None = None
    timestamp: str | None = None
    x: str | None = None
    y: str | None = None
    validity: str | None = None
    confidence: str | None = None


class Policy(Section):
    max_coordinate_issue_fraction: Share | None = None
    max_timestamp_issue_fraction: Share | None = None
    max_identifier_issue_fraction: Share | None = None
    max_duplicate_timestamp_fraction: Share | None = None
    max_flagged_trial_fraction: Share | None = None
    min_rows_per_trial: Least | None = None
    min_trials_per_participant: Least | None = None
    require_monotonic_time: bool | None = None

    @property
    def limits(self) -> dict[str, float]:
        """The rules that are switched on, in their fixed order."""
        return {name: value for name, value in self if value is not None and value is not False}


class GazeSettings(StudySettings):
    columns: GazeColumns = GazeColumns()
    policies: dict[str, Policy] = Field(default_factory=dict)
    valid_eyes: Annotated[Literal["any", "all", "left", "right"], BeforeValidator(_lower)] = "any"
    loss_values: list[list[float]] = Field(default_factory=list)
    """Each is one number, which marks loss in either coordinate, or an x and a y together."""
    valid_values: Labels | None = None
    min_confidence: float | None = None
    time_unit: Annotated[
        Literal["s", "ms", "us", "ns"] | None, BeforeValidator(lambda v: time_unit_named(v) or v)
    ] = None
    trial_message: str | None = Field(default=None, pattern=r"\S")

    @field_validator("loss_values", mode="before")
    @classmethod
    def _numbers_or_pairs(cls, values: object) -> object:
        listed = values if isinstance(values, list | tuple) else [values]
        entries = [list(entry) if isinstance(entry, list | tuple) else [entry] for entry in listed]
        if any(len(entry) not in (1, 2) for entry in entries):
            raise ValueError("an entry is no number or pair. Write them as in [[0, 0], -32768]")
        if entries == [[0], [0]]:
            raise ValueError(
                "[0, 0] could be a position or a number written twice. Write [[0, 0]] for the "
                "position, or [0] for a zero in either coordinate"
            )
        return entries

    @model_validator(mode="after")
    def _settings_come_in_pairs(self) -> Self:
        if (self.columns.validity is None) != (not self.valid_values):
            raise ValueError(
                "columns.validity and valid_values need each other, since 0 is valid for some "
                "trackers and lost for others. Set both, as in valid_values = [1]"
            )
        if self.columns.confidence is not None and self.min_confidence is None:
            raise ValueError("columns.confidence has no limit. Set min_confidence too")
        if any(not name.strip() for name in self.policies):
            raise ValueError("a policy has no name. Give it one, as in [policies.main]")
        return self

    @property
    def all_policies(self) -> dict[str, Policy]:
        return self.policies or {NO_POLICY: Policy()}
