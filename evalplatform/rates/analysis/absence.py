"""How many episodes an arm was meant to run, as far as the other arms show."""

import numpy as np
from numpy.typing import NDArray


def planned_episodes(ran: NDArray[np.int64]) -> NDArray[np.int64]:
    """From the episodes of each task (rows) and arm (columns).

    An arm that mostly ran as many episodes as the others shares their plan. One that didn't, such
    as a benign arm beside many attacks, is held only to as many as it ran on some task.
    """
    if ran.shape[1] == 1:
        others = np.zeros_like(ran)
    else:
        second, most = np.sort(ran, axis=1)[:, -2:].T
        others = np.where(ran == most[:, None], second[:, None], most[:, None])
    planned = np.empty_like(ran)
    for arm, (own, other) in enumerate(zip(ran.T, others.T, strict=True)):
        both = (own > 0) & (other > 0)
        usual = int(np.median(own[own > 0])) if own.any() else 1
        if not both.any() or (own == other)[both].mean() > 0.5:
            unrun = np.where(other > 0, other, usual)
        else:
            other = np.minimum(other, own.max())
            unrun = np.maximum(other, usual)
        planned[:, arm] = np.where(own > 0, np.maximum(own, other), unrun)
    return planned
