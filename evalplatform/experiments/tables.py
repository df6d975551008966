"""The tables of an experiment."""

from typing import Any

from evalplatform.pipeline.schema import RELATIVE, UNIT_SCALE, Column, Table, Tolerance

Row = dict[str, Any]


def _text(name: str, description: str) -> Column:
    return Column(name, "VARCHAR", description)


def _count(name: str, description: str) -> Column:
    return Column(name, "BIGINT", description)


def _share(name: str, description: str) -> Column:
    return Column(name, "DOUBLE", description, UNIT_SCALE)


def _number(name: str, description: str, scale: str | None = None) -> Column:
    """`scale` names a column by whose size a value near zero is judged."""
    near_zero = Tolerance("outcome-scale", 1e-9, scale_column=scale)
    return Column(name, "DOUBLE", description, near_zero if scale else RELATIVE)


_OUTCOME = _text("outcome", "The outcome's name in the plan.")
_UNIT = _text("unit", "The independent unit.")
_CONDITION = _text("condition", "The condition; `all` in a study without conditions.")
_RATER = _text("rater", "Who gave the rating.")
_SOURCE = (_text("source_file", "The file that it came from."), _count("source_row", "Its row."))
_PAIR = (_text("a", "The condition of interest."), _text("b", "The one it is compared with."))
_CONTRAST = (_count("contrast", "Its number, in the plan's order."), _OUTCOME, *_PAIR)
_ERROR = "standard_error"

RUNS = Table(
    "experiment_runs",
    "Every run that was read and not excluded, once per outcome that isn't rated.",
    (
        _OUTCOME,
        _UNIT,
        _CONDITION,
        _text("repetition", "Its id within the unit and condition, if the design has one."),
        _number("value", "As read: 1 or 0 if binary, the position on the scale if ordinal."),
        Column("event", "BOOLEAN", "For a time: whether the event happened."),
        Column("missing", "BOOLEAN", "Whether the run lacks a usable value."),
        *_SOURCE,
    ),
    key=("outcome", "source_file", "source_row"),
    bulk=True,
    keeps_columns=True,
)
RATINGS = Table(
    "experiment_ratings",
    "Every rating that was read and not excluded.",
    (
        _OUTCOME,
        _UNIT,
        _CONDITION,
        _text("item", "What was rated."),
        _RATER,
        _number("round", "The round of rating, if the file has rounds."),
        _number("value", "The position on the scale, from 1, or the number; null if blank."),
        *_SOURCE,
    ),
    key=("outcome", "source_file", "source_row", "rater"),
    bulk=True,
)
LEDGER = Table(
    "experiment_ledger",
    "What became of the planned runs of each unit, condition and outcome.",
    (
        _OUTCOME,
        _UNIT,
        _CONDITION,
        _text("stratum", "The unit's stratum, if the design has strata."),
        _count("planned", "Runs planned; without `repetitions`, those found and at least one."),
        _count("observed", "Runs with a value."),
        _count("blank", "Runs with a row but no value."),
        _count("absent", "Planned runs without a row."),
        _count("excluded", "Runs that an exclusion left out."),
        _count("surplus", "Runs beyond the plan. They are analysed."),
        _text("cluster", "The unit's cluster, if the design has clusters."),
    ),
    key=("outcome", "unit", "condition"),
    bulk=True,
)
CONTROLS = Table(
    "experiment_controls",
    "Whether each control had the same values under the conditions that are compared.",
    (
        _text("control", "The control's column."),
        *_PAIR,
        _share("overlap", "The share of runs that can be matched on it, from 0 to 1."),
        _text("status", "`balanced`, `unbalanced` or `confounded` (no value in common)."),
    ),
    key=("control", "a", "b"),
)
FAILURES = Table(
    "experiment_failures",
    "Runs by the design's failure category.",
    (
        _CONDITION,
        _text("category", "A value of the column; runs that leave it empty have no row."),
        _count("runs", "Runs in the category."),
        _count("total", "All runs of the condition."),
    ),
    key=("condition", "category"),
)
CONTRASTS = Table(
    "experiment_contrasts",
    "Every planned contrast, whatever its result.",
    (
        *_CONTRAST,
        _text("family", "Adjusted together, within a role. Default: the role's name."),
        _text("role", "`confirmatory` or `exploratory`."),
        _text(
            "method",
            "The interval that decides: `t`, `percentile`, `bca` or `guarded`; or the estimand's "
            "own: `wilcoxon`, `sign`, `brunner_munzel` or `yuen`. It is `guarded` too where the "
            "plan's interval has no width and there is a safe bound.",
        ),
        _text(
            "estimand",
            "`ratio`, `shift`, `superiority` or `trimmed`; for a difference, `mean`, `rate`, "
            "`restricted_mean`, `kaplan_meier` or `dominance`.",
        ),
        _count("units", "Pairs, or the units of both conditions together if unpaired."),
        _count("units_a", "Units analysed under `a`."),
        _count("units_b", "Units analysed under `b`."),
        _count("units_left_out", "Units that lack a value, or a partner with one."),
        _number(
            "estimate",
            "`a` minus `b`, or over `b`; a share if `superiority`; if ordinal, P(a better) - "
            "P(b better).",
            _ERROR,
        ),
        _number("low", "The interval's lower end. It is pointwise, not adjusted.", _ERROR),
        _number("high", "Its upper end.", _ERROR),
        _text("status", "`computed`, `degenerate`, `undefined`, `descriptive` or `not_measured`."),
        _number(_ERROR, "Of the estimate, over units or clusters; for a ratio, of its logarithm."),
        _number("df", "Degrees of freedom: Student's, or Welch's if unpaired."),
        _share("statistic", "The t statistic; for a shift, the ranks' standardised sum."),
        _number("p", "Two-sided, from t or the estimand's test; null where the test is undefined."),
        _number("p_adjusted", "`p`, adjusted within the family."),
        _text("adjustment", "`holm`, `bh`, `bonferroni` or `by`."),
        _count("family_size", "Tests in the family, undefined ones included."),
        _number("p_randomisation", "Two-sided, by sign flips or permutations of units."),
        _text("randomisation", "How it was found: `enumerated`, `counted` or `monte_carlo`."),
        _number("p_randomisation_floor", "The least p that so many units could give."),
        _text(
            "effect_name",
            "`d_z` (SD of the differences), `hedges_g` (pooled SD of units) or `rank_biserial`.",
        ),
        _share("effect_size", "The standardised effect of a continuous outcome."),
        _share("effect_low", "Its lower limit, from the noncentral t."),
        _share("effect_high", "Its upper limit."),
        _share("win_probability", "That a run of `a` beats one of `b`; ties count half."),
        _number("worst_case_low", "The least estimate that the missing runs allow.", _ERROR),
        _number("worst_case_high", "The greatest; both are null if unbounded.", _ERROR),
        _count("missing_runs", "Blank and absent runs of the two conditions."),
        _text("influential_unit", "The unit whose removal moves the estimate most."),
        _text(
            "verdict",
            "`not_measured`, `equivalent`, `better`, `worse` or `inconclusive`. It holds only if "
            "the contrast is not `contradicted` in `answers`.",
        ),
        _number("margin_low", "The lower end of equivalence, in the estimate's units."),
        _number("margin_high", "Its upper end; both are null without a margin."),
        _count("clusters", "The units' clusters; null if the design has none."),
        _text("shape", "Of a mean: `dominated` by one unit, too `skewed` for its units, or null."),
    ),
    key=("contrast", "outcome", "a", "b"),
)
SENSITIVITY = Table(
    "experiment_sensitivity",
    "Each contrast by every interval method, and without its most influential unit.",
    (
        *_CONTRAST,
        _text("method", "An interval method, or `leave_one_out`: t without that unit."),
        _number("estimate", "The estimate.", "high"),
        _number("low", "The interval's lower end.", "high"),
        _number("high", "Its upper end.", "low"),
        _text("status", "`computed`, `degenerate` or `undefined`."),
        Column(
            "agrees",
            "BOOLEAN",
            "Whether it lies on the same side of zero, or across it, as the deciding interval "
            "(`leave_one_out`: as t); null unless both were computed.",
        ),
    ),
    key=("contrast", "method"),
)
UNITS = Table(
    "experiment_units",
    "Every unit of every contrast, with its influence.",
    (
        *_CONTRAST,
        _UNIT,
        _number("value_a", "Its number under `a`; if ordinal, its mean position on the scale."),
        _number("value_b", "Its number under `b`. With early censoring, both are pseudo-values."),
        _number(
            "difference",
            "Its part in a paired estimate: `a` minus `b`, or over it for a ratio.",
            "value_a",
        ),
        _number(
            "estimate_without",
            "The estimate with this unit left out; null for shift, superiority and trimmed.",
            "difference",
        ),
    ),
    key=("contrast", "unit"),
    bulk=True,
)
BENCHMARKS = Table(
    "experiment_benchmarks",
    "Each benchmark by itself, for every contrast whose paired units are benchmarks.",
    (
        *_CONTRAST,
        _text("benchmark", "The unit."),
        _text("estimand", "`ratio` if that is the contrast's; else `difference`."),
        _count("runs_a", "Its runs under `a`, after the missing-value rule."),
        _count("runs_b", "Its runs under `b`."),
        _number("value_a", "Their mean under `a`; for a ratio, their geometric mean.", "sd_a"),
        _number("value_b", "The same under `b`.", "sd_b"),
        _number("sd_a", "Their standard deviation under `a`.", "value_a"),
        _number("sd_b", "The same under `b`.", "value_b"),
        _number("estimate", "`value_a` over, or minus, `value_b`.", "high"),
        _number("low", "The lower end of Welch's interval; null with one run on a side.", "high"),
        _number("high", "Its upper end. This unadjusted interval passes a limit.", "low"),
        _number("adjusted_low", "The same by Bonferroni, for the benchmarks compared.", "high"),
        _number("adjusted_high", "Its upper end. This interval shows a change.", "low"),
        _number("worst_case_low", "The least estimate that its missing runs allow.", "high"),
        _number("worst_case_high", "The greatest; each is null if unbounded.", "high"),
        _text("verdict", "`not_measured`, `equivalent`, `better`, `worse` or `inconclusive`."),
    ),
    key=("contrast", "benchmark"),
    bulk=True,
)
SUMMARIES = Table(
    "experiment_summaries",
    "Each outcome under each condition, overall and by stratum, after the missing-value rule.",
    (
        _OUTCOME,
        _CONDITION,
        _text("stratum", "Null for all units. Summaries by stratum are exploratory."),
        _count("units", "Units with a value."),
        _count("runs", "Runs analysed; ratings, for a rated outcome."),
        _number("mean", "Over units: mean, rate or restricted mean. Null if ordinal.", "sd"),
        _number("sd", "The standard deviation of the units' numbers."),
        _number("low", "The lower end of the mean's interval.", "sd"),
        _number("high", "Its upper end.", "sd"),
        _text("method", "`t`, `jackknife`, `guarded` or `clopper_pearson`; null without interval."),
        _number("median", "Over runs; for a time, by Kaplan-Meier and null if not reached.", "sd"),
        _number("q1", "The first quartile, likewise.", "sd"),
        _number("q3", "The third quartile, likewise.", "sd"),
        _count("events", "Runs that are 1, or whose event came by the horizon."),
        _count("censored", "Runs cut short before the horizon."),
        _share("timeout_share", "The share of runs known to reach the horizon without the event."),
    ),
    key=("outcome", "condition", "stratum"),
)
RATING_COUNTS = Table(
    "experiment_rating_counts",
    "How often each category was given, by condition and rater.",
    (
        _OUTCOME,
        _CONDITION,
        _text("rater", "The rater; null for an ordinal outcome that isn't rated."),
        _text("category", "A category of the scale, used or not."),
        _count("ratings", "How often, counting each rater's last rating of an item."),
    ),
    key=("outcome", "condition", "rater", "category"),
)
AGREEMENT = Table(
    "experiment_agreement",
    "Agreement between the raters' first ratings.",
    (
        _OUTCOME,
        _text(
            "statistic",
            "`krippendorff_alpha`, `gwet_ac1`, `gwet_ac2_linear`, `gwet_ac2_quadratic`, "
            "`fleiss_kappa`, `cohen_kappa`, `weighted_kappa_linear` or `weighted_kappa_quadratic`.",
        ),
        _text("metric", "The distance: `nominal`, `ordinal`, `interval`, `linear` or `quadratic`."),
        _share("estimate", "The coefficient; null where it is undefined."),
        _share("low", "The lower end of its interval, by the jackknife over units."),
        _share("high", "Its upper end, at most 1."),
        _text("status", "`computed`, `degenerate`, or why the coefficient or interval is null."),
        _share("exact_agreement", "The share of an item's pairs of ratings that are equal."),
        _count("units", "Units with a rating."),
        _count("items", "Items with two ratings or more."),
        _count("raters", "Raters with a rating."),
    ),
    key=("outcome", "statistic"),
)
DISAGREEMENT = Table(
    "experiment_disagreement",
    "The pattern of disagreement: pairs of first ratings of the same item, by category.",
    (
        _OUTCOME,
        _text("lower", "The category that comes first on the scale."),
        _text("higher", "The other; the same where the two agree."),
        _count("pairs", "Pairs of ratings."),
    ),
    key=("outcome", "lower", "higher"),
)
_SOLVED = Tolerance("solved", 1e-8)
PLANNING = Table(
    "experiment_planning",
    "Power and precision of the t test, over units, repetitions and standard deviations.",
    (
        _count("units", "Pairs, or units per condition if unpaired."),
        _count("repetitions", "Runs per unit and condition."),
        _number("sd_factor", "What the stated or pilot standard deviations are multiplied by."),
        _number("sd", "The resulting SD of a unit's difference, or of its mean if unpaired."),
        _number("effect", "The effect to detect; for a pilot of a ratio, its natural logarithm."),
        _number("alpha", "1 - level, divided by `comparisons`."),
        _share("power", "The chance of a two-sided rejection, from the noncentral t."),
        _number("half_width", "Half the pointwise interval, if the SD comes out as assumed."),
        Column("detectable_effect", "DOUBLE", "The effect that has the target power.", _SOLVED),
        _count("units_needed", "The fewest units with the target power; null above a billion."),
    ),
    key=("units", "repetitions", "sd_factor"),
)
GATES = Table(
    "experiment_gates",
    "The eleven quality gates.",
    (
        _count("number", "Its place among them."),
        _text("gate", "Its name, which is also that of its check."),
        _text("status", "`pass`, `fail`, `attested` (the author's word) or `not_applicable`."),
        Column("reason", "VARCHAR", "Why, and what would mend a failure.", prose=True),
    ),
    key=("gate",),
)
