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
}
_HARBOR_RESULT = "result.json"


def lm_eval_results(samples: Path) -> Path | None:
    """It has the samples' time in its name: `results_TIME.json`, or `out_TIME.json` where
    `--output_path` was `out.json`."""
    found = LM_EVAL_NAME.fullmatch(samples.name)
    if not found or not found[2]:
        return None
    alike = sorted(samples.parent.glob(f"*_{found[2]}.json"))
    return min(alike, key=lambda path: not path.name.startswith("results_"), default=None)


def companions(path: Path) -> list[Path]:
    """Those that exist for this file of episodes: editing one changes how it is read."""
    beside = [path.parent / name for name in _BESIDE.get(path.name, ())]
    if path.name == _HARBOR_RESULT:
        beside.append(path.parent.parent / _HARBOR_RESULT)  # its job's
    beside += filter(None, [lm_eval_results(path)])
    return [other for other in beside if other.is_file()]


def read_companion(file: SourceFile, name: str, notes: list[str]) -> Any:
    """Its content, or None. A damaged one is noted: the episodes can be read without it."""
    if not (path := file.path.parent / name).is_file():
        return None
    try:
        return read_json(path, name)
    except InputError as error:
        notes.append(f"{name} beside it was not used, as {error.cause}")
        return None
