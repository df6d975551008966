"""How a trend was analysed, for a paper."""

from collections.abc import Sequence

from evalplatform.reports.wording import count, level_percent
from evalplatform.trends.curves import Curve


def trend_methods(curves: Sequence[Curve], runs: Sequence[str], level: float, values: str) -> str:
    """`values` is the kind's sentences on what a run's value is."""
    if not curves:
        return ""
    followed = "One series was" if len(curves) == 1 else f"{len(curves):,} series were"
    sentences = [
        f"{followed} followed over {count(len(runs), 'run')}, {curves[0].span(runs[0], runs[-1])}.",
        values,
        "Runs were taken as independent and evenly spaced, and a run far from both its neighbours "
        "was set aside.",
        "The others were cut into levels of at least two runs by penalised least squares (Jackson "
        "et al., 2005).",
        "The weakest step was then removed until each stood out from both the noise within runs "
        "and the scatter between them, allowing for every place where it could have been.",
        "A change was called a drift if a straight line fitted it better than steps did.",
    ]
    if len(curves) > 1:
        sentences.append("The test of whether a series changed at all allowed for their number.")
    if any(change["moved_tasks"] is not None for curve in curves for change in curve.changes):
        sentences.append(
            "The tasks that moved at a change were found with control of the false discovery rate "
            "(Benjamini and Hochberg, 1995)."
        )
    sentences += [
        "The newest run was compared with the runs since the last lasting change before it.",
        f"The confidence level was {level_percent(level)}. The interval of a change did not allow "
        "for its place having been found in the same data.",
    ]
    return " ".join(sentences)
