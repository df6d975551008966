"""Validating a document against a pydantic model, with errors in the user's terms."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from evalplatform.advice import Setting
from evalplatform.errors import InputError, quote, suggest

UNDECIDED = "CHOOSE"
"""What `evalplatform add` writes where a choice is the user's."""

Model = TypeVar("Model", bound=BaseModel)
Location = Sequence[str | int]


def _key_path(location: Location) -> str:
    """`gates[2].arm`, counting from 1."""
    parts = (f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in location)
    return "".join(parts).removeprefix(".")


def _undecided(value: Any, location: Location = ()) -> Iterator[Location]:
    if value in (UNDECIDED, [UNDECIDED]):
        yield location
    elif isinstance(value, dict | list):
        for key, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _undecided(child, (*location, key))


def refuse_undecided(document: dict[str, Any], place: str) -> None:
    if keys := [_key_path(location) for location in _undecided(document)]:
        raise InputError(
            place,
            f"{', '.join(keys)} still {'says' if len(keys) == 1 else 'say'} {UNDECIDED}",
            "That choice is yours: replace the word as the comment above it explains.",
        )


def _model_within(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_model_within, get_args(annotation))), None)


def _keys_at(model: type[BaseModel], location: Location) -> list[str]:
    fields = {field.alias or name: field for name, field in model.model_fields.items()}
    for index, part in enumerate(location):
        if part in fields and (inner := _model_within(fields[str(part)].annotation)):
            return _keys_at(inner, location[index + 1 :])
    return list(fields)


def _place_of(location: Location, document: str | Setting) -> str | Setting:
    if not location:
        return document
    if isinstance(document, Setting):
        return Setting(_key_path([document.key, *location]), file=document.file)
    return Setting(_key_path(location), file=document)


def _explain(model: type[BaseModel], problem: ErrorDetails, place: str | Setting) -> InputError:
    location = problem["loc"]
    where = _place_of(location, place)
    if problem["type"] == "extra_forbidden":
        fix = suggest(str(location[-1]), _keys_at(model, location[:-1]))
        if len(location) > 1 and location[-1] in model.model_fields:
            fix = "It belongs at the top level: move it above the first table."
        return InputError(where, "there is no such key", fix)
    if problem["type"] == "missing":
        return InputError(where, "it is required but missing", "Add it.")
    if problem["type"] == "value_error":
        # Validators raise ValueError("the cause. The fix").
        cause, _, fix = problem["msg"].removeprefix("Value error, ").rpartition(". ")
        if not cause:
            cause, fix = fix, "Change it."
        return InputError(where, cause, fix if fix[-1] in ".?" else f"{fix}.")
    wanted = problem["msg"].split("should", 1)[-1].strip()
    if problem["type"] in ("model_type", "dict_type"):
        wanted = "be a table of keys and values"
    elif problem["type"] == "string_pattern_mismatch" and not problem["input"].strip():
        wanted = "not be empty"
    return InputError(where, f"{quote(problem['input'])} is not allowed", f"It should {wanted}.")


def validate(model: type[Model], document: Any, place: str | Setting) -> Model:
    """The document as `model`, or an error for its first fault."""
    try:
        return model.model_validate(document)
    except ValidationError as error:
        # A misspelt key also makes a required one missing; the misspelling is the cause.
        problem = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
        if isinstance(inner := problem.get("ctx", {}).get("error"), InputError):
            raise inner from error
        raise _explain(model, problem, place) from error
