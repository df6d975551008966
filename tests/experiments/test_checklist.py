import datetime

import pytest

from evalplatform.experiments import tables
from tests.experiments.studies import CLEAR, check, files, gate, plan, runs

DATA = files(runs(**CLEAR))
AMENDMENT = {"date": datetime.date(2026, 3, 1), "change": "Lower is better.", "reason": "A slip."}
JUDGED = ("sample_size", "credible_baselines", "design_assumptions", "threats_to_validity")


def test_judgement_gates_fail_until_attested_and_never_pass(lab):
    bare = lab.results(plan(), DATA)
    assert bare.read(tables.GATES).height == sum(c.severity == "gate" for c in bare.checks) == 11
    assert {gate(bare, name) for name in JUDGED} == {"fail"}
    assert not any(check(bare, name).passed for name in JUDGED)
    assert check(bare, "threats_to_validity").message.startswith("incomplete: under [threats]")
    assert gate(bare, "rater_protocol") == "not_applicable"
    stated = plan(
        protocol=dict.fromkeys(("sample_size", "budget", "independence"), "Because."),
        baselines={"b": "In use today."},
        threats=dict.fromkeys(("internal", "external", "construct", "statistical"), "Some."),
    )
    assert {gate(lab.results(stated), name) for name in JUDGED} == {"attested"}


@pytest.mark.parametrize(
    ("name", "settings", "frame"),
    [
        ("unit_uncertainty", plan(), runs(a=[5, 6, 8, 7], b=[1, 1, 2, 2])),
        ("effect_uncertainty", plan(), runs(a=[1] * 8, b=[0] * 8)),
        ("effect_measure", plan(outcome={"missing": "exclude"}), runs(a=[1], b=[None])),
        ("data_available", plan(outcome={"missing": "exclude"}), runs(a=[None], b=[None])),
        ("analysis_described", plan(contrasts=None), runs(**CLEAR)),
        ("sample_size", plan(planning={"effect": 0.5, "sd": 1}), runs(**CLEAR)),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_each_computed_gate_can_pass_and_fail(lab, name, settings, frame):
    assert gate(lab.results(plan(planning={"effect": 2, "sd": 1}), DATA), name) == "pass"
    assert gate(lab.results(settings, files(frame)), name) == "fail"


def test_a_changed_plan_is_flagged_until_it_is_amended(lab):
    def status(settings):
        lab.write("study", settings, DATA)
        lab.compute("study", reuse=False)
        return lab.sql("SELECT status FROM experiment_gates WHERE number = 4").item()

    lower = {"better": "lower"}
    assert status(plan()) == "pass"
    assert (
        status(plan(question="Prose is no change.", outcome={"definition": "Nor this."})) == "pass"
    )
    assert status(plan(outcome=lower)) == "fail"
    assert "without an amendment, in: outcomes" in lab.page("study")
    assert status(plan(outcome=lower)) == "fail"  # and recomputing it is no drift
    assert status(plan(outcome=lower, amendments=[AMENDMENT])) == "attested"
    assert "2026-03-01" in lab.page("study")
    assert status(plan(outcome=lower, amendments=[AMENDMENT])) == "attested"
    assert (
        gate(
            lab.results(plan(outcome=lower, amendments=[AMENDMENT], level=0.9)), "planned_contrasts"
        )
        == "fail"
    )
    assert gate(lab.results(plan(outcome=lower)), "planned_contrasts") == "fail"
    assert gate(lab.results(plan()), "planned_contrasts") == "pass"
