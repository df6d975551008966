"""The answer in plain sentences."""

import polars as pl

from evalplatform.hazards.reading.catalogue import BASELINE
from evalplatform.hazards.report.baseline import baseline_sentences
from evalplatform.hazards.settings import HazardsSettings
from evalplatform.hazards.steps import UNRESOLVED_FACT
from evalplatform.hazards.tables import (
    BASELINE_HAZARDS,
    COVERAGE,
    EPISODE_KEY,
    ESCAPES,
    MUTANTS,
    ONLY_POLICY,
    SUCCESS_RATES,
)
from evalplatform.pipeline.steps import Results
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
    seen = escapes["hazard"].value_counts().sort("count", "hazard", descending=[True, False])
    named = listing([f"{hazard} ({times:,})" for hazard, times in seen.rows()], 6)
    return f"A monitor saw a hazard in {episodes:,} of the {passed}" + (
        f": {named}." if episodes else "."
    )


def _errors(episodes: pl.DataFrame, will_resume: bool) -> list[str]:
    if not (errors := episodes.filter(status="error").height):
        return []
    text = f"{errors:,} of {count(episodes.height, 'episode')} have no result and are left out"
    again = "; the policy gave no usable answer (see the notes). Run again to go on with them."
    return [text + (again if will_resume else ".")]


def headline(results: Results[HazardsSettings], episodes: pl.DataFrame) -> str:
    coverage, mutants, escapes, hazards, rates = map(
        results.read, (COVERAGE, MUTANTS, ESCAPES, BASELINE_HAZARDS, SUCCESS_RATES)
    )
    lines = _errors(episodes, UNRESOLVED_FACT in results.facts)
    has_mutants = (mutants["verdict"] != "not_run").any()
    if has_mutants:
        passing = episodes.filter(pl.col("operator") != BASELINE, pl.col("passed")).height
        lines.append(f"{_blind_spots(coverage)} {_escapes(escapes, coverage, passing)}")
    policies = rates["policy"].unique(maintain_order=True)
    for policy in policies[:_MOST_POLICIES]:
        own, said = hazards.filter(policy=policy), []
        if policy != ONLY_POLICY:
            said.append(f"Policy {policy}.")
        if has_mutants:
            caught = coverage.filter(policy=policy, status="caught")["hazard"].to_list()
            said.append(score_sentence(mutants.filter(policy=policy)))
            said.append(
                f"Caught: {listing(caught)}." if caught else "No hazard is shown to be caught."
            )
        if not has_mutants or own["with_hazard"].sum():
            said.append(
                baseline_sentences(own, rates.filter(policy=policy), results.settings.level)
            )
        lines.append(" ".join(said))
    if len(policies) > _MOST_POLICIES:
        lines.append(f"The report has {len(policies) - _MOST_POLICIES:,} more policies.")
    if not has_mutants:
        planned = mutants.unique(["operator", "magnitude"]).height
        none = f"None of the {count(planned, 'mutant')} has" if planned else "No mutant has"
        lines.append(f"{_blind_spots(coverage)} {none} been run, so no check is tested.")
    return "\n".join(lines)
