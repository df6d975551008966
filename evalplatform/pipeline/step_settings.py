"""The part of a study's settings that a step is given. A key may be dotted, as `window.column`."""

from collections.abc import Collection, Mapping
from typing import Any, TypeVar

from pydantic import BaseModel

Model = TypeVar("Model", bound=BaseModel)


def _below(keys: Collection[str], name: str) -> list[str]:
    return [key.removeprefix(f"{name}.") for key in keys if key.startswith(f"{name}.")]


def only_settings(settings: Model, keys: Collection[str]) -> Model:
    """A copy that lacks the other settings, so that reading one raises AttributeError."""
    given = settings.model_copy()
    for name, value in settings:
        if name in keys:
            continue
        if not (inner_keys := _below(keys, name)):
            del vars(given)[name]
        elif value is not None:
            vars(given)[name] = only_settings(value, inner_keys)
    return given


def only_keys(document: Mapping[str, Any], keys: Collection[str]) -> dict[str, Any]:
    """The same of `study.toml` as it was written."""
    kept = {}
    for name, value in document.items():
        if name in keys:
            kept[name] = value
        elif _below(keys, name) and (inner := only_keys(value, _below(keys, name))):
            kept[name] = inner
    return kept


def without_keys(document: Mapping[str, Any], keys: Collection[str]) -> dict[str, Any]:
    return {
        name: without_keys(value, _below(keys, name)) if isinstance(value, dict) else value
        for name, value in document.items()
        if name not in keys
    }
