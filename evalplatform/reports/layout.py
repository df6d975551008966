"""Where a report's blocks go: what the first screen holds, and where each term is explained."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from evalplatform.reports.blocks import (
    NARROW_INCHES,
    TALLEST_NARROW_INCHES,
    Badge,
    Block,
    Bullets,
    Callout,
    Grid,
    Paragraph,
    Plot,
    Report,
    Section,
    Term,
)
from evalplatform.reports.html_tables import cell_text
from evalplatform.reports.terms import SHARED_TERMS, terms_in


@dataclass(frozen=True)
class Layout:
    verdict: str
    figure: Plot | None
    caveats: Sequence[Paragraph | Callout]
    opening_terms: Sequence[Term]
    sections: Sequence[tuple[Section, Sequence[Term]]]
    """The first has no title, and holds the rest of the lead."""


def narrow_version(plot: Plot) -> Plot:
    height = plot.narrow_height_inches or plot.height_inches
    return replace(plot, width_inches=NARROW_INCHES, height_inches=height)


def _opening_figure(plot: Plot) -> Plot:
    """Narrow, to stand beside the verdict, unless that would make it tower over the text."""
    narrow = narrow_version(plot)
    return narrow if narrow.height_inches <= TALLEST_NARROW_INCHES else plot


def _texts(blocks: Iterable[Block]) -> Iterator[str]:
    for block in blocks:
        if isinstance(block, Paragraph | Callout):
            yield block.text
        elif isinstance(block, Bullets):
            yield from block.items
        elif isinstance(block, Plot):
            yield block.caption
        elif isinstance(block, Grid):
            yield from (block.caption, *block.header)
            yield from (cell_text(cell) for row in block.rows[: block.most_rows] for cell in row)


def _caveats(report: Report) -> Iterator[Paragraph | Callout]:
    """A failed gate comes first, so that no long answer can push it off the screen."""
    callouts = [block for block in report.lead if isinstance(block, Callout)]
    yield from (callout for callout in callouts if callout.tone == "bad")
    for line in report.headline.splitlines()[1:]:
        is_warning = any(warning in line for warning in report.warnings)
        yield Callout(line) if is_warning else Paragraph(line)
    if others := [warning for warning in report.warnings if warning not in report.headline]:
        yield Callout("\n".join(others))
    yield from (callout for callout in callouts if callout.tone != "bad")


def lay_out(report: Report, badges: Sequence[Badge]) -> Layout:
    """The first figure moves up to the verdict. A term is explained where it is first seen."""
    blocks = (
        block for part in (report.lead, *(s.blocks for s in report.sections)) for block in part
    )
    figure = next((block for block in blocks if isinstance(block, Plot)), None)
    verdict, caveats = report.headline.partition("\n")[0], list(_caveats(report))
    lead = Section("", [block for block in report.lead if not isinstance(block, Callout)])
    opening = [*(badge.text for badge in badges), verdict, report.next_step]
    opening += _texts([*caveats, *filter(None, [figure])])
    terms = [*SHARED_TERMS, *report.terms]
    opening_terms = terms_in(opening, terms)
    unexplained = [term for term in terms if term not in opening_terms]
    sections = []
    for section in (lead, *report.sections):
        filled = (block for block in section.blocks if not isinstance(block, Grid) or block.rows)
        if rest := [block for block in filled if block is not figure]:
            used = terms_in([section.title, *_texts(rest)], unexplained)
            sections.append((replace(section, blocks=rest), used))
            if not section.folded:  # what a folded section explains, its reader may never see
                unexplained = [term for term in unexplained if term not in used]
    return Layout(verdict, figure and _opening_figure(figure), caveats, opening_terms, sections)
