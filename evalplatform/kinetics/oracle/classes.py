"""Which class of tolerance each field of a case belongs to. Any other field is exact."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from evalplatform.pipeline.schema import Tolerance

Rules = list[tuple[str, Tolerance]]

TOLERANCE, THRESHOLD_TOLERANCE, ILL_TOLERANCE = 1e-8, 1e-10, 1e-6
_ESTIMATES = r"(km|vmax|intervals\.(km|vmax)\.estimateLn)"
_FIELDS = {
    "conc": r"(km|intervals\.km\.(low|high)\.value)",
    "span": r"(vmax|intervals\.vmax\.(low|high)\.value)",
    "rss": r"(rss|intervals\.rssMin)",
    "threshold": r"intervals\.(threshold|fQuantile|box\.\w+\[\d\])",
    "one": r"(intervals\.(km|vmax)\.(estimateLn|low\.ln|high\.ln)|kcatInterval\.(low|high))",
}
ILL_CONDITIONED = dict.fromkeys(
    ("unsaturated", "unsaturated-noisy"),
    "Km is over ten times the top level, so Km and Vmax slide together along a ridge on which "
    "the RSS is flat to rounding; an optimiser that watches the RSS stops anywhere on it.",
)
DESCRIPTION = {
    "rules": [
        {"pattern": rf"^cases\[\d+\]\.expected\.{fields}$", "class": name}
        for name, fields in _FIELDS.items()
    ],
    "default": "exact",
    "spanFrom": "rate",
    "scales": "A difference is divided by the larger of the old value's size and a scale: 1e-6 "
    "for conc, the rates' range for span, 1e-20 of their sum of squares for rss, else 1 or none.",
    "tolerance": TOLERANCE,
    "thresholdTolerance": THRESHOLD_TOLERANCE,
    "illConditioned": [
        {"case": name, "fields": rf"^expected\.{_ESTIMATES}$", "reason": reason}
        for name, reason in ILL_CONDITIONED.items()
    ],
    "illTolerance": ILL_TOLERANCE,
}


def _classes(rate: Sequence[float]) -> dict[str, Tolerance]:
    scales = {
        "conc": 1e-6,
        "span": max(rate) - min(rate),
        "rss": 1e-20 * sum(value**2 for value in rate),
        "one": 1.0,
    }
    classes = {name: Tolerance(name, TOLERANCE, scale) for name, scale in scales.items()}
    return classes | {"threshold": Tolerance("threshold", THRESHOLD_TOLERANCE)}


def rules_of(prefix: str, rate: Sequence[float], *, ill_conditioned: bool) -> Rules:
    """For one case, whose `expected` fields start with `prefix`."""
    start, classes = f"^{re.escape(prefix)}", _classes(rate)
    rules = [(f"{start}{_FIELDS[name]}$", tolerance) for name, tolerance in classes.items()]
    if not ill_conditioned:
        return rules
    loosened = [
        (
            f"(?={start}{_ESTIMATES}$){pattern}",
            replace(own, name="ill-conditioned", limit=ILL_TOLERANCE),
        )
        for pattern, own in rules
    ]
    return loosened + rules


def case_rules(cases: Sequence[dict[str, Any]]) -> Rules:
    return [
        rule
        for index, case in enumerate(cases)
        for rule in rules_of(
            f"cases[{index}].expected.",
            case["rate"],
            ill_conditioned=case["name"] in ILL_CONDITIONED,
        )
    ]
