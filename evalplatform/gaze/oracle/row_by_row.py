"""The rules, one row at a time in plain Python. It shares no code with production."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from fractions import Fraction
from itertools import pairwise
from typing import Any

Row = Sequence[Any]
"""Participant, session, trial, time in milliseconds, x and y."""
Record = dict[str, Any]

_ISSUES = ("coordinate_issue", "timestamp_issue", "identifier_issue", "duplicate_timestamp")


def _finite(value: float | None) -> bool:
    return value is not None and math.isfinite(value)


def _timing(times: list[Any]) -> Record:
    exact = sorted(Fraction(time) / 1000 for time in times)
    duration = exact[-1] - exact[0] if exact else None
    gaps = [later - earlier for earlier, later in pairwise(exact)]
    return {
        "decreasing_time": any(later < earlier for earlier, later in pairwise(times)),
        "duration_s": None if duration is None else float(duration),
        "effective_rate_hz": float(len(gaps) / duration) if duration else None,
        "longest_gap_s": float(max(gaps)) if gaps else None,
    }


def _shares(counts: Mapping[str, int]) -> Record:
    record: Record = {"n_rows": counts["n_rows"]}
    for issue in (*_ISSUES, "any_row_issue"):
        record[f"{issue}_rows"] = counts[issue]
        record[f"{issue}_fraction"] = counts[issue] / counts["n_rows"]
    return record


def _count(rows: Sequence[Row], unnamed: bool) -> Counter[str]:
    occurrences = Counter(row[3] for row in rows if _finite(row[3]))
    counts: Counter[str] = Counter()
    for *_, time, x, y in rows:
        found = (not (_finite(x) and _finite(y)), not _finite(time), unnamed, occurrences[time] > 1)
        counts.update(issue for issue, present in zip(_ISSUES, found, strict=True) if present)
        counts.update(n_rows=1, any_row_issue=int(any(found)))
    return counts


def _judged(unit: Record, policy: Mapping[str, Any]) -> Record:
    failed = []
    for share in (*_ISSUES, "flagged_trial"):
        if unit.get(f"{share}_fraction", 0) > policy.get(f"max_{share}_fraction", 1):
            failed.append(f"max_{share}_fraction")
    if "n_trials" not in unit and unit["n_rows"] < policy.get("min_rows_per_trial", 0):
        failed.append("min_rows_per_trial")
    if "n_trials" in unit and unit["n_trials"] < policy.get("min_trials_per_participant", 0):
        failed.append("min_trials_per_participant")
    stepped_back = unit.get("decreasing_time") or unit.get("decreasing_time_trials")
    if stepped_back and policy.get("require_monotonic_time"):
        failed.append("require_monotonic_time")
    verdict = {"n_failed_rules": len(failed), "passes_thresholds": not failed}
    return unit | {"failed_rules": "|".join(failed)} | verdict


def _cohort(trials: list[Record], participants: list[Record], has_rules: bool) -> list[Record]:
    def sizes(some: list[Record]) -> dict[str, int]:
        return {
            "row": sum(trial["n_rows"] for trial in some),
            "trial_unit": len(some),
            "participant_unit": len({trial["participant"] for trial in some}),
        }

    passing = {unit["participant"] for unit in participants if unit["passes_thresholds"]}
    scopes = {
        "trial": [t for t in trials if t["passes_thresholds"]],
        "participant": [t for t in trials if t["participant"] in passing],
        "both": [t for t in trials if t["passes_thresholds"] and t["participant"] in passing],
    }
    all_pass = all(unit["passes_thresholds"] for unit in trials + participants)
    status = "ready_under_policy" if all_pass else "review_under_policy"
    records = []
    for scope, kept in scopes.items():
        record: Record = {"status": status if has_rules else "unassessed", "scope": scope}
        for (name, whole), left in zip(sizes(trials).items(), sizes(kept).values(), strict=True):
            record |= {f"baseline_{name}s": whole, f"excluded_{name}s": whole - left}
            record |= {f"retained_{name}s": left, f"retained_{name}_fraction": left / whole}
        records.append(record)
    return records


def evaluate(rows: Sequence[Row], policy: Mapping[str, Any]) -> dict[str, list[Record]]:
    """The trials, participants and cohort, each in order of first appearance."""
    by_trial: dict[tuple[str | None, ...], list[Row]] = {}
    for row in rows:
        key = tuple(name if name is not None and name.strip() else None for name in row[:3])
        by_trial.setdefault(key, []).append(row)
    trials = []
    pooled: dict[str | None, Counter[str]] = {}
    for (participant, session, trial), own in by_trial.items():
        counts = _count(own, participant is None or trial is None)
        ids = {"participant": participant, "session": session, "trial": trial}
        timing = _timing([row[3] for row in own if _finite(row[3])])
        trials.append(_judged(ids | _shares(counts) | timing, policy))
        pooled.setdefault(participant, Counter()).update(counts)
    participants = []
    for participant, counts in pooled.items():
        theirs = [unit for unit in trials if unit["participant"] == participant]
        flagged = sum(not unit["passes_thresholds"] for unit in theirs)
        unit = {"participant": participant, **_shares(counts), "n_trials": len(theirs)}
        unit |= {"flagged_trials": flagged, "flagged_trial_fraction": flagged / len(theirs)}
        unit["decreasing_time_trials"] = sum(each["decreasing_time"] for each in theirs)
        participants.append(_judged(unit, policy))
    has_rules = any(value is not False for value in policy.values())
    cohort = _cohort(trials, participants, has_rules)
    return {"trials": trials, "participants": participants, "cohort": cohort}
