"""The settings of a kinetics study."""

from collections import Counter
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from evalplatform.errors import quote, quote_list
from evalplatform.inputs.settings import Columns, Label, Labels, Section, StudySettings
from evalplatform.kinetics.reading.units import MOLAR, concentration_unit, rate_unit
from evalplatform.stats import proportions

LEAST_LEVELS = 4
UNNAMED = "all"
"""The series of readings that have no such column."""


def _concentration(text: str) -> str:
    if unit := concentration_unit(text):
        return unit
    raise ValueError(f"{quote(text)} is no known unit of concentration. Use {quote_list(MOLAR)}")


def _rate(text: str) -> str:
    if unit := rate_unit(text):
        return unit
    raise ValueError(
        f"{quote(text)} is no known unit of rate. Use M, mM, µM, nM or pM per s, min or h, as in "
        '"µM/min"; for any other, set units.rate_label, which gives no kcat'
    )


Concentration = Annotated[str, AfterValidator(_concentration)]


class KineticsColumns(Columns):
    substrate: str | None = None
    rate: str | None = None
    series: Labels | None = None
    replicate: Labels | None = None


class UnitSettings(Section):
    substrate: Concentration | None = None
    rate: Annotated[str, AfterValidator(_rate)] | None = None
    substrate_label: str | None = Field(default=None, min_length=1)
    rate_label: str | None = Field(default=None, min_length=1)

    @model_validator(mode="after")
    def _one_of_each(self) -> Self:
        for name in ("substrate", "rate"):
            if getattr(self, name) and getattr(self, f"{name}_label"):
                raise ValueError(f"both {name} and {name}_label are set. Remove one")
        return self


class Enzyme(Section):
    value: float = Field(gt=0)
    unit: Concentration


class Series(Section):
    columns: Labels = Field(default_factory=list)
    enzyme: Enzyme | None = None


class Design(Section):
    name: Label = Field(min_length=1)
    substrate: list[Annotated[float, Field(ge=0)]]
    vmax: float = Field(gt=0)
    km: float = Field(gt=0)
    noise_sd: float = Field(gt=0)

    @model_validator(mode="after")
    def _can_be_fitted(self) -> Self:
        if len(set(self.substrate) - {0}) < LEAST_LEVELS:
            raise ValueError(
                f"its substrate has fewer than {LEAST_LEVELS} distinct positive levels, so no "
                "replicate could be fitted. Add levels"
            )
        return self


class Coverage(Section):
    replicates: int = Field(default=2000, ge=0, le=100_000_000)
    max_series: int = Field(default=100, ge=0)
    gate: float | None = Field(default=None, gt=0, le=1)
    designs: list[Design] = Field(default_factory=list)

    @model_validator(mode="after")
    def _designs_are_usable(self) -> Self:
        if self.designs and not self.replicates:
            raise ValueError("designs are declared, but replicates is 0. Raise it, or remove them")
        for name, times in Counter(design.name for design in self.designs).items():
            if times > 1:
                raise ValueError(f"two designs are named {quote(name)}. Rename one")
        return self


class KineticsSettings(StudySettings):
    columns: KineticsColumns = KineticsColumns()
    layout: Literal["long", "wide"] | None = None
    reference: Label | None = None
    replicates: Literal["technical", "independent"] = "technical"
    units: UnitSettings = UnitSettings()
    enzyme: Enzyme | None = None
    series: dict[str, Series] = Field(default_factory=dict)
    coverage: Coverage = Coverage()

    @property
    def independent(self) -> bool:
        return self.replicates == "independent"

    @property
    def least_coverage(self) -> float:
        gate = self.coverage.gate
        return proportions.least_coverage(self.level) if gate is None else gate

    def enzyme_of(self, series: str) -> Enzyme | None:
        return (series in self.series and self.series[series].enzyme) or self.enzyme
