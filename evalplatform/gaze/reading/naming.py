"""Ids that keep separate recordings separate: file names, repeated labels, and sessions."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from evalplatform.gaze.analysis.grouping import find_runs
from evalplatform.gaze.reading.recording import SHOWING
from evalplatform.gaze.tables import UNIT
from evalplatform.inputs.identifiers import settle_ids
from evalplatform.inputs.sources import SourceFile

_SUFFIX = re.compile(r"(?<=[^/])\.[A-Za-z]\w*?(\.gz)?$")


def short_names(files: Sequence[SourceFile]) -> list[str]:
    """Each file's name without its suffix, or as much more as tells it from the others."""
    paths = [Path(os.path.normpath(file.path.absolute())) for file in files]
    root = os.path.commonpath([path.parent for path in paths])
    below = [path.relative_to(root).as_posix() for path in paths]
    names = [_SUFFIX.sub("", path.name) for path in paths]
    for longer in (
        [_SUFFIX.sub("", name) for name in below],
        below,
        [f"{name}/{file.source.sheet}" for name, file in zip(below, files, strict=True)],
    ):
        uses = Counter(names)
        names = [new if uses[old] > 1 else old for old, new in zip(names, longer, strict=True)]
    return names


def number_showings(rows: pl.DataFrame, ids: str | None) -> tuple[pl.DataFrame, dict[str, str]]:
    """A label's second showing becomes `label#2`. Also returns the label behind each new name."""
    starts, runs = find_runs(rows, [*UNIT, *[SHOWING] * (SHOWING in rows)])
    written = set(runs["trial"])
    shown: Counter[tuple[str | None, ...]] = Counter()
    names, labels = [], {}
    for participant, session, label in runs.select(UNIT).iter_rows():
        name = label
        if label is not None and label.strip():
            spelling = " ".join(label.casefold().split()) if ids == "merge" else label
            key = (participant, session, spelling)
            shown[key] += 1
            while shown[key] > 1 and (name := f"{label.strip()}#{shown[key]}") in written:
                shown[key] += 1
            if name != label:
                labels[name] = label.strip()
        names.append(name)
    if not labels:
        return rows, labels
    run_of_row = np.repeat(np.arange(len(starts)), np.diff(starts, append=rows.height))
    return rows.with_columns(pl.Series("trial", names, pl.String).gather(run_of_row)), labels


def reconcile(trials: pl.DataFrame, ids: str | None) -> tuple[pl.DataFrame, list[str]]:
    """Each file's trials under their final ids, and notes on what changed.

    `trials` has the unit's ids, `file` (a short name) and `is_tracker`. Plain tables say what
    their trials are; a tracker's file is a recording of its own, whatever its labels.
    """
    settled, notes = settle_ids(trials, UNIT, ids)
    several_files = pl.col("file").n_unique().over("participant", "session") > 1
    clash = (pl.col("file").n_unique().over(UNIT) > 1).alias("clash")
    session = pl.col("session")
    apart = pl.col("is_tracker") & several_files
    apart &= session.is_null() | pl.col("clash").any().over("participant", "session")
    settled = settled.with_columns(clash).with_columns(apart=apart)
    if settled["apart"].any():
        notes.append("Where a participant has several tracker files, each file is a session.")
    own = pl.concat_str(session, "file", separator="/", ignore_nulls=True)
    return settled.with_columns(session=pl.when("apart").then(own).otherwise(session)), notes


def rename_trials(rows: pl.LazyFrame, renames: pl.DataFrame) -> pl.LazyFrame:
    """`renames` has every unit of the rows, and its final ids as `(participant)` and so on."""
    joined = rows.join(renames.lazy(), UNIT, "left", nulls_equal=True, maintain_order="left")
    final = {name: f"({name})" for name in UNIT}
    return joined.with_columns(**final).drop(final.values())
