"""The words of ours that rates and experiments share."""

from evalplatform.reports.blocks import Term

POINTS = Term(
    "points",
    "Percentage points: from 80% to 75% is 5 points.",
    r"[−+]?[\d.,]+ points|in points",
)
COMPARISON_TERMS = (
    POINTS,
    Term("contrast", "One system or condition compared with another, on one thing measured."),
    Term(
        "worst case",
        "Where the estimate would lie if all that is missing had gone one way, and then the other.",
    ),
    Term(
        "guarded interval",
        "Student's t interval after adding two made-up observations, one low and one high. They "
        "allow for extremes that a sample can miss.",
        "guarded(?:-[a-z]+)*",
    ),
    Term(
        "pointwise",
        "Of an interval: it holds by itself, and is not widened for the number of comparisons.",
    ),
    Term("degenerate", "Of an interval: it has no width because nothing varied, so it isn't used."),
    Term("cluster", "Tasks or units that are not independent, such as one repository's issues."),
    Term("estimand", "The quantity that is estimated, such as a difference of means or a ratio."),
    Term(
        "missed",
        "The gate is shown to be broken, in another way than by one side being worse.",
        "gate.*[:.] missed(?=:)",
    ),
)
