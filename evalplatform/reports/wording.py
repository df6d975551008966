"""Numbers and lists as a report writes them."""

import math
import re
from collections.abc import Callable, Sequence
from itertools import pairwise

from evalplatform.reports.numerals import UNDEFINED, between, numeral
from evalplatform.reports.user_names import without_user


def _signed(text: str, *, plus: bool = False) -> str:
    if not text.strip("-0.,"):
        return text.removeprefix("-")
    if text.startswith("-"):
        return f"−{text[1:]}"
    return f"+{text}" if plus else text


def number(value: float | None, digits: int = 4) -> str:
    """To `digits` significant digits, without an exponent between 0.0001 and a million."""
    return numeral(_significant(value, digits), value)


def _significant(value: float | None, digits: int) -> str:
    if value is None or math.isnan(value):
        return UNDEFINED
    if value == 0 or math.isinf(value):
        return _signed("∞" if value > 0 else "-∞" if value else "0")
    magnitude = int(f"{value:.{digits - 1}e}".partition("e")[2])
    if not -4 <= magnitude < 6:
        return _signed(f"{value:.{digits - 1}e}".replace("e+0", "e").replace("e-0", "e-"))
    return _signed(f"{value:,.{max(0, digits - 1 - magnitude)}f}")


def _hundredths(share: float, decimals: int) -> str:
    # Rounding must not turn "rare" into "never", nor "nearly all" into "all".
    while decimals < 6 and share not in (0, 1) and round(100 * share, decimals) in (0, 100):
        decimals += 1
    return f"{100 * share:.{decimals}f}"


def percent(share: float | None, decimals: int = 1) -> str:
    if share is None:
        return UNDEFINED
    return numeral(_signed(_hundredths(share, decimals)) + "%", 100 * share, "%")


def points(difference: float | None, decimals: int = 1) -> str:
    """A difference of two shares in percentage points, with its sign and without a unit."""
    if difference is None:
        return UNDEFINED
    text = _signed(_hundredths(difference, decimals), plus=True)
    return numeral(text, 100 * difference, "points")


def level_percent(level: float) -> str:
    return numeral(f"{100 * level:.8g}%", 100 * level, "%")


def p_value(p: float | None) -> str:
    return UNDEFINED if p is None else numeral(f"{p:.1e}", p) if 0 < p < 1e-4 else number(p, 2)


def span(
    low: float | None, high: float | None, write: Callable[[float | None], str] = number
) -> str:
    """`1.2 to 3.4`, or a dash where there is no interval."""
    return UNDEFINED if low is None and high is None else between(write(low), write(high))


def count(amount: int, noun: str, plural: str | None = None) -> str:
    """`1 task`, `2,000 tasks`."""
    return f"{amount:,} {noun if amount == 1 else plural or noun + 's'}"


def listing(items: Sequence[str], most: int = 8, joiner: str = "and") -> str:
    """`a, b and c`, or `a, b and 5 more`."""
    shown = [*items[:most], f"{len(items) - most:,} more"] if len(items) > most else list(items)
    return f" {joiner} ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, it leaves the names in the text as they are."""
    return text[:1].upper() + text[1:]


def sentences(texts: Sequence[str]) -> str:
    """Joined by full stops. The first stays in lower case, since it follows a colon."""
    return ". ".join([texts[0], *map(capitalised, texts[1:])]) + "."


def natural_order(name: str) -> list[tuple[float, str]]:
    """A key that sorts `P2` before `P10`, and `I=6.25` before `I=12.5`."""
    parts = re.split(r"([0-9]+(?:\.[0-9]+)?)", name.casefold())
    return [(float(part), "") if index % 2 else (0, part) for index, part in enumerate(parts)]


def shorten(text: str, most_characters: int = 36) -> str:
    """A label for a figure: on one line, with its middle cut out if it is long."""
    text = "".join(character if character.isprintable() else " " for character in text)
    # First, since a piece of a path could not be recognised later.
    text = without_user(text) if len(text) > most_characters else text
    if len(text) <= most_characters:
        return text
    half = (most_characters - 1) // 2
    return f"{text[:half]}…{text[-half:]}"


def rounded_alike(estimate: float | None, low: float | None, high: float | None) -> list[str]:
    """All three to one decimal place: that of the second digit of the interval's nearer side.

    Without a side of some width, each has four significant digits.
    """
    values = (estimate, low, high)
    known = sorted(value for value in values if value is not None and math.isfinite(value))
    gaps = [above - below for below, above in pairwise(known) if above > below]
    if not gaps:
        return [number(value) for value in values]
    # An estimate on its bound must not ask for digits that the interval's width doesn't have.
    precision = max(min(gaps), (known[-1] - known[0]) / 1000)
    decimals = min(1 - _magnitude(precision), 11 - _magnitude(max(map(abs, known))))
    return [to_decimals(value, decimals) for value in values]


def decimals_for(low: float, high: float) -> int:
    """For a sentence: enough to give an interval's width two digits."""
    return min(1 - _magnitude(high - low), 11 - _magnitude(max(abs(low), abs(high))))


def _magnitude(value: float) -> int:
    return int(f"{value:.1e}".partition("e")[2])


def to_decimals(value: float | None, decimals: int) -> str:
    return numeral(_to_decimals(value, decimals), value)


def _to_decimals(value: float | None, decimals: int) -> str:
    if value is None or value == 0 or not math.isfinite(value):
        return number(value)
    if decimals < 0:  # however wide the interval, 25 must not become 20
        decimals = min(0, max(decimals, 1 - _magnitude(abs(value))))
    rounded = round(value, decimals)
    if rounded == 0:
        return number(value, 1)  # a bound near zero keeps its side
    if decimals > 6 or abs(value) >= 1e9:
        return number(rounded, max(1, _magnitude(rounded) + decimals + 1))
    return _signed(f"{rounded:,.{max(0, decimals)}f}")
