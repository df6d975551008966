"""What speaks against the fits, and each contradicted fit beside that of its remedy."""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from evalplatform.kinetics.analysis.assay import KEY
from evalplatform.kinetics.analysis.models import MODELS, PLATEAUS, SYMBOLS, TIGHT_TITRATION, Model
from evalplatform.kinetics.report.answer import MOST_SERIES_IN_HEADLINE
from evalplatform.kinetics.report.html_tables import parameter_cell
from evalplatform.kinetics.report.series_names import named
from evalplatform.kinetics.report.summary import Fit, Row, Summary
from evalplatform.reports.blocks import Block, Bullets, Cell, Grid, Paragraph

_MOST_TOLD = 50


@dataclass(frozen=True)
class Remedy:
    text: str
    law: Model
    intervals: dict[str, Row]


def remedies_of(summary: Summary, fit: Fit) -> Iterator[Remedy]:
    """Of what contradicts this one curve."""
    own = (row for row in fit.findings if row["replicate"] == fit.key[1] and row["holds"] is False)
    for finding in own:
        is_its = (pl.col(name).eq_missing(finding[name]) for name in (*KEY, "check"))
        if rows := {row["parameter"]: row for row in summary.remedies.filter(is_its).to_dicts()}:
            first = next(iter(rows.values()))
            law = TIGHT_TITRATION if "ki_apparent" in rows else MODELS[first["model"]]
            yield Remedy(first["remedy"], law, rows)


def side_by_side(summary: Summary) -> list[Block]:
    against = [fit for fit in summary.curves if fit.against][:_MOST_TOLD]
    pairs = [(fit, remedy) for fit in against for remedy in remedies_of(summary, fit)]
    laws = [law for fit, remedy in pairs for law in (fit.law, remedy.law)]
    names = [n for n in SYMBOLS if n not in PLATEAUS and any(n in law.parameters for law in laws)]
    rows: list[list[Cell]] = []
    for fit, remedy in pairs:
        for text, own in (("as fitted ‡", fit), (remedy.text, remedy)):
            cells = [parameter_cell(summary, own.law, name, own.intervals) for name in names]
            rows.append([fit.name, text, *cells])
    header = ["Series", "Fit", *map(summary.heading, names)]
    caption = "Each contradicted fit beside the fit that its remedy gives."
    return [Grid(header, rows, caption, len(rows), "mm_remedies")] if rows else []


def _bullets(items: list[str]) -> Bullets:
    more = len(items[_MOST_TOLD:])
    rest = [f"{more:,} more are in the table mm_diagnostics."] if more else []
    return Bullets([*items[:_MOST_TOLD], *rest])


def finding_blocks(summary: Summary) -> list[Block]:
    """The headline has room for those of one or two series."""
    if len(summary.series) <= MOST_SERIES_IN_HEADLINE:
        return []
    against = [
        f"{named(fit.name, starts_sentence=True)}: {fit.against}"
        for fit in summary.series
        if fit.against
    ]
    cautions = [
        f"{named(fit.name, starts_sentence=True)}: {text}"
        for fit in summary.series
        for text in fit.cautions
    ]
    blocks: list[Block] = []
    if against:
        blocks += [Paragraph("The rates contradict these fits:"), _bullets(against)]
    if cautions:
        text = "Cautions. These don't contradict the fits, but the constants may depend on them:"
        blocks += [Paragraph(text), _bullets(cautions)]
    return blocks
