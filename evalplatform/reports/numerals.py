"""Printed numbers that remember their values, so that a saved table has numbers, not their text."""

from collections.abc import Mapping
from typing import NamedTuple, Self

UNDEFINED = "–"
Value = float | int | str | None


class Part(NamedTuple):
    """Which of a cell's values it is, such as the `low` end of an interval, and its unit."""

    name: str = ""
    unit: str = ""


class Numeral(str):
    """Text for the page, with its unrounded values. Any `str` method or f-string forgets them."""

    values: Mapping[Part, Value]

    def __new__(cls, text: str, values: Mapping[Part, Value] | None = None) -> Self:
        made = super().__new__(cls, text)
        made.values = values or {}
        return made


def numeral(text: str, value: float | None, unit: str = "") -> str:
    """`value` is in the unit that the text shows: 55.23 and "%" for `55%`."""
    return Numeral(text, {Part(unit=unit): value})


def values_of(cell: str | int | None) -> Mapping[Part, Value]:
    if isinstance(cell, Numeral):
        return cell.values
    return {Part(): None if cell in (UNDEFINED, "") else cell}


def reworded(text: str, printed: str, unit: str = "") -> str:
    """Other text for the same values, such as with a sign or a unit added."""
    values = values_of(printed).items()
    return Numeral(text, {Part(part.name, unit or part.unit): value for part, value in values})


def printed_text(cell: str | int | None) -> str:
    return UNDEFINED if cell is None else f"{cell:,}" if isinstance(cell, int) else cell


def composed(template: str, *main: str | int | None, **named: str | int | None) -> str:
    """One cell of several values, as in `composed("{} of {total}", 3, total=5)`.

    In a saved table each has a column: the unnamed one under the cell's heading, and each
    named one under the heading and its name.
    """
    pieces = dict(zip([""] * bool(main), main, strict=True)) | named
    values = {
        Part(f"{name.replace('_', ' ')} {part.name}".strip(), part.unit): value
        for name, cell in pieces.items()
        for part, value in values_of(cell).items()
    }
    texts = {name: printed_text(cell) for name, cell in named.items()}
    return Numeral(template.format(*map(printed_text, main), **texts), values)


def between(low: str | int, high: str | int) -> str:
    return composed("{low} to {high}", low=low, high=high)


def out_of(amount: int, total: int) -> str:
    return composed("{} of {total}", amount, total=total)
