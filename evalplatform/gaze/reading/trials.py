"""A tracker's recording with its trials named, and what its messages say of each of them."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from evalplatform.errors import quote
from evalplatform.gaze.analysis.grouping import Indices, find_runs
from evalplatform.gaze.reading.marking import Marked, mark_trials
from evalplatform.gaze.reading.naming import number_showings
from evalplatform.gaze.reading.pauses import rows_after_a_break, with_pauses_between_trials
from evalplatform.gaze.reading.recording import BLOCK, OWNER, SHOWING, Recording, factor_headers
from evalplatform.gaze.settings import GazeSettings
from evalplatform.gaze.tables import UNIT
from evalplatform.inputs.headers import fold, missing_column
from evalplatform.inputs.rows import join_id
from evalplatform.inputs.sources import SourceFile


@dataclass(frozen=True)
class Trials:
    rows: pl.DataFrame
    events: pl.DataFrame
    listed: pl.DataFrame | None = None
    """For a tracker's file, a row per `SHOWING`, with its times and whether it `is_empty`."""
    labels: dict[str, str] = field(default_factory=dict)
    """The label behind each name such as `label#2`."""
    found: frozenset[str] = frozenset()
    notes: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)


def _with_neighbours(recording: Recording, marked: Marked) -> pl.DataFrame:
    """The samples just outside each trial, where the recording went on across its start or end."""
    rows, trials = recording.rows, marked.trials
    sizes = np.bincount(marked.of_samples, minlength=trials.height)
    trials = trials.with_columns(is_empty=sizes == 0)
    if "time_before" in trials or rows.is_empty():
        return trials
    breaks = find_runs(rows, [*OWNER, BLOCK] if BLOCK in rows else OWNER)[0]
    if not recording.is_continuous:
        breaks = np.append(breaks, rows_after_a_break(rows["timestamp"]))
    breaks, ends = np.append(breaks, rows.height), sizes.cumsum()

    def across(edges: Indices, back: int, is_marked: pl.Series) -> pl.Expr:
        times = rows["timestamp"].gather(np.clip(edges - back, 0, rows.height - 1))
        goes_on = pl.Series(~np.isin(edges, breaks)) & is_marked
        return pl.when(goes_on).then(times.cast(pl.Float64))

    # A trial that ends only because the next starts may have ended with its last sample.
    has_end = trials.get_column("has_end", default=trials["end_time"].is_not_null())
    return trials.with_columns(
        time_before=across(ends - sizes, 1, trials["start_time"].is_not_null()),
        time_after=across(ends, 0, has_end),
    )


def _with_everyone(trials: pl.DataFrame, recording: Recording) -> pl.DataFrame:
    """Also the recordings of which the file holds events only, or nothing at all."""
    others = recording.events.select(OWNER).drop_nulls("participant").unique(maintain_order=True)
    others = others.join(trials, OWNER, "anti", nulls_equal=True)
    if trials.is_empty() and others.is_empty():
        others = others.clear(1)
    trials = pl.concat([trials, others.with_columns(is_empty=True)], how="diagonal")
    stated = {name: recording.stated[name] for name in OWNER if recording.stated.get(name)}
    return trials.with_columns(pl.col(name).fill_null(value) for name, value in stated.items())


def _variables(
    recording: Recording, marked: Marked, file: SourceFile, settings: GazeSettings
) -> dict[str, pl.Expr]:
    """By `SHOWING`, the trial variables that the settings name and that are no columns.

    A variable is often written after its trial's end, so it holds for the last that started.
    """
    is_trial = marked.trials["trial"].is_not_null().to_numpy()
    started = np.maximum.accumulate(np.where(is_trial, np.arange(len(is_trial)), -1))
    events = recording.events.select("variable", "value")
    events = events.with_columns(showing=started[marked.of_events] if len(started) else -1)
    events = events.drop_nulls("variable")
    known = {fold(name): name for name in events["variable"].unique(maintain_order=True)}

    def values(name: str) -> pl.Expr:
        own = events.filter(pl.col("variable") == known[fold(name)], pl.col("value") != "")
        last = dict(own.select("showing", pl.col("value").str.strip_chars('"')).iter_rows())
        return pl.col(SHOWING).replace_strict(last, default=None, return_dtype=pl.String)

    present = set(map(fold, recording.rows.columns))
    for name in settings.columns.keep:
        if fold(name) not in present | known.keys() and recording.rows.height:
            choices = [*known.values(), *(c[:-1] for c in recording.rows.columns if c[-1] == " ")]
            raise missing_column(choices, name, file.name, "columns.keep")
    named = (*settings.columns.keep, *(name for rule in settings.exclude for name in rule.where))
    wanted = {name: [name] for name in named} | factor_headers(settings)
    return {
        name: join_id([values(part) for part in parts])
        for name, parts in wanted.items()
        if fold(name) not in present and all(fold(part) in known for part in parts)
    }


def _constants(rows: pl.DataFrame, file: SourceFile) -> dict[str, pl.Expr]:
    """What the source's labels say holds for trials without a row too."""
    labels = {fold(name): value for name, value in file.labels.items()}
    names = (name for name in rows.columns if name not in UNIT)
    return {n: pl.lit(labels[key]) for n in names if (key := fold(n.strip("()"))) in labels}


def _instructions(events: pl.DataFrame, stimuli: str, settings: GazeSettings) -> list[str]:
    """An instruction screen that the export names as a stimulus may be a text to be read."""

    def is_trial_with(pattern: str) -> pl.Expr:
        return pl.col("message").str.contains(f"^(?:{pattern})").any().over(UNIT)

    is_instruction = is_trial_with("InstructionStart") & is_trial_with("InstructionEnd")
    named = events.filter(is_instruction, ~is_trial_with(stimuli))["trial"].drop_nulls()
    minds_trials = any("trial" in map(fold, rule.where) for rule in settings.exclude)
    if named.is_empty() or minds_trials or settings.trial_message or settings.columns.trial:
        return []
    return [
        f"an instruction screen has the stimulus name {quote(named[0])}, so it counts as a trial; "
        "if it is none, leave it out with [[exclude]]"
    ]


def name_trials(
    recording: Recording, file: SourceFile, name: str, settings: GazeSettings
) -> Trials:
    """`name` is the file's short name, for the ids that the file lacks."""
    marked = mark_trials(recording, settings, "trial" in map(fold, file.labels))
    trials, notes = _with_everyone(_with_neighbours(recording, marked), recording), [*marked.notes]
    if not trials["participant"].count():
        trials = trials.with_columns(participant=pl.lit(name))
        notes.append("no participant is named, so the file's name stands for one")
    lacks_marks = settings.trial_message and recording.events.height
    if not trials["trial"].count() and recording.rows.height and not lacks_marks:
        trials = trials.with_columns(trial=pl.when(~pl.col("is_empty")).then(pl.lit(name)))
        notes.append("no trial is marked, so the whole file is one trial")
    trials, labels = number_showings(trials, settings.ids)
    if labels:
        notes.append("a trial label that is shown again becomes label#2, label#3 and so on")
    variables = _variables(recording, marked, file, settings)
    trials = trials.with_row_index(SHOWING).with_columns(
        **_constants(recording.rows, file), **variables
    )
    own = pl.DataFrame([trials[column] for column in (SHOWING, *UNIT, *variables)])
    rows = recording.rows.with_columns(own[marked.of_samples])
    if not recording.is_continuous:
        rows = with_pauses_between_trials(rows)
    events = recording.events.with_columns(trials.select(UNIT)[marked.of_events])
    doubts = _instructions(events, recording.stimuli, settings) if recording.stimuli else []
    return Trials(rows, events, trials, labels, marked.found, notes, marked.doubts + doubts)
