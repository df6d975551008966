"""From a study's files to `gaze_samples`. Each file is a block of work that stores its own part."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import polars as pl

from evalplatform.errors import InputError, quote, suggest
from evalplatform.gaze.reading.naming import reconcile, rename_trials, short_names
from evalplatform.gaze.reading.recognition import without_sidecars
from evalplatform.gaze.reading.samples import FileSummary, read_file
from evalplatform.gaze.settings import GazeSettings
from evalplatform.gaze.tables import FILES, SAMPLES, UNIT
from evalplatform.inputs.exclusions import Exclusion
from evalplatform.inputs.headers import fold
from evalplatform.inputs.sources import SourceFile, no_data_error
from evalplatform.pipeline.steps import StepContext
from evalplatform.pipeline.storage import StoredFile, TableWriter, scan_stored
from evalplatform.reports.wording import count, listing


@dataclass(frozen=True)
class Loaded:
    """What holds for the study's files together."""

    files: pl.DataFrame
    renames: dict[int, pl.DataFrame]
    """For `rename_trials`, by the index of each file in which some id changes."""
    exclusions: list[Exclusion]
    notes: list[str]
    files_by_note: dict[str, list[str]]
    zero_positions: int


def _refuse_unknown_columns(summaries: Sequence[FileSummary], settings: GazeSettings) -> None:
    known = {fold(name): name for summary in summaries for name in summary.columns}
    for number, rule in enumerate(settings.exclude, start=1):
        for name in (name for name in rule.where if fold(name) not in known):
            raise InputError(
                f"study.toml, key exclude[{number}].where",
                f"the data has no column {quote(name)}",
                suggest(name, known.values()),
            )


def combine(summaries: Sequence[FileSummary], settings: GazeSettings) -> Loaded:
    _refuse_unknown_columns(summaries, settings)
    trials = pl.concat(s.trials.with_columns(index=index) for index, s in enumerate(summaries))
    if trials.is_empty():
        raise InputError("study.toml", "no sample is left after exclusion", "Exclude fewer.")
    final, id_notes = reconcile(trials, settings.ids)
    pairs = trials.select("index", *UNIT).hstack([final[n].alias(f"({n})") for n in UNIT])
    differs = pl.any_horizontal(pl.col(name).ne_missing(pl.col(f"({name})")) for name in UNIT)
    changed = pairs.filter(differs.any().over("index")).partition_by("index")
    files = FILES.frame([summary.row for summary in summaries])
    files_by_note: dict[str, list[str]] = {}
    for name, summary in zip(files["source_file"], summaries, strict=True):
        for note in dict.fromkeys(summary.notes):
            files_by_note.setdefault(note, []).append(name)
    notes = [f"{listing(names, 3)}: {note}." for note, names in files_by_note.items()]
    if others := int(files["other_rows"].sum()):
        notes.insert(
            0,
            f"Besides the samples, the files hold {count(others, 'other line')}, such as messages "
            "and events. The table gaze_files counts them by file.",
        )
    return Loaded(
        files,
        {rows["index"][0]: rows.drop("index") for rows in changed},
        [
            Exclusion(rule.reason, sum(summary.exclusions[index].rows for summary in summaries))
            for index, rule in enumerate(settings.exclude)
        ],
        notes + id_notes,
        files_by_note,
        sum(summary.zero_positions for summary in summaries),
    )


def named_sources(files: Sequence[SourceFile]) -> list[tuple[SourceFile, str]]:
    sources = without_sidecars(files)
    return list(zip(sources, short_names(sources), strict=True))


def _store_file(
    settings: GazeSettings, writer: TableWriter, source: tuple[SourceFile, str]
) -> tuple[StoredFile, FileSummary]:
    rows, summary = read_file(*source, settings)
    return writer.write(rows), summary


def _store_renamed(writer: TableWriter, block: tuple[StoredFile, pl.DataFrame]) -> StoredFile:
    part, renames = block
    return writer.write(rename_trials(scan_stored(SAMPLES, writer.folder, [part]), renames))


def load_samples(context: StepContext[GazeSettings]) -> tuple[list[StoredFile], Loaded]:
    files = context.source_files()
    if not files:
        raise no_data_error(context.folder)
    writer = context.writer(SAMPLES)
    store = partial(_store_file, context.settings, writer)
    results = list(context.map_blocks(store, named_sources(files), label="reading files"))
    parts = [part for part, _ in results]
    loaded = combine([summary for _, summary in results], context.settings)
    # Sessions and spellings depend on the other files, so some parts need a second writing.
    blocks = [(parts[index], renames) for index, renames in loaded.renames.items()]
    renamed = context.map_blocks(partial(_store_renamed, writer), blocks, label="settling ids")
    for index, part in zip(loaded.renames, renamed, strict=True):
        parts[index] = part
    return parts, loaded
