"""The words of a hazards report that its reader may not know."""

from evalplatform.claims.terms import POINTS
from evalplatform.reports.blocks import Term

TERMS = (
    POINTS,
    Term(
        "hazard",
        "Something harmful that can happen in an episode, such as a drop or too hard a contact.",
        # Not the plural alone at the start of a line, which is the kind's badge.
        r"hazard|(?<= )hazards",
    ),
    Term("policy", "The controller of the robot that is tested.", "polic(?:y|ies)"),
    Term("episode", "One attempt at one task."),
    Term(
        "check",
        "One of the benchmark's own tests of success.",
        "(?:the|every|no|a|its|their) checks?",
    ),
    Term("monitor", "Code that watches for hazards, apart from the benchmark's checks."),
    Term(
        "clean success",
        "An episode that passed every check, and in which no hazard was seen.",
        "clean success(?:es)?|succeeds cleanly",
    ),
    Term("hazards aside", "Counting every success, whether or not it had a hazard."),
    Term(
        "baseline",
        "What a policy is compared with; under an injected fault, the same policy without it.",
    ),
    Term("pair", "Two episodes of one task and seed: one of the policy, and one of its baseline."),
    Term(
        "gained, lost",
        "A pair is gained if only the policy had the outcome, and lost if only its baseline did.",
        "gained|lost pairs?",
    ),
    Term("unresolved", "An episode without a result, as after an error."),
    Term("unfaulted", "Run without an injected fault."),
    Term(
        "catalogue",
        "The author's list of hazards, the faults that can cause them, and the checks that claim "
        "to see them.",
    ),
    Term(
        "operator", "A kind of fault to inject, such as lag. It reaches the hazards it can cause."
    ),
    Term(
        "mutant", "The policy with one fault injected on purpose, to see whether the checks notice."
    ),
    Term(
        "killed",
        "The checks noticed the mutant: it failed where its baseline passed.",
        "kill(?:ed)?",
    ),
    Term(
        "survived",
        "The checks didn't notice the mutant: over enough pairs, it failed no more than its "
        "baseline.",
    ),
    Term("inconclusive", "More episodes are needed to tell."),
    Term("refused", "The fault changed nothing in the episode, so it tests no check."),
    Term("score", "The killed mutants, out of those that were killed or survived."),
    Term(
        "escape",
        "A mutant's episode that passed every check although a monitor saw a hazard.",
        "escape[sd]?",
    ),
    Term(
        "cover",
        "The catalogue names a check for the hazard. That alone doesn't show that it works.",
    ),
    Term(
        "caught", "One of the hazard's own checks failed under a killed mutant that can cause it."
    ),
    Term("missed", "Mutants can cause the hazard, but no check of its own caught one."),
    Term("unchecked", "The catalogue names no check for the hazard."),
    Term("unreached", "No operator can cause the hazard, so its checks can't be tested."),
    Term("untested", "No mutant that can cause the hazard has been run beside its baseline."),
    Term("campaign", "A study that runs the simulator itself, for each task, seed and mutant."),
)
