"""The logs' rows under one set of columns, with their ids checked."""

from collections.abc import Callable, Sequence

import polars as pl

from evalplatform.advice import Advice, Setting
from evalplatform.errors import quote_list
from evalplatform.harnesses.log import NOT_MEASURED, NOT_RUN, Log
from evalplatform.inputs.exclusions import Exclusion, apply_exclusions
from evalplatform.inputs.headers import fold
from evalplatform.inputs.identifiers import settle_ids
from evalplatform.inputs.rows import (
    Field,
    concat_rows,
    expected_headers,
    read_rows,
    refuse_empty_ids,
    refuse_repeats,
)
from evalplatform.rates.reading.audits import label_header
from evalplatform.rates.reading.labels import label_fields, suite_fields
from evalplatform.rates.reading.measures import Reading
from evalplatform.rates.reading.outcomes import has_error
from evalplatform.rates.settings import UNGROUPED, RatesSettings
from evalplatform.trends.settings import BY

IDS = ("group", "task", "arm", "episode")
ABSENT = "the episode never ran"
IS_LOGGED = "a harness wrote it"
_RUN = "run in the trend"
Relabel = Callable[[pl.DataFrame], pl.DataFrame]


def id_fields(settings: RatesSettings) -> list[Field]:
    fields = [Field(n, getattr(settings.columns, n), required=n == "task") for n in (*IDS, "error")]
    if settings.trend:
        fields.append(Field(_RUN, settings.trend.by, setting=BY.key))
    return fields + label_fields(settings.columns)


def _read(
    log: Log, readings: Sequence[Reading], of_harnesses: set[str], settings: RatesSettings
) -> pl.DataFrame:
    """A log's rows, with a column of values for each measure."""
    fields, constants = id_fields(settings), []
    if log.measures and NOT_RUN in log.table.header:
        fields.append(Field(ABSENT, NOT_RUN))
    fields += suite_fields(log.table.header, settings.columns)
    for reading in readings:
        own = log.measure_in(reading.header)
        if log.measures and not own and reading.header in of_harnesses:
            constants.append(pl.lit(NOT_MEASURED).alias(reading.column))
        else:
            header = log.header_of(own) if own else reading.header
            fields.append(Field(reading.column, header, setting=f"measures.{reading.name}.column"))
        if reading.settings.audit and (labels := label_header(log, reading)):
            fields.append(Field(reading.label_column, labels))
    rows = read_rows(log.table, fields, settings).with_columns(constants)
    absent = has_error(rows[ABSENT]) if ABSENT in rows else pl.lit(False)
    rows = rows.with_columns(absent.alias(ABSENT), pl.lit(bool(log.measures)).alias(IS_LOGGED))
    if not log.measures:
        used = {fold(header) for header in expected_headers(fields, settings)}
        if unused := [header for header in log.table.header if fold(header) not in used]:
            note = f"Columns that the analysis doesn't use: {quote_list(unused)}."
            log.table.note(note, name_file=False)
    elif rows["task"].has_nulls():
        # A sample that never ran has none of the metadata that would name its task.
        unnamed = pl.when(ABSENT).then(pl.format("(not run, row {})", "source_row"))
        rows = rows.with_columns(task=pl.coalesce("task", unnamed))
    for name in ("group", "arm"):
        if not getattr(settings.columns, name) and not log.table.find(name, setting=name):
            rows = rows.with_columns(pl.col(name).fill_null(UNGROUPED))
    return rows


def runs_as_arms(rows: pl.DataFrame, column: str) -> pl.DataFrame:
    """`column` names the runs. Where one has several arms of its own, those become groups."""
    several = [
        pl.col(name).fill_null(UNGROUPED)
        for name in ("group", "arm")
        if (rows.group_by(column).agg(pl.col(name).n_unique())[name] > 1).any()
    ]
    group = pl.concat_str(several, separator=", ") if several else pl.lit(UNGROUPED)
    return rows.with_columns(group=group, arm=column)


def _note_on_arms(rows: pl.DataFrame) -> list[str]:
    arms = rows.filter(pl.col("arm") != pl.col(_RUN)).select(_RUN, "arm").unique()
    if arms["arm"].n_unique() < 2 or arms[_RUN].is_duplicated().any():
        return []
    names = quote_list(arms["arm"].unique().sort(), 4)
    return [f"The runs name different arms, and are followed as one system: {names}."]


def valid_rows(
    logs: Sequence[Log],
    readings: Sequence[Reading],
    settings: RatesSettings,
    relabel: Relabel | None = None,
) -> tuple[pl.DataFrame, list[Exclusion], list[str]]:
    """The rows that are not excluded, the exclusions, and notes on ids."""
    of_harnesses = {r.header for r in readings if r.is_logged}
    rows = concat_rows([_read(log, readings, of_harnesses, settings) for log in logs])
    rows, exclusions = apply_exclusions(relabel(rows) if relabel else rows, settings.exclude)
    notes: list[str] = []
    if settings.trend:
        refuse_empty_ids(rows, [_RUN])
        notes += _note_on_arms(rows)
        rows = runs_as_arms(rows, _RUN)
    labels = [field.name for field in label_fields(settings.columns)]
    rows, on_ids = settle_ids(rows, [*IDS, *labels], settings.ids)
    refuse_empty_ids(rows, IDS[:3])
    refuse_repeats(
        rows.filter(pl.col("episode").is_not_null()),
        IDS,
        "episode",
        Advice(
            "Remove one of them. If they differ, name what tells them apart under [columns], or "
            'label each source, as in labels = { arm = "new" }.',
            about=Setting("sources.labels"),
            otherwise="Remove one of them, or give only the files of one run.",
        ),
    )
    return rows.with_columns(error=has_error(rows["error"])), exclusions, [*notes, *on_ids]
