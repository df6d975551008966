"""EyeLink ASC: sample lines among messages and events, in blocks from START to END."""

import re

import numpy as np
import polars as pl

from evalplatform.errors import InputError, quote
from evalplatform.gaze.reading.recording import SHOWING, Eye, Recording
from evalplatform.gaze.settings import GazeSettings
from evalplatform.gaze.tables import UNIT
from evalplatform.inputs import text
from evalplatform.inputs.numbers import ROW
from evalplatform.inputs.rows import FILE, Field, read_rows, refuse_rows
from evalplatform.inputs.sources import SourceFile
from evalplatform.inputs.tables import FrameCells, TableFile

FORMAT = "eyelink"
WHOLE_MILLISECONDS = (
    "samples at 2,000 Hz have times in whole milliseconds, so each time occurs twice though the "
    "samples differ; edf2asc -ftime writes the half milliseconds"
)
_SIGNATURE = re.compile(
    r"^(\*\* (CONVERTED FROM|TYPE: EDF_FILE|VERSION: EYELINK)|MSG[ \t]+[\d.]+[ \t]+\S"
    r"|START[ \t]+[\d.]+[ \t]+(LEFT|RIGHT)|SAMPLES[ \t]+(GAZE|HREF|PUPIL)\b)",
    re.M,
)
_LOST_FROM = 1e8
_FIELDS = ("time", "x1", "y1", "pupil1", "x2", "y2", "rest")
_POSITIONS = ("x1", "y1", "x2", "y2")
_LINE = pl.col("line")
_BOTH = pl.col("left") & pl.col("right")


def is_eyelink(head: str) -> bool:
    return _SIGNATURE.search(head) is not None


def _lines(file: SourceFile) -> tuple[pl.DataFrame, bool]:
    """The numbered lines, and whether the last one is finished."""
    raw = text.read_bytes(file.path, file.name)
    found = "utf-8" if raw.isascii() and b"\0" not in raw[:400] else text.detect_encoding(raw)
    # Latin-1 has a character for every byte, so no message can stop the samples being read.
    encoding = file.source.encoding or found.replace("cp1252", "latin-1")
    content = text.decode(raw, file.name, encoding)
    del raw
    if "\r" in content:
        content = content.replace("\r\n", "\n").replace("\r", "\n")
    lines = pl.Series("line", [content]).str.split("\n").explode()
    finished = content.endswith("\n")
    return lines.head(len(lines) - finished).to_frame().with_row_index(ROW, offset=1), finished


def _states(others: pl.DataFrame, file: SourceFile, message: str | None) -> pl.DataFrame:
    """The block, eyes and trial that hold from each line that is no sample up to the next."""
    words = r"\s+".join(map(pl.escape_regex, (message or "TRIALID").split()))
    # The marker may follow a time offset and one prefix word.
    marker = rf"^MSG\s+\S+\s+(?:-?\d+\s+)?(?:\S+\s+)??({words}(?:[\s:=].*)?)$"
    marked = _LINE.str.extract(marker)
    label = marked.str.replace(rf"^{words}[\s:=]*", "").str.strip_chars()
    starts, ends = _LINE.str.contains(r"^START\s"), _LINE.str.contains(r"^END\s")
    declares = starts | _LINE.str.contains(r"^SAMPLES\s")
    states = others.select(
        ROW,
        trial=pl.when(label == "").then(marked.str.strip_chars()).otherwise(label).forward_fill(),
        showing=marked.is_not_null().cum_sum(),
        block=starts.cum_sum(),
        is_open=pl.when(starts | ends).then(starts).forward_fill().fill_null(False),
        left=pl.when(declares).then(_LINE.str.contains(r"\sLEFT\b")).forward_fill(),
        right=pl.when(declares).then(_LINE.str.contains(r"\sRIGHT\b")).forward_fill(),
    )
    if states["trial"].count():
        return states
    if message is not None:
        cause = f"no message starts with {quote(message)}"
        raise InputError(file.name, cause, "Correct trial_message in study.toml, or remove it.")
    return states.with_columns(trial=pl.col("block").cast(pl.String), showing="block")


def _numbers(samples: pl.DataFrame) -> pl.DataFrame:
    """The lines' time and positions, and whether each line is `readable`."""
    line = _LINE
    if not samples["line"].str.contains("\t", literal=True).all():
        line = line.str.replace_all(r"\s+", "\t")
    if samples["line"].str.contains(",", literal=True).any():
        line = line.str.replace_all(",", ".", literal=True)  # converted in a comma locale
    fields = line.str.splitn("\t", len(_FIELDS)).struct.rename_fields(_FIELDS).struct.unnest()
    names = ("time", *_POSITIONS)
    cells = samples.lazy().with_columns(fields).with_columns(pl.col(*names).str.strip_chars())
    value = {name: pl.col(name).cast(pl.Float64, strict=False) for name in names}
    fine = {name: value[name].is_not_null() | pl.col(name).eq_missing(".") for name in names}
    # The pupil size follows a position, so a line that has it was not cut within the position.
    first = fine["time"] & fine["x1"] & fine["y1"] & pl.col("pupil1").is_not_null()
    second = fine["x2"] & fine["y2"] & pl.col("rest").is_not_null()
    readable = first & (second | ~_BOTH.fill_null(False))
    return cells.with_columns(**value, readable=readable).drop("pupil1", "rest").collect()


def _refuse_cut(lines: pl.DataFrame, is_open: bool, file: SourceFile) -> None:
    """For a last line without a line end: only a sample as wide as the one before is whole."""
    tail = lines["line"].tail(200).to_list()
    widths = [len(line.split()) for line in tail if line[:1].isdigit()]
    ends_in_sample = tail[-1][:1].isdigit()
    if (len(widths) > 1 and widths[-1] < widths[-2]) if ends_in_sample else is_open:
        raise InputError(
            f"{file.name}, line {lines.height}",
            "the last line is truncated: it stops short and has no line end",
            "Convert or copy the whole file again, or delete that line.",
        )


def _notes(others: pl.DataFrame, states: pl.DataFrame, samples: pl.DataFrame) -> list[str]:
    notes = []
    if states["showing"].equals(states["block"]):
        notes.append("there is no TRIALID message, so each START block is a trial")
    elif samples["trial"].has_nulls():
        notes.append("samples before the first trial message have no trial")
    if states["showing"][-1] > samples.filter(pl.col("showing") > 0)["showing"].n_unique():
        notes.append("some trials have no sample at all, and so are not counted as trials")
    if states["is_open"][-1]:
        notes.append("the last block has no END line, so the recording may have been cut short")
    if others["line"].str.contains(r"^SAMPLES\s+(HREF|PUPIL)").any():
        notes.append("positions are HREF or raw pupil coordinates, not gaze on the screen")
    return notes


def _eye(side: str) -> Eye:
    x, y = (pl.col(f"({axis}1)") for axis in "xy")
    if side == "right":
        x, y = (pl.when("(left)").then(f"({axis}2)").otherwise(f"({axis}1)") for axis in "xy")
    lost = (x.abs() >= _LOST_FROM) | (y.abs() >= _LOST_FROM)
    return Eye(side, x, y, lost, pl.col(f"({side})"))


def read_eyelink(file: SourceFile, settings: GazeSettings) -> Recording:
    lines, finished = _lines(file)
    is_sample = lines["line"].str.contains(r"^[0-9]")
    # An empty line 0 gives a state to samples that precede every other line.
    others = pl.concat([lines.clear(1).fill_null(0).fill_null(""), lines.filter(~is_sample)])
    states = _states(others, file, settings.trial_message)
    if not finished:
        _refuse_cut(lines, states["is_open"][-1], file)
    state_of_sample = np.cumsum(~is_sample.to_numpy())[is_sample.to_numpy()]
    samples = _numbers(lines.filter(is_sample).hstack(states.drop(ROW)[state_of_sample]))
    # Between blocks, a line that starts with a digit can be the rest of a message.
    samples = samples.filter(pl.col("readable") | pl.col("is_open"))
    if samples.is_empty():
        fix = "Convert the EDF file again with samples, not only events, or leave it out."
        raise InputError(file.name, "this EyeLink file has no sample lines", fix)
    placed = samples.with_columns(pl.lit(file.name).alias(FILE))
    fix = "Convert the EDF file again, with both events and samples."
    cause = "the sample {line} is truncated, or its time or position is not a number"
    refuse_rows(placed, ~pl.col("readable"), cause, fix)
    cause = "no START or SAMPLES line above this sample says which eyes it holds"
    refuse_rows(placed, ~(pl.col("left") | pl.col("right")).fill_null(False), cause, fix)

    # Through the table reader, so that labels and kept columns work as for any other source.
    cells = samples.lazy().select(ROW, **{"0": "trial", "1": "time"})
    table = TableFile(file, ["trial", "timestamp"], FrameCells(cells, file.name))
    fields = [*(Field(name, required=False) for name in UNIT), Field("timestamp", number=True)]
    rows = read_rows(table, fields, settings, allow_infinite=True).hstack(
        samples.select(
            pl.col("showing").alias(SHOWING),
            *(pl.col(name).alias(f"({name})") for name in (*_POSITIONS, "left", "right")),
        )
    )
    notes = _notes(others, states, samples)
    is_fast = others["line"].str.contains(r"^SAMPLES\s.*RATE\s+2000").any()
    if is_fast and (samples["time"] == samples["time"].floor()).all():
        notes.append(WHOLE_MILLISECONDS)
    eyes = [_eye(side) for side in ("left", "right") if samples[side].any()]
    return Recording(FORMAT, rows, eyes, "ms", lines.height - rows.height, notes)
