"""Whether the episodes that people labelled are plainly no random sample of all."""

from collections.abc import Iterator

import polars as pl

from evalplatform.errors import quote
from evalplatform.rates.analysis.basis import arm_name
from evalplatform.rates.analysis.random_samples import (
    RARELY,
    NotRandom,
    Traits,
    high_values,
    imbalance,
)
from evalplatform.rates.analysis.scales import MeasureScale

_REMEDY = "Clear those labels, and label a random sample: `evalplatform audit` draws one."


def _traits(episodes: pl.DataFrame, parts: pl.DataFrame, scale: MeasureScale) -> Traits:
    words = "among the judge's higher scores" if scale.is_score else "failures to the judge"
    traits = high_values(words, episodes["judged"].to_numpy())
    traits += high_values("of tasks on which the arms differ", episodes["gap"].to_numpy())
    for label, tasks in parts.group_by("label").agg("task").sort("label").iter_rows():
        traits.append((f"in {quote(label)}", episodes["task"].is_in(tasks).to_numpy()))
    return traits


def _bunch(labelled_tasks: pl.Series, tasks: int) -> float:
    """A task's episodes may have been chosen together, unless every task has some."""
    chosen = labelled_tasks.n_unique()
    return len(labelled_tasks) / chosen if 0 < chosen < tasks else 1.0


def unrandom_labels(
    episodes: pl.DataFrame, task_labels: pl.DataFrame, measure: str, scale: MeasureScale
) -> Iterator[NotRandom]:
    """`episodes` are all that the judge resolved, with `judged`, and `labelled` or null."""
    task = ("group_name", "task")
    mean = pl.col("judged").mean().over(*task, "arm").round(9)
    episodes = episodes.with_columns(mean=mean).with_columns(
        gap=(pl.col("mean").max() - pl.col("mean").min()).over(task)
    )
    arms = episodes.partition_by("group_name", "arm", as_dict=True)
    for (group, arm), own in sorted(arms.items()):
        parts = task_labels.filter(pl.col("role") != "cluster", group_name=group)
        is_labelled = own["labelled"].is_not_null()
        bunch = _bunch(own["task"].filter(is_labelled), own["task"].n_unique())
        traits = _traits(own, parts, scale)
        if found := imbalance(is_labelled.to_numpy(), traits, RARELY / len(arms), bunch):
            sentence = (
                f"The labelled episodes of {arm_name(str(arm))} are no random sample: "
                f"{found.worded('them', 'the rest')}. {_REMEDY}"
            )
            yield NotRandom(str(group), measure, [str(arm)], sentence)
