"""The rows that the user's `[[exclude]]` tables leave out, counted by reason."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from evalplatform.advice import Setting
from evalplatform.errors import InputError, quote, suggest
from evalplatform.inputs.headers import fold
from evalplatform.inputs.settings import Exclude


@dataclass(frozen=True)
class Exclusion:
    reason: str
    rows: int


def _matches(rows: pl.DataFrame, name: str, values: list[str], number: int) -> pl.Expr:
    column = next((found for found in rows.columns if fold(found) == fold(name)), None)
    if column is None:
        raise InputError(
            Setting(f"exclude[{number}].where"),
            f"the data has no column {quote(name)}",
            suggest(name, rows.columns),
        )
    if rows.schema[column].is_numeric():
        wanted = pl.Series(values).cast(pl.Float64, strict=False).drop_nulls()
        return pl.col(column).cast(pl.Float64).is_in(wanted.to_list()).fill_null("" in values)
    text = pl.col(column).cast(pl.String).str.strip_chars().fill_null("")
    truths = [value for value in values if value in ("true", "false")]
    return text.is_in([value.strip() for value in values]) | text.str.to_lowercase().is_in(truths)


def apply_exclusions(
    rows: pl.DataFrame, rules: Sequence[Exclude]
) -> tuple[pl.DataFrame, list[Exclusion]]:
    """The rows that stay, and a count for every rule. A row counts under the first that fits."""
    counts = []
    for number, rule in enumerate(rules, start=1):
        tests = [_matches(rows, name, values, number) for name, values in rule.where.items()]
        kept = rows.filter(~pl.all_horizontal(tests))
        counts.append(Exclusion(rule.reason, rows.height - kept.height))
        rows = kept
    return rows, counts
