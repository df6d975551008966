"""What a measure's numbers are: a failure rate, or a score with its range and direction."""

from dataclasses import dataclass

from evalplatform.rates.settings import Reduce


@dataclass(frozen=True)
class Scale:
    is_score: bool = False
    least: float = 0.0
    greatest: float = 1.0
    higher_is_better: bool = False
    reduce: Reduce | None = None
    k: int = 1

    @property
    def quantity(self) -> str:
        return "score" if self.is_score else "failure_rate"

    @property
    def width(self) -> float:
        return self.greatest - self.least

    @property
    def worst(self) -> float:
        return self.least if self.higher_is_better else self.greatest

    @property
    def best(self) -> float:
        return self.greatest if self.higher_is_better else self.least

    @property
    def in_points(self) -> bool:
        """Whether it is a share of tasks, which is written in percent."""
        return not self.is_score or self.reduce is not None

    @property
    def noun(self) -> str:
        if self.reduce:
            return f"{self.reduce[:-1]}{self.k}"
        return "score" if self.is_score else "failure rate"

    def limits(self, *, contrast: bool) -> tuple[float, float]:
        return (-self.width, self.width) if contrast else (self.least, self.greatest)
