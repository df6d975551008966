"""Rendering a self-contained HTML page, and the files that go beside it."""

import base64
import hashlib
import html
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files

import jinja2

from evalplatform.reports import html_tables
from evalplatform.reports.blocks import NARROW_INCHES, Badge, Grid, Plot, Report, Tone
from evalplatform.reports.escaping import for_file_name
from evalplatform.reports.figures import render_svg
from evalplatform.reports.layout import lay_out, narrow_version
from evalplatform.reports.saved_tables import MOST_CSV_ROWS, Origin, evidence_text, grid_as_csv

PAGE_FILE = "index.html"
Redact = Callable[[str], str]
"""Takes out of a text what would tell of the author's machine."""
_LONGEST_TITLE = 50
_LARGEST_DOWNLOAD_BYTES = 4 * 2**20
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
    labelled: Mapping[str, str]
    """The labels of its kept reports, by their folders."""


def evidence_badge(evidence: str) -> Badge:
    return Badge(evidence_text(evidence), _EVIDENCE_TONES.get(evidence, "neutral"))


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
    for function in (
        html_tables.numeric_columns,
        html_tables.cell_class,
        html_tables.cell_text,
    ):
        environment.filters[function.__name__] = function
    # The page's policy lets only this one script run, whatever a user's text holds.
    script = (files("evalplatform.reports") / "templates/page.js").read_text(encoding="utf-8")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    shared = {"script": script, "script_hash": f"sha256-{digest}"}
    environment.globals |= shared | {"most_csv_rows": MOST_CSV_ROWS}
    return environment


class _Assets:
    """The figures and files of one page, as the template asks for them."""

    def __init__(self, origin: Origin | None, draw: Callable[[Plot], str], redact: Redact) -> None:
        self._origin, self._draw, self._redact = origin, draw, redact
        self.figures: dict[str, str] = {}

    def file_name(self, name: str) -> str:
        """For a download, which lands among other studies' files."""
        return f"{for_file_name(self._origin.study)}-{name}" if self._origin else name

    def stem(self, title: str) -> str:
        return for_file_name(self._redact(title))

    def _image(self, path: str, plot: Plot) -> str:
        svg = self._draw(replace(plot, footer=str(self._origin or "")))
        self.figures[path] = self._redact(svg)
        return svg_data_uri(self.figures[path])

    def images(self, plot: Plot) -> tuple[str, str | None]:
        """The figure, and its layout for phones if it needs one."""
        name = self.stem(plot.name)
        while f"figures/{name}.svg" in self.figures:
            name += f"-{len(self.figures) + 1}"
        image = self._image(f"figures/{name}.svg", plot)
        if plot.width_inches <= NARROW_INCHES:
            return image, None
        return image, self._image(f"figures/narrow/{name}.svg", narrow_version(plot))

    def download(self, name: str, text: str) -> str | None:
        """None if the page would grow too large to send."""
        # Without a byte order mark, Excel, Word and browsers take UTF-8 for another encoding.
        needs_mark = name.endswith((".csv", ".txt"))
        content = self._redact(text).removeprefix("\ufeff")
        raw = content.encode("utf-8-sig" if needs_mark else "utf-8")
        if len(raw) > _LARGEST_DOWNLOAD_BYTES:
            return None
        media_type = "text/csv" if name.endswith(".csv") else "text/plain"
        return f"data:{media_type};charset=utf-8;base64,{base64.b64encode(raw).decode()}"

    def table_name(self, grid: Grid, section: str) -> str:
        is_title = 0 < len(grid.caption) <= _LONGEST_TITLE
        title = grid.caption if is_title else grid.all_rows_in or section
        return self.file_name(f"{self.stem(title)}.csv")

    def csv(self, grid: Grid) -> str | None:
        return self.download(".csv", grid_as_csv(grid, self._origin))


def render_report(
    report: Report,
    title: str,
    badges: Sequence[Badge],
    origin: Origin | None,
    redact: Redact,
    draw: Callable[[Plot], str] = render_svg,
) -> dict[str, str]:
    """The report's files by relative path: the page, its figures in order, its attachments."""
    assets = _Assets(origin, draw, redact)
    page = (
        _templates()
        .get_template("report.html")
        .render(
            report=report,
            title=title,
            badges=badges,
            study=origin.study if origin else "",
            layout=lay_out(report, badges),
            assets=assets,
        )
    )
    attachments = {name: redact(text) for name, text in report.attachments.items()}
    # What the page embeds is redacted already, and its base64 may look like a path.
    pieces = re.split(r"(;base64,[\w+/=]*)", page)
    pieces[::2] = map(redact, pieces[::2])
    return {PAGE_FILE: "".join(pieces), **assets.figures, **attachments}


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
