"""The settings that mean the same in every kind of study."""

import codecs
from fractions import Fraction
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    field_validator,
    model_validator,
)

from evalplatform.inputs.studies import DATA_FILES

DEFAULT_SEED = 1


def _as_label(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, int | float) else value


def as_list(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


def _as_number(value: object) -> object:
    try:
        return float(value) if isinstance(value, str) else value
    except ValueError:
        return value


Label = Annotated[str, BeforeValidator(_as_label)]
"""A value as it stands in a table: TOML's `3` and `true` are the text "3" and "true"."""

Labels = Annotated[list[Label], BeforeValidator(as_list)]
"""One label or a list of them."""


class Section(BaseModel):
    """A table of `study.toml`. Types are strict, and an unknown key is an error."""

    # A validator is built when it is first used, so a command pays only for those that it needs.
    model_config = ConfigDict(
        extra="forbid", frozen=True, strict=True, allow_inf_nan=False, defer_build=True
    )


class ReadOptions(Section):
    """How to read a table where the file leaves it open; for a study or for one source."""

    sheet: Label | None = None
    header_row: int | None = Field(default=None, ge=1)
    delimiter: str | None = Field(default=None, pattern=r"^[\t -~]$")
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        if name is not None:
            try:
                "".encode(codecs.lookup(name).name)
            except LookupError:
                raise ValueError(
                    'that is no text encoding. Use a name such as "utf-8" or "cp1252"'
                ) from None
        return name


class Source(ReadOptions):
    path: str = Field(min_length=1)
    format: str = "auto"
    labels: dict[str, Label] = Field(default_factory=dict)
    path_pattern: str | None = None


class Exclude(Section):
    where: dict[str, Labels] = Field(min_length=1)
    reason: str = Field(pattern=r"\S")


class Columns(Section):
    """Each kind adds its own names for the user's headers."""

    keep: Labels = Field(default_factory=list)


class StudySettings(ReadOptions):
    """Each kind extends this with its own tables, and narrows `columns`."""

    kind: str
    title: str | None = None
    evidence: Literal["observed", "synthetic", "undeclared"] = "undeclared"
    credit: str | None = None
    seed: int = Field(default=DEFAULT_SEED, ge=0, lt=2**64)
    level: Annotated[float, BeforeValidator(_as_number)] = Field(default=0.95, gt=0, lt=1)
    ids: Literal["exact", "merge"] | None = None
    files: Labels | None = None
    sources: list[Source] = Field(default_factory=list)
    columns: Columns = Columns()
    exclude: list[Exclude] = Field(default_factory=list)

    @model_validator(mode="after")
    def _paths_are_portable(self) -> Self:
        for pattern in self.input_patterns():
            if not pattern.isprintable() or "\\" in pattern:
                raise ValueError(
                    f"the path {pattern!r} has a backslash. Write paths with forward slashes"
                )
        return self

    @property
    def exact_level(self) -> Fraction:
        """The level as it was written: 0.95 is 19/20, not the nearest float."""
        return Fraction(repr(self.level))

    @property
    def names_sources(self) -> bool:
        return self.files is not None or bool(self.sources)

    def all_sources(self) -> list[Source]:
        """`files` and `sources` as one list, each with the study's read options filled in."""
        shared: dict[str, Any] = {name: getattr(self, name) for name in ReadOptions.model_fields}
        paths = self.files or [] if self.names_sources else [DATA_FILES]
        return [Source(path=path, **shared) for path in paths] + [
            Source(**shared | source.model_dump(exclude_unset=True)) for source in self.sources
        ]

    def other_inputs(self) -> list[str]:
        """Paths or globs of the files that a kind reads besides its sources."""
        return []

    def private_keys(self) -> list[tuple[str, ...]]:
        """Settings that name a host or hold a secret. Reports and bundles hide their values."""
        return []

    def input_patterns(self) -> list[str]:
        return [source.path for source in self.all_sources()] + self.other_inputs()
