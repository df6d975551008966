"""Advice for a gate that can't tell yet: how much more data would settle it."""

import math
from collections.abc import Iterable, Iterator

from evalplatform.advice import Setting, Spelling
from evalplatform.claims.answers import Answer
from evalplatform.claims.gates import Limit
from evalplatform.claims.scopes import THESE_TASKS
from evalplatform.reports.wording import count
from evalplatform.stats.projections import Projection, least_growth


def rounded_up(amount: float) -> int:
    """To two digits: it is a projection."""
    step = int(10 ** max(0, int(math.log10(amount)) - 1))
    return math.ceil(amount / step) * step


def more_tasks_or_episodes(
    projection: Projection, episodes_a_task: float, limit: Limit, level: float
) -> Iterator[str]:
    """Each way that would settle it, as `about 40 tasks (now 12)`."""
    tasks = projection.units.fewest
    if not projection.is_from_repeats and (
        factor := least_growth(projection.between.grown, limit.value, level)
    ):
        clusters = ", in as many more clusters" if projection.between.clusters else ""
        yield f"about {count(rounded_up(tasks * factor), 'task')} (now {tasks:,}{clusters})"
    if (projection.is_from_repeats or projection.episode_variance) and (
        factor := least_growth(projection.with_more_episodes, limit.value, level)
    ):
        episodes = count(rounded_up(episodes_a_task * factor), "episode")
        yield f"about {episodes} a task (now {round(episodes_a_task, 1):g})"


def settling_sentence(
    ways: Iterable[str], *, would_pass: bool, data: str = "any likely amount of data"
) -> str:
    """`data` is what can't settle it, where there is no way."""
    if not (either := " or ".join(ways)):
        return f"The estimate is too near the limit for {data} to settle it"
    outcome = "pass" if would_pass else "failure"
    return f"If the estimate stays, {either} would settle it as a {outcome}"


def holds_on_these_tasks(on_these: Answer, limit: Limit, spelling: Spelling) -> list[str]:
    """For a gate on new tasks."""
    if on_these.safe_bound is None or not limit.allows_all(on_these.safe_bound):
        return []
    setting = spelling.mention(Setting("scope", THESE_TASKS))
    return [f"It does hold for these very tasks: if that is your question, use {setting}"]
