"""A series as its reader meets it: the stored rows, with the words and units to tell them in."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from evalplatform.claims.trend_tables import TREND_CHANGES, TREND_POINTS
from evalplatform.pipeline.schema import Table
from evalplatform.reports.wording import number, percent
from evalplatform.trends.findings import TREND
from evalplatform.trends.order import ISO_DATE

Row = Mapping[str, Any]


@dataclass(frozen=True, kw_only=True)
class Telling:
    """A kind's words for one series."""

    label: str
    """Empty for a study's only series."""
    noun: str
    """`success rate`, `score` or `time`."""
    in_points: bool = False
    is_flipped: bool = False
    """The tables have failure rates, and people read success rates."""
    write: Callable[[float], str] = number
    """A level that is no share."""

    def told(self, value: Any) -> Any:
        """A number, or an array of them."""
        return 1 - value if self.is_flipped else value

    def level(self, value: float) -> str:
        return percent(self.told(value)) if self.in_points else self.write(value)


@dataclass(frozen=True)
class Curve:
    facts: Row
    telling: Telling
    points: pl.DataFrame
    changes: list[dict[str, Any]]
    by: str
    """The column that names the runs."""

    def run(self, name: str) -> str:
        """A bare number gets its column's name, as in `step 63000`."""
        return f"{self.by} {name}" if name.isdigit() and not re.fullmatch(ISO_DATE, name) else name

    def span(self, first: str, last: str) -> str:
        return f"from {self.run(first)} to {last}"

    @property
    def is_logarithmic(self) -> bool:
        return bool(self.facts["is_logarithmic"])

    def ends_oddly(self, newest_run: str) -> bool:
        return self.points.select("run", "is_odd").row(-1) == (newest_run, True)

    def concern(self) -> tuple[int, int, float]:
        """A key that sorts the latest change for the worse first."""
        positions = dict(self.points.select("run", "position").rows())
        worse = [change for change in self.changes if change["is_worse"] is not False]
        if not (changes := worse or self.changes):
            return 2, -self.points["is_odd"][-1], 0.0
        last = changes[-1]
        clarity = abs(last["difference"]) / (last["high"] - last["low"] or 1)
        return (0 if worse else 1), -positions[last["last_run"]], -clarity


def curves(
    scan: Callable[[Table], pl.LazyFrame], facts: Row, by: str, telling: Callable[[Row], Telling]
) -> list[Curve]:
    """Those of most concern first."""
    points, changes = (
        scan(table).collect().partition_by("measure", "part", as_dict=True)
        for table in (TREND_POINTS, TREND_CHANGES)
    )
    found = []
    for series in facts[TREND]["series"]:
        key = (series["measure"], series["part"])
        own_changes = changes[key].to_dicts() if key in changes else []
        found.append(Curve(series, telling(series), points[key], own_changes, by))
    return sorted(found, key=Curve.concern)
