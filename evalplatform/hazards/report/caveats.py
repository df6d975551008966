"""What limits a comparison of two policies, each said only where it applies."""

from collections.abc import Iterator

import polars as pl

from evalplatform.hazards.report.contrasts import Contrast, Rivals
from evalplatform.reports.wording import count, listing, points, span

_MOST_NAMED = 3
_THIN_TASK_RATIO = 10


def on_gaps(contrast: Contrast) -> Iterator[str]:
    """These belong right under the verdict."""
    if contrast.unpaired:
        planned = contrast.pairs + contrast.unpaired
        worst_case = span(contrast.worst_low, contrast.worst_high, points)
        yield (
            f"Of {planned:,} possible pairs, {contrast.unpaired:,} can't be made; with them, the "
            f"difference could be anything from {worst_case} points."
        )
    if contrast.doubtful:
        successes = count(contrast.doubtful, "success counts", "successes count")
        yield f"{successes} as clean although a hazard went unwatched, which widens the interval."


def _thin_tasks(tasks: pl.DataFrame) -> Iterator[str]:
    thin = tasks.filter(pl.col("pairs") * _THIN_TASK_RATIO <= pl.col("pairs").median())
    if thin.height:
        named = [f"{task} ({pairs:,})" for task, pairs in thin["task", "pairs"].rows()]
        yield (
            f"Tasks weigh equally, so those with very few pairs widen the interval: "
            f"{listing(named, _MOST_NAMED)}. Run more of them, or exclude them."
        )


def _worse_tasks(contrast: Contrast) -> Iterator[str]:
    tasks = contrast.by_task
    loss = (pl.col("lost") - pl.col("gained")) / pl.col("pairs")
    is_certain = pl.col("p_adjusted") <= 1 - contrast.these_tasks.level
    worse = tasks.filter(loss > 0, is_certain).sort(loss, descending=True, maintain_order=True)
    if worse.height and tasks.height > 1:
        counts = worse["task", "counted", "baseline_counted", "pairs"].rows()
        named = [f"{task} ({own:,} against {other:,} of {n:,})" for task, own, other, n in counts]
        yield f"It is worse by more than chance on {listing(named, _MOST_NAMED)}."
    elif contrast.is_shown and contrast.is_better and (losing := tasks.filter(loss > 0).height):
        yield f"It did worse on {losing:,} of the tasks, though on none by more than chance."


def _hazards_in_failures(clean: Contrast) -> Iterator[str]:
    """Clean success is blind to what happens in an episode that fails anyway."""
    own, baseline = clean.with_hazard or 0, clean.baseline_with_hazard or 0
    if own > baseline and not (clean.is_shown and not clean.is_better):
        counts = f"in {own:,} against {baseline:,}"
        yield f"Counting failed episodes too, it had a hazard more often: {counts}."


def caveats(rivals: Rivals) -> list[str]:
    leading = rivals.leading
    return [
        *_thin_tasks(leading.by_task),
        *_worse_tasks(leading),
        *_hazards_in_failures(rivals.clean),
    ]
