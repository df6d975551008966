"""A catalogue of hazards, the faults that can cause them, and the checks that claim to see them."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any, Self

import polars as pl
from pydantic import AfterValidator, Field, model_validator

from evalplatform.errors import quote, suggest
from evalplatform.hazards.tables import JOINER, MATRIX
from evalplatform.inputs.documents import read_json
from evalplatform.inputs.headers import fold
from evalplatform.inputs.settings import Label, Section
from evalplatform.inputs.sources import SourceFile
from evalplatform.inputs.validation import validate
from evalplatform.pipeline.steps import Results

BASELINE = "none"
"""The operator of an unfaulted episode."""


def _plain_name(name: str) -> str:
    if not name.strip() or JOINER in name:
        raise ValueError(f"{quote(name)} is empty or has a {JOINER}. Rename it")
    return name


def _refuse_repeats(names: Iterable[str], what: str) -> None:
    """Tables match names whatever their case, so two that differ only by it are one."""
    if repeated := [name for name, times in Counter(map(fold, names)).items() if times > 1]:
        raise ValueError(f"the {what} {quote(repeated[0])} is repeated. Keep one")


Name = Annotated[str, AfterValidator(_plain_name)]


class Hazard(Section):
    id: Name
    name: str = ""
    gate: str
    reason: str = ""

    @property
    def is_gated(self) -> bool:
        return fold(self.gate) == "fail"


class Operator(Section):
    name: Name
    kind: str
    magnitudes: list[float] = Field(min_length=1)
    reaches: list[str]
    rationale: str = ""

    @model_validator(mode="after")
    def _is_a_fault(self) -> Self:
        if fold(self.name) == BASELINE:
            raise ValueError(f"{quote(BASELINE)} stands for the baseline. Rename the operator")
        if len(set(self.magnitudes)) < len(self.magnitudes):
            raise ValueError(f"operator {quote(self.name)} repeats a magnitude. Keep one")
        return self


class Catalogue(Section):
    name: str = ""
    version: Label = ""
    source: str = ""
    notes: str = ""
    hazards: list[Hazard]
    operators: list[Operator]
    checks: dict[Name, list[str]]

    @model_validator(mode="after")
    def _ids_are_unique_and_known(self) -> Self:
        ids = self.hazard_ids
        _refuse_repeats(ids, "hazard")
        _refuse_repeats((operator.name for operator in self.operators), "operator")
        _refuse_repeats(self.checks, "check")
        owners = [(f"operator {quote(o.name)}", o.reaches) for o in self.operators]
        owners += [(f"check {quote(name)}", hazards) for name, hazards in self.checks.items()]
        for owner, named in owners:
            for hazard in (hazard for hazard in named if hazard not in ids):
                cause = f"{owner} names the hazard {quote(hazard)}, which is not listed"
                raise ValueError(f"{cause}. {suggest(hazard, ids)}")
        return self

    @property
    def hazard_ids(self) -> list[str]:
        return [hazard.id for hazard in self.hazards]

    @property
    def mutants(self) -> list[tuple[Operator, float]]:
        return [(operator, size) for operator in self.operators for size in operator.magnitudes]

    def checks_of(self, hazard: str) -> list[str]:
        return [name for name, hazards in self.checks.items() if hazard in hazards]

    def operators_of(self, hazard: str) -> list[str]:
        return [operator.name for operator in self.operators if hazard in operator.reaches]

    def static_status(self, hazard: str, checks: Sequence[str] | None = None) -> str:
        """What can be said without an episode, of all the checks or only of these."""
        if not [name for name in self.checks_of(hazard) if checks is None or name in checks]:
            return "unchecked"
        return "untested" if self.operators_of(hazard) else "unreached"


class WrittenCatalogue(Catalogue):
    """A user's own, and not one that the columns imply."""

    hazards: list[Hazard] = Field(min_length=1)


def no_catalogue() -> Catalogue:
    return Catalogue(hazards=[], operators=[], checks={})


def read_catalogue(path: Path, place: str) -> Catalogue:
    return validate(WrittenCatalogue, read_json(path, place), place)


def looks_like_catalogue(file: SourceFile) -> bool:
    keys = set(re.findall(r'"(\w+)"\s*:\s*[\[{]', file.head_text()))
    return {"hazards", "operators"} <= keys


def catalogue_of(results: Results[Any]) -> Catalogue:
    """The study's file. It is empty if there is none."""
    return Catalogue.model_validate(results.facts["catalogue"])


def matrix_of(catalogue: Catalogue) -> pl.DataFrame:
    links = [("check", name, hazards) for name, hazards in catalogue.checks.items()]
    links += [("operator", operator.name, operator.reaches) for operator in catalogue.operators]
    return MATRIX.frame(
        [
            {"hazard": hazard.id, "role": role, "name": name, "linked": hazard.id in hazards}
            for hazard in catalogue.hazards
            for role, name, hazards in links
        ]
    )
