"""Production against the row-by-row calculation and the pinned fixtures."""

import csv
import json
import math
import random
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from evalplatform.gaze.analysis.flags import Readiness, apply_policies
from evalplatform.gaze.analysis.gathering import Runs
from evalplatform.gaze.analysis.parts import Plan, measure_parts
from evalplatform.gaze.api import read_samples, readiness, sensitivity
from evalplatform.gaze.oracle.quality_checks import quality_checks, random_trials
from evalplatform.gaze.oracle.row_by_row import Row, evaluate
from evalplatform.gaze.settings import Policy
from evalplatform.pipeline.comparison import (
    ORACLE_SEED,
    OracleCheck,
    OracleResult,
    compare_documents,
)
from evalplatform.pipeline.schema import RELATIVE
from evalplatform.stats.blocks import block_ranges, serial_map

FIXTURES = Path(__file__).with_name("fixtures.json")
HEADER = ("participant", "session", "trial", "timestamp", "x", "y")
TOLERANCES = ((r"_s$|_hz$", RELATIVE),)
_BEYOND_THE_CONTRACT = (
    "between_trials",
    "unknown_because",
    "usable_trials",
    "usable_trials_per_condition",
)
_EPOCH_TICKS = 1_700_000_000_000_000_000


def as_document(found: Readiness) -> dict[str, Any]:
    numbering = ("policy", "trial_unit_id", "participant_unit_id", *_BEYOND_THE_CONTRACT)
    return {
        name: rows.drop(numbering, strict=False).to_dicts() for name, rows in vars(found).items()
    }


def read_as_csv(rows: Sequence[Row], folder: Path) -> pl.DataFrame:
    """The rows as production reads them from a file."""
    with (folder / "rows.csv").open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream).writerows([HEADER, *rows])
    return read_samples(folder / "rows.csv", time_unit="ms")


def _in_parts(samples: pl.DataFrame, policy: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    paths = []
    for index, rows in enumerate(block_ranges(samples.height, samples.height // 7 + 1)):
        paths.append(folder / f"{index}.parquet")
        samples[rows.start : rows.stop].write_parquet(paths[-1])
    plan = Plan.of_whole(Runs.of(samples).gathered().trials)
    measured = plan.tables(measure_parts(paths, plan, serial_map))[0]
    return as_document(apply_policies(measured, {"main": Policy(**policy)}))


def _random_rows(seed: int, amount: int) -> list[Row]:
    """Whole-number times, in interleaved trials with every kind of fault."""
    generator = random.Random(seed)
    rows: list[Row] = []
    time = 0
    while len(rows) < amount:
        participant = generator.choice([None, "NA", "1", "01", *"ABCDEFGH"])
        ids = [participant, generator.choice([None, "b"]), generator.choice([None, *"123456"])]
        for _ in range(generator.randint(1, 30)):
            time += generator.choices([1, 0, -2, 9], [400, 20, 1, 4])[0]
            stamp = generator.choices([time, None, math.inf, math.nan], [90, 1, 1, 1])[0]
            position = generator.choices([1.5, None, -math.inf, math.nan], [40, 2, 1, 1], k=2)
            rows.append([*ids, stamp, *position])
    return rows


def _later(rows: Sequence[Row], ticks: float) -> list[Row]:
    return [[*row[:3], None if row[3] is None else row[3] + ticks, *row[4:]] for row in rows]


def _against_oracle(
    name: str, rows: Sequence[Row], policy: Mapping[str, Any], folder: Path
) -> Iterator[OracleCheck]:
    oracle, samples = evaluate(rows, policy), read_as_csv(rows, folder)
    variants = {
        "production against oracle": as_document(readiness(samples, **policy)),
        "cut into seven files": _in_parts(samples, policy, folder),
    }
    for change, ticks in (("a clock beyond 2^53", _EPOCH_TICKS), ("a fractional clock", 0.5)):
        moved = read_as_csv(_later(rows, ticks), folder)
        variants[change] = as_document(readiness(moved, **policy))
    for change, production in variants.items():
        yield from compare_documents(f"{name}: {change}", oracle, production, TOLERANCES)


def _sensitivity_checks(
    rows: Sequence[Row], policy: Mapping[str, Any], folder: Path
) -> list[OracleCheck]:
    varied = sensitivity(read_as_csv(rows, folder), **policy)
    production = varied.select("^retained_.*$").to_dicts()
    oracle = []
    for rule, limit in varied["rule", "candidate_limit"].iter_rows():
        both = evaluate(rows, {**policy, rule: limit})["cohort"][-1]
        oracle.append({name: value for name, value in both.items() if name.startswith("retained")})
    return compare_documents("sensitivity: production against oracle", oracle, production)


def _reader_checks(name: str, case: Mapping[str, Any], folder: Path) -> list[OracleCheck]:
    (folder / name).write_text("\n".join(case["lines"]) + "\n", encoding="utf-8")
    found = read_samples(folder / name).select("trial", "timestamp", "x", "y").rows()
    return compare_documents(f"{name}: reader against fixture", case["samples"], found)


def pinned_checks(pinned: Mapping[str, Any], folder: Path) -> list[OracleCheck]:
    policy, checks = pinned["policy"], []
    rows = [
        [*row[:3], *(float(cell) if isinstance(cell, str) else cell for cell in row[3:])]
        for row in pinned["rows"]
    ]
    oracle = evaluate(rows, policy)
    for table, columns in pinned["expected"].items():
        found = {name: [record[name] for record in oracle[table]] for name in columns}
        checks += compare_documents(f"{table}: oracle against fixture", columns, found)
    return [*checks, *_against_oracle("pinned rows", rows, policy, folder)]


def run_oracle(fixtures: Path = FIXTURES) -> OracleResult:
    pinned = json.loads(fixtures.read_bytes())
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        checks = pinned_checks(pinned, folder)
        checks += _against_oracle(
            "random rows", _random_rows(ORACLE_SEED, 4000), pinned["lenient"], folder
        )
        checks += _sensitivity_checks(_random_rows(ORACLE_SEED + 1, 400), pinned["lenient"], folder)
        checks += quality_checks(random_trials(ORACLE_SEED, 8), folder)
        for name, case in pinned["files"].items():
            checks += _reader_checks(name, case, folder)
    return OracleResult(checks)
