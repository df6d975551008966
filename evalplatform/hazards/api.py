"""The analysis as a function from a frame to frames."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl

from evalplatform.hazards.analysis.verdicts import Assessment, assess_episodes
from evalplatform.hazards.reading.catalogue import Catalogue, read_catalogue
from evalplatform.hazards.reading.episodes import read_episodes, valid_episodes
from evalplatform.hazards.settings import HazardsSettings, Kill
from evalplatform.hazards.tables import EPISODES
from evalplatform.inputs.sources import SourceFile
from evalplatform.inputs.tables import frame_table
from evalplatform.inputs.validation import validate


def assess(
    catalogue: Path | str | Mapping[str, Any],
    episodes: pl.DataFrame | None = None,
    *,
    kill: Kill = "significant",
    level: float = 0.95,
) -> Assessment:
    """Verdicts from a catalogue and a row per episode.

    Args:
        catalogue: Its file, or its parsed JSON.
        episodes: With the columns of an episodes file. Without it, every mutant is `not_run`.
        kill: "significant", or "any" if one lost pair is to kill a mutant.
        level: Of the intervals.

    Returns:
        The tables of a study, as frames.

    Raises:
        InputError: The catalogue is invalid, or an episode doesn't fit it.

    Example:
        >>> catalogue = {"hazards": [{"id": "drop", "gate": "fail"}], "operators": [],
        ...              "checks": {"done": []}}
        >>> episodes = pl.DataFrame({"task": "a", "seed": [0, 1], "check.done": "pass",
        ...                          "hazard.drop": [True, False]})
        >>> assess(catalogue, episodes).baseline.select("successes", "with_hazard").row(0)
        (2, 1)
    """
    options = {"kind": "hazards", "catalogue": "catalogue", "kill": kill, "level": level}
    settings = validate(HazardsSettings, options, "assess")
    if isinstance(catalogue, Mapping):
        valid = validate(Catalogue, dict(catalogue), "catalogue")
    else:
        valid = read_catalogue(Path(catalogue), str(catalogue))
    rows = EPISODES.frame([])
    if episodes is not None:
        table = frame_table(SourceFile.at("episodes"), episodes.lazy())
        rows = valid_episodes(read_episodes(table, valid, settings), valid, settings)[0]
    return assess_episodes(rows, valid, kill, level)
