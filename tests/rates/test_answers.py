"""Claims and gates on incomplete runs, for new tasks and for these."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from evalplatform import InputError, rates
from evalplatform.claims.answers import ANSWERS
from evalplatform.rates.analysis.conclusions import TABLES
from evalplatform.rates.answer_tables import RATE_COMPARISONS
from evalplatform.rates.comparing import Request, compare
from evalplatform.stats.proportions import fisher_p
from tests.rates.studies import CONTRAST, QUICK, answer, episodes, gates, headline, study

BOUNDS = ("low", "high", "safe_low", "safe_high")


def gate(limits):
    return f'gates = [{{ name = "g", arm = "new", baseline = "old", {limits} }}]\n'


def words(size, letters="+-?"):
    word = st.text(letters, min_size=size, max_size=size)
    return st.lists(word, min_size=6, max_size=6).map(" ".join)


two_runs = st.integers(1, 3).flatmap(lambda n: st.tuples(words(n, "++-?"), words(n, "+--?.")))


@given(two_runs)
def test_swapping_the_arms_flips_the_sign(runs):
    rows = episodes(old=runs[0], new="+ " + runs[1])
    one, other = (
        rates.answers(rows, baseline=baseline).drop_nulls("versus") for baseline in ("old", "new")
    )
    flipped = other.select(-pl.col("estimate", "high", "low")).to_numpy()
    assert one["estimate", "low", "high"].to_numpy() == pytest.approx(flipped, nan_ok=True)
    assert one["standing"].equals(other["standing"])


@given(two_runs, st.sets(st.integers(0, 5)), st.sampled_from([0, 0.1, 0.2, 0.4]))
def test_deleting_failed_tasks_never_passes_a_failing_gate(tmp_path_factory, runs, chosen, limit):
    folder, rows = tmp_path_factory.mktemp("runs"), episodes(old=runs[0] + " +", new=runs[1] + " +")
    new = rows.filter(arm="new")
    has_failed = pl.col("outcome").ne_missing("success").any().over("task")
    fewer = new.remove(has_failed, pl.col("task").is_in([f"t{n:03}" for n in chosen]))
    rows.filter(arm="old").write_csv(folder / "old.csv")

    def passes(own):
        own.write_csv(folder / "new.csv")
        request = Request(old=folder / "old.csv", new=folder / "new.csv", max_unresolved=limit)
        return compare(request).gates_pass

    assert passes(new) or not passes(fewer)


@pytest.mark.parametrize("seed", range(3))
def test_row_order_and_file_splits_change_nothing(lab, seed):
    rng = np.random.default_rng(seed)
    arms = {
        arm: " ".join("".join(rng.choice([*"+++--?."], 4)) for _ in range(15))
        for arm in ("old", "new", "third")
    }
    rows = episodes(**arms)
    rows = rows.with_columns(credit=rng.random(rows.height), suite=pl.col("task").str.tail(1) < "5")
    settings = QUICK + CONTRAST + gate('measure = "outcome", max_high = 0.5, max_unresolved = 0.4')
    settings += 'columns.slices = ["suite"]\nmeasures = { outcome = {}, credit.type = "score" }'
    whole = lab.results(settings, {"e.csv": rows.write_csv()}, "whole")
    parts = rows.sample(fraction=1, shuffle=True, seed=seed).iter_slices(50)
    split = lab.results(settings, {f"{n}.csv": p.write_csv() for n, p in enumerate(parts)}, "split")
    assert all(whole.read(table).equals(split.read(table)) for table in TABLES)
    assert (gates(whole), headline(whole)) == (gates(split), headline(split))


def test_these_tasks_follows_its_formula():
    failed, each = np.array([[1, 4, 0, 9, 2], [0, 2, 0, 5, 3]]), 10
    rows = episodes(
        **{
            arm: " ".join("-" * n + "+" * (each - n) for n in own)
            for arm, own in zip(("new", "old"), failed, strict=True)
        }
    )
    p, size = failed / each, 5 * each
    squares = (p * (1 - p)).sum(1) * each**2 / (each - 1) + p.mean(1) ** 2 + (1 - p.mean(1)) ** 2
    variances = squares / (size + 2) ** 2
    freedom = variances.sum() ** 2 / (variances**2 / (5 * (each - 1))).sum()
    centre = (failed[0].sum() - failed[1].sum()) / (size + 2)
    expected = stats.t.interval(0.95, freedom, centre, variances.sum() ** 0.5)
    first = rates.answers(rows, baseline="old", scope="these-tasks").row(0, named=True)
    assert (first["scope"], first["standing"]) == ("these-tasks", "conditional")
    assert (first["low"], first["high"]) == pytest.approx(expected)


@pytest.mark.parametrize("words", ["+ - + - + +", "++ -- ++ -- ++ ++"], ids=["once", "copies"])
def test_without_repeats_that_vary_the_spread_between_tasks_stands_in(words):
    rows = episodes(old=words, new=words.replace("+", "-", 2))
    new, these = rates.answers(rows, baseline="old").drop_nulls("versus").iter_rows(named=True)
    assert [these[name] for name in BOUNDS] == [new[name] for name in BOUNDS]
    assert (these["scope"], these["method"]) == ("these-tasks", "guarded")


def test_a_gate_may_ask_its_own_question(lab):
    words = ("+" * 39 + "- ") * 6
    limits = 'arm = "new", baseline = "old", max_high = 0.05'
    settings = (
        f'gates = [{{ name = "a", {limits} }}, {{ name = "b", scope = "these-tasks", {limits} }}]'
    )
    found = gates(study(lab, episodes(old=words, new=words), settings))
    assert [each.passed for each in found] == [False, True]


@pytest.mark.parametrize(
    ("missing", "estimate", "shared", "unresolved", "worst"),
    [
        ("", 1 / 8, 4, 5, (1 / 12, 6 / 12)),
        ('missing.errors = "failure"', 3 / 10, 5, 3, (3 / 12, 6 / 12)),
        ('missing.absent = "failure"', 4 / 10, 5, 2, (4 / 12, 6 / 12)),
        ('missing = { errors = "failure", absent = "failure" }', 6 / 12, 6, 0, (6 / 12, 6 / 12)),
    ],
)
def test_errors_and_absences_count_as_the_settings_say(
    lab, missing, estimate, shared, unresolved, worst
):
    rows = episodes(old="++ ++ ++ ++ ++ ++", new="++ ++ +- +. ?? ..")
    results = study(lab, rows, CONTRAST + missing)
    basis = results.read(RATE_COMPARISONS).row(0, named=True)
    assert answer(results)["estimate"] == pytest.approx(estimate)
    assert (basis["shared_tasks"], basis["arm_unresolved"]) == (shared, unresolved)
    assert (basis["arm_errors"], basis["arm_absent"]) == (2, 3)
    assert (basis["worst_case_low"], basis["worst_case_high"]) == pytest.approx(worst)
    assert answer(results)["standing"] == ("conditional" if unresolved else "supported")
    assert ("Counted as failed" in headline(results)) == bool(missing)


@pytest.mark.parametrize(
    ("new", "limits", "verdict"),
    [
        ("+ " * 100, "max_high = 0.05", "is within the limit"),
        ("+ " * 96 + "- " * 4, "max_high = 0.05", "can't tell yet"),
        ("+ " * 80 + "- " * 20, "max_high = 0.05", "worse"),
        ("+ " * 99 + "?", "max_high = 0.05", "incomplete"),
        ("+ " * 98 + "? .", "max_high = 0.05, max_unresolved = 0.02", "is within the limit"),
        ("+ " * 97 + "? . .", "max_high = 0.05, max_unresolved = 0.02", "incomplete"),
        ("+ " * 70 + "- " * 20, "max_high = 0.05", "Worse"),
    ],
    ids=range(7),
)
def test_a_gate_tells_its_cases_apart(lab, new, limits, verdict):
    (found,) = gates(study(lab, episodes(old="+ " * 100, new=new), gate(limits)))
    assert verdict in found.message
    assert found.passed == (verdict == "is within the limit")


def test_a_gate_heeds_the_worst_case_of_missing_episodes(lab):
    (found,) = gates(study(lab, episodes(old="++ " * 80, new="+? " * 80), gate("max_high = 0.05")))
    assert found.message.startswith("incomplete: the episodes without an outcome could put it")
    rows = episodes(old="++ " * 80, new="+? " + "++ " * 79)
    (found,) = gates(study(lab, rows, gate("max_high = 0.05")))
    assert found.passed
    assert found.message.endswith("New lacks 1 of 160 episodes.")


def test_the_tasks_that_would_settle_a_gate_do(lab):
    def judged(copies):
        rows = episodes(old="+ + + + + + + + + - " * copies, new="+ + + + + + + + - + " * copies)
        return gates(study(lab, rows, gate("max_high = 0.1")))[0]

    needed = int(judged(4).message.partition("about ")[2].split()[0])
    assert judged(-(-needed // 10)).passed
    assert not judged(needed * 8 // 100).passed


def test_tasks_that_no_arm_ran_are_absent_where_the_plan_is_given(lab):
    rows = episodes(old="+ + + +", new="+ + + +")
    settings = CONTRAST + gate("max_unresolved = 0.1")
    assert gates(study(lab, rows, settings))[0].passed
    assert "(1 of 5)" in gates(study(lab, rows, settings + "tasks = 5"))[0].message
    lab.write("study", "", {"ids.txt": "t000\nt003\nlate\n"})
    results = study(lab, rows, settings + 'tasks = "ids.txt"\nfiles = ["e.csv"]')
    assert '1 task ("late")' in headline(results)


def test_an_arm_with_fewer_episodes_by_design_lacks_none(lab):
    results = study(lab, episodes(old="+ + - + +", new="+-+ +++ --- ++- +++"), CONTRAST)
    assert answer(results)["standing"] == "supported"


def test_arms_without_a_shared_task_get_no_estimate(lab):
    rows = episodes(old="+ + . .", new=". . - -")
    results = study(lab, rows, CONTRAST + gate("max_high = 1, max_unresolved = 1"))
    assert answer(results)["estimate"] is None
    assert "no resolved task in common" in headline(results)
    assert not gates(results)[0].passed


def test_a_shortfall_in_simulation_withdraws_the_claim_everywhere(lab, monkeypatch):
    def far_too_narrow(values, *_):
        return values.mean(axis=-1), values.mean(axis=-1) + 1e-3

    monkeypatch.setattr("evalplatform.rates.analysis.simulation.guarded_interval", far_too_narrow)
    settings = 'kind = "rates"\ncoverage.replicates = 200\n' + CONTRAST + gate("max_high = 0.99")
    results = lab.results(settings, {"e.csv": episodes(old="+ " * 30, new="- + " * 15).write_csv()})
    assert answer(results)["failed_checks"] == "answer_covers"
    assert "95%" not in headline(results)
    assert "more often" not in headline(results)
    assert not gates(results)[0].passed


def test_the_function_gives_the_study_s_answers(lab):
    rows = episodes(old="++ +- -- ++ +? ++", new="+- -- -- ++ ++ ..")
    found = rates.answers(rows, baseline="old")
    assert found.equals(study(lab, rows, CONTRAST).read(ANSWERS).sort("scope", maintain_order=True))


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda rows: rows.drop("outcome"), {}, "no column outcome or score"),
        (lambda rows: rows.drop("task"), {}, 'no column "task"'),
        (lambda rows: rows.clear(), {}, "no rows"),
        (lambda rows: rows, {"baseline": "olb"}, 'mean "old"'),
        (lambda rows: rows, {"clusters": "x"}, 'mean "cluster"'),
        (lambda rows: rows, {"level": 95}, "level"),
        (lambda rows: rows, {"reduce": "pass@k"}, "reduce and k go together"),
    ],
)
def test_the_function_names_bad_input(change, options, message):
    with pytest.raises(InputError, match=message) as refusal:
        rates.answers(change(episodes(old="+ -", new="+ +")), **options)
    assert "study.toml" not in str(refusal.value)


@given(st.lists(st.integers(0, 30), min_size=4, max_size=4))
def test_fisher_s_test_is_scipy_s(cells):
    a, b, c, d = cells
    expected = stats.fisher_exact([[a, b + 1], [c, d + 1]]).pvalue
    assert fisher_p(a, a + b + 1, c, c + d + 1) == pytest.approx(expected)
