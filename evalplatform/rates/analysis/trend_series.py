"""A rates study's runs as a trend's series: from its task matrices, or from lm-eval's totals."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from evalplatform.rates.analysis.claims import part_name
from evalplatform.rates.analysis.task_matrix import Rows, TaskMatrix
from evalplatform.rates.analysis.totals import Total
from evalplatform.stats.between_units import BetweenUnits
from evalplatform.stats.estimators import for_these_units, within_arms
from evalplatform.stats.means import Floats, t_quantile
from evalplatform.stats.staircases import Runs
from evalplatform.stats.units import Units
from evalplatform.stats.within_units import these_units_student
from evalplatform.trends.series import Series, Tasks


def _own_values(matrix: TaskMatrix, columns: Rows, level: float) -> Floats:
    """Each run's value and its interval on these tasks. The complete runs are taken at once."""
    is_known = ~np.isnan(matrix.value[:, columns])
    is_complete = np.asarray(is_known.all(axis=0) & (len(matrix.tasks) > 1))
    own = np.full((len(columns), 3), np.nan)
    if is_complete.any():
        complete = Units(matrix.scale, matrix.arm(columns[is_complete], np.arange(len(is_known))))
        student = these_units_student(BetweenUnits.of(complete), within_arms(complete))
        own[is_complete] = np.transpose([complete.mean, *student.bounds(level)])
    for index in np.flatnonzero(~is_complete):
        arm = matrix.arm(int(columns[index]), np.flatnonzero(is_known[:, index]))
        estimate = for_these_units(Units(matrix.scale, arm), level)
        own[index] = [estimate.value, *(estimate.interval or (np.nan, np.nan))]
    return own


def series_of_matrix(matrix: TaskMatrix, every_run: Sequence[str], level: float) -> Series | None:
    has_value = np.asarray(~np.isnan(matrix.value).all(axis=0))
    places = {name: column for column, name in enumerate(matrix.arms) if has_value[column]}
    if not (names := [name for name in every_run if name in places]):
        return None
    columns = np.array([places[name] for name in names])
    tasks = Tasks(matrix.tasks.to_list(), matrix.value.T[columns])
    return Series(
        measure=matrix.measure,
        part=part_name(matrix.group, None),
        quantity=matrix.scale.quantity,
        names=names,
        own=_own_values(matrix, columns, level),
        sizes=tasks.is_known.sum(axis=1).tolist(),
        runs=tasks.as_runs(),
        higher_is_better=matrix.scale.higher_is_better,
        tasks=tasks,
    )


def _of_figure(rows: pl.DataFrame, level: float) -> Series:
    values, errors = rows.select("value", "standard_error").to_numpy().T
    totals = [Total(*row) for row in rows.select("value", "standard_error", "documents").rows()]
    documents = next(filter(None, (total.known_documents for total in reversed(totals))), None)
    is_relative = bool(values.min() > 0 and (rows["is_unbounded"][0] or values.max() > 1))
    is_share = not is_relative and 0 <= values.min() <= values.max() <= 1
    if is_relative:
        values, errors = np.log(values), errors / values
    reach = t_quantile(level, math.inf) * np.where(errors > 0, errors, np.nan)
    own = np.transpose([values, values - reach, values + reach])
    if is_share and documents:
        guarded = [total.guarded(total.known_documents or documents) for total in totals]
        is_given = ~np.isnan(errors)
        own[is_given, 1:] = np.array([student.bounds(level) for student in guarded])[is_given]
        errors = np.where(is_given, [student.error for student in guarded], np.nan)
    better = rows["better"][-1]
    series = Series(
        measure=rows["figure"][0],
        quantity="share" if is_share else "value",
        names=rows["run"].to_list(),
        own=own,
        sizes=[total.known_documents for total in totals],
        runs=Runs(values, np.nan_to_num(errors) ** 2),
        is_logarithmic=is_relative,
        higher_is_better=better and better == "higher",
    )
    return replace(series, own=series.natural(own))


def series_of_totals(
    totals: pl.DataFrame, every_run: Sequence[str], level: float
) -> Iterator[Series]:
    """From `rate_totals`."""
    position = pl.col("run").replace_strict(every_run, range(len(every_run)))
    for rows in totals.drop_nulls("value").sort("figure", position).partition_by("figure"):
        yield _of_figure(rows, level)
