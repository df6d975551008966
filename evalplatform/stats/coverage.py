"""Counting how often intervals hold a known truth: what every coverage study shares."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import islice
from typing import Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from evalplatform.stats.blocks import BlockMap
from evalplatform.stats.proportions import wilson_interval

Block = TypeVar("Block")


@dataclass(frozen=True)
class Tally:
    """Counts over simulated studies. Only these outlive a block, so memory stays flat."""

    studies: int
    with_interval: int
    covered: int
    open_sided: int
    summed_width: float

    @classmethod
    def of(
        cls,
        low: ArrayLike,
        high: ArrayLike,
        truth: float,
        *,
        tie: float = 0.0,
        floor: float = -np.inf,
    ) -> Self:
        """A pair of bounds per study: NaN without an interval; `floor` or infinity if open."""
        low, high = np.asarray(low, dtype=np.float64), np.asarray(high, dtype=np.float64)
        return cls(
            len(low),
            int(np.sum(~np.isnan(low))),
            int(np.sum((low - tie <= truth) & (truth <= high + tie))),
            int(np.sum((low <= floor) | (high == np.inf))),
            float(np.nansum(high - low)),
        )

    def __add__(self, other: "Tally") -> "Tally":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Tally(*(mine + theirs for mine, theirs in pairs))

    @property
    def mean_width(self) -> float | None:
        return self.summed_width / self.with_interval if self.with_interval else None


def coverage_columns(covered: int, trials: int) -> dict[str, float | None]:
    """The share that was covered, with its 95% Wilson interval; null without a trial."""
    if not trials:
        return dict.fromkeys(("coverage", "wilson_low", "wilson_high"))
    low, high = wilson_interval(covered, trials)
    return {"coverage": covered / trials, "wilson_low": low, "wilson_high": high}


def _total(blocks: Iterable[Sequence[Tally]]) -> list[Tally]:
    return [reduce(Tally.__add__, same) for same in zip(*blocks, strict=True)]


def tally_designs(
    simulate: Callable[[Block], Sequence[Tally]],
    designs: Sequence[Sequence[Block]],
    map_blocks: BlockMap,
    *,
    processes: bool = False,
) -> list[list[Tally]]:
    """For each design, given as its blocks: the tallies of `simulate`, summed over them."""
    blocks = [block for design in designs for block in design]
    found = iter(
        list(map_blocks(simulate, blocks, label="simulating coverage", processes=processes))
    )
    return [_total(islice(found, len(design))) for design in designs]
