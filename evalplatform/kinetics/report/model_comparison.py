"""The report on other rate laws and weights: which the rates favour, and what Km could then be."""

import polars as pl

from evalplatform.kinetics import tables
from evalplatform.kinetics.analysis.assay import KEY, fit_name
from evalplatform.kinetics.analysis.model_comparison import ENVELOPE
from evalplatform.kinetics.numbers import interval_text, rounded
from evalplatform.kinetics.report.html_tables import MOST_UNFOLDED_ROWS
from evalplatform.kinetics.report.summary import Summary
from evalplatform.kinetics.settings import KineticsSettings
from evalplatform.pipeline.steps import Results
from evalplatform.reports.blocks import Block, Cell, Grid, Paragraph
from evalplatform.reports.numerals import numeral
from evalplatform.reports.wording import number, p_value

_MOST_FITS = 24
_ASSUMPTIONS = {
    "relative": "relative weights",
    "unweighted": "no weights",
    ENVELOPE: "any of these",
}
_TEXT = (
    "Tests stop gross errors, not mild ones: slight cooperativity can pass them all and still move "
    "Km out of its interval. The envelope is what Km and Vmax could be under any rate law or "
    "weights that were tried, however badly they fit. Under a Hill curve, Km stands for K½."
)


def _behind(aicc: float | None) -> str | None:
    if aicc is None:
        return None
    return numeral(f"+{number(aicc, 2)}" if aicc else "least", aicc)


def _model_grid(models: pl.DataFrame, total: int) -> Grid:
    behind = (pl.col("aicc") - pl.col("aicc").min().over(KEY)).alias("behind")
    rows: list[list[Cell]] = [
        [
            fit_name(row["series"], row["replicate"]),
            row["model"],
            rounded(row["rss"]),
            _behind(row["behind"]),
            row["nested"],
            p_value(row["p"]),
        ]
        for row in models.with_columns(behind).iter_rows(named=True)
    ]
    header = ["Series", "Model", "RSS", "AICc above the least", "Tested against", "p"]
    caption = "The rate laws compared. A difference in AICc below about 4 decides nothing."
    return Grid(
        header, rows, caption, len(rows), "mm_models", total, len(rows) > MOST_UNFOLDED_ROWS / 2
    )


def _sensitivity_grid(rows: pl.DataFrame, summary: Summary, caption: str, *, folded: bool) -> Grid:
    texts: dict[tuple[str, str], dict[str, str]] = {}
    for row in rows.iter_rows(named=True):
        key = fit_name(row["series"], row["replicate"]), row["assumption"]
        shown = row | {"estimate": None} if row["assumption"] == ENVELOPE else row
        is_open = row["low"] is None and row["high"] is None
        texts.setdefault(key, {})[row["parameter"]] = "open" if is_open else interval_text(shown)
    cells: list[list[Cell]] = [
        [name, _ASSUMPTIONS.get(assumption, assumption), own.get("km"), own.get("vmax")]
        for (name, assumption), own in texts.items()
    ]
    header = ["Series", "Under", summary.heading("km"), summary.heading("vmax")]
    return Grid(header, cells, caption, len(cells), "mm_sensitivity", folded=folded)


def rival_blocks(results: Results[KineticsSettings], summary: Summary) -> list[Block]:
    fits = [fit for fit in summary.curves if fit.row["rss"] is not None]
    schema = dict.fromkeys(KEY, pl.String)
    shown = pl.DataFrame([fit.key for fit in fits[:_MOST_FITS]], schema, orient="row")
    models, sensitivity = results.scan(tables.MM_MODELS), results.scan(tables.MM_SENSITIVITY)
    own, rows = (
        shown.lazy().join(table, KEY, nulls_equal=True, maintain_order="left_right").collect()
        for table in (models, sensitivity)
    )
    if rows.is_empty():
        return []
    first = f", for the first {_MOST_FITS} of {len(fits):,} fits" if len(fits) > _MOST_FITS else ""
    return [
        Paragraph(_TEXT),
        _sensitivity_grid(
            rows.filter(assumption=ENVELOPE), summary, f"The envelope{first}", folded=False
        ),
        _model_grid(own, models.select(pl.len()).collect().item()),
        _sensitivity_grid(rows, summary, "Km and Vmax under each assumption", folded=True),
    ]
