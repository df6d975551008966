"""The files that a harness writes beside its episodes, and that its reader consults."""

import re
from pathlib import Path
from typing import Any

from evalplatform.errors import InputError
from evalplatform.inputs.documents import read_json
from evalplatform.inputs.sources import SourceFile

LM_EVAL_NAME = re.compile(r"samples_(.+?)(?:_(\d{4}-\d\d-\d\dT[\d.-]+?))?\.jsonl(?:\.gz)?")
_BESIDE = {
    "results.json": ("run_metadata.json", "resolved_by_repo.json"),
    "per_instance_stats.json": ("run_spec.json", "stats.json"),
    "result.json": ("../result.json",),
}


def companions(path: Path) -> list[Path]:
    """Those that exist for this file of episodes: editing one changes how it is read."""
    names = _BESIDE.get(path.name, ())
    if (found := LM_EVAL_NAME.fullmatch(path.name)) and found[2]:
        names = (f"results_{found[2]}.json",)
    return [other.resolve() for name in names if (other := path.parent / name).is_file()]


def read_companion(file: SourceFile, name: str, notes: list[str]) -> Any:
    """Its content, or None. A damaged one is noted: the episodes can be read without it."""
    if not (path := file.path.parent / name).is_file():
        return None
    try:
        return read_json(path, name)
    except InputError as error:
        notes.append(f"{name} beside it was not used, as {error.cause}")
        return None
