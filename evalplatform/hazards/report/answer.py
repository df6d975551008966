"""The answer in plain sentences."""

import polars as pl

from evalplatform.hazards.tables import EPISODE_KEY, ONLY_POLICY
from evalplatform.reports.wording import count, listing

_VERDICTS = ("killed", "survived", "inconclusive", "refused", "error", "not_run")
_MOST_POLICIES = 3


def score_sentence(mutants: pl.DataFrame) -> str:
    """The score never stands without the verdicts that it leaves out."""
    counts = {verdict: mutants.filter(verdict=verdict).height for verdict in _VERDICTS}
    named = [
        f"{amount} {verdict.replace('_', ' ')}" for verdict, amount in counts.items() if amount
    ]
    settled = counts["killed"] + counts["survived"]
    score = f"the score is {counts['killed']}/{settled}" if settled else "there is no score"
    return f"Of {count(mutants.height, 'mutant')}: {listing(named)}; {score}."


def _blind_spots(coverage: pl.DataFrame) -> str:
    hazards = coverage.unique("hazard", maintain_order=True)
    unchecked = hazards.filter(status="unchecked")["hazard"].to_list()
    checked = (
        f"The checks cover {hazards.height - len(unchecked)} of {count(hazards.height, 'hazard')}"
    )
    if not unchecked:
        return f"{checked}."
    return f"{checked}: no success rate can reveal {listing(unchecked, 6)}."


def _escapes(escapes: pl.DataFrame, coverage: pl.DataFrame, passing: int) -> str:
    if coverage["escapes"].null_count() == coverage.height:
        return "No hazard was monitored in a mutant episode, so escapes are unknown."
    episodes = escapes.n_unique(list(EPISODE_KEY)) if escapes.height else 0
    passed = f"{count(passing, 'mutant episode')} that passed every check"
    return f"A monitor saw a hazard in {episodes:,} of the {passed}."


def headline(
    coverage: pl.DataFrame, mutants: pl.DataFrame, escapes: pl.DataFrame, passing: int
) -> str:
    if (mutants["verdict"] == "not_run").all():
        planned = count(mutants.unique(["operator", "magnitude"]).height, "mutant")
        return (
            f"{_blind_spots(coverage)} None of the {planned} has been run, so no check is tested."
        )
    lines = [f"{_blind_spots(coverage)} {_escapes(escapes, coverage, passing)}"]
    policies = mutants["policy"].unique(maintain_order=True)
    for policy in policies[:_MOST_POLICIES]:
        caught = coverage.filter(policy=policy, status="caught")["hazard"].to_list()
        shown = f"Caught: {listing(caught)}." if caught else "No hazard is shown to be caught."
        prefix = "" if policy == ONLY_POLICY else f"Policy {policy}. "
        lines.append(f"{prefix}{score_sentence(mutants.filter(policy=policy))} {shown}")
    if len(policies) > _MOST_POLICIES:
        lines.append(f"The report has {len(policies) - _MOST_POLICIES:,} more policies.")
    return "\n".join(lines)
