"""Ids are text. Those that differ only by case or spaces are the user's to settle."""

import unicodedata
from collections.abc import Iterable

import polars as pl

from evalplatform.errors import InputError, quote, quote_list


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
        composed = {unicodedata.normalize("NFC", spelling) for spelling in spellings}
        if len(composed) > 1 and policy is None:
            raise InputError(
                f"column {quote(what)}",
                f"the ids {quote_list(spellings)} differ only by letter case or spaces",
                'In study.toml, set ids = "merge" if they are one, or ids = "exact" if they '
                "really differ.",
            )
        chosen = min(spelling.strip() for spelling in composed)
        changes |= {spelling: chosen for spelling in spellings if spelling != chosen}
    return changes


def settle_ids(
    rows: pl.DataFrame, columns: Iterable[str], policy: str | None
) -> tuple[pl.DataFrame, list[str]]:
    """The rows with ids stripped and merged as the `ids` setting says, and notes on that."""
    notes = []
    for column in columns:
        spellings = rows[column].unique().drop_nulls()
        if changes := id_spellings(spellings, column, policy):
            rows = rows.with_columns(pl.col(column).replace(changes))
            if merged := [old for old, new in changes.items() if new and new != old.strip()]:
                notes.append(f"In {column}, merged into another spelling: {quote_list(merged)}.")
    return rows, notes
