"""From a study's files to its episodes."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from evalplatform.advice import Setting, Spelling
from evalplatform.errors import InputError, quote, suggest
from evalplatform.harnesses.log import NOT_MEASURED, Log
from evalplatform.inputs.doubts import Doubt
from evalplatform.inputs.exclusions import Exclusion
from evalplatform.inputs.rows import FILE, expected_headers, row_place
from evalplatform.inputs.sources import no_data_error, require_files, source_files
from evalplatform.inputs.tables import TableFile
from evalplatform.inputs.text import read_text
from evalplatform.pipeline.schema import Table
from evalplatform.rates import tables
from evalplatform.rates.analysis.labelled_samples import unrandom_labels
from evalplatform.rates.reading.audit_items import open_sheets
from evalplatform.rates.reading.audits import unused_labels_doubt, with_labels
from evalplatform.rates.reading.directions import direction_question, is_undirected
from evalplatform.rates.reading.figures import Figures, figures_by_label
from evalplatform.rates.reading.guesses import cluster_column
from evalplatform.rates.reading.labels import task_labels
from evalplatform.rates.reading.logs import open_episodes
from evalplatform.rates.reading.measures import Reading
from evalplatform.rates.reading.outcomes import listed_for_blank
from evalplatform.rates.reading.reconciliation import reconcile
from evalplatform.rates.reading.rows import ABSENT, IS_LOGGED, Relabel, id_fields, valid_rows
from evalplatform.rates.reading.unread import unread_outcomes
from evalplatform.rates.settings import DEFAULT_MEASURE, Measure, RatesSettings
from evalplatform.reports.wording import count
from evalplatform.trends.order import in_order
from evalplatform.trends.settings import BY

TABLES = (
    tables.EPISODES,
    tables.RATE_EPISODE_SCORES,
    tables.RATE_MISSING_EPISODES,
    tables.RATE_TASK_LABELS,
    tables.RATE_RECONCILIATION,
    tables.RATE_AUDITS,
    tables.RATE_TOTALS,
)
LIKELY_CLUSTERS = "likely_clusters"
UNREAD = "unread"
UNDIRECTED = "undirected"
RUNS = "runs"
"""A trend's, the oldest first."""
_MOST_TREND_CELLS = 20_000_000
UNRANDOM_LABELS = "unrandom_labels"
_NUMBER = "the episode's number"


@dataclass(frozen=True)
class Opened:
    """A study's files, or what `compare` or a Python function gives in their place."""

    logs: Sequence[Log]
    notes: Sequence[str] = ()
    task_ids: Collection[str] = ()
    """The planned tasks, where a file lists them."""
    relabel: Relabel | None = None
    sheets: Sequence[TableFile] = ()
    """Those that `evalplatform audit` wrote."""
    totals: Mapping[str, Figures] | None = None
    """In place of logs, a trend's lm-eval results without samples, by run."""


@dataclass
class Loaded:
    tables: dict[Table, pl.LazyFrame]
    rows_read: int
    exclusions: list[Exclusion]
    notes: list[str]
    facts: dict[str, Any] = field(default_factory=dict)


def _own_rows(rows: pl.DataFrame, reading: Reading) -> pl.DataFrame:
    if arms := reading.settings.arms:
        known = rows["arm"].unique().sort()
        if unknown := [arm for arm in arms if arm not in known]:
            cause = f"no episode is in the arm {quote(unknown[0])}"
            place = Setting(f"measures.{reading.name}.arms")
            raise InputError(place, cause, suggest(unknown[0], known))
        rows = rows.filter(pl.col("arm").is_in(arms))
    return (
        rows.filter(pl.col(reading.column).ne_missing(NOT_MEASURED)) if reading.is_logged else rows
    )


def _numbered(rows: pl.DataFrame, reading: Reading) -> tuple[pl.LazyFrame, dict[str, float | None]]:
    """The rows with each one's score, or 1 for a failure; and the number of each value."""
    cell = pl.col(reading.column)
    if listed_for_blank(reading.settings):
        cell = cell.fill_null("")
    # A harness's verdict on an error is a placeholder. In a table, the error says why it failed.
    is_explained = pl.col("error") & ~pl.col(IS_LOGGED)
    is_failure = is_explained & reading.is_failure(rows.filter(is_explained)[reading.column])
    value = pl.when(~pl.col("error") | is_failure).then(cell)
    numbers = reading.scores(
        rows.select(value.unique()).to_series(),
        lambda unknown: row_place(rows.filter(value == unknown).row(0, named=True)),
    )
    number = value.replace_strict(numbers, default=None, return_dtype=pl.Float64)
    own = {"group_name": pl.col("group"), "measure": pl.lit(reading.name), _NUMBER: number}
    return rows.lazy().with_columns(**own), numbers


def _counted(reading: Reading, settings: RatesSettings) -> pl.Expr:
    """Each episode's number, where `[missing]` may make a failure of one that has none."""
    policy = settings.missing
    fails = pl.when(ABSENT).then(policy.absent == "failure").otherwise(policy.errors == "failure")
    return pl.col(_NUMBER).fill_null(pl.when(fails).then(reading.scale.worst))


def _measure_tables(
    rows: pl.LazyFrame, reading: Reading, settings: RatesSettings
) -> dict[Table, pl.LazyFrame]:
    number, absent, scale = pl.col(_NUMBER), pl.col(ABSENT), reading.scale
    cause = pl.when(absent).then(pl.lit("absent")).otherwise(pl.lit("error"))
    missing = rows.filter(number.is_null()).with_columns(cause=cause)
    number = _counted(reading, settings)
    found = {
        tables.RATE_MISSING_EPISODES: missing.select(*tables.RATE_MISSING_EPISODES.polars_schema)
    }
    if scale.is_score:
        scored = rows.with_columns(score=number).select(*tables.RATE_EPISODE_SCORES.polars_schema)
        return found | {tables.RATE_EPISODE_SCORES: scored}
    outcome = number.replace_strict({1.0: "failure", 0.0: "success"}, default="unresolved")
    rows = rows.with_columns(outcome=outcome)
    # By position, as a kept column may be named like a pattern, such as `*`.
    names = rows.collect_schema().names()
    wanted = map(names.index, [*tables.EPISODES.polars_schema, *settings.columns.keep])
    return found | {tables.EPISODES: rows.select(pl.nth(index) for index in wanted)}


def _judged_episodes(rows: pl.LazyFrame, reading: Reading, settings: RatesSettings) -> pl.DataFrame:
    """In the columns of `rate_audits`, whether or not they have a verdict and a label."""
    numbers = {"judged": _counted(reading, settings), "labelled": pl.col(reading.label_column)}
    return rows.with_columns(**numbers).select(*tables.RATE_AUDITS.polars_schema).collect()


def _unjudged_note(episodes: pl.DataFrame, reading: Reading) -> list[str]:
    if not (unused := episodes.filter(pl.col("judged").is_null())["labelled"].count()):
        return []
    labels = f"{count(unused, 'label')} of {reading.name}"
    return [f"Not used, as the judge gave the episode no verdict: {labels}."]


def _planned_tasks(rows: pl.DataFrame, logs: Sequence[Log], least: int) -> dict[str, int]:
    """By group, the tasks that the settings or the logs' totals plan, where that is known."""
    unlisted = {log.table.file.name: log.unlisted_tasks for log in logs if log.unlisted_tasks}
    if not unlisted and not least:
        return {}
    further = pl.col(FILE).unique().replace_strict(unlisted, default=0, return_dtype=pl.Int64).sum()
    arms = rows.group_by("group", "arm").agg(tasks=pl.col("task").n_unique() + further)
    return dict(arms.group_by("group").agg(pl.col("tasks").max().clip(least)).sort("group").rows())


def _most_tasks(rows: pl.DataFrame) -> int:
    return max(rows.group_by("group").agg(pl.col("task").n_unique())["task"], default=0)


def _declared_tasks(
    rows: pl.DataFrame, name: str, task_ids: Collection[str]
) -> list[dict[str, str]]:
    """A cell of the grid for each planned task that no arm of a group ran."""
    return [
        {"group_name": str(group), "measure": name, "task": task, "arm": min(own["arm"].unique())}
        for (group,), own in (rows.group_by("group", maintain_order=True) if task_ids else ())
        for task in sorted(set(task_ids) - set(own["task"].unique()))
    ]


def _without_direction(reading: Reading, rows: pl.DataFrame, settings: RatesSettings) -> Doubt:
    """Only one run's log, which a study just describes, can do without. A gate on it asks too."""
    question = direction_question(reading.name)
    if settings.measures or not reading.is_logged or rows["arm"].n_unique() > 1:
        raise question
    return Doubt(f"Higher is taken as better for {question.place}. {question.fix}")


def readings_of(logs: Sequence[Log], settings: RatesSettings) -> list[Reading]:
    """The declared measures, or else all that the logs have."""
    in_logs = [name for log in logs for name in log.measures or [DEFAULT_MEASURE]]
    measures = settings.measures or dict.fromkeys(in_logs, Measure())
    return [Reading.of(name, measure, settings, logs) for name, measure in measures.items()]


def _runs(rows: pl.DataFrame, by: str) -> list[str]:
    runs = in_order(rows["arm"].unique(), by)
    tasks = rows.select("group", "task").n_unique()
    if len(runs) * tasks > max(_MOST_TREND_CELLS, 2 * rows.height):
        cause = (
            f"{len(runs):,} runs of {tasks:,} tasks, most of which they don't share, are more "
            f"than the limit of {_MOST_TREND_CELLS:,} pairs"
        )
        raise InputError(BY, cause, "Name a coarser column, or leave the older runs out.")
    return runs


def load_episodes(opened: Opened, settings: RatesSettings, spelling: Spelling) -> Loaded:
    logs = opened.logs
    readings = readings_of(logs, settings)
    rows, exclusions, id_notes = valid_rows(logs, readings, settings, opened.relabel)
    rows, sheet_notes = with_labels(rows, readings, logs, opened.sheets)
    id_notes += [*sheet_notes, *unused_labels_doubt(logs, readings, spelling)]
    facts: dict[str, Any] = {key: value for log in logs for key, value in log.facts.items()}
    if rows.is_empty() and "declared" not in facts:
        raise InputError("study.toml", "no episode is left after exclusion", "Exclude fewer.")
    facts |= {
        "values": {},
        "scales": {r.name: asdict(r.scale) for r in readings},
        "planned_tasks": {},
        UNDIRECTED: [],
        UNRANDOM_LABELS: [],
    }
    if settings.trend:
        facts[RUNS] = _runs(rows, settings.trend.by)
    if not settings.columns.has_clusters:
        facts[LIKELY_CLUSTERS] = cluster_column(logs, settings.columns.task or ["task"])
    if not settings.measures and not settings.columns.outcome:
        facts[UNREAD] = unread_outcomes(logs, settings, [r.header for r in readings])
    parts: dict[Table, list[pl.LazyFrame]] = {table: [] for table in TABLES}
    labels = task_labels(rows, settings.columns, pl.col(ABSENT))
    parts[tables.RATE_TASK_LABELS].append(labels.lazy())
    meanings, least_tasks = [], settings.tasks if isinstance(settings.tasks, int) else 0
    for reading in readings:
        own = _own_rows(rows, reading)
        numbered, numbers = _numbered(own, reading)
        if is_undirected(reading, numbers, is_declared=bool(settings.measures)):
            id_notes.append(_without_direction(reading, own, settings))
            facts[UNDIRECTED].append(reading.name)
        meanings.append((reading, numbers))
        for table, part in _measure_tables(numbered, reading, settings).items():
            parts[table].append(part)
        if reading.settings.audit:
            episodes = _judged_episodes(numbered, reading, settings)
            id_notes += _unjudged_note(episodes, reading)
            judged = episodes.drop_nulls("judged")
            parts[tables.RATE_AUDITS].append(judged.drop_nulls("labelled").lazy())
            doubts = unrandom_labels(judged, labels, reading.name, reading.scale)
            facts[UNRANDOM_LABELS] += map(asdict, doubts)
        ends = {"failure": reading.scale.worst, "success": reading.scale.best}
        facts["values"][reading.name] = {
            outcome: sorted({value.strip() for value, number in numbers.items() if number == end})
            for outcome, end in ends.items()
        }
        facts["planned_tasks"][reading.name] = _planned_tasks(own, logs, least_tasks)
        if declared := _declared_tasks(own, reading.name, opened.task_ids):
            facts["declared"] = [*facts.get("declared", ()), *declared]
    if least_tasks and (most := _most_tasks(rows)) > least_tasks:
        id_notes.append(
            f"The files have {most:,} tasks, which is more than the {least_tasks:,} given as "
            "planned. All are used."
        )
    reconciled = [
        row
        for log in logs
        if log.aggregates
        for row in reconcile(
            log,
            meanings,
            rows.filter(source_file=log.table.file.name)["source_row"],
            settings.missing,
            spelling,
        )
    ]
    parts[tables.RATE_RECONCILIATION].append(tables.RATE_RECONCILIATION.frame(reconciled).lazy())
    kept = dict.fromkeys(settings.columns.keep, pl.String())
    parts[tables.EPISODES].append(pl.LazyFrame(schema={**tables.EPISODES.polars_schema, **kept}))
    by_reader: Counter[str] = sum((Counter(log.excluded) for log in logs), Counter())
    exclusions = [Exclusion(reason, amount) for reason, amount in by_reader.items()] + exclusions
    return Loaded(
        {table: pl.concat(own or [table.frame([]).lazy()]) for table, own in parts.items()},
        rows.height + sum(exclusion.rows for exclusion in exclusions),
        exclusions,
        [*opened.notes, *(note for log in logs for note in log.table.notes), *id_notes],
        facts,
    )


def _task_ids(folder: Path, settings: RatesSettings) -> list[str]:
    paths = require_files(folder, settings.tasks) if isinstance(settings.tasks, str) else []
    lines = (line for path in paths for line in read_text(path, str(settings.tasks)).splitlines())
    return [line.strip() for line in lines if line.strip()]


def open_study(folder: Path, settings: RatesSettings) -> Opened:
    sheets = open_sheets(folder) if settings.audit_columns else []
    of_sheets = {sheet.file.path.resolve() for sheet in sheets}
    files = [f for f in source_files(folder, settings) if f.path.resolve() not in of_sheets]
    if not files:
        raise no_data_error(folder)
    if settings.trend and (totals := figures_by_label(files, settings.trend.by)):
        return Opened([], totals=totals)
    declared = settings.measures or {DEFAULT_MEASURE: Measure()}
    expected = expected_headers(id_fields(settings), settings)
    expected += [Reading.of(name, own, settings, ()).header for name, own in declared.items()]
    task_ids = _task_ids(folder, settings)
    logs, notes = open_episodes(files, expected, settings, task_ids)
    return Opened(logs, notes, task_ids, sheets=sheets)
