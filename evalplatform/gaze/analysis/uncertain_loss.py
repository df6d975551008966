"""Loss that the files leave open, and whether the other reading would change an exclusion."""

from dataclasses import dataclass

import polars as pl

from evalplatform.gaze.analysis import pooling
from evalplatform.gaze.analysis.cohort import Cohort, Limits
from evalplatform.gaze.analysis.parts import Measured
from evalplatform.gaze.settings import TICKS_PER_SECOND, Window
from evalplatform.gaze.tables import UNIT

ENOUGH_FOR_A_CLOCK = 10
_LONGEST_BLINK_MS = 500
_LIKE_LENGTHS = 0.05
_SHORT_SHARE, _SLOW_SHARE = 0.9, 0.8
_MS_PER_SAMPLE = 1000 / pl.col("sampling_rate_hz")


@dataclass(frozen=True)
class OtherReading:
    trials: pl.DataFrame
    """`gaze_quality` with `more_absent`, which is zero where a trial leaves nothing open."""
    measured: Measured
    """With those samples absent."""

    @property
    def doubted(self) -> pl.DataFrame:
        return self.trials.filter(pl.col("more_absent") != 0)

    def changed_exclusions(self, as_read: Measured, limits: Limits) -> int:
        return int((Cohort(as_read).kept(limits) != Cohort(self.measured).kept(limits)).sum())

    def keeps_a_doubted_trial(self, limits: Limits) -> bool:
        is_doubted = (self.trials["more_absent"] != 0).to_numpy()
        return bool((Cohort(self.measured).kept(limits) & is_doubted).any())


def _other_reading(
    measured: Measured,
    trials: pl.DataFrame,
    window: Window,
    more_absent: pl.Expr,
    **changes: pl.Expr,
) -> OtherReading | None:
    """None if no trial can be read otherwise. `changes` are to other columns of those that can."""
    trials = trials.with_columns(more_absent=more_absent.round().cast(pl.Int64).fill_null(0))
    is_doubted = pl.col("more_absent") != 0
    if trials.filter(is_doubted).is_empty():
        return None
    changes["absent"] = pl.col("absent") + pl.col("more_absent")
    counts = trials.with_columns(
        pl.when(is_doubted).then(value).otherwise(name).alias(name)
        for name, value in changes.items()
    )
    unrecorded_is_loss = window.unrecorded == "loss"
    quality = pooling.with_trial_shares(counts, unrecorded_is_loss)
    people = pooling.participant_quality(quality, measured.people, unrecorded_is_loss)
    return OtherReading(trials, Measured(measured.metrics, quality, people))


def _with_files(measured: Measured, recorded: pl.DataFrame) -> pl.DataFrame:
    """`gaze_quality` with each trial's length, and what its file says of it."""
    ticks_per_ms = pl.col("time_unit").replace_strict(TICKS_PER_SECOND, default=None) / 1000
    said = recorded.unique(UNIT, keep="first").select(
        *UNIT,
        "stated_rate_hz",
        "writes_lost_rows",
        marked_ms=(pl.col("end_time") - pl.col("start_time")) / ticks_per_ms,
    )
    seconds = measured.metrics.filter(~pl.col("between_trials"))["duration_s"]
    trials = measured.quality.with_columns(length_ms=1000 * seconds + _MS_PER_SAMPLE)
    return trials.join(said, UNIT, "left", nulls_equal=True, maintain_order="left")


def short_trials(measured: Measured, recorded: pl.DataFrame, window: Window) -> OtherReading | None:
    """Where most trials have one length, a shorter one may lack rows at its start or its end."""
    has_own_onset = bool(window.after or window.column)
    has_own_end = window.to_ms is not None or bool(window.until)
    if window.unrecorded == "ignore" or (has_own_onset and has_own_end):
        return None
    trials = _with_files(measured, recorded)
    length = pl.col("length_ms")
    trials = trials.with_columns(usual_ms=length.quantile(0.5, "higher"))
    usual = pl.col("usual_ms")
    is_usual = (length - usual).abs() <= _LIKE_LENGTHS * usual
    due_ms = pl.min_horizontal(usual, "marked_ms")
    is_short = (
        (is_usual.mean() > 0.5)
        & (usual >= ENOUGH_FOR_A_CLOCK * _MS_PER_SAMPLE)
        & (length < _SHORT_SHARE * due_ms)
        & ~pl.col("writes_lost_rows")
        & (pl.col("unrecorded_ms") == 0)  # such a trial is asked about, or told of
    )
    lacking_ms = due_ms - length
    if window.to_ms is not None:
        # The window starts at the first row, so it is the window's start that may be lacking.
        lacking_ms = (lacking_ms - max(window.from_ms or 0, 0)).clip(0, pl.col("recorded_ms"))
    lacking = (lacking_ms / _MS_PER_SAMPLE).round()
    runs = ("longest_loss_ms", "longest_loss_or_unrecorded_ms")
    changes = {name: pl.max_horizontal(name, lacking_ms) for name in runs}
    if window.to_ms is None:
        changes["recorded_ms"] = pl.col("recorded_ms") + lacking_ms
    else:
        left = 1 - lacking_ms / pl.col("recorded_ms")
        counts = ("samples", "lost", "looking", "with_pupil", "off_screen")
        changes |= {name: (pl.col(name) * left).round() for name in counts}
    return _other_reading(measured, trials, window, pl.when(is_short).then(lacking), **changes)


def slow_recordings(
    measured: Measured, recorded: pl.DataFrame, window: Window
) -> OtherReading | None:
    """One that is slower than most, and states no rate, may lack samples all through."""
    rate = pl.when(pl.col("samples") >= ENOUGH_FOR_A_CLOCK).then("sampling_rate_hz")
    trials = _with_files(measured, recorded)
    rates = trials.group_by("participant", "session").agg(rate=rate.max())["rate"]
    trials = trials.with_columns(common_hz=pl.lit(rates.quantile(0.5, "higher"), pl.Float64))
    is_slow = (rate < _SLOW_SHARE * pl.col("common_hz")) & pl.col("stated_rate_hz").is_null()
    due = pl.col("samples") + pl.col("absent")
    lacking = due * (pl.col("common_hz") / rate - 1)
    return _other_reading(measured, trials, window, pl.when(is_slow).then(lacking))


def longest_absence_ms(measured: Measured) -> pl.Expr:
    """Of each row of `gaze_quality`: the longest stretch without a row that counts as loss."""
    absent_ms = (pl.col("absent") * _MS_PER_SAMPLE).fill_null(0)
    gap_ms = 1000 * measured.metrics.filter(~pl.col("between_trials"))["longest_gap_s"]
    return pl.min_horizontal(absent_ms, "longest_loss_ms", gap_ms)


def unmarked_pauses(measured: Measured, window: Window) -> OtherReading | None:
    """A gap that is too long for a blink may be a pause, and so no loss."""
    trials = measured.quality.with_columns(gap_ms=longest_absence_ms(measured))
    gap_ms = pl.col("gap_ms")
    paused = (gap_ms / _MS_PER_SAMPLE).round()
    other_loss_ms = (pl.col("lost") + pl.col("absent") - paused) * _MS_PER_SAMPLE
    changes = {
        "recorded_ms": pl.col("recorded_ms") - gap_ms,
        "longest_loss_ms": pl.min_horizontal("longest_loss_ms", other_loss_ms),
        "longest_loss_or_unrecorded_ms": pl.min_horizontal(
            "longest_loss_or_unrecorded_ms", other_loss_ms + pl.col("unrecorded_ms")
        ),
    }
    more_absent = pl.when(gap_ms > _LONGEST_BLINK_MS).then(-paused)
    return _other_reading(measured, trials, window, more_absent, **changes)
