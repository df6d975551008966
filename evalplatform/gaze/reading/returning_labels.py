"""A trial's label that comes back in a plain table, after another trial."""

import numpy as np
import polars as pl

from evalplatform.errors import quote
from evalplatform.gaze.analysis.grouping import find_runs
from evalplatform.gaze.reading.recording import OWNER
from evalplatform.gaze.tables import UNIT

_LEAST_ROWS = 10
"""A shorter stretch of one label may be a few stray rows of another trial."""


def returning_label_doubts(rows: pl.DataFrame) -> list[str]:
    """It may be a second showing, or one trial that was resumed. The file can't tell."""
    firsts, ids = find_runs(rows, UNIT)
    is_long = np.diff(firsts, append=rows.height) >= _LEAST_ROWS
    stretches = ids.filter(is_long).drop_nulls("trial")
    showings = stretches.filter(pl.col("trial").ne_missing(pl.col("trial").shift().over(OWNER)))
    repeated = showings.filter(showings.select(UNIT).is_duplicated())
    if repeated.is_empty():
        return []
    return [
        f"the trial {quote(repeated['trial'][0])} comes back after another, and all its rows were "
        "read as one trial. If it was shown again, add a column that tells the showings apart to "
        "columns.trial"
    ]
