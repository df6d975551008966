"""The verdict, and a paragraph for a methods section."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from evalplatform.errors import quote
from evalplatform.gaze.analysis.flags import READY
from evalplatform.gaze.analysis.rules import RULE_NAMED
from evalplatform.gaze.reading.recognition import FORMATS
from evalplatform.gaze.report.outcome import Outcome, limit_text
from evalplatform.gaze.settings import GazeSettings
from evalplatform.reports.wording import count, listing, percent

_MOST_IN_HEADLINE = 3
_EYES = {
    "any": "any recorded eye was valid",
    "all": "every recorded eye was valid",
    "left": "the left eye was valid",
    "right": "the right eye was valid",
}


def _size(both: dict[str, Any], state: str) -> str:
    return (
        f"{count(both[f'{state}_rows'], 'sample')} in "
        f"{count(both[f'{state}_trial_units'], 'trial')} of "
        f"{count(both[f'{state}_participant_units'], 'participant')}"
    )


def _lost_share(outcome: Outcome) -> str:
    return percent(
        int(outcome.trials["coordinate_issue_rows"].sum()) / outcome.both["baseline_rows"]
    )


def _verdict(outcome: Outcome) -> str:
    both, policy = outcome.both, f"the policy {quote(outcome.name)}"
    if not outcome.limits:
        return f"Unassessed under {policy}, which has no rule."
    if both["status"] == READY:
        return f"Ready under {policy}: it excludes none of the {_size(both, 'baseline')}."
    return (
        f"Review under {policy}: it excludes {both['excluded_participant_units']:,} of "
        f"{count(both['baseline_participant_units'], 'participant')} and "
        f"{both['excluded_trial_units']:,} of {count(both['baseline_trial_units'], 'trial')}, "
        f"which leaves {percent(both['retained_row_fraction'])} of the samples."
    )


def headline(outcomes: Sequence[Outcome]) -> str:
    if not any(outcome.limits for outcome in outcomes):
        return (
            f"Unassessed: no rule is declared. Of {_size(outcomes[0].both, 'baseline')}, "
            f"{_lost_share(outcomes[0])} have no gaze position."
        )
    lines = [_verdict(outcome) for outcome in outcomes[:_MOST_IN_HEADLINE]]
    if more := len(outcomes) - len(lines):
        lines.append(f"The report has {count(more, 'more policy', 'more policies')}.")
    return "\n".join(lines)


def _conditions(outcome: Outcome, level: str) -> str:
    clauses = [
        RULE_NAMED[name].fails_if.format(limit_text(name, limit))
        for name, limit in outcome.limits.items()
        if getattr(RULE_NAMED[name], f"{level}_metric")
    ]
    return "; or ".join(filter(None, ["; ".join(clauses[:-1]), *clauses[-1:]]))


def _loss_sentence(files: pl.DataFrame, settings: GazeSettings) -> str:
    marks = ["its position was missing"]
    if (files["format"] != "table").any():
        marks.append("the tracker marked it as lost")
    marks += [
        f"its position was {values[0]:g}, {values[1]:g}"
        if len(values) == 2
        else f"a coordinate was {values[0]:g}"
        for values in settings.loss_values
    ]
    if settings.valid_values:
        marks.append(f"its validity was not {' or '.join(settings.valid_values)}")
    if settings.min_confidence is not None:
        marks.append(f"its confidence was below {settings.min_confidence:g}")
    sentence = f"A sample counted as lost if {', or '.join(marks)}."
    if files["format"].str.contains("eyelink|tobii|smi").any():
        sentence += f" Where eyes were recorded apart, it was kept if {_EYES[settings.valid_eyes]}."
    return sentence


def methods_paragraph(outcome: Outcome, files: pl.DataFrame, settings: GazeSettings) -> str:
    both = outcome.both
    formats = listing([FORMATS[name] for name in dict.fromkeys(files["format"])], len(FORMATS))
    sentences = ["The data are synthetic."] * (settings.evidence == "synthetic")
    sentences.append(f"Gaze data were read from {count(files.height, 'file')} ({formats}).")
    if excluded := int(files["excluded_rows"].sum()):
        reasons = "; ".join(dict.fromkeys(rule.reason for rule in settings.exclude))
        sentences.append(f"We first set aside {count(excluded, 'sample')} ({reasons}).")
    sentences.append(f"Screening covered {_size(both, 'baseline')}.")
    if unnamed := int(outcome.trials["identifier_issue_rows"].sum()):
        groups = (outcome.trials["identifier_issue_rows"] > 0).sum()
        sentences.append(
            f"These counts include {count(unnamed, 'sample')} without a participant or trial id, "
            f"screened as {count(int(groups), 'trial')}"
            + " and one participant" * outcome.participants["participant"].has_nulls()
            + "."
        )
    sentences += [_loss_sentence(files, settings), f"In all, {_lost_share(outcome)} were lost."]
    if not outcome.limits:
        return " ".join([*sentences, "No exclusion rule was applied."])
    if conditions := _conditions(outcome, "trial"):
        failed = outcome.scopes["trial"]["excluded_trial_units"]
        sentences.append(f"A trial was excluded if {conditions}.")
        sentences.append(f"This applied to {count(failed, 'trial')}.")
    if conditions := _conditions(outcome, "participant"):
        failed = outcome.scopes["participant"]["excluded_participant_units"]
        further = both["excluded_trial_units"] - outcome.scopes["trial"]["excluded_trial_units"]
        sentences.append(f"A participant was excluded if, over all their data, {conditions}.")
        sentences.append(
            f"This applied to {count(failed, 'participant')}, and removed "
            f"{count(further, 'further trial')}."
        )
    sentences.append(
        f"That left {_size(both, 'retained')} ({percent(both['retained_row_fraction'])} of the "
        "samples screened). No sample was interpolated or reordered."
    )
    return " ".join(sentences)
