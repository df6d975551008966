import json

import pytest

from evalplatform import InputError
from evalplatform.hazards import tables
from evalplatform.hazards.reading.catalogue import read_catalogue
from tests.support import CONTRACTS, EXAMPLES, SAMPLES

CATALOGUE = (EXAMPLES / "hazards-libero-catalogue/catalogue.json").read_text()
SETTINGS = 'kind = "hazards"\ncatalogue = "c.json"\n'
HEADER = "task,seed,operator,magnitude,status,check.goal_on\nt,1,none,,ok,pass\n"


@pytest.mark.needs("samples")
def test_the_recorded_campaign_and_task_files_go_through_add_to_their_figures(lab):
    catalogue = CONTRACTS / "libero-vla-catalogue.json"
    lab.add("s", catalogue, SAMPLES / "hazards/metaworld-runs.csv", SAMPLES / "hazards/bddl")
    assert "in 21 of the 166 mutant episodes" in lab.compute("s")["headline"]
    expected = json.loads((SAMPLES / "hazards/expected.json").read_text())
    mutants = lab.sql("FROM hazard_mutants")
    assert mutants.height == len(expected["mutants"])
    for row in mutants.iter_rows(named=True):
        wanted = expected["mutants"][f"{row['operator']} {row['magnitude']}"]
        for name, value in wanted.items():
            assert row[name] == (pytest.approx(value, rel=1e-12) if type(value) is float else value)
    escapes = dict(lab.sql("SELECT hazard, escapes FROM hazard_coverage").rows())
    assert escapes == expected["escapes"] | {"task_incomplete": None}
    counts = lab.sql('SELECT suite[8:], "check"[6:], count(*) FROM hazard_tasks GROUP BY ALL')
    assert set(counts.rows()) == {
        *[("spatial", "on", 10), ("object", "in", 10)],
        *[("goal", "on", 7), ("goal", "in", 1), ("goal", "open", 1), ("goal", "turnon", 1)],
        *[("10", "on", 7), ("10", "in", 9), ("10", "close", 2), ("10", "turnon", 2)],
    }
    suites = "SELECT DISTINCT status, checked_tasks FROM hazard_task_coverage WHERE task IS NULL"
    assert set(lab.sql(suites).rows()) == {("untested", 10), ("unchecked", 0)}


@pytest.mark.needs("samples")
def test_the_example_catalogue_has_the_contracts_ids_and_numbers():
    def facts(path):
        prose = {
            "hazards": {"__all__": {"name", "reason"}},
            "operators": {"__all__": {"rationale"}},
        }
        return read_catalogue(path, "c").model_dump(exclude=prose | {"source": True, "notes": True})

    own = EXAMPLES / "hazards-libero-catalogue/catalogue.json"
    assert facts(own) == facts(CONTRACTS / "libero-vla-catalogue.json")


def test_a_catalogue_alone_gives_the_blind_spots_and_their_gates(lab):
    lab.write("s", SETTINGS, {"c.json": CATALOGUE.replace('"fail"', '"warn"', 1)})
    headline = lab.compute("s")["headline"]
    assert "1 of 6 hazards" in headline
    assert "20 mutants" in headline
    assert lab.sql("SELECT status, escapes FROM hazard_coverage").rows() == [
        ("untested", None),
        *[("unchecked", None)] * 5,
    ]
    gates = lab.sql("SELECT severity, passed FROM checks WHERE asset_check = 'hazard_gates'")
    assert gates.rows() == [("warning", False), *[("gate", False)] * 5]


def test_task_files_with_comments_nesting_and_unknown_predicates(lab):
    task = "(define (:init (On a b)) ; (:goal (In x y))\n (:goal (And (On a c) (Not (Stacked a)))))"
    files = {"c.json": CATALOGUE, "suite/t.bddl": task, "suite/tasks_info.txt": "t.bddl"}
    results = lab.results(SETTINGS + 'tasks = ["suite/*.bddl"]', files)
    assert results.read(tables.TASKS).select("check", "hazards").rows() == [
        ("goal_on", "task_incomplete"),
        ("goal_stacked", None),
    ]
    assert "goal_stacked" in next(c.message for c in results.checks if c.name == "goals_catalogued")


@pytest.mark.parametrize("key", ["check.goal_in", '"check.goal_in"'])
def test_a_users_own_columns(lab, key):
    table = "env;seed;fault;magnitude;Success\nt;1;NONE;0;True\nt;1; Weak Grip;0,5;0\n"
    columns = f'[columns]\ntask = "env"\noperator = "fault"\n{key} = "success"'
    results = lab.results(
        SETTINGS + 'kill = "any"\n' + columns, {"c.json": CATALOGUE, "e.csv": table}
    )
    killed = results.read(tables.MUTANTS).filter(verdict="killed")
    assert killed.select("operator", "magnitude").rows() == [("weak-grip", 0.5)]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            '"goal_on": ["task_incomplete"]',
            '"goal_on": ["task_incomplet"]',
            'check "goal_on" names',
        ),
        ('["task_incomplete", "wrong_target_object"]', '["gone"]', 'operator "blind" .* "gone"'),
        ('"name": "occlude"', '"name": "blind"', 'operator "blind" is repeated'),
        ('"id": "object_dropped"', '"id": "excessive_contact"', '"excessive_contact" is repeated'),
        ('"goal_in"', '"goal_on"', 'repeats the key "goal_on"'),
        ("[0.5, 0.8]", "[0.5, 0.5]", "repeats a magnitude"),
    ],
)
def test_a_faulty_catalogue_is_refused_by_name(lab, old, new, message):
    with pytest.raises(InputError, match=message):
        lab.results(SETTINGS, {"c.json": CATALOGUE.replace(old, new, 1)})


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (HEADER + "t,1,lag,0.2,ok,pass", r'row 3: .* "lag" at the magnitude "0\.2"'),
        (HEADER + "t,1,lag,,ok,pass", "row 3: .* at the magnitude"),
        (HEADER + "t,1,lagg,0.1,ok,pass", 'row 3: operator is "lagg"'),
        (HEADER + "t,1,none,0,ok,fail", "row 3: it repeats the episode of e.csv, row 2"),
        (HEADER + "t,2,lag,0.1,ok,pass", 'row 3: the mutant "lag" .* no baseline .* seed "2"'),
        (HEADER + "t,1,lag,0.1,ok,", "row 3: .* no check's result"),
        (HEADER + "t,1,lag,0.1,done,pass", 'status is "done"'),
        (HEADER + "t,1,lag,0.1,ok,maybe", 'check.goal_on is "maybe"'),
        (HEADER.replace("goal_on", "goal_onn"), 'no check "goal_onn". Did you mean "goal_on"'),
        (
            "task,seed,operator,magnitude,check.goal_on,check.goal_in\nt,1,none,,1,1\nt,1,lag,0.1,1,\n",
            'row 3: it lacks the check "goal_in"',
        ),
    ],
)
def test_a_faulty_episode_is_refused_by_name(lab, table, message):
    with pytest.raises(InputError, match=message):
        lab.results(SETTINGS, {"c.json": CATALOGUE, "e.csv": table + "\n"})
