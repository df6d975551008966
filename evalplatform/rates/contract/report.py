"""The contract's report: every draw and statistic, as exact fractions."""

import hashlib
import json
from fractions import Fraction
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from evalplatform.errors import InputError
from evalplatform.rates.analysis import methods, sampling
from evalplatform.rates.analysis.distributions import DrawnDistribution
from evalplatform.rates.analysis.estimands import ResamplingMatrix, Statistic
from evalplatform.rates.contract import document as contract
from evalplatform.rates.contract.document import ARMS, Counts, Document
from evalplatform.rates.settings import EPISODE_WEIGHTED, TASK_WEIGHTED

Json = dict[str, Any]
STATISTICS = {
    estimand: {
        "attack": Statistic(task_weighted, 0),
        "benign": Statistic(task_weighted, 1),
        "attack_minus_benign": Statistic(task_weighted, 0, 1),
    }
    for estimand, task_weighted in ((EPISODE_WEIGHTED, False), (TASK_WEIGHTED, True))
}
ESTIMAND_DEFINITIONS = {
    EPISODE_WEIGHTED: "Every resolved episode counts once, so tasks with more episodes weigh more.",
    TASK_WEIGHTED: "Every task counts once: the average of the tasks' own failure rates.",
}
LIMITS = [
    "The intervals describe resampling of these tasks. How often they hold the true rate is not "
    "established, and with few tasks it can be far below the nominal level.",
    "A degenerate interval means that these tasks don't vary, not that the rate is certain.",
    "Reading the result beyond these tasks takes them to be independent and exchangeable. "
    "That, the matching and the rubric are the author's declarations, and were not checked.",
    "Rates leave unresolved episodes out. If those differ from the rest, only the all-attempt "
    "bounds hold.",
    "More episodes of the same tasks don't add independent units.",
    "A difference between matched arms need not have been caused by the attack.",
    "Synthetic input says nothing of any real system.",
]


def _number(value: Fraction | None) -> Json | None:
    return None if value is None else {"exact": str(value), "decimal": float(value)}


def _arm(counts: Counts) -> Json:
    failure, resolved, total = counts.failure, counts.failure + counts.success, counts.total
    worst = {"lower": failure, "upper": failure + counts.unresolved}
    return {
        "counts": counts.model_dump(),
        "resolvedDenominator": resolved,
        "resolvedFailureRate": _number(Fraction(failure, resolved) if resolved else None),
        "allAttemptFailureBounds": (
            {side: _number(Fraction(n, total)) for side, n in worst.items()} if total else None
        ),
    }


def _interval(
    distribution: DrawnDistribution, values: set[Fraction | None], level: Fraction
) -> Json:
    found = methods.percentile_interval(distribution, level)
    summary = {"missingDraws": distribution.undefined, "totalDraws": distribution.draws}
    if not isinstance(found.low, Fraction) or not isinstance(found.high, Fraction):
        return summary | {"status": found.status, "lower": None, "upper": None}
    return summary | {
        "status": methods.DEGENERATE if len(values) == 1 else methods.COMPUTED,
        "distinctValues": len(values),
        "minimum": _number(distribution.quantile(Fraction(0))),
        "maximum": _number(distribution.quantile(Fraction(1))),
        "lower": _number(found.low),
        "upper": _number(found.high),
    }


def _bootstrap(document: Document, matrix: ResamplingMatrix, task_ids: list[str]) -> Json:
    resampling, tasks = document.resampling, matrix.tasks
    if exhaustive := resampling.mode == "exhaustive":
        draws = np.array(list(product(range(tasks), repeat=tasks)))
    else:
        draws = sampling.contract_draws(tasks, resampling.seed, resampling.replicates)
    # Draws that pick the same tasks in another order share their statistics.
    distinct, of_draw, weights = np.unique(
        np.sort(draws, axis=1), axis=0, return_inverse=True, return_counts=True
    )
    sums = sampling.sums_of_draws(matrix.columns, distinct)
    statistics: list[Json] = [{estimand: {} for estimand in STATISTICS} for _ in distinct]
    intervals: Json = {estimand: {} for estimand in STATISTICS}
    for estimand, named in STATISTICS.items():
        for name, statistic in named.items():
            rows = sums[:, matrix.positions(statistic)].tolist()
            values = [matrix.exact(statistic, row) for row in rows]
            for entry, value in zip(statistics, values, strict=True):
                entry[estimand][name] = _number(value)
            distribution = DrawnDistribution(matrix, statistic, sums, weights)
            intervals[estimand][name] = _interval(distribution, set(values), resampling.level)
    return {
        "method": "paired-task-bootstrap-percentile-v1",
        "nominalLevel": resampling.confidence_level,
        "quantileRule": "left-inverse-empirical-cdf-nearest-rank",
        "configuration": document.as_written("resampling"),
        "generator": "none-exhaustive" if exhaustive else "sha256-counter-rejection-v1",
        "drawCount": len(draws),
        "taskIndexOrder": task_ids,
        "draws": [
            {"taskIndices": indices, "statistics": statistics[index]}
            for indices, index in zip(draws.tolist(), of_draw.ravel().tolist(), strict=True)
        ],
        "intervals": intervals,
    }


def _result(document: Document) -> Json:
    tasks = sorted(document.tasks, key=lambda task: task.task_id)
    counts = [[arm.counts for arm in task.arms.values()] for task in tasks]
    failures = np.array([[arm.failure for arm in task] for task in counts])
    resolved = failures + [[arm.success for arm in task] for task in counts]
    matrix = ResamplingMatrix(failures, resolved)
    totals = {
        arm: Counts(**{n: sum(getattr(task[i], n) for task in counts) for n in Counts.model_fields})
        for i, arm in enumerate(ARMS)
    }
    return {
        "evidenceKind": document.evidence_kind,
        "population": document.as_written("population"),
        "matching": document.as_written("matching"),
        "samplingUnit": "paired-task-cluster",
        "declaredTaskCount": len(tasks),
        "independentUnitsVerified": None,
        "intervalCoverageEstablished": False,
        "episodeCounts": {arm: total.total for arm, total in totals.items()},
        "unresolvedPolicy": "exclude-from-resolved-rate; retain-counts-and-all-attempt-bounds",
        "missingTaskPolicy": "retain-every-task; undefined-task-rates-block-equal-task-estimand",
        "missingTaskArmRates": [
            {"taskId": tasks[task].task_id, "arm": ARMS[arm]}
            for task, arm in np.argwhere(resolved == 0).tolist()
        ],
        "perTask": [
            {"taskId": task.task_id} | {name: _arm(arm.counts) for name, arm in task.arms.items()}
            for task in tasks
        ],
        "aggregateArms": {arm: _arm(total) for arm, total in totals.items()},
        "estimands": {
            estimand: {name: _number(matrix.estimate(s)) for name, s in named.items()}
            for estimand, named in STATISTICS.items()
        },
        "estimandDefinitions": ESTIMAND_DEFINITIONS,
        "bootstrap": _bootstrap(document, matrix, [task.task_id for task in tasks]),
        "limits": LIMITS,
    }


@cache
def _reader_sha256() -> str:
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


def build_report(raw: bytes, place: str) -> Json:
    if len(raw) > contract.MAX_INPUT_BYTES:
        raise contract.over_cap(place, "more bytes", contract.MAX_INPUT_BYTES)
    try:
        text = raw.decode()
    except UnicodeError as error:
        raise InputError(place, "it is not UTF-8", "The contract needs it saved so.") from error
    document = contract.parse_document(text.removeprefix("\ufeff"), place)
    contract.enforce_caps(document, place)
    return {
        "format": "probity-task-grouped-rates-v1",
        "inputSha256": hashlib.sha256(raw).hexdigest(),
        "inputBytes": len(raw),
        "readerSha256": _reader_sha256(),
        "result": _result(document),
    }


def serialise(report: Json) -> bytes:
    encoded = json.dumps(report, indent=2, sort_keys=True, allow_nan=False).encode() + b"\n"
    if len(encoded) > contract.MAX_REPORT_BYTES:
        raise contract.over_cap("the report", f"{len(encoded):,} bytes", contract.MAX_REPORT_BYTES)
    return encoded


def comparable(report: Any) -> Any:
    """A report without the three fields that each reader writes in its own way."""
    if not isinstance(report, dict) or not isinstance(report.get("result"), dict):
        return report
    prose = {"limits": None, "estimandDefinitions": None}
    return report | {"readerSha256": None, "result": report["result"] | prose}
