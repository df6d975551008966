"""Rendering a self-contained HTML page, and the files that go beside it."""

import base64
import html
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import jinja2

from evalplatform.reports.blocks import Badge, Block, Grid, Plot, Report, Section, Tone
from evalplatform.reports.escaping import for_file_name
from evalplatform.reports.figures import render_svg

PAGE_FILE = "index.html"
_NUMERIC_CELL = re.compile(r"[−+\-<≤≥\[(]?\s?[\d∞][^a-df-zA-Z]*( (to|of) .*)?|–")
_EVIDENCE_TONES: dict[str, Tone] = {"observed": "good", "synthetic": "warning"}


@dataclass(frozen=True)
class IndexEntry:
    """One study's line on the index page."""

    study: str
    title: str
    headline: str | None
    """None if the study has no results yet."""
    badges: Sequence[Badge]
    problem: str | None
    finished_at: str


def evidence_badge(evidence: str) -> Badge:
    text = "evidence undeclared" if evidence == "undeclared" else f"{evidence} data"
    return Badge(text, _EVIDENCE_TONES.get(evidence, "neutral"))


def svg_data_uri(svg: str) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()


def _numeric_columns(grid: Grid) -> list[bool]:
    shown = grid.rows[: grid.most_rows]
    return [
        all(row[index] is None or _NUMERIC_CELL.fullmatch(str(row[index])) for row in shown)
        for index in range(len(grid.header))
    ]


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("evalplatform.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["kind"] = lambda block: type(block).__name__
    environment.filters["numeric_columns"] = _numeric_columns
    return environment


def render_report(
    report: Report, title: str, badges: Sequence[Badge], closing: Sequence[Section]
) -> dict[str, str]:
    """The report's files by relative path: the page, its figures in order, its attachments."""
    sections = [section for section in (*report.sections, *closing) if section.blocks]
    blocks: list[Block] = [*report.lead, *(b for section in sections for b in section.blocks)]
    figures: dict[str, str] = {}
    images: dict[int, str] = {}
    for plot in (block for block in blocks if isinstance(block, Plot)):
        name = for_file_name(plot.name)
        while f"figures/{name}.svg" in figures:
            name += f"-{len(figures) + 1}"
        figures[f"figures/{name}.svg"] = render_svg(plot)
        images[id(plot)] = svg_data_uri(figures[f"figures/{name}.svg"])
    page = (
        _templates()
        .get_template("report.html")
        .render(
            report=report,
            title=title,
            badges=badges,
            sections=sections,
            image=lambda plot: images[id(plot)],
        )
    )
    return {PAGE_FILE: page, **figures, **report.attachments}


def with_warning(page: bytes, text: str) -> bytes:
    """A stored page, of any release, with a warning above all else."""
    warning = f'<main>\n<p class="callout bad" role="alert">{html.escape(text)}</p>'
    return page.replace(b"<main>", warning.encode(), 1)


def render_index(entries: Sequence[IndexEntry], oracle_page: str | None) -> str:
    template = _templates().get_template("index.html")
    return template.render(title="Studies", entries=entries, oracle_page=oracle_page)
