"""A trend's newest run against the level before it: an ordinary contrast, with ordinary gates."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from evalplatform.advice import Setting
from evalplatform.claims import gates
from evalplatform.claims.gates import RELEASE_GATES
from evalplatform.errors import InputError, quote, quote_list, suggest
from evalplatform.inputs.headers import fold
from evalplatform.pipeline.steps import Check
from evalplatform.rates.analysis.claims import Question, part_name
from evalplatform.rates.analysis.task_matrix import CELLS, Rows, TaskMatrix
from evalplatform.rates.analysis.totals import figure_names
from evalplatform.rates.settings import Gate
from evalplatform.trends.newest import RECENT_RUNS, Newest, judge_newest
from evalplatform.trends.settings import LEVEL_BEFORE, NEWEST

Cells = dict[str, NDArray[Any]]
"""One column of each of a matrix's arrays."""
_FOR_TOTALS = {"name", "measure", "max_high", "min_low"}


def on_the_newest(gate: Gate, every_run: Sequence[str]) -> Gate:
    """Unless it names others, a gate holds the newest run against the level before it."""
    arm = every_run[-1] if gate.arm in (None, NEWEST) else gate.arm
    baseline = LEVEL_BEFORE if gate.arm is None and gate.baseline is None else gate.baseline
    return gate.model_copy(update={"arm": arm, "baseline": baseline})


def of_the_newest(question: Question, newest_run: str) -> Question:
    """Only the newest run is held against `arms.baseline`."""
    baselines = {LEVEL_BEFORE, question.baseline} - {None, newest_run}
    contrasts = {*question.further_contrasts, *((newest_run, str(name)) for name in baselines)}
    return replace(question, baseline=None, further_contrasts=contrasts, is_trend=True)


def _never_run(matrix: TaskMatrix) -> Cells:
    planned = matrix.planned.max(axis=1)
    return dict.fromkeys(CELLS, np.full(len(planned), np.nan)) | {
        "worst_case_low": np.full(len(planned), matrix.scale.least),
        "worst_case_high": np.full(len(planned), matrix.scale.greatest),
        "resolved": 0 * planned,
        "errors": 0 * planned,
        "planned": planned,
        "absent": planned,
    }


def _of_run(matrix: TaskMatrix, name: str) -> Cells:
    if name not in matrix.arms:
        return _never_run(matrix)
    return {cell: getattr(matrix, cell)[:, matrix.arms.index(name)] for cell in CELLS}


def _pooled(matrix: TaskMatrix, columns: Sequence[int]) -> Cells:
    """The runs as one. A gap in one of them is filled by the others."""
    if not columns:
        return _never_run(matrix)
    values = np.ma.masked_invalid(matrix.value[:, columns])
    runs = values.count(axis=1)
    value = values.mean(axis=1).filled(np.nan)
    over_runs = (values.var(axis=1) / np.maximum(runs - 1, 1)).filled(np.nan)
    resolved = matrix.resolved[:, columns].sum(axis=1)
    known = {
        "value": value,
        "variance": np.where(runs > 1, over_runs, np.fmax.reduce(matrix.variance[:, columns], 1)),
        "lowest": np.fmin.reduce(matrix.lowest[:, columns], 1),
        "highest": np.fmax.reduce(matrix.highest[:, columns], 1),
        "worst_case_low": value,
        "worst_case_high": value,
        "resolved": resolved,
        "planned": resolved,
        "errors": 0 * resolved,
        "absent": 0 * resolved,
    }
    return {cell: np.where(runs > 0, known[cell], no) for cell, no in _never_run(matrix).items()}


def _within(parts: Mapping[str, Rows], rows: Rows) -> dict[str, Rows]:
    members = {name: np.flatnonzero(np.isin(rows, own)) for name, own in parts.items()}
    return {name: own for name, own in members.items() if len(own)}


def _beside_the_level(
    matrix: TaskMatrix, named_runs: Sequence[str], level_runs: Sequence[str]
) -> TaskMatrix:
    """The named runs, and the level as one more arm. A task retired long ago is left out."""
    columns = [matrix.arms.index(name) for name in level_runs]
    arms = {name: _of_run(matrix, name) for name in named_runs}
    recent = ~np.isnan(matrix.value[:, columns[-RECENT_RUNS:]])
    is_current = (2 * recent.sum(axis=1) >= recent.shape[1]) | np.any(
        [cells["resolved"] + cells["errors"] > 0 for cells in arms.values()], axis=0
    )
    rows = np.flatnonzero(is_current) if is_current.any() else np.arange(len(is_current))
    arms[LEVEL_BEFORE] = _pooled(matrix, columns)
    stacked: dict[str, Any] = {
        cell: np.array([cells[cell][rows] for cells in arms.values()]).T for cell in CELLS
    }
    return replace(
        matrix,
        tasks=matrix.tasks.gather(rows),
        arms=tuple(arms),
        clusters=None if matrix.clusters is None else matrix.clusters[rows],
        slices=_within(matrix.slices, rows),
        suites=_within(matrix.suites, rows),
        **stacked,
    )


def beside_their_levels(
    matrices: Iterable[TaskMatrix],
    question: Question,
    resolved: Sequence[Gate],
    level_runs: Sequence[Any],
) -> Iterator[TaskMatrix]:
    """With only the runs that are asked about. `level_runs` is the trend's fact of that name."""
    named = {name for pair in question.further_contrasts for name in pair}
    named |= {str(gate.arm) for gate in resolved}
    levels = {(measure, part): runs for measure, part, runs in level_runs}
    for matrix in matrices:
        own = levels.get((matrix.measure, part_name(matrix.group, None)), [])
        yield _beside_the_level(matrix, sorted(named - {LEVEL_BEFORE}), own)


def _chosen(gate: Gate, newest: Sequence[Newest], totals: pl.DataFrame, key: str) -> list[Newest]:
    if others := sorted(gate.model_fields_set - _FOR_TOTALS):
        cause = "results without samples have no episodes, so a gate takes a measure and limits"
        raise InputError(Setting(f"{key}.{others[0]}"), cause, "Remove it.")
    figures = totals.select("figure", "task", "metric").unique(maintain_order=True).rows()
    wanted = {
        names[0]
        for names in figures
        if gate.measure is None or fold(gate.measure) in figure_names(*names)
    }
    if not wanted:
        known = dict.fromkeys(name for names in figures for name in reversed(names))
        cause = f"there is no task or metric {quote(gate.measure)}"
        raise InputError(Setting(f"{key}.measure"), cause, suggest(str(gate.measure), known))
    chosen = [each for each in newest if each.series.measure in wanted]
    sorts = {(e.series.is_logarithmic, e.series.higher_is_better): e.series.measure for e in chosen}
    if len(sorts) > 1:
        cause = f"one limit can't serve {quote_list(sorts.values())}, as they go different ways"
        raise InputError(Setting(key), cause, 'Give it one metric, as in measure = "acc".')
    return chosen


def _with_all_documents(newest: Newest) -> Newest:
    """A figure from fewer documents, as under --limit, is not the same figure."""
    *_, before, now = (None, *newest.series.sizes)
    return replace(newest, value=None, spread=None) if before and now and now < before else newest


def gates_on_totals(
    declared: Sequence[Gate], newest: Sequence[Newest], totals: pl.DataFrame, level: float
) -> Iterator[Check]:
    for position, gate in enumerate(declared, start=1):
        key = f"gates[{position}]"
        chosen = list(map(_with_all_documents, _chosen(gate, newest, totals, key)))
        limits = gates.Gate(max_high=gate.max_high, min_low=gate.min_low)
        findings = judge_newest(limits, chosen, level, "figure", Setting(key))
        yield gates.Ruling.of(findings).as_check(RELEASE_GATES, gate.name)
