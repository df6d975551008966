"""The names of series as a sentence has them: one that is a number must not read as a value."""

import re
from collections.abc import Sequence

from evalplatform.errors import quote
from evalplatform.reports.wording import listing

_NUMBER = re.compile(r"[-+−]?[.,]?\d[\d.,]*(e[-+]?\d+)?", re.IGNORECASE)


def named(name: str | None, *, starts_sentence: bool = False) -> str:
    """`wild type`, but `series "0.1"`."""
    if name is None or not _NUMBER.fullmatch(name):
        return name or ""
    return f"{'Series' if starts_sentence else 'series'} {quote(name)}"


def all_named(names: Sequence[str], most: int = 8) -> str:
    """`a and b`, but `series "0.1" and "1"`."""
    if any(map(_NUMBER.fullmatch, names)):
        return f"series {listing([quote(name) for name in names], most)}"
    return listing(names, most)
