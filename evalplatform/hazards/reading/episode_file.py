"""The CSV file of episodes that recorders add to, from any number of processes."""

import csv
from collections.abc import Mapping
from pathlib import Path

from filelock import FileLock

from evalplatform.hazards.tables import EPISODE_KEY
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


def add_row(path: Path, row: Row, earlier: Row | None) -> bool:
    """Returns whether the file has another result for this episode, which is then kept too.

    The row replaces its own `earlier` version, an equal one, or an error. The file is replaced
    whole, so that neither a study nor a kill can meet half a row.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_name(f".{path.name}.lock")):
        rows = rows_in(path)
        if earlier in rows:
            rows.remove(dict(earlier or {}))
        rows = [
            old
            for old in rows
            if not is_same_episode(old, row) or (old != row and old.get("status") != "error")
        ]
        has_another = any(is_same_episode(old, row) for old in rows)
        if has_another and row["status"] == "error":
            return False
        rows.append(dict(row))
        header = list(dict.fromkeys([*EPISODE_KEY, *(name for each in rows for name in each)]))
        with replacing(path) as new, new.open("w", newline="", encoding="utf-8") as stream:
            writer = csv.DictWriter(stream, header)
            writer.writeheader()
            writer.writerows(rows)
    return has_another
