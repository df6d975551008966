"""The eight rules: what each looks at, and what it does and doesn't mean."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Rule:
    name: str
    form: Literal["share", "count", "switch"]
    """A share has a greatest value, a count a least one; a switch forbids any case."""
    trial_metric: str | None
    participant_metric: str | None
    label: str
    fails_if: str
    """Completes "a trial was excluded if"; `{}` stands for the limit."""
    means: str
    does_not_mean: str

    def beyond(self, values: NDArray[np.float64], limit: float) -> NDArray[np.bool_]:
        """A value at the limit passes."""
        if self.form == "switch":
            return values > 0
        return values > limit if self.form == "share" else values < limit


RULES = (
    Rule(
        "max_coordinate_issue_fraction",
        "share",
        "coordinate_issue_fraction",
        "coordinate_issue_fraction",
        "Lost gaze",
        "more than {} of samples had no gaze position",
        "The share of samples whose x or y is missing or infinite, once the tracker's own marks "
        "of loss are read as missing.",
        "Blinks count like any other loss. A position that is present may still be inaccurate, or "
        "off the screen.",
    ),
    Rule(
        "max_timestamp_issue_fraction",
        "share",
        "timestamp_issue_fraction",
        "timestamp_issue_fraction",
        "Missing time",
        "more than {} of samples had no timestamp",
        "The share of samples whose time is missing or infinite.",
        "It can't see samples that were never written; the longest gap shows those.",
    ),
    Rule(
        "max_identifier_issue_fraction",
        "share",
        "identifier_issue_fraction",
        "identifier_issue_fraction",
        "Missing ids",
        "more than {} of samples had no participant or trial id",
        "The share of samples without a participant or a trial. They form units of their own.",
        "Recording between trials has no trial id, and need not be faulty. Passing gives those "
        "samples no id.",
    ),
    Rule(
        "max_duplicate_timestamp_fraction",
        "share",
        "duplicate_timestamp_fraction",
        "duplicate_timestamp_fraction",
        "Repeated time",
        "more than {} of samples shared a timestamp with another in the same trial",
        "The share of samples whose time occurs more than once in their trial. All of them count, "
        "the first too.",
        "A clock that ticks more slowly than the tracker samples repeats itself, though every "
        "sample is new.",
    ),
    Rule(
        "max_flagged_trial_fraction",
        "share",
        None,
        "flagged_trial_fraction",
        "Failed trials",
        "more than {} of their trials were excluded",
        "The share of a participant's trials that fail the same policy's trial rules.",
        "It measures nothing of its own: it moves with those rules, and is zero without them.",
    ),
    Rule(
        "min_rows_per_trial",
        "count",
        "n_rows",
        None,
        "Samples per trial",
        "it had fewer than {} samples",
        "The number of samples in a trial, lost ones included.",
        "The same count is a shorter time on a faster tracker, and says nothing of quality.",
    ),
    Rule(
        "min_trials_per_participant",
        "count",
        None,
        "n_trials",
        "Trials per participant",
        "they had fewer than {} recorded trials",
        "The number of trials that a participant has samples for.",
        "Failed trials count too, as do samples without a trial id, so it doesn't promise that "
        "many usable trials.",
    ),
    Rule(
        "require_monotonic_time",
        "switch",
        "decreasing_time",
        "decreasing_time_trials",
        "Time runs backwards",
        "time stepped backwards within a trial",
        "Some time is earlier than the one before it, in file order. Missing times are passed "
        "over and ties are allowed. One such trial fails its participant too.",
        "It doesn't say why. After a clock reset, or with two recordings under one id, sorting "
        "would mix samples that don't belong together.",
    ),
)
RULE_NAMED = {rule.name: rule for rule in RULES}
