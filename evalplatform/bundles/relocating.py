"""Copying a study into a bundle's own workspace, and checking that its results stay the same."""

import os
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

from evalplatform.bundles.recomputing import Earlier, Recomputed, load_study, recompute
from evalplatform.bundles.record import WORKSPACE, study_folder
from evalplatform.bundles.unpacking import refuse_outside
from evalplatform.engine import public_settings
from evalplatform.engine.compute import Compute
from evalplatform.engine.drift import Comparison, difference_text
from evalplatform.engine.publishing import tables_of
from evalplatform.engine.study import StudyPlan
from evalplatform.errors import InputError, quote_list
from evalplatform.inputs.studies import SETTINGS_FILE, settings_place
from evalplatform.warehouse.privacy import Redaction
from evalplatform.warehouse.records import Manifest
from evalplatform.warehouse.store import StudyStore

_MOST_KEPT_FOLDERS = 3


@dataclass(frozen=True)
class Relocated:
    results: Recomputed
    original_names: dict[str, str]
    """Of each input, by its name in the bundle."""


def _published(store: StudyStore, manifest: Manifest) -> Earlier:
    tables = {
        name: [file | {"name": str(store.files / file["name"])} for file in files]
        for name, files in tables_of(manifest["steps"]).items()
    }
    return Earlier(tables, manifest["steps"])


def _copy_study(
    plan: StudyPlan, manifest: Manifest, redact: Redaction, root: Path
) -> dict[Path, str]:
    """Returns each copy's original name."""
    shutil.rmtree(root / WORKSPACE, ignore_errors=True)
    folder = study_folder(root, plan.folder.name)
    folder.mkdir(parents=True)
    settings = public_settings.runnable(plan, redact)
    (folder / SETTINGS_FILE).write_bytes(settings.encode())
    copies = {}
    for name in manifest["files"]:
        refuse_outside([redact(name)], settings_place(plan.folder))
        copy = Path(os.path.normpath(folder / redact(name)))
        (folder / redact(name)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(plan.folder / name, copy)
        copies[copy] = name
    return copies


def _relocate(
    store: StudyStore, manifest: Manifest, root: Path, compute: Compute, kept_folders: int
) -> Relocated:
    plan = StudyPlan.load(store.workspace.data / store.study)
    redact = Redaction.of_inputs(store.workspace, plan.patterns, kept_folders)
    redact = replace(redact, folders={**redact.folders, plan.folder.as_posix(): "."})
    copies = _copy_study(plan, manifest, redact, root)
    study = load_study(study_folder(root, store.study))
    names = {name: copies[Path(os.path.normpath(study.plan.folder / name))] for name in study.files}
    published_files = manifest["files"]
    if changed := [
        original
        for name, original in names.items()
        if study.files[name]["sha256"] != published_files[original]["sha256"]
    ]:
        cause = "it changed while it was copied"
        raise InputError(quote_list(changed), cause, "Use `evalplatform run`, and bundle it then.")
    published = _published(store, manifest)
    results = recompute(study, published, compute)
    moved = Comparison.of_all(results.compare(published, redact).values())
    if moved.beyond_tolerance:
        raise InputError(
            f"study {store.study}",
            f"computed from the bundle's copies of its files, {moved.summary()}. The first is "
            f"{difference_text(moved.differences[0])}",
            "If `evalplatform verify` finds drift too, settle that first. Otherwise move the files "
            "into the study's folder, run it, and bundle it then.",
        )
    return Relocated(results, names)


def relocate(store: StudyStore, manifest: Manifest, root: Path, compute: Compute) -> Relocated:
    """An outside file takes along as few of its folders' names as its results need.

    A reader may name an arm after a folder, and only computing shows whether one did.
    """
    tried = Redaction.of_inputs(store.workspace, manifest["patterns"])
    for kept_folders in range(_MOST_KEPT_FOLDERS):
        try:
            return _relocate(store, manifest, root, compute, kept_folders)
        except InputError:
            wider = Redaction.of_inputs(store.workspace, manifest["patterns"], kept_folders + 1)
            if wider == tried:
                raise
            tried = wider
    return _relocate(store, manifest, root, compute, _MOST_KEPT_FOLDERS)
