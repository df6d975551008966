"""Production against brute force, SciPy and the pinned fixtures."""

import json
import warnings
from collections.abc import Iterator, Mapping
from fractions import Fraction
from pathlib import Path
from typing import Any

import polars as pl

from evalplatform import experiments
from evalplatform.errors import StudyWarning
from evalplatform.experiments.oracle import brute_force, estimands
from evalplatform.experiments.oracle.brute_force import Unit
from evalplatform.pipeline.comparison import (
    ORACLE_SEED,
    OracleCheck,
    OracleResult,
    compare_documents,
)
from evalplatform.pipeline.schema import UNIT_SCALE
from evalplatform.stats.multiplicity import adjust_p

FIXTURES = Path(__file__).with_name("fixtures.json")
Case = Mapping[str, Any]
_RULES = ((r"", UNIT_SCALE),)
_FIELDS = ("estimate", "low", "high", "statistic", "df", "p", "p_randomisation")
_SCALE_FREE = _FIELDS[3:]
_TYPES = {"nominal": "nominal", "ordinal": "ordinal", "interval": "continuous"}


def _units(written: list[str]) -> list[Unit]:
    """A unit is written as its runs, with a + after a censored one: "3 5.5 7+"."""
    return [[(Fraction(run.rstrip("+")), "+" in run) for run in unit.split()] for unit in written]


def _runs(case: Case) -> pl.DataFrame:
    rows = [
        (f"{'' if case['paired'] else side}{index:02}", side, repetition, float(value), not cut)
        for side in "ab"
        for index, unit in enumerate(_units(case[side]))
        for repetition, (value, cut) in enumerate(unit)
    ]
    return pl.DataFrame(rows, ["unit", "side", "run", "y", "ended"], orient="row")


def _production(case: Case, runs: pl.DataFrame, a: str = "a") -> dict[str, float]:
    design = {"unit": "unit", "condition": "side", "repetition": "run", "paired": case["paired"]}
    table = experiments.contrasts(
        runs, design=design, outcome={"name": "y", **case["outcome"]}, a=a
    )
    return table.select(_FIELDS).row(0, named=True)


def contrast_by_oracle(case: Case) -> dict[str, float]:
    return brute_force.contrast(
        case["outcome"], _units(case["a"]), _units(case["b"]), case["paired"]
    )


def _three_ways(name: str, pinned: Any, oracle: Any, production: Any) -> Iterator[OracleCheck]:
    yield from compare_documents(f"{name}: production against oracle", oracle, production, _RULES)
    yield from compare_documents(f"{name}: oracle against fixture", pinned, oracle, _RULES)


def _contrast_checks(name: str, case: Case) -> Iterator[OracleCheck]:
    runs = _runs(case)
    found = _production(case, runs)
    yield from _three_ways(name, case["expected"], contrast_by_oracle(case), found)
    shuffled = _production(case, runs.sample(fraction=1, shuffle=True, seed=ORACLE_SEED))
    yield from compare_documents(f"{name}: shuffled rows", found, shuffled)
    mirrored = found | {key: -found[key] for key in ("estimate", "statistic")}
    mirrored |= {"low": -found["high"], "high": -found["low"]}
    yield from compare_documents(
        f"{name}: a and b swapped", mirrored, _production(case, runs, "b"), _RULES
    )
    if case["outcome"]["type"] == "continuous":
        tenth = _production(case, runs.with_columns(pl.col("y") / 10))
        before, after = ({key: own[key] for key in _SCALE_FREE} for own in (found, tenth))
        yield from compare_documents(f"{name}: values divided by ten", before, after, _RULES)


def estimand_by_oracle(case: Case) -> dict[str, float]:
    a, b = (
        [
            estimands.unit_number([v for v, _ in unit], case["summary"])
            for unit in _units(case[side])
        ]
        for side in "ab"
    )
    if "clusters" in case:
        return estimands.clustered_difference(a, b, case["clusters"])
    return estimands.BY_NAME[case["estimand"]](a, b, case["paired"])


def _estimand_checks(name: str, case: Case) -> Iterator[OracleCheck]:
    runs, oracle = _runs(case), estimand_by_oracle(case)
    design = {"unit": "unit", "condition": "side", "repetition": "run", "paired": case["paired"]}
    if "clusters" in case:
        labels = {f"{index:02}": label for index, label in enumerate(case["clusters"])}
        runs = runs.with_columns(cluster=pl.col("unit").replace(labels))
        design["cluster"] = "cluster"
    outcome = {"name": "y", "type": "continuous", "summary": case["summary"]}
    table = experiments.contrasts(
        runs, design=design, outcome=outcome, a="a", estimand=case["estimand"]
    )
    return _three_ways(name, case["expected"], oracle, table.select(*oracle).row(0, named=True))


def agreement_by_oracle(case: Case) -> dict[str, Any]:
    """An item is written as a digit per rater, with a dot for no rating: "3.4"."""
    units = [
        [[int(c) for c in item if c != "."] for item in unit.split()] for unit in case["units"]
    ]
    return {metric: brute_force.jackknifed_alpha(units, metric) for metric in _TYPES}


def _agreement_checks(case: Case) -> Iterator[OracleCheck]:
    rows = [
        (unit, item, rater, None if rating == "." else int(rating))
        for unit, written in enumerate(case["units"])
        for item, ratings in enumerate(written.split())
        for rater, rating in enumerate(ratings)
    ]
    frame = pl.DataFrame(rows, ["unit", "item", "rater", "rating"], orient="row")
    kinds: Any = _TYPES
    production = {
        metric: experiments.agreement(frame, type=kind, scale=case["scale"], unit="unit")
        .select("estimate", "low", "high")
        .row(0, named=True)
        for metric, kind in kinds.items()
    }
    return _three_ways("agreement", case["expected"], agreement_by_oracle(case), production)


def power_by_oracle(case: Case) -> list[float]:
    return [brute_force.power(*design) for design in case["designs"]]


def _power_checks(case: Case) -> Iterator[OracleCheck]:
    production = [
        experiments.power(effect=effect, sd=1, paired=paired, units=units, sd_factors=1)["power"][0]
        for effect, units, paired in case["designs"]
    ]
    return _three_ways("power", case["expected"], power_by_oracle(case), production)


def _adjustment_checks(p_values: list[float]) -> list[OracleCheck]:
    from scipy import stats

    size = len(p_values)
    oracle = {
        "bh": stats.false_discovery_control(p_values, method="bh").tolist(),
        "by": stats.false_discovery_control(p_values, method="by").tolist(),
        "holm": [
            min(1.0, max((size - rank) * q for rank, q in enumerate(sorted(p_values)) if q <= p))
            for p in p_values
        ],
    }
    production = {name: adjust_p(p_values, name) for name in ("bh", "by", "holm")}
    return compare_documents("adjusted p: production against oracle", oracle, production, _RULES)


def run_oracle(fixtures: Path = FIXTURES) -> OracleResult:
    pinned = json.loads(fixtures.read_bytes())
    checks: list[OracleCheck] = []
    with warnings.catch_warnings():
        # The cases are tiny, so that brute force can do them, and only their numbers count.
        warnings.simplefilter("ignore", StudyWarning)
        for name, case in pinned["contrasts"].items():
            checks += _contrast_checks(name, case)
        for name, case in pinned["estimands"].items():
            checks += _estimand_checks(name, case)
    checks += _agreement_checks(pinned["agreement"])
    checks += _power_checks(pinned["power"])
    checks += _adjustment_checks(pinned["p_values"])
    return OracleResult(checks)
