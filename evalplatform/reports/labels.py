"""Names short enough for a figure, which still tell the arms apart."""

import os
from collections.abc import Iterable

from evalplatform.reports.user_names import without_user
from evalplatform.reports.wording import shorten

_CONTEXT_CHARACTERS = 6


def short_names(names: Iterable[str], most_characters: int) -> dict[str, str]:
    """If cutting their middles makes two alike, what they all share goes first; else they stay."""
    given = list(dict.fromkeys(names))
    whole = [without_user(name) for name in given]
    start = max(0, len(os.path.commonprefix(whole)) - _CONTEXT_CHARACTERS)  # noqa: RUF071
    end = max(0, len(os.path.commonprefix([n[::-1] for n in whole])) - _CONTEXT_CHARACTERS)  # noqa: RUF071
    trimmed = [
        f"{'…' if start else ''}{name[start : len(name) - end]}{'…' if end else ''}"
        for name in whole
    ]
    for candidates in (whole, trimmed):
        short = [shorten(name, most_characters) for name in candidates]
        if len(set(short)) == len(whole):
            return dict(zip(given, short, strict=True))
    return {name: shorten(name, 2 * most_characters) for name in given}


def short_labels(names: Iterable[str], most_characters: int) -> list[str]:
    """The same, in the order given."""
    short = short_names(whole := list(names), most_characters)
    return [short[name] for name in whole]
