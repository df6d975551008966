"""Finding a table's header row, and a column by its name."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from functools import lru_cache

from evalplatform.advice import Advice, Setting
from evalplatform.errors import InputError, quote, quote_list

_UNIT_SUFFIX = re.compile(r"\s*[(\[][^()\[\]]*[)\]]\s*$")


@lru_cache(maxsize=2**18)
def fold(name: str) -> str:
    """A header or product-defined label, without case, stray spaces or choice of separator."""
    return re.sub(r"[\s_\-]+", "_", unicodedata.normalize("NFKC", name).casefold().strip())


@lru_cache(maxsize=2**17)
def without_unit(header: str) -> str:
    """`S (µM)` as `S`."""
    return _UNIT_SUFFIX.sub("", header) or header


def find_header_row(rows: Sequence[Sequence[str]], expected: Collection[str]) -> tuple[int, int]:
    """The index of the header among a file's first rows, and how many expected names it has.

    Title rows are narrower than the table, so it is the first row with the most expected names
    among those of at least half the table's width; with none, the first of about full width.
    """
    filled = [[cell for cell in row if cell.strip()] for row in rows]
    widths = Counter(len(cells) for cells in filled if cells)
    if not widths:
        return 0, 0
    usual = max(widths, key=lambda width: (width > 1, widths[width], width))
    wanted = {fold(name) for name in expected}
    wide = [index for index, cells in enumerate(filled) if 2 * len(cells) >= usual]
    hits = {
        index: len(wanted & {fold(form) for c in filled[index] for form in (c, without_unit(c))})
        for index in wide
    }
    best = max(wide, key=lambda index: (hits[index], len(filled[index]) >= usual))
    if hits[best]:
        return best, hits[best]
    # One cell short allows for an unnamed index column.
    return next(index for index in wide if len(filled[index]) >= max(usual - 1, min(usual, 2))), 0


def name_columns(cells: Sequence[str]) -> list[str]:
    """Headers without stray spaces. An unnamed column is `column 3`; a repeat is `name#2`."""
    names: list[str] = []
    seen: Counter[str] = Counter()
    for number, cell in enumerate(cells, start=1):
        name = cell.strip() or f"column {number}"
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name}#{seen[name]}")
    return names


def find_column(
    header: Sequence[str], names: Sequence[str], place: str, setting: str
) -> str | None:
    """The one header that is any of `names`, or None. Two that fit are an error."""
    repeats = {column: column.rsplit("#", 1)[0] for column in header}
    plain = {column: base if base in repeats else column for column, base in repeats.items()}
    if len(names) == 1 and names[0] in header and names[0] != plain[names[0]]:
        return names[0]
    wanted = {fold(name) for name in names}
    fits = (
        [column for column in header if len(names) == 1 and plain[column] == names[0]]
        or [column for column in header if fold(plain[column]) in wanted]
        or [column for column in header if fold(without_unit(plain[column])) in wanted]
    )
    if len(fits) > 1:
        raise InputError(
            place,
            f"the columns {quote_list(fits)} all fit {quote(names[0])}",
            Advice(
                "Rename all but one, or name it exactly: ",
                Setting(setting, fits[-1]),
                ".",
                otherwise="Rename all but one.",
            ),
        )
    return fits[0] if fits else None


def missing_column(header: Sequence[str], name: str, place: str, setting: str) -> InputError:
    return InputError(
        place,
        f"it has no column {quote(name)}; its columns are {quote_list(header, most=40)}",
        Advice(
            "Name the right one with ",
            Setting(setting),
            ".",
            otherwise=f"Name the right one {quote(name)}.",
        ),
    )
