"""From a study's files to its runs, ratings and ledger, checked against the plan."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from evalplatform.advice import Advice, Setting
from evalplatform.errors import InputError, quote, quote_list
from evalplatform.experiments import tables
from evalplatform.experiments.analysis.effect_scales import RATIO
from evalplatform.experiments.analysis.families import (
    PlannedContrast,
    expand_contrasts,
    find_condition,
)
from evalplatform.experiments.plan_sections import Outcome, Ratings
from evalplatform.experiments.reading.controls import control_balance, failure_counts
from evalplatform.experiments.reading.ledger import CELL, planned_cells, tally
from evalplatform.experiments.reading.logs import open_runs
from evalplatform.experiments.reading.rater_columns import without_gaps
from evalplatform.experiments.reading.rows import (
    RUN_KEY,
    Rows,
    count_file_rows,
    exclude,
    exclude_ratings_of_excluded_runs,
    newly_excluded,
    rating_fields,
    read_all,
    run_fields,
    settle,
    unmatched_ratings_note,
)
from evalplatform.experiments.reading.timings.opening import open_timings
from evalplatform.experiments.reading.values import with_values
from evalplatform.experiments.settings import ExperimentSettings
from evalplatform.harnesses.timing_formats import timing_formats
from evalplatform.inputs.exclusions import Exclusion
from evalplatform.inputs.headers import fold
from evalplatform.inputs.rows import (
    concat_rows,
    expected_headers,
    refuse_empty_ids,
    refuse_repeats,
    refuse_rows,
    value_place,
)
from evalplatform.inputs.settings import ReadOptions, Source
from evalplatform.inputs.sources import SourceFile, no_data_error, require_files, source_files
from evalplatform.inputs.studies import display_path
from evalplatform.inputs.tables import TableFile, frame_table, open_table
from evalplatform.pipeline.schema import Table
from evalplatform.reports.wording import count

LOADED = (tables.RUNS, tables.RATINGS, tables.LEDGER, tables.CONTROLS, tables.FAILURES)
_MOST_NAMED_ROWS = 5
_RULES = (
    'Set the outcome\'s missing to "exclude" to leave such runs out, or to "failure" to count '
    "them as the worst value."
)


@dataclass
class Loaded:
    tables: dict[Table, pl.DataFrame]
    contrasts: list[PlannedContrast]
    rows_read: int | None = None
    exclusions: list[Exclusion] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    how_to_repeat: str = ""
    """For timing files, a sentence on what makes their tool write more runs."""


def _check_runs(runs: pl.DataFrame, settings: ExperimentSettings) -> None:
    numbered = settings.design.repetition is not None
    refuse_empty_ids(runs, RUN_KEY if numbered else CELL)
    if numbered:
        fix = Advice(
            "Remove one of them, or leave it out with an [[exclude]] table.",
            about=Setting("exclude"),
            otherwise="Remove one of them.",
        )
    else:
        fix = Advice(
            "Remove one of them. If they are repetitions, name the column that numbers them in ",
            Setting("design.repetition"),
            ".",
        )
    refuse_repeats(runs, RUN_KEY, "run", fix)


def _checked_ratings(rows: pl.DataFrame, conditions: Sequence[str]) -> pl.DataFrame:
    refuse_empty_ids(rows, [*CELL, "rated item", "rater", *({"round"} & set(rows.columns))])
    cause = f"no run has its condition, {{condition}}; they have {quote_list(conditions)}"
    refuse_rows(rows, ~pl.col("condition").is_in(conditions), cause, "Correct it.")
    rows = rows.with_columns(item="rated item")
    if "round" not in rows:
        rows = rows.with_columns(round=pl.lit(None, pl.Float64))
    fix = Advice(
        "Remove one of them, or name what tells them apart in ",
        Setting("ratings.item"),
        " or ",
        Setting("ratings.round"),
        ".",
        otherwise="Remove one of them, or name what tells them apart in item.",
    )
    refuse_repeats(rows, [*CELL, "item", "rater", "round"], "rating", fix)
    return rows


def _require_rule(
    outcome: Outcome, rows: pl.DataFrame, ledger: pl.DataFrame, settings: ExperimentSettings
) -> None:
    """Agreement copes with blank ratings, and a subset may be rated; all else needs the rule."""
    design = settings.design
    name = quote(outcome.name)
    if outcome.missing or outcome.type == "nominal" or (outcome.ratings and not design.condition):
        return
    cause = f"its {name} is missing, and the plan has no rule for missing values"
    rule = Setting(f"outcomes[{settings.outcomes.index(outcome) + 1}].missing")
    refuse_rows(rows, pl.col("missing"), cause, Advice(_RULES, about=rule))
    absent = ledger.filter(pl.col("absent") > 0)
    if not outcome.ratings and (design.repetitions or design.units) and absent.height:
        unit, condition = absent.select(CELL).row(0)
        raise InputError(
            rule,
            f"planned runs are missing ({absent['absent'].sum():,}, the first in {quote(unit)} "
            f"under {quote(condition)}), and the plan has no rule for missing values",
            _RULES,
        )


def _require_positive(
    outcome: Outcome, rows: pl.DataFrame, contrasts: Sequence[PlannedContrast]
) -> None:
    own = [c for c in contrasts if (c.outcome, c.estimand) == (outcome.name, RATIO)]
    is_divided = pl.col("condition").is_in([name for c in own for name in (c.a, c.b)])
    if own and (wrong := rows.filter(is_divided, pl.col("value") <= 0, ~pl.col("missing"))).height:
        places = [value_place(row) for row in wrong.head(_MOST_NAMED_ROWS).iter_rows(named=True)]
        raise InputError(
            "; ".join(places),
            f"a ratio needs positive values, and {quote(outcome.name)} has "
            f"{count(wrong.height, 'value')} of zero or less",
            'Correct them, or use estimand = "superiority" or "shift".',
        )


def _rating_ledger(
    cells: pl.DataFrame, rows: pl.DataFrame, gone: pl.DataFrame, ratings: Ratings, runs: int | None
) -> pl.DataFrame:
    items = rows.group_by(*CELL, "item").agg(pl.col("missing").all())
    of_single_runs = rows["repetition"].is_not_null().any()
    return tally(cells, items, gone, ratings.repetitions or (runs if of_single_runs else None))


def _excluded_items(ratings: Rows, runs: Rows | None) -> pl.DataFrame:
    """Runs that were excluded, and other items whose every rating was."""
    key = [*CELL, "rated item"]
    items = ratings.excluded.join(ratings.kept, key, "anti").unique(key)
    if runs is None or ratings.kept["repetition"].is_null().all():
        return items
    others = items.join(runs.excluded, RUN_KEY, "anti")
    return pl.concat([runs.excluded.select(CELL), others.select(CELL)])


def _stack(table: Table, parts: Sequence[pl.DataFrame], keep: Sequence[str] = ()) -> pl.DataFrame:
    names = [*table.polars_schema, *keep]
    chosen = [pl.DataFrame([part[name] for name in names]) for part in parts]
    return concat_rows(chosen) if chosen else table.frame([])


def _load_tables(
    run_tables: Sequence[TableFile],
    rating_tables: Mapping[int, Sequence[TableFile]],
    settings: ExperimentSettings,
    unknown: Collection[str] = (),
) -> Loaded:
    """`rating_tables` holds each rated outcome's files, by its number in the plan.

    The files can't give the `unknown` columns, so no rule for missing values would help those.
    """
    runs, ratings = read_all(run_tables, rating_tables, settings)
    parts = [*filter(None, [runs]), *ratings.values()]
    rows_read = count_file_rows(part.kept for part in parts)
    exclusions = exclude(parts, settings)
    notes = settle(parts, settings.ids)
    if runs:
        for own in ratings.values():
            exclude_ratings_of_excluded_runs(runs, own)
        if followed := newly_excluded(parts, exclusions):
            exclusions.append(Exclusion("ratings of excluded runs", followed))
        notes += [n for r in ratings.values() for n in unmatched_ratings_note(runs, r)]
        _check_runs(runs.kept, settings)
    if parts[0].kept.is_empty():
        raise InputError(Setting("exclude"), "no run is left after exclusion", "Exclude fewer.")
    naming = [runs] if runs else parts
    conditions = sorted({c for part in naming for c in part.kept["condition"].unique() if c})
    contrasts = expand_contrasts(settings, conditions)
    compared = {name for contrast in contrasts for name in (contrast.a, contrast.b)}
    if contrasts and (idle := [name for name in conditions if name not in compared]):
        notes.append(f"Conditions that are in no contrast, or misspelt: {quote_list(idle)}.")
    for name in settings.baselines:
        find_condition(name, conditions, "baselines")
    rated = {number: _checked_ratings(part.kept, conditions) for number, part in ratings.items()}
    cells = planned_cells(parts, conditions, settings.design)
    values: dict[Table, list[pl.DataFrame]] = {table: [] for table in LOADED}
    for number, outcome in enumerate(settings.outcomes, start=1):
        planned = settings.design.repetitions
        if outcome.ratings:
            rows = with_values(rated[number], outcome, number)
            gone = _excluded_items(ratings[number], runs)
            ledger = _rating_ledger(cells, rows, gone, outcome.ratings, planned)
            if blank := rows["missing"].sum():
                notes.append(f"Blank ratings of {quote(outcome.name)}: {blank:,}.")
            if outcome.ratings.raters:
                rows = without_gaps(rows)
        else:
            assert runs
            rows = with_values(runs.kept, outcome, number)
            ledger = tally(cells, rows, runs.excluded, planned)
        if fold(outcome.header) not in unknown:
            _require_rule(outcome, rows, ledger, settings)
        _require_positive(outcome, rows, contrasts)
        for table, part in (
            (tables.RATINGS if outcome.ratings else tables.RUNS, rows),
            (tables.LEDGER, ledger),
        ):
            values[table].append(part.with_columns(outcome=pl.lit(outcome.name)))
    loaded = {
        tables.RUNS: _stack(tables.RUNS, values[tables.RUNS], settings.columns.keep),
        tables.RATINGS: _stack(tables.RATINGS, values[tables.RATINGS]),
        tables.LEDGER: _stack(tables.LEDGER, values[tables.LEDGER]),
        tables.CONTROLS: control_balance(parts[0].kept, contrasts, settings),
        tables.FAILURES: failure_counts(parts[0].kept),
    }
    opened = [*run_tables, *(table for own in rating_tables.values() for table in own)]
    notes += [note for table in opened for note in table.notes]
    return Loaded(loaded, contrasts, rows_read, exclusions, notes)


def load_frame(
    given: pl.DataFrame | Mapping[str, pl.DataFrame], settings: ExperimentSettings
) -> Loaded:
    """For a plan of one outcome. The rows are its runs, or its ratings if it is rated."""
    frames = {"the frame": given} if isinstance(given, pl.DataFrame) else given
    opened = [frame_table(SourceFile.at(name), rows.lazy()) for name, rows in frames.items()]
    if settings.outcomes[0].ratings:
        return _load_tables([], {1: opened}, settings)
    return _load_tables(opened, {}, settings)


def _rating_files(
    folder: Path, ratings: Ratings, sources: Sequence[SourceFile], settings: ExperimentSettings
) -> list[SourceFile]:
    if ratings.file is None:
        return list(sources)
    options = {name: getattr(settings, name) for name in ReadOptions.model_fields}
    options["sheet"] = ratings.sheet or settings.sheet
    source = Source(path=ratings.file, **options)
    named = {f.path.resolve(): f for f in sources if ratings.sheet in (None, f.source.sheet)}
    return [
        named.get(path.resolve()) or SourceFile(path, display_path(folder, path), source)
        for path in require_files(folder, ratings.file)
    ]


def load_study(folder: Path, settings: ExperimentSettings) -> Loaded:
    files = source_files(folder, settings) if settings.outcomes else []
    named = [path for pattern in settings.other_inputs() for path in require_files(folder, pattern)]
    if not files and not named:
        if settings.planning is None or settings.planning.pilot:
            raise no_data_error(folder)
        empty = {table: table.frame([]) for table in LOADED}
        return Loaded(empty, expand_contrasts(settings, None))
    rated = {
        number: _rating_files(folder, outcome.ratings, files, settings)
        for number, outcome in enumerate(settings.outcomes, start=1)
        if outcome.ratings
    }
    others = [file for file in files if not any(file in own for own in rated.values())]
    needs_runs = len(rated) < len(settings.outcomes)
    run_files = others or (files if needs_runs else [])
    if (needs_runs and not run_files) or not all(rated.values()):
        raise no_data_error(folder)
    expected = expected_headers(run_fields(settings), settings)
    rating_tables = {
        number: [
            open_table(file, expected_headers(rating_fields(settings, number), settings))
            for file in own
        ]
        for number, own in rated.items()
    }
    formats = timing_formats(run_files)
    timed = [file for file, name in zip(run_files, formats, strict=True) if name]
    untimed = [file for file, name in zip(run_files, formats, strict=True) if not name]
    timings = open_timings(timed, list(filter(None, formats)))
    run_tables, skipped = open_runs(untimed, expected) if untimed else ([], [])
    run_tables += [each.as_table() for each in timings.files]
    loaded = _load_tables(run_tables, rating_tables, settings, timings.unknown)
    loaded.notes += [*skipped, *timings.notes, *timings.doubts_on(expected)]
    loaded.how_to_repeat = timings.how_to_repeat
    return loaded
