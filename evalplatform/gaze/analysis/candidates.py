"""What a policy would retain with other limits. A candidate is no recommendation."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from evalplatform.gaze.analysis.flags import Cohort
from evalplatform.gaze.analysis.rules import RULES, Rule
from evalplatform.gaze.settings import Policy
from evalplatform.gaze.tables import SENSITIVITY

_SHARES = tuple(percent / 100 for percent in (0, 1, 2, 3, 4, *range(5, 101, 5)))
_STEPS = 20


def _candidates(rule: Rule, cohort: Cohort) -> set[float]:
    if rule.form != "count":
        return set(_SHARES) if rule.form == "share" else {0.0, 1.0}
    counts = np.sort(
        cohort.trials["n_rows"] if rule.trial_metric else cohort.participants["n_trials"]
    )
    steps = np.arange(_STEPS + 1)
    # Even steps show the whole range, and quantiles the part of it where most units lie.
    even, quantiles = steps * counts[-1] // _STEPS, counts[steps * (len(counts) - 1) // _STEPS]
    return {float(max(value, 1)) for value in (*even, *quantiles, counts[-1] + 1)}


def vary_limits(metrics: pl.DataFrame, policies: Mapping[str, Policy]) -> pl.DataFrame:
    """The table `gaze_sensitivity`."""
    cohort = Cohort(metrics)
    rows: list[dict[str, object]] = []
    for name, policy in policies.items():
        for rule in RULES:
            others = policy.limits
            declared = others.pop(rule.name, None)
            own = set() if declared is None else {float(declared)}
            for limit in sorted(_candidates(rule, cohort) | own):
                is_off = rule.form == "switch" and not limit
                of_trials, of_participants, _ = cohort.judge(
                    others if is_off else others | {rule.name: limit}
                )
                rows.append(
                    {"policy": name, "rule": rule.name, "candidate_limit": limit}
                    | {"is_declared": limit == declared}
                    | cohort.retained((of_trials == 0) & (of_participants == 0)[cohort.owner])
                )
    return SENSITIVITY.frame(rows)
