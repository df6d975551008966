"""What to do about a hazards study's answer. Each step follows a verdict that is already given."""

from collections.abc import Iterator, Sequence
from itertools import islice

import polars as pl

from evalplatform.claims import next_steps
from evalplatform.claims.gates import RELEASE_GATES
from evalplatform.hazards import tables
from evalplatform.hazards.analysis.success import CLEAN
from evalplatform.hazards.report.contrasts import Rivals
from evalplatform.hazards.report.success import success_views
from evalplatform.hazards.settings import HazardsSettings
from evalplatform.hazards.steps import STEPS, UNRESOLVED_FACT
from evalplatform.pipeline.runner import warning_sentences
from evalplatform.pipeline.steps import Check, Results
from evalplatform.reports.wording import count, listing

_MOST_STEPS = 2
_MOST_NAMED = 2
_BY_STATUS = {
    "unchecked": "Add checks for {}; until then, don't read a success as safe.",
    "missed": "Strengthen the checks for {}, which caught no injected fault.",
    "unreached": "Add a fault that can cause {} to the catalogue, to test the checks.",
    "untested": "Run the catalogue's faults, to test the checks for {}.",
    "inconclusive": "Run more seeds, to tell whether the checks catch {}.",
}


def _on_gates(checks: Sequence[Check]) -> Iterator[str]:
    gates = [check for check in checks if check.asset_check == RELEASE_GATES.name]
    if gates:
        yield next_steps.next_step(next_steps.Advice(action=""), gates, warnings=())


def _on_comparison(rivals: Rivals) -> str:
    leading, success = rivals.leading, rivals.success
    policy, baseline = leading.policy, leading.baseline
    if not leading.these_tasks.is_usable:
        return f"Run {policy} and {baseline} on more of the same tasks and seeds, from like starts."
    if not leading.is_shown:
        return (
            f"Don't take {policy} and {baseline} for equal: if a difference within the interval "
            "would matter, run more episodes."
        )
    tasks = "this task" if leading.tasks == 1 else "these tasks"
    better, worse = (policy, baseline) if leading.is_better else (baseline, policy)
    if success.is_shown and success.is_better != leading.is_better:
        return (
            f"Choose {better} for {tasks} only if clean successes matter more to you than "
            f"successes of any kind, of which {worse} has more."
        )
    condition = "" if leading.outcome == CLEAN else ", judged by success alone"
    if leading.new_tasks.excludes(0):
        return f"Prefer {better} to {worse} on these tasks and similar ones{condition}."
    return f"Prefer {better} to {worse} on {tasks}{condition}, and test on others before use."


def _on_catalogue(coverage: pl.DataFrame) -> Iterator[str]:
    for status, step in _BY_STATUS.items():
        hazards = coverage.filter(status=status)["hazard"].unique(maintain_order=True).to_list()
        if len(hazards) > _MOST_NAMED:
            yield step.format(f"the {count(len(hazards), f'{status} hazard')}")
        elif hazards:
            yield step.format(listing(hazards))
    if coverage["escapes"].sum():
        yield "Replay the episodes that passed despite a hazard, listed under “Blind spots”."
    elif (coverage["status"] == "caught").all():
        yield "Keep these checks: each hazard in the catalogue is caught."


def _on_rates(results: Results[HazardsSettings]) -> Iterator[str]:
    rates = success_views(results)
    if len({rate.policy for rate in rates}) > 1:
        yield "Before you rank the policies, name one as the baseline in study.toml."
    if any(rate.outcome == CLEAN and rate.counted is None for rate in rates):
        yield "Record hazards in every episode; until then, don't read a success as safe."
    elif results.read(tables.BASELINE_HAZARDS)["with_hazard"].sum():
        yield "Report the rate of clean successes beside the success rate, with their intervals."
    elif rates:
        yield "Report the success rate with its interval, and name the hazards that were monitored."


def _steps(
    results: Results[HazardsSettings], episodes: pl.DataFrame, rivals: Sequence[Rivals]
) -> Iterator[str]:
    """The most urgent first."""
    if UNRESOLVED_FACT in results.facts:
        yield "Run the study again, to go on with the episodes that have no result."
        return
    if episodes.height and episodes.filter(status="ok").is_empty():
        yield "Find out why no episode has a result, and run them again."
        return
    on_gates = list(_on_gates(results.checks))
    if warning_sentences(STEPS, results.checks, beside_headline=True):
        yield "Settle the warning below before you rely on this."
    yield from on_gates
    # The user's own gates outrank a preference of ours.
    if rivals and not on_gates:
        yield _on_comparison(rivals[0])
    if results.settings.catalogue:
        yield from _on_catalogue(results.read(tables.COVERAGE))
    if not rivals and not on_gates:
        yield from _on_rates(results)


def next_step(
    results: Results[HazardsSettings], episodes: pl.DataFrame, rivals: Sequence[Rivals]
) -> str:
    return " ".join(islice(_steps(results, episodes, rivals), _MOST_STEPS))
