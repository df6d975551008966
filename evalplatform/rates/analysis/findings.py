"""Each rate or contrast with its intervals and their coverage."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from evalplatform.rates.analysis.methods import COMPUTED
from evalplatform.rates.settings import DEFAULT_MEASURE, UNGROUPED
from evalplatform.rates.tables import STATISTIC_KEY
from evalplatform.stats.proportions import least_coverage

Row = dict[str, Any]


def panel_label(group: str, measure: str) -> str:
    """`gpt-4o, utility`; empty for a study's only group and default measure."""
    named = ((group, UNGROUPED), (measure, DEFAULT_MEASURE))
    return ", ".join(name for name, default in named if name != default)


@dataclass(frozen=True)
class Finding:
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


def gather_findings(
    intervals: pl.DataFrame, coverage: pl.DataFrame
) -> dict[tuple[Any, ...], Finding]:
    """Findings by group, measure, arm, baseline and estimand, in the order of `intervals`."""
    key = [*STATISTIC_KEY, "method"]
    worst = coverage.group_by(key).agg(worst_coverage=pl.col("coverage").min())
    joined = intervals.join(worst, key, how="left", nulls_equal=True, maintain_order="left")
    findings: dict[tuple[Any, ...], Finding] = {}
    for row in joined.iter_rows(named=True):
        finding = findings.setdefault(tuple(row[name] for name in STATISTIC_KEY), Finding({}))
        finding.methods[row["method"]] = row
    return findings
