"""The time before each plate's first reading: allowed for where it can be, and else told."""

import numpy as np
import polars as pl

from evalplatform.inputs.rows import FILE
from evalplatform.kinetics.analysis.assay import DETAIL
from evalplatform.kinetics.analysis.dead_time import MOST_GAIN, active_time, rates_at_start
from evalplatform.kinetics.analysis.models import HYPERBOLIC, Model
from evalplatform.kinetics.analysis.solver.batch import Floats
from evalplatform.kinetics.analysis.unknown_dead_time import ORDINARY_DEAD_TIME_S
from evalplatform.kinetics.analysis.wells import SECONDS_A_MINUTE
from evalplatform.kinetics.plate_settings import Progress
from evalplatform.kinetics.reading.map_headers import ENZYME
from evalplatform.kinetics.reading.plates import HAS_RATE, Plates, measured
from evalplatform.kinetics.reading.well_doubts import LEAVE_OUT, doubting
from evalplatform.kinetics.settings import KineticsSettings

_USUAL_LONGEST_S = 300
_LEVEL = (FILE, "series", "substrate", "inhibitor", ENZYME)
_MOST_SLOWING, _SURE = 0.05, 3
_READ_SOONER = f"Start reading sooner, use less enzyme, {LEAVE_OUT}."
_IF_THE_CLOCK_IS_WRONG = "If the reaction started at another time, set progress.dead_time_s."


def _clock_starts_elsewhere(times_s: Floats) -> bool:
    """No one waits for longer than they then read. Such a clock has the time of day, say."""
    return bool(times_s[0] > max(times_s[-1] - times_s[0], _USUAL_LONGEST_S))


def _with_dead_times(plates: Plates, progress: Progress) -> Plates:
    """Each well gets `dead_time_s`."""
    first = {file: float(export.times_s[0]) for file, export in plates.exports.items()}
    dead = {}
    for file, export in plates.exports.items():
        if progress.dead_time_s is not None:
            dead[file] = progress.dead_time_s
        elif _clock_starts_elsewhere(export.times_s):
            dead[file] = 0.0
            plates = plates.noting(
                f"{file}: its clock starts at {first[file]:g} s, so the first reading was taken as "
                f"the start of the reaction. {_IF_THE_CLOCK_IS_WRONG}"
            )
        else:
            dead[file] = max(first[file], 0.0)
    return plates.with_measured(dead_time_s=pl.col(FILE).replace_strict(dead))


def _with_unseen_times(plates: Plates) -> Plates:
    """Each well gets `unseen_s`: for how long it reacted before its slope."""
    first = {file: float(export.times_s[0]) for file, export in plates.exports.items()}
    # Wells that are read in turn each have a first reading of their own.
    wait = measured("initial_s") - measured("lag_s") - pl.col(FILE).replace_strict(first)
    times = plates.wells.select(measured("dead_time_s") + wait, measured("lag_s")).fill_null(0)
    return plates.with_measured(unseen_s=pl.Series(active_time(*times.to_numpy().T)))


def _with_corrections(plates: Plates, settings: KineticsSettings) -> Plates:
    """Each well gets a `dead_time_shift` for its slope, a `gain` for its error, `used_before`."""
    to_rate = settings.sign / measured("signal_per_substrate") / measured("enzyme_share")
    wells = plates.wells.with_row_index(DETAIL + "place").filter(HAS_RATE, pl.col("substrate") > 0)
    inputs = wells.select(
        "series",
        "substrate",
        pl.col("inhibitor").fill_null(0),
        replicate=pl.col("replicate") if settings.independent else None,
        place=measured("place"),
        to_rate=to_rate,
        rate=(measured("net") + measured("curve_shift")) * to_rate,
        minutes=measured("unseen_s") * measured("enzyme_share") / SECONDS_A_MINUTE,
    ).drop_nulls("rate")
    shift, gain, used = (np.full(plates.wells.height, start) for start in (0.0, 1.0, np.nan))
    is_regenerated = settings.progress and settings.progress.substrate_regenerated
    for own in inputs.partition_by("series", "replicate", "inhibitor"):
        if settings.law_of(own["series"][0]) in HYPERBOLIC and not is_regenerated:
            substrate, rate, minutes = own.select("substrate", "rate", "minutes").to_numpy().T
            if minutes.any() and (start := rates_at_start(substrate, rate, minutes)):
                places = own["place"].to_numpy()
                shift[places] = (start.rate - rate) / own["to_rate"].to_numpy()
                gain[places], used[places] = start.gain, start.used
    return plates.with_measured(
        dead_time_shift=pl.Series(shift),
        gain=pl.Series(gain),
        used_before=pl.Series(used, nan_to_null=True),
    )


def _bends_surely() -> pl.Expr:
    """Of a well together with its replicate wells."""
    error = measured("bend_error").pow(2).sum().sqrt() / pl.len()
    return (measured("bend").mean().abs() > _SURE * error).over(_LEVEL)


def _shift_if_late(plates: Plates, settings: KineticsSettings) -> pl.Series:
    """What an ordinary dead time would add to each slope, on the plates whose clock shows none."""
    shows_none = measured("dead_time_s") == 0
    ordinary = pl.when(shows_none).then(ORDINARY_DEAD_TIME_S).otherwise(measured("dead_time_s"))
    late = _with_corrections(
        _with_unseen_times(plates.with_measured(dead_time_s=ordinary)), settings
    )
    # Where the integrated equation can't serve, the curves' own bend is carried back.
    bend = measured("bend").mean().over(_LEVEL)
    slows = _bends_surely() & (bend * measured("net") < 0)
    shift_now, unseen_now = plates.wells.select(measured("dead_time_shift"), measured("unseen_s"))
    shift = (
        pl.when(measured("used_before").is_not_null())
        .then(measured("dead_time_shift") - shift_now)
        .when(slows)
        .then(-bend * (measured("unseen_s") - unseen_now))
        .otherwise(0.0)
    )
    return late.wells.select(shift).to_series()


def _slowed_unseen(plates: Plates) -> pl.DataFrame:
    """The uncorrected wells whose own bend, carried back to the start, shows that it matters."""
    wells = plates.wells.filter(HAS_RATE, measured("used_before").is_null())
    net, bend, unseen = (measured(n).mean().over(_LEVEL) for n in ("net", "bend", "unseen_s"))
    slows = (-bend * net.sign() * unseen > _MOST_SLOWING * net.abs()) & _bends_surely()
    return wells.filter(slows, pl.col("substrate").ne_missing(0))


def _why_uncorrected(plates: Plates, law: Model) -> tuple[str, str]:
    """The end of a sentence, and the advice."""
    if law not in HYPERBOLIC:
        return f"under the model {law.name}", _READ_SOONER
    if plates.wells.select(measured("signal_per_substrate").is_null().all()).item():
        return (
            "without the product's concentration in the substrate's unit",
            "Set progress.extinction and path_cm or mark standards in the plate map, and give the "
            "substrate a molar unit.",
        )
    return "since the rates don't say by how much", f"{_READ_SOONER} {_IF_THE_CLOCK_IS_WRONG}"


def with_dead_time(plates: Plates, settings: KineticsSettings) -> Plates:
    progress = settings.progress or Progress()
    plates = _with_corrections(_with_unseen_times(_with_dead_times(plates, progress)), settings)
    if progress.substrate_regenerated:
        return plates
    if progress.dead_time_s is None and plates.wells.filter(measured("dead_time_s") == 0).height:
        shift = _shift_if_late(plates, settings)
        plates = plates.with_measured(rate_shift_if_late=measured("to_rate") * shift)
    plates = doubting(
        plates,
        plates.wells.filter(measured("gain") >= MOST_GAIN),
        "The rates of {wells} had fallen by over half before the first reading, so they are "
        "mostly extrapolated.",
        f"{_READ_SOONER} {_IF_THE_CLOCK_IS_WRONG}",
    )
    for wells in _slowed_unseen(plates).partition_by("series"):
        why, advice = _why_uncorrected(plates, settings.law_of(wells["series"][0]))
        evidence = (
            f"By their bend, the rates of {{wells}} had fallen by over {_MOST_SLOWING:.0%} before "
            f"the first reading, which can't be allowed for {why}."
        )
        plates = doubting(plates, wells, evidence, advice)
    return plates
