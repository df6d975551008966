"""The words of ours that a rates study's report and terminal use."""

from evalplatform.claims.terms import COMPARISON_TERMS
from evalplatform.reports.blocks import Term

TERMS = (
    Term(
        "these tasks",
        "The very tasks that ran. An interval for them is about running this benchmark again.",
        r"these (?:[\d,]+ |very )?tasks|these-tasks",
    ),
    Term("arm", "One of the systems that were run on the tasks."),
    Term("episode", "One attempt by one system at one task."),
    Term("baseline", "The arm that the others are compared with."),
    Term(
        "shared task",
        "A task for which every arm that is compared has an outcome.",
        "(?:shared|common) tasks?",
    ),
    Term(
        "resolved",
        "With an outcome, whether success or failure. A task has one if any of its episodes does.",
        "resolved (?:tasks?|episodes?|in every arm)",
    ),
    Term("unresolved", "Of an episode: it has no outcome, and is left out."),
    Term("absent", "Of an episode: it was planned, and never ran.", "(?:or|and) absent"),
    Term(
        "missing",
        "Of an episode: it gave no outcome, or never ran. The study's settings say whether it is "
        "left out or counts as a failure.",
        r"missing (?:episodes?|\((?:left out|as failed)\))",
    ),
    Term(
        "range of ranks",
        "The ranks that an arm could have, such as 1–3. All the arms' ranges hold together.",
        "ranges? of ranks|ranks? on (?:these|similar) tasks",
    ),
    Term("slice", "A subset of the tasks that the author named, with its own exploratory answer."),
    Term(
        "suite",
        "A part of the benchmark, such as one dataset. If it is shown to have got worse beyond a "
        "gate's limit, the gate fails.",
    ),
    Term("pass@k", "The chance that at least one of k attempts at a task succeeds.", r"pass@\w+"),
    Term("pass^k", "The chance that all of k attempts at a task succeed.", r"pass\^\w+"),
    Term(
        "judge",
        "A model that graded the episodes. People's labels of a random sample correct its errors.",
        "(?:the|a) judge",
    ),
    Term(
        "judge's worth",
        "The number of people's labels that the judge saves, for an interval as narrow.",
        r"worth in labels|worth about [\d,]+ more",
    ),
    Term(
        "sequential",
        "Of bounds or a gate: valid however often you look, if the tasks run in random order.",
    ),
    Term(
        "go on", "A sequential gate can't tell yet. Run more tasks, and look again.", "go on(?=:)"
    ),
    Term(
        "detectable",
        "The smallest true difference that this benchmark would show 80% of the time.",
    ),
    Term("half-width", "How far an interval reaches on either side."),
    Term(
        "weighted",
        "By task, every task counts once. By episode, a task with more episodes counts for more.",
        "(?:task-)?weighted",
    ),
    Term(
        "coverage",
        "The share of simulated studies like this one in which the interval held the truth.",
    ),
    *COMPARISON_TERMS,
)
