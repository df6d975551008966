"""The analysis as a function from a frame to frames."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl

from evalplatform.advice import AsArguments
from evalplatform.hazards.analysis.assessment import Assessment
from evalplatform.hazards.reading.catalogue import Catalogue, WrittenCatalogue, read_catalogue
from evalplatform.hazards.reading.loading import Given
from evalplatform.hazards.settings import HazardsSettings, Kill
from evalplatform.hazards.steps import ASSESSED, STEPS
from evalplatform.inputs.validation import validate
from evalplatform.pipeline.runner import run_for_python

_ARGUMENTS = AsArguments(
    {name: name for name in ("catalogue", "kill", "level", "baseline", "check_starts")}
    | {"limits*": "limits", "files": "episodes"}
)


def _valid_catalogue(catalogue: Path | str | Mapping[str, Any]) -> Catalogue:
    if isinstance(catalogue, Mapping):
        return validate(WrittenCatalogue, dict(catalogue), "catalogue")
    return read_catalogue(Path(catalogue), str(catalogue))


def assess(
    catalogue: Path | str | Mapping[str, Any] | None = None,
    episodes: pl.DataFrame | None = None,
    *,
    kill: Kill = "significant",
    level: float = 0.95,
    baseline: str | None = None,
    limits: Mapping[str, Mapping[str, Any]] | None = None,
    check_starts: bool = True,
) -> Assessment:
    """Success rates, comparisons of policies and verdicts on mutants, from a row per episode.

    Args:
        catalogue: Its file, or its parsed JSON. Unfaulted episodes need none.
        episodes: With the columns of an episodes file. Without it, every mutant is `not_run`.
        kill: "significant", or "any" if one lost pair is to kill a mutant.
        level: Of the intervals.
        baseline: The policy to compare the others with.
        limits: As a study's `[limits]`: for each hazard, its `measure` and a `max` or a `min`.
        check_starts: False pairs episodes by task and seed, even if their `start_id` differs.

    Returns:
        The tables of a study, as frames.

    Raises:
        InputError: The catalogue is invalid, or an episode doesn't fit it.

    Example:
        >>> episodes = pl.DataFrame({"task": "a", "seed": [0, 1], "success": True,
        ...                          "collisions": [3, 0]})
        >>> limits = {"contact": {"measure": "collisions", "max": 0}}
        >>> assess(episodes=episodes, limits=limits).success["outcome", "rate"].rows()
        [('success', 1.0), ('clean', 0.5)]
    """
    options = {
        "kind": "hazards",
        "catalogue": None if catalogue is None else "catalogue",
        "kill": kill,
        "level": level,
        "baseline": baseline,
        "limits": {hazard: dict(limit) for hazard, limit in (limits or {}).items()},
        "check_starts": check_starts,
    }
    settings = validate(HazardsSettings, options, "assess")
    given = Given(None if catalogue is None else _valid_catalogue(catalogue), episodes)
    computed = run_for_python(STEPS, settings, ASSESSED.values(), _ARGUMENTS, given=given)
    return Assessment(**{field: computed.tables[table] for field, table in ASSESSED.items()})
