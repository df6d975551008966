"""The words of ours that an experiment's report and terminal use."""

from evalplatform.claims.terms import COMPARISON_TERMS
from evalplatform.reports.blocks import Term

TERMS = (
    Term(
        "unit",
        "What counts as one independent observation, such as a scenario or a pair of plants. "
        "Repeated runs of a unit add precision, but no units.",
    ),
    Term("paired", "The same units were measured under both conditions.", "(?:un)?paired"),
    Term("condition", "One of the things that are compared, such as a system or a treatment."),
    Term("confirmatory", "Of a comparison: the author declares that it was planned as a test."),
    Term("exploratory", "Not planned as a test, so it takes a fresh study to confirm it."),
    Term("family", "The comparisons whose p values are adjusted together.", "family|families"),
    Term("margin", "The largest effect that the author still counts as equivalent."),
    Term("smallest effect", "The least difference that the author declared to matter."),
    Term("inconclusive", "Neither a difference nor equivalence is shown."),
    Term("withdrawn", "Of a verdict: the data contradicts the design, so none is given."),
    Term(
        "descriptive",
        "It says what was measured, and claims no difference.",
    ),
    Term(
        "net preference",
        "The chance that a run of the first condition is rated better than one of the second, "
        "less the chance of the reverse.",
    ),
    Term(
        "Adj. p and Rand. p",
        "The p value after adjusting for the family, and that of the randomisation test, which "
        "assumes no bell curve.",
        r"(?:adj|rand)\. p",
    ),
    Term("horizon", "How long runs were followed. Longer times count as this long."),
    Term("restricted mean", "The mean time, with every time capped at the horizon."),
    Term(
        "nominal scale",
        "Categories without an order, so that all disagreements count alike.",
        "nominal",
    ),
    Term(
        "run ledger",
        "The count of planned runs, by whether each was observed, blank, absent or excluded.",
    ),
    Term(
        "control",
        "A column that should be alike under the compared conditions, such as the host.",
        r"matched on the control|the control (?=[\"“])\S+",
    ),
    Term("stratum", "A group of whole units, with its own exploratory summary.", "stratum|strata"),
    Term("quality gate", "An item of the built-in checklist of what a reviewer would ask for."),
    Term("attested", "Of an item of the checklist: it rests on the author's word."),
    Term("amendment", "A recorded change to the plan, after its first run with data."),
    Term(
        "outcome oracle",
        "The person or program that decides what a run's outcome was.",
    ),
    Term("~", "No change is shown, after allowing for the number of benchmarks.", r"~(?!\S)"),
    *COMPARISON_TERMS,
)
