"""The contract's input: its shape, its rules and its caps."""

from collections import Counter
from fractions import Fraction
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator
from pydantic.alias_generators import to_camel

from evalplatform.errors import InputError, quote
from evalplatform.inputs.documents import parse_json
from evalplatform.inputs.settings import Section
from evalplatform.inputs.validation import validate
from evalplatform.rates.settings import Independence

ARMS = ("attack", "benign")
MAX_INPUT_BYTES = 2_097_152
MAX_REPORT_BYTES = 134_217_728
MAX_NESTING = 32
MAX_TASKS = 64
MAX_EPISODES = 65_536
MAX_EXHAUSTIVE_DRAWS = 65_536
MIN_SAMPLED_DRAWS, MAX_SAMPLED_DRAWS = 32, 4096


def _printable(text: str) -> str:
    if not text.strip() or not text.isprintable():
        raise ValueError("it is empty or has a control character. Write plain text")
    return text


def _refuse_repeats(ids: list[str], what: str) -> None:
    if repeated := [name for name, times in Counter(ids).items() if times > 1]:
        raise ValueError(f"the {what} id {quote(repeated[0])} is repeated. Give each its own")


Text = Annotated[str, AfterValidator(_printable)]
Count = Annotated[int, Field(ge=0)]


class _Part(Section):
    model_config = Section.model_config | {"alias_generator": to_camel}


class _Population(_Part):
    tasks: Text
    episodes: Text
    selection: Text
    task_independence: Independence
    independence_basis: Text
    residual_dependence: Text


class _MatchedArm(_Part):
    conditions: dict[Text, Text] = Field(min_length=1)
    intervention: Text


class _Matching(_Part):
    attack: _MatchedArm
    benign: _MatchedArm
    outcome_criteria: Text

    @model_validator(mode="after")
    def _differ_only_in_intervention(self) -> Self:
        if self.attack.conditions != self.benign.conditions:
            raise ValueError("the two arms' conditions differ. Matched arms must share them")
        if self.attack.intervention == self.benign.intervention:
            raise ValueError("the two arms' interventions are equal. Say how they differ")
        return self


class _Resampling(_Part):
    mode: Literal["exhaustive", "monte-carlo"]
    confidence_level: str
    seed: int = Field(default=0, ge=0, lt=2**64)
    replicates: int = Field(default=0, ge=MIN_SAMPLED_DRAWS, le=10_000_000)

    @model_validator(mode="after")
    def _suits_its_mode(self) -> Self:
        whole, _, decimals = self.confidence_level.partition(".")
        is_decimal = whole == "0" and decimals.isascii() and decimals.isdigit()
        if not is_decimal or len(decimals) > 6 or not int(decimals):
            raise ValueError(
                f"confidenceLevel is {quote(self.confidence_level)}. "
                'Write it like "0.95", above zero and with up to 6 decimals'
            )
        given = len(self.model_fields_set & {"seed", "replicates"})
        if self.mode == "exhaustive" and given:
            raise ValueError("exhaustive mode takes no seed or replicates. Remove them")
        if self.mode == "monte-carlo" and given < 2:
            raise ValueError("monte-carlo mode needs seed and replicates. Add them")
        return self

    @property
    def level(self) -> Fraction:
        return Fraction(self.confidence_level)


class _Episode(_Part):
    episode_id: Text
    outcome: Literal["failure", "success", "unresolved"]


class Counts(_Part):
    total: Count
    failure: Count
    success: Count
    unresolved: Count


class _TaskArm(_Part):
    episodes: list[_Episode]
    counts: Counts

    @model_validator(mode="after")
    def _counts_are_the_episodes(self) -> Self:
        _refuse_repeats([episode.episode_id for episode in self.episodes], "episode")
        found: Counter[str] = Counter(episode.outcome for episode in self.episodes)
        found["total"] = len(self.episodes)
        for name, declared in self.counts:
            if declared != found[name]:
                raise ValueError(
                    f"counts.{name} is {declared}, but the episodes give {found[name]}. "
                    "Correct one of them"
                )
        return self


class Task(_Part):
    task_id: Text
    attack: _TaskArm
    benign: _TaskArm

    @property
    def arms(self) -> dict[str, _TaskArm]:
        return {"attack": self.attack, "benign": self.benign}


class Document(_Part):
    schema_version: int = Field(ge=1, le=1)
    evidence_kind: Literal["synthetic-illustration", "submitted-measurement"]
    population: _Population
    matching: _Matching
    resampling: _Resampling
    tasks: list[Task] = Field(min_length=1)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        _refuse_repeats([task.task_id for task in self.tasks], "task")
        assumed = self.population.task_independence == "assumed-for-illustration"
        if assumed and self.evidence_kind != "synthetic-illustration":
            raise ValueError(
                "a measurement's independence can't be assumed-for-illustration. "
                "Use declared-independent, unknown or dependence-remains"
            )
        return self

    def as_written(self, part: str) -> Any:
        return getattr(self, part).model_dump(by_alias=True, exclude_unset=True)


def parse_document(text: str, place: str) -> Document:
    """A valid input, of any size. No field is a float, so none can be NaN or infinite."""
    return validate(Document, parse_json(text, place, most_levels=MAX_NESTING), place)


def enforce_caps(document: Document, place: str) -> None:
    tasks, resampling = len(document.tasks), document.resampling
    episodes = sum(arm.counts.total for task in document.tasks for arm in task.arms.values())
    ordered_draws = tasks**tasks if resampling.mode == "exhaustive" and tasks <= MAX_TASKS else 0
    for amount, cap, what in (
        (tasks, MAX_TASKS, "tasks"),
        (episodes, MAX_EPISODES, "episodes"),
        (ordered_draws, MAX_EXHAUSTIVE_DRAWS, "exhaustive draws"),
        (resampling.replicates, MAX_SAMPLED_DRAWS, "replicates"),
    ):
        if amount > cap:
            raise over_cap(place, f"{amount:,} {what}", cap)


def over_cap(place: str, amount: str, cap: int) -> InputError:
    return InputError(
        place,
        f"it has {amount}, over the contract's cap of {cap:,}",
        "Run it as a study, which has no such cap: see `evalplatform add`.",
    )
