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
LOOSE_DATE = r"(?<![\d.])(\d{4}|\d\d?)[-_./](\d\d?)[-_./](\d{4}|\d\d?)"

_TIME = r"(?:[T_ ,-]{0,2}([01]?\d(?=:)|[01]\d|2[0-3])[-_:.]?([0-5]\d)(?:[-_:.]?([0-5]\d))?)?"
_ISO = re.compile(rf"{ISO_DATE}{_TIME}(?!\d)")
_IN_FIGURES = (
    re.compile(rf"{LOOSE_DATE}{_TIME}(?![.]?\d)"),
    re.compile(rf"(?<![\d.])(\d\d)(\d\d)((?:19|20)\d\d){_TIME}(?!\d)"),
)
_SIX_FIGURES = re.compile(rf"(?<![\d.])(\d\d)(\d\d)(\d\d){_TIME}(?!\d)")
_YEAR_MONTH_DAY = ((0, 1, 2), (2, 1, 0), (2, 0, 1))
"""Their places among a date's three numbers, as people write them."""
_HALF_DAY = re.compile(r"\d ?([ap])m\b")
_MONTH = re.compile(r"\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)", re.IGNORECASE)
_AMOUNT = re.compile(r"(\d{1,3}(?:[, ]\d{3})+|\d+(?:\.\d+)?(?:e[-+]?\d+)?)([kmbt](?![a-z]))?")
_FACTORS = {None: 1.0, "k": 1e3, "m": 1e6, "b": 1e9, "t": 1e12}
_VERSION = re.compile(r"(\d+(?:\.\d+)*)(?:[-_.]?(dev|alpha|a|beta|b|rc|pre|post)[-_.]?(\d*)\b)?")
_STAGES = {"dev": 0, "alpha": 1, "a": 1, "beta": 2, "b": 2, "rc": 3, "pre": 3, None: 4, "post": 5}
_VERSION_WORDS = frozenset({"v", "version", "release", "tag"})
_DATE_WORDS = frozenset({"date", "night", "nightly", "day", "time", "timestamp", "started"})
_AMOUNT_WORDS = frozenset({"step", "steps", "epoch", "iteration", "tokens", "hours", "checkpoint"})
_NO_YEAR = datetime(4, 1, 1)
_PART_OF_A_DATE = re.compile(r"\d/\d|(?<![\d-])\d\d?-\d\d?\b")

Key = Callable[[str], Any]
"""A name's place in the order. It raises ValueError if it can't read the name."""


def _moment(year: str, month: str, day: str, found: re.Match[str]) -> datetime:
    """`found` has a date's three numbers, and then those of its time."""
    hour, minute, second = (int(part or 0) for part in found.groups()[3:])
    if half := _HALF_DAY.search(found.string.lower()):
        hour = hour % 12 + 12 * (half[1] == "p")
    century = 2000 * (len(year) == 2)
    return datetime(century + int(year), int(month), int(day), hour, minute, second, tzinfo=UTC)


def _iso_time(name: str) -> datetime:
    if re.fullmatch(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d[\d:.]*(Z|[-+][\d:]+)", name):
        return datetime.fromisoformat(name)
    if not (found := _ISO.search(name)):
        raise ValueError(name)
    return _moment(found[1], found[2], found[3], found)


def _date_in_figures(patterns: Sequence[re.Pattern[str]], places: Sequence[int]) -> Key:
    def key(name: str) -> datetime:
        found = next(filter(None, (pattern.search(name) for pattern in patterns)), None)
        if found is None:
            raise ValueError(name)
        year, month, day = (found[1 + place] for place in places)
        # With slashes or points, people don't write a short year first.
        is_short_and_first = places[0] == 0 and len(year) == 2
        if len(year) == 1 or (is_short_and_first and name[found.end(1)] in "/."):
            raise ValueError(name)
        return _moment(year, month, day, found)

    return key


def _date_in_words(name: str) -> datetime:
    from dateutil import parser

    if not _MONTH.search(name):
        raise ValueError(name)
    date: datetime = parser.parse(name, default=_NO_YEAR)
    if date.year == _NO_YEAR.year:  # nothing then says whether January or December came first
        raise ValueError(name)
    return date.replace(tzinfo=date.tzinfo or UTC)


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
    """Of the readings that fit all the names. They must agree."""
    first, *others = [order for order in orders if order] or [[]]
    for other in others:
        for one, another in zip(first, other, strict=True):
            if one != another:
                cause = f"whether {quote(one)} or {quote(another)} comes first depends on {either}"
                raise InputError(BY, cause, fix)
    return first or None


def _by_number(names: Sequence[str], words: set[str]) -> list[str] | None:
    has_points = any("." in name for name in names)
    if any(map(_PART_OF_A_DATE.search, names)) or (has_points and _DATE_WORDS & words):
        return None
    is_dotted = any(re.search(r"\d\.\d+\.\d", name) for name in names)
    # Only as versions are 1.1 and 1.10 two runs.
    are_distinct = len({str(_amounts(name)) for name in names}) == len(names) or not has_points
    may_be_amounts = are_distinct and not is_dotted and not _VERSION_WORDS & words
    amounts = may_be_amounts and _differ_only_in(names, _AMOUNT)
    are_surely_amounts = amounts and (bool(_AMOUNT_WORDS & words) or not has_points)
    versions = not are_surely_amounts and _differ_only_in(names, _VERSION)
    return _the_one(
        [
            _sorted_by(names, _amounts) if amounts else None,
            _sorted_by(names, _versions) if versions else None,
        ],
        "whether they are numbers or versions",
        'Name the column "version" or "step".',
    )


def _by_date(names: Sequence[str], words: set[str]) -> list[str] | None:
    if ordered := _sorted_by(names, _iso_time) or _sorted_by(names, _date_in_words):
        return ordered
    patterns = [*_IN_FIGURES, *([_SIX_FIGURES] if _DATE_WORDS & words else [])]
    fix = "Write the dates as 2026-01-31."
    ordered = _the_one(
        (_sorted_by(names, _date_in_figures(patterns, places)) for places in _YEAR_MONTH_DAY),
        "the order of day, month and year",
        fix,
    )
    if _DATE_WORDS & words or not all(re.search(r"(?<!\d)\d\d?\.\d\d?\.\d\d\b", n) for n in names):
        return ordered
    fix = 'Name the column "date" or "version".'
    return _the_one([ordered, _by_number(names, words)], "whether they are dates or versions", fix)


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
    if (_VERSION_WORDS | _AMOUNT_WORDS) & words and not _DATE_WORDS & words:
        ordered = _by_number(names, words) or _by_date(names, words)
    else:
        ordered = _by_date(names, words) or _by_number(names, words)
    if ordered is None:
        stray = _stray_name(names)
        others = quote_list([name for name in names if name != stray], 2)
        cause = f"the runs can't be put in order: {quote(stray)} beside {others}"
        raise InputError(BY, cause, "Give every run a whole date, a step or a version, all alike.")
    return ordered
