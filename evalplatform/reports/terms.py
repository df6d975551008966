"""The words of ours that every kind uses, and finding which of them a part of a page needs."""

import re
from collections.abc import Iterable, Sequence

from evalplatform.reports.blocks import Term

SHARED_TERMS = (
    Term("observed data", "Really measured, as the study's author declares."),
    Term(
        "evidence undeclared",
        "The study's author hasn't said whether the data was measured or made up.",
    ),
    Term(
        "95% interval",
        "The range of true values that fit the data. Such a range holds the truth in about 95 "
        "studies of 100.",
    ),
    Term("gate", "A limit that the study's author set, which the result passes or fails."),
    Term(
        "standing",
        "How far the data backs a claim: supported, conditional, contradicted or undefined.",
    ),
    Term(
        "supported",
        "No check speaks against the claim's assumptions, and its method held in simulation.",
    ),
    Term("conditional", "The claim rests on an assumption that this data can't check."),
    Term(
        "contradicted",
        "The data speaks against an assumption of the claim, so don't rely on its interval.",
    ),
    Term("undefined", "The data gives no estimate, or no interval."),
    Term(
        "safe bound",
        "A cautious interval that also allows for rare, extreme cases that the sample missed. By "
        "default, a gate is judged by it.",
    ),
    Term(
        "similar tasks",
        "Further tasks of the same sort as those that ran. An interval for them is at least as "
        "wide as one for running the same tasks again.",
    ),
    Term(
        "shown",
        "Too large to put down to chance, at the study's confidence level. What is not shown may "
        "still be there.",
        r"(?:is|are|not) shown",
    ),
    Term(
        "can't tell yet",
        "The gate fails because the data shows neither that it holds nor that it is broken.",
    ),
    Term(
        "incomplete",
        "The gate fails because too much is missing, or wasn't read.",
        "gate.*[:.] incomplete(?=:)",
    ),
    Term(
        "diagnostic",
        "A check that evalplatform makes by itself. It can warn, but it can't fail a study.",
    ),
)


def _is_used(term: Term, text: str) -> bool:
    pattern = term.pattern or f"{re.escape(term.name.lower())}s?"
    return re.search(rf"(?<![\w-])(?:{pattern})(?![\w-])", text) is not None


def terms_in(texts: Iterable[str], terms: Sequence[Term]) -> list[Term]:
    text = "\n".join(texts).lower()
    return [term for term in terms if _is_used(term, text)]
