"""What trackers write beside their samples: read along with them, or skipped with a note."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from evalplatform.errors import InputError
from evalplatform.gaze.reading import bids, eyelink, pupil_labs, pygaze
from evalplatform.inputs.sources import SourceFile
from evalplatform.reports.wording import listing

_OF_PUPIL_LABS = re.compile(
    r"(fixations|saccades|blinks|events|annotations|imu|labels|sections|template|info|time"
    r"|world_timestamps|3d_eye_states|eye_states|pupil_positions|scene_camera|aoi_\w+|surf\w+"
    r"|(export|enrichment)_info|blink_detection_report|fixation_report|pupil_gaze_positions_info"
    r"|(gaze_positions|fixations)_on_surface_.*|marker_\w+|head_pose\w*|face_\w+|fixations_on_\w+"
    r"|gaze_on_\w+)\.(csv|json|txt)"
)
_OF_EVENTS = re.compile(
    r"\bCURRENT_(FIX|SAC)_\w+|^Table Header for (Fixations|Saccades)|\bFPOGX\b.*\bFix Count\b"
    r"|\b(Total_duration_of|Number_of)_(whole_)?fixations\b|^AOI Summary|^Media ID,Media Name",
    re.MULTILINE,
)
_OF_BIDS = re.compile(r"(^|_)sub-[^_]+_.*|task-[^_]+_.*")


@dataclass(frozen=True)
class Sorted:
    recordings: list[SourceFile]
    skipped: list[SourceFile]

    @property
    def notes(self) -> list[str]:
        names = listing([file.name for file in self.skipped], 6)
        cause = "a tracker writes them beside its export, and they hold no gaze samples"
        return [f"Skipped {names}: {cause}."] if self.skipped else []


def companions(path: Path) -> list[Path]:
    """The files that are read along with a recording."""
    partner = eyelink.events_file(path)
    found = [*bids.sidecars(path), *bids.event_files(path), *pupil_labs.event_files(path)]
    return [*found, partner] if partner else found


def watched_along(path: Path) -> list[Path]:
    """Those, and the file whose presence decides which of them apply."""
    return [*companions(path), *bids.dataset_description(path)]


def _is_gazepoints_fixations(file: SourceFile) -> bool:
    if not file.path.name.lower().endswith("fixations.csv") or "POGX" not in file.head_text(2048):
        return False
    samples = file.path.with_name(file.path.name[: -len("fixations.csv")] + "all_gaze.csv")
    if not samples.is_file():
        fix = f"Export {samples.name} too, or leave this file out."
        raise InputError(file.name, "it holds Gazepoint's fixations, not its samples", fix)
    return True


def _is_side_file(file: SourceFile, exports: set[Path], datasets: set[Path]) -> bool:
    path = file.path
    if bids.is_physio(path):
        described = bids.description(file)
        return bool(described) and not bids.is_eye_tracking(described)
    if datasets and (_OF_BIDS.fullmatch(path.name) or not datasets.isdisjoint(path.parents)):
        return True
    if _OF_PUPIL_LABS.fullmatch(path.name) and path.parent in exports:
        return True
    if path.name.startswith("defaultlog") and pygaze.has_no_table(file.head_text()):
        return True
    if path.suffix.lower() == ".edf":
        return path.with_suffix(".asc").is_file()
    return _is_gazepoints_fixations(file) or _OF_EVENTS.search(file.head_text(4096)) is not None


def sort_files(files: Sequence[SourceFile]) -> Sorted:
    """A file that a source gives a format is a recording, whatever it looks like."""
    along = {path for file in files for path in companions(file.path)}
    folders = {file.path.parent for file in files if pupil_labs.is_export(file.path)}
    exports = {near for each in folders for near in (each, each.parent, each / "surfaces")}
    physio = {file.path.parent for file in files if bids.is_physio(file.path)}
    datasets = physio and {
        folder
        for each in physio
        for folder in (each, *each.parents[:3])
        if (folder / "dataset_description.json").is_file() or folder.name.startswith("sub-")
    }
    found = Sorted([], [])
    for file in (file for file in files if file.path not in along):
        is_side = file.source.format == "auto" and _is_side_file(file, exports, datasets)
        (found.skipped if is_side else found.recordings).append(file)
    return found
