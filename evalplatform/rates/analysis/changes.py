"""Which tasks moved between two arms."""

import numpy as np
import polars as pl

from evalplatform.rates.analysis.comparisons import Comparison
from evalplatform.rates.answer_tables import RATE_TASK_CHANGES
from evalplatform.stats.multiplicity import adjust_p
from evalplatform.stats.proportions import fisher_p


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
