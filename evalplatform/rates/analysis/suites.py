"""A regression in one suite of tasks, which the mean over all of them would dilute.

Most suites are too small to be shown within a limit, so a pass doesn't ask that of them. But one
that is shown to have got worse, with an estimate beyond the limit, blocks it.
"""

from collections.abc import Iterator

import numpy as np

from evalplatform.claims.gates import Finding, Limit, Reason
from evalplatform.claims.parts import family_level
from evalplatform.errors import quote
from evalplatform.rates.analysis.comparisons import Comparison
from evalplatform.rates.analysis.formatting import Numerals, with_unit
from evalplatform.reports.wording import count
from evalplatform.stats.estimators import for_these_units, value_of
from evalplatform.stats.units import Units


def regressed_suites(whole: Comparison, limit: Limit, level: float) -> Iterator[Finding]:
    """On these tasks, adjusted for the number of suites."""
    matrix = whole.matrix
    scale = matrix.scale
    suites = matrix.suites
    is_on_bad_side = limit.is_upper != scale.higher_is_better
    if whole.baseline is None or whole.slice or not is_on_bad_side:
        return
    no_worse = Limit(0.0, limit.is_upper)
    differences = matrix.value[:, whole.arm] - matrix.value[:, whole.baseline]
    for name, rows in suites.items():
        shared = rows[~np.isnan(differences[rows])]
        units = Units(scale, matrix.arm(whole.arm, shared), matrix.arm(whole.baseline, shared))
        if (difference := value_of(units)) is None or limit.allows(difference):
            continue
        estimate = for_these_units(units, family_level(level, len(suites)))
        interval = estimate.interval
        if interval is None or not no_worse.allows_none(interval):
            continue
        write = Numerals.fitting(interval, scale).size
        nearer, further = map(write, sorted(map(abs, interval)))
        yield Finding(
            Reason.WORSE if limit.allows_none(interval) else Reason.UNDECIDED,
            f"the {count(len(shared), 'task')} of {quote(name)} got "
            f"{with_unit(write(difference), scale)} worse ({nearer} to {further}, "
            f"allowing for {count(len(suites), 'suite')}), which the other tasks hide",
        )
