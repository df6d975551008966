"""Ratings with a column per rater, turned into a row per rating."""

import polars as pl

from evalplatform.experiments.plan_sections import Outcome
from evalplatform.experiments.reading.values import value_column
from evalplatform.inputs.numbers import ROW
from evalplatform.inputs.rows import CELL_HEADER, Field
from evalplatform.inputs.tables import TableFile

_SETTING = "ratings.raters"


def rater_fields(outcome: Outcome) -> list[Field]:
    assert outcome.ratings and outcome.ratings.raters
    is_number = outcome.type == "continuous"
    return [
        Field(f"ratings in column {index}", rater, number=is_number, setting=_SETTING)
        for index, rater in enumerate(outcome.ratings.raters)
    ]


def row_per_rating(
    rows: pl.DataFrame, table: TableFile, outcome: Outcome, number: int
) -> pl.DataFrame:
    """From one table's rows with the `rater_fields`. Each cell keeps its row and its header."""
    fields = rater_fields(outcome)
    by_rater = []
    for field in fields:
        (rater,) = field.parts
        header = table.find(rater, setting=_SETTING)
        by_rater.append(
            rows.with_columns(
                pl.col(field.name).alias(value_column(number)),
                pl.lit(rater).alias("rater"),
                pl.lit(header, pl.String).alias(CELL_HEADER),
            ).drop(each.name for each in fields)
        )
    # In reading order, so that an error names the first faulty cell of the file.
    return pl.concat(by_rater).sort(ROW, maintain_order=True)


def without_gaps(ratings: pl.DataFrame) -> pl.DataFrame:
    """The layout has a cell for every rater, asked or not, so an empty one is no lost rating.

    An item that nobody rated keeps its blanks: it is missing, and the plan needs a rule for it.
    """
    is_unrated = pl.col("missing").all().over("unit", "condition", "item")
    return ratings.filter(~pl.col("missing") | is_unrated)
