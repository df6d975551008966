"""One limit for the thread pools of every library. Standard library only."""

import os

from evalplatform.workspace import THREADS_VARIABLE

_POOLS = ("POLARS_MAX_THREADS", "RAYON_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS")


def limit_threads(threads: int | None) -> None:
    """The libraries size their own pools when they are imported, here and in any worker."""
    if threads:
        os.environ.update(dict.fromkeys((*_POOLS, THREADS_VARIABLE), str(threads)))
