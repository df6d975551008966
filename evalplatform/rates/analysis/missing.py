"""Sentences on what an answer leaves out, and on why there is none."""

import numpy as np

from evalplatform.errors import quote
from evalplatform.rates.analysis.basis import ArmBasis, Basis, arm_name
from evalplatform.rates.analysis.comparisons import Comparison
from evalplatform.rates.analysis.formatting import plain, with_unit
from evalplatform.rates.analysis.scales import MeasureScale
from evalplatform.reports.wording import count, listing

_MOST_NAMED_TASKS = 4


def _lack(arm: ArmBasis, scale: MeasureScale) -> str:
    name = arm_name(arm.name)
    if scale.k > 1 and arm.empty_tasks:
        tasks = count(arm.empty_tasks, "task")
        return f"{name} has fewer than {scale.k} resolved episodes on {tasks}"
    if arm.absent and arm.errors and arm.unresolved == arm.absent + arm.errors:
        causes = f"{arm.absent:,} absent, {count(arm.errors, 'error')}"
        return f"{name} lacks {arm.unresolved:,} of {arm.planned:,} planned episodes ({causes})"
    if arm.unresolved == arm.absent:
        verb = "is" if arm.absent == 1 else "are"
        return f"{arm.absent:,} of the {arm.planned:,} planned episodes of {name} {verb} absent"
    return f"{arm.unresolved:,} of the {arm.planned:,} episodes of {name} gave no outcome"


def _tasks_left_out(comparison: Comparison) -> str:
    left_out = comparison.basis.gaps.units_left_out
    if not left_out:
        return ""
    text = f", which leaves out {count(left_out, 'task')}"
    rows = np.setdiff1d(comparison.planned_rows, comparison.shared_rows)
    if len(rows) < left_out:  # some have no name
        return text
    names = [quote(name, 60) for name in comparison.matrix.tasks.gather(rows[:_MOST_NAMED_TASKS])]
    if left_out > len(names):
        names.append(f"{left_out - len(names):,} more")
    return f"{text} ({listing(names)})"


def _worst_case(basis: Basis, scale: MeasureScale) -> str:
    contrast = basis.is_contrast
    ends = scale.told_interval(basis.worst_case, contrast=contrast)
    low, high = (plain(end, scale, contrast=contrast) for end in ends)
    what = f"difference in {scale.told_noun}" if contrast else scale.told_noun
    high = with_unit(high, scale) if contrast else high
    return f"the {what} over all {count(basis.tasks, 'task')} is anywhere from {low} to {high}"


def what_is_missing(comparison: Comparison) -> str | None:
    basis = comparison.basis
    scale = comparison.matrix.scale
    if basis.is_complete or not basis.shared_tasks:
        return None
    lacks = ", and ".join(_lack(arm, scale) for arm in basis.arms if arm.unresolved)
    return (
        f"Incomplete: {lacks}{_tasks_left_out(comparison)}. The answer holds if those are like "
        f"the rest; in the worst case {_worst_case(basis, scale)}."
    )


def why_too_few_labels(comparison: Comparison) -> str:
    fewest = min(comparison.basis.arms, key=lambda arm: arm.labels or 0)
    labelled = count(fewest.labels or 0, "episode")
    apart = "clusters" if comparison.basis.clusters else "tasks"
    return (
        f"People have labelled {labelled} of {arm_name(fewest.name)}, and an interval needs labels "
        f"from several {apart}. `evalplatform audit` draws a study's sample to label."
    )


def why_no_shared_task(comparison: Comparison) -> str:
    matrix = comparison.matrix
    examples = []
    for column in comparison.columns:
        name = arm_name(matrix.arms[column])
        resolved = comparison.planned_rows[~np.isnan(matrix.value[comparison.planned_rows, column])]
        if not len(resolved) and matrix.scale.k > 1:
            return f"No task of {name} has {count(matrix.scale.k, 'resolved episode')}."
        if not len(resolved):
            return f"No episode of {name} is resolved."
        examples.append(f"{name} has {quote(matrix.tasks[int(resolved[0])], 60)}")
    return f"The arms have no resolved task in common: for example, {' and '.join(examples)}."
