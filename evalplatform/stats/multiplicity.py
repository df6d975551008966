"""Adjusting a family of p-values."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

Adjustment = Literal["holm", "bonferroni", "bh", "by"]


def adjust_p(p_values: Sequence[float | None], method: Adjustment) -> list[float | None]:
    """As R's `p.adjust` with `n` the whole family: an undefined test counts, and stays None."""
    size = len(p_values)
    defined = sorted((p, index) for index, p in enumerate(p_values) if p is not None)
    ascending = np.array([p for p, _ in defined], dtype=np.float64)
    rank = np.arange(1, len(defined) + 1)
    if method == "bonferroni":
        values = size * ascending
    elif method == "holm":
        values = np.maximum.accumulate((size - rank + 1) * ascending)
    else:
        dependence = sum(1 / k for k in range(1, size + 1)) if method == "by" else 1.0
        values = np.minimum.accumulate((dependence * size / rank * ascending)[::-1])[::-1]
    adjusted: list[float | None] = [None] * size
    for (_, index), value in zip(defined, values, strict=True):
        adjusted[index] = min(1.0, float(value))
    return adjusted
