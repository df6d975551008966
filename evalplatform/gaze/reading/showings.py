"""A label that a plain table shows again, after another trial, starts a trial of its own."""

import numpy as np
import polars as pl

from evalplatform.gaze.analysis.grouping import find_runs
from evalplatform.gaze.reading.naming import SHOWN_AGAIN, number_showings
from evalplatform.gaze.reading.recording import OWNER, Recording
from evalplatform.gaze.reading.trials import Trials
from evalplatform.gaze.tables import UNIT
from evalplatform.inputs.numbers import ROW

_LEAST_ROWS = 10
"""A shorter stretch of one label may be a few stray rows of another trial."""


def _stretches(rows: pl.DataFrame) -> pl.DataFrame:
    """Each run of rows with the same ids, with its `size`."""
    firsts, ids = find_runs(rows, UNIT)
    sizes = np.diff(firsts, append=rows.height)
    return ids.with_columns(size=sizes).with_row_index("stretch")


def _stretch_of_rows(stretches: pl.DataFrame) -> pl.Series:
    return pl.Series(np.repeat(stretches["stretch"].to_numpy(), stretches["size"].to_numpy()))


def _showings(stretches: pl.DataFrame, times: pl.Series, ids: str | None) -> pl.DataFrame:
    """The named stretches of the recordings whose trials follow one another on one clock.

    Each has the `showing` that it is part of. Rows without an id don't interrupt a showing.
    """
    time = pl.col("time").filter(pl.col("time").is_finite())
    timed = pl.DataFrame({"stretch": _stretch_of_rows(stretches), "time": times})
    spans = timed.group_by("stretch").agg(earliest=time.min(), latest=time.max())
    named = stretches.drop_nulls(["participant", "trial"])
    named = named.join(spans, "stretch", maintain_order="left")
    label = pl.col("trial").str.strip_chars()
    if ids == "merge":
        label = label.str.to_lowercase().str.replace_all(r"\s+", " ")
    named = named.with_columns(showing=label.rle_id().over(OWNER))
    follows = pl.col("earliest") >= pl.col("latest").shift().fill_null(pl.col("earliest"))
    is_in_turn = follows.fill_null(False).all().over(OWNER)
    named = named.with_columns(rows=pl.col("size").sum().over(*OWNER, "showing"))
    return named.filter(is_in_turn, pl.col("rows").min().over(OWNER) >= _LEAST_ROWS)


def plain_trials(recording: Recording, ids: str | None) -> Trials:
    """A table's rows may stand in any order, so only its clock can show a second showing."""
    rows, events = recording.rows, recording.events
    stretches = _stretches(rows)
    is_shuffled = not (stretches["size"] >= _LEAST_ROWS).any()
    if is_shuffled or not stretches.select(UNIT).is_duplicated().any():
        return Trials(rows, events)
    showings = _showings(stretches, rows["timestamp"], ids)
    key = [*OWNER, "showing"]
    numbered, labels = number_showings(showings.unique(key, keep="first", maintain_order=True), ids)
    if not labels:
        return Trials(rows, events)
    later = numbered.filter(pl.col("trial").is_in(list(labels))).select(*key, "trial")
    renamed = showings.select("stretch", *key).join(later, key, nulls_equal=True)
    names = stretches.update(renamed.select("stretch", "trial"), "stretch").sort("stretch")["trial"]
    rows = rows.with_columns(names.gather(_stretch_of_rows(stretches)))
    events = events.with_columns(rows["trial"].gather(rows[ROW].search_sorted(events[ROW])))
    return Trials(rows, events, labels=labels, notes=[SHOWN_AGAIN])
