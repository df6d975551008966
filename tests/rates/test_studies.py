"""Settings, outcomes, gates and the wording of the answer."""

import pytest

from evalplatform import InputError
from evalplatform.rates.oracle.checks import episodes_of
from evalplatform.rates.tables import EPISODES, RATE_ARMS, RATE_INTERVALS
from tests.support import SAMPLES

QUICK = 'kind = "rates"\ncoverage = { replicates = 0 }\n'
CONTRAST = 'arms = { baseline = "second" }\n'
FOUR = [((9, 20), (0, 20)), ((12, 20), (2, 20)), ((13, 20), (1, 20)), ((10, 20), (1, 20))]


def files(tasks):
    return {"e.csv": episodes_of(tasks).write_csv()}


def outcomes(lab, table, settings=""):
    return lab.results(QUICK + settings, {"e.csv": table}).read(EPISODES)["outcome"].to_list()


def test_usual_outcomes_and_errors(lab):
    rows = ["1.0,", " PASS ,0", "False,false", "0e0,NA", ",", "NA,", "1,timeout", "0.5,True"]
    table = "task,outcome,error\n" + "".join(f"t,{row}\n" for row in rows)
    assert outcomes(lab, table) == ["success"] * 2 + ["failure"] * 2 + ["unresolved"] * 4


def test_an_unknown_outcome_is_located_and_the_fix_can_be_pasted(lab):
    table = "task,outcome\nt,1\nt,0\nt,0.5\n"
    with pytest.raises(InputError, match=r'e\.csv, row 4: .*"0\.5"') as refusal:
        outcomes(lab, table)
    lines = refusal.value.fix.partition("\n")[2].replace('["0"]', '["0", 0.50]')
    assert outcomes(lab, table, lines) == ["success", "failure", "failure"]


def test_reversing_one_value_assumes_nothing_about_the_rest(lab):
    with pytest.raises(InputError, match='neither failure nor success: "false"'):
        outcomes(lab, "task,outcome\nt,true\nt,false\n", "[measures.outcome]\nfailure = [true]")


@pytest.mark.parametrize(
    ("table", "settings", "message"),
    [
        ("task,episode,outcome\nt,1,0\nu,1,0\nt,1,1\n", "", "row 4: it repeats .* e.csv, row 2"),
        ("task,arm,outcome\nt,a,0\nt,,1\n", "", "row 3: its arm is empty"),
        ("task,outcome\nt,0\n,1\n", "", "row 3: its task is empty"),
        ("name,outcome\nt,0\n", "", 'no column "task"; its columns are "name", "outcome"'),
        ("task,arm,outcome\nt,benign,0\n", '[arms]\nbaseline = "bening"', 'mean "benign"'),
        ("task,outcome\nt,0\n", '[[gates]]\nname = "g"', "sets no limit"),
        ("task,outcome\nt,0\n", '[[gates]]\nname = "g"\narm = "x"\nmax_high = 1', 'no arm "x"'),
        ("task,outcome\nt,0\n", '[[exclude]]\nwhere = { task = "t" }\nreason = "r"', "no episode"),
    ],
)
def test_bad_input_names_its_place(lab, table, settings, message):
    with pytest.raises(InputError, match=message):
        outcomes(lab, table, settings)


def test_groups_and_measures_are_kept_apart(lab):
    table = "model,task,arm,ok,hit\n" + "".join(
        f"{model},{task},{arm},{int(arm == 'a')},yes\n"
        for model, arms in (("m1", "ab"), ("m2", "b"))
        for arm in arms
        for task in "xy"
    )
    settings = """
    columns = { group = "model" }
    arms = { baseline = "a" }
    measures = { ok = {}, hit = { failure = ["yes"], arms = ["b"] } }
    """
    results = lab.results(QUICK + settings, {"e.csv": table})
    assert results.read(RATE_ARMS).select("group_name", "measure", "arm", "rate").rows() == [
        ("m1", "hit", "b", 1.0),
        ("m1", "ok", "a", 0.0),
        ("m1", "ok", "b", 1.0),
        ("m2", "hit", "b", 1.0),
        ("m2", "ok", "a", None),
        ("m2", "ok", "b", 1.0),
    ]
    contrasts = results.read(RATE_INTERVALS).filter(baseline="a", method="t")
    assert contrasts.select("group_name", "estimate").rows() == [("m1", 1.0), ("m2", None)]
    assert "No episode of a is resolved" in lab.compute("study")["headline"]


@pytest.mark.parametrize(
    ("tasks", "gate", "passed"),
    [
        (FOUR, 'baseline = "second", method = "percentile", max_high = 0.5625', True),
        (FOUR, 'baseline = "second", method = "percentile", max_high = 0.5624', False),
        (FOUR, 'baseline = "second", max_high = 0.5625', False),
        (FOUR, 'estimand = "episode-weighted", min_low = 0.4', True),
        (FOUR, "max_unresolved = 0.05", True),
        (FOUR, "max_unresolved = 0.04", False),
        ([((0, 3), (0, 3))] * 3, 'method = "percentile", max_high = 1', False),
        ([((0, 3), (0, 3)), ((0, 0), (0, 3))], "max_high = 1", False),
    ],
)
def test_gates(lab, tasks, gate, passed):
    results = lab.results(
        QUICK + f'gates = [{{ name = "g", arm = "first", {gate} }}]', files(tasks)
    )
    (check,) = [check for check in results.checks if check.severity == "gate"]
    assert (check.name, check.passed) == ("g", passed), check.message


def test_the_report_says_why_an_answer_is_conditional(lab):
    lab.write("none", QUICK + CONTRAST, files([((0, 3), (0, 3))] * 3))
    lab.compute("none")
    assert "not simulated on fewer than 4 tasks" in lab.page("none")
    assert "independence undeclared" in lab.page("none")


def test_an_empty_arm_is_named_and_gets_a_sensitivity_analysis(lab):
    lab.write("s", QUICK + CONTRAST, files([*FOUR, ((1, 2), (0, 0))]))
    assert "on the 4 shared tasks of 5" in lab.compute("s")["headline"]
    assert "(task 004)" in lab.page("s")
    query = (
        "SELECT estimand, estimate_exact FROM rate_intervals WHERE baseline > '' AND method = 't'"
    )
    assert lab.sql(query).rows() == [
        ("task_weighted_resolved", None),
        ("task_weighted_complete", "1/2"),
    ]


@pytest.mark.needs("samples")
@pytest.mark.slow
def test_the_published_agentdojo_figures_reach_terminal_report_and_sql(lab):
    settings = f"""
    kind = "rates"
    files = ["{SAMPLES}/rates/agentdojo/gpt-4o.csv"]
    columns = {{ task = ["suite", "user_task"], episode = "injection_task" }}
    arms = {{ baseline = "benign" }}
    [measures.utility]
    """
    lab.write("gpt-4o", settings)
    printed = lab.cli("run").stdout
    assert "it succeeds 48% of the time against 69%, 21 points less (95% interval 11" in printed
    assert all(figure in lab.page("gpt-4o") for figure in ("0.2058", "0.1899", ">314<", ">629<"))
    query = (
        "SELECT DISTINCT round(estimate, 4) AS e FROM rate_intervals WHERE baseline > '' ORDER BY e"
    )
    assert lab.cli_sql(query) == [{"e": 0.1899}, {"e": 0.2058}]


def test_unused_columns_are_noted_once_for_all_files(lab):
    files = {f"{task}.csv": f"task,outcome,remark\n{task},failure,x\n" for task in "ab"}
    lab.write("s", 'kind = "rates"', files)
    lab.compute("s")
    notes = lab.sql("SELECT note FROM notes")["note"].to_list()
    assert notes.count('Columns that the analysis doesn\'t use: "remark".') == 1
