"""The answer in plain sentences."""

from collections.abc import Iterator, Sequence

import polars as pl

from evalplatform.hazards.analysis.baselines import IS_WATCHED
from evalplatform.hazards.reading.catalogue import BASELINE
from evalplatform.hazards.reading.loading import thresholds_in_use
from evalplatform.hazards.report import limit_sentences
from evalplatform.hazards.report.baseline import baseline_lines
from evalplatform.hazards.report.caveats import caveats
from evalplatform.hazards.report.comparisons import comparison_lines
from evalplatform.hazards.report.contrasts import Rivals
from evalplatform.hazards.report.success import success_views
from evalplatform.hazards.settings import HazardsSettings
from evalplatform.hazards.steps import UNRESOLVED_FACT
from evalplatform.hazards.tables import (
    BASELINE_HAZARDS,
    COVERAGE,
    EPISODE_KEY,
    ESCAPES,
    LIMITS,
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


def _escapes(escapes: pl.DataFrame, faulted: pl.DataFrame, on_limits: Sequence[str]) -> str:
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
    text = " ".join(filter(None, [text, *on_limits]))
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


def _mutant_line(results: Results[HazardsSettings], policy: str) -> str:
    mutants = results.read(MUTANTS).filter(policy=policy)
    if not (mutants["verdict"] != "not_run").any():
        return ""
    caught = results.read(COVERAGE).filter(policy=policy, status="caught")["hazard"].to_list()
    said = [score_sentence(mutants)]
    said.append(f"Caught: {listing(caught)}." if caught else "No hazard is shown to be caught.")
    rates = (rate for rate in success_views(results) if rate.policy == policy)
    if any(rate.outcome == "success" and rate.counted == 0 for rate in rates):
        said.append("No unfaulted episode passed, so no fault could make one fail.")
    if results.settings.kill == "any" and mutants.filter(verdict="killed")["assumed_starts"].sum():
        said.append("No start was recorded, so a kill may only mean that a pair began differently.")
    return " ".join(said)


def _policy_lines(results: Results[HazardsSettings], policy: str, *, has_faults: bool) -> list[str]:
    hazards = results.read(BASELINE_HAZARDS).filter(policy=policy)
    on_mutants = _mutant_line(results, policy)
    lines = []
    if not on_mutants or hazards["with_hazard"].sum():
        rates = [rate for rate in success_views(results) if rate.policy == policy]
        unchecked = results.read(COVERAGE).filter(policy=policy, status="unchecked")["hazard"]
        thresholds = thresholds_in_use(results)
        lines = baseline_lines(
            hazards, rates, unchecked.to_list(), thresholds, has_faults=has_faults
        )
    # Under a line on mutants, a further one would no longer be plainly about this policy.
    first, *rest = [" ".join([on_mutants, *lines]).strip()] if on_mutants else lines
    return [first if policy == ONLY_POLICY else f"Policy {policy}. {first}", *rest]


def _policies_shown(hazards: pl.DataFrame, policies: Sequence[str]) -> list[str]:
    """Where some must be left out, those whose successes most often had a hazard are not."""
    shares = hazards.group_by("policy").agg(
        share=(pl.col("with_hazard") / pl.col("successes")).max()
    )
    share_of = dict(shares.fill_null(0).rows())
    return sorted(sorted(policies, key=lambda policy: -share_of.get(policy, 0))[:_MOST_POLICIES])


def _more(amount: int, noun: str, plural: str) -> list[str]:
    more = amount - _MOST_POLICIES
    return [f"The report has {count(more, f'more {noun}', f'more {plural}')}."] if more > 0 else []


def _comparison_lines(results: Results[HazardsSettings], rivals: Sequence[Rivals]) -> Iterator[str]:
    limits = results.read(LIMITS)
    thresholds = thresholds_in_use(results)
    monitored = results.read(BASELINE_HAZARDS).drop_nulls("with_hazard")
    watched = monitored["hazard"].unique(maintain_order=True).to_list()
    meaning = ""
    if watched and any(each.clean.is_known for each in rivals):
        meaning = limit_sentences.meaning_of_clean(watched, thresholds)
    for each in rivals[:_MOST_POLICIES]:
        yield from comparison_lines(each, has_hazards=bool(watched))
        if each.leading.these_tasks.is_usable:
            yield " ".join(caveats(each))
        with_curves = thresholds if each.clean.baseline == results.settings.baseline else []
        on_limits = [
            limit_sentences.verdict_over_limits(limits, t, each.clean) for t in with_curves
        ]
        yield " ".join(filter(None, [meaning, *on_limits]))
        meaning = ""
    yield from _more(len(rivals), "comparison", "comparisons")


def _escape_lines(results: Results[HazardsSettings], faulted: pl.DataFrame) -> list[str]:
    limits = results.read(LIMITS)
    resting = [limit_sentences.escapes_over_limits(limits, t) for t in thresholds_in_use(results)]
    escapes = _escapes(results.read(ESCAPES), faulted, resting)
    return [_blind_spots(results.read(COVERAGE)), escapes]


def _untested_lines(results: Results[HazardsSettings]) -> list[str]:
    planned = results.read(MUTANTS).unique(["operator", "magnitude"]).height
    none = f"None of the {count(planned, 'mutant')} has" if planned else "No mutant has"
    return [_blind_spots(results.read(COVERAGE)), f"{none} been run, so no check is tested."]


def headline(
    results: Results[HazardsSettings], episodes: pl.DataFrame, rivals: Sequence[Rivals]
) -> str:
    faulted = episodes.filter(IS_FAULTED)
    lines = list(_comparison_lines(results, rivals))
    if faulted.height:
        lines += _escape_lines(results, faulted)
    # A comparison has said how often its policies succeed.
    compared = {
        name for r in rivals if r.leading.is_known for name in (r.clean.policy, r.clean.baseline)
    }
    policies = sorted({*episodes["policy"].unique()} - compared | {*faulted["policy"].unique()})
    shown = _policies_shown(results.read(BASELINE_HAZARDS), policies)
    for policy in shown:
        lines += _policy_lines(results, policy, has_faults=faulted.height > 0)
    lines += _more(len(policies), "policy", "policies")
    if faulted.is_empty() and len(policies) > 1 and not rivals:
        lines.append("To compare the policies, name one as the baseline in study.toml.")
    if faulted.is_empty() and results.settings.catalogue:
        lines += _untested_lines(results)
    # The gaps follow the verdict, unless they are all that there is to tell.
    place = 1 if (episodes["status"] == "ok").any() else 0
    lines[place:place] = _errors(episodes, UNRESOLVED_FACT in results.facts)
    return "\n".join(filter(None, lines))
