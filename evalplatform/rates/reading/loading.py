"""From a study's files to its `episodes`."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from evalplatform.errors import InputError, quote, quote_list, suggest
from evalplatform.harnesses.log import NOT_MEASURED, Log
from evalplatform.harnesses.measures import OutcomeValues
from evalplatform.inputs.exclusions import Exclusion, apply_exclusions
from evalplatform.inputs.headers import fold
from evalplatform.inputs.identifiers import settle_ids
from evalplatform.inputs.rows import (
    Field,
    concat_rows,
    expected_headers,
    read_rows,
    refuse_repeats,
    refuse_rows,
    row_place,
)
from evalplatform.inputs.sources import no_data_error, source_files
from evalplatform.rates.reading.logs import open_episodes
from evalplatform.rates.reading.outcomes import classify, has_error
from evalplatform.rates.settings import DEFAULT_MEASURE, UNGROUPED, Measure, RatesSettings

_IDS = ("group", "task", "arm", "episode")


@dataclass
class Loaded:
    episodes: pl.LazyFrame
    rows_read: int
    exclusions: list[Exclusion]
    notes: list[str]
    facts: dict[str, Any] = field(default_factory=dict)


def _id_fields(settings: RatesSettings) -> list[Field]:
    names = (*_IDS, "error")
    return [Field(n, getattr(settings.columns, n), required=n == "task") for n in names]


def _value_column(measure: str) -> str:
    return f"value of {measure}"


def _header(settings: RatesSettings, name: str, measure: Measure) -> str:
    return measure.column or (name == DEFAULT_MEASURE and settings.columns.outcome) or name


def _read(
    log: Log, measures: Mapping[str, Measure], harness_measures: set[str], settings: RatesSettings
) -> pl.DataFrame:
    """A log's rows, with a column of values for each measure."""
    fields, lacking = _id_fields(settings), []
    for name, measure in measures.items():
        header = _header(settings, name, measure)
        if log.measures and header in harness_measures and header not in log.measures:
            lacking.append(pl.lit(NOT_MEASURED).alias(_value_column(name)))
        else:
            fields.append(Field(_value_column(name), header, setting=f"measures.{name}.column"))
    rows = read_rows(log.table, fields, settings).with_columns(lacking)
    if not log.measures:
        used = {fold(header) for header in expected_headers(fields, settings)}
        if unused := [header for header in log.table.header if fold(header) not in used]:
            note = f"Columns that the analysis doesn't use: {quote_list(unused)}."
            log.table.note(note, name_file=False)
    for name in ("group", "arm"):
        absent = not getattr(settings.columns, name) and not log.table.find(name, setting=name)
        if absent:
            rows = rows.with_columns(pl.col(name).fill_null(UNGROUPED))
    return rows


def _measure_rows(
    rows: pl.DataFrame, name: str, measure: Measure, defaults: OutcomeValues | None
) -> tuple[pl.LazyFrame, dict[str, list[str]]]:
    """A measure's episodes, and the values that counted as each outcome."""
    column = _value_column(name)
    known_arms = rows["arm"].unique().sort()
    for arm in measure.arms or ():
        if arm not in known_arms:
            cause = f"no episode is in the arm {quote(arm)}"
            raise InputError(
                f"study.toml, key measures.{name}.arms", cause, suggest(arm, known_arms)
            )
    if measure.arms:
        rows = rows.filter(pl.col("arm").is_in(measure.arms))
    if defaults:
        rows = rows.filter(pl.col(column).ne_missing(NOT_MEASURED))
    value = pl.when(~pl.col("error")).then(pl.col(column))
    meanings = classify(
        rows.select(value.unique()).to_series(),
        name,
        measure,
        defaults,
        lambda unknown: row_place(rows.filter(value == unknown).row(0, named=True)),
    )
    episodes = rows.lazy().with_columns(
        group_name="group",
        measure=pl.lit(name),
        outcome=value.replace_strict(meanings, default="unresolved", return_dtype=pl.String),
    )
    return episodes, {
        outcome: sorted({value.strip() for value, meant in meanings.items() if meant == outcome})
        for outcome in ("failure", "success")
    }


def _valid_rows(
    logs: Sequence[Log], measures: Mapping[str, Measure], settings: RatesSettings
) -> tuple[pl.DataFrame, list[Exclusion], list[str]]:
    harness_measures = {name for log in logs for name in log.measures}
    rows = concat_rows([_read(log, measures, harness_measures, settings) for log in logs])
    rows, exclusions = apply_exclusions(rows, settings.exclude)
    rows, notes = settle_ids(rows, _IDS, settings.ids)
    for name in _IDS[:3]:
        fix = "Fill it in, or leave the row out with an [[exclude]] table."
        refuse_rows(rows, pl.col(name).is_null(), f"its {name} is empty", fix)
    refuse_repeats(
        rows.filter(pl.col("episode").is_not_null()),
        _IDS,
        "episode",
        "Remove one of them. If they differ, name what tells them apart under [columns], or "
        'label each source, as in labels = { arm = "new" }.',
    )
    return rows.with_columns(error=has_error(rows["error"])), exclusions, notes


def load_episodes(folder: Path, settings: RatesSettings) -> Loaded:
    files = source_files(folder, settings)
    if not files:
        raise no_data_error(folder)
    declared = settings.measures or {DEFAULT_MEASURE: Measure()}
    expected = expected_headers(_id_fields(settings), settings)
    expected += [_header(settings, name, measure) for name, measure in declared.items()]
    logs, notes = open_episodes(files, expected, settings)
    found = [name for log in logs for name in log.measures or [DEFAULT_MEASURE]]
    measures = settings.measures or dict.fromkeys(found, Measure())
    rows, exclusions, id_notes = _valid_rows(logs, measures, settings)
    facts: dict[str, Any] = {key: value for log in logs for key, value in log.facts.items()}
    if rows.is_empty() and "declared" not in facts:
        raise InputError("study.toml", "no episode is left after exclusion", "Exclude fewer.")
    parts, facts["values"] = [], {}
    for name, measure in measures.items():
        header = _header(settings, name, measure)
        defaults = next((log.measures[header] for log in logs if header in log.measures), None)
        episodes, facts["values"][name] = _measure_rows(rows, name, measure, defaults)
        parts.append(episodes)
    by_reader: Counter[str] = sum((Counter(log.excluded) for log in logs), Counter())
    exclusions = [Exclusion(reason, amount) for reason, amount in by_reader.items()] + exclusions
    return Loaded(
        pl.concat(parts),
        rows.height + sum(exclusion.rows for exclusion in exclusions),
        exclusions,
        [*notes, *(note for log in logs for note in log.table.notes), *id_notes],
        facts,
    )
