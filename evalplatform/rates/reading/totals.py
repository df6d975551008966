"""The figures of two lm-eval runs that were logged without samples, side by side."""

from dataclasses import dataclass

from evalplatform.harnesses.lm_eval_results import (
    UNBOUNDED_METRICS,
    Figure,
    standard_direction,
)
from evalplatform.inputs.directions import Better
from evalplatform.rates.analysis.totals import Change, Total
from evalplatform.rates.reading.compared_measures import MeasureFlags, given_directions
from evalplatform.rates.reading.figures import Figures, chosen_figures


@dataclass(frozen=True)
class Compared:
    name: str
    """With the cause, if it has too few documents."""
    change: Change | None
    """None if the new run lacks the figure, or took it from fewer documents."""
    is_summed_up: bool
    """Its group's figure is compared too, and that is the one that must be within the limit."""


def _said(figure: Figure, new: Figures) -> Better | None:
    ways = {figure.better, new.get(figure.name, figure).better} - {None}
    if len(ways) > 1:
        return None
    return ways.pop() if ways else standard_direction(figure.metric)


def _shortfall(old: Figure, new: Figure | None) -> str:
    if new and old.documents and new.documents and new.documents < old.documents:
        return f" ({new.documents:,} documents against {old.documents:,})"
    return ""


def _change(old: Figure, new: Figure | None, better: Better) -> Change | None:
    if new is None or old.value is None or new.value is None:
        return None
    if _shortfall(old, new):
        return None
    return Change(
        Total(old.value, old.error, old.documents),
        Total(new.value, new.error, new.documents),
        higher_is_better=better == "higher",
        is_unbounded=old.metric in UNBOUNDED_METRICS,
    )


def side_by_side(old: Figures, new: Figures, flags: MeasureFlags) -> list[Compared]:
    chosen = chosen_figures(old, flags.names, "--measure")
    metrics = list(dict.fromkeys(figure.metric for figure in chosen))
    undirected = {figure.metric for figure in chosen if _said(figure, new) is None}
    given = given_directions(metrics, undirected, flags)
    names = {figure.name for figure in chosen}
    compared = []
    for figure in chosen:
        said = _said(figure, new)
        # One name may be that of several tasks' metrics, of which only some lack a direction.
        better = said if said and figure.metric in undirected else given.get(figure.metric, said)
        assert better
        is_summed_up = not names.isdisjoint(figure.group_figures)
        newer = new.get(figure.name)
        name = figure.name + _shortfall(figure, newer)
        compared.append(Compared(name, _change(figure, newer, better), is_summed_up))
    return compared
