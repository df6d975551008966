"""What the answer says of mutants, where the episodes are incomplete or one-sided."""

import pytest

from tests.hazards.test_baseline import FILES, headline

HEADER = "task,seed,operator,magnitude,status,check.task_incomplete,hazard.object_dropped\n"


@pytest.mark.parametrize(
    ("pairs", "words"),
    [
        (
            [("ok,pass,0", "ok,pass,1"), ("ok,pass,0", "ok,pass,0"), ("ok,pass,0", "ok,pass,")],
            "in 1 of the 2 monitored mutant episodes that passed every check: object_dropped (1). "
            "Another 1 passed unmonitored.\n",
        ),
        (
            [("ok,pass,1", "ok,pass,1"), ("ok,pass,0", "ok,pass,1"), ("ok,pass,", "ok,pass,1")],
            "object_dropped (3). In 1 with a hazard, the unfaulted episode had the same.",
        ),
        ([("ok,pass,0", "ok,fail,1")], "No mutant episode passed every check, so none escaped."),
        ([("ok,fail,0", "ok,fail,0")], "No unfaulted episode passed, so no fault could"),
        ([("refused,,", "ok,pass,0")], "1 of 2 episodes have no result"),
    ],
)
def test_the_answer_is_no_stronger_than_the_episodes(lab, pairs, words):
    rows = "".join(
        f"t,{seed},none,,{baseline}\nt,{seed},lag,0.1,{mutant}\n"
        for seed, (baseline, mutant) in enumerate(pairs)
    )
    assert words in headline(lab, {"e.csv": HEADER + rows})


def test_a_misspelt_gate_is_named(lab):
    headline(lab, {"c.json": FILES["c.json"].replace('"fail"', '"fial"', 1)})
    assert lab.page("s").count("so it only warns") == 1
