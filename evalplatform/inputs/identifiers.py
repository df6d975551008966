"""Ids are text. Spaces around one don't count; other near matches are the user's to settle."""

import unicodedata
from collections import Counter
from collections.abc import Iterable

import polars as pl

from evalplatform.advice import Advice, Setting
from evalplatform.errors import InputError, quote, quote_list
from evalplatform.inputs.doubts import Doubt

_RARER_BY = 3
"""An id is rare beside one that has at least this many times its rows."""


def id_spellings(values: Iterable[str], what: str, policy: str | None) -> dict[str, str | None]:
    """The id that each spelling stands for, where that is not itself. A blank id is null."""
    alike: dict[str, list[str]] = {}
    for value in sorted(values):
        key = " ".join(unicodedata.normalize("NFC", value).casefold().split())
        alike.setdefault(key, []).append(value)
    changes: dict[str, str | None] = dict.fromkeys(alike.pop("", []))
    if policy == "exact":
        return changes
    for spellings in alike.values():
        # An accent may be stored in one character or two, and is the same text either way.
        composed = {unicodedata.normalize("NFC", spelling).strip() for spelling in spellings}
        if len(composed) > 1 and policy is None:
            raise InputError(
                f"column {quote(what)}",
                f"the ids {quote_list(spellings)} differ only by letter case or spaces",
                Advice(
                    "Set ",
                    Setting("ids", "merge"),
                    ' if they are one, or ids = "exact" if they really differ.',
                    otherwise="Spell them alike if they are one, or else rename one.",
                ),
            )
        chosen = min(composed)
        changes |= {spelling: chosen for spelling in spellings if spelling != chosen}
    return changes


def _likely_slips(ids: pl.Series) -> list[Doubt]:
    """Rare ids that are a common one but for punctuation. In 1.2, -1, C# or A+ it has meaning."""
    counts = ids.drop_nulls().rename("id").value_counts()
    bare = pl.col("id").str.to_lowercase().str.replace_all(r"(^|\d)[.,:/_-](\d)", "$1#$2")
    counts = counts.with_columns(bare=bare.str.replace_all(r"[\p{P}\s`´--#]", ""))
    alike = counts.filter(pl.col("bare").is_duplicated()).sort("count", "id")
    slips = alike.with_columns(
        common=pl.col("id").last().over("bare"), most=pl.col("count").max().over("bare")
    ).filter(_RARER_BY * pl.col("count") <= pl.col("most"))
    if slips.is_empty():
        return []
    pairs = "; ".join(
        f"{quote(slip['id'])} ({slip['count']:,}) beside {quote(slip['common'])} ({slip['most']:,})"
        for slip in slips.head(5).iter_rows(named=True)
    )
    more = f"; and {slips.height - 5:,} more" if slips.height > 5 else ""
    return [
        Doubt(
            f"In {ids.name}, a rare id differs from a common one only by punctuation, and counts "
            f'apart: {pairs}{more}. Correct it, or set ids = "exact" if they really differ.'
        )
    ]


def settle_ids(
    rows: pl.DataFrame, columns: Iterable[str], policy: str | None
) -> tuple[pl.DataFrame, list[str]]:
    """The rows with ids stripped and merged as the `ids` setting says, and notes on that."""
    notes: list[str] = []
    for column in columns:
        spellings = rows[column].unique().drop_nulls()
        if changes := id_spellings(spellings, column, policy):
            rows = rows.with_columns(pl.col(column).replace(changes))
            if merged := [old for old, new in changes.items() if new and new != old.strip()]:
                notes.append(f"In {column}, merged into another spelling: {quote_list(merged)}.")
            uses = Counter(spelling.strip() for spelling in spellings)
            if padded := [
                old for old, new in changes.items() if new == old.strip() and uses[new] > 1
            ]:
                notes.append(f"In {column}, read without the spaces around: {quote_list(padded)}.")
        if policy != "exact" and len(spellings) > 1:
            notes += _likely_slips(rows[column])
    return rows, notes
