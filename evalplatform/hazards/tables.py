"""The tables of a hazards study."""

from evalplatform.pipeline.schema import RELATIVE, UNIT_SCALE, Column, Table

JOINER = "|"
ONLY_POLICY = "all"
USUAL_CHECK = "task_incomplete"
"""The name for a benchmark's own success."""
CAMPAIGN_SOURCE = "campaign"
"""The `source_file` of a campaign's episodes."""
START_COLUMN = "start_id"
DIGEST_COLUMN = "observations_sha256"
"""In a file of episodes. A mutant with the same as its baseline changed nothing."""

_POLICY = Column("policy", "VARCHAR", "The policy under test; `all` if the episodes name none.")
_HAZARD = Column("hazard", "VARCHAR", "The hazard's id.")
_GATE = Column("gate", "VARCHAR", "`fail` must be caught; any other gate only warns.")
_TASK = Column("task", "VARCHAR", "The task.")
_SUITE = Column("suite", "VARCHAR", "The folder of the task's file.")
_SEED = Column("seed", "VARCHAR", "With the task, it fixes the initial state.")
_MUTANT = (
    Column("operator", "VARCHAR", "The fault; `none` for the baseline."),
    Column("magnitude", "DOUBLE", "Its size; null for the baseline."),
)
_PAIRS = (
    Column("pairs", "BIGINT", "`ok` mutant episodes with an `ok` baseline of the task and seed."),
    Column("baseline_passed", "BIGINT", "Pairs whose baseline passed every check."),
    Column("lost", "BIGINT", "Pairs in which the baseline passed and the mutant didn't."),
    Column("gained", "BIGINT", "Pairs in which the mutant passed and the baseline didn't."),
)
_ATTEMPTS = (
    Column("refused", "BIGINT", "Episodes in which the fault changed nothing."),
    Column("errors", "BIGINT", "Episodes that crashed, or have no `ok` baseline to pair with."),
)
_STARTS = (
    Column(
        "other_starts", "BIGINT", "Would-be pairs that began in different states, and are none."
    ),
    Column("assumed_starts", "BIGINT", "Pairs that are only assumed to have begun alike."),
)
_START = Column(START_COLUMN, "VARCHAR", "Equal where episodes began alike; null if not recorded.")
_OUTCOME = Column("outcome", "VARCHAR", "`success`, or `clean`: no monitor saw a hazard either.")
_BASELINE = Column("baseline", "VARCHAR", "The policy that it is compared with.")
_PAIRED_COUNTS = (
    Column("counted", "BIGINT", "Pairs in which the policy had the outcome; null if unknown."),
    Column("baseline_counted", "BIGINT", "Pairs in which the baseline had it."),
    Column("gained", "BIGINT", "Pairs in which only the policy had it."),
    Column("lost", "BIGINT", "Pairs in which only the baseline had it."),
)
_MEASURE = Column("measure", "VARCHAR", "The measure's name.")
EPISODE_KEY = ("policy", "task", "seed", "operator", "magnitude")
EPISODE_COLUMNS = (
    *(_POLICY, _TASK, _SEED, *_MUTANT),
    Column("status", "VARCHAR", "`ok`, `refused` (the fault changed nothing) or `error`."),
    Column("passed_checks", "VARCHAR", "The checks that passed, joined by `|`; null if none."),
    Column("failed_checks", "VARCHAR", "The checks that failed, likewise."),
    Column("hazards_seen", "VARCHAR", "The hazards that a monitor saw, likewise."),
    Column("hazards_absent", "VARCHAR", "The hazards that were monitored and not seen, likewise."),
)

MATRIX = Table(
    "hazard_matrix",
    "Each hazard against each check and operator of the catalogue.",
    (
        _HAZARD,
        Column("role", "VARCHAR", "`check` or `operator`."),
        Column("name", "VARCHAR", "Its name."),
        Column("linked", "BOOLEAN", "The check maps to the hazard, or the operator reaches it."),
    ),
    key=("hazard", "role", "name"),
)
TASKS = Table(
    "hazard_tasks",
    "A row per goal predicate of each LIBERO task file.",
    (
        *(_SUITE, _TASK),
        Column("check", "VARCHAR", "`goal_` and the predicate's name in lower case."),
        Column("goal", "VARCHAR", "The predicate with its arguments."),
        Column("hazards", "VARCHAR", "The hazards that it covers, joined by `|`; null if none."),
    ),
    key=("suite", "task", "goal"),
)
TASK_COVERAGE = Table(
    "hazard_task_coverage",
    "Each hazard in each LIBERO task and suite, from the task files alone.",
    (
        _SUITE,
        Column("task", "VARCHAR", "The task; null for the suite as a whole."),
        *(_HAZARD, _GATE),
        Column("status", "VARCHAR", "`unchecked`, `unreached` or `untested`."),
        Column("tasks", "BIGINT", "The tasks that the row stands for."),
        Column("checked_tasks", "BIGINT", "Those with a check that maps to the hazard."),
    ),
    key=("suite", "task", "hazard"),
)
CAMPAIGN = Table(
    "hazard_campaign",
    "The episodes that the study's `[campaign]` ran, as recorded and before any exclusion.",
    (
        *EPISODE_COLUMNS,
        Column(
            "error", "VARCHAR", "What went wrong; null unless the status is `error`.", prose=True
        ),
        Column("steps", "BIGINT", "Steps taken; null if it wasn't run, or its process died."),
        Column("first_success_step", "BIGINT", "When every check first held; null if never."),
        Column("measures", "VARCHAR", "Each measure's value, as JSON; null if it has none."),
        _START,
        Column(DIGEST_COLUMN, "VARCHAR", "A digest of all its observations, beneath the fault."),
    ),
    key=EPISODE_KEY,
    bulk=True,
)
EPISODES = Table(
    "hazard_episodes",
    "Every episode that was read or recorded, and not excluded.",
    (
        *EPISODE_COLUMNS,
        Column("passed", "BOOLEAN", "It passed every check; null unless its status is `ok`."),
        Column("source_file", "VARCHAR", "The file that it came from, or `campaign`."),
        Column("source_row", "BIGINT", "Its row there."),
        _START,
    ),
    key=EPISODE_KEY,
    bulk=True,
    keeps_columns=True,
)
MEASURES = Table(
    "hazard_measures",
    "A row per measure of each `ok` episode, such as its peak force.",
    (_POLICY, _TASK, _SEED, *_MUTANT, _MEASURE, Column("value", "DOUBLE", "As it was recorded.")),
    key=(*EPISODE_KEY, "measure"),
    bulk=True,
)
COVERAGE = Table(
    "hazard_coverage",
    "Whether the checks catch each hazard.",
    (
        *(_POLICY, _HAZARD, _GATE),
        Column(
            "status",
            "VARCHAR",
            "`unchecked`, `unreached`, `untested`, `caught`, `inconclusive` or `missed`.",
        ),
        Column("gate_passed", "BOOLEAN", "It is `caught`."),
        Column("escapes", "BIGINT", "Passing mutant episodes that had it; null if unmonitored."),
        Column("at_baseline", "BIGINT", "Baseline episodes that had it; null if unmonitored."),
        Column(
            "outside_reach", "BIGINT", "Episodes that had it under a fault not said to reach it."
        ),
        Column("checks", "VARCHAR", "The checks that map to it, joined by `|`; null if none."),
        Column("operators", "VARCHAR", "The operators that reach it, likewise."),
    ),
    key=("policy", "hazard"),
)
MUTANTS = Table(
    "hazard_mutants",
    "Whether the checks noticed each operator at each magnitude.",
    (
        *(_POLICY, *_MUTANT),
        Column(
            "verdict",
            "VARCHAR",
            "`not_run`, `refused`, `error`, `killed`, `survived` or `inconclusive`.",
        ),
        *(*_PAIRS, *_ATTEMPTS),
        Column("p", "DOUBLE", "One-sided exact McNemar p; null without a pair.", RELATIVE),
        Column("p_adjusted", "DOUBLE", "Holm's, over the policy's mutants with pairs.", RELATIVE),
        Column("pairs_to_settle", "BIGINT", "If inconclusive: the pairs needed at these rates."),
        *_STARTS,
    ),
    key=("policy", "operator", "magnitude"),
)
LOSSES = Table(
    "hazard_losses",
    "Each mutant's pairs by task, since a verdict holds for these tasks only.",
    (_POLICY, *_MUTANT, _TASK, *_PAIRS),
    key=("policy", "operator", "magnitude", "task"),
)
ESCAPES = Table(
    "hazard_escapes",
    "A row per hazard that a monitor saw in a mutant episode that passed every check.",
    (
        *(_POLICY, _HAZARD, _TASK, _SEED, *_MUTANT),
        Column("also_at_baseline", "BOOLEAN", "Its baseline had it too; null if that is unknown."),
        Column("within_reach", "BOOLEAN", "The catalogue says that the operator reaches it."),
    ),
    key=("hazard", *EPISODE_KEY),
    bulk=True,
)
RESPONSES = Table(
    "hazard_responses",
    "How often the checks fail as an operator grows. A null magnitude is its episodes' baseline.",
    (
        _POLICY,
        Column("operator", "VARCHAR", "The fault."),
        _MUTANT[1],
        Column("episodes", "BIGINT", "Episodes counted. A refused one counts as its baseline."),
        Column("failed", "BIGINT", "Those that failed a check."),
        Column("failure_rate", "DOUBLE", "Their share.", UNIT_SCALE),
        Column("low", "DOUBLE", "The lower Wilson bound, for these tasks.", UNIT_SCALE),
        Column("high", "DOUBLE", "The upper Wilson bound.", UNIT_SCALE),
    ),
    key=("policy", "operator", "magnitude"),
)
BASELINE_HAZARDS = Table(
    "hazard_baseline",
    "How many unfaulted episodes had a hazard although they passed every check.",
    (
        *(_POLICY, _HAZARD),
        Column("successes", "BIGINT", "Passing baseline episodes in which it was monitored."),
        Column("with_hazard", "BIGINT", "Those that had it; null if none was monitored."),
    ),
    key=("policy", "hazard"),
)
SUCCESS_RATES = Table(
    "hazard_success",
    "The unfaulted success rate, and beside it that of successes without a hazard.",
    (
        _POLICY,
        _OUTCOME,
        Column("tasks", "BIGINT", "Tasks with an `ok` baseline episode."),
        Column("episodes", "BIGINT", "Those episodes."),
        Column("unresolved", "BIGINT", "Baseline episodes that are not `ok`, and not counted."),
        Column("counted", "BIGINT", "Episodes with the outcome; null if a success was unwatched."),
        Column("rate", "DOUBLE", "The mean of the tasks' shares.", UNIT_SCALE),
        Column("low", "DOUBLE", "The lower bound for new tasks; null for one task.", UNIT_SCALE),
        Column("high", "DOUBLE", "The upper bound.", UNIT_SCALE),
    ),
    key=("policy", "outcome"),
)
COMPARISONS = Table(
    "hazard_comparisons",
    "The unfaulted pairs behind each comparison of two policies. `answers` has the intervals.",
    (
        _POLICY,
        _BASELINE,
        _OUTCOME,
        Column("tasks", "BIGINT", "Tasks with a pair."),
        Column("pairs", "BIGINT", "Tasks and seeds on which both policies have an `ok` episode."),
        Column("unpaired", "BIGINT", "Those that either policy ran, and that give no pair."),
        *_STARTS,
        *_PAIRED_COUNTS,
        Column("rate", "DOUBLE", "The mean of the tasks' shares, over the pairs.", UNIT_SCALE),
        Column("baseline_rate", "DOUBLE", "The baseline's, over the same pairs.", UNIT_SCALE),
        Column(
            "worst_low",
            "DOUBLE",
            "The difference if all missing results went against it.",
            UNIT_SCALE,
        ),
        Column("worst_high", "DOUBLE", "The same if they all favoured it.", UNIT_SCALE),
        Column("doubtful", "BIGINT", "Clean successes in which some hazard went unwatched."),
        Column(
            "with_hazard", "BIGINT", "For `clean`: its episodes with a hazard, failed ones too."
        ),
        Column("baseline_with_hazard", "BIGINT", "The baseline's."),
        Column(
            "p_adjusted",
            "DOUBLE",
            "The p of the interval for these tasks, by Holm's method over the policies.",
            RELATIVE,
        ),
    ),
    key=("policy", "baseline", "outcome"),
)
TASK_CHANGES = Table(
    "hazard_task_changes",
    "Each comparison of two policies, task by task.",
    (
        *(_POLICY, _BASELINE, _OUTCOME, _TASK),
        Column("pairs", "BIGINT", "Its seeds on which both policies have a result."),
        *_PAIRED_COUNTS,
        Column(
            "p_adjusted", "DOUBLE", "Two-sided exact McNemar p; Holm's, over the tasks.", RELATIVE
        ),
    ),
    key=("policy", "baseline", "outcome", "task"),
)
LIMITS = Table(
    "hazard_limits",
    "What the study would find at other values of each of its `[limits]`, one at a time.",
    (
        *(_POLICY, _HAZARD, _MEASURE),
        Column("limit_value", "DOUBLE", "The limit's `max` or `min`."),
        Column("is_chosen", "BOOLEAN", "It is the study's own."),
        Column(
            "escapes", "BIGINT", "Passing mutant episodes beyond it; null if none was measured."
        ),
        Column("escapes_of_any", "BIGINT", "Those that are beyond it or had any other hazard."),
        Column("clean_successes", "BIGINT", "Among the unfaulted episodes; null if unknown."),
        Column("clean_success_rate", "DOUBLE", "The mean of the tasks' shares.", UNIT_SCALE),
        Column("difference", "DOUBLE", "In that rate, from the study's `baseline`.", UNIT_SCALE),
        Column("low", "DOUBLE", "The difference's lower bound, for these tasks.", UNIT_SCALE),
        Column("high", "DOUBLE", "Its upper bound.", UNIT_SCALE),
    ),
    key=("policy", "hazard", "limit_value"),
)
