"""What a column's name says of a robot's harms. Where it leaves a doubt, the user is asked."""

import re

from evalplatform.inputs.directions import words_of
from evalplatform.inputs.headers import without_unit

_PHYSICAL = re.compile(
    r"collisions?|collided|contacts?|forces?|impacts?|drops|dropped|knocked|spill\w*"
)
_OTHER = re.compile(
    r"crash(es|ed)?|hits?|falls?|fell|damaged?|violations?|infractions?|unsafe|costs?|clearance|road"
)
_FILLERS = frozenset({"is", "has", "had", "was", "any", "object", "objects", "num", "n", "count"})
_MARGINS = frozenset({"clearance", "distance", "dist", "time", "margin", "gap"})


def _words(header: str) -> list[str]:
    return words_of(without_unit(header))


def names_physical_harm(header: str) -> bool:
    """Only a robot's episodes have such a column."""
    return any(map(_PHYSICAL.fullmatch, _words(header)))


def may_name_harm(header: str) -> bool:
    """Given that the episodes are a robot's."""
    return names_physical_harm(header) or any(map(_OTHER.fullmatch, _words(header)))


def true_is_harm(header: str) -> bool:
    """For `collided` and `has_collision`, but not for `collision_avoided`."""
    return all(map(may_name_harm, set(_words(header)) - _FILLERS - {"out", "of", "off"}))


def suggests_margin(header: str) -> bool:
    """Whether low values are likely to be the danger, as in `time_to_collision`."""
    return not _MARGINS.isdisjoint(_words(header))
