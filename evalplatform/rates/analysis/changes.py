"""Which tasks moved between two arms."""

import numpy as np
import polars as pl
from scipy import special

from evalplatform.rates.analysis.comparisons import Comparison
from evalplatform.rates.answer_tables import RATE_TASK_CHANGES
from evalplatform.stats.multiplicity import adjust_p


def fisher_p(failed: int, size: int, other_failed: int, other_size: int) -> float:
    """Fisher's exact test, two-sided as in R: all tables that are no likelier than this one."""
    both = failed + other_failed
    own = np.arange(max(0, both - other_size), min(size, both) + 1)
    cells = np.array([own, size - own, both - own, other_size - both + own])
    logs = -special.gammaln(cells + 1).sum(axis=0)
    weights = np.exp(logs - logs.max())
    return float(weights[weights <= weights[failed - own[0]] * (1 + 1e-7)].sum() / weights.sum())


def task_changes(contrast: Comparison) -> pl.DataFrame:
    """A contrast's rows of `rate_task_changes`."""
    matrix = contrast.matrix
    rows = contrast.shared_rows
    changes = pl.DataFrame(
        {"task": matrix.tasks.gather(rows), "difference": contrast.units.groups[0]}
    )
    if matrix.scale.is_score:
        changes = changes.with_columns(p=None, p_adjusted=None)
    else:
        sizes = matrix.resolved[rows[:, None], contrast.columns]
        failed = np.rint(matrix.value[rows[:, None], contrast.columns] * sizes).astype(np.int64)
        tables = list(map(tuple, np.stack([failed, sizes], axis=2).reshape(-1, 4).tolist()))
        distinct = {table: fisher_p(*table) for table in set(tables)}
        p = [distinct[table] for table in tables]
        changes = changes.with_columns(
            p=pl.Series(p, dtype=pl.Float64),
            p_adjusted=pl.Series(adjust_p(p, "holm"), dtype=pl.Float64),
        )
    schema = RATE_TASK_CHANGES.polars_schema
    named = changes.with_columns(
        pl.lit(value).alias(name) for name, value in contrast.basis.key.items()
    )
    return named.select(*schema).cast(schema)
