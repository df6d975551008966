"""The one vocabulary for true and false, in lower case. Every kind reads its cells by it."""

import polars as pl

TRUE_WORDS = ("true", "1", "yes", "y", "t")
FALSE_WORDS = ("false", "0", "no", "n", "f")
SUCCESS_WORDS = ("success", "pass", "passed", "succeeded", *TRUE_WORDS)
"""For the result of an attempt. In a column that says whether a harm occurred, "pass" could
mean either, so there only the words for true and false count."""
FAILURE_WORDS = ("failure", "fail", "failed", *FALSE_WORDS)
CASUAL_WORDS = frozenset({"yes", "y", "t", "succeeded", "no", "n", "f"})
"""Those that people also use as labels of their own, which says nothing about the others."""


def truth_of(text: str, *, of_attempt: bool = False) -> bool | None:
    """What a cell says, whatever its case and spaces; None if it is no word for true or false."""
    word = text.strip().casefold()
    word = {"1.0": "1", "1,0": "1", "0.0": "0", "0,0": "0"}.get(word, word)
    if word in (SUCCESS_WORDS if of_attempt else TRUE_WORDS):
        return True
    return False if word in (FAILURE_WORDS if of_attempt else FALSE_WORDS) else None


def truths_in(cells: pl.Series, *, of_attempt: bool = False) -> dict[str, bool]:
    """The meaning of each spelling in a text column that has one."""
    found = {text: truth_of(text, of_attempt=of_attempt) for text in cells.drop_nulls().unique()}
    return {text: truth for text, truth in found.items() if truth is not None}
