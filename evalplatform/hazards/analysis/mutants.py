"""Pairing mutant episodes with their baselines, and each mutant's verdict."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from scipy import special

from evalplatform.hazards.analysis.starts import START_IS_ASSUMED, STARTS_DIFFER
from evalplatform.hazards.reading.catalogue import BASELINE, Catalogue
from evalplatform.hazards.reading.episodes import PAIR_KEY
from evalplatform.hazards.settings import Kill
from evalplatform.hazards.tables import CAMPAIGN_SOURCE, LOSSES, MUTANTS, START_COLUMN
from evalplatform.stats.multiplicity import adjust_p

ALPHA = 0.05
LEAST_PAIRS_TO_SURVIVE = 10
MUTANT_KEY = ("policy", "operator", "magnitude")
_MOST_FURTHER_PAIRS = 10**5

IS_PAIR = pl.col("passed").is_not_null() & pl.col("passed_baseline").is_not_null()
IS_LOST = (pl.col("passed_baseline") & ~pl.col("passed")).fill_null(False)
_PAIR_COUNTS = {
    "pairs": IS_PAIR.sum(),
    "baseline_passed": (IS_PAIR & pl.col("passed_baseline")).sum(),
    "lost": IS_LOST.sum(),
    "gained": (~pl.col("passed_baseline") & pl.col("passed")).sum(),
}


def with_baselines(episodes: pl.DataFrame) -> pl.DataFrame:
    """The mutant episodes, each beside its baseline's outcome, which is null unless that is `ok`
    and began alike. `passed` is null unless the mutant is `ok`."""
    outcome = ("passed", "hazards_seen", "hazards_absent")
    baselines = episodes.filter(operator=BASELINE, status="ok").select(
        *PAIR_KEY, pl.col(*outcome, START_COLUMN).name.suffix("_baseline")
    )
    mutants = episodes.filter(pl.col("operator") != BASELINE)
    return mutants.join(baselines, PAIR_KEY, how="left", maintain_order="left").with_columns(
        pl.when(~STARTS_DIFFER).then(pl.col(f"{name}_baseline")) for name in outcome
    )


def mcnemar_p(lost: Any, gained: Any) -> Any:
    """P(X >= lost) for X binomial over the discordant pairs at one half."""
    return np.where(lost > 0, special.betainc(np.maximum(lost, 1), gained + 1, 0.5), 1.0)


def _pairs_to_kill(row: dict[str, Any], others: Sequence[float]) -> int | None:
    """The fewest pairs that would kill it, if losses and gains keep their rates."""
    # Holm's threshold for it is that of the first test that the others leave unrejected.
    rejected = 0
    while rejected < len(others) and others[rejected] * (len(others) + 1 - rejected) <= ALPHA:
        rejected += 1
    for more in (10**3, _MOST_FURTHER_PAIRS):
        pairs = row["pairs"] + np.arange(1, more)
        p = mcnemar_p(
            pairs * row["lost"] // row["pairs"], -(-pairs * row["gained"] // row["pairs"])
        )
        if (enough := p * (len(others) + 1 - rejected) <= ALPHA).any():
            return int(pairs[enough.argmax()])
    return None


def _verdict(row: dict[str, Any], kill: Kill) -> str:
    if not row["pairs"]:
        return "error" if row["errors"] else "refused" if row["refused"] else "not_run"
    if row["lost"] if kill == "any" else row["p_adjusted"] <= ALPHA:
        return "killed"
    settled = row["lost"] <= row["gained"] and row["baseline_passed"] >= LEAST_PAIRS_TO_SURVIVE
    return "survived" if settled else "inconclusive"


def _judge(rows: list[dict[str, Any]], kill: Kill) -> None:
    """Fill in one policy's p-values and verdicts."""
    paired = [row for row in rows if row["pairs"]]
    p_values = [float(mcnemar_p(row["lost"], row["gained"])) for row in paired]
    for row, p, adjusted in zip(paired, p_values, adjust_p(p_values, "holm"), strict=True):
        row |= {"p": p, "p_adjusted": adjusted}
    for row in rows:
        row["verdict"] = _verdict(row, kill)
        if row["verdict"] != "inconclusive":
            continue
        if row["lost"] > row["gained"]:
            others = sorted(other["p"] for other in paired if other is not row)
            row["pairs_to_settle"] = _pairs_to_kill(row, others)
        elif row["baseline_passed"]:
            needed = LEAST_PAIRS_TO_SURVIVE * row["pairs"]
            row["pairs_to_settle"] = -(-needed // row["baseline_passed"])


def judge_mutants(
    paired: pl.DataFrame, policies: Sequence[str], catalogue: Catalogue, kill: Kill
) -> pl.DataFrame:
    """`hazard_mutants`: every mutant of the catalogue for every policy, run or not."""
    is_refused = pl.col("status") == "refused"
    # A campaign compares the starts itself, as it records.
    is_assumed = IS_PAIR & START_IS_ASSUMED & (pl.col("source_file") != CAMPAIGN_SOURCE)
    tallies = _PAIR_COUNTS | {
        "refused": is_refused.sum(),
        "errors": (~is_refused & ~IS_PAIR).sum(),
        "other_starts": (STARTS_DIFFER & (pl.col("status") == "ok")).sum(),
        "assumed_starts": is_assumed.sum(),
    }
    counted = paired.group_by(MUTANT_KEY).agg(**tallies)
    found = counted.rows_by_key(list(MUTANT_KEY), named=True, unique=True)
    rows: list[dict[str, Any]] = []
    for policy in policies:
        keys = [(policy, operator.name, size) for operator, size in catalogue.mutants]
        own = [
            dict(zip(MUTANT_KEY, key, strict=True)) | found.get(key, dict.fromkeys(tallies, 0))
            for key in keys
        ]
        _judge(own, kill)
        rows += own
    return MUTANTS.frame(rows)


def losses_by_task(paired: pl.DataFrame) -> pl.DataFrame:
    counted = paired.group_by(LOSSES.key).agg(**_PAIR_COUNTS).sort(LOSSES.key)
    return counted.cast(LOSSES.polars_schema)
