"""The analysis as a function from a frame to frames."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl

from evalplatform.advice import AsArguments
from evalplatform.hazards.analysis.verdicts import Assessment
from evalplatform.hazards.reading.catalogue import Catalogue, read_catalogue
from evalplatform.hazards.settings import HazardsSettings, Kill
from evalplatform.hazards.steps import ASSESSED, STEPS, Given
from evalplatform.inputs.validation import validate
from evalplatform.pipeline.runner import run_for_python

_ARGUMENTS = AsArguments({name: name for name in ("catalogue", "kill", "level")})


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
    given = Given(valid, episodes)
    computed = run_for_python(STEPS, settings, ASSESSED.values(), _ARGUMENTS, given=given)
    return Assessment(**{field: computed.tables[table] for field, table in ASSESSED.items()})
