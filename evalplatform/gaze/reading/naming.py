"""Ids that keep separate recordings separate: file names, repeated labels, and sessions."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from evalplatform.gaze.reading import eyelink
from evalplatform.gaze.reading.recording import OWNER
from evalplatform.gaze.tables import EVENTS, UNIT
from evalplatform.inputs.identifiers import settle_ids
from evalplatform.inputs.sources import SourceFile

_SUFFIX = re.compile(r"(?<=[^/])\.[A-Za-z]\w*?(\.gz)?$")


def short_names(files: Sequence[SourceFile]) -> list[str]:
    """Each file's name without its suffix, or as much more as tells it from the others."""
    paths = [Path(os.path.normpath(file.path.absolute())) for file in files]
    root = os.path.commonpath([path.parent for path in paths])
    below = [path.relative_to(root).as_posix() for path in paths]
    names = [_SUFFIX.sub("", path.name) for path in paths]
    names = [
        eyelink.shared_name(name) if eyelink.events_file(path) else name
        for name, path in zip(names, paths, strict=True)
    ]
    for longer in (
        [_SUFFIX.sub("", name) for name in below],
        below,
        [f"{name}/{file.source.sheet}" for name, file in zip(below, files, strict=True)],
    ):
        uses = Counter(names)
        names = [new if uses[old] > 1 else old for old, new in zip(names, longer, strict=True)]
    return names


def number_showings(trials: pl.DataFrame, ids: str | None) -> tuple[pl.DataFrame, dict[str, str]]:
    """A label's second showing becomes `label#2`. Also returns the label behind each new name."""
    written = set(trials["trial"])
    shown: Counter[tuple[str | None, ...]] = Counter()
    names: list[str | None] = []
    labels = {}
    for participant, session, label in trials.select(UNIT).iter_rows():
        name = label if label and label.strip() else None
        if name is not None:
            spelling = " ".join(label.casefold().split()) if ids == "merge" else label
            key = (participant, session, spelling)
            shown[key] += 1
            while shown[key] > 1 and (name := f"{label.strip()}#{shown[key]}") in written:
                shown[key] += 1
            if name != label:
                labels[name] = label.strip()
        names.append(name)
    return trials.with_columns(pl.Series("trial", names, pl.String)), labels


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


def rename_events(events: pl.DataFrame, renames: pl.DataFrame) -> pl.DataFrame:
    """Events may be of a pause without a sample, or of an excluded trial, which `renames` lacks."""
    for names in (list(OWNER), ["trial"]):
        final = renames.select(*names, *(f"({name})" for name in names)).unique(names)
        joined = events.join(final, names, "left", nulls_equal=True, maintain_order="left")
        events = joined.with_columns(pl.coalesce(f"({n})", n).alias(n) for n in names)
    return events.select(EVENTS.polars_schema.names())
