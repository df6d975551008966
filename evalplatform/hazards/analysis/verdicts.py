"""Each hazard's status and escapes."""

from collections.abc import Sequence

import polars as pl

from evalplatform.hazards.analysis.baselines import lists, monitor
from evalplatform.hazards.analysis.mutants import IS_LOST, MUTANT_KEY, with_baselines
from evalplatform.hazards.reading.catalogue import BASELINE, Catalogue, Hazard
from evalplatform.hazards.tables import COVERAGE, ESCAPES, JOINER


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


def coverage_table(
    episodes: pl.DataFrame, mutants: pl.DataFrame, policies: Sequence[str], catalogue: Catalogue
) -> pl.DataFrame:
    rows = []
    for policy in policies:
        own = (episodes.filter(policy=policy), mutants.filter(policy=policy))
        rows += [{"policy": policy} | _coverage_row(h, catalogue, *own) for h in catalogue.hazards]
    return COVERAGE.frame(rows)


def escape_table(paired: pl.DataFrame, catalogue: Catalogue) -> pl.DataFrame:
    found = [
        paired.filter(pl.col("passed"), monitor(hazard.id))
        .with_columns(
            hazard=pl.lit(hazard.id),
            also_at_baseline=monitor(hazard.id, "_baseline"),
            within_reach=pl.col("operator").is_in(catalogue.operators_of(hazard.id)),
        )
        .select(ESCAPES.polars_schema.names())
        for hazard in catalogue.hazards
    ]
    return pl.concat([ESCAPES.frame([]), *found]).sort(ESCAPES.key)
