"""Few ticks on a logarithmic axis: a narrow figure has room for few, and each is slow to draw."""

import math
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.axis import Axis

_STEPS_IN_A_DECADE = ((1, 1.25, 1.5, 2, 3, 4, 5, 6, 8), (1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1, 3))


def log_ticks(low: float, high: float, most: int) -> list[float]:
    """The finest round steps that give at most `most`. Failing those, one near each end."""
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    choices = [[step * 10.0**power for power in powers for step in s] for s in _STEPS_IN_A_DECADE]
    for stride in range(1, len(powers) + 1):
        choices.append([10.0**power for power in powers if power % stride == 0])
    within = ([tick for tick in ticks if low <= tick <= high] for ticks in choices)
    fitting = next(ticks for ticks in within if len(ticks) <= most)
    if len(fitting) > 1:
        return fitting
    return [float(f"{low * (high / low) ** share:.3g}") for share in (0.15, 0.85)]


def few_log_ticks(axis: "Axis", most: int) -> None:
    """Call it once the axis has all its data."""
    low, high = sorted(axis.get_view_interval())
    ticks = log_ticks(low, high, most)
    axis.set_ticks(ticks, [f"{tick:g}" for tick in ticks])
    axis.set_ticks([], minor=True)
