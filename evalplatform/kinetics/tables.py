"""The tables of a kinetics study."""

from evalplatform.pipeline.schema import RELATIVE, UNIT_SCALE, Column, Table, Tolerance

ILL_CONDITIONED = Tolerance("ill-conditioned", 1e-6)
_FITTED = Tolerance("fitted", 1e-8, exception=("ill_conditioned", ILL_CONDITIONED))
_RSS = Tolerance("rss", 1e-8, scale_column="rss_resolution")
_DERIVED = Tolerance("derived", 1e-6)
_P_VALUE = Tolerance("p-value", 1e-4, scale=1e-12)

_SERIES = Column("series", "VARCHAR", "The series; `all` if the data names none.")
_FIT_KEY = (
    _SERIES,
    Column("replicate", "VARCHAR", "An independent replicate; null for the series as a whole."),
)
_PARAMETER = Column(
    "parameter",
    "VARCHAR",
    "`vmax`, `km`, `vmax_over_km`, `kcat`, `kcat_over_km`; by model also `k_half`, `hill`, `ki`, "
    "`kic`, `kiu`, `ic50`, `ki_apparent`, `top` and `bottom`.",
)
_INTERVAL_STATUS = (
    Column("interval_status", "VARCHAR", "`computed` or `not-available`."),
    Column(
        "interval_reason",
        "VARCHAR",
        "Why there is none: `no-estimate`, `zero-residual`, `one-replicate` or `fixed`.",
    ),
)
_ILL = Column(
    "ill_conditioned",
    "BOOLEAN",
    "Km is open, or over ten times outside the levels, so rounding moves the numbers more.",
)

MM_OBSERVATIONS = Table(
    "mm_observations",
    "Every rate that was read and not excluded, in order of series and substrate.",
    (
        _SERIES,
        Column("replicate", "VARCHAR", "Its replicate's id or column; null if it has none."),
        Column("substrate", "DOUBLE", "The substrate concentration; a curve of doses needs none."),
        Column("rate", "DOUBLE", "The initial rate."),
        Column("fitted", "DOUBLE", "The curve here; null without an estimate.", _DERIVED),
        Column(
            "residual",
            "DOUBLE",
            "The rate minus the curve.",
            Tolerance("residual", 1e-6, scale_column="rate"),
        ),
        Column("source_file", "VARCHAR", "The file that it came from."),
        Column("source_row", "BIGINT", "Its row in that file."),
    ),
    key=("series", "replicate", "source_file", "source_row"),
    bulk=True,
    keeps_columns=True,
)
MM_FITS = Table(
    "mm_fits",
    "The least-squares fit of each series, and of each independent replicate.",
    (
        *_FIT_KEY,
        Column(
            "status",
            "VARCHAR",
            "`estimated`; `bound` if the best fit is on the search box; `too-few-levels` or "
            "`no-positive-rate` if it was not fitted.",
        ),
        Column("n", "BIGINT", "Rates."),
        Column(
            "levels", "BIGINT", "Distinct positive levels of substrate; of a curve of doses, doses."
        ),
        Column("least_substrate", "DOUBLE", "The least positive level."),
        Column("top_substrate", "DOUBLE", "The greatest level."),
        Column("preparations", "BIGINT", "Independent replicates that the series' row rests on."),
        Column("vmax", "DOUBLE", "The limiting rate; null for a curve of doses.", _FITTED),
        Column("km", "DOUBLE", "The Michaelis constant; of a Hill curve, its K.", _FITTED),
        Column("rss", "DOUBLE", "The least residual sum of squares, weighted if set.", _RSS),
        Column("threshold", "DOUBLE", "The RSS at which a profile interval ends.", _RSS),
        Column(
            "rss_resolution",
            "DOUBLE",
            "1e-12 of the rates' sum of squares: the scale on which a tiny RSS is compared.",
            RELATIVE,
        ),
        *_INTERVAL_STATUS,
        Column(
            "km_poorly_determined",
            "BOOLEAN",
            "A side of Km, or of IC50, is open (in any replicate); null without an interval.",
        ),
        Column("km_above_top", "BOOLEAN", "Km is above the greatest level, so it is extrapolated."),
        Column(
            "split_region",
            "BOOLEAN",
            "Separate ranges of Km fit within the threshold; the intervals span them all.",
        ),
        Column(
            "lack_of_fit_p",
            "DOUBLE",
            "F test of the curve against the level means; null without repeated levels.",
            _P_VALUE,
        ),
        _ILL,
        Column("model", "VARCHAR", "The rate law, as the setting names it."),
        Column("weights", "VARCHAR", "The weights, as the setting names them."),
    ),
    key=("series", "replicate"),
)
MM_INTERVALS = Table(
    "mm_intervals",
    "Each parameter with its interval. kcat has rows only with units and an enzyme concentration.",
    (
        *_FIT_KEY,
        _PARAMETER,
        Column("unit", "VARCHAR", "Of the estimate and bounds; null if the data has no units."),
        Column("method", "VARCHAR", "`profile`, or `t` over independent replicates' ln estimates."),
        Column("estimate", "DOUBLE", "Null if there is none, or it is infinite.", _FITTED),
        Column("low", "DOUBLE", "The lower bound; null when open.", _FITTED),
        Column("high", "DOUBLE", "The upper bound; null when open.", _FITTED),
        *(
            Column(
                f"{side}_status",
                "VARCHAR",
                "`crossing`, `search-limit` for an open side, or `computed` for a t interval.",
            )
            for side in ("low", "high")
        ),
        *(
            Column(
                f"{side}_reason",
                "VARCHAR",
                "Why it is open: `profiled-at-box`, `refitted-at-box`, or `unbounded` where "
                "no box applies.",
            )
            for side in ("low", "high")
        ),
        *_INTERVAL_STATUS,
        _ILL,
    ),
    key=("series", "replicate", "parameter"),
)
MM_COMPARISONS = Table(
    "mm_comparisons",
    "Each series' parameters as ratios to those of the reference series.",
    (
        _SERIES,
        Column("reference", "VARCHAR", "The series that it is divided by."),
        _PARAMETER,
        Column("method", "VARCHAR", "`profile-mover`, or `welch` for independent replicates."),
        Column("ratio", "DOUBLE", "Null unless both have an estimate.", _DERIVED),
        Column("low", "DOUBLE", "The lower bound; null when open.", _DERIVED),
        Column("high", "DOUBLE", "The upper bound; null when open.", _DERIVED),
        Column("df", "DOUBLE", "Welch's degrees of freedom.", _DERIVED),
        Column("p", "DOUBLE", "Two-sided, for a ratio of 1; it agrees with the bounds.", _P_VALUE),
        Column("p_holm", "DOUBLE", "Holm-adjusted over the series, for this parameter.", _P_VALUE),
        *_INTERVAL_STATUS,
    ),
    key=("series", "parameter"),
)
MM_COVERAGE = Table(
    "mm_coverage",
    "How often profile intervals held the truth, in synthetic replicates of each design.",
    (
        Column("design", "VARCHAR", "A declared design's name, or the fit whose design it is."),
        Column("origin", "VARCHAR", "`declared` or `fitted`."),
        Column("series", "VARCHAR", "The fitted series; null for a declared design."),
        _FIT_KEY[1],
        Column("parameter", "VARCHAR", "A constant of the model, or `vmax_over_km`."),
        Column("truth", "DOUBLE", "The value that the replicates were drawn from.", _DERIVED),
        Column("noise_sd", "DOUBLE", "The SD of their noise; with weights, its scale.", _DERIVED),
        Column("replicates", "BIGINT", "Replicates drawn."),
        Column("with_estimate", "BIGINT", "Those that gave an estimate."),
        Column("covered", "BIGINT", "Of those, the ones that held the truth; an open side does."),
        Column("unresolved", "BIGINT", "Of those, the ones in which a side met the search box."),
        Column("coverage", "DOUBLE", "`covered` over `with_estimate`.", UNIT_SCALE),
        Column("wilson_low", "DOUBLE", "Its 95% Wilson interval's lower bound.", UNIT_SCALE),
        Column("wilson_high", "DOUBLE", "Its upper bound.", UNIT_SCALE),
        Column("no_estimate_share", "DOUBLE", "Of `replicates`, those without one.", UNIT_SCALE),
        Column("unresolved_share", "DOUBLE", "`unresolved` over `with_estimate`.", UNIT_SCALE),
        Column("gate_passed", "BOOLEAN", "Coverage is at least the gate: 0.90 for 95% intervals."),
        Column(
            "level_supported",
            "BOOLEAN",
            "The gate passed, and at most a tenth lacked an estimate or had an open side.",
        ),
    ),
    key=("design", "origin", "parameter"),
)
MM_ADVICE = Table(
    "mm_advice",
    "Levels to add where Km is undetermined, and what synthetic replicates then gave.",
    (
        *_FIT_KEY,
        Column(
            "scenario",
            "VARCHAR",
            "`planned`: the Km that the levels were chosen for; `further`: five times further out.",
        ),
        Column("assumed_km", "DOUBLE", "The Km that was simulated.", _DERIVED),
        Column("assumed_vmax", "DOUBLE", "The best Vmax for that Km.", _DERIVED),
        Column("noise_sd", "DOUBLE", "The residual SD; null if the residual is zero.", _DERIVED),
        Column("add_substrate", "VARCHAR", "The levels to add, separated by commas."),
        Column("repeats", "BIGINT", "Rates to measure at each."),
        Column("replicates", "BIGINT", "Replicates drawn."),
        Column("closed_share_now", "DOUBLE", "With both Km bounds, as the design is.", UNIT_SCALE),
        Column("closed_share", "DOUBLE", "With both Km bounds, with the new levels.", UNIT_SCALE),
        Column(
            "median_km_fold",
            "DOUBLE",
            "The median of Km's upper over its lower bound then; null if the median is open.",
            _DERIVED,
        ),
    ),
    key=("series", "replicate", "scenario"),
)
_RIVAL = Tolerance("rival", 1e-3)
"""A law that the rates don't need is flat in its extra constant, so rounding moves it more."""
MM_MODELS = Table(
    "mm_models",
    "Each fit under its own rate law and under the rivals, with the study's weights.",
    (
        *_FIT_KEY,
        Column("model", "VARCHAR", "The rate law, as the setting names it."),
        Column("parameters", "BIGINT", "How many constants it has, with Vmax."),
        Column("rss", "DOUBLE", "Its least residual sum of squares.", _RIVAL),
        Column(
            "aicc",
            "DOUBLE",
            "The corrected Akaike criterion: lower is better. Null with too few rates.",
            Tolerance("criterion", 1e-3, scale=1.0),
        ),
        Column("nested", "VARCHAR", "The best of the laws within it that have one constant less."),
        Column(
            "p",
            "DOUBLE",
            "F test against `nested`; one-sided where that law only lacks an inhibition.",
            Tolerance("rival p-value", 1e-3, scale=1e-3),
        ),
    ),
    key=("series", "replicate", "model"),
)
MM_SENSITIVITY = Table(
    "mm_sensitivity",
    "Vmax and Km under each rival law and weighting, and the envelope of them all.",
    (
        *_FIT_KEY,
        Column(
            "assumption",
            "VARCHAR",
            "A law; the study's law `unweighted` or with `relative` weights; or `any` of them.",
        ),
        Column("parameter", "VARCHAR", "`vmax` or `km`, which here stands for Hill's K too."),
        Column("estimate", "DOUBLE", "Null if there is none; for `any`, the study's.", _RIVAL),
        Column("low", "DOUBLE", "The profile's lower bound; null when open.", _RIVAL),
        Column("high", "DOUBLE", "Its upper bound; null when open.", _RIVAL),
    ),
    key=("series", "replicate", "assumption", "parameter"),
)
MM_DIAGNOSTICS = Table(
    "mm_diagnostics",
    "What speaks against each fit's assumptions. A fit against which nothing speaks has no row.",
    (
        *_FIT_KEY,
        Column("check", "VARCHAR", "The check, as in the table `checks`."),
        Column("holds", "BOOLEAN", "False if it is contradicted; null for a caution."),
        Column("p", "DOUBLE", "Of the test, if it is one.", Tolerance("test", 1e-3, scale=1e-6)),
        Column("reason", "VARCHAR", "The evidence, and what to do.", prose=True),
        Column(
            "spared",
            "VARCHAR",
            "The parameters that the remedy hardly moves, or that a caution is not about, joined "
            "by `|`.",
        ),
        Column(
            "cause",
            "VARCHAR",
            "Which finding of the check it is. Of a curve of doses: `flat`, `no-plateau`, "
            "`extrapolated`, `rising` or `hump`, among others.",
        ),
    ),
    key=("series", "replicate", "check"),
)
MM_REMEDIES = Table(
    "mm_remedies",
    "For a row of `mm_diagnostics`, the fit that its remedy would give.",
    (
        *_FIT_KEY,
        Column("check", "VARCHAR", "The check, as in `mm_diagnostics`."),
        Column("remedy", "VARCHAR", "What is done otherwise.", prose=True),
        Column("model", "VARCHAR", "The rate law that is then fitted."),
        Column("parameter", "VARCHAR", "As in `mm_intervals`; `enzyme` if the remedy changes it."),
        Column("estimate", "DOUBLE", "Null if there is none, or it is infinite.", _RIVAL),
        Column("low", "DOUBLE", "The profile's lower bound; null when open.", _RIVAL),
        Column("high", "DOUBLE", "Its upper bound; null when open.", _RIVAL),
    ),
    key=("series", "replicate", "check", "parameter"),
)
_SOURCE = MM_OBSERVATIONS.columns[-2:]
_CURVE = Tolerance("slope", 1e-6, scale_column="curve_error")
MM_READINGS = Table(
    "mm_readings",
    "What else is known of each row of `mm_observations`, in its order. Empty if nothing is.",
    (
        *MM_OBSERVATIONS.columns[:2],
        *_SOURCE,
        Column("well", "VARCHAR", "The well whose curve gave the rate."),
        Column("inhibitor", "DOUBLE", "The inhibitor's concentration."),
        Column("sd", "DOUBLE", "The rate's SD; of a well, its slope's standard error.", _DERIVED),
        Column("n", "BIGINT", "The repeats that the rate is the mean of."),
        Column("level_blanks", "BIGINT", "Blanks at its substrate level that were subtracted."),
        Column("series_blanks", "BIGINT", "Blanks that were subtracted from its whole series."),
        Column("curve_shift", "DOUBLE", "The rate by the initial tangent, less this one.", _CURVE),
        Column("curve_error", "DOUBLE", "That tangent's standard error, as a rate.", _DERIVED),
        Column(
            "enzyme", "DOUBLE", "In the inhibitor's unit, if the law has an inhibitor.", _DERIVED
        ),
        Column("control", "VARCHAR", "`top` or `bottom` for a control that joined this series."),
    ),
    key=("series", "replicate", "source_file", "source_row", "well"),
    bulk=True,
)
