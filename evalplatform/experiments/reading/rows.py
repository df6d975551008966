"""Reading runs and ratings under the design's names, and leaving out the excluded ones."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from evalplatform.advice import Setting
from evalplatform.errors import InputError, quote, suggest
from evalplatform.experiments.plan_sections import ONLY_CONDITION, Design, Ratings
from evalplatform.experiments.reading.rater_columns import rater_fields, row_per_rating
from evalplatform.experiments.reading.values import value_fields
from evalplatform.experiments.settings import ExperimentSettings
from evalplatform.inputs.exclusions import Exclusion, apply_exclusions
from evalplatform.inputs.headers import fold
from evalplatform.inputs.identifiers import settle_ids
from evalplatform.inputs.numbers import ROW
from evalplatform.inputs.rows import FILE, Field, concat_rows, read_rows, refuse_rows, row_place
from evalplatform.inputs.settings import Columns
from evalplatform.inputs.tables import TableFile

RUN_KEY = ("unit", "condition", "repetition")
CLUSTER = "cluster_of_unit"
"""Not `cluster`, which a user may keep or exclude by."""
_POSITION = "position read"
_SHEET = "sheet read"


@dataclass
class Rows:
    """The runs, or one outcome's ratings."""

    kept: pl.DataFrame
    excluded: pl.DataFrame

    def leave_out(self, staying: pl.DataFrame) -> None:
        if staying.height < self.kept.height:
            gone = self.kept.join(staying, _POSITION, "anti", maintain_order="left")
            self.kept = staying
            self.excluded = concat_rows([self.excluded, gone])


def count_file_rows(frames: Iterable[pl.DataFrame]) -> int:
    """A file's row counts once, though it may be a run and hold several ratings."""
    return pl.concat(rows.select(FILE, _SHEET, ROW) for rows in frames).n_unique()


def _design_field(design: Design, name: str, key: str | None = None) -> list[Field]:
    headers = getattr(design, key or name)
    return [Field(name, headers, setting=f"design.{key or name}")] if headers else []


def run_fields(settings: ExperimentSettings) -> list[Field]:
    design = settings.design
    fields = [field for name in RUN_KEY for field in _design_field(design, name)]
    fields += _design_field(design, "stratum", "strata")
    fields += _design_field(design, CLUSTER, "cluster")
    fields += _design_field(design, "failure category", "failure_category")
    for index, control in enumerate(design.controls):
        fields.append(Field(f"control {index}", control, setting="design.controls"))
    for number, outcome in enumerate(settings.outcomes, start=1):
        fields += [] if outcome.ratings else value_fields(outcome, number)
    return fields


def _item_field(design: Design, ratings: Ratings, name: str) -> Field:
    default = [part for key in RUN_KEY for part in getattr(design, key) or ()]
    return Field(name, ratings.item or default, setting="ratings.item")


def rating_fields(settings: ExperimentSettings, number: int) -> list[Field]:
    outcome = settings.outcomes[number - 1]
    assert outcome.ratings
    fields = [_item_field(settings.design, outcome.ratings, "rated item")]
    if outcome.ratings.raters:
        fields += rater_fields(outcome)
    else:
        fields.append(Field("rater", outcome.ratings.rater, setting="ratings.rater"))
        fields += value_fields(outcome, number)
    if outcome.ratings.round:
        fields.append(Field("round", outcome.ratings.round, number=True, setting="ratings.round"))
    return fields


def _has(table: TableFile, field: Field) -> bool:
    labels = {fold(name) for name in table.file.labels}
    return fold(field.name) in labels or all(
        fold(part) in labels or table.find(part, setting=field.setting or field.name)
        for part in field.parts
    )


def _read_table(
    table: TableFile, fields: Sequence[Field], settings: ExperimentSettings
) -> pl.DataFrame:
    sheet = pl.lit(table.file.source.sheet or "")
    return read_rows(table, fields, settings).with_columns(sheet.alias(_SHEET))


def _read_runs(
    tables: Sequence[TableFile], fields: Sequence[Field], settings: ExperimentSettings
) -> pl.DataFrame:
    parts = [_read_table(table, fields, settings) for table in tables]
    return concat_rows(parts).with_row_index(_POSITION)


def _read_ratings(
    tables: Sequence[TableFile], fields: Sequence[Field], settings: ExperimentSettings, number: int
) -> pl.DataFrame:
    """A row per rating of the outcome of that number, whichever layout its files have."""
    outcome = settings.outcomes[number - 1]
    parts = []
    for table in tables:
        rows = _read_table(table, fields, settings)
        if outcome.ratings and outcome.ratings.raters:
            rows = row_per_rating(rows, table, outcome, number)
        parts.append(rows)
    return concat_rows(parts).with_row_index(_POSITION)


def _with_defaults(rows: pl.DataFrame) -> Rows:
    defaults = {
        "condition": pl.lit(ONLY_CONDITION),
        **dict.fromkeys(("repetition", "stratum", CLUSTER), pl.lit(None, pl.String)),
    }
    rows = rows.with_columns(**{name: v for name, v in defaults.items() if name not in rows})
    return Rows(rows, rows.clear())


def _looked_up(ratings: pl.DataFrame, runs: pl.DataFrame, item: str) -> pl.DataFrame:
    """Blinded ratings name only an item: its run says which unit and condition it is."""
    key = pl.col(item).str.strip_chars().alias("rated item")
    places = runs.select(key, *(name for name in RUN_KEY if name in runs), FILE, ROW)
    places = places.drop_nulls("rated item")
    cause = "another run has its item, {rated item}, too"
    refuse_rows(places, pl.col("rated item").is_duplicated(), cause, "Give each run its own.")
    rows = ratings.with_columns(pl.col("rated item").str.strip_chars()).join(
        places.drop(FILE, ROW), "rated item", "left", maintain_order="left"
    )
    cause = "no run has the item {rated item}"
    refuse_rows(rows, pl.col("unit").is_null(), cause, "Correct it, or add its run.")
    return rows


def read_all(
    run_tables: Sequence[TableFile],
    rating_tables: Mapping[int, Sequence[TableFile]],
    settings: ExperimentSettings,
) -> tuple[Rows | None, dict[int, Rows]]:
    """The runs, if there are any, and the ratings by their outcome's number."""
    design = settings.design
    fields = run_fields(settings)
    placing = [field for field in fields if field.name in RUN_KEY[:2]]
    optional = [field for field in fields if field.name in ("repetition", "stratum", CLUSTER)]
    blinded = [
        number
        for number, tables in rating_tables.items()
        if run_tables and not all(_has(table, field) for table in tables for field in placing)
    ]
    for number in blinded:
        own = settings.outcomes[number - 1].ratings
        assert own
        fields.append(_item_field(design, own, f"item {number}"))
    runs = _read_runs(run_tables, fields, settings) if run_tables else None
    plain = settings.model_copy(update={"columns": Columns()})
    ratings = {}
    for number, tables in rating_tables.items():
        wanted = rating_fields(settings, number)
        if runs is not None and number in blinded:
            rows = _looked_up(_read_ratings(tables, wanted, plain, number), runs, f"item {number}")
        else:
            wanted += placing + [f for f in optional if all(_has(table, f) for table in tables)]
            if runs is None:
                wanted += [field for field in fields if field.name.startswith("control ")]
            rows = _read_ratings(tables, wanted, plain, number)
        ratings[number] = _with_defaults(rows)
    return None if runs is None else _with_defaults(runs), ratings


def newly_excluded(parts: Sequence[Rows], counted: Sequence[Exclusion]) -> int:
    return count_file_rows(part.excluded for part in parts) - sum(each.rows for each in counted)


def exclude(parts: Sequence[Rows], settings: ExperimentSettings) -> list[Exclusion]:
    """Apply each rule to the parts that have its columns."""
    counts: list[Exclusion] = []
    for number, rule in enumerate(settings.exclude, start=1):
        names = {fold(name) for name in rule.where}
        fitting = [part for part in parts if names <= {*map(fold, part.kept.columns)}]
        if not fitting:
            known = {fold(name) for name in parts[0].kept.columns}
            name = next(name for name in rule.where if fold(name) not in known)
            raise InputError(
                Setting(f"exclude[{number}].where"),
                f"no file has the column {quote(name)} along with the rule's others",
                suggest(name, (part for f in run_fields(settings) for part in f.parts)),
            )
        for part in fitting:
            part.leave_out(apply_exclusions(part.kept, [rule])[0])
        counts.append(Exclusion(rule.reason, newly_excluded(parts, counts)))
    return counts


def _run_key(ratings: Rows) -> list[str]:
    """As much of a run's key as the ratings have."""
    return [name for name in RUN_KEY if ratings.kept[name].is_not_null().any()]


def unmatched_ratings_note(runs: Rows, ratings: Rows) -> list[str]:
    key = _run_key(ratings)
    strays = ratings.kept.join(runs.kept, key, "anti", maintain_order="left") if key else None
    if strays is None or strays.is_empty():
        return []
    first = row_place(strays.row(0, named=True))
    return [f"Ratings that match no run, but were analysed: {strays.height:,}, from {first}."]


def exclude_ratings_of_excluded_runs(runs: Rows, ratings: Rows) -> None:
    if (key := _run_key(ratings)) and runs.excluded.height:
        gone = runs.excluded.join(runs.kept, key, "anti")
        ratings.leave_out(ratings.kept.join(gone, key, "anti", maintain_order="left"))


def settle(parts: Sequence[Rows], policy: str | None) -> list[str]:
    """Settle ids over all parts at once, so that a rating and its run spell them alike."""
    notes = []
    for name in (*RUN_KEY, "stratum", CLUSTER, "rater", "rated item"):
        having = [part for part in parts if name in part.kept]
        if not having:
            continue
        written = pl.concat(part.kept[name] for part in having).drop_nulls()
        settled, found = settle_ids(written.to_frame(), [name], policy)
        notes += found
        pairs = pl.DataFrame({"old": written, "new": settled[name]})
        changes = dict(pairs.filter(pl.col("old").ne_missing(pl.col("new"))).unique().rows())
        for part in having:
            if changes:
                part.kept = part.kept.with_columns(pl.col(name).replace(changes))
            tidy = pl.col(name).replace(changes) if changes else pl.col(name)
            if policy != "exact":
                tidy = tidy.str.strip_chars()
            part.excluded = part.excluded.with_columns(tidy)
    return notes
