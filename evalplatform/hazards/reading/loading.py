"""From a study's files, its campaign or a frame to `hazard_episodes` and `hazard_measures`."""

from dataclasses import asdict, dataclass
from typing import Any

import polars as pl

from evalplatform.advice import Setting
from evalplatform.errors import InputError, quote, quote_list
from evalplatform.harnesses.formats import TABLE
from evalplatform.harnesses.log import Log, Wanted
from evalplatform.harnesses.recognition import open_logs
from evalplatform.hazards import checks, tables
from evalplatform.hazards.reading.catalogue import Catalogue, catalogue_of, looks_like_catalogue
from evalplatform.hazards.reading.episodes import (
    episode_fields,
    read_episodes,
    recorded_episodes,
    valid_episodes,
)
from evalplatform.hazards.reading.logs import log_episodes
from evalplatform.hazards.reading.measures import Threshold, measure_table, thresholds_of
from evalplatform.hazards.reading.task_files import SUFFIX
from evalplatform.hazards.reading.unjudged import unjudged_harms
from evalplatform.hazards.reading.vocabulary import Vocabulary, in_campaign, vocabulary_of
from evalplatform.hazards.settings import HazardsSettings
from evalplatform.inputs.rows import concat_rows, expected_headers
from evalplatform.inputs.sources import SourceFile
from evalplatform.inputs.tables import frame_table
from evalplatform.pipeline.steps import Results, StepContext, StepOutput, no_rows

Context = StepContext[HazardsSettings]
_CATALOGUE_IN_USE = "catalogue_in_use"
_THRESHOLDS = "thresholds"
UNJUDGED = "unjudged"


@dataclass(frozen=True)
class Given:
    """What a Python function has in place of a study's files."""

    catalogue: Catalogue | None
    episodes: pl.DataFrame | None


def catalogue_in_use(results: Results[Any]) -> Catalogue:
    """With the hazards of `[limits]`. Without a file, it has what the columns name."""
    return Catalogue.model_validate(results.facts[_CATALOGUE_IN_USE])


def thresholds_in_use(results: Results[Any]) -> list[Threshold]:
    return [Threshold(**fields) for fields in results.facts[_THRESHOLDS]]


def _episode_files(context: Context) -> list[SourceFile]:
    files = context.source_files()
    for file in filter(looks_like_catalogue, files if not context.settings.catalogue else ()):
        fix = f"Name it as such: catalogue = {quote(file.name)}."
        raise InputError(file.name, "this is a catalogue, not a file of episodes", fix)
    if context.settings.names_sources:
        return files
    # What lies among the task files, such as LIBERO's lists of them, is no table of episodes.
    suites = {path.parent for path in context.folder.glob(f"*/**/*{SUFFIX}")}
    return [f for f in files if f.path.parent not in suites and f.path.suffix != SUFFIX]


def _open(context: Context, catalogue: Catalogue) -> tuple[list[Log], list[str]]:
    """The sources, and notes on those that were skipped."""
    if context.given:
        frames = [frame for frame in [context.given.episodes] if frame is not None]
        return [Log(TABLE, frame_table(SourceFile.at("episodes"), f.lazy())) for f in frames], []
    if not (files := _episode_files(context)):
        return [], []
    settings = context.settings
    fields = episode_fields(Vocabulary(catalogue, list(settings.columns.measure)), settings)
    expected = expected_headers(fields, settings)
    expected += [limit.measure for limit in settings.limits.values()]
    logs, skipped = open_logs(files, expected, Wanted(frozenset(expected)))
    return list(logs), list(skipped)


def _notes_on_hazards(own: Catalogue, in_use: Catalogue, recorded: pl.DataFrame) -> list[str]:
    notes = []
    if unlisted := sorted({*in_campaign("hazard", recorded)} - {*in_use.hazard_ids}):
        notes.append(
            f"campaign: the catalogue lacks the monitored {quote_list(unlisted)}; not used."
        )
    if own.hazards and (further := in_use.hazard_ids[len(own.hazards) :]):
        notes.append(f"limits: the catalogue lacks {quote_list(further)}; no check maps to them.")
    return notes


def load(context: Context) -> StepOutput:
    settings = context.settings
    catalogue = catalogue_of(context)
    logs, skipped = _open(context, catalogue)
    recorded = context.read(tables.CAMPAIGN)
    if not (logs or settings.campaign or settings.catalogue):
        fix = "Add a file of episodes, or name a catalogue."
        raise InputError(Setting("files"), "the study has neither episodes nor a catalogue", fix)
    vocabulary = vocabulary_of(catalogue, logs, recorded, settings)
    thresholds = thresholds_of(settings.limits, vocabulary)
    facts = {
        _CATALOGUE_IN_USE: vocabulary.catalogue.model_dump(),
        _THRESHOLDS: [asdict(threshold) for threshold in thresholds],
    }
    parts = [
        read_episodes(log.table, vocabulary, settings)
        if log.format == TABLE
        else log_episodes(log, vocabulary, settings)
        for log in logs
    ]
    if settings.campaign is not None:
        parts.append(recorded_episodes(recorded, vocabulary))
    if not parts:
        return StepOutput(no_rows(tables.EPISODES, tables.MEASURES), facts=facts)
    rows = concat_rows(parts)
    episodes, exclusions, notes = valid_episodes(rows, vocabulary, thresholds, settings)
    watched = [h for h in vocabulary.catalogue.hazard_ids if episodes[f"hazard.{h}"].count()]
    unjudged = unjudged_harms(logs, watched, vocabulary, thresholds, settings)
    return StepOutput(
        {tables.EPISODES: episodes, tables.MEASURES: measure_table(episodes, vocabulary.measures)},
        [
            checks.episodes_finished(episodes),
            *checks.hazards_judged(unjudged, context.spelling),
            *checks.starts_vary(episodes),
        ],
        exclusions=exclusions,
        rows_read=rows.height,
        notes=[
            *(note for log in logs for note in log.table.notes),
            *skipped,
            *notes,
            *_notes_on_hazards(catalogue, vocabulary.catalogue, recorded),
        ],
        facts=facts | {UNJUDGED: unjudged},
    )
