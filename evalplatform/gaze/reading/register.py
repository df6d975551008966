"""A file's rows of `gaze_recorded`: all its trials and participants, with or without a sample."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from evalplatform.errors import InputError, quote, quote_list
from evalplatform.gaze.analysis.grouping import find_runs
from evalplatform.gaze.reading.recording import (
    BLOCK,
    CONDITION,
    GROUP,
    OWNER,
    SHOWING,
    STATE,
    Recording,
)
from evalplatform.gaze.reading.trials import Trials
from evalplatform.gaze.tables import RECORDED, UNIT
from evalplatform.inputs.exclusions import Exclusion, apply_exclusions
from evalplatform.inputs.headers import fold
from evalplatform.inputs.settings import Exclude

_EXTENT = ("start_time", "end_time", "time_before", "time_after")
_UNSET = ["", ".", "NA", "n/a", "UNDEFINED", "UNDEFINEDnull"]
_PLACE = "(place)"


def exclude(
    rows: pl.DataFrame, rules: list[Exclude], labels: Mapping[str, str]
) -> tuple[pl.DataFrame, list[Exclusion]]:
    """A trial's label stands for all its showings. A column that only other files have is null."""
    present = set(map(fold, rows.columns))
    absent = {fold(name) for rule in rules for name in rule.where} - present

    def widened(rule: Exclude) -> Exclude:
        where = {
            name: values + [new for new, old in labels.items() if old in values]
            if fold(name) == "trial"
            else values
            for name, values in rule.where.items()
        }
        return rule.model_copy(update={"where": where})

    rows = rows.with_columns(pl.lit(None, pl.String).alias(name) for name in absent)
    return apply_exclusions(rows, [widened(rule) for rule in rules])


def exclude_samples(
    rows: pl.DataFrame, rules: list[Exclude], labels: Mapping[str, str]
) -> tuple[pl.DataFrame, list[Exclusion]]:
    """Where rows are taken out of a trial a new block starts, lest they count as absent."""
    if not rules:
        return rows, []
    place = pl.int_range(pl.len()).over(UNIT).alias(_PLACE)
    kept, counts = exclude(rows.with_columns(place), rules, labels)
    cuts = kept.select((pl.col(_PLACE).diff() > 1).cum_sum().over(UNIT).fill_null(0)).to_series()
    if cuts.sum():
        kept = kept.with_columns(
            (cuts.cast(pl.Int64) + kept.get_column(BLOCK, default=0)).alias(BLOCK)
        )
    return kept.drop(_PLACE), counts


def _without_samples(trials: Trials, rules: list[Exclude]) -> pl.DataFrame:
    """Empty trials, and a row for each recording that has no trial."""
    assert trials.listed is not None
    listed, is_trial = trials.listed, pl.col("trial").is_not_null()
    empty = exclude(listed.filter("is_empty", is_trial), rules, trials.labels)[0]
    idle = listed.filter(~is_trial.any().over(OWNER)).unique(OWNER, maintain_order=True)
    of_people = [rule for rule in rules if "trial" not in map(fold, rule.where)]
    both = (empty, exclude(idle, of_people, {})[0])
    names = [name for name in (SHOWING, *UNIT, CONDITION, GROUP) if name in listed]
    return pl.concat(each.select(names) for each in both)


def as_level(cells: pl.Expr) -> pl.Expr:
    """A condition or group. A program's word for "none" would be one more that everyone lacks."""
    return cells.str.strip_chars().replace(_UNSET, None)


def refuse_two_values(rows: pl.DataFrame, name: str, unit: tuple[str, ...]) -> None:
    """A trial has one condition, and a participant one group."""
    if not rows[name].count():
        return
    values = rows.drop_nulls([name, *unit[-1:]]).group_by(unit, maintain_order=True)
    mixed = values.agg(pl.col(name).unique(maintain_order=True)).filter(pl.col(name).list.len() > 1)
    if not mixed.is_empty():
        first = mixed.row(0, named=True)
        raise InputError(
            ", ".join(f"{key} {quote(first[key])}" for key in unit if first[key] is not None),
            f"it has more than one {name}: {quote_list(first[name])}",
            f"Name a column as columns.{name} that is constant for each {unit[-1]}"
            + (
                ', or add it to columns.trial, as in ["trial", "phase"].'
                if "trial" in unit
                else "."
            ),
        )


def register(
    recording: Recording, trials: Trials, rows: pl.DataFrame, rules: list[Exclude]
) -> pl.DataFrame:
    """`rows` are those that the exclusions left. A trial has a row for each of its conditions."""
    keys = [SHOWING] if trials.listed is not None else list(UNIT)
    starts = find_runs(rows, [*keys, *(name for name in (CONDITION, GROUP) if name in rows)])[0]
    schema = RECORDED.polars_schema
    names = [name for name in (*UNIT, SHOWING, STATE, *(f"({n})" for n in schema)) if name in rows]
    is_first = np.zeros(rows.height, np.bool_)
    is_first[starts] = True
    found = pl.DataFrame([rows[name].filter(pl.Series(is_first)) for name in names])
    found = found.with_columns(run_start=starts, run_samples=np.diff(starts, append=rows.height))
    if recording.states is not None:
        found = found.hstack(recording.states[found[STATE]])
    if trials.listed is not None:
        found = pl.concat([found, _without_samples(trials, rules)], how="diagonal")
        found = found.sort(SHOWING, maintain_order=True)
        extent = trials.listed.select(name for name in _EXTENT if name in trials.listed)
        found = found.hstack(extent[found[SHOWING]]).with_columns(
            between_trials=pl.col("trial").is_null()
        )
    found = found.rename({f"({name})": name for name in schema}, strict=False)
    stated = {"between_trials": False} | recording.stated
    found = found.with_columns(
        pl.lit(stated.get(name), kind).alias(name)
        for name, kind in schema.items()
        if name not in found
    )
    found = found.with_columns(as_level(pl.col("condition", "group")))
    found = found.unique([*UNIT, "condition", "group"], keep="first", maintain_order=True)
    return found.select(schema.names()).cast(schema)
