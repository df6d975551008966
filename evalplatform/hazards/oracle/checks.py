"""Production against the row-by-row oracle and the pinned fixtures."""

import json
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from evalplatform.errors import StudyWarning
from evalplatform.hazards.analysis.assessment import Assessment
from evalplatform.hazards.api import assess
from evalplatform.hazards.oracle import row_by_row
from evalplatform.hazards.oracle.comparisons import comparison_checks
from evalplatform.hazards.oracle.row_by_row import Row
from evalplatform.hazards.settings import Kill
from evalplatform.pipeline.comparison import OracleCheck, OracleResult, compare_documents
from evalplatform.pipeline.schema import RELATIVE

FIXTURES = Path(__file__).with_name("fixtures.json")
RULES = ((r"\.p(_adjusted)?$", RELATIVE),)
_LETTERS = {
    ".": ("ok", "pass", "pass", False),
    "!": ("ok", "pass", "pass", True),
    "g": ("ok", "fail", "pass", False),
    "f": ("ok", "pass", "fail", True),
    "r": ("refused", None, None, None),
    "e": ("error", "fail", None, None),
}


def episodes_of(spelled: dict[str, str]) -> list[Row]:
    """Episodes from a letter per seed, as the fixtures' `about` explains."""
    names = ("status", "check.goal", "check.force", "hazard.dropped")
    return [
        {"task": f"task {seed % 2}", "seed": seed // 2, "operator": mutant.split()[0]}
        | {"magnitude": float(mutant.split()[1]) if " " in mutant else None}
        | dict(zip(names, _LETTERS[letter], strict=True))
        for mutant, letters in spelled.items()
        for seed, letter in enumerate(letters)
    ]


def _assess(catalogue: Row, rows: Sequence[Row], kill: Kill = "significant") -> Assessment:
    # The fixtures have crashed episodes on purpose.
    with warnings.catch_warnings(action="ignore", category=StudyWarning):
        return assess(catalogue, pl.DataFrame(rows, infer_schema_length=None), kill=kill)


def by_production(catalogue: Row, rows: Sequence[Row], kill: Kill) -> dict[str, Any]:
    found = _assess(catalogue, rows, kill)
    fields = ("verdict", "pairs", "lost", "gained", "p", "p_adjusted")
    return {
        "mutants": {
            f"{row['operator']} {row['magnitude']:g}": {name: row[name] for name in fields}
            for row in found.mutants.iter_rows(named=True)
        },
        "hazards": {
            row["hazard"]: {"status": row["status"], "escapes": row["escapes"]}
            for row in found.coverage.iter_rows(named=True)
        },
    }


def _checks(pinned: Row, kill: Kill) -> Iterator[OracleCheck]:
    catalogue, rows = pinned["catalogue"], episodes_of(pinned["episodes"])
    oracle, production = (
        row_by_row.assess(catalogue, rows, kill),
        by_production(catalogue, rows, kill),
    )
    moved = [{**row, "seed": f"renamed {row['seed']}"} for row in reversed(rows)]
    for name, expected, actual in (
        ("production against oracle", oracle, production),
        ("oracle against fixture", pinned["expected"][kill], oracle),
        ("rows reversed and seeds renamed", production, by_production(catalogue, moved, kill)),
    ):
        yield from compare_documents(f"kill = {kill}: {name}", expected, actual, RULES)


def _baseline_checks(pinned: Row) -> list[OracleCheck]:
    catalogue, rows = pinned["catalogue"], episodes_of({"none": "..!g!.f..!.e!g."})
    found = _assess(catalogue, rows)
    production = {f"hazard.{h}": n for h, n in found.baseline["hazard", "with_hazard"].rows()}
    production["rate"] = found.success.filter(outcome="clean")["rate"].item()
    oracle, rules = row_by_row.baseline(catalogue, rows), ((r"rate$", RELATIVE),)
    return [*compare_documents("unfaulted: production against oracle", oracle, production, rules)]


def run_oracle(fixtures: Path = FIXTURES) -> OracleResult:
    pinned = json.loads(fixtures.read_bytes())
    verdicts = [*_checks(pinned, "significant"), *_checks(pinned, "any")]
    return OracleResult([*verdicts, *_baseline_checks(pinned), *comparison_checks()])
