"""Computing a bundle's numbers again, and saying what moved and why."""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from evalplatform.bundles.recomputing import Earlier, Recomputed, load_study, recompute
from evalplatform.bundles.record import (
    ASK_AGAIN,
    RESULTS,
    VERSIONS_FILE,
    Record,
    ResultFile,
    read_record,
    report_hashes,
    study_folder,
)
from evalplatform.bundles.unpacking import own_folder, refuse_outside, unpack
from evalplatform.bundles.versions import pinned_versions
from evalplatform.engine.changes import other_circumstances
from evalplatform.engine.compute import Compute
from evalplatform.engine.drift import Comparison
from evalplatform.engine.study import Study
from evalplatform.errors import InputError, quote, quote_list
from evalplatform.inputs import limits
from evalplatform.inputs.fingerprint import file_sha256
from evalplatform.inputs.studies import SETTINGS_FILE
from evalplatform.pipeline.findings import shown_as
from evalplatform.pipeline.runner import warning_sentences
from evalplatform.pipeline.steps import Check
from evalplatform.pipeline.storage import StoredFile
from evalplatform.reports.saved_tables import Origin
from evalplatform.reports.wording import listing
from evalplatform.warehouse.damage import is_readable


@dataclass(frozen=True)
class Reproduction:
    record: Record
    origin: Origin
    headline: str
    """From the numbers that were just computed."""
    table: Sequence[Sequence[str]]
    gates: Sequence[Check]
    warnings: Sequence[str]
    comparison: Comparison
    tables: int
    """How many with rows were compared."""
    edits: Sequence[str]
    """A sentence on each thing in the bundle that is not as its record says."""
    corrections: Sequence[str]
    circumstances: Sequence[str]
    """The versions and hardware that differ from the author's."""
    not_compared: Sequence[str]
    altered_report: Sequence[str]

    @property
    def agrees(self) -> bool:
        return not self.comparison.beyond_tolerance and not self.altered_report


def _supply_left_out(record: Record, folder: Path, supplied: Path | None, place: str) -> None:
    """Files are found by their content, whatever they are now called."""
    wanted = [file for file in record.inputs if file.is_left_out]
    refuse_outside((file.name for file in wanted), place)
    sizes = {file.size_bytes for file in wanted}
    offered = [] if supplied is None else [supplied, *supplied.rglob("*")]
    by_hash = {
        file_sha256(path): path
        for path in offered
        if path.is_file() and path.stat().st_size in sizes
    }
    if missing := [file for file in wanted if file.sha256 not in by_hash]:
        named = [f"{quote(file.name)} (SHA-256 {file.sha256})" for file in missing]
        where = f", and no file in {supplied} has that hash" if supplied else ""
        offered_names = {path.name for path in offered}
        if unlike := [file.name for file in missing if Path(file.name).name in offered_names]:
            where = f". {supplied} has {quote_list(unlike, 5)}, but with other content or line ends"
        raise InputError(
            place,
            f"its author left out {listing(named, 5)}{where}",
            "Get what is missing from the author, and name its folder with --inputs.",
        )
    for file in wanted:
        (folder / file.name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(by_hash[file.sha256], folder / file.name)


def _stored(file: ResultFile, root: Path, place: str) -> StoredFile:
    """Its size and columns are read from the file itself, not taken on trust."""
    path = root / RESULTS / file.name
    if not is_readable(path, None):
        raise InputError(place, f"its {RESULTS}/{file.name} is missing or damaged", ASK_AGAIN)
    rows = pl.scan_parquet(path, glob=False, hive_partitioning=False)
    try:
        height, columns = rows.select(pl.len()).collect().item(), rows.collect_schema().names()
    except pl.exceptions.PolarsError as error:
        raise InputError(place, f"its {RESULTS}/{file.name} is damaged", ASK_AGAIN) from error
    if "study" not in columns:
        raise InputError(place, f"its {RESULTS}/{file.name} is no table of a study", ASK_AGAIN)
    return StoredFile(name=str(path), rows=height, columns=columns, sha256=file.sha256)


def _earlier(record: Record, study: Study, root: Path, place: str) -> Earlier:
    tables = {
        table: [_stored(file, root, place) for file in files]
        for step in record.steps.values()
        for table, files in step.tables.items()
    }
    for step in study.plan.kind.steps:
        for table in step.writes:
            is_held_in_memory = not table.bulk or step.observes(study.plan.settings)
            rows = sum(file["rows"] for file in tables.get(table.name, ()))
            if is_held_in_memory and rows > limits.MAX_BUNDLE_TABLE_ROWS:
                cause = f"its table {table.name} has over {limits.MAX_BUNDLE_TABLE_ROWS:,} rows"
                raise InputError(place, f"{cause}, the limit", ASK_AGAIN)
    return Earlier(tables, {name: step.model_dump() for name, step in record.steps.items()})


def _edits(record: Record, study: Study) -> Iterator[str]:
    recorded = {file.name: file.sha256 for file in record.inputs}
    present = {name: state["sha256"] for name, state in study.files.items()}
    edited = [name for name in recorded if present.get(name, recorded[name]) != recorded[name]]
    for names, what in (
        (edited, "was edited"),
        (sorted(recorded.keys() - present.keys()), "is no longer read"),
        (sorted(present.keys() - recorded.keys()), "was added"),
    ):
        if names:
            yield f"The input {quote_list(names)} {what}."
    if study.hashes["settings_sha256"] != record.provenance.get("settings_sha256"):
        yield f"The settings in {SETTINGS_FILE} were edited."


def _unmatched(results: Recomputed, earlier: Earlier, record: Record) -> Iterator[str]:
    """Tables and columns with values that only one side has."""
    computed = {t: files for step in results.steps.values() for t, files in step["tables"].items()}
    left_out = set(record.left_out_tables).intersection(results.row_tables)
    for table, files in computed.items():
        new = {column for file in files if file["rows"] for column in file["columns"]}
        old = {column for file in earlier.tables.get(table, ()) for column in file["columns"]}
        if new and table not in earlier.tables and table not in left_out:
            yield table
        elif old and new:
            yield from (f"{table}.{column}" for column in sorted(new ^ old))
    yield from (table for table, files in earlier.tables.items() if files and table not in computed)


def _other_libraries(record: Record, root: Path) -> Iterator[str]:
    """Beyond those that every result has on record."""
    path = root / VERSIONS_FILE
    is_small = path.is_file() and path.stat().st_size <= limits.MAX_SETTINGS_BYTES
    lines = path.read_bytes().decode(errors="replace").split() if is_small else []
    pinned = {name: version for name, _, version in (line.partition("==") for line in lines)}
    for name, version in pinned_versions(record.kind).items():
        if pinned.get(name, version) != version and name not in record.provenance:
            yield f"{name} {pinned[name]} to {version}"


def _altered_report(record: Record, root: Path) -> list[str]:
    present = report_hashes(root)
    return [name for name, sha256 in record.report.items() if present.get(name) != sha256]


def _reproduce(root: Path, place: str, supplied: Path | None, compute: Compute) -> Reproduction:
    record = read_record(root, place)
    folder = study_folder(root, record.study)
    _supply_left_out(record, folder, supplied, place)
    study = load_study(folder)
    earlier, edits = _earlier(record, study, root, place), list(_edits(record, study))
    try:
        results = recompute(study, earlier, compute)
    except InputError as error:
        raise InputError(error.place, error.cause, " ".join(edits) or error.fix) from error
    by_step = results.compare(earlier)
    comparison = Comparison.of_all(by_step.values())
    provenance = results.stager.provenance({})
    not_compared = list(_unmatched(results, earlier, record))
    if provenance["code_version"] == record.provenance.get("code_version"):
        # The same code writes the same tables, so these were taken out or put in.
        for name in not_compared:
            table, _, column = name.partition(".")
            comparison.add_unlike(
                table, column or "(table)", None, "on one side", "not on the other"
            )
        not_compared = []
    compared = sum(bool(earlier.tables.get(table.name)) for table in study.plan.kind.tables)
    if not compared:
        raise InputError(place, "it has no results to compare with", ASK_AGAIN)
    altered = [Path(name).name for each in by_step.values() for name in each.altered]
    if altered:
        edits.append(f"The stored result {quote_list(altered)} was edited.")
    corrections = [
        text
        for step in study.plan.kind.steps
        if step.name in record.steps
        for text in step.corrections[record.steps[step.name].revision - 1 :]
    ]
    reported = results.as_reported
    report = study.plan.kind.report(reported)
    warnings = warning_sentences(study.plan.kind.steps, reported.checks, beside_headline=True)
    return Reproduction(
        record=record,
        origin=reported.origin,
        headline=report.headline,
        table=report.table,
        gates=[check for check in reported.checks if shown_as(vars(check)) == "gate"],
        warnings=[sentence for sentence in warnings if sentence not in report.headline],
        comparison=comparison,
        tables=compared,
        edits=edits,
        corrections=list(dict.fromkeys(corrections)),
        circumstances=[
            *other_circumstances(record.provenance, provenance),
            *_other_libraries(record, root),
        ],
        not_compared=not_compared,
        altered_report=_altered_report(record, root),
    )


def reproduce(bundle: Path, supplied: Path | None, compute: Compute) -> Reproduction:
    """`supplied` holds the inputs that were left out. Nothing outlasts the temporary folder."""
    place, bundle, supplied = str(bundle), bundle.absolute(), supplied and supplied.absolute()
    with own_folder() as root:
        unpack(bundle, root, place)
        return _reproduce(root, place, supplied, compute)
