"""The tables that stand beside a rates study's `answers`."""

from evalplatform.pipeline.schema import Column, Table
from evalplatform.rates.tables import ARM, PANEL_COLUMNS, TASK, unit_scale

_BASELINE = Column("baseline", "VARCHAR", "Null for the arm's own value; else arm minus baseline.")
_SCOPE = Column("scope", "VARCHAR", "`new-tasks` or `these-tasks`.")
_QUANTITY = Column("quantity", "VARCHAR", "`success_rate`, or `score` in the measure's own unit.")
_COMMON_TASKS = Column("tasks", "BIGINT", "The tasks that every ranked arm resolved.")


def _side(side: str) -> tuple[Column, ...]:
    return (
        unit_scale(f"{side}_value", f"The {side}'s failure rate or score on the shared tasks."),
        Column(f"{side}_resolved", "BIGINT", "Its resolved episodes on them."),
        Column(f"{side}_failures", "BIGINT", "The failures among those; null for a score."),
        Column(f"{side}_planned", "BIGINT", "Its planned episodes on all tasks."),
        Column(f"{side}_unresolved", "BIGINT", "Those of them that `max_unresolved` counts."),
        Column(f"{side}_errors", "BIGINT", "Those that gave no outcome, however they are counted."),
        Column(f"{side}_absent", "BIGINT", "Those that never ran, however they are counted."),
        Column(f"{side}_empty_tasks", "BIGINT", "The tasks in which it has no value."),
        unit_scale(f"{side}_judged", "Under an audit, the judge's own figure; else null."),
        Column(f"{side}_labels", "BIGINT", "Under an audit, its labelled episodes; else null."),
    )


RATE_COMPARISONS = Table(
    "rate_comparisons",
    "What each of a rates study's `answers` rests on: its tasks, and what was left out.",
    (
        *PANEL_COLUMNS,
        Column("slice", "VARCHAR", "The slice, as `column=value`; null for the whole."),
        ARM,
        _BASELINE,
        Column("tasks", "BIGINT", "The tasks that any arm ran, or that were planned."),
        Column("shared_tasks", "BIGINT", "Those with a value in the arm, and in the baseline."),
        Column("clusters", "BIGINT", "The clusters among those; null without clusters."),
        unit_scale("worst_case_low", "The least value on all tasks that what is missing allows."),
        unit_scale("worst_case_high", "The greatest."),
        *_side("arm"),
        *_side("baseline"),
        Column("labels_worth", "BIGINT", "The further labels that would make up for the judge."),
        Column("tasks_to_come", "BIGINT", "For sequential bounds, the known tasks not yet run."),
    ),
    key=("group_name", "measure", "slice", "arm", "baseline"),
)
RATE_TASK_CHANGES = Table(
    "rate_task_changes",
    "Each shared task of each contrast, and whether it moved by more than its episodes vary.",
    (
        *PANEL_COLUMNS,
        TASK,
        ARM,
        Column("baseline", "VARCHAR", "The arm that it is contrasted with."),
        unit_scale("difference", "The task's failure rate or score, arm minus baseline."),
        unit_scale("p", "Fisher's exact test, two-sided; null for a score."),
        unit_scale("p_adjusted", "By Holm's method, over the contrast's tasks."),
    ),
    key=("group_name", "measure", "arm", "baseline", "task"),
    bulk=True,
)
RATE_PAIRS = Table(
    "rate_pairs",
    "Each pair of a leaderboard's arms once, on the tasks common to all of them.",
    (
        *PANEL_COLUMNS,
        Column("arm", "VARCHAR", "The one that ranks higher."),
        Column("baseline", "VARCHAR", "The other."),
        _QUANTITY,
        _SCOPE,
        _COMMON_TASKS,
        unit_scale("estimate", "The success rate or score, arm minus baseline."),
        unit_scale("low", "The lower bound of its pointwise interval."),
        unit_scale("high", "The upper bound."),
        unit_scale("p", "The least 1 − level at which that interval leaves out zero."),
        unit_scale("p_adjusted", "By Holm's method, over all pairs."),
        Column("differs", "BOOLEAN", "Whether `p_adjusted` is at most 1 − level."),
        Column("differs_these_tasks", "BOOLEAN", "The same on these tasks, whatever the scope."),
    ),
    key=("group_name", "measure", "arm", "baseline"),
)
RATE_RANKS = Table(
    "rate_ranks",
    "A leaderboard: each arm's rank, with ranges that all hold together at the level.",
    (
        *PANEL_COLUMNS,
        ARM,
        _QUANTITY,
        _SCOPE,
        _COMMON_TASKS,
        unit_scale("estimate", "Its success rate or score on them; null if it isn't ranked."),
        unit_scale("low", "The lower bound of its pointwise interval."),
        unit_scale("high", "The upper bound."),
        Column("rank", "BIGINT", "1 is best; equal estimates share a rank."),
        Column("rank_low", "BIGINT", "1 plus the arms shown to be better."),
        Column("rank_high", "BIGINT", "The ranked arms minus those shown to be worse."),
        Column("standing", "VARCHAR", "That of its interval and range, as in `answers`."),
        Column("reason", "VARCHAR", "The evidence for that standing.", prose=True),
        Column("rank_low_these_tasks", "BIGINT", "`rank_low` on these tasks, whatever the scope."),
        Column("rank_high_these_tasks", "BIGINT", "`rank_high`, likewise."),
    ),
    key=("group_name", "measure", "arm"),
)
RATE_SEQUENCE = Table(
    "rate_sequence",
    "The bounds after each task, for the measures that have a sequential gate.",
    (
        *PANEL_COLUMNS,
        ARM,
        _BASELINE,
        Column("tasks", "BIGINT", "The shared tasks so far, in the order given."),
        Column("task", "VARCHAR", "The last of them."),
        unit_scale("estimate", "The failure rate or score on them, arm minus baseline."),
        unit_scale("low", "The lower bound. Those of all rows hold together."),
        unit_scale("high", "The upper bound."),
    ),
    key=("group_name", "measure", "arm", "baseline", "tasks"),
    bulk=True,
)
RATE_PLANNING = Table(
    "rate_planning",
    "What a benchmark like this one can show, and what would narrow its intervals.",
    (
        *PANEL_COLUMNS,
        ARM,
        _BASELINE,
        _SCOPE,
        Column("tasks", "BIGINT", "The shared tasks."),
        unit_scale("detectable", "The smallest difference that it shows with 80% power."),
        unit_scale("half_width", "Half the width of its interval."),
        unit_scale("half_width_twice_tasks", "That with twice the tasks, and the clusters."),
        unit_scale("half_width_twice_episodes", "That with twice the episodes; null if unknown."),
        unit_scale("episode_share", "The share of the variance that comes from episodes' noise."),
    ),
    key=("group_name", "measure", "arm", "baseline", "scope"),
)
