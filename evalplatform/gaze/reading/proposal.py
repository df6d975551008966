"""What `evalplatform add` makes of files that hold gaze samples."""

import re
from collections.abc import Sequence
from typing import Any

import polars as pl

from evalplatform.errors import InputError, quote_list
from evalplatform.gaze.reading import bids, eyelink
from evalplatform.gaze.reading.loading import combine, named_sources
from evalplatform.gaze.reading.naming import short_names
from evalplatform.gaze.reading.plain import unit_in_header
from evalplatform.gaze.reading.recognition import (
    FORMATS,
    TRACKER_HEADERS,
    table_format,
    without_sidecars,
)
from evalplatform.gaze.reading.recording import PLAIN
from evalplatform.gaze.reading.samples import read_file
from evalplatform.gaze.settings import TICKS_PER_SECOND, GazeSettings
from evalplatform.gaze.tables import UNIT
from evalplatform.inputs import text
from evalplatform.inputs.sources import SourceFile
from evalplatform.inputs.tables import open_table
from evalplatform.inputs.validation import validate
from evalplatform.pipeline.proposal import Choice, Match, Proposal, column_setting, fitting_headers
from evalplatform.reports.wording import count, percent

_MOST_FILES_READ = 20
_HEADERS = {
    "participant": (
        *("participant_id", "participant_name", "subject", "subject_id", "subject_nr", "subj"),
        *("sub", "pid", "observer", "recording_session_label"),
    ),
    "session": ("session_id", "visit", "recording", "recording_name"),
    "trial": ("trial_id", "trialid", "trial_index", "trial_number", "trial_nr", "trial_num"),
    "timestamp": (
        *("time", "t", "time_stamp", "sample_time"),
        *(f"{name}_{unit}" for name in ("t", "time", "timestamp") for unit in TICKS_PER_SECOND),
    ),
    "x": ("gaze_x", "gazex", "gx", "x_pos", "xpos", "pos_x", "x_px", "eye_x"),
    "y": ("gaze_y", "gazey", "gy", "y_pos", "ypos", "pos_y", "y_px", "eye_y"),
}
_EXPECTED = [*TRACKER_HEADERS, *_HEADERS, *(name for names in _HEADERS.values() for name in names)]
_TRACKER_WORDS = re.compile(r"gaze|bpogx|por.x|point.of.regard|norm_pos_x", re.IGNORECASE)
_JSPSYCH_WORDS = re.compile(r"\btrial_type\b")
_POLICY = {
    "max_coordinate_issue_fraction": Choice(
        "the largest share of lost samples that your protocol allows. The numbers here only show "
        "the form, and without a rule the data is reported as unassessed",
        0.25,
    ),
    "max_flagged_trial_fraction": Choice(
        "the largest share of a participant's trials to fail", 0.5
    ),
    "min_rows_per_trial": Choice("the fewest samples in a trial; docs/gaze.md has all rules", 100),
}


def _is_tracker_file(file: SourceFile) -> bool:
    """From the start of the file where possible, since every kind's files are offered."""
    head = text.head_text(file.path, file.name, 2**14)
    if head.startswith("SR_RESEARCH") or eyelink.is_eyelink(head):
        return True
    if described := bids.description(file):
        return "x_coordinate" in described["Columns"]
    if head.lstrip()[:1] in ("{", "[") and not _JSPSYCH_WORDS.search(head):
        return False
    if not (_TRACKER_WORDS.search(head) or _JSPSYCH_WORDS.search(head)):
        return bids.is_physio(file.path)
    return table_format(open_table(file, _EXPECTED)) != PLAIN


def _survey(files: Sequence[SourceFile], columns: dict[str, Any]) -> tuple[list[str], bool]:
    """What is in the first files, and whether the time unit of all of them is known."""
    settings = validate(GazeSettings, {"kind": "gaze", "ids": "exact", "columns": columns}, "add")
    summaries, lost = [], 0
    for source in named_sources(files)[:_MOST_FILES_READ]:
        rows, summary = read_file(*source, settings)
        lost += rows.height - int((rows["x"].is_finite() & rows["y"].is_finite()).sum())
        summaries.append(summary)
    found = combine(summaries, settings).files
    trials = pl.concat(summary.trials for summary in summaries)
    trials = trials.unique([*UNIT, pl.when("is_tracker").then("file")])
    names = trials["participant"].drop_nulls().unique().sort().to_list()
    samples = int(found["sample_rows"].sum())
    which = f"in the first {len(summaries)} files, " * (len(summaries) < len(files))
    units = found["time_unit"].fill_null("unknown").unique(maintain_order=True)
    return [
        "format: " + ", ".join(FORMATS[name] for name in dict.fromkeys(found["format"])),
        f"{which}{count(samples, 'sample')} in {count(trials.height, 'trial')}, "
        f"{percent(lost / samples)} of them lost",
        f"{count(len(names), 'participant')}: {quote_list(names, 8)}",
        f"time unit: {', '.join(units)}",
    ], not found["time_unit"].has_nulls()


def _time_unit(is_known: bool) -> dict[str, Choice]:
    question = 'the unit of time, "s", "ms", "us" or "ns"; durations and rates need it'
    return {} if is_known else {"time_unit": Choice(question, "ms")}


def _for_trackers(files: Sequence[SourceFile], others: Sequence[SourceFile]) -> Proposal:
    understood, has_unit = _survey(files, {})
    if others:
        names = quote_list((file.path.name for file in others), 6)
        understood.append(f"left out, since they are no tracker's samples: {names}")
    settings: dict[str, Any] = {"files": [file.name for file in files], **_time_unit(has_unit)}
    if any("/" in name for name in short_names(files)):
        understood.append(
            "file names repeat across folders; if the path holds the ids, use [[sources]] with "
            'path_pattern, as in "{participant}/{trial}.tsv"'
        )
    return Proposal(settings | {"policies": {"main": _POLICY}}, understood, Match.OWN_FORMAT)


def _for_plain_tables(files: Sequence[SourceFile], header: Sequence[str]) -> Proposal:
    fitting = {name for name, names in _HEADERS.items() if fitting_headers(header, [name, *names])}
    chosen = {
        name: column_setting(header, name, names, required=name != "session")
        for name, names in _HEADERS.items()
    }
    columns = {name: value for name, value in chosen.items() if value not in (None, name)}
    match = Match.NONE
    if fitting >= {"timestamp", "x", "y"}:
        match = Match.USUAL if fitting & {"participant", "trial"} else Match.POSSIBLE
    understood = [f"format: {FORMATS[PLAIN]}", f"columns: {quote_list(header, 30)}"]
    if not any(isinstance(value, Choice) for value in columns.values()):
        understood = _survey(files, columns)[0]
    for name in {"participant", "trial"} - fitting:
        columns[name] = Choice(
            f"the column that holds the {name}, one of {quote_list(header, 30)}. If none does, "
            "delete this line and use [[sources]] with labels or path_pattern"
        )
    settings = {
        "files": [file.name for file in files],
        **_time_unit(unit_in_header(str(chosen["timestamp"])) is not None),
        "loss_values": Choice("the numbers by which your tracker writes loss, if any", [[0, 0]]),
        "columns": columns,
        "policies": {"main": _POLICY},
    }
    return Proposal(settings, understood, match)


def propose(files: Sequence[SourceFile]) -> Proposal | None:
    files = without_sidecars(files)
    trackers = [file for file in files if _is_tracker_file(file)]
    if trackers:
        names = {file.name for file in trackers}
        return _for_trackers(trackers, [file for file in files if file.name not in names])
    try:
        table = open_table(files[0], _EXPECTED)
    except InputError:
        if "\0" in text.head_text(files[0].path, files[0].name, 512):
            return None  # an archive, of which another kind may have more to say
        raise
    if table_format(table) != PLAIN:  # a tracker's table in a workbook or in Parquet
        return _for_trackers(files, [])
    return _for_plain_tables(files, table.header)
