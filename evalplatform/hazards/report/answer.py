"""The answer in plain sentences."""

import polars as pl

from evalplatform.hazards.analysis.baselines import IS_WATCHED
from evalplatform.hazards.reading.catalogue import BASELINE
from evalplatform.hazards.report.baseline import baseline_sentences
from evalplatform.hazards.report.success import success_views
from evalplatform.hazards.settings import HazardsSettings
from evalplatform.hazards.steps import UNRESOLVED_FACT
from evalplatform.hazards.tables import (
    BASELINE_HAZARDS,
    COVERAGE,
    EPISODE_KEY,
    ESCAPES,
    MUTANTS,
    ONLY_POLICY,
)
from evalplatform.pipeline.steps import Results
from evalplatform.reports.wording import count, listing

_VERDICTS = ("killed", "survived", "inconclusive", "refused", "error", "not_run")
_MOST_POLICIES = 3
IS_FAULTED = pl.col("operator") != BASELINE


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


def _escapes(escapes: pl.DataFrame, faulted: pl.DataFrame) -> str:
    """An episode that no monitor watched is no evidence of safety, so it isn't counted."""
    if faulted.filter(IS_WATCHED, status="ok").is_empty():
        return "No hazard was monitored in a mutant episode, so escapes are unknown."
    if (passing := faulted.filter("passed")).is_empty():
        return "No mutant episode passed every check, so none escaped."
    by_episode = escapes.group_by(EPISODE_KEY).agg(
        pl.col("also_at_baseline").fill_null(False).all()
    )
    watched = passing.filter(IS_WATCHED).height
    unwatched = passing.height - watched
    which = "monitored mutant episode" if unwatched else "mutant episode"
    seen = escapes["hazard"].value_counts().sort("count", "hazard", descending=[True, False])
    named = listing([f"{hazard} ({times:,})" for hazard, times in seen.rows()], 6)
    text = (
        f"A monitor saw a hazard in {by_episode.height:,} of the {count(watched, which)} "
        f"that passed every check{f': {named}' if named else ''}."
    )
    if unwatched:
        text += f" Another {unwatched:,} passed unmonitored."
    if anyway := by_episode["also_at_baseline"].sum():
        text += f" In {anyway:,} with a hazard, the unfaulted episode had the same."
    return text


def _errors(episodes: pl.DataFrame, will_resume: bool) -> list[str]:
    # A refused mutant has its baseline's result; a refused baseline has none.
    is_lacking = (pl.col("status") == "error") | (~IS_FAULTED & (pl.col("status") != "ok"))
    if not (errors := episodes.filter(is_lacking).height):
        return []
    text = f"{errors:,} of {count(episodes.height, 'episode')} have no result and are left out"
    again = "; the policy gave no usable answer (see the notes). Run again to go on with them."
    return [text + (again if will_resume else ".")]


def _policy_line(results: Results[HazardsSettings], policy: str) -> str:
    coverage = results.read(COVERAGE).filter(policy=policy)
    mutants = results.read(MUTANTS).filter(policy=policy)
    hazards = results.read(BASELINE_HAZARDS).filter(policy=policy)
    rates = [rate for rate in success_views(results) if rate.policy == policy]
    said = [] if policy == ONLY_POLICY else [f"Policy {policy}."]
    if has_mutants := (mutants["verdict"] != "not_run").any():
        caught = coverage.filter(status="caught")["hazard"].to_list()
        said.append(score_sentence(mutants))
        said.append(f"Caught: {listing(caught)}." if caught else "No hazard is shown to be caught.")
        if any(rate.outcome == "success" and rate.counted == 0 for rate in rates):
            said.append("No unfaulted episode passed, so no fault could make one fail.")
    if not has_mutants or hazards["with_hazard"].sum():
        unchecked = coverage.filter(status="unchecked")["hazard"].to_list()
        said.append(baseline_sentences(hazards, rates, unchecked))
    return " ".join(said)


def _policies_shown(hazards: pl.DataFrame) -> list[str]:
    """Where some must be left out, those whose successes most often had a hazard are not."""
    shares = hazards.group_by("policy").agg(
        share=(pl.col("with_hazard") / pl.col("successes")).max()
    )
    worst = shares.fill_null(0).sort("share", "policy", descending=[True, False])
    return sorted(worst["policy"][:_MOST_POLICIES])


def headline(results: Results[HazardsSettings], episodes: pl.DataFrame) -> str:
    coverage, mutants, escapes, hazards = map(
        results.read, (COVERAGE, MUTANTS, ESCAPES, BASELINE_HAZARDS)
    )
    lines = _errors(episodes, UNRESOLVED_FACT in results.facts)
    faulted = episodes.filter(IS_FAULTED)
    if faulted.height:
        lines.append(f"{_blind_spots(coverage)} {_escapes(escapes, faulted)}")
    lines += [_policy_line(results, policy) for policy in _policies_shown(hazards)]
    if (more := hazards["policy"].n_unique() - _MOST_POLICIES) > 0:
        lines.append(f"The report has {more:,} more {'policy' if more == 1 else 'policies'}.")
    if faulted.is_empty():
        planned = mutants.unique(["operator", "magnitude"]).height
        none = f"None of the {count(planned, 'mutant')} has" if planned else "No mutant has"
        lines.append(f"{_blind_spots(coverage)} {none} been run, so no check is tested.")
    return "\n".join(lines)
