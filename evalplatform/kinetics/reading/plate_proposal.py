"""What `evalplatform add` makes of a plate reader's export, with or without its plate map."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from evalplatform.errors import InputError, quote_list
from evalplatform.inputs.rows import concat_rows
from evalplatform.inputs.sources import SourceFile
from evalplatform.kinetics.analysis.solver.batch import Floats
from evalplatform.kinetics.analysis.unknown_dead_time import ORDINARY_DEAD_TIME_S
from evalplatform.kinetics.plate_settings import Progress
from evalplatform.kinetics.reading import choices
from evalplatform.kinetics.reading.cell_grids import read_grids
from evalplatform.kinetics.reading.dose_proposal import dose_settings
from evalplatform.kinetics.reading.map_headers import ENZYME, STANDARD
from evalplatform.kinetics.reading.plate_export import Export, blocks_in, describe, read_export
from evalplatform.kinetics.reading.plate_map import (
    TEMPLATE_HEADER,
    PlateMap,
    map_of_headers,
    open_map,
    plate_grids,
    read_map,
)
from evalplatform.kinetics.reading.plate_questions import open_questions
from evalplatform.kinetics.reading.plates import IS_STANDARD
from evalplatform.kinetics.reading.progress import mapped_wells
from evalplatform.kinetics.reading.units import header_unit
from evalplatform.kinetics.settings import KineticsSettings
from evalplatform.pipeline.proposal import Choice, Match, Proposal
from evalplatform.reports.wording import count, listing

TEMPLATE = "plate-map.csv"
_LEAST_WELLS = 4
_MOST_FILES_SEARCHED = 3
_OF_SUBSTRATE = KineticsSettings(kind="kinetics")
_OF_DOSES = KineticsSettings(kind="kinetics", model="dose-response")


def _has_own_map(file: SourceFile) -> bool:
    grids = (each for grid in read_grids(file) for each in plate_grids(grid))
    return any(heading and heading.startswith(("substrate", "inhibitor")) for heading, _ in grids)


def _first_block(file: SourceFile) -> Export:
    """The unit of time doesn't matter here, so it isn't asked for."""
    block = blocks_in(file)[0]
    return read_export(file, Progress(block="1", time_unit="s" if block.unit_was_assumed else None))


def _falls(signals: Floats) -> bool:
    """Whether the wells that change most go down, as most of the plate does."""
    known = (row[np.isfinite(row)] for row in signals)
    changes = np.array([row[len(row) // 2] - row[0] for row in known if len(row) > 1])
    return bool(changes.sum() < 0 and (changes < 0).mean() > 0.5)


def _own_map(export: Export) -> PlateMap:
    """The headers are doses if the least level reacts the most, and the greatest under half."""
    plate_map = map_of_headers(export.file, export.wells, _OF_SUBSTRATE)
    order = plate_map.rows["substrate"].arg_sort().to_numpy()
    changes = np.array([np.fmax.reduce(row) - np.fmin.reduce(row) for row in export.signals[order]])
    only_fall = changes[-1] < changes[0] / 2 and changes.max() < 1.2 * changes[0]
    return map_of_headers(export.file, export.wells, _OF_DOSES) if only_fall else plate_map


def _plate_map(exports: Sequence[Export], others: Sequence[SourceFile]) -> PlateMap | None:
    if len(others) > 1:
        cause = "they hold no progress curves, and a study has one plate map"
        raise InputError(quote_list([file.name for file in others]), cause, "Leave the others out.")
    if exports[0].names_concentrations and not others:
        return _own_map(exports[0])
    for file in others or list(filter(_has_own_map, [exports[0].file])):
        if (table := open_map(file)) is None:
            cause = "it is neither progress curves nor a plate map"
            raise InputError(file.name, cause, "Leave it out, or give it a column named well.")
        # Under this model a map may lack the substrate; any other map is read as ever.
        return read_map(table, _OF_DOSES)
    return None


def _from_map(plate_map: PlateMap) -> tuple[dict[str, Any], list[str]]:
    rows = plate_map.rows.filter(~pl.col("is_blank"), ~IS_STANDARD)
    series = rows["series"].drop_nulls().unique(maintain_order=True).to_list()
    settings = choices.for_series(series, rows["replicate"].count() > 0)
    if rows["inhibitor"].fill_null(0).n_unique() > 1:
        varies_substrate = rows.filter(pl.col("substrate") > 0)["substrate"].n_unique() > 1
        if varies_substrate:
            settings["model"] = choices.inhibition_model("inhibitor")
        else:
            settings |= dose_settings([], series)
    if rows[ENZYME].count() == rows.height:
        del settings["enzyme"]
    if rows["substrate"].count() and header_unit(plate_map.headers["substrate"]) is None:
        settings["units"] = {"substrate": Choice("the substrate's unit, which the map lacks", "µM")}
    wells = [count(rows.height, "well"), count(int(plate_map.rows["is_blank"].sum()), "blank")]
    if standards := plate_map.rows[STANDARD].count():
        wells.append(count(standards, "standard"))
    return settings, [f"plate map: {listing(wells)}", choices.series_line(series)]


def _required_choices(exports: Sequence[Export], plate_map: PlateMap) -> dict[str, Choice]:
    """By key: what a run would stop and ask."""
    maps = [_own_map(export) if export.names_concentrations else plate_map for export in exports]
    wells = concat_rows([mapped_wells(*pair)[0] for pair in zip(exports, maps, strict=True)])
    return {
        question.key: Choice(f"{question.cause}: {question.answers}")
        for question in open_questions(wells, maps, _OF_SUBSTRATE)
    }


def propose_plates(files: Sequence[SourceFile]) -> Proposal | None:
    def holds_curves(file: SourceFile) -> bool:
        return any(len(block.cells) >= _LEAST_WELLS for block in blocks_in(file, head_only=True))

    if not any(map(holds_curves, files[:_MOST_FILES_SEARCHED])):
        return None
    exports = list(filter(holds_curves, files))
    blocks = blocks_in(exports[0])
    block = blocks[0]
    readings = count(len(block.times_s), "reading")
    curves = count(sum(map(any, block.cells.values())), "progress curve")
    understood = [f"format: {curves} of {readings}"]
    settings: dict[str, Any] = {"files": [file.name for file in exports]}
    progress: dict[str, Any] = {}
    templates = {}
    if len(blocks) > 1:
        progress["block"] = Choice(
            f"the number of the block of readings to use: {describe(blocks)}"
        )
    if block.unit_was_assumed:
        progress["time_unit"] = Choice(
            'the unit of the times: "s", "min" or "h". For times such as 1:30, "s" means minutes '
            'and seconds, and "h" hours and minutes'
        )
    plates = [_first_block(file) for file in exports]
    if _falls(plates[0].signals):
        settings["sign"] = -1
        understood.append("the signal falls, so sign = -1")
    plate_map = _plate_map(plates, [file for file in files if file not in exports])
    if plate_map is None:
        progress["map"] = TEMPLATE
        wells = dict.fromkeys(well for plate in plates for well in plate.wells)
        templates[TEMPLATE] = "\n".join([TEMPLATE_HEADER, *(f"{well},,,," for well in wells), ""])
        understood.append(f"no plate map: fill in {TEMPLATE}, beside study.toml, before you run it")
        settings["units"] = {"substrate": Choice("the unit of the map's substrate levels", "µM")}
    else:
        if not block.names_concentrations:
            progress["map"] = plate_map.table.file.name
        more, lines = _from_map(plate_map)
        settings |= more
        understood += lines
        for key, choice in _required_choices(plates, plate_map).items():
            table, _, name = key.rpartition(".")
            (progress if table else settings)[name] = choice
    progress["window"] = Choice(
        "seconds from which and to which slopes are taken; else automatic", [0, 120]
    )
    if any(plate.times_s[0] == 0 for plate in plates):
        progress["dead_time_s"] = Choice(
            "seconds from the start of the reaction to the first reading, which is at time 0",
            ORDINARY_DEAD_TIME_S,
        )
    if plate_map is None or not plate_map.rows[STANDARD].count():
        progress |= {
            "extinction": Choice("per M and cm, with path_cm, for rates in concentration", 6220),
            "path_cm": Choice("the light path through a well", 0.55),
        }
    return Proposal(settings | {"progress": progress}, understood, Match.OWN_FORMAT, templates)
