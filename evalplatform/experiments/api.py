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
) -> pl.DataFrame:
    """The table `experiment_contrasts` for one outcome, as one family.

    `design` and `outcome` take the keys of `[design]` and `[[outcomes]]`. `runs` has a row per
    run, or a row per rating if the outcome has `ratings`.
    """
    contrast = {"a": a, "b": b, "role": role, "method": method}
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

    Name the `unit` if items come in groups, such as several outputs for one scenario.
    """
    rated = {"rater": rater, "item": item}
    outcome = {"name": rating, "type": type, "scale": scale, "ratings": rated}
    settings = _settings(design={"unit": unit or item}, outcomes=[outcome], level=level)
    rows = _load(ratings, settings).tables[tables.RATINGS]
    return rater_agreement(rows, settings.outcomes, level)[tables.AGREEMENT]


def power(
    *, effect: float, sd: float, paired: bool, level: float = 0.95, **others: Any
) -> pl.DataFrame:
    """The table `experiment_planning`. `others` are further keys of `[planning]`."""
    settings = _settings(
        planning={"effect": effect, "sd": sd, "paired": paired, **others}, level=level
    )
    assert settings.planning
    return planning_table(assumptions(settings), settings.planning, settings)
