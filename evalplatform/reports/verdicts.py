"""What a CI job shows of a study or a comparison: its answer and its gates."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class GateResult:
    name: str
    passed: bool
    message: str


@dataclass(frozen=True)
class Verdict:
    name: str
    headline: str = ""
    gates: Sequence[GateResult] = ()
    warnings: Sequence[str] = ()
    notes: Sequence[str] = ()
    """What was assumed in reading."""
    table: Sequence[Sequence[str]] = ()
    error: str | None = None
    """Why there is no answer."""
    evidence: str | None = None

    @property
    def gates_pass(self) -> bool:
        return all(gate.passed for gate in self.gates)
