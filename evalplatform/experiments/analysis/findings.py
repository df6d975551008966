"""A contrast with its alternatives, and the ways in which they could change its reading."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import polars as pl

from evalplatform.claims.answers import Answer
from evalplatform.experiments.analysis.averages import LEAVE_ONE_OUT
from evalplatform.experiments.analysis.families import Row
from evalplatform.experiments.analysis.inference import COMPUTED
from evalplatform.experiments.analysis.scales import Scale
from evalplatform.experiments.settings import ExperimentSettings, Outcome

CONTRADICTED = "contradicted"
_WITHDRAWN = {"status": CONTRADICTED, "verdict": "withdrawn"} | dict.fromkeys(
    ("low", "high", "p", "p_adjusted", "p_randomisation")
)


@dataclass(frozen=True)
class Finding:
    row: Row
    """Of `experiment_contrasts`."""
    alternatives: dict[str, Row]
    """Its rows of `experiment_sensitivity`, by method."""
    outcome: Outcome
    alpha: float
    answer: Answer | None = None
    """Its row of `answers`, once that is decided."""

    @property
    def scale(self) -> Scale:
        return Scale(self.outcome, self.row["estimand"])

    @property
    def is_contradicted(self) -> bool:
        return bool(self.row["status"] == CONTRADICTED)

    def dissents(self, method: str) -> bool:
        return self.alternatives.get(method, {}).get("agrees") is False

    @property
    def randomisation_can_reject(self) -> bool:
        floor = self.row["p_randomisation_floor"]
        return floor is not None and floor <= self.alpha

    @property
    def dissenters(self) -> list[str]:
        """The methods that differ from the deciding interval on whether zero is excluded."""
        names = [
            name for name in self.alternatives if name != LEAVE_ONE_OUT and self.dissents(name)
        ]
        if self.row["status"] == COMPUTED and self.randomisation_can_reject:
            shows_effect = bool(self.scale.side(self.row["low"], self.row["high"]))
            if shows_effect != (self.row["p_randomisation"] <= self.alpha):
                names.append("randomisation")
        return names

    @property
    def missing_could_reverse(self) -> bool:
        """Whether some values of the missing runs would give the estimate the other sign."""
        low, high = self.row["worst_case_low"], self.row["worst_case_high"]
        return bool(self.row["missing_runs"]) and (low is None or not self.scale.side(low, high))


def as_answered(findings: Sequence[Finding], answers: Sequence[Answer]) -> list[Finding]:
    """The findings as they may be told: a contradicted one has no interval, test or verdict."""
    return [
        replace(finding, answer=answer, row=finding.row | _WITHDRAWN, alternatives={})
        if answer.standing == CONTRADICTED
        else replace(finding, answer=answer)
        for finding, answer in zip(findings, answers, strict=False)
    ]


def gather_findings(
    contrasts: pl.DataFrame, sensitivity: pl.DataFrame, settings: ExperimentSettings
) -> list[Finding]:
    alternatives: dict[int, dict[str, Row]] = {}
    for row in sensitivity.iter_rows(named=True):
        alternatives.setdefault(row["contrast"], {})[row["method"]] = row
    return [
        Finding(
            row,
            alternatives.get(row["contrast"], {}),
            settings.outcome(row["outcome"]),
            settings.alpha,
        )
        for row in contrasts.iter_rows(named=True)
    ]
