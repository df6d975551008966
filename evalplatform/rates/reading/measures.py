"""What a measure's values mean in a study: outcomes, or scores within a range."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl

from evalplatform.advice import Advice, Setting
from evalplatform.errors import InputError, quote, quote_list
from evalplatform.harnesses.log import Log, Range
from evalplatform.harnesses.measures import USUAL_VALUES, OutcomeValues, reversed_values
from evalplatform.inputs.directions import Better
from evalplatform.rates.analysis.scales import MeasureScale
from evalplatform.rates.reading.outcomes import canonical, classify, known_meanings
from evalplatform.rates.settings import DEFAULT_MEASURE, Measure, RatesSettings


def as_number(value: str, partial_credit: Mapping[str, float]) -> float | None:
    """A cell's number, with the format's own words for partial credit."""
    try:
        number = float(canonical(value))
    except ValueError:
        return partial_credit.get(value.strip())
    return number if math.isfinite(number) else None


def calls_one_a_failure(name: str, measure: OutcomeValues, defaults: OutcomeValues) -> bool:
    meanings = known_meanings(name, measure, defaults)
    return next((meanings[v] for v in ("1", "true", "c") if v in meanings), None) == "failure"


def _furthest_seen(header: str, logs: Sequence[Log], furthest: Callable[..., float]) -> float:
    cells = pl.concat(
        log.table.read(text={"value": log.header_of(own)})["value"]
        for log in logs
        if (own := log.measure_in(header))
    )
    numbers = cells.cast(pl.Float64, strict=False).drop_nulls()
    return furthest(numbers.filter(numbers.is_finite()), default=0.0)


def _closed(ends: Range, header: str, logs: Sequence[Log]) -> list[float]:
    """At an open end, the furthest value seen in any log, rounded outwards."""
    least, greatest = ends
    if least is None:
        least = math.ceil(_furthest_seen(header, logs, min)) - 1.0
    if greatest is None:
        greatest = math.floor(_furthest_seen(header, logs, max)) + 1.0
    return [least, greatest]


@dataclass(frozen=True)
class Reading:
    """A study's measure, with what the logs' format says of its column."""

    name: str
    header: str
    settings: Measure
    """With the type and range that the format gives it, where the user gives none."""
    is_logged: bool = False
    said: Better | None = None
    """The better direction, by the logs."""
    words: OutcomeValues = USUAL_VALUES
    partial_credit: Mapping[str, float] = field(default_factory=dict)
    is_open_ended: bool = False

    @classmethod
    def of(
        cls, name: str, measure: Measure, settings: RatesSettings, logs: Sequence[Log]
    ) -> "Reading":
        header = measure.column or (name == DEFAULT_MEASURE and settings.columns.outcome) or name
        having = [(log, own) for log in logs if (own := log.measure_in(header))]
        if not having:
            return cls(name, header, measure)
        log, own = having[0]
        ends = log.ranges.get(own)
        is_binary = measure.reduce or (
            not measure.is_score and (measure.failure or measure.success)
        )
        is_open_ended = False
        if ends and not is_binary and not measure.range:
            is_open_ended = None in ends
            closed = _closed(ends, header, logs)
            measure = measure.model_copy(update={"type": "score", "range": closed})
        ways = {log.measures[own] for log, own in having} - {None}
        return cls(
            name,
            header,
            measure,
            is_logged=True,
            said=ways.pop() if len(ways) == 1 else None,
            words=log.words,
            partial_credit=log.partial_credit,
            is_open_ended=is_open_ended,
        )

    @property
    def column(self) -> str:
        return f"value of {self.name}"

    @property
    def label_column(self) -> str:
        return f"people's label of {self.name}"

    @property
    def better(self) -> Better:
        return self.settings.better or self.said or "higher"

    @property
    def defaults(self) -> OutcomeValues:
        """What the values mean that the settings don't list. In a score, true is just 1."""
        is_reversed = self.has_outcomes and self.better == "lower"
        return reversed_values(self.words) if is_reversed else self.words

    @property
    def meanings(self) -> dict[str, str]:
        return known_meanings(self.name, self.settings, self.defaults)

    @property
    def scale(self) -> MeasureScale:
        own = self.settings
        if own.reduce:
            return MeasureScale(
                is_score=True, higher_is_better=True, reduce=own.reduce, k=own.k or 1
            )
        if not own.is_score:
            return MeasureScale(
                true_is_failure=calls_one_a_failure(self.name, own, self.defaults),
                is_audited=own.audit is not None,
            )
        least, greatest = own.range or (0.0, 1.0)
        return MeasureScale(
            least,
            greatest,
            self.better == "higher",
            is_score=True,
            is_open_ended=self.is_open_ended,
            is_audited=own.audit is not None,
        )

    @property
    def has_outcomes(self) -> bool:
        return not self.settings.is_score or self.settings.reduce is not None

    def outcomes(
        self, values: Iterable[str | None], place_of: Callable[[str], str]
    ) -> dict[str, str]:
        return classify(values, self.name, self.settings, self.defaults, place_of)

    def is_failure(self, cells: pl.Series) -> pl.Expr:
        """Whether its column has a failure, or a score's worst value, that is among `cells`."""
        failures = [value for value in cells.drop_nulls().unique() if self._says_it_failed(value)]
        return pl.col(self.column).is_in(pl.Series(failures, dtype=pl.String).implode())

    def _says_it_failed(self, value: str) -> bool:
        if self.has_outcomes:
            return self.meanings.get(canonical(value)) == "failure"
        try:
            return self.scores([value], str)[value] == self.scale.worst
        except InputError:
            return False

    def scores(
        self, values: Iterable[str | None], place_of: Callable[[str], str]
    ) -> dict[str, float | None]:
        """The score of each distinct value; None if it is unresolved."""
        scale = self.scale
        meanings = self.meanings
        ends = {"success": scale.best, "failure": scale.worst, "unresolved": None}
        if self.has_outcomes:
            return {v: ends[outcome] for v, outcome in self.outcomes(values, place_of).items()}
        listed = {canonical(v) for v in (*self.settings.failure, *self.settings.success)}
        # By itself "true" stands for the greater number, whichever end is the better one.
        by_word = {"success": scale.greatest, "failure": scale.least}
        found: dict[str, float | None] = {}
        unknown = []
        for value in sorted(value for value in values if value is not None):
            meaning, number = meanings.get(canonical(value)), as_number(value, self.partial_credit)
            if meaning == "unresolved" or (meaning and canonical(value) in listed):
                found[value] = ends[meaning]
            elif number is not None and scale.least <= number <= scale.greatest:
                found[value] = number
            elif number is None and meaning:
                found[value] = by_word[meaning]
            else:
                unknown.append(value)
        if unknown:
            raise InputError(
                place_of(unknown[0]),
                f"the score {quote(self.name)} has values that are no number from {scale.least:g} "
                f"to {scale.greatest:g}: {quote_list(unknown)}",
                Advice(
                    "Give the range that it can take, as in ",
                    Setting(f"measures.{self.name}.range", [0, 10]),
                    ". A study can also list such values as failure, success or unresolved.",
                ),
            )
        return found
