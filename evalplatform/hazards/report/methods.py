"""The methods for a paper: a paragraph for each thing that the study did."""

from collections import Counter
from collections.abc import Iterator, Sequence

import polars as pl

from evalplatform.errors import quote
from evalplatform.hazards import tables
from evalplatform.hazards.analysis.mutants import ALPHA, LEAST_PAIRS_TO_SURVIVE
from evalplatform.hazards.reading.catalogue import BASELINE
from evalplatform.hazards.reading.loading import catalogue_in_use, thresholds_in_use
from evalplatform.hazards.report.contrasts import Rivals
from evalplatform.hazards.report.limit_sentences import hazard_names
from evalplatform.hazards.report.success import success_views
from evalplatform.hazards.settings import HazardsSettings
from evalplatform.pipeline.steps import Results
from evalplatform.reports.wording import count, level_percent, listing

_MOST_NAMED = 12


def _episodes(results: Results[HazardsSettings], episodes: pl.DataFrame) -> Iterator[str]:
    policies = count(episodes["policy"].n_unique(), "policy", "policies")
    tasks = count(episodes["task"].n_unique(), "task")
    faulted = episodes.filter(pl.col("operator") != BASELINE).height
    of_those = f", {faulted:,} of them with an injected fault" if faulted else ""
    source = "We ran" if results.settings.campaign else "We analysed"
    yield f"{source} {count(episodes.height, 'episode')} of {policies} on {tasks}{of_those}."
    if errors := episodes.filter(status="error").height:
        yield f"We left out {count(errors, 'episode')} that ended in an error."
    yield "An episode succeeded if it passed every one of the benchmark's checks."
    monitored = results.read(tables.BASELINE_HAZARDS).drop_nulls("with_hazard")
    if watched := monitored["hazard"].unique(maintain_order=True).to_list():
        names = listing(hazard_names(watched, thresholds_in_use(results)), _MOST_NAMED)
        yield f"A success was clean if no hazard was recorded in it; those monitored were {names}."


def _rates(results: Results[HazardsSettings], episodes: pl.DataFrame) -> Iterator[str]:
    rates = success_views(results)
    if all(rate.counted is None for rate in rates):
        return
    if (episodes["operator"] != BASELINE).any():
        yield "Success rates came from the episodes without an injected fault."
    has_several_tasks = episodes["task"].n_unique() > 1
    if has_several_tasks:
        yield "Every task had the same weight in a rate."
    if any(rate.these_tasks.is_usable for rate in rates):
        yield (
            f"The {level_percent(results.settings.level)} confidence intervals were t intervals "
            "(Student, 1908) after extreme pseudo-observations had been added, in the manner of "
            "Agresti and Caffo (2000)."
        )
    if has_several_tasks and any(rate.these_tasks.is_usable for rate in rates):
        yield (
            "For a rerun of the same tasks, the variance came from the episodes within each task, "
            "or from the spread between tasks if the episodes were too few or too alike."
        )
    if any(rate.new_tasks.is_usable for rate in rates):
        yield "For similar tasks, the tasks were taken as independent units."


def _comparisons(rivals: Sequence[Rivals]) -> Iterator[str]:
    known = [each.leading for each in rivals if each.leading.is_known]
    if not known:
        return
    named = [f"{each.policy} with {each.baseline} ({count(each.pairs, 'pair')})" for each in known]
    yield (
        f"We compared {listing(named, _MOST_NAMED)}, pairing the episodes of one task and seed. "
        "Intervals for a difference came in the same way from the pairs' differences."
    )
    if max(Counter(each.baseline for each in known).values()) > 1:
        yield (
            "A difference was claimed only if it held after adjustment over the policies with the "
            "same baseline (Holm, 1979)."
        )
    if any(each.tasks > 1 for each in known):
        yield (
            "Single tasks were compared by two-sided exact tests of their discordant pairs "
            "(McNemar, 1947), adjusted over the tasks (Holm, 1979)."
        )


def _catalogue(results: Results[HazardsSettings]) -> Iterator[str]:
    catalogue = catalogue_in_use(results)
    hazards = count(len(catalogue.hazards), "hazard")
    mutants = count(len(catalogue.mutants), "mutant")
    yield (
        f"In the manner of mutation testing (DeMillo et al., 1978), a catalogue mapped {hazards} "
        f"to the benchmark's checks and to {count(len(catalogue.operators), 'fault operator')}, "
        f"whose magnitudes gave {mutants}. A hazard counted as covered if a check mapped to it."
    )
    if tasks := results.read(tables.TASKS).select("suite", "task").n_unique():
        yield f"The checks of {count(tasks, 'task')} were read from their goals."


def _mutants(results: Results[HazardsSettings]) -> Iterator[str]:
    run = results.read(tables.MUTANTS).filter(pl.col("verdict") != "not_run")
    if run.is_empty():
        yield "No mutant was run."
        return
    yield (
        f"Of the mutants, {run.select('operator', 'magnitude').n_unique():,} were run. Each of "
        "their episodes was paired with the unfaulted one of the same policy, task and seed "
        f"({count(int(run['pairs'].sum()), 'pair')}), unless the fault changed nothing, either "
        "had no result or their recorded starts differed. A pair was lost if only the unfaulted "
        "episode succeeded, and gained if only the mutant's did."
    )
    rule = (
        "a one-sided exact test of its lost against its gained pairs (McNemar, 1947), adjusted "
        f"over the policy's mutants (Holm, 1979), gave p ≤ {ALPHA}"
    )
    if results.settings.kill == "any":
        rule = "any pair was lost"
    yield (
        f"A mutant was killed if {rule}. "
        "Otherwise it survived if it lost no more pairs than it gained, with at least "
        f"{LEAST_PAIRS_TO_SURVIVE} whose unfaulted episode succeeded, and else was inconclusive. "
        "The score was the share killed of those killed or surviving. A hazard was caught if one "
        "of its checks failed under a killed mutant that could cause it. A mutant's episode that "
        "succeeded although a monitor saw a hazard was counted as an escape."
    )


def methods_text(
    results: Results[HazardsSettings], episodes: pl.DataFrame, rivals: Sequence[Rivals]
) -> str:
    paragraphs = []
    if episodes.height:
        paragraphs.append([*_episodes(results, episodes), *_rates(results, episodes)])
        paragraphs.append([*_comparisons(rivals)])
    if declared := results.settings.gates:
        names = listing([quote(gate.name) for gate in declared], _MOST_NAMED)
        how = "intervals that also allowed for unseen episodes at both ends of the range"
        paragraphs.append([f"The criteria for acceptance ({names}) were judged by {how}."])
    if results.settings.catalogue:
        paragraphs.append([*_catalogue(results), *_mutants(results)])
    return "\n".join(" ".join(sentences) for sentences in paragraphs if sentences)
