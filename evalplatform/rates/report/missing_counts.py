"""How many of each arm's episodes have no outcome, to stand beside it on a leaderboard."""

from dataclasses import dataclass
from typing import Self

from evalplatform.rates.report.panels import Panel


@dataclass(frozen=True)
class MissingCounts:
    """By arm, over all its tasks. Each is empty if no arm has such an episode."""

    left_out: dict[str, int]
    as_failed: dict[str, int]

    @classmethod
    def of(cls, panel: Panel) -> Self:
        arms = [own.basis.arms[0] for own in panel.own_values]
        return cls(
            left_out={arm.name: arm.unresolved for arm in arms if arm.unresolved},
            as_failed={arm.name: arm.counted_as_failed for arm in arms if arm.counted_as_failed},
        )

    @property
    def _columns(self) -> dict[str, dict[str, int]]:
        every = {"Missing (left out)": self.left_out, "Missing (as failed)": self.as_failed}
        return {heading: counts for heading, counts in every.items() if counts}

    @property
    def headings(self) -> list[str]:
        return list(self._columns)

    def cells(self, arm: str) -> list[int]:
        return [counts.get(arm, 0) for counts in self._columns.values()]

    def note(self, arm: str) -> str:
        """For a figure that also prints `rule`."""
        if not (missing := sum(self.cells(arm))):
            return ""
        if self.left_out and arm in self.as_failed:
            return f"{missing:,} missing ({self.as_failed[arm]:,} as failed)"
        return f"{missing:,} missing"

    @property
    def rule(self) -> str:
        if self.left_out:
            return "missing episodes are left out" + " unless marked" * bool(self.as_failed)
        return "missing episodes count as failed" if self.as_failed else ""
