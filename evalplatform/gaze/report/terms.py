"""The words of a gaze report that its reader may not know."""

from evalplatform.reports.blocks import Term

TERMS = (
    Term(
        "policy",
        "A named set of the author's rules for excluding trials and participants.",
        "polic(?:y|ies)",
    ),
    Term("sample", "One reading of the eye tracker."),
    Term(
        "loss",
        "The share of samples without a valid gaze position, counting those that the tracker "
        "should have written and didn't.",
    ),
    Term("window", "The part of each trial whose quality is measured."),
    Term(
        "onset",
        "The moment in a trial from which its window is timed, such as the tracker's message that "
        "the stimulus appeared.",
    ),
    Term(
        "looking",
        "The share of the samples due in the window whose gaze lies in an area of interest, or on "
        "the screen if the study has no areas.",
    ),
    Term("usable trial", "A trial that has samples and passes the policy's rules for trials."),
    Term("ready", "The policy excludes nothing. That says no more about quality."),
    Term("unassessed", "No rule is declared, so quality is measured but not judged."),
    Term("set aside", "Left out by the study's author, before any rule is applied."),
    Term(
        "similar participants",
        "New participants from the same population. The counts for those recorded are exact.",
    ),
    Term("valid rate", "Samples with a valid gaze position, per second of the recorded window."),
    Term(
        "RMS-S2S",
        "Precision: the root mean square distance from one valid sample to the next, saccades "
        "included.",
    ),
    Term(
        "validation error",
        "How far off the tracker was on average, at its last check before the trial.",
    ),
    Term(
        "sensitivity check",
        "The conditions compared with and without the exclusions, to see whether those matter.",
    ),
)
