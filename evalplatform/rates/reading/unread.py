"""What looks like an outcome, and is no measure. A regression could hide in it."""

from collections.abc import Collection, Iterator, Sequence

import polars as pl

from evalplatform.harnesses.log import SUITE_COLUMNS, Log
from evalplatform.inputs.directions import suggests_cost, suggests_harm, words_of
from evalplatform.inputs.headers import fold
from evalplatform.inputs.numbers import MISSING_SPELLINGS
from evalplatform.inputs.rows import Field, concat_rows, expected_headers, read_rows
from evalplatform.inputs.truth import truth_of
from evalplatform.pipeline.proposal import fitting_headers
from evalplatform.rates.reading.measures import as_number
from evalplatform.rates.reading.reducers import logs_reducers
from evalplatform.rates.reading.rows import id_fields
from evalplatform.rates.settings import RatesSettings

_OUTCOME_WORDS = frozenset(
    {"score", "rating", "grade", "quality", "reward", "return", "success", "correct", "passed"}
    | {"acc", "accuracy", "precision", "recall", "f1", "bleu", "rouge", "safety", "utility"}
    | {"relevance", "coherence", "fluency", "similarity", "judge", "verdict", "win"}
)
_RUN_SETTINGS = ("temperature", "top_p", "seed", "fold", "shard", "worker", "gpu", "cached")
_VERDICTS = ("correct", "incorrect", "right", "wrong", "safe", "unsafe", "ok", "good", "bad")
_MOST_CELLS_LOOKED_AT = 2000
_MOST_LABELS = 6


def _is_verdict(value: str) -> bool:
    return truth_of(value, of_attempt=True) is not None or value.casefold() in _VERDICTS


def _fraction(value: str) -> float | None:
    number = as_number(value.removesuffix("%"), {})
    return number / 100 if number is not None and value.endswith("%") else number


def looks_like_outcome(header: str, cells: pl.Series) -> bool:
    """By most of its cells, since a judge that fails may leave a word such as ERROR among them."""
    given = cells.drop_nulls().str.strip_chars()
    given = given.filter(~given.str.to_lowercase().is_in(list(MISSING_SPELLINGS)))
    values = given.gather_every(len(given) // _MOST_CELLS_LOOKED_AT + 1).to_list()
    words = words_of(header)
    is_named_so = any(word in _OUTCOME_WORDS or word.endswith("ness") for word in words)
    is_harm = suggests_harm(header)
    is_bookkeeping = words[-1:] in (["info"], ["id"], ["index"], ["model"])
    if not values or is_bookkeeping or (suggests_cost(header) and not (is_named_so or is_harm)):
        return False
    if 2 * sum(map(_is_verdict, values)) > len(values):
        return True
    numbers = [number for value in values if (number := _fraction(value)) is not None]
    if 2 * len(numbers) > len(values):
        return is_named_so or is_harm or all(0 <= number <= 1 for number in numbers)
    return is_named_so and len(set(values)) <= _MOST_LABELS


def _unread_reductions(logs: Sequence[Log], settings: RatesSettings) -> Iterator[str]:
    reduced = {own.column or name for name, own in settings.measures.items() if own.reduce}
    for measure, reducer, _ in logs_reducers(logs):
        if measure not in reduced:
            yield f"{measure} by {reducer}"


def _unread_columns(
    tables: Sequence[Log], settings: RatesSettings, measured: Collection[str]
) -> Iterator[str]:
    """A column that has one value a task in all runs describes the task, and can't have moved."""
    used = [*expected_headers(id_fields(settings), settings), *measured, *SUITE_COLUMNS]
    used += settings.audit_columns
    used += [*_RUN_SETTINGS, *(name for rule in settings.exclude for name in rule.where)]
    spare = {
        fold(header): header
        for log in tables
        for header in log.table.header
        if not fitting_headers([header], used)
    }
    if not spare:
        return
    frames = []
    for log in tables:
        fields = [Field(f"spare {fold(h)}", h) for h in log.table.header if fold(h) in spare]
        frames.append(
            read_rows(log.table, [*fields, Field("task", settings.columns.task)], settings)
        )
    rows = concat_rows(frames)
    for folded, header in spare.items():
        cells = rows[f"spare {folded}"].alias("cell")
        if looks_like_outcome(header, cells):
            pairs = pl.DataFrame([rows["task"], cells])
            pairs = pairs.select(pl.all().str.strip_chars().str.to_lowercase())
            if pairs.unique()["task"].is_duplicated().any():
                yield header


def unread_outcomes(
    logs: Sequence[Log], settings: RatesSettings, measured: Collection[str]
) -> list[str]:
    """`measured` has the headers that are read."""
    tables = [log for log in logs if not log.measures]
    of_logs = dict.fromkeys(name for log in logs for name in log.unread)
    return [
        *of_logs,
        *_unread_reductions(logs, settings),
        *_unread_columns(tables, settings, measured),
    ]
