"""Millions of Monte Carlo draws in little memory: their sums wait in a temporary file."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import accumulate
from typing import IO

import numpy as np
from numpy.typing import NDArray

from evalplatform.rates.analysis.distributions import ROUNDING
from evalplatform.rates.analysis.estimands import ResamplingMatrix, Statistic
from evalplatform.stats.bootstrap import quantile_rank
from evalplatform.stats.means import Floats

_DRAWS_PER_PART = 2**17


class SpooledSums:
    """Parts of draws, each stored column by column, so that a statistic reads only its own."""

    def __init__(self, file: IO[bytes], blocks: Iterable[NDArray[np.unsignedinteger]]) -> None:
        self._file, self._parts, self.draws = file, list[tuple[int, int]](), 0
        for block in blocks:
            self._type = block.dtype
            for start in range(0, len(block), _DRAWS_PER_PART):
                part = block[start : start + _DRAWS_PER_PART]
                self._parts.append((file.tell(), len(part)))
                file.write(part.tobytes(order="F"))
            self.draws += len(block)

    def read(self, columns: Sequence[int]) -> Iterator[Floats]:
        for offset, draws in self._parts:
            part, size = np.empty((draws, len(columns)), order="F"), draws * self._type.itemsize
            for place, column in enumerate(columns):
                self._file.seek(offset + column * size)
                part[:, place] = np.frombuffer(self._file.read(size), self._type)
            yield part


class SpooledDistribution:
    """As `DrawnDistribution`, but it keeps only the sorted values, and rereads their sums."""

    def __init__(self, matrix: ResamplingMatrix, statistic: Statistic, sums: SpooledSums) -> None:
        self._matrix, self._statistic, self._sums = matrix, statistic, sums
        self._settled: dict[tuple[float, float], list[tuple[Fraction, int]]] = {}
        values, filled = np.empty(sums.draws), 0
        for _, own in self._parts():
            values[filled : filled + len(own)] = own
            filled += len(own)
        values.sort()  # NaN sorts last
        self._sorted = values[: values.searchsorted(np.inf)]
        self.draws, self.undefined = sums.draws, sums.draws - len(self._sorted)

    def _parts(self) -> Iterator[tuple[Floats, Floats]]:
        positions = self._matrix.positions(self._statistic)
        for part in self._sums.read(positions):
            # Zeros that are never written take no memory.
            whole = np.zeros((len(part), self._matrix.columns.shape[1]), order="F")
            whole[:, positions] = part
            yield part, self._matrix.values(self._statistic, whole)

    def _settle(self, least: float, greatest: float) -> list[tuple[Fraction, int]]:
        """The exact values of the draws between two floats, each with its count."""
        if (least, greatest) not in self._settled:
            alike: Counter[tuple[float, ...]] = Counter()
            for part, values in self._parts():
                alike.update(map(tuple, part[(values >= least) & (values <= greatest)].tolist()))
            exact = ((self._matrix.exact(self._statistic, row), n) for row, n in alike.items())
            self._settled[least, greatest] = sorted((v, n) for v, n in exact if v is not None)
        return self._settled[least, greatest]

    def _cluster(self, index: int) -> tuple[int, int]:
        """The stretch of sorted draws around one that floats can't put in order."""
        start, stop, values = index, index + 1, self._sorted
        while (wider := int(values.searchsorted(values[start] - ROUNDING))) < start:
            start = wider
        while (wider := int(values.searchsorted(values[stop - 1] + ROUNDING, "right"))) > stop:
            stop = wider
        return start, stop

    def quantile(self, probability: Fraction) -> Fraction:
        rank = quantile_rank(probability, self.draws)
        start, stop = self._cluster(rank - 1)
        settled = self._settle(self._sorted[start], self._sorted[stop - 1])
        return settled[bisect_left(list(accumulate(n for _, n in settled)), rank - start)][0]

    def rough_quantile(self, probability: Fraction) -> Fraction:
        return Fraction(self._sorted[quantile_rank(probability, self.draws) - 1])

    def share_below(self, value: Fraction) -> float:
        least, greatest = float(value) - ROUNDING, math.nextafter(float(value) + ROUNDING, -2)
        halves = sum(n * ((v < value) + (v <= value)) for v, n in self._settle(least, greatest))
        return (2 * int(self._sorted.searchsorted(least)) + halves) / (2 * self.draws)

    def support_parts(self) -> Iterator[tuple[Floats, Floats]]:
        start = 0
        while start < len(self._sorted):
            _, stop = self._cluster(min(start + _DRAWS_PER_PART, len(self._sorted)) - 1)
            values = self._sorted[start:stop]
            gaps = np.flatnonzero(np.diff(values) > ROUNDING) + 1
            edges = np.concatenate([[0], gaps, [len(values)]])
            yield values[edges[:-1]], np.diff(edges) / self.draws
            start = stop
