"""Finding studies and their files. Standard library only: an idle `run` must start fast."""

import glob
import hashlib
import json
import os
import re
import shlex
import tomllib
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from evalplatform.errors import InputError, quote
from evalplatform.inputs import limits
from evalplatform.inputs.junit_files import is_test_report
from evalplatform.inputs.text import decode, reading
from evalplatform.workspace import Workspace

SETTINGS_FILE = "study.toml"
DATA_FILES = "."
"""The pattern for a study's own folder. Any folder stands for the data files below it."""

_DATA_SUFFIXES = frozenset(
    {".csv", ".tsv", ".tab", ".txt", ".xlsx", ".xlsm", ".xls", ".ods", ".parquet", ".json"}
    | {".jsonl", ".ndjson", ".gz", ".tgz", ".asc", ".gazedata", ".bddl", ".tar", ".eval", ".log"}
    | {".pzfx", ".xml"}
)
_NOT_DATA = re.compile(r"^(\.|~\$|__MACOSX$|(readme|licen[cs]e)(\.|$))", re.IGNORECASE)
_RESERVED_NAMES = frozenset({"index.html", "_oracles"})


def study_names(workspace: Workspace) -> list[str]:
    """The folders under `data/` that have a `study.toml`."""
    found = workspace.data.glob(f"*/{SETTINGS_FILE}")
    return sorted(path.parent.name for path in found if not path.parent.name.startswith("."))


def folders_without_settings(workspace: Workspace) -> list[str]:
    """A sentence on each folder under `data/` that is no study, with the way to make it one."""
    data = str(workspace.data)
    _, folders, _ = next(os.walk(data), ("", [], []))
    names = sorted(
        name for name in folders if not os.access(f"{data}/{name}/{SETTINGS_FILE}", os.F_OK)
    )
    return [
        f"data/{name} has no {SETTINGS_FILE}, so it is not a study. To make it one: "
        + shlex.join(["evalplatform", "add", f"data/{name}", f"--name={name}"])
        for name in names
        if not name.startswith(".")
    ]


def check_study_name(name: str) -> None:
    if (
        not name
        or name != name.strip()
        or not name.isprintable()
        or name.startswith(".")
        or name.casefold() in _RESERVED_NAMES
        or any(separator in name for separator in "/\\")
    ):
        raise InputError(
            quote(name),
            "a study can't have this name",
            "Use a plain folder name that doesn't start with a dot, such as my-study.",
        )


def settings_place(folder: Path) -> str:
    return f"data/{folder.name}/{SETTINGS_FILE}"


def read_settings_text(folder: Path) -> str:
    place, path = settings_place(folder), folder / SETTINGS_FILE
    with reading(place):
        limits.check_size(place, path.stat().st_size, limits.MAX_SETTINGS_BYTES)
        return decode(path.read_bytes(), place).text


def read_settings_document(folder: Path) -> dict[str, Any]:
    """The parsed `study.toml`, not yet validated."""
    place, text = settings_place(folder), read_settings_text(folder)
    try:
        return tomllib.loads(text)
    except RecursionError as error:
        raise InputError(place, "it nests too deeply", "Flatten it.") from error
    except tomllib.TOMLDecodeError as error:
        found = re.search(r"line (\d+)", str(error))
        lines = text.split("\n")
        line = lines[int(found[1]) - 1] if found else lines[-1]
        fix = "Mend that line: text needs straight quotes, and a key may appear once."
        if "\\" in line:
            fix = "Write paths with forward slashes, as in C:/data/runs.csv."
        raise InputError(place, f"it is not valid TOML: {error}", fix) from error


def settings_sha256(document: dict[str, Any]) -> str:
    """A hash of what the settings say: comments and spacing don't count, but order does."""
    return hashlib.sha256(json.dumps(document, default=str).encode()).hexdigest()


def _data_files_below(folder: Path) -> list[Path]:
    return [
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in _DATA_SUFFIXES
        and not any(_NOT_DATA.match(part) for part in path.relative_to(folder).parts)
        and path.is_file()
        and (path.suffix.lower() != ".xml" or is_test_report(path))
    ]


def match_files(folder: Path, pattern: str) -> list[Path]:
    """The files that a path or glob names, sorted. A real name wins over reading it as a glob."""
    matches: list[Path] = []
    # macOS stores accents decomposed, while editors write them composed.
    for spelling in (pattern, *(unicodedata.normalize(form, pattern) for form in ("NFC", "NFD"))):
        if (folder / spelling).exists():
            matches = [folder / spelling]
        else:
            # Path.glob refuses absolute patterns.
            names = glob.glob(spelling, root_dir=folder, recursive=True)  # noqa: PTH207
            matches = [folder / name for name in names if not _NOT_DATA.match(Path(name).name)]
        if matches:
            break
    files = [path for path in matches if path.is_file() and path.name != SETTINGS_FILE]
    below = [file for path in matches if path.is_dir() for file in _data_files_below(path)]
    return sorted({*files, *below})


def display_path(folder: Path, path: Path) -> str:
    """A file as the study names it: relative to its folder where it can be."""
    return (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()


def watched_files(folder: Path, patterns: Iterable[str]) -> dict[str, Path]:
    files = sorted({path for pattern in patterns for path in match_files(folder, pattern)})
    return {display_path(folder, path): path for path in files}
