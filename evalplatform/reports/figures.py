"""One style for every figure, and drawing a figure as SVG."""

import io
import re
import warnings
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from evalplatform.reports.blocks import Plot

if TYPE_CHECKING:
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure

# Okabe and Ito's palette, which stays distinct with every common colour deficiency.
BLUE, ORANGE, GREEN, RED = "#0072b2", "#e69f00", "#009e73", "#d55e00"
PALETTE = (BLUE, ORANGE, GREEN, RED, "#cc79a7", "#56b4e9", "#6b5b00", "#000000")
INK, GREY, LIGHT = "#1c2430", "#667085", "#d9dee5"
NARROW_INCHES = 4.2
MOST_VECTOR_POINTS = 1000
"""More are drawn as an image, to keep the page small."""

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


def plain_log_ticks(axis: "Axis") -> None:
    """Label a log axis with plain numbers; the default labels need maths, which is off."""
    from matplotlib import ticker

    low, high = sorted(axis.get_view_interval())
    steps = (1.0,) if high > 300 * low else (1.0, 2.0, 5.0)
    axis.set_major_locator(ticker.LogLocator(subs=steps, numticks=8))
    axis.set_major_formatter(ticker.StrMethodFormatter("{x:.4g}"))
    axis.set_minor_formatter(ticker.NullFormatter())


def with_phone_layout(plot: Plot, height_inches: float) -> Plot:
    """For a plot whose drawing asks `is_narrow`."""
    narrow = replace(plot, height_inches=height_inches, width_inches=NARROW_INCHES)
    return replace(plot, for_phones=narrow)


def is_narrow(figure: "Figure") -> bool:
    return figure.get_figwidth() <= NARROW_INCHES


def render_svg(plot: Plot) -> str:
    import matplotlib
    from matplotlib.backends.backend_svg import FigureCanvasSVG
    from matplotlib.figure import Figure

    out = io.StringIO()
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        # Text stays text in the SVG, so the reader's browser supplies glyphs that we lack.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure = Figure((plot.width_inches, plot.height_inches), dpi=72, layout="constrained")
        FigureCanvasSVG(figure)
        plot.draw(figure)
        # Left to `savefig`, the layout would cost a whole further drawing.
        if engine := figure.get_layout_engine():
            engine.execute(figure)
        figure.set_layout_engine(None)
        figure.savefig(out, format="svg", dpi=150, metadata={"Date": None, "Creator": None})
    # XML can't hold most control characters.
    return re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f]", " ", out.getvalue())
