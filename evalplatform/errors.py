"""The error that users see, and the phrases that such errors share."""

import difflib
from collections.abc import Iterable

from evalplatform.advice import IN_STUDY, Advice, Setting, Spelling


class InputError(ValueError):
    """Input that can't be used: where it is, what is wrong, and how to put it right."""

    def __init__(
        self, place: str | Setting, cause: str, fix: str | Advice, spelling: Spelling = IN_STUDY
    ) -> None:
        super().__init__(place, cause, fix, spelling)  # kept in args, so that it survives pickling
        self.place = place if isinstance(place, str) else spelling.place(place)
        self.cause = cause
        self.fix = fix if isinstance(fix, str) else fix.worded(spelling)

    @property
    def setting(self) -> str | None:
        """The key of `study.toml` that is at fault, or that would settle it."""
        place, _, fix, _ = self.args
        settings = [place] if isinstance(place, Setting) else getattr(fix, "settings", [])
        return settings[0].key if settings else None

    def worded(self, spelling: Spelling) -> "InputError":
        """The same error for someone who gives settings as flags or as arguments."""
        place, cause, fix, _ = self.args
        return InputError(place, cause, fix, spelling)

    def __str__(self) -> str:
        stop = "" if self.cause.endswith("?") else "."
        return f"{self.place}: {self.cause.rstrip('.')}{stop} {self.fix}"


class StudyWarning(UserWarning):
    """From a Python function: something that could change the verdict, as a study would print."""


def quote(value: object, most_characters: int = 80) -> str:
    """A user's value for a message: quoted, on one line, with control characters spelled out."""
    text = str(value)
    if len(text) > most_characters:
        text = text[:most_characters] + "…"
    return '"' + "".join(c if c.isprintable() else repr(c)[1:-1] for c in text) + '"'


def quote_list(values: Iterable[object], most: int = 12) -> str:
    """`"a", "b" and 3 more`."""
    items = list(values)
    shown = ", ".join(quote(item) for item in items[:most])
    return f"{shown} and {len(items) - most:,} more" if len(items) > most else shown or "none"


def suggest(word: str, known: Iterable[str]) -> str:
    """A fix for an unknown name: the nearest known one, or else all of them."""
    names = list(known)
    by_folded = {name.casefold(): name for name in names}
    nearest = difflib.get_close_matches(word.casefold(), by_folded, n=1)
    if nearest:
        return f"Did you mean {quote(by_folded[nearest[0]])}?"
    return f"Use one of {quote_list(names, most=30)}."
