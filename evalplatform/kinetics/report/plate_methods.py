"""How a study's curves became rates, in the clauses of a paper's methods."""

import polars as pl

from evalplatform.kinetics.plate_settings import Progress
from evalplatform.reports.wording import count


def _has(wells: pl.DataFrame, flag: str) -> int:
    return int(wells["flag"].str.split("|").list.contains(flag).sum())


def _range(values: pl.Series) -> str:
    least, most = (f"{value:g}" for value in values.round_sig_figs(4).sort().gather([0, -1]))
    return least if least == most else f"{least} to {most}"


def slopes_clause(wells: pl.DataFrame, progress: Progress) -> str:
    rated = wells.drop_nulls("rate")
    if progress.window:
        start, end = progress.window
        return f"slopes of lines fitted from {start:g} to {end:g} s"
    if not (rated["method"] == "tangent").any():
        return "slopes of lines fitted to the progress curves"
    text = "initial tangents of parabolas fitted to the early part of each progress curve"
    if _has(rated, "lag"):
        text += ", after any lag"
    if _has(rated, "hump"):
        text += ", without the readings in a passing disturbance"
    return text


def blanks_clause(wells: pl.DataFrame, progress: Progress) -> str:
    rated = wells.drop_nulls("rate")
    subtracted = rated["blank_slope"].count()
    if not subtracted:
        return "no blank was subtracted"
    text = "the mean slope of blank wells was subtracted"
    if subtracted < rated.height:
        text += f" from {subtracted:,} of the {count(rated.height, 'well')}"
    if progress.share_blanks:
        text += ", using other plates' blanks where a plate had none"
    return text


def calibration_sentence(wells: pl.DataFrame, progress: Progress) -> str:
    if progress.extinction:
        return (
            f"Signal was converted to concentration with an extinction coefficient of "
            f"{progress.extinction:,g} M⁻¹ cm⁻¹ and a light path of {progress.path_cm:g} cm."
        )
    if len(slopes := wells["signal_per_um"].drop_nulls()):
        return (
            "Signal was converted to concentration by a line through standards of the product "
            f"({_range(slopes)} per µM), whose error is not in the intervals."
        )
    return "Rates were left in units of the signal."


def dead_time_sentence(wells: pl.DataFrame) -> str:
    rated = wells.drop_nulls("rate")
    if not (rated["dead_time_s"] > 0).any():
        return "The first reading was taken as the start of the reaction."
    span = f"the {_range(rated['dead_time_s'])} s before the first reading"
    corrected = rated["used_before"].count()
    if not corrected:
        return f"No correction was made for {span}."
    all_corrected = corrected == rated.filter(pl.col("substrate") > 0).height
    subject = "Rates" if all_corrected else f"The rates of {count(corrected, 'well')}"
    return (
        f"{subject} were corrected, by the integrated Michaelis-Menten equation, for the substrate "
        f"used in {span}."
    )


def enzyme_sentence(wells: pl.DataFrame) -> str:
    levels = wells.drop_nulls("rate").select(pl.col("enzyme").n_unique().over("series"))
    if not (levels.to_series() > 1).any():
        return ""
    return "Rates at differing enzyme concentrations were scaled in proportion."
