"""What to do about a gaze study's verdict."""

from collections.abc import Sequence

import polars as pl

from evalplatform.gaze.analysis.flags import READY
from evalplatform.gaze.report.answer import unevenly_excluded
from evalplatform.gaze.report.screening import Screening
from evalplatform.gaze.settings import Window
from evalplatform.reports.wording import count, listing

_SETTLE = "Settle each doubt below before you rely on these counts."
_DECLARE = "Decide on your limits for quality, write them into study.toml, and run the study again."


def _what_to_analyse(judged: Sequence[Screening]) -> str:
    both = judged[0].both
    if len(judged) > 1:
        return "Use the policy that you chose beforehand, and report the others beside it."
    if both["status"] == READY:
        return "Analyse all the trials, and report the limits that they met."
    if not both["retained_trial_units"]:
        return "No trial is left to analyse: look at why they fail, under “Failures by rule”."
    trials = count(both["retained_trial_units"], "remaining trial")
    participants = count(both["retained_participant_units"], "participant")
    return f"Analyse the {trials} of {participants}, and report what was excluded and why."


def _remedies(trials: pl.DataFrame, window: Window) -> list[str]:
    """For what some trials lack. The other doubts name their own remedies."""
    steps = []
    no_onset = trials.filter(pl.col("samples").is_null(), pl.col("onset_time").is_null())
    if window.after and no_onset.height:
        steps.append(
            f"Look for the onset in the {count(no_onset.height, 'trial')} without one: if another "
            "message marks it there, add that message to window.after."
        )
    no_condition = trials["condition"].null_count()
    if 0 < no_condition < trials.height:
        steps.append(
            f"Give a condition to the {count(no_condition, 'trial')} without one, or set aside "
            "what is no part of the design with [[exclude]]."
        )
    return steps


def next_step(
    screenings: Sequence[Screening], window: Window, *, has_warning: bool, has_reversal: bool
) -> str:
    judged = [screening for screening in screenings if screening.limits]
    if has_warning:
        settle = " ".join([_SETTLE, *_remedies(screenings[0].trials, window)])
        return settle if judged else f"{settle} {_DECLARE}"
    if not judged:
        return _DECLARE
    steps = [_what_to_analyse(judged)]
    uneven = dict.fromkeys(f"{factor}s" for each in judged for factor in unevenly_excluded(each))
    if has_reversal:
        steps.append("Give your comparison with and without the exclusions, since they change it.")
    elif uneven:
        between = listing(list(uneven))
        steps.append(f"Say that exclusion differs between {between}, which may bias a comparison.")
    return " ".join(steps)
