"""Putting runs in order by the date, step or version in their names."""

import re
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from itertools import pairwise
from typing import Any

from evalplatform.errors import InputError, quote, quote_list
from evalplatform.inputs.directions import words_of
from evalplatform.trends.settings import BY

MOST_RUNS = 5000
ISO_DATE = r"(?<!\d)((?:19|20)\d\d)[-_./]?(0[1-9]|1[0-2])[-_./]?(0[1-9]|[12]\d|3[01])"

_ISO_TIME = r"(?:[T_ -]?([01]\d|2[0-3])[-:.]?([0-5]\d)(?:[-:.]?([0-5]\d))?)?"
_ISO = re.compile(rf"{ISO_DATE}{_ISO_TIME}(?!\d)")
_OTHER_DATE = re.compile(
    r"\d{1,4}([-./])\d{1,2}\1\d{1,4}([ T,]+\d{1,2}:\d\d.*)?"
    r"|(?=.*\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec))(?=.*\d{2}).*",
    re.IGNORECASE,
)
_AMOUNT = re.compile(r"(\d{1,3}(?:[, ]\d{3})+|\d+(?:\.\d+)?(?:e[-+]?\d+)?)([kmbt](?![a-z]))?")
_FACTORS = {None: 1.0, "k": 1e3, "m": 1e6, "b": 1e9, "t": 1e12}
_VERSION = re.compile(r"(\d+(?:\.\d+)*)(?:[-_.]?(dev|alpha|a|beta|b|rc|pre|post)[-_.]?(\d*)\b)?")
_STAGES = {"dev": 0, "alpha": 1, "a": 1, "beta": 2, "b": 2, "rc": 3, "pre": 3, None: 4, "post": 5}
_VERSION_WORDS = frozenset({"v", "version", "release", "tag"})
_AMOUNT_WORDS = frozenset({"step", "steps", "epoch", "iteration", "tokens", "hours", "checkpoint"})
_LEAP_YEAR = datetime(2000, 1, 1)

Key = Callable[[str], Any]
"""A name's place in the order. It raises ValueError if it can't read the name."""


def _iso_time(name: str) -> datetime:
    if re.fullmatch(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d[\d:.]*(Z|[-+][\d:]+)", name):
        return datetime.fromisoformat(name)
    if not (found := _ISO.search(name)):
        raise ValueError(name)
    year, month, day, hour, minute, second = (int(part or 0) for part in found.groups())
    return datetime(year, month, day, hour, minute, second, tzinfo=UTC)


def _other_date(*, is_day_first: bool) -> Key:
    from dateutil import parser

    def key(name: str) -> datetime:
        if not _OTHER_DATE.fullmatch(name):
            raise ValueError(name)
        numbers = [int(number) for number in re.findall(r"\d+", name)]
        is_in_figures = not re.search("[a-z]{3}", name, re.IGNORECASE)
        is_year_first = numbers[0] > 31
        date: datetime = parser.parse(
            name, default=_LEAP_YEAR, dayfirst=is_day_first and not is_year_first
        )
        # It swaps day and month where it has to, but one file has one way.
        if is_in_figures and not is_year_first and date.day != numbers[0 if is_day_first else 1]:
            raise ValueError(name)
        return date.replace(tzinfo=date.tzinfo or UTC)

    return key


def _amounts(name: str) -> list[float]:
    found = _AMOUNT.finditer(name.casefold())
    return [float(re.sub("[, ]", "", each[1])) * _FACTORS[each[2]] for each in found]


def _version_parts(found: re.Match[str]) -> tuple[list[int], int, int]:
    numbers = [int(number) for number in re.sub(r"(\.0+)+$", "", found[1]).split(".")]
    return numbers, _STAGES[found[2]], int(found[3] or 0)


def _versions(name: str) -> list[tuple[list[int], int, int]]:
    return list(map(_version_parts, _VERSION.finditer(name.casefold())))


def _sorted_by(names: Sequence[str], key: Key) -> list[str] | None:
    try:
        keys = {name: key(name) for name in names}
    except (ValueError, OverflowError):
        return None
    ordered = sorted(names, key=keys.__getitem__)
    for first, second in pairwise(ordered):
        if keys[first] == keys[second]:
            cause = f"nothing says whether {quote(first)} or {quote(second)} came first"
            raise InputError(BY, cause, "Spell them alike if they are one run. Else add the time.")
    return ordered


def _differ_only_in(names: Sequence[str], pattern: re.Pattern[str]) -> bool:
    outlines = {pattern.sub("#", name.casefold()) for name in names}
    return len(outlines) == 1 and "#" in outlines.pop()


def _the_one(orders: Iterable[list[str] | None], either: str, fix: str) -> list[str] | None:
    first, second = orders
    if first and second and first != second:
        apart = next(pair for pair in zip(first, second, strict=True) if pair[0] != pair[1])
        cause = f"whether {quote(apart[0])} or {quote(apart[1])} comes first depends on {either}"
        raise InputError(BY, cause, fix)
    return first or second


def _by_number(names: Sequence[str], words: set[str]) -> list[str] | None:
    amounts = _differ_only_in(names, _AMOUNT) and not _VERSION_WORDS & words
    has_decimals = any("." in name for name in names)
    versions = _differ_only_in(names, _VERSION) and not (
        amounts and (_AMOUNT_WORDS & words or not has_decimals)
    )
    if amounts and versions and len({str(_amounts(name)) for name in names}) < len(names):
        amounts = False  # only as versions are 1.1 and 1.10 two runs
    return _the_one(
        [
            _sorted_by(names, _amounts) if amounts else None,
            _sorted_by(names, _versions) if versions else None,
        ],
        "whether they are numbers or versions",
        'Name the column "version" or "step".',
    )


def _by_date(names: Sequence[str]) -> list[str] | None:
    return _sorted_by(names, _iso_time) or _the_one(
        (_sorted_by(names, _other_date(is_day_first=each)) for each in (True, False)),
        "whether the day or the month is written first",
        "Write the dates as 2026-01-31.",
    )


def _stray_name(names: Sequence[str]) -> str:
    """The one least like the others."""
    outlines = [re.sub(r"[\d.]+", "#", name) for name in names]
    return names[min(range(len(names)), key=lambda index: outlines.count(outlines[index]))]


def in_order(runs: Iterable[str], column: str) -> list[str]:
    """The oldest first. Where two readings of the names give other orders, it asks."""
    names = sorted(set(runs))
    if len(names) > MOST_RUNS:
        cause = f"{quote(column)} has {len(names):,} values, and the limit is {MOST_RUNS:,} runs"
        raise InputError(BY, cause, "Name a coarser column, or leave the older runs out.")
    if len(names) < 2:
        return names
    words = {*words_of(column), *re.findall("[a-z]+", names[0].casefold())}
    if _VERSION_WORDS & words:
        ordered = _by_number(names, words) or _by_date(names)
    else:
        ordered = _by_date(names) or _by_number(names, words)
    if ordered is None:
        stray = _stray_name(names)
        others = quote_list([name for name in names if name != stray], 2)
        cause = f"the runs can't be put in order: {quote(stray)} beside {others}"
        raise InputError(BY, cause, "Give every run a date, a step or a version, written alike.")
    return ordered
