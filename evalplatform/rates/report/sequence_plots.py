"""The sequential bounds after each task, closing in on a gate's limit."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from evalplatform.rates.analysis.formatting import shown_factor
from evalplatform.rates.answer_tables import RATE_SEQUENCE
from evalplatform.rates.report.panels import Panel, Result
from evalplatform.rates.settings import Gate
from evalplatform.reports.blocks import NARROW_INCHES, Plot
from evalplatform.reports.figures import BLUE, GREY, MOST_VECTOR_POINTS, RED
from evalplatform.reports.wording import capitalised, shorten
from evalplatform.stats.means import Floats

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_CURVES = 4
_CURVE_INCHES = 2.6
_WIDTHS_SHOWN = 2.0


@dataclass(frozen=True)
class _Curve:
    title: str
    axis: str
    tasks: Floats
    estimate: Floats
    bounds: Floats
    limits: list[float]
    is_contrast: bool


def _curve(panel: Panel, result: Result, gates: Sequence[Gate]) -> _Curve:
    scale = panel.scale
    basis = result.basis
    contrast = basis.is_contrast
    rows = panel.scan(RATE_SEQUENCE).filter(*basis.same).collect()
    shown = np.unique(np.geomspace(1, rows.height, MOST_VECTOR_POINTS // 2).round().astype(int) - 1)

    def told(values: Floats) -> Floats:
        return np.array([shown_factor(scale) * scale.told(v, contrast=contrast) for v in values])

    tasks, estimate, low, high = rows[shown].select("tasks", "estimate", "low", "high").to_numpy().T
    limits = [
        limit
        for gate in gates
        if gate.measure in (None, panel.measure) and gate.arm in (None, basis.names[0])
        if gate.baseline == basis.baseline and gate.slice is None
        for limit in (gate.max_high, gate.min_low)
        if limit is not None
    ]
    axis = f"difference in {scale.told_noun}" if contrast else scale.told_noun
    if scale.in_points:
        axis += " (points)" if contrast else " (%)"
    return _Curve(
        title=shorten(", ".join(filter(None, [panel.label, result.name])), 40),
        axis=textwrap.fill(capitalised(axis), 26),
        tasks=tasks,
        estimate=told(estimate),
        bounds=np.sort([told(low), told(high)], axis=0),
        limits=told(np.array(limits)).tolist(),
        is_contrast=contrast,
    )


def _draw(curves: Sequence[_Curve], figure: "Figure") -> None:
    column = figure.subplots(len(curves), squeeze=False)[:, 0]
    for axes, curve in zip(column, curves, strict=True):
        axes.fill_between(curve.tasks, *curve.bounds, color=BLUE, alpha=0.2, lw=0, label="bounds")
        axes.plot(curve.tasks, curve.estimate, color=BLUE, label="estimate")
        if curve.is_contrast:
            axes.axhline(0, color=GREY, lw=0.8)
        for index, limit in enumerate(curve.limits):
            axes.axhline(limit, color=RED, ls="--", lw=1.2, label=None if index else "limit")
        # The first bounds span the whole range, and would flatten the last, which decide.
        marks = [*curve.bounds[:, -1], *curve.limits]
        margin = _WIDTHS_SHOWN * float(np.ptp(marks))
        low = max(min(marks) - margin, min(curve.bounds.min(), *marks))
        high = min(max(marks) + margin, max(curve.bounds.max(), *marks))
        axes.set(ylim=(low, high), xlabel="Tasks so far", ylabel=curve.axis, title=curve.title)
        axes.margins(x=0)
    figure.legend(*column[0].get_legend_handles_labels(), loc="outside upper right", ncols=3)


def sequence_plot(panels: Sequence[Panel], gates: Sequence[Gate]) -> Plot | None:
    sequential = [
        (panel, result)
        for panel in panels
        for result in panel.wholes
        if result.basis.is_sequential and result.basis.shared_tasks > 1
    ]
    if not sequential:
        return None
    curves = [_curve(panel, result, gates) for panel, result in sequential[:_MOST_CURVES]]
    caption = (
        "The estimate and its bounds after each task. They hold at every point at once, so the run "
        "may stop as soon as they lie on one side of the limit."
    )
    height = _CURVE_INCHES * len(curves) + 0.4
    return Plot("sequence", caption, partial(_draw, curves), height, NARROW_INCHES)
