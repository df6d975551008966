"""Where things lie in a bundle, and `evalplatform.json`, its record of them.

Changing the meaning of either needs a new format version: a bundle must open in every later
release. The record comes from a stranger, so it is validated before anything uses it.
"""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from evalplatform.errors import InputError
from evalplatform.inputs import limits
from evalplatform.inputs.fingerprint import file_sha256
from evalplatform.inputs.studies import check_study_name

FORMAT_VERSION = 1
RECORD_FILE, VERSIONS_FILE = "evalplatform.json", "requirements.txt"
WORKSPACE, RESULTS, REPORT = "workspace", "results", "report"
ASK_AGAIN = "Ask its author for a new one from `evalplatform bundle`."
Sha256 = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class InputFile(_Part):
    name: str
    """As the study names it: relative to its folder."""
    sha256: Sha256
    size_bytes: int
    is_left_out: bool


class ResultFile(_Part):
    name: Annotated[str, Field(pattern=r"^\w[\w-]*\.parquet$")]
    sha256: Sha256


class CheckOutcome(_Part):
    name: str
    severity: Literal["gate", "warning"]
    passed: bool
    message: str
    asset_check: str


class StepResults(_Part):
    revision: Annotated[int, Field(ge=1)]
    tables: dict[str, list[ResultFile]]
    """A table without rows has no file."""
    checks: list[CheckOutcome]
    check_families: list[str]
    facts: dict[str, Any]


class Record(_Part):
    format: int
    study: str
    title: str
    kind: str
    evidence: str
    run_id: str
    published_at: str
    provenance: dict[str, str | int | None]
    inputs: list[InputFile]
    steps: dict[str, StepResults]
    left_out_tables: list[str]
    report: dict[str, Sha256]
    """The hash of each of its files, by name."""


def study_folder(root: Path, study: str) -> Path:
    return root / WORKSPACE / "data" / study


def files_below(folder: Path) -> dict[str, Path]:
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path for path in paths}


def report_hashes(root: Path) -> dict[str, str]:
    return {name: file_sha256(path) for name, path in files_below(root / REPORT).items()}


def read_record(root: Path, place: str) -> Record:
    path = root / RECORD_FILE
    limits.check_size(f"{place}, {RECORD_FILE}", path.stat().st_size, limits.MAX_RECORD_BYTES)
    try:
        document = json.loads(path.read_bytes())
        if document["format"] > FORMAT_VERSION:
            cause = f"its format is {document['format']}, and this release knows {FORMAT_VERSION}"
            raise InputError(place, cause, "Upgrade evalplatform.")
        record = Record.model_validate(document)
    except InputError:
        raise
    except (ValidationError, ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(place, f"its {RECORD_FILE} is damaged", ASK_AGAIN) from error
    check_study_name(record.study)
    return record
