"""BIDS eye tracking: a table without a header, described by JSON beside it or above it."""

import re
from pathlib import Path
from typing import Any

from evalplatform.errors import InputError
from evalplatform.gaze.reading.layouts import EyeColumns, Layout
from evalplatform.gaze.settings import time_unit_named
from evalplatform.inputs.delimited import DelimitedCells, Dialect
from evalplatform.inputs.documents import read_json
from evalplatform.inputs.sources import SourceFile
from evalplatform.inputs.tables import TableFile
from evalplatform.inputs.text import head_text

FORMAT = "bids"
_TABLE_SUFFIX = re.compile(r"\.tsv(\.gz)?$")
_COLUMNS = re.compile(r'"Columns"\s*:\s*\[')
_MOST_LEVELS = 4  # the datatype, session and subject folders, and the dataset's root


def is_physio(path: Path) -> bool:
    return path.name.endswith("_physio.tsv.gz")


def sidecars(path: Path) -> list[Path]:
    """The JSON files that may describe a table, the nearest last: BIDS lets a table inherit."""
    stem = _TABLE_SUFFIX.sub("", path.name)
    if stem == path.name:
        return []
    if not stem.endswith("_physio"):
        # Under any other name, the JSON beside a table may just as well be data itself.
        beside = path.with_name(f"{stem}.json")
        describes = beside.is_file() and _COLUMNS.search(head_text(beside, beside.name))
        return [beside] if describes else []
    folders = path.parents[:_MOST_LEVELS]
    roots = [n for n, f in enumerate(folders) if (f / "dataset_description.json").is_file()]
    return [
        candidate
        for folder in reversed(folders[: min(roots, default=0) + 1])
        for candidate in sorted(folder.glob("*physio.json"), key=lambda p: (len(p.name), p.name))
        if set(candidate.stem.split("_")) <= set(stem.split("_"))
    ]


def description(file: SourceFile) -> dict[str, Any]:
    """What the sidecars say; empty unless they name the columns."""
    merged: dict[str, Any] = {}
    for path in sidecars(file.path):
        document = read_json(path, f"{path.name}, the sidecar of {file.name}")
        merged |= document if isinstance(document, dict) else {}
    return merged if isinstance(merged.get("Columns"), list) else {}


def open_bids(file: SourceFile, described: dict[str, Any]) -> tuple[TableFile, Layout]:
    if not described:
        raise InputError(
            file.name,
            'a BIDS table has no header, and no JSON file with its "Columns" was found',
            "Put its _physio.json beside it.",
        )
    header = [str(name) for name in described["Columns"]]
    entities = dict(re.findall(r"(?:^|_)(sub|ses)-([^_.]+)", file.path.name))
    named = {"participant": entities.get("sub"), "session": entities.get("ses")}
    labels = {name: value for name, value in named.items() if value} | file.labels
    file = SourceFile(file.path, file.name, file.source, labels)
    clock, side = described.get("timestamp"), str(described.get("RecordedEye")).lower()
    position = EyeColumns(["x_coordinate"], ["y_coordinate"])
    layout = Layout(
        FORMAT,
        (),
        ["timestamp"],
        time_unit_named(clock.get("Units")) if isinstance(clock, dict) else None,
        {side if side in ("left", "right") else None: position},
    )
    return TableFile(file, header, DelimitedCells(file, Dialect("\t", header, 0, 0))), layout
