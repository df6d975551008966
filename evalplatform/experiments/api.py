"""The steps of a study as functions from frames to frames."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import polars as pl

from evalplatform.advice import AsArguments
from evalplatform.experiments import tables
from evalplatform.experiments.plan_sections import Design, Outcome, Planning, Ratings
from evalplatform.experiments.settings import ExperimentSettings
from evalplatform.experiments.steps import STEPS
from evalplatform.inputs.validation import validate
from evalplatform.pipeline.runner import errors_worded, run_for_python
from evalplatform.pipeline.schema import Table

# The first pattern that fits a setting's key names its argument.
_OF_CONTRASTS = AsArguments(
    {
        **{f"design.{key}": f'design["{key}"]' for key in Design.model_fields},
        **{f"*ratings.{key}": f'outcome["ratings"]["{key}"]' for key in Ratings.model_fields},
        **{f"outcomes*.{key}": f'outcome["{key}"]' for key in Outcome.model_fields},
        **{f"contrasts*.{key}": key for key in ("a", "b", "role", "method", "estimand", "margin")},
        "design": "design",
        "contrasts*.outcome": 'outcome["name"]',
        "outcomes[[]1]": "outcome",
        "contrasts[[]1]": "the contrast",
        "level": "level",
        "seed": "seed",
    }
)
_OF_AGREEMENT = AsArguments(
    {
        "design.unit*": "unit",
        "*ratings.item*": "item",
        "*ratings.rater": "rater",
        "*ratings.raters*": "raters",
        "*.ratings": "the ratings",
        "outcomes*.name": "rating",
        "outcomes*.column": "rating",
        "outcomes*.type": "type",
        "outcomes*.scale*": "scale",
        "outcomes[[]1]": "the ratings",
        "level": "level",
    }
)
_OF_POWER = AsArguments(
    {
        **{f"planning.{key}": key for key in Planning.model_fields},
        "planning": "the plan",
        "level": "level",
    }
)


def _as_document(value: Any) -> Any:
    """Tuples, ranges and arrays as the lists that TOML would give."""
    if isinstance(value, Mapping):
        return {key: _as_document(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple | range):
        return [_as_document(inner) for inner in value]
    return value.tolist() if hasattr(value, "tolist") else value


def _computed(
    table: Table, plan: Mapping[str, Any], spelling: AsArguments, rows: pl.DataFrame | None = None
) -> pl.DataFrame:
    with errors_worded(spelling):
        document = _as_document(plan) | {"kind": "experiments"}
        settings = validate(ExperimentSettings, document, "the plan")
    return run_for_python(STEPS, settings, [table], spelling, given=rows).tables[table]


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

    What could change a verdict is a `StudyWarning`, in the words that a study would print.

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
        >>> table = contrasts(runs, design={"unit": "task", "condition": "build", "paired": True},
        ...                   outcome={"name": "seconds", "type": "continuous", "better": "lower"},
        ...                   a="new", estimand="ratio")
        >>> round(table["estimate"].item(), 6), table["verdict"].item()
        (2.0, 'inconclusive')
    """
    contrast = {
        "outcome": outcome.get("name"),
        "a": a,
        "b": b,
        "role": role,
        "method": method,
        "estimand": estimand,
        "margin": margin,
    }
    plan = {
        "design": design,
        "outcomes": [outcome],
        "contrasts": [contrast],
        "level": level,
        "seed": seed,
    }
    return _computed(tables.CONTRASTS, plan, _OF_CONTRASTS, runs)


def agreement(
    ratings: pl.DataFrame,
    *,
    type: Literal["nominal", "ordinal", "continuous"],
    scale: Sequence[str | float] | None = None,
    rating: str = "rating",
    rater: str = "rater",
    raters: Sequence[str] | None = None,
    item: str | Sequence[str] = "item",
    unit: str | Sequence[str] | None = None,
    level: float = 0.95,
) -> pl.DataFrame:
    """The table `experiment_agreement`, from a row per rating or a column per rater.

    Args:
        ratings: The rows.
        type: "nominal", "ordinal" or "continuous".
        scale: Every category, from lowest to highest.
        rating: The column of ratings.
        rater: That of raters.
        raters: In place of those two, each rater's own column. A null or "NA" in it is a gap.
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
        >>> rows = pl.DataFrame({"item": [1, 2, 3, 4], "p": [1, 3, 1, 2], "q": [2, 3, 1, None]})
        >>> table = agreement(rows, type="nominal", scale=[1, 2, 3], raters=["p", "q"])
        >>> round(table["estimate"][0], 3)
        0.545
    """
    # The default of `rater` gives way to `raters`. Any other value beside it is refused.
    is_replaced = raters is not None and rater == "rater"
    rated = {"rater": None if is_replaced else rater, "raters": raters, "item": item}
    outcome = {"name": rating, "type": type, "scale": scale, "ratings": rated}
    plan = {"design": {"unit": unit or item}, "outcomes": [outcome], "level": level}
    return _computed(tables.AGREEMENT, plan, _OF_AGREEMENT, ratings)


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
    planning = {"effect": effect, "sd": sd, "paired": paired, **others}
    return _computed(tables.PLANNING, {"planning": planning, "level": level}, _OF_POWER)
