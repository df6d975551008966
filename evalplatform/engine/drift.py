"""Comparing a study's recomputed tables with its published ones."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import polars as pl

from evalplatform.inputs.fingerprint import file_sha256
from evalplatform.pipeline.comparison import OracleCheck
from evalplatform.pipeline.schema import EXACT, Table, Tolerance
from evalplatform.pipeline.storage import scan_stored
from evalplatform.reports.wording import count, listing
from evalplatform.warehouse.privacy import MAY_HOLD_FOLDER
from evalplatform.warehouse.records import StoredTables

LISTED_PER_FIELD = 200
_SLICE_ROWS = 1_000_000
_ROW = "(row)"


@dataclass
class Comparison:
    differences: list[dict[str, object]] = field(default_factory=list)
    """Rows of `oracle_drift`, but for the cause."""
    beyond_tolerance: int = 0
    by_table: Counter[str] = field(default_factory=Counter)
    altered: list[str] = field(default_factory=list)
    """Published files that are no longer as they were written."""
    identical: set[str] = field(default_factory=set)
    """Tables whose earlier files can serve again."""
    worst: dict[tuple[str, float], tuple[float, str | None]] = field(default_factory=dict)

    def note(self, tolerance: Tolerance, difference: float, location: str | None) -> None:
        group = (tolerance.name, tolerance.limit)
        if group not in self.worst or difference > self.worst[group][0]:
            self.worst[group] = (difference, location)

    def add_unlike(
        self, table: str, name: str, location: str | None, old: object, new: object
    ) -> None:
        """A difference that has no size."""
        self.beyond_tolerance += 1
        self.by_table[table] += 1
        self.note(EXACT, math.inf, ", ".join(filter(None, (f"{table}.{name}", location))))
        sides = {
            "old": "absent" if old is None else str(old),
            "new": "absent" if new is None else str(new),
        }
        place = {"table_name": table, "field": name, "location": location}
        self.differences.append({**place, **sides, "difference": math.inf, "tolerance": 0.0})

    @classmethod
    def of_all(cls, several: Iterable["Comparison"]) -> "Comparison":
        whole = cls()
        for each in several:
            whole.differences += each.differences
            whole.beyond_tolerance += each.beyond_tolerance
            whole.by_table.update(each.by_table)
            for (name, limit), (difference, location) in each.worst.items():
                whole.note(Tolerance(name, limit), difference, location)
        return whole

    def summary(self) -> str:
        moved = [name for name, amount in self.by_table.most_common() if amount]
        return f"{count(self.beyond_tolerance, 'value')} moved, in {listing(moved, 4)}"

    def by_class(self, name: str) -> list[OracleCheck]:
        return [
            OracleCheck(name, difference <= limit, "", class_name, difference, limit, location)
            for (class_name, limit), (difference, location) in self.worst.items()
        ]


def difference_text(row: Mapping[str, object]) -> str:
    where = ", ".join(str(row[key]) for key in ("field", "location") if row.get(key))
    return f"{row['table_name']}.{where}: {row.get('old')} became {row.get('new')}"


def _scaled(old: pl.DataFrame, new: pl.DataFrame, name: str, tolerance: Tolerance) -> pl.Series:
    """Each row's scaled difference: 0 if equal, infinite if it has no size."""
    before, after = old[name], new[name].cast(old[name].dtype, strict=False)
    sizes = pl.repeat(math.inf, old.height, eager=True)
    if before.dtype.is_numeric():
        scales = [pl.col(name).abs(), pl.lit(tolerance.scale)]
        if tolerance.scale_column in old.columns:
            scales.append(pl.col(str(tolerance.scale_column)).abs())
        scale = old.select(pl.max_horizontal(scales)).to_series()
        sizes = ((after - before).abs() / scale).fill_nan(math.inf).fill_null(math.inf)
    return sizes.set(before.eq_missing(after), 0.0)


def _classes(
    old: pl.DataFrame, new: pl.DataFrame, tolerance: Tolerance
) -> Iterator[tuple[Tolerance, pl.DataFrame, pl.DataFrame]]:
    if tolerance.exception is None or tolerance.exception[0] not in old.columns:
        yield tolerance, old, new
        return
    marked = old[tolerance.exception[0]].fill_null(False)
    yield tolerance, old.filter(~marked), new.filter(~marked)
    yield tolerance.exception[1], old.filter(marked), new.filter(marked)


def _locate(table: Table, row: dict[str, object]) -> str:
    keys = [f"{name} = {row[name]}" for name in table.key if row.get(name) is not None]
    return ", ".join(keys) or f"row {row[_ROW]}"


def _aligned(
    table: Table, old: pl.LazyFrame, new: pl.LazyFrame, heights: tuple[int, int]
) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
    """Slices whose rows correspond: by position, or by key if rows were added or removed."""
    old = old.with_row_index(_ROW, offset=1)
    if heights[0] == heights[1]:
        for start in range(0, heights[0], _SLICE_ROWS):
            yield old.slice(start, _SLICE_ROWS).collect(), new.slice(start, _SLICE_ROWS).collect()
    elif table.key and not table.bulk and set(table.key) <= set(old.collect_schema()):
        before, after = (
            side.collect().filter(pl.struct(table.key).is_unique()) for side in (old, new)
        )
        before = before.join(after, table.key, "semi", nulls_equal=True, maintain_order="left")
        keys = before.select(table.key)
        yield before, keys.join(after, table.key, "left", nulls_equal=True, maintain_order="left")


def _compare_cells(
    table: Table, slices: Iterator[tuple[pl.DataFrame, pl.DataFrame]], result: Comparison
) -> bool:
    """List the cells beyond tolerance, and say whether every cell is exactly equal."""
    tolerances = {column.name: column.tolerance for column in table.columns}
    prose = {column.name for column in table.columns if column.prose}
    beyond: dict[str, int] = {}
    all_equal = True
    for old_slice, new_slice in slices:
        for name in (name for name in new_slice.columns if name in old_slice.columns):
            for tolerance, old, new in _classes(old_slice, new_slice, tolerances.get(name, EXACT)):
                if old[name].equals(new[name]):
                    result.note(tolerance, 0.0, None)
                    continue
                all_equal = False
                if name in prose:
                    continue
                sizes = _scaled(old, new, name, tolerance)
                top = sizes.arg_max() or 0
                place = f"{table.name}.{name}, {_locate(table, old.row(top, named=True))}"
                result.note(tolerance, sizes[top], place)
                rows = (sizes > tolerance.limit).arg_true()
                for index in rows.head(max(0, LISTED_PER_FIELD - beyond.get(name, 0))):
                    before, after = old[name][index], new[name][index]
                    result.differences.append(
                        {
                            "table_name": table.name,
                            "field": name,
                            "location": _locate(table, old.row(index, named=True)),
                            "old": None if before is None else str(before),
                            "new": None if after is None else str(after),
                            "difference": sizes[index],
                            "tolerance": tolerance.limit,
                        }
                    )
                beyond[name] = beyond.get(name, 0) + len(rows)
    result.beyond_tolerance += sum(beyond.values())
    result.by_table[table.name] += sum(beyond.values())
    result.differences += [
        {"table_name": table.name, "field": name, "location": f"{unlisted:,} more rows differ"}
        for name, total in beyond.items()
        if (unlisted := total - LISTED_PER_FIELD) > 0
    ]
    return all_equal


def _redacted(rows: pl.DataFrame, redact: Callable[[str], str]) -> pl.DataFrame:
    def column(texts: pl.Series) -> pl.Series:
        paths = texts.filter(texts.str.contains(MAY_HOLD_FOLDER)).unique()
        return texts.replace({path: redact(path) for path in paths}) if len(paths) else texts

    return rows.with_columns(column(texts) for texts in rows if texts.dtype == pl.String)


def compare_tables(
    tables: Sequence[Table],
    folder: Path,
    old: StoredTables,
    new: StoredTables,
    redact: Callable[[str], str] | None = None,
) -> Comparison:
    """With `redact`, the inputs have moved: paths are compared as it rewrites them."""
    result = Comparison()
    for table in (table for table in tables if table.name in old):
        before, after = old[table.name], new[table.name]
        # Hashed anew, so that a published file that was altered on disk shows up too.
        hashes = [
            file["sha256"] if file in after else file_sha256(folder / file["name"])
            for file in before
        ]
        result.altered += [
            f["name"] for f, h in zip(before, hashes, strict=True) if f["sha256"] != h
        ]
        if hashes == [file["sha256"] for file in after]:
            result.identical.add(table.name)
            result.note(EXACT, 0.0, None)
            continue
        heights = (sum(file["rows"] for file in before), sum(file["rows"] for file in after))
        if heights[0] != heights[1]:
            result.add_unlike(table.name, "(rows)", None, *heights)
        # Read as stored: a column that only one release writes has nothing to be compared with.
        as_stored = replace(table, columns=())
        scans = [scan_stored(as_stored if f else table, folder, f) for f in (before, after)]
        slices = _aligned(table, scans[0], scans[1], heights)
        if redact:
            slices = ((_redacted(one, redact), _redacted(other, redact)) for one, other in slices)
        equal = _compare_cells(table, slices, result)
        same_columns = scans[0].collect_schema() == scans[1].collect_schema()
        if equal and same_columns and heights[0] == heights[1]:
            result.identical.add(table.name)
    return result
