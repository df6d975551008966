"""The CSV file of episodes that recorders add to, from any number of processes."""

import csv
from collections.abc import Mapping
from pathlib import Path

from filelock import FileLock

from evalplatform.hazards.tables import EPISODE_KEY, START_COLUMN
from evalplatform.pipeline.atomic import replacing

Row = Mapping[str, str]


def _filled(row: Row) -> dict[str, str]:
    return {name: cell for name, cell in row.items() if cell}


def rows_in(path: Path) -> list[dict[str, str]]:
    if not path.exists():
        return []
    with path.open(newline="", encoding="utf-8-sig") as stream:
        reader = csv.DictReader(stream)
        if reader.fieldnames and not {"task", "seed", "operator"} <= set(reader.fieldnames):
            raise ValueError(f"{path} is not a file of recorded episodes. Name another")
        return [_filled(row) for row in reader]


def is_same_episode(first: Row, second: Row) -> bool:
    return all(first.get(name) == second.get(name) for name in EPISODE_KEY)


def begins_otherwise(first: Row, second: Row) -> bool:
    """Whether they have the same task and seed, and are known to have had different starts."""
    starts = {first.get(START_COLUMN), second.get(START_COLUMN)} - {None}
    return len(starts) == 2 and all(first.get(n) == second.get(n) for n in ("task", "seed"))


def _is_replaced(old: Row, row: Row) -> bool:
    return is_same_episode(old, row) and (
        old.get("status") == "error" or old.items() <= row.items()
    )


def add_row(path: Path, row: Row, earlier: Row | None) -> list[dict[str, str]]:
    """Returns the rows that it now stands beside. Another result for its episode is kept.

    The row replaces its own `earlier` version, an error, or one that says nothing else. The file
    is replaced whole, so that neither a study nor a kill can meet half a row.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_name(f".{path.name}.lock")):
        rows = rows_in(path)
        if earlier in rows:
            rows.remove(dict(earlier or {}))
        others = [old for old in rows if not _is_replaced(old, row)]
        if row["status"] == "error" and any(is_same_episode(old, row) for old in others):
            return []
        rows = [*others, dict(row)]
        header = list(dict.fromkeys([*EPISODE_KEY, *(name for each in rows for name in each)]))
        with replacing(path) as new, new.open("w", newline="", encoding="utf-8") as stream:
            writer = csv.DictWriter(stream, header)
            writer.writeheader()
            writer.writerows(rows)
    return others
