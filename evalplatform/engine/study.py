"""A study as one run sees it: valid settings, and its files as they were at the start."""

import glob
import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from evalplatform.errors import InputError, quote_list
from evalplatform.inputs.fingerprint import FileState, file_states, input_sha256, stamp
from evalplatform.inputs.settings import StudySettings
from evalplatform.inputs.studies import (
    SETTINGS_FILE,
    check_study_name,
    display_path,
    read_settings_document,
    settings_place,
    settings_sha256,
    watched_files,
)
from evalplatform.inputs.validation import refuse_undecided, validate
from evalplatform.pipeline.kinds import Kind, check_kind_name, kind_names, load_kind
from evalplatform.pipeline.release import code_version, code_version_of
from evalplatform.pipeline.steps import Step


def declared_kind(folder: Path, document: Mapping[str, Any]) -> str:
    place = f"{settings_place(folder)}, key kind"
    if "kind" not in document:
        fix = f"Add one of {quote_list(kind_names())}, above the first table."
        raise InputError(place, "it is required but missing", fix)
    name = str(document["kind"]).strip().lower()
    check_kind_name(name, place)
    return name


def kind_of(folder: Path) -> str | None:
    """The study's kind, or None if its `study.toml` is too broken to tell."""
    try:
        check_study_name(folder.name)
        return declared_kind(folder, read_settings_document(folder))
    except InputError:
        return None


def validated_settings(folder: Path, document: dict[str, Any]) -> tuple[Kind[Any], StudySettings]:
    kind = load_kind(declared_kind(folder, document))
    refuse_undecided(document, settings_place(folder))
    return kind, validate(kind.settings, document | {"kind": kind.name}, settings_place(folder))


@dataclass(frozen=True)
class StudyPlan:
    """A study's settings, and the patterns of every file that they name."""

    folder: Path
    kind: Kind[Any]
    document: dict[str, Any]
    settings: StudySettings
    patterns: list[str]

    @classmethod
    def load(cls, folder: Path) -> "StudyPlan":
        check_study_name(folder.name)
        document = read_settings_document(folder)
        kind, settings = validated_settings(folder, document)
        patterns = settings.input_patterns()
        companions = [
            glob.escape(display_path(folder, companion))
            for path in watched_files(folder, patterns).values()
            for companion in kind.companions(path)
        ]
        return cls(folder, kind, document, settings, patterns + companions)

    def stamps(self) -> dict[str, str]:
        stamps = {}
        for name, path in watched_files(self.folder, self.patterns).items():
            try:
                stamps[name] = stamp(path)
            except FileNotFoundError:
                continue
        return stamps


def edit_token(folder: Path) -> str:
    """Differs after an upgrade and after any edit, even one that is reverted. It reads no data."""
    stamps, code = {}, code_version()
    with suppress(InputError, OSError):
        stamps[SETTINGS_FILE] = stamp(folder / SETTINGS_FILE)
        plan = StudyPlan.load(folder)
        stamps |= plan.stamps()
        code = code_version_of(plan.kind.name) + plan.kind.shape
    return hashlib.sha256(json.dumps([stamps, code]).encode()).hexdigest()[:16]


def _would_match(path: Path, pattern: Path) -> bool:
    """A pattern names a file, or a folder above it. `**/` may stand for no folder at all."""
    spellings = {str(pattern), str(pattern).replace("**/", "")}
    places = [path, *path.parents]
    return pattern in places or any(fnmatch(str(p), s) for p in places for s in spellings)


@dataclass(frozen=True)
class Study:
    plan: StudyPlan
    files: dict[str, FileState]

    @classmethod
    def load(cls, folder: Path, earlier_files: Mapping[str, FileState]) -> "Study":
        plan = StudyPlan.load(folder)
        return cls(plan, file_states(folder, plan.patterns, earlier_files))

    @property
    def hashes(self) -> dict[str, str]:
        return {
            "input_sha256": input_sha256(self.files),
            "settings_sha256": settings_sha256(self.plan.document),
        }

    def files_read_by(self, step: Step[Any]) -> dict[str, FileState]:
        if step.files is None:
            return self.files
        own = watched_files(self.plan.folder, step.files(self.plan.settings))
        return {name: state for name, state in self.files.items() if name in own}

    def vanished(self, earlier: Mapping[str, FileState]) -> list[str]:
        """Earlier files that the settings would still take in, and that weren't just renamed."""
        arrived = {state["sha256"] for name, state in self.files.items() if name not in earlier}
        folder, patterns = self.plan.folder, self.plan.patterns
        return [
            name
            for name, state in earlier.items()
            if not (folder / name).exists()
            and state["sha256"] not in arrived
            and any(_would_match(folder / name, folder / pattern) for pattern in patterns)
        ]

    def refuse_if_changed(self) -> None:
        """Results must come from the files that the recorded hash stands for."""
        now = self.plan.stamps()
        for name in sorted(now.keys() | self.files.keys()):
            if name not in self.files or now.get(name) != self.files[name]["stamp"]:
                raise InputError(
                    name,
                    "it changed while the study was running",
                    "Run the study again once its files are complete.",
                )
