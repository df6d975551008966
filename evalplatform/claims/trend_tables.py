"""The tables of a study with `[trend]`, whatever its kind."""

from evalplatform.pipeline.schema import UNIT_SCALE, Column, Table, Tolerance

# A rate may be zero, and a time a nanosecond. So each number is scaled by another of its row.
_BY_HIGH = Tolerance("trend", 1e-9, scale_column="high")
_BY_BEFORE = Tolerance("trend", 1e-9, scale_column="before")
_BY_AFTER = Tolerance("trend", 1e-9, scale_column="after")
_SERIES = (
    Column("measure", "VARCHAR", "The measure, lm-eval's figure, or the outcome."),
    Column("part", "VARCHAR", "The group or the benchmark; else null."),
    Column(
        "quantity", "VARCHAR", "`failure_rate`, `score`, a `share`, or a `value` in its own unit."
    ),
)

TREND_POINTS = Table(
    "trend_points",
    "Each run of each series, for the studies that have `[trend]`.",
    (
        *_SERIES,
        Column("run", "VARCHAR", "Its name in the column `trend.by`."),
        Column("position", "BIGINT", "Its place among the study's runs, from 1."),
        Column(
            "value", "DOUBLE", "On the tasks that it has; of times, the geometric mean.", _BY_HIGH
        ),
        Column("low", "DOUBLE", "The lower end of its own interval, if it has one.", _BY_HIGH),
        Column("high", "DOUBLE", "The upper end.", _BY_HIGH),
        Column("size", "BIGINT", "Its tasks, documents or timed runs, where that is known."),
        Column(
            "paired_value", "DOUBLE", "`value`, allowing for the tasks that it lacks.", _BY_HIGH
        ),
        Column("fitted", "DOUBLE", "The level at this run, by `trend_changes`.", _BY_HIGH),
        Column(
            "is_odd", "BOOLEAN", "It stands apart from the runs on both sides, and is in no level."
        ),
    ),
    key=("measure", "part", "run"),
    shared=True,
)
TREND_CHANGES = Table(
    "trend_changes",
    "Each lasting change that a series is shown to have.",
    (
        *_SERIES,
        Column("shape", "VARCHAR", "`step`, or `drift` if it came over several runs."),
        Column("first_run", "VARCHAR", "The first run after the step, or of the drift."),
        Column("last_run", "VARCHAR", "The first run at the new level."),
        Column("before", "DOUBLE", "The level before it.", _BY_AFTER),
        Column("after", "DOUBLE", "The level after it.", _BY_BEFORE),
        Column("difference", "DOUBLE", "`after` minus `before`.", _BY_BEFORE),
        Column("low", "DOUBLE", "The lower end of the difference's interval.", _BY_BEFORE),
        Column("high", "DOUBLE", "The upper end.", _BY_BEFORE),
        Column(
            "ratio_low", "DOUBLE", "Of times and the like, the least `after / before`.", UNIT_SCALE
        ),
        Column("ratio_high", "DOUBLE", "The greatest.", UNIT_SCALE),
        Column("is_worse", "BOOLEAN", "Null if nothing says which way is better."),
        Column("is_shape_unclear", "BOOLEAN", "A step and a steady drift fit about equally well."),
        Column("earliest_run", "VARCHAR", "For a step: the earliest that `first_run` may be."),
        Column("latest_run", "VARCHAR", "The latest."),
        Column("moved_tasks", "VARCHAR", "A JSON list of the tasks shown to have moved with it."),
        Column(
            "furthest_tasks", "VARCHAR", "A JSON list of the ten that moved most, shown or not."
        ),
    ),
    key=("measure", "part", "first_run"),
    shared=True,
)
TREND_TABLES = (TREND_POINTS, TREND_CHANGES)
