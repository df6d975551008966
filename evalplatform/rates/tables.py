"""The tables of a rates study."""

from evalplatform.pipeline.schema import UNIT_SCALE, Column, Table


def unit_scale(name: str, description: str) -> Column:
    return Column(name, "DOUBLE", description, UNIT_SCALE)


PANEL_COLUMNS = (
    Column("group_name", "VARCHAR", "Arms are contrasted within a group; `all` without groups."),
    Column("measure", "VARCHAR", "The outcome that is counted."),
)
TASK = Column("task", "VARCHAR", "The task: the unit that is resampled.")
ARM = Column("arm", "VARCHAR", "The arm; `all` without arms.")
_COUNTS = (
    Column("total", "BIGINT", "Episodes attempted."),
    Column("failure", "BIGINT", "Episodes that failed."),
    Column("success", "BIGINT", "Episodes that succeeded."),
    Column("unresolved", "BIGINT", "Episodes with an error or without an outcome."),
    unit_scale("rate", "Failures over resolved episodes; null if none is resolved."),
    unit_scale("worst_case_low", "The failure rate if every unresolved episode succeeded."),
    unit_scale("worst_case_high", "The failure rate if every unresolved episode failed."),
)
_PLAN = (
    Column("planned", "BIGINT", "Episodes planned, as the log or the other arms show."),
    Column("errors", "BIGINT", "Those that ran and gave no outcome, however they are counted."),
    Column("absent", "BIGINT", "Those that never ran, however they are counted."),
)
_EPISODE = Column("episode", "VARCHAR", "Its id within the task and arm; null if it has none.")
_SOURCE = (
    Column("source_file", "VARCHAR", "The file that it came from."),
    Column("source_row", "BIGINT", "Its row in a table, or its position in a log."),
)
_STATISTIC = (
    *PANEL_COLUMNS,
    ARM,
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
    "Every episode that was read and not excluded, once per binary measure.",
    (
        *PANEL_COLUMNS,
        TASK,
        ARM,
        _EPISODE,
        Column("outcome", "VARCHAR", "`failure`, `success` or `unresolved`."),
        *_SOURCE,
    ),
    key=("measure", "source_file", "source_row"),
    bulk=True,
    keeps_columns=True,
)
RATE_EPISODE_SCORES = Table(
    "rate_episode_scores",
    "Every episode that was read and not excluded, once per score, pass@k or pass^k.",
    (
        *PANEL_COLUMNS,
        TASK,
        ARM,
        _EPISODE,
        Column("score", "DOUBLE", "Its score, or 1 for a pass and 0; null if it is unresolved."),
        *_SOURCE,
    ),
    key=("measure", "source_file", "source_row"),
    bulk=True,
)
RATE_MISSING_EPISODES = Table(
    "rate_missing_episodes",
    "The episodes that a file lists without an outcome, whatever `[missing]` counts them as.",
    (
        *PANEL_COLUMNS,
        TASK,
        ARM,
        _EPISODE,
        Column("cause", "VARCHAR", "`error`: it ran and gave no outcome; `absent`: it never ran."),
        *_SOURCE,
    ),
    key=("measure", "source_file", "source_row"),
    bulk=True,
)
RATE_AUDITS = Table(
    "rate_audits",
    "Each episode that people labelled, for the measures that have an `audit`.",
    (
        *PANEL_COLUMNS,
        TASK,
        ARM,
        _EPISODE,
        Column("judged", "DOUBLE", "The judge's score; of a binary measure, 1 for a failure."),
        Column("labelled", "DOUBLE", "People's, likewise."),
        *_SOURCE,
    ),
    key=("measure", "source_file", "source_row"),
    bulk=True,
)
RATE_TASK_LABELS = Table(
    "rate_task_labels",
    "Each task's cluster, slices and suite.",
    (
        PANEL_COLUMNS[0],
        TASK,
        Column("role", "VARCHAR", "`cluster`, `slice` or `suite`."),
        Column("label", "VARCHAR", "The cluster or suite; or the slice, as `column=value`."),
    ),
    key=("group_name", "task", "role", "label"),
    bulk=True,
)
RATE_RECONCILIATION = Table(
    "rate_reconciliation",
    "Each aggregate that a log carries, beside the same figure under the study's settings.",
    (
        Column("source_file", "VARCHAR", "The log."),
        PANEL_COLUMNS[1],
        Column("metric", "VARCHAR", "The log's name for the figure, with its reducer or part."),
        Column("reported", "DOUBLE", "The log's value."),
        unit_scale("computed", "The study's; null if it can't be computed from the episodes."),
        Column("agrees", "BOOLEAN", "Whether they are equal; null if it can't be computed."),
        Column("reason", "VARCHAR", "Why they differ, and what gives the log's.", prose=True),
    ),
    key=("source_file", "measure", "metric"),
)
RATE_TOTALS = Table(
    "rate_totals",
    "Each figure of each run, for a trend over lm-eval's results without samples.",
    (
        Column("run", "VARCHAR", "Its name in the column `trend.by`."),
        Column("figure", "VARCHAR", "The task and the metric, as in `lambada_openai/acc`."),
        Column("task", "VARCHAR", "lm-eval's task."),
        Column("metric", "VARCHAR", "Its metric."),
        Column("value", "DOUBLE", "As the file has it."),
        Column("standard_error", "DOUBLE", "Likewise; null if it has none."),
        Column("documents", "BIGINT", "Their number, if the file says and the figure is a mean."),
        Column("better", "VARCHAR", "`higher` or `lower`; null if nothing says."),
        Column("is_unbounded", "BOOLEAN", "It is no share even below 1, as a perplexity is."),
    ),
    key=("figure", "run"),
    bulk=True,
)
RATE_TASK_SCORES = Table(
    "rate_task_scores",
    "Each task's score in each arm, for the measures that are scores, pass@k or pass^k.",
    (
        *PANEL_COLUMNS,
        TASK,
        ARM,
        Column("resolved", "BIGINT", "Episodes with a score."),
        unit_scale("score", "Their mean, or the unbiased pass@k or pass^k; null under k episodes."),
        unit_scale("variance", "The variance of `score` over reruns; null with too few episodes."),
        unit_scale("worst_case_low", "The least score that the missing episodes allow."),
        unit_scale("worst_case_high", "The greatest."),
        *_PLAN,
        Column("lowest", "DOUBLE", "The lowest score of any of its episodes."),
        Column("highest", "DOUBLE", "The highest."),
    ),
    key=("group_name", "measure", "task", "arm"),
    bulk=True,
)
RATE_TASKS = Table(
    "rate_tasks",
    "Counts per task and arm. A task that an arm never ran has a row of zeros.",
    (*PANEL_COLUMNS, TASK, ARM, *_COUNTS, *_PLAN),
    key=("group_name", "measure", "task", "arm"),
    bulk=True,
)
RATE_ARMS = Table(
    "rate_arms",
    "Counts per arm, with worst-case bounds over its unresolved episodes.",
    (
        *PANEL_COLUMNS,
        ARM,
        *_COUNTS,
        Column("tasks", "BIGINT", "Tasks in the group."),
        Column("empty_tasks", "BIGINT", "Those in which this arm has no resolved episode."),
        *_PLAN,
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
        unit_scale("estimate", "The failure rate, or the difference of two."),
        unit_scale("low", "The lower bound."),
        unit_scale("high", "The upper bound."),
        Column("estimate_exact", "VARCHAR", "The estimate as a fraction, such as `-1/10`."),
        Column("low_exact", "VARCHAR", "A bootstrap's lower bound as a fraction."),
        Column("high_exact", "VARCHAR", "A bootstrap's upper bound as a fraction."),
        unit_scale("low_mc_error", "The Monte Carlo standard error of `low`; else null."),
        unit_scale("high_mc_error", "The Monte Carlo standard error of `high`; else null."),
        unit_scale("level", "The nominal level."),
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
        unit_scale("value", "A value that the statistic takes; null for the undefined draws."),
        unit_scale("probability", "The share of draws with that value."),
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
        unit_scale("coverage", "The share whose interval held the truth. No interval is a miss."),
        unit_scale("wilson_low", "The lower end of its 95% Wilson interval."),
        unit_scale("wilson_high", "The upper end of its 95% Wilson interval."),
        unit_scale("mean_width", "The mean width of the intervals that were computed."),
        Column("simulated_tasks", "BIGINT", "Tasks per simulated study: at most 500."),
    ),
    key=(*STATISTIC_KEY, "method", "scenario"),
)
