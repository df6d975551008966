"""One style for every figure, and drawing a figure as SVG."""

import io
import re
import warnings
from typing import TYPE_CHECKING, Any

from evalplatform.reports.blocks import NARROW_INCHES, Plot
from evalplatform.reports.wording import shorten

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Okabe and Ito's palette, which stays distinct with every common colour deficiency.
BLUE, ORANGE, GREEN, RED = "#0072b2", "#e69f00", "#009e73", "#d55e00"
PALETTE = (BLUE, ORANGE, GREEN, RED, "#cc79a7", "#56b4e9", "#6b5b00", "#000000")
INK, GREY, LIGHT = "#1c2430", "#667085", "#d9dee5"
MOST_VECTOR_POINTS = 1000
"""More are drawn as an image, to keep the page small."""
FOOTER_INCHES = 0.2
_FOOTER_CHARACTERS_AN_INCH = 13

_STYLE: Any = {
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "font.size": 9,
    "text.parse_math": False,  # a user's "$x$" is a name, not a formula
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 9.5,
    "axes.titlelocation": "left",
    "axes.prop_cycle": f"cycler(color={[colour[1:] for colour in PALETTE]})",
    "axes.axisbelow": True,
    "grid.color": LIGHT,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "evalplatform",
}


def is_narrow(figure: "Figure") -> bool:
    return figure.get_figwidth() <= NARROW_INCHES


def _add_footer(figure: "Figure", text: str) -> None:
    width, height = figure.get_size_inches()
    # The evidence is at the end, which shortening keeps.
    text = shorten(text, round(_FOOTER_CHARACTERS_AN_INCH * width))
    figure.text(0.995, 0.05 / height, text, ha="right", size=8, color=GREY, in_layout=False)
    if engine := figure.get_layout_engine():
        below = FOOTER_INCHES / height
        engine.set(rect=(0, below, 1, 1 - below))  # type: ignore[call-arg]


def render_svg(plot: Plot) -> str:
    import matplotlib
    from matplotlib.backends.backend_svg import FigureCanvasSVG
    from matplotlib.figure import Figure

    out = io.StringIO()
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        # Text stays text in the SVG, so the reader's browser supplies glyphs that we lack.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        size = (plot.width_inches, plot.height_inches + FOOTER_INCHES)
        figure = Figure(size, dpi=72, layout="constrained")
        FigureCanvasSVG(figure)
        plot.draw(figure)
        _add_footer(figure, plot.footer)
        # Left to `savefig`, the layout would cost a whole further drawing.
        if engine := figure.get_layout_engine():
            engine.execute(figure)
        figure.set_layout_engine(None)
        figure.savefig(out, format="svg", dpi=150, metadata={"Date": None, "Creator": None})
    # XML can't hold most control characters.
    return re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f]", " ", out.getvalue())
