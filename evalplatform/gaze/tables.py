"""The tables of a gaze study."""

from evalplatform.pipeline.schema import RELATIVE, UNIT_SCALE, Column, Table, View

UNIT = ("participant", "session", "trial")
ISSUES = {
    "coordinate_issue": "whose x or y is missing, lost or infinite",
    "timestamp_issue": "whose time is missing or infinite",
    "identifier_issue": "without a participant or a trial",
    "duplicate_timestamp": "whose finite time occurs more than once in their trial",
    "any_row_issue": "with at least one of the four issues",
}
AMOUNTS = {"row": "Samples", "trial_unit": "Trials", "participant_unit": "Participants"}


def _share(name: str, description: str) -> Column:
    return Column(name, "DOUBLE", description, UNIT_SCALE)


def _retained(amount: str) -> tuple[Column, ...]:
    what = AMOUNTS[amount] + " with a sample" * (amount == "participant_unit")
    return (
        Column(f"retained_{amount}s", "BIGINT", f"{what} left."),
        _share(f"retained_{amount}_fraction", f"{what} left, as a share of all."),
    )


_POLICY = Column("policy", "VARCHAR", "The policy; `none` in a study that declares none.")
_PARTICIPANT = Column("participant", "VARCHAR", "The participant; null if missing.")
_UNIT = (
    _PARTICIPANT,
    Column("session", "VARCHAR", "The session or recording; null if there is none to tell."),
    Column("trial", "VARCHAR", "The trial; `label#2` for a label's second showing in a recording."),
)
_TRIAL_ID = Column("trial_unit_id", "VARCHAR", "Numbers the trials in order of first appearance.")
_TIME_UNIT = Column("time_unit", "VARCHAR", "`s`, `ms`, `us` or `ns`; null if unknown.")
_FILE = Column("source_file", "VARCHAR", "The file that was read.")
_COUNTS = (
    Column("n_rows", "BIGINT", "Its samples, lost ones included."),
    *(
        column
        for issue, which in ISSUES.items()
        for column in (
            Column(f"{issue}_rows", "BIGINT", f"Samples {which}."),
            _share(f"{issue}_fraction", f"Samples {which}, over `n_rows`."),
        )
    ),
)
_TRIAL_METRICS = (
    _TRIAL_ID,
    *_UNIT,
    *_COUNTS,
    Column("decreasing_time", "BOOLEAN", "Finite time steps back somewhere, in file order."),
    Column("duration_s", "DOUBLE", "Latest minus earliest time; null without a unit.", RELATIVE),
    Column("effective_rate_hz", "DOUBLE", "Timed samples, less one, over `duration_s`.", RELATIVE),
    Column("longest_gap_s", "DOUBLE", "The longest stretch without a timestamp.", RELATIVE),
)
_VERDICT = (
    Column("failed_rules", "VARCHAR", "The rules that it fails, joined by `|`; empty if none."),
    Column("n_failed_rules", "BIGINT", "How many rules it fails."),
    Column("passes_thresholds", "BOOLEAN", "It fails no rule. So does all under an empty policy."),
)

SAMPLES = Table(
    "gaze_samples",
    "Every sample that was read and not excluded, in file order, lost ones included.",
    (
        *_UNIT,
        Column("timestamp", "DOUBLE", "Its time, in `time_unit`; null if missing."),
        Column("timestamp_int", "BIGINT", "The same exactly, where the clock is whole numbers."),
        _TIME_UNIT,
        Column("x", "DOUBLE", "The mean over the valid eyes, in the file's unit; null if lost."),
        Column("y", "DOUBLE", "Like `x`."),
        _FILE,
        Column("source_row", "BIGINT", "Its row or line there; for WebGazer, its trial's."),
    ),
    key=("source_file", "source_row"),
    bulk=True,
    keeps_columns=True,
)
FILES = Table(
    "gaze_files",
    "What each file was recognised as, and what was in it.",
    (
        _FILE,
        Column("format", "VARCHAR", "Its format, as a source's `format` setting names it."),
        _TIME_UNIT,
        Column("sample_rows", "BIGINT", "Samples read, before any `[[exclude]]`."),
        Column("other_rows", "BIGINT", "Lines that are not samples: messages, events, blanks."),
        Column("excluded_rows", "BIGINT", "Samples that an `[[exclude]]` left out."),
    ),
    key=("source_file",),
)
METRICS = Table(
    "gaze_metrics",
    "What the rules look at in each trial. No policy affects it.",
    _TRIAL_METRICS,
    key=UNIT,
)
TRIALS = Table(
    "gaze_trials",
    "Each trial under each policy.",
    (_POLICY, *_TRIAL_METRICS, *_VERDICT),
    key=("policy", *UNIT),
)
PARTICIPANTS = Table(
    "gaze_participants",
    "Each participant under each policy. Shares pool the samples of all their trials.",
    (
        _POLICY,
        Column("participant_unit_id", "VARCHAR", "Numbers them in order of first appearance."),
        _PARTICIPANT,
        *_COUNTS,
        Column("n_trials", "BIGINT", "Their trials, failed and unnamed ones included."),
        Column("flagged_trials", "BIGINT", "Those that fail a rule."),
        _share("flagged_trial_fraction", "`flagged_trials` over `n_trials`."),
        Column("decreasing_time_trials", "BIGINT", "Those in which time steps back."),
        *_VERDICT,
    ),
    key=("policy", "participant"),
)
COHORT = Table(
    "gaze_cohort",
    "What each policy leaves.",
    (
        _POLICY,
        Column("status", "VARCHAR", "`ready_under_policy`, `review_under_policy` or `unassessed`."),
        Column("scope", "VARCHAR", "Whose failures are removed: `trial`, `participant` or `both`."),
        *(
            column
            for amount, what in AMOUNTS.items()
            for column in (
                Column(f"baseline_{amount}s", "BIGINT", f"{what} before the policy."),
                Column(f"excluded_{amount}s", "BIGINT", f"{what} that it removes."),
                *_retained(amount),
            )
        ),
    ),
    key=("policy", "scope"),
)
SENSITIVITY = Table(
    "gaze_sensitivity",
    "What a policy would leave, at scope `both`, with one rule set to another limit.",
    (
        _POLICY,
        Column("rule", "VARCHAR", "The rule that is varied; the policy's others stay as they are."),
        Column("candidate_limit", "DOUBLE", "Its limit; for `require_monotonic_time`, 0 or 1."),
        Column("is_declared", "BOOLEAN", "This is the policy's own limit."),
        *(column for amount in AMOUNTS for column in _retained(amount)),
    ),
    key=("policy", "rule", "candidate_limit"),
)
READY_SAMPLES = View(
    "gaze_ready_samples",
    "Per policy, the samples of passing trials of passing participants, in no fixed order. "
    "An `unassessed` policy removes none.",
    (_POLICY, *SAMPLES.columns),
    """
    SELECT s.study, t.policy, s.* EXCLUDE (study)
    FROM gaze_samples s
    JOIN gaze_trials t ON t.study = s.study
        AND t.participant IS NOT DISTINCT FROM s.participant
        AND t.session IS NOT DISTINCT FROM s.session
        AND t.trial IS NOT DISTINCT FROM s.trial
    JOIN gaze_participants p ON p.study = t.study AND p.policy = t.policy
        AND p.participant IS NOT DISTINCT FROM t.participant
    WHERE t.passes_thresholds AND p.passes_thresholds
    """,
)
