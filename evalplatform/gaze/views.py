"""The samples that a policy leaves, as views of the warehouse and as a frame."""

import polars as pl

from evalplatform.gaze.analysis.windows import EDGE_MS
from evalplatform.gaze.settings import TICKS_PER_SECOND
from evalplatform.gaze.tables import CONDITION, GROUP, POLICY, SAMPLES, UNIT
from evalplatform.pipeline.schema import Column, View


def _same_unit(table: str) -> str:
    tests = (f"{table}.{name} IS NOT DISTINCT FROM s.{name}" for name in UNIT)
    return " AND ".join([f"{table}.study = s.study", *tests])


_PASSING = f"""
    JOIN gaze_trials t ON {_same_unit("t")}
    JOIN gaze_participants p ON p.study = t.study AND p.policy = t.policy
        AND p.participant IS NOT DISTINCT FROM t.participant
    WHERE t.passes_thresholds AND p.passes_thresholds
"""
_TICKS = " ".join(f"WHEN '{unit}' THEN {ticks}" for unit, ticks in TICKS_PER_SECOND.items())
_SAMPLE_COLUMNS = {column.name: column for column in SAMPLES.columns}

READY_SAMPLES = View(
    "gaze_ready_samples",
    "Per policy, the samples of passing trials of passing participants, in no fixed order. "
    "An `unassessed` policy removes no trial.",
    (POLICY, *SAMPLES.columns),
    f"SELECT s.study, t.policy, s.* EXCLUDE (study) FROM gaze_samples s {_PASSING}",
)
KEPT_SAMPLES = View(
    "gaze_kept_samples",
    "The same samples, as a model needs them: with condition, time from onset and pupil size.",
    (
        POLICY,
        *(_SAMPLE_COLUMNS[name] for name in UNIT),
        CONDITION,
        GROUP,
        Column("time_ms", "DOUBLE", "From the onset, or else from the trial's start."),
        Column("in_window", "BOOLEAN", "It lies in the window."),
        Column("lost", "BOOLEAN", "It has no valid position, or lies in a blink."),
        Column("x", "DOUBLE", "Its position; null if lost."),
        Column("y", "DOUBLE", "Like `x`."),
        Column("pupil_size", "DOUBLE", "Over the valid eyes, in the file's unit; null if lost."),
        _SAMPLE_COLUMNS["source_file"],
        _SAMPLE_COLUMNS["source_row"],
    ),
    f"""
    SELECT study, policy, participant, session, trial, condition, "group", time_ms,
        coalesce(
            (window_from_ms IS NULL OR time_ms >= window_from_ms - {EDGE_MS})
            AND (window_to_ms IS NULL OR time_ms < window_to_ms - {EDGE_MS})
            AND is_placed,
            false
        ) AS in_window,
        lost,
        CASE WHEN NOT lost THEN x END AS x,
        CASE WHEN NOT lost THEN y END AS y,
        CASE WHEN NOT lost THEN mean_pupil_size END AS pupil_size,
        source_file, source_row
    FROM (
        SELECT s.study, t.policy, s.participant, s.session, s.trial, q.condition, q."group",
            q.window_from_ms, q.window_to_ms, q.samples IS NOT NULL AS is_placed,
            s.x, s.y, s.mean_pupil_size, s.source_file, s.source_row,
            round(coalesce(
                s.window_column_ms,
                (s.timestamp - q.onset_time) * 1000 / CASE s.time_unit {_TICKS} END
            ), 6) AS time_ms,
            s.tracker_blink IS TRUE OR NOT coalesce(
                s.valid_without_position, isfinite(s.x) AND isfinite(s.y), false
            ) AS lost
        FROM gaze_samples s JOIN gaze_quality q ON {_same_unit("q")} {_PASSING}
    )
    """,
)


def kept_frame(
    samples: pl.DataFrame, quality: pl.DataFrame, trials: pl.DataFrame, participants: pl.DataFrame
) -> pl.DataFrame:
    """`gaze_kept_samples` of one policy, in file order, followed by the user's kept columns."""
    people = participants.filter("passes_thresholds").select("participant")
    trials = trials.filter("passes_thresholds").select("policy", *UNIT)
    trials = trials.join(people, "participant", "semi", nulls_equal=True)
    trials = trials.join(quality, UNIT, nulls_equal=True)
    row = "(row)"
    rows = (
        samples.select(SAMPLES.polars_schema.names())
        .with_row_index(row)
        .join(trials, UNIT, nulls_equal=True, maintain_order="left")
    )
    ticks = pl.col("time_unit").replace_strict(TICKS_PER_SECOND, default=None)
    since_onset = (pl.col("timestamp") - pl.col("onset_time")) * 1000 / ticks
    time = pl.coalesce("window_column_ms", since_onset).round(6)
    start, end = pl.col("window_from_ms"), pl.col("window_to_ms")
    inside = (start.is_null() | (time >= start - EDGE_MS)) & (
        end.is_null() | (time < end - EDGE_MS)
    )
    placed = pl.col("x").is_finite() & pl.col("y").is_finite()
    lost = pl.col("tracker_blink").fill_null(False) | ~pl.coalesce(
        "valid_without_position", placed, False
    )
    kept = rows.with_columns(
        time_ms=time,
        in_window=(inside & pl.col("samples").is_not_null()).fill_null(False),
        lost=lost,
        x=pl.when(~lost).then("x"),
        y=pl.when(~lost).then("y"),
        pupil_size=pl.when(~lost).then("mean_pupil_size"),
    ).select(column.name for column in KEPT_SAMPLES.columns)
    own = [c for c in samples if c.name not in SAMPLES.polars_schema and c.name not in kept]
    return kept.hstack([column.gather(rows[row]) for column in own])
