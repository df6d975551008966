import numpy as np
import pytest

from evalplatform import experiments
from evalplatform.errors import InputError
from evalplatform.experiments import tables
from tests.experiments.studies import CLEAR, CONTRAST, files, gate, plan, runs


@pytest.mark.parametrize("effect", [2, 10, 1e4])
def test_the_power_of_a_large_effect_is_a_number(effect):
    table = experiments.power(effect=effect, sd=1, paired=True, units=[20, 10**6], sd_factors=1)
    assert table["power"].to_list() == pytest.approx([1, 1])


def test_a_negligible_effect_has_the_power_alpha_and_no_feasible_size():
    table = experiments.power(effect=1e-9, sd=1, paired=False, units=10, sd_factors=1)
    assert table.select("power", "units_needed").row(0) == (pytest.approx(0.05), None)


def test_repetitions_shrink_only_the_variance_between_runs():
    table = experiments.power(
        effect=1, sd=3, run_sd=4, paired=True, units=9, repetitions=[2, 10**9], sd_factors=[1, 2]
    )
    assert table["sd"].to_list() == pytest.approx([5, 10, 3, 6])
    assert table["half_width"][0] == pytest.approx(2.306004135 * 5 / 3)


def test_a_plan_alone_gives_a_report(lab):
    lab.write("plan", 'kind = "experiments"\n[planning]\neffect = 0.5\nsd = 1\npaired = true')
    lab.compute("plan")
    assert "takes 34 paired units" in lab.page("plan")
    assert (lab.root / "reports/plan/figures/power.svg").exists()


def test_a_full_plan_runs_before_its_data_and_may_still_change(lab):
    planning = {"effect": 1, "sd": 1}
    lab.write("study", plan(planning=planning))
    lab.compute("study")
    assert lab.sql("SELECT verdict FROM experiment_contrasts").item() == "not_measured"
    results = lab.results(
        plan(outcome={"better": "lower"}, planning=planning), files(runs(**CLEAR))
    )
    assert gate(results, "planned_contrasts") == "pass"


@pytest.mark.parametrize("paired", [True, False])
def test_a_pilot_recovers_both_variances_but_justifies_nothing(lab, paired):
    rng = np.random.default_rng(2)
    a = rng.normal(0, 2, (1500, 1)) + rng.normal(0, 3, (1500, 4))
    b = rng.normal(0, 0 if paired else 2, (1500, 1)) + rng.normal(0, 3, (1500, 4))
    planning = {"pilot": True, "outcome": "y"}
    settings = plan(
        {"paired": paired}, {"smallest_effect": 1}, planning=planning, analysis={"resamples": 199}
    )
    results = lab.results(settings, files(runs(paired, a=a.tolist(), b=b.tolist())))
    assumed = results.facts["assumptions"]
    assert (assumed["sd"], assumed["run_sd"]) == pytest.approx((2, 3), rel=0.08)
    assert results.read(tables.PLANNING)["effect"].unique().to_list() == [1]
    assert gate(results, "sample_size") == "fail"


@pytest.mark.parametrize("estimand", ["superiority", "shift", "trimmed"])
def test_the_variance_of_means_plans_no_other_estimand(lab, estimand):
    planning = {"outcome": "y", "pilot": True, "effect": 0.1}
    settings = plan(contrasts=[CONTRAST | {"estimand": estimand}], planning=planning)
    with pytest.raises(InputError, match=f"variance of means, not of {estimand}"):
        lab.results(settings, files(runs(**CLEAR)))
