"""The columns of each tracker's table, and how it writes loss. Names are without their units."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl

from evalplatform.inputs.headers import fold, without_unit

Names = Sequence[str]
"""One column under its several names, the preferred one first."""


@dataclass(frozen=True)
class EyeColumns:
    x: Names
    y: Names
    validity: Names = ()


def _code(validity: pl.Expr) -> pl.Expr:
    return validity.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)


def _zero_or_false(validity: pl.Expr) -> pl.Expr:
    return (_code(validity) == 0) | (validity.str.to_lowercase() == "false")


def _tobii_invalid(validity: pl.Expr) -> pl.Expr:
    return (_code(validity) > 1) | (validity.str.to_lowercase() == "invalid")


@dataclass(frozen=True)
class Layout:
    format: str
    signatures: Sequence[Sequence[str]]
    """A table is of this layout if it has all the columns of any one signature."""
    timestamp: Names
    time_unit: str | None
    """Where the header doesn't give one."""
    eyes: Mapping[str | None, EyeColumns]
    """Under None, the combined position: used only where no eye has columns of its own."""
    participant: Names = ()
    session: Names = ()
    trial: Names = ()
    confidence: Names = ()
    is_invalid: Callable[[pl.Expr], pl.Expr] = _zero_or_false
    loss_positions: Sequence[float] = ()
    """A sample is lost if x and y both have one of these values."""
    sample_marks: Mapping[str, str] = field(default_factory=dict)
    """Columns that tell samples from other rows, and the value that samples have."""
    has_event_rows: bool = False
    """Rows without any validity or position are events."""


def _sides(
    x: Names, y: Names, validity: Names, left: str, right: str
) -> dict[str | None, EyeColumns]:
    """Columns for both eyes, from names in which `{}` stands for the side."""
    return {
        side: EyeColumns(*([name.format(word) for name in names] for names in (x, y, validity)))
        for side, word in (("left", left), ("right", right))
    }


LAYOUTS = (
    Layout(
        "tobii-pro-lab",
        [
            (clock, position)
            for clock in ("Recording timestamp", "Eyetracker timestamp", "Computer timestamp")
            for position in ("Gaze point X", "Gaze point left X", "Gaze point right X")
        ],
        ("Recording timestamp", "Eyetracker timestamp", "Computer timestamp"),
        None,  # milliseconds or microseconds, as chosen on export
        _sides(["Gaze point {} X"], ["Gaze point {} Y"], ["Validity {}"], "left", "right")
        | {None: EyeColumns(["Gaze point X"], ["Gaze point Y"])},
        participant=["Participant name"],
        session=["Recording name"],
        trial=["Presented Stimulus name"],
        is_invalid=_tobii_invalid,
        sample_marks={"Sensor": "eye tracker"},
        has_event_rows=True,
    ),
    Layout(
        "tobii-studio",
        [
            *((f"GazePointX{side}", f"Validity{side}") for side in ("Left", "Right")),
            *(("RecordingTimestamp", f"GazePoint{side}X") for side in ("Left", "Right", "")),
        ],
        ("Timestamp", "RecordingTimestamp"),
        "ms",
        _sides(
            ["GazePointX{}", "GazePoint{}X"],
            ["GazePointY{}", "GazePoint{}Y"],
            ["Validity{}"],
            "Left",
            "Right",
        )
        | {None: EyeColumns(["GazePointX"], ["GazePointY"])},
        participant=["ParticipantName"],
        session=["RecordingName"],
        trial=["StimuliName", "MediaName"],
        is_invalid=_tobii_invalid,
        loss_positions=(0, -1),
        has_event_rows=True,
    ),
    Layout(
        "tobii-sdk",
        [("LGazePos2dx", "LValidity"), ("RGazePos2dx", "RValidity")],
        ["Time"],
        "us",
        _sides(["{}GazePos2dx"], ["{}GazePos2dy"], ["{}Validity"], "L", "R"),
        is_invalid=_tobii_invalid,
        loss_positions=(0, -1),
    ),
    Layout(
        "tobii-eprime",
        [("TETTime", "XGazePosLeftEye"), ("TETTime", "XGazePosRightEye")],
        ["TETTime"],
        "ms",
        _sides(["XGazePos{}Eye"], ["YGazePos{}Eye"], ["Validity{}Eye"], "Left", "Right"),
        participant=["Subject"],
        session=["Session"],
        trial=["TrialId"],
        is_invalid=_tobii_invalid,
        loss_positions=(0, -1),
    ),
    Layout(
        "gazepoint",
        [("BPOGX", "BPOGV")],
        ["TIME"],
        "s",
        {None: EyeColumns(["BPOGX"], ["BPOGY"], ["BPOGV"])},
        trial=["MEDIA_ID"],
    ),
    Layout(
        "pupil-core",
        [("norm_pos_x", "gaze_timestamp"), ("norm_pos_x", "base_data")],
        ("gaze_timestamp", "world_timestamp", "timestamp"),
        "s",
        {None: EyeColumns(["norm_pos_x"], ["norm_pos_y"], ["confidence"])},
        confidence=["confidence"],
    ),
    Layout(
        "pupil-cloud",
        [("section id", "gaze x")],
        ["timestamp"],
        "ns",
        {None: EyeColumns(["gaze x"], ["gaze y"], ["worn"])},
        session=["recording id"],
        trial=["section id"],
    ),
    Layout(
        "smi",
        [
            *(("Time", f"{side} POR X") for side in "LRB"),
            *(
                ("RecordingTime", f"Point of Regard {side} X")
                for side in ("Left", "Right", "Binocular")
            ),
        ],
        ("Time", "RecordingTime"),
        "us",
        {
            side: EyeColumns(*([f"{word[0]} POR {a}", f"Point of Regard {word} {a}"] for a in "XY"))
            for side, word in (("left", "Left"), ("right", "Right"), (None, "Binocular"))
        },
        participant=["Participant"],
        trial=["Trial"],
        loss_positions=(0,),
        sample_marks={"Type": "smp", "Category Group": "eye"},
    ),
)


def find_header(header: Sequence[str], names: Names) -> str | None:
    """The column of the first name that has one. Of several units, screen pixels are taken."""
    for name in map(fold, names):
        if fits := [
            column for column in header if name in (fold(column), fold(without_unit(column)))
        ]:
            return min(fits, key=lambda c: (fold(c) != name, "mcs" in fold(c), "px" not in fold(c)))
    return None


def layout_of(header: Sequence[str]) -> Layout | None:
    present = {fold(without_unit(column)) for column in header}
    for layout in LAYOUTS:
        if any(present.issuperset(map(fold, signature)) for signature in layout.signatures):
            return layout
    return None
