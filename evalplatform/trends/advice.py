"""What a reader should do about a trend."""

from collections.abc import Sequence

from evalplatform.claims.next_steps import MEND_FIRST, Advice, short_name
from evalplatform.reports.wording import count
from evalplatform.stats.change_points import LEAST_RUNS
from evalplatform.trends.curves import Curve, Row


def _when(curve: Curve, change: Row) -> str:
    if change["shape"] == "drift":
        return curve.span(change["first_run"], change["last_run"])
    if change["earliest_run"] != change["latest_run"]:
        return curve.span(change["earliest_run"], change["latest_run"])
    return f"at {curve.run(change['first_run'])}"


def _on_changes(changes: Sequence[tuple[Curve, Row]], *, are_worse: bool) -> Advice:
    curve, change = changes[0]
    subject = short_name(curve.telling.label) or f"the {curve.telling.noun}"
    way = "got worse" if are_worse else "moved"
    what = f"what changed {_when(curve, change)}, where {subject} {way}"
    others = count(len(changes) - 1, "more change") + " for the worse" * are_worse
    further = f"The table below has {others}." if len(changes) > 1 else ""
    return Advice(f"Find out {what}.", further, loss=what if are_worse else "")


def on_trend(
    curves: Sequence[Curve], runs: Sequence[str], *, is_newest_worse: bool = False
) -> Advice:
    """`curves` have those of most concern first."""
    if not curves:
        return MEND_FIRST
    changes = [(curve, change) for curve in curves for change in reversed(curve.changes)]
    if worse := [(curve, change) for curve, change in changes if change["is_worse"]]:
        return _on_changes(worse, are_worse=True)
    if is_newest_worse or any(curve.ends_oddly(runs[-1]) for curve in curves):
        action = "Repeat the newest run, or wait for the next, to see whether its change lasts."
        return Advice(action, loss="the loss in the newest run" if is_newest_worse else "")
    if undirected := [(curve, change) for curve, change in changes if change["is_worse"] is None]:
        return _on_changes(undirected, are_worse=False)
    if all(curve.points.height < LEAST_RUNS for curve in curves):
        return Advice(f"Add runs: it takes {LEAST_RUNS} to show a lasting change.")
    shown = "every lasting change shown is for the better" if changes else "no change is shown"
    return Advice(
        f"Keep adding runs: {shown}, but a small or recent loss can go unseen.",
        "To rule out a large one in the newest run, set a gate.",
    )
