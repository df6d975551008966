"""What to do about a gaze study's verdict."""

from collections.abc import Sequence

from evalplatform.gaze.analysis.flags import READY
from evalplatform.gaze.report.answer import unevenly_excluded
from evalplatform.gaze.report.screening import Screening
from evalplatform.reports.wording import count, listing

_SETTLE = "Settle the doubt below before you rely on these counts."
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


def next_step(screenings: Sequence[Screening], *, has_warning: bool, has_reversal: bool) -> str:
    judged = [screening for screening in screenings if screening.limits]
    if has_warning:
        return _SETTLE if judged else f"{_SETTLE} {_DECLARE}"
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
