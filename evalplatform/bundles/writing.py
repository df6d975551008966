"""Writing a study's bundle."""

import json
import shutil
import zipfile
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from evalplatform.bundles import crate
from evalplatform.bundles.leaks import names_author
from evalplatform.bundles.recomputing import Recomputed
from evalplatform.bundles.record import (
    FORMAT_VERSION,
    RECORD_FILE,
    REPORT,
    RESULTS,
    VERSIONS_FILE,
    WORKSPACE,
    InputFile,
    Record,
    ResultFile,
    StepResults,
    files_below,
    report_hashes,
)
from evalplatform.bundles.relocating import Relocated, relocate
from evalplatform.bundles.unpacking import check_limits, own_folder
from evalplatform.bundles.versions import pinned_versions
from evalplatform.engine.compute import Compute
from evalplatform.engine.staging import merged_facts
from evalplatform.errors import InputError, quote, quote_list, suggest
from evalplatform.inputs.studies import SETTINGS_FILE
from evalplatform.pipeline.atomic import replacing
from evalplatform.warehouse.declared import declarations
from evalplatform.warehouse.format import check_format
from evalplatform.warehouse.freshness import is_current
from evalplatform.warehouse.privacy import Redaction
from evalplatform.warehouse.records import Manifest
from evalplatform.warehouse.store import StudyStore
from evalplatform.workspace import Workspace


@dataclass(frozen=True)
class Written:
    record: Record
    packages: int
    excluded_rows: int
    """They are in the inputs, although no result rests on them."""
    with_private_paths: Sequence[str]
    """Its files that name one of the author's folders, because the data does."""


def _current_manifest(store: StudyStore) -> Manifest:
    workspace, ledger = store.workspace, store.ledger()
    manifest = ledger["manifest"] if check_format(workspace) else None
    if manifest is None or not is_current(workspace, store, ledger, declarations(workspace)):
        raise InputError(
            f"study {store.study}",
            "it has no whole, published results from its present files and settings",
            "Use `evalplatform run` first.",
        )
    return manifest


def _is_named(name: str, pattern: str) -> bool:
    """By its own name, by the end of its path, or by a folder above it."""
    pattern = PurePosixPath(pattern).as_posix()
    places = (f"/{place}" for place in (PurePosixPath(name), *PurePosixPath(name).parents))
    return any(p.endswith(f"/{pattern}") or fnmatchcase(p, f"*/{pattern}") for p in places)


def _left_out(store: StudyStore, manifest: Manifest, patterns: Sequence[str]) -> set[str]:
    """A pattern that matches nothing is an error: a slip in it would send the file."""
    folder, chosen = store.workspace.data / store.study, set()
    for pattern in patterns:
        on_disk = Path(pattern).resolve()
        named = {
            name
            for name in manifest["files"]
            if _is_named(name, pattern) or (folder / name).resolve().is_relative_to(on_disk)
        }
        if not named:
            fix = suggest(pattern, (PurePosixPath(name).name for name in manifest["files"]))
            raise InputError("--leave-out", f"no input matches {quote(pattern)}", fix)
        chosen |= named
    return chosen


def _copy_results(
    results: Recomputed, left_out: Collection[str], root: Path
) -> dict[str, StepResults]:
    (root / RESULTS).mkdir()
    steps = {}
    for step in results.stager.study.plan.kind.steps:
        record = results.steps[step.name]
        tables: dict[str, list[ResultFile]] = {}
        for table in (table for table in record["tables"] if table not in left_out):
            files = [file for file in record["tables"][table] if file["rows"]]
            tables[table] = []
            for number, file in enumerate(files, start=1):
                name = f"{table}-{number}.parquet" if len(files) > 1 else f"{table}.parquet"
                shutil.copyfile(results.stager.store.files / file["name"], root / RESULTS / name)
                tables[table].append(ResultFile(name=name, sha256=file["sha256"]))
        steps[step.name] = StepResults.model_validate(
            {
                "revision": step.revision,
                "tables": tables,
                "checks": record["checks"],
                "check_families": [check.name for check in step.checks],
                "facts": record["facts"],
            }
        )
    return steps


def _copy_report(source: Path, root: Path) -> dict[str, str]:
    shutil.copytree(source, root / REPORT, ignore=shutil.ignore_patterns(SETTINGS_FILE))
    return report_hashes(root)


def _fill(
    root: Path,
    store: StudyStore,
    manifest: Manifest,
    relocated: Relocated,
    left_out: Collection[str],
    redact: Redaction,
) -> Record:
    results, study = relocated.results, relocated.results.stager.study
    inputs = [
        InputFile(
            name=name,
            sha256=state["sha256"],
            size_bytes=state["size_bytes"],
            is_left_out=relocated.original_names[name] in left_out,
        )
        for name, state in study.files.items()
    ]
    for file in (file for file in inputs if file.is_left_out):
        (study.plan.folder / file.name).unlink(missing_ok=True)
    left_out_tables = results.row_tables if left_out else []
    return Record(
        format=FORMAT_VERSION,
        study=store.study,
        title=redact(manifest["title"]),
        kind=manifest["kind"],
        evidence=manifest["evidence"],
        run_id=manifest["run_id"],
        published_at=manifest["published_at"],
        provenance=results.stager.provenance(merged_facts(results.steps.values())),
        inputs=inputs,
        steps=_copy_results(results, left_out_tables, root),
        left_out_tables=left_out_tables,
        report=_copy_report(store.files / manifest["report_folder"], root),
    )


def _describe(root: Path, record: Record, versions: dict[str, str], credit: str | None) -> None:
    pins = "".join(f"{name}=={version}\n" for name, version in versions.items())
    (root / VERSIONS_FILE).write_bytes(pins.encode())
    (root / RECORD_FILE).write_bytes(record.model_dump_json(indent=1).encode())
    (root / crate.README_FILE).write_bytes(crate.readme(record).encode())
    metadata = json.dumps(crate.crate_metadata(record, files_below(root), credit), indent=1)
    (root / crate.METADATA_FILE).write_bytes(metadata.encode())


def _refuse_what_left_out_inputs_would_leak(private: Sequence[str]) -> None:
    """Results must match their inputs to the letter, so a path in the data can't be taken out."""
    in_workspace = (name for name in private if name.startswith(f"{WORKSPACE}/"))
    if private and all(name.endswith(SETTINGS_FILE) for name in in_workspace):
        raise InputError(
            quote_list(private, 3),
            "it would name one of your folders, as an input does that you leave out",
            "If that is an arm's name, give its source another under `labels`. Otherwise edit the "
            "input. Then run the study again.",
        )


def _zip(root: Path, target: Path) -> None:
    with replacing(target) as temporary:
        with zipfile.ZipFile(temporary, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, path in files_below(root).items():
                archive.write(path, name)
        with zipfile.ZipFile(temporary) as archive:
            check_limits(archive, temporary.stat().st_size, target.name)


def write_bundle(
    workspace: Workspace, study: str, target: Path, leave_out: Sequence[str], compute: Compute
) -> Written:
    """`target` is absolute. The results are those just computed from the bundle's own files."""
    store = StudyStore(workspace, study)
    manifest = _current_manifest(store)
    left_out = _left_out(store, manifest, leave_out)
    redact = Redaction.of_inputs(workspace, manifest["patterns"])
    target.parent.mkdir(parents=True, exist_ok=True)
    with own_folder(target.parent) as root:
        relocated = relocate(store, manifest, root, compute)
        record = _fill(root, store, manifest, relocated, left_out, redact)
        versions = pinned_versions(record.kind)
        credit = relocated.results.stager.study.plan.settings.credit
        _describe(root, record, versions, credit)
        private = [name for name, path in files_below(root).items() if names_author(path, redact)]
        if left_out:
            _refuse_what_left_out_inputs_would_leak(private)
        _zip(root, target)
    exclusions = (row for step in manifest["steps"].values() for row in step["exclusions"])
    return Written(record, len(versions), sum(row["rows"] for row in exclusions), private)
