"""The words of ours that a trend's report uses."""

from evalplatform.reports.blocks import Term

TERMS = (
    Term(
        "level of a trend",
        "A stretch of runs without a lasting change, or their average.",
        r"the level (?:before|in black|is that)",
    ),
    Term(
        "lasting change",
        "A move from one level to another, with at least two runs on each side. It is a step if "
        "it came at once.",
    ),
    Term("slow drift", "A lasting change that a straight line fits better than steps do."),
    Term(
        "stands apart",
        "Of a run: it is far from the runs around it, and counts in no level.",
        "stands? apart",
    ),
    Term("series", "One measure or benchmark, followed over the runs.", "series"),
)
