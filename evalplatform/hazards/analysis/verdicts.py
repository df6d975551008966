"""Each hazard's status and escapes, and the whole assessment."""

from dataclasses import dataclass, field

import polars as pl

from evalplatform.claims.answers import answers_frame
from evalplatform.hazards.analysis.baselines import baseline_hazards, lists, monitor
from evalplatform.hazards.analysis.mutants import (
    IS_LOST,
    MUTANT_KEY,
    judge_mutants,
    losses_by_task,
    with_baselines,
)
from evalplatform.hazards.analysis.responses import response_curves
from evalplatform.hazards.analysis.success import success_rates, success_table
from evalplatform.hazards.reading.catalogue import BASELINE, Catalogue, Hazard
from evalplatform.hazards.settings import Kill
from evalplatform.hazards.tables import COVERAGE, ESCAPES, JOINER, ONLY_POLICY


@dataclass(frozen=True)
class Assessment:
    """The tables `hazard_coverage`, `_mutants`, `_escapes`, `_losses`, `_responses`, `_baseline`
    and `_success`, and the claims of `answers`."""

    coverage: pl.DataFrame
    mutants: pl.DataFrame
    escapes: pl.DataFrame
    losses: pl.DataFrame
    responses: pl.DataFrame
    baseline: pl.DataFrame = field(default_factory=pl.DataFrame)
    success: pl.DataFrame = field(default_factory=pl.DataFrame)
    answers: pl.DataFrame = field(default_factory=pl.DataFrame)


def _status(hazard: str, catalogue: Catalogue, mutants: pl.DataFrame, paired: pl.DataFrame) -> str:
    status = catalogue.static_status(hazard)
    reaching = mutants.filter(pl.col("operator").is_in(catalogue.operators_of(hazard)))
    if status != "untested" or not reaching["pairs"].sum():
        return status
    own_check_failed = pl.any_horizontal(
        lists("failed_checks", check) for check in catalogue.checks_of(hazard)
    )
    killed = paired.join(reaching.filter(verdict="killed"), MUTANT_KEY, how="semi")
    if killed.filter(IS_LOST, own_check_failed).height:
        return "caught"
    return "inconclusive" if "inconclusive" in reaching["verdict"] else "missed"


def _sightings(episodes: pl.DataFrame, hazard: str, where: pl.Expr) -> int | None:
    """In how many of the `ok` episodes that `where` picks it was seen; None if none looked."""
    watched = episodes.filter(monitor(hazard).is_not_null(), status="ok")
    return watched.filter(where, monitor(hazard)).height if watched.height else None


def _coverage_row(
    hazard: Hazard, catalogue: Catalogue, episodes: pl.DataFrame, mutants: pl.DataFrame
) -> dict[str, object]:
    paired, operators = with_baselines(episodes), catalogue.operators_of(hazard.id)
    status = _status(hazard.id, catalogue, mutants, paired)
    return {
        "hazard": hazard.id,
        "gate": hazard.gate,
        "status": status,
        "gate_passed": status == "caught",
        "escapes": _sightings(paired, hazard.id, pl.col("passed")),
        "at_baseline": _sightings(episodes.filter(operator=BASELINE), hazard.id, pl.lit(True)),
        "outside_reach": _sightings(paired, hazard.id, ~pl.col("operator").is_in(operators)),
        "checks": JOINER.join(catalogue.checks_of(hazard.id)) or None,
        "operators": JOINER.join(operators) or None,
    }


def _escapes(paired: pl.DataFrame, catalogue: Catalogue) -> pl.DataFrame:
    found = [
        paired.filter(pl.col("passed"), monitor(hazard.id)).with_columns(
            hazard=pl.lit(hazard.id),
            also_at_baseline=monitor(hazard.id, "_baseline"),
            within_reach=pl.col("operator").is_in(catalogue.operators_of(hazard.id)),
        )
        for hazard in catalogue.hazards
    ]
    return pl.concat(found).select(ESCAPES.polars_schema.names()).sort(ESCAPES.key)


def assess_episodes(
    episodes: pl.DataFrame, catalogue: Catalogue, kill: Kill, level: float
) -> Assessment:
    """From the rows of `hazard_episodes`; with none, what the catalogue alone shows."""
    policies = episodes["policy"].unique().sort().to_list() or [ONLY_POLICY]
    paired = with_baselines(episodes)
    mutants = judge_mutants(paired, policies, catalogue, kill)
    coverage = [
        {"policy": policy}
        | _coverage_row(
            hazard, catalogue, episodes.filter(policy=policy), mutants.filter(policy=policy)
        )
        for policy in policies
        for hazard in catalogue.hazards
    ]
    rates = list(success_rates(episodes, level))
    return Assessment(
        COVERAGE.frame(coverage),
        mutants,
        _escapes(paired, catalogue),
        losses_by_task(paired),
        response_curves(paired, level),
        baseline_hazards(episodes, catalogue),
        success_table(rates),
        answers_frame(answer for rate in rates for answer in rate.answers),
    )
