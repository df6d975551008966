"""How long work is cut into blocks, so that where they run can't change a result."""

from collections.abc import Callable, Iterator, Sequence
from typing import Protocol, TypeVar

import numpy as np

Block = TypeVar("Block")
Result = TypeVar("Result")


class BlockMap(Protocol):
    def __call__(
        self,
        function: Callable[[Block], Result],
        blocks: Sequence[Block],
        *,
        label: str,
        processes: bool = False,
        worker_bytes: int = 0,
    ) -> Iterator[Result]:
        """Yield `function(block)` for each block, in order, showing progress under `label`.

        Blocks may run in threads or on other machines, so both arguments must pickle: use
        module-level functions and `functools.partial`. `processes` asks for separate processes,
        for work that holds the GIL or is not thread-safe. No more local workers run than have
        `worker_bytes` of memory each.
        """


def serial_map(
    function: Callable[[Block], Result],
    blocks: Sequence[Block],
    *,
    label: str,
    processes: bool = False,
    worker_bytes: int = 0,
) -> Iterator[Result]:
    """The `BlockMap` of notebooks and tests: one block after another, here."""
    return map(function, blocks)


def block_ranges(total: int, block_size: int) -> list[range]:
    return [range(start, min(start + block_size, total)) for start in range(0, total, block_size)]


def block_rng(seed: int, *indices: int) -> np.random.Generator:
    """The random stream of one block: from the seed and its indices, never from a worker."""
    return np.random.default_rng([seed, *indices])
