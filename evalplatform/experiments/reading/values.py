"""From an outcome's cells to numbers."""

import math
from collections.abc import Mapping

import polars as pl

from evalplatform.errors import quote, quote_list
from evalplatform.experiments.plan_sections import Outcome
from evalplatform.inputs.numbers import MISSING_SPELLINGS
from evalplatform.inputs.rows import Field, refuse_rows, refuse_values
from evalplatform.inputs.truth import FAILURE_WORDS, SUCCESS_WORDS


def canonical(label: str) -> str:
    """A label without case or stray spaces, and a number in one spelling: 3.0 and 3,0 are 3."""
    text = " ".join(label.casefold().split())
    try:
        number = float(text.replace(",", ".").replace("−", "-"))
    except ValueError:
        return text
    return f"{number + 0:.15g}" if math.isfinite(number) else text


def value_column(number: int) -> str:
    return f"value {number}"


def value_fields(outcome: Outcome, number: int) -> list[Field]:
    """The columns to read for the plan's outcome of that number."""
    numeric = outcome.type in ("continuous", "time")
    key = f"outcomes[{number}]"
    fields = [Field(value_column(number), outcome.header, number=numeric, setting=f"{key}.column")]
    if outcome.event:
        fields.append(Field(f"event {number}", outcome.event, setting=f"{key}.event"))
    return fields


def _coded(
    rows: pl.DataFrame, column: str, codes: Mapping[str, float], cause: str, fix: str
) -> pl.Expr:
    labels = {label: canonical(label) for label in rows[column].unique().drop_nulls()}
    # The scale comes first: "none" may be one of its categories.
    unknown = [text for text, key in labels.items() if key not in (*codes, *MISSING_SPELLINGS)]
    if unknown:
        refuse_values(rows, pl.col(column).is_in(unknown), f"{{{column}}} {cause}", fix)
    known = {label: codes[key] for label, key in labels.items() if key in codes}
    return pl.col(column).replace_strict(known, default=None, return_dtype=pl.Float64)


def _truth(rows: pl.DataFrame, column: str, header: str, outcome: Outcome) -> pl.Expr:
    codes = dict.fromkeys(SUCCESS_WORDS, 1.0) | dict.fromkeys(FAILURE_WORDS, 0.0)
    if outcome.yes and outcome.no:
        codes = {}
    codes |= {canonical(label): 1.0 for label in outcome.yes}
    codes |= {canonical(label): 0.0 for label in outcome.no}
    cause = f"in the column {quote(header)} is neither yes nor no"
    fix = f"Correct it, or list it under yes or no in the outcome {quote(outcome.name)}."
    return _coded(rows, column, codes, cause, fix)


def with_values(rows: pl.DataFrame, outcome: Outcome, number: int) -> pl.DataFrame:
    """The rows with `value`, `event` and `missing`. A value that can't be is refused."""
    column = value_column(number)
    name = quote(outcome.name)
    value = pl.col(column)
    event = pl.lit(None, pl.Boolean)
    if outcome.categories:
        codes = {canonical(label): i for i, label in enumerate(outcome.categories, start=1)}
        cause = f"is not on the scale of {name}, which is {quote_list(outcome.categories)}"
        value = _coded(rows, column, codes, cause, "Correct it, or add it to the scale.")
    elif outcome.type == "binary":
        value = _truth(rows, column, outcome.header, outcome)
    elif outcome.type == "time":
        refuse_rows(rows, value < 0, f"its {name}, {{{column}}}, is a negative time", "Correct it.")
        event = pl.when(value.is_not_null()).then(True)
        if outcome.event:
            event = _truth(rows, f"event {number}", outcome.event, outcome) == 1
    elif outcome.bounds:
        least, greatest = outcome.bounds
        cause = f"{{{column}}} is off the scale of {name}, which is {least:g} to {greatest:g}"
        refuse_values(rows, ~value.is_between(least, greatest), cause, "Correct it, or the range.")
    missing = value.is_null()
    if outcome.type == "time":
        gave_up = ~event & (outcome.non_event == "never")
        missing = event.is_null() | (missing & ~gave_up)
    return rows.with_columns(value=value, event=event, missing=missing)
