"""Rendering a self-contained HTML page, and the files that go beside it."""

import base64
import hashlib
import html
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import jinja2

from evalplatform.reports import html_tables
from evalplatform.reports.blocks import Badge, Block, Plot, Report, Section, Tone
from evalplatform.reports.escaping import for_file_name
from evalplatform.reports.figures import render_svg

PAGE_FILE, NARROW_FIGURE = "index.html", "narrow.svg"
_EVIDENCE_TONES: dict[str, Tone] = {"observed": "good", "synthetic": "warning"}
_STANDING_TONES: dict[str, Tone] = {
    "contradicted": "bad",
    "undefined": "neutral",
    "conditional": "warning",
    "supported": "good",
}


@dataclass(frozen=True)
class IndexEntry:
    """One study's line on the index page."""

    study: str
    title: str
    headline: str | None
    """None if the study has no results yet."""
    badges: Sequence[Badge]
    problem: str | None
    failed_gates: str
    finished_at: str


def evidence_badge(evidence: str) -> Badge:
    text = "evidence undeclared" if evidence == "undeclared" else f"{evidence} data"
    return Badge(text, _EVIDENCE_TONES.get(evidence, "neutral"))


def svg_data_uri(svg: str) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()


def standing_badges(standings: Mapping[str, int]) -> list[Badge]:
    """The worst first. Where all claims stand alike, they aren't counted."""
    return [
        Badge(f"{standings[name]:,} {name}" if len(standings) > 1 else name, tone)
        for name, tone in _STANDING_TONES.items()
        if name in standings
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
    environment.filters["file_name"] = for_file_name
    for function in (
        html_tables.numeric_columns,
        html_tables.cell_class,
        html_tables.cell_text,
        html_tables.csv_data_uri,
    ):
        environment.filters[function.__name__] = function
    # The page's policy lets only this one script run, whatever a user's text holds.
    script = (files("evalplatform.reports") / "templates/page.js").read_text(encoding="utf-8")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    shared = {"script": script, "script_hash": f"sha256-{digest}"}
    environment.globals |= shared | {"most_csv_rows": html_tables.MOST_CSV_ROWS}
    return environment


def render_report(
    report: Report,
    title: str,
    badges: Sequence[Badge],
    closing: Sequence[Section],
    draw: Callable[[Plot], str] = render_svg,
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
        figures[f"figures/{name}.svg"] = draw(plot)
        images[id(plot)] = svg_data_uri(figures[f"figures/{name}.svg"])
        if plot.for_phones and len(figures) == 1:
            figures[NARROW_FIGURE] = draw(plot.for_phones)
            images[id(plot.for_phones)] = svg_data_uri(figures[NARROW_FIGURE])
    page = (
        _templates()
        .get_template("report.html")
        .render(
            report=report,
            title=title,
            badges=badges,
            sections=sections,
            image=lambda plot: images.get(id(plot)),
        )
    )
    return {PAGE_FILE: page, **figures, **report.attachments}


def with_warning(page: bytes, text: str) -> bytes:
    """A stored page, of any release, with a warning above all else."""
    warning = f'<main>\n<p class="callout bad" role="alert">{html.escape(text)}</p>'
    return page.replace(b"<main>", warning.encode(), 1)


def render_index(
    entries: Sequence[IndexEntry], oracle_page: str | None, rebuild_badges: Sequence[Badge]
) -> str:
    template = _templates().get_template("index.html")
    return template.render(
        title="Studies", entries=entries, oracle_page=oracle_page, rebuild_badges=rebuild_badges
    )
