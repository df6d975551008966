"""The tables of quality: each trial's shares and rates, and the same pooled by participant."""

import numpy as np
import polars as pl

from evalplatform.gaze.analysis.quality import OF_SAMPLES
from evalplatform.gaze.tables import PARTICIPANT_QUALITY, QUALITY

_DIGITS = 9
"""Three periods of 0.1 ms are at a limit of 0.3 ms, not beyond it."""
_ABSENT = pl.col("absent").fill_null(0)
_DUE, _GONE = pl.col("samples") + _ABSENT, pl.col("lost") + _ABSENT
_VALID = pl.col("samples") - pl.col("lost")


def _with_shares(rows: pl.DataFrame, **shares: tuple[pl.Expr, pl.Expr]) -> pl.DataFrame:
    """By NumPy, whose division is correctly rounded: 3 of 10 is the float that 0.3 is read as."""
    for name, (part, whole) in shares.items():
        above, below = (c.cast(pl.Float64).to_numpy() for c in rows.select(a=part, b=whole))
        with np.errstate(all="ignore"):
            share = np.where(below > 0, above / below, np.nan)
        rows = rows.with_columns(pl.Series(name, share, nan_to_null=True))
    return rows


def trial_quality(trials: pl.DataFrame) -> pl.DataFrame:
    """The table `gaze_quality`, from planned trials whose measures are null without a sample."""
    trials = trials.filter(~pl.col("between_trials")).with_columns(
        pl.when("has_window").then(pl.col(*OF_SAMPLES))
    )
    is_empty = pl.col("n_rows").is_null()
    counts = ("samples", "lost", "blinks_with_position", "sample_pairs")
    trials = trials.with_columns(pl.when(is_empty).then(0).otherwise(n).alias(n) for n in counts)
    trials = _with_shares(
        trials,
        loss_fraction=(_GONE, _DUE),
        off_screen_fraction=(pl.col("off_screen"), _VALID),
        valid_rate_hz=(1000 * _VALID, pl.col("recorded_ms")),
    )
    is_void = _DUE == 0
    return (
        trials.with_columns(
            pl.col("recorded_ms").round(_DIGITS),
            loss_fraction=pl.when(is_void).then(1.0).otherwise("loss_fraction"),
            absent=pl.when(~is_void).then("absent"),
            longest_loss_ms=pl.when(~is_void).then("longest_loss_ms").round(_DIGITS),
            valid_rate_hz=pl.when(_VALID == 0).then(0.0).otherwise("valid_rate_hz").round(_DIGITS),
        )
        .select(QUALITY.polars_schema.names())
        .cast(QUALITY.polars_schema)
    )


def _total(values: pl.Expr) -> pl.Expr:
    return pl.when(values.count() > 0).then(values.sum())


def pooled_loss() -> dict[str, pl.Expr]:
    """Samples `gone` and `due`. A trial of unknown length without any is an average one, lost."""
    unseen = (_DUE == 0).sum() * _DUE.filter(_DUE > 0).mean().fill_null(1)
    return {"gone": _GONE.sum() + unseen, "due": _DUE.sum() + unseen}


def participant_quality(quality: pl.DataFrame, people: pl.DataFrame) -> pl.DataFrame:
    """The table `gaze_participant_quality`. `people` has everyone's `participant` and `group`."""
    pairs, error = pl.col("sample_pairs"), pl.col("validation_error_deg")

    def pooled_rms(name: str) -> pl.Expr:
        weights = pairs.filter(pl.col(name).is_not_null()).sum()
        return ((pl.col(name) ** 2 * pairs).sum() / weights).sqrt().fill_nan(None).alias(name)

    summed = ("samples", "lost", "blinks_with_position", "absent", "recorded_ms", "off_screen")
    pooled = quality.group_by("participant").agg(
        *(_total(pl.col(name)).alias(name) for name in (*summed, "sample_pairs")),
        pl.col("longest_loss_ms").max(),
        error.max(),
        *map(pooled_rms, ("rms_s2s_px", "rms_s2s_deg")),
        trials=pl.len(),
        empty_trials=(pl.col("samples") == 0).sum(),
        timed=_VALID.filter(pl.col("recorded_ms").is_not_null()).sum(),
        placed=_VALID.filter(pl.col("off_screen").is_not_null()).sum(),
        **pooled_loss(),
    )
    rows = people.join(pooled, "participant", "left", nulls_equal=True, maintain_order="left")
    rows = _with_shares(
        rows.with_columns(pl.col("trials", "empty_trials").fill_null(0)),
        loss_fraction=(pl.col("gone"), pl.col("due")),
        off_screen_fraction=(pl.col("off_screen"), pl.col("placed")),
        valid_rate_hz=(1000 * pl.col("timed"), pl.col("recorded_ms")),
    )
    schema = PARTICIPANT_QUALITY.polars_schema
    return rows.select(schema.names()).cast(schema)
