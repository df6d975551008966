"""The tables of a rates study."""

from evalplatform.pipeline.schema import UNIT_SCALE, Column, Table


def _share(name: str, description: str) -> Column:
    return Column(name, "DOUBLE", description, UNIT_SCALE)


_PANEL = (
    Column("group_name", "VARCHAR", "Arms are contrasted within a group; `all` without groups."),
    Column("measure", "VARCHAR", "The outcome that is counted."),
)
_TASK = Column("task", "VARCHAR", "The task: the unit that is resampled.")
_ARM = Column("arm", "VARCHAR", "The arm; `all` without arms.")
_COUNTS = (
    Column("total", "BIGINT", "Episodes attempted."),
    Column("failure", "BIGINT", "Episodes that failed."),
    Column("success", "BIGINT", "Episodes that succeeded."),
    Column("unresolved", "BIGINT", "Episodes with an error or without an outcome."),
    _share("rate", "Failures over resolved episodes; null if none is resolved."),
    _share("worst_case_low", "The failure rate if every unresolved episode succeeded."),
    _share("worst_case_high", "The failure rate if every unresolved episode failed."),
)
_STATISTIC = (
    *_PANEL,
    _ARM,
    Column("baseline", "VARCHAR", "Null for the arm's own rate; else it is arm minus baseline."),
    Column(
        "estimand",
        "VARCHAR",
        "`task_weighted_resolved`, `episode_weighted_resolved` or `task_weighted_complete`.",
    ),
)
_METHOD = Column("method", "VARCHAR", "`percentile`, `bca`, `t` or `guarded`.")
STATISTIC_KEY = tuple(column.name for column in _STATISTIC)

EPISODES = Table(
    "episodes",
    "Every episode that was read and not excluded, once per measure.",
    (
        *_PANEL,
        _TASK,
        _ARM,
        Column("episode", "VARCHAR", "Its id within the task and arm; null if it has none."),
        Column("outcome", "VARCHAR", "`failure`, `success` or `unresolved`."),
        Column("source_file", "VARCHAR", "The file that it came from."),
        Column("source_row", "BIGINT", "Its row in a table, or its position in a log."),
    ),
    key=("measure", "source_file", "source_row"),
    bulk=True,
    keeps_columns=True,
)
RATE_TASKS = Table(
    "rate_tasks",
    "Counts per task and arm. A task that an arm never ran has a row of zeros.",
    (*_PANEL, _TASK, _ARM, *_COUNTS),
    key=("group_name", "measure", "task", "arm"),
    bulk=True,
)
RATE_ARMS = Table(
    "rate_arms",
    "Counts per arm, with worst-case bounds over its unresolved episodes.",
    (
        *_PANEL,
        _ARM,
        *_COUNTS,
        Column("tasks", "BIGINT", "Tasks in the group."),
        Column("empty_tasks", "BIGINT", "Those in which this arm has no resolved episode."),
    ),
    key=("group_name", "measure", "arm"),
)
RATE_INTERVALS = Table(
    "rate_intervals",
    "Each rate and contrast, with its interval by each method.",
    (
        *_STATISTIC,
        _METHOD,
        Column(
            "status",
            "VARCHAR",
            "`computed-conditional`, `degenerate` (no width, which is not certainty), or "
            "`not-computed-` and the reason.",
        ),
        Column("mode", "VARCHAR", "`exhaustive` or `monte-carlo`; `formula` for t and guarded."),
        _share("estimate", "The failure rate, or the difference of two."),
        _share("low", "The lower bound."),
        _share("high", "The upper bound."),
        Column("estimate_exact", "VARCHAR", "The estimate as a fraction, such as `-1/10`."),
        Column("low_exact", "VARCHAR", "A bootstrap's lower bound as a fraction."),
        Column("high_exact", "VARCHAR", "A bootstrap's upper bound as a fraction."),
        _share("low_mc_error", "The Monte Carlo standard error of `low`; else null."),
        _share("high_mc_error", "The Monte Carlo standard error of `high`; else null."),
        _share("level", "The nominal level."),
        Column("tasks", "BIGINT", "The tasks that it rests on."),
        Column("replicates", "BIGINT", "The Monte Carlo draws; else null."),
    ),
    key=(*STATISTIC_KEY, "method"),
)
RATE_DISTRIBUTIONS = Table(
    "rate_distributions",
    "The bootstrap distribution of each rate and contrast.",
    (
        *_STATISTIC,
        _share("value", "A value that the statistic takes; null for the undefined draws."),
        _share("probability", "The share of draws with that value."),
    ),
    key=STATISTIC_KEY,
    bulk=True,
)
RATE_COVERAGE = Table(
    "rate_coverage",
    "How often each method's interval held a known truth, in simulations of the study's design.",
    (
        *_STATISTIC,
        _METHOD,
        Column("scenario", "VARCHAR", "`fitted`, or `breaks`: a tenth of the tasks always fail."),
        Column("replicates", "BIGINT", "Simulated studies."),
        _share("coverage", "The share whose interval held the truth. No interval is a miss."),
        _share("wilson_low", "The lower end of its 95% Wilson interval."),
        _share("wilson_high", "The upper end of its 95% Wilson interval."),
        _share("mean_width", "The mean width of the intervals that were computed."),
        Column("simulated_tasks", "BIGINT", "Tasks per simulated study: at most 500."),
    ),
    key=(*STATISTIC_KEY, "method", "scenario"),
)
