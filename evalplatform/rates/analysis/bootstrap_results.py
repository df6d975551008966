"""Each rate or contrast with its intervals and their coverage."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from evalplatform.rates.analysis.methods import COMPUTED
from evalplatform.rates.tables import STATISTIC_KEY
from evalplatform.stats.proportions import least_coverage

Row = dict[str, Any]


@dataclass(frozen=True)
class BootstrapResult:
    """One statistic. Each method's row of `rate_intervals` has its `worst_coverage` added."""

    methods: dict[str, Row]

    @property
    def lead(self) -> Row:
        return self.methods["percentile"]

    @property
    def name(self) -> str:
        arm, baseline = self.lead["arm"], self.lead["baseline"]
        return str(arm) if baseline is None else f"{arm} − {baseline}"

    def is_trusted(self, method: str) -> bool:
        """Whether the method's interval covered in both simulated scenarios."""
        row = self.methods[method]
        covers = (row["worst_coverage"] or 0) >= least_coverage(row["level"])
        return bool(row["status"] == COMPUTED and row["worst_coverage"] is not None and covers)


def gather_bootstrap_results(
    intervals: pl.DataFrame, coverage: pl.DataFrame
) -> dict[tuple[Any, ...], BootstrapResult]:
    """By group, measure, arm, baseline and estimand, in the order of `intervals`."""
    key = [*STATISTIC_KEY, "method"]
    worst = coverage.group_by(key).agg(worst_coverage=pl.col("coverage").min())
    joined = intervals.join(worst, key, how="left", nulls_equal=True, maintain_order="left")
    bootstraps: dict[tuple[Any, ...], BootstrapResult] = {}
    for row in joined.iter_rows(named=True):
        bootstrap = bootstraps.setdefault(
            tuple(row[name] for name in STATISTIC_KEY), BootstrapResult({})
        )
        bootstrap.methods[row["method"]] = row
    return bootstraps
