"""Production against brute force, SciPy and the pinned fixtures."""

import json
from collections.abc import Iterator, Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any

import polars as pl

from evalplatform import rates
from evalplatform.pipeline.comparison import (
    ORACLE_SEED,
    OracleCheck,
    OracleResult,
    compare_documents,
)
from evalplatform.pipeline.schema import UNIT_SCALE
from evalplatform.rates.analysis import sampling
from evalplatform.rates.analysis.intervals import Plan, analyse
from evalplatform.rates.oracle import brute_force, monte_carlo, resampling
from evalplatform.rates.oracle.brute_force import Task

FIXTURES = Path(__file__).with_name("fixtures.json")
LEVEL = Fraction(19, 20)
_RULES = ((r"\.(t|guarded)\[|^coverage", UNIT_SCALE),)


def episodes_of(tasks: Sequence[Task], clones: int = 1) -> pl.DataFrame:
    """Each task and arm gets one unresolved episode too, which must change nothing."""
    rows = [
        (f"task {index:03}", arm, outcome)
        for index, task in enumerate(tasks)
        for arm, (failed, size) in zip(("first", "second"), task, strict=True)
        for outcome in ["failure"] * failed + ["success"] * (size - failed) + ["unresolved"]
    ]
    return pl.DataFrame(rows * clones, ["task", "arm", "outcome"], orient="row")


def summarise(intervals: pl.DataFrame, methods: Sequence[str]) -> dict[str, Any]:
    summary: dict[str, Any] = {}
    for row in intervals.filter(pl.col("estimand").str.ends_with("resolved")).iter_rows(named=True):
        name = f"{row['estimand']}/{'difference' if row['baseline'] else row['arm']}"
        entry = summary.setdefault(name, {"estimate": row["estimate_exact"]})
        suffix = "" if row["mode"] == "formula" else "_exact"
        if row["method"] in methods:
            entry[row["method"]] = [row[f"low{suffix}"], row[f"high{suffix}"]]
    return summary


def _student(values: list[float], least: float, *, guarded: bool) -> list[float]:
    from scipy import stats

    if not guarded and len(set(values)) == 1:
        return [values[0], values[0]]
    bounds = stats.ttest_1samp([*values, least, 1.0] if guarded else values, 0).confidence_interval(
        0.95
    )
    return [min(max(float(b), least), 1.0) if guarded else float(b) for b in bounds]


def by_oracle(
    tasks: Sequence[Task], draws: Sequence[Sequence[int]] | None = None
) -> dict[str, Any]:
    summary: dict[str, Any] = {}
    estimates = brute_force.statistics(tasks)
    for key, values in brute_force.drawn_values(tasks, draws).items():
        exact = [estimates[key], *brute_force.percentile_bounds(values, LEVEL)]
        estimate, *bounds = (None if value is None else str(value) for value in exact)
        entry = summary["/".join(key)] = {"estimate": estimate, "percentile": bounds}
        if key[0] == "task_weighted_resolved":
            own = [float(v) for t in tasks if (v := brute_force.statistics([t])[key]) is not None]
            least = -1.0 if key[1] == "difference" else 0.0
            for method in ("t", "guarded"):
                found = estimate and _student(own, least, guarded=method == "guarded")
                entry[method] = found or [None, None]
    return summary


def _bca_by_oracle(tasks: Sequence[Task]) -> dict[str, list[str | None]]:
    return {
        "/".join(key): [
            None if bound is None else str(bound)
            for bound in resampling.bca_bounds(tasks, key, values, LEVEL)
        ]
        for key, values in brute_force.drawn_values(tasks).items()
    }


def _production(episodes: pl.DataFrame, *methods: str) -> dict[str, Any]:
    intervals = rates.intervals(episodes, baseline="second")
    return summarise(intervals, ("percentile", "t", "guarded", *methods))


def simulated_coverage(tasks: Sequence[Task]) -> dict[str, Any]:
    table = rates.coverage(episodes_of(tasks), baseline="second").filter(
        baseline="second", estimand="task_weighted_resolved"
    )
    shares = {f"{r['method']}/{r['scenario']}": r["coverage"] for r in table.iter_rows(named=True)}
    return {"coverage": shares}


def _case_checks(name: str, case: dict[str, Any]) -> Iterator[OracleCheck]:
    tasks, episodes = case["tasks"], episodes_of(case["tasks"])
    oracle, production = by_oracle(tasks), _production(episodes)
    yield from compare_documents(f"{name}: production against oracle", oracle, production, _RULES)
    yield from compare_documents(
        f"{name}: oracle against fixture", case["expected"], oracle, _RULES
    )
    yield from compare_documents(
        f"{name}: BCa against oracle",
        _bca_by_oracle(tasks),
        {key: entry["bca"] for key, entry in _production(episodes, "bca").items()},
    )
    moved = episodes_of(tasks, clones=10).sample(fraction=1, shuffle=True, seed=ORACLE_SEED)
    yield from compare_documents(
        f"{name}: cloned and shuffled episodes",
        _production(episodes, "bca"),
        _production(moved, "bca"),
    )


def _sampled_checks(tasks: Sequence[Task]) -> list[OracleCheck]:
    plan = Plan(LEVEL, 7, "second", "monte-carlo", replicates=400, contract_generator=True)
    intervals, _ = analyse(rates.task_counts(episodes_of(tasks)), plan)
    oracle = by_oracle(tasks, sampling.contract_draws(len(tasks), 7, 400).tolist())
    production = summarise(intervals, ("percentile", "t", "guarded"))
    return compare_documents("Monte Carlo: production against oracle", oracle, production, _RULES)


def run_oracle(fixtures: Path = FIXTURES) -> OracleResult:
    # They need scipy.stats, which is slow to import.
    from evalplatform.rates.oracle.answer_checks import answer_checks
    from evalplatform.rates.oracle.judge_checks import judge_checks
    from evalplatform.rates.oracle.sequence_checks import sequence_checks
    from evalplatform.rates.oracle.trend_checks import trend_checks

    pinned = json.loads(fixtures.read_bytes())
    checks = [c for name, case in pinned["cases"].items() for c in _case_checks(name, case)]
    checks += _sampled_checks(pinned["larger"]["tasks"])
    checks += monte_carlo.monte_carlo_checks(
        rates.task_counts(episodes_of(monte_carlo.TASKS)), LEVEL
    )
    coverage = simulated_coverage(pinned["larger"]["tasks"])
    checks += compare_documents(
        "coverage: production against fixture", pinned["larger"]["expected"], coverage, _RULES
    )
    least = min(v for name, v in coverage["coverage"].items() if name.startswith("guarded"))
    checks.append(OracleCheck("coverage gate", least >= 0.9, f"guarded covered at least {least}."))
    checks += [*answer_checks(), *judge_checks(), *sequence_checks(), *trend_checks()]
    return OracleResult(checks)
