"""Monte Carlo draws of tasks: NumPy's generator, or the contract's."""

import hashlib
from collections.abc import Iterator
from functools import partial
from itertools import count

import numpy as np
from numpy.typing import NDArray

from evalplatform.rates.analysis.counts import Integers
from evalplatform.stats.blocks import BlockMap, block_ranges, block_rng
from evalplatform.stats.bootstrap import draw_multiplicities
from evalplatform.stats.means import Floats

# Both sizes are part of the random stream: changing one changes every Monte Carlo result.
_PICKS_PER_BLOCK = 2**23
_PICKS_PER_BATCH = 2**15
"""Small enough for a batch to stay in the processor's cache."""


def _block_sums(columns: Floats, seed: int, draws: range) -> Floats:
    tasks = len(columns)
    rng = block_rng(seed, draws.start)
    batches = block_ranges(len(draws), max(1, _PICKS_PER_BATCH // tasks))
    return np.vstack([draw_multiplicities(rng, len(batch), tasks) @ columns for batch in batches])


def sampled_sums(columns: Floats, seed: int, replicates: int, map_blocks: BlockMap) -> Floats:
    """Each draw's sums of the per-task columns."""
    used = columns.any(axis=0)
    blocks = block_ranges(replicates, max(1, _PICKS_PER_BLOCK // len(columns)))
    # Column-major halves the product's time where a batch is a single draw.
    work = partial(_block_sums, np.asfortranarray(columns[:, used]), seed)
    sums = np.zeros((replicates, columns.shape[1]), order="F")
    sums[:, used] = np.vstack(list(map_blocks(work, blocks, label="Monte Carlo draws")))
    return sums


def _packed_block_sums(columns: Floats, seed: int, draws: range) -> NDArray[np.unsignedinteger]:
    tasks, used = len(columns), columns.any(axis=0)
    sums = np.zeros((len(draws), columns.shape[1]), np.min_scalar_type(int(tasks * columns.max())))
    rng, factors = block_rng(seed, draws.start), np.asfortranarray(columns[:, used])
    for batch in block_ranges(len(draws), max(1, _PICKS_PER_BATCH // tasks)):
        sums[batch.start : batch.stop, used] = draw_multiplicities(rng, len(batch), tasks) @ factors
    return sums


def packed_sums(
    columns: Floats, seed: int, replicates: int, map_blocks: BlockMap
) -> Iterator[NDArray[np.unsignedinteger]]:
    """The same sums as `sampled_sums`, block by block, in the narrowest integers."""
    blocks = block_ranges(replicates, max(1, _PICKS_PER_BLOCK // len(columns)))
    return map_blocks(partial(_packed_block_sums, columns, seed), blocks, label="Monte Carlo draws")


def contract_draws(tasks: int, seed: int, replicates: int) -> Integers:
    """Task indices by `sha256-counter-rejection-v1`, a row per replicate."""
    accepted_below = 2**256 // tasks * tasks

    def index(counter: int) -> int:
        texts = (f"probity-task-bootstrap-v1:{seed}:{counter}:{attempt}" for attempt in count())
        numbers = (int.from_bytes(hashlib.sha256(text.encode()).digest()) for text in texts)
        return next(number for number in numbers if number < accepted_below) % tasks

    indices = np.fromiter(map(index, range(replicates * tasks)), np.int64)
    return indices.reshape(replicates, tasks)


def sums_of_draws(columns: Floats, draws: Integers) -> Floats:
    multiplicities = np.zeros(draws.shape)
    np.add.at(multiplicities, (np.arange(len(draws))[:, None], draws), 1)
    return multiplicities @ columns
