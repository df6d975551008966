"""What a policy would retain with other limits. A candidate is no recommendation."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from evalplatform.gaze.analysis.cohort import Cohort, Limits
from evalplatform.gaze.analysis.parts import Measured
from evalplatform.gaze.analysis.rules import CONTRACT_RULES, RULES, Rule
from evalplatform.gaze.settings import Policy
from evalplatform.gaze.tables import SENSITIVITY

_SHARES = tuple(percent / 100 for percent in (0, 1, 2, 3, 4, *range(5, 101, 5)))
_STEPS = 20


def _candidates(rule: Rule, cohort: Cohort, limits: Limits) -> set[float]:
    if rule.form in ("share", "switch"):
        return set(_SHARES) if rule.form == "share" else {0.0, 1.0}
    if rule.trial_metric:
        values = cohort.trials[rule.trial_metric]
    else:
        values = cohort.judge(limits)[2][str(rule.participant_metric)]
    values = np.sort(values[np.isfinite(values)])
    if not len(values):
        return set()
    # Even steps show the whole range, and quantiles the part of it where most units lie.
    steps = np.arange(_STEPS + 1)
    quantiles = values[steps * (len(values) - 1) // _STEPS]
    if rule.form == "count":
        even = steps * values[-1] // _STEPS
        return {float(max(value, 1)) for value in (*even, *quantiles, values[-1] + 1)}
    even = steps * values[-1] * 1.05 / _STEPS
    return {float(f"{value:.3g}") for value in (*even, *quantiles)}


def vary_limits(measured: Measured, policies: Mapping[str, Policy]) -> pl.DataFrame:
    """The table `gaze_sensitivity`: the contract's rules, and those others that a policy has."""
    cohort = Cohort(measured)
    rows: list[dict[str, object]] = []
    for name, policy in policies.items():
        for rule in (r for r in RULES if r in CONTRACT_RULES or r.name in policy.limits):
            others = policy.limits
            declared = others.pop(rule.name, None)
            own = set() if declared is None else {float(declared)}
            for limit in sorted(_candidates(rule, cohort, others) | own):
                is_off = rule.form == "switch" and not limit
                of_trials, of_participants, _ = cohort.judge(
                    others if is_off else others | {rule.name: limit}
                )
                rows.append(
                    {"policy": name, "rule": rule.name, "candidate_limit": limit}
                    | {"is_declared": limit == declared}
                    | cohort.retained(of_trials == 0, of_participants == 0)
                )
    return SENSITIVITY.frame(rows)
