"""The analysis as functions from frames to frames."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import polars as pl

from evalplatform.experiments import tables
from evalplatform.experiments.analysis.contrasts import analyse
from evalplatform.experiments.analysis.observations import observe
from evalplatform.experiments.analysis.planning import assumptions, planning_table
from evalplatform.experiments.analysis.reliability import rater_agreement
from evalplatform.experiments.reading.loading import Loaded, load_tables
from evalplatform.experiments.settings import ExperimentSettings
from evalplatform.inputs.sources import SourceFile
from evalplatform.inputs.tables import frame_table
from evalplatform.inputs.validation import validate
from evalplatform.pipeline.schema import Table


def _as_document(value: Any) -> Any:
    """Tuples, ranges and arrays as the lists that TOML would give."""
    if isinstance(value, Mapping):
        return {key: _as_document(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple | range):
        return [_as_document(inner) for inner in value]
    return value.tolist() if hasattr(value, "tolist") else value


def _settings(**document: Any) -> ExperimentSettings:
    return validate(ExperimentSettings, _as_document(document) | {"kind": "experiments"}, "plan")


def _load(rows: pl.DataFrame, settings: ExperimentSettings) -> Loaded:
    """The frame holds the runs, or the ratings if the outcome is rated."""
    table = frame_table(SourceFile.at("the frame"), rows.lazy())
    if settings.outcomes[0].ratings:
        return load_tables([], {1: [table]}, settings)
    return load_tables([table], {}, settings)


def compare(
    runs: pl.DataFrame,
    design: Mapping[str, Any],
    outcome: Mapping[str, Any],
    contrast: Mapping[str, Any],
    **others: Any,
) -> dict[Table, pl.DataFrame]:
    """Every table of `contrasts`, for the oracle and tests."""
    planned = {"outcome": outcome.get("name"), **contrast}
    settings = _settings(design=design, outcomes=[outcome], contrasts=[planned], **others)
    loaded, own = _load(runs, settings), settings.outcomes[0]
    return analyse({own.name: observe(own, loaded.tables)}, loaded.contrasts, settings)


def contrasts(
    runs: pl.DataFrame,
    *,
    design: Mapping[str, Any],
    outcome: Mapping[str, Any],
    a: str,
    b: str = "*",
    role: str = "exploratory",
    method: str = "t",
    level: float = 0.95,
    seed: int = 1,
    estimand: str = "difference",
    margin: float | None = None,
) -> pl.DataFrame:
    """The table `experiment_contrasts` for one outcome, as one family.

    Args:
        runs: A row per run, or a row per rating if the outcome has `ratings`.
        design: The keys of `[design]`.
        outcome: The keys of `[[outcomes]]`.
        a: The condition of interest, or "*" for every other.
        b: The one that it is compared with, likewise.
        role: "confirmatory" adjusts by Holm, "exploratory" by Benjamini and Hochberg.
        method: The interval that decides a difference or a ratio.
        level: Of the intervals.
        seed: Of the draws.
        estimand: "difference", "ratio", "shift", "superiority" or "trimmed".
        margin: Of equivalence, in the estimate's units.

    Returns:
        A row per pair of conditions.

    Raises:
        InputError: The plan is incomplete, or the runs don't fit it.

    Example:
        >>> runs = pl.DataFrame({"task": [1, 2, 3] * 2, "build": ["new"] * 3 + ["old"] * 3,
        ...                      "seconds": [2.0, 30.0, 800.0, 1.0, 10.0, 600.0]})
        >>> found = contrasts(runs, design={"unit": "task", "condition": "build", "paired": True},
        ...                   outcome={"name": "seconds", "type": "continuous", "better": "lower"},
        ...                   a="new", estimand="ratio")
        >>> round(found["estimate"].item(), 6), found["verdict"].item()
        (2.0, 'inconclusive')
    """
    contrast = {
        "a": a,
        "b": b,
        "role": role,
        "method": method,
        "estimand": estimand,
        "margin": margin,
    }
    return compare(runs, design, outcome, contrast, level=level, seed=seed)[tables.CONTRASTS]


def agreement(
    ratings: pl.DataFrame,
    *,
    type: Literal["nominal", "ordinal", "continuous"],
    scale: Sequence[str | float] | None = None,
    rating: str = "rating",
    rater: str = "rater",
    item: str | Sequence[str] = "item",
    unit: str | Sequence[str] | None = None,
    level: float = 0.95,
) -> pl.DataFrame:
    """The table `experiment_agreement`, from a row per rating.

    Args:
        ratings: The rows.
        type: "nominal", "ordinal" or "continuous".
        scale: Every category, from lowest to highest.
        rating: The column of ratings.
        rater: That of raters.
        item: That of what was rated, or several.
        unit: That of the items' groups, if they come in groups, such as a scenario's outputs.
        level: Of the intervals.

    Returns:
        A row per coefficient.

    Raises:
        InputError: A column is missing, or a rating is off the scale or repeated.

    Example:
        >>> rows = pl.DataFrame({"item": [1, 1, 2, 2, 3, 3], "rater": ["p", "q"] * 3,
        ...                      "rating": [1, 2, 3, 3, 1, 1]})
        >>> round(agreement(rows, type="nominal", scale=[1, 2, 3])["estimate"][0], 3)
        0.545
    """
    rated = {"rater": rater, "item": item}
    outcome = {"name": rating, "type": type, "scale": scale, "ratings": rated}
    settings = _settings(design={"unit": unit or item}, outcomes=[outcome], level=level)
    rows = _load(ratings, settings).tables[tables.RATINGS]
    return rater_agreement(rows, settings.outcomes, level)[tables.AGREEMENT]


def power(
    *, effect: float, sd: float, paired: bool, level: float = 0.95, **others: Any
) -> pl.DataFrame:
    """The table `experiment_planning`.

    Args:
        effect: The difference to detect.
        sd: Between units; of their differences, if paired.
        paired: Whether the same units run under both conditions.
        level: One less the test's size.
        others: Further keys of `[planning]`.

    Returns:
        A row for each number of units and of repetitions, and each factor of the SD.

    Raises:
        InputError: A key is unknown, or out of its range.

    Example:
        >>> power(effect=0.5, sd=1, paired=True, units=20, sd_factors=1)["units_needed"].item()
        34
    """
    settings = _settings(
        planning={"effect": effect, "sd": sd, "paired": paired, **others}, level=level
    )
    assert settings.planning
    return planning_table(assumptions(settings), settings.planning, settings)
