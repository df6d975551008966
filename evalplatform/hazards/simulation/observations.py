"""Copying, digesting and reaching into observations, which may be nested."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from copy import deepcopy
from typing import Any

import numpy as np

from evalplatform.hazards.simulation.layouts import Key


def snapshot(observation: Any) -> Any:
    """Simulators may write each observation into the same buffer, and policies may edit it."""
    if isinstance(observation, np.ndarray):
        return observation.copy()
    if isinstance(observation, dict):
        return {key: snapshot(value) for key, value in observation.items()}
    return deepcopy(observation)


def absorb(digest: "hashlib._Hash", value: Any) -> None:
    if isinstance(value, Mapping):
        value = tuple(value[key] for key in sorted(value))
    if isinstance(value, tuple):
        for part in value:
            absorb(digest, part)
    else:
        array = np.asarray(value)
        digest.update(repr(value).encode() if array.dtype == object else array.tobytes())


def digest_of(observation: Any) -> str:
    digest = hashlib.sha256()
    absorb(digest, observation)
    return digest.hexdigest()


def _keys(observation: Any, above: tuple[str, ...] = ()) -> Iterator[Key]:
    for key, value in observation.items() if isinstance(observation, Mapping) else ():
        if isinstance(value, Mapping):
            yield from _keys(value, (*above, key))
        else:
            yield (*above, key) if above else key


def _changed(observation: Any, path: tuple[str, ...], change: Callable[[Any], Any]) -> Any:
    if not path:
        return change(observation)
    if not isinstance(observation, Mapping):
        raise KeyError(path[0])
    return {**observation, path[0]: _changed(observation[path[0]], path[1:], change)}


def with_image(observation: Any, camera: Key | None, change: Callable[[Any], Any]) -> Any:
    """A copy in which one camera's image is changed."""
    assert camera is not None
    try:
        return _changed(observation, (camera,) if isinstance(camera, str) else camera, change)
    except KeyError:
        raise ValueError(
            f"the observation has no image {camera!r}. Name one of its keys in the layout: "
            f"{list(_keys(observation))}"
        ) from None
