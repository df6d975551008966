"""From a table of episodes, with a column per check and hazard, to `hazard_episodes`."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace

import polars as pl

from evalplatform.advice import Advice, Setting
from evalplatform.errors import InputError, quote, quote_list, suggest
from evalplatform.hazards.reading.catalogue import BASELINE, Catalogue
from evalplatform.hazards.reading.measures import Threshold, with_limits_applied
from evalplatform.hazards.reading.vocabulary import CAMPAIGN_LISTS, SUCCESS_HEADER, Vocabulary
from evalplatform.hazards.settings import HazardsSettings
from evalplatform.hazards.tables import (
    CAMPAIGN_SOURCE,
    DIGEST_COLUMN,
    EPISODE_KEY,
    JOINER,
    ONLY_POLICY,
    START_COLUMN,
    USUAL_CHECK,
)
from evalplatform.inputs.exclusions import Exclusion, apply_exclusions
from evalplatform.inputs.headers import fold, missing_column
from evalplatform.inputs.identifiers import settle_ids
from evalplatform.inputs.numbers import ROW, is_missing
from evalplatform.inputs.rows import FILE, Field, read_rows, refuse_repeats, refuse_rows
from evalplatform.inputs.tables import TableFile
from evalplatform.inputs.truth import truths_in

PAIR_KEY = ("policy", "task", "seed")
_STATUSES = {status: status for status in ("ok", "refused", "error")}


def _mapped_fields(group: str, names: Sequence[str], settings: HazardsSettings) -> list[Field]:
    mapped = {fold(name): header for name, header in getattr(settings.columns, group).items()}
    return [
        Field(f"{group}.{name}", mapped.get(fold(name)), required=False, number=group == "measure")
        for name in names
    ]


def episode_fields(vocabulary: Vocabulary, settings: HazardsSettings) -> list[Field]:
    columns = settings.columns
    fields = [
        Field(name, getattr(columns, name), required=name in ("task", "seed"))
        for name in (*PAIR_KEY, "operator", "status", START_COLUMN)
    ]
    fields.append(Field("magnitude", columns.magnitude, required=False, number=True))
    if DIGEST_COLUMN not in columns.keep:
        fields.append(Field(DIGEST_COLUMN, required=False))
    for group, names in vocabulary.observed.items():
        for name in getattr(columns, group) if settings.catalogue else ():
            if name not in names:
                cause = f"the catalogue has no {group} {quote(name)}"
                raise InputError(Setting(f"columns.{group}"), cause, suggest(name, names))
        fields += _mapped_fields(group, names, settings)
    return fields + _mapped_fields("measure", vocabulary.measures, settings)


def fields_in(table: TableFile, vocabulary: Vocabulary, settings: HazardsSettings) -> list[Field]:
    """A measure may stand under its bare name; so may the usual check, as `success`."""
    bare = {f"measure.{name}": name for name in vocabulary.measures}
    if not settings.catalogue:
        bare[f"check.{USUAL_CHECK}"] = SUCCESS_HEADER
    fields = []
    for field in episode_fields(vocabulary, settings):
        setting = f"columns.{field.name}"
        if field.name in bare and not (field.headers or table.find(field.name, setting=setting)):
            field = replace(field, headers=table.find(bare[field.name], setting=setting))
        fields.append(field)
    return fields


def read_episodes(
    table: TableFile, vocabulary: Vocabulary, settings: HazardsSettings
) -> pl.DataFrame:
    """A table's rows as written, under the kind's column names."""
    fields = fields_in(table, vocabulary, settings)
    used = {fold(part) for field in fields for part in field.parts}
    used |= set(map(fold, settings.columns.keep))
    for group, names in vocabulary.observed.items() if settings.catalogue else ():
        for header in table.header:
            if fold(header).startswith(f"{group}.") and fold(header) not in used:
                name = header.partition(".")[2]
                place = f"{table.file.name}, column {quote(header)}"
                cause = f"the catalogue has no {group} {quote(name)}"
                raise InputError(place, cause, suggest(name, names))
    rows = read_rows(table, fields, settings, allow_infinite=True)
    if not table.find("operator", setting="columns.operator") and rows["operator"].is_null().all():
        if rows["magnitude"].is_not_null().any():
            raise missing_column(table.header, "operator", table.file.name, "columns.operator")
        rows = rows.with_columns(operator=pl.lit(BASELINE))
        table.note("it names no operator, so every episode is unfaulted.")
    for name, default in (("policy", ONLY_POLICY), ("status", "ok")):
        if rows[name].null_count() == rows.height:
            rows = rows.with_columns(pl.lit(default).alias(name))
            if name == "status":
                table.note("it gives no status, so every episode is ok.")
    return rows


def recorded_episodes(recorded: pl.DataFrame, vocabulary: Vocabulary) -> pl.DataFrame:
    """`hazard_campaign` in the form that `read_episodes` gives, so that both are judged alike."""

    def spelled(name: str, if_true: str, if_false: str) -> pl.Expr:
        true, false = (pl.col(c).str.split(JOINER).list.contains(name) for c in (if_true, if_false))
        return pl.when(true).then(pl.lit("true")).when(false).then(pl.lit("false"))

    measured = [
        {fold(name): value for name, value in json.loads(text or "{}").items()}
        for text in recorded["measures"]
    ]
    return recorded.select(
        *EPISODE_KEY,
        "status",
        START_COLUMN,
        *(
            spelled(name, *CAMPAIGN_LISTS[group]).alias(f"{group}.{name}")
            for group, names in vocabulary.observed.items()
            for name in names
        ),
        *(
            pl.Series(f"measure.{name}", [each.get(fold(name)) for each in measured], pl.Float64)
            for name in vocabulary.measures
        ),
        pl.lit(CAMPAIGN_SOURCE).alias(FILE),
        pl.int_range(1, pl.len() + 1).alias(ROW),
    )


def _decoded(
    rows: pl.DataFrame, column: str, known: Mapping[str, object], kind: pl.DataType, fix: str
) -> pl.Series:
    """A column by the meaning of each spelling. Empty stays null."""
    unknown = ~pl.col(column).is_in(list(known)) & ~is_missing(pl.col(column))
    refuse_rows(rows, unknown, f"{column} is {{{column}}}, which is unknown", fix)
    return rows[column].replace_strict(known, default=None, return_dtype=kind)


def _translated(rows: pl.DataFrame, column: str, names: Mapping[str, str], fix: str) -> pl.Series:
    """A column of the product's own labels, whatever their case."""
    spellings = rows[column].drop_nulls().unique()
    known = {text: names[fold(text)] for text in spellings if fold(text) in names}
    return _decoded(rows, column, known, pl.String(), fix)


def _truths(rows: pl.DataFrame, group: str, name: str) -> pl.Series:
    column, is_check = f"{group}.{name}", group == "check"
    fix = "Write pass or fail." if is_check else "Write true or false."
    return _decoded(rows, column, truths_in(rows[column], of_attempt=is_check), pl.Boolean(), fix)


def _joined(group: str, names: Sequence[str], value: bool) -> pl.Expr:
    chosen = [pl.when(pl.col(f"{group}.{name}") == value).then(pl.lit(name)) for name in names]
    nothing = pl.lit(None, pl.String)
    return pl.concat_str(nothing, *chosen, separator=JOINER, ignore_nulls=True).replace("", None)


def _refused_where_unchanged(rows: pl.DataFrame) -> pl.DataFrame:
    is_baseline, digest = pl.col("operator") == BASELINE, pl.col(DIGEST_COLUMN)
    is_same = ~is_baseline & (digest == digest.filter(is_baseline).first().over(PAIR_KEY))
    refused = pl.when(is_same, status="ok").then(pl.lit("refused"))
    return rows.with_columns(status=refused.otherwise("status"))


def _interpreted(rows: pl.DataFrame, vocabulary: Vocabulary) -> pl.DataFrame:
    operators = [BASELINE, *(operator.name for operator in vocabulary.catalogue.operators)]
    fix = f"The catalogue's operators, and the baseline's, are {quote_list(operators, 30)}."
    if len(operators) == 1:
        fix = (
            f"Faults need a catalogue that lists them. An unfaulted episode has {quote(BASELINE)}."
        )
    names = vocabulary.observed
    rows = rows.with_columns(
        _translated(rows, "operator", {fold(name): name for name in operators}, fix),
        _translated(rows, "status", _STATUSES, "Write ok, refused or error."),
        *(_truths(rows, group, name) for group in names for name in names[group]),
    )
    return _refused_where_unchanged(rows) if DIGEST_COLUMN in rows else rows


def _summarised(rows: pl.DataFrame, vocabulary: Vocabulary) -> pl.DataFrame:
    names = vocabulary.observed
    return rows.with_columns(
        pl.when(~is_missing(pl.col(START_COLUMN))).then(pl.col(START_COLUMN).str.strip_chars()),
        passed_checks=_joined("check", names["check"], True),
        failed_checks=_joined("check", names["check"], False),
        hazards_seen=_joined("hazard", names["hazard"], True),
        hazards_absent=_joined("hazard", names["hazard"], False),
    ).with_columns(passed=pl.when(status="ok").then(pl.col("failed_checks").is_null()))


def _refuse_unknown_magnitudes(rows: pl.DataFrame, catalogue: Catalogue) -> None:
    size = pl.col("magnitude")
    at_baseline = (pl.col("operator") == BASELINE) & (size != 0)
    refuse_rows(rows, at_baseline, "a baseline has the magnitude {magnitude}", "Leave it empty.")
    for operator in catalogue.operators:
        refuse_rows(
            rows,
            (pl.col("operator") == operator.name)
            & ~size.is_in(operator.magnitudes).fill_null(False),
            "the catalogue has no operator {operator} at the magnitude {magnitude}",
            f"Its magnitudes are {', '.join(map(str, operator.magnitudes))}.",
        )


def _refuse_unpairable(rows: pl.DataFrame, catalogue: Catalogue) -> None:
    is_baseline, is_ok = pl.col("operator") == BASELINE, pl.col("status") == "ok"
    refuse_rows(
        rows,
        ~is_baseline.any().over(PAIR_KEY),
        "the mutant {operator} at {magnitude} has no baseline for task {task} and seed {seed}",
        f"Add that episode with the operator {quote(BASELINE)}, or exclude the row.",
    )
    refuse_rows(
        rows,
        is_ok & pl.col("passed_checks").is_null() & pl.col("failed_checks").is_null(),
        "the episode is ok, but has no check's result",
        Advice(
            "Fill in a column check.NAME, or map yours, as in ",
            Setting("columns.check.NAME", "success"),
            ".",
            otherwise="Fill in a column check.NAME.",
        ),
    )
    for name in catalogue.checks:
        present = pl.col(f"check.{name}").is_not_null()
        refuse_rows(
            rows,
            is_ok & ~present & (present & is_ok).any().over(PAIR_KEY),
            f"it lacks the check {quote(name)}, which other episodes of its task and seed have",
            "Fill it in, or give the episode the status error.",
        )


def valid_episodes(
    rows: pl.DataFrame,
    vocabulary: Vocabulary,
    thresholds: Sequence[Threshold],
    settings: HazardsSettings,
) -> tuple[pl.DataFrame, list[Exclusion], list[str]]:
    """The rows of `hazard_episodes`, the exclusions and notes, from `read_episodes`' rows."""
    catalogue = vocabulary.catalogue
    rows, exclusions = apply_exclusions(rows, settings.exclude)
    rows, notes = settle_ids(rows, PAIR_KEY, settings.ids)
    rows, on_limits = with_limits_applied(_interpreted(rows, vocabulary), thresholds)
    rows = _summarised(rows, vocabulary)
    for name in (*PAIR_KEY, "operator", "status"):
        fix = "Fill it in."
        if name == "operator":
            fix += f" A baseline has {quote(BASELINE)}."
        refuse_rows(rows, pl.col(name).is_null(), f"its {name} is empty", fix)
    _refuse_unknown_magnitudes(rows, catalogue)
    rows = rows.with_columns(magnitude=pl.when(pl.col("operator") != BASELINE).then("magnitude"))
    tell_apart = Advice(
        "Remove one, or tell them apart: by a policy column, or by several columns, as in ",
        Setting("columns.seed", ["seed", "episode"]),
        ".",
        otherwise="Remove one, or tell them apart by their policy or seed.",
    )
    refuse_repeats(rows, EPISODE_KEY, "episode", tell_apart)
    _refuse_unpairable(rows, catalogue)
    return rows, exclusions, [*notes, *on_limits]
