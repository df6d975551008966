"""Policies against a baseline, without a catalogue; limits on measures; and gates."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from evalplatform import InputError, StudyWarning, hazards
from evalplatform.claims.answers import answers_in
from evalplatform.hazards import tables
from evalplatform.hazards.oracle import comparisons as oracle
from tests.support import EXAMPLES, SAMPLES

LIMIT = {"contact": {"measure": "collisions", "max": 0}}
STUDY = 'kind = "hazards"\nbaseline = "old"\n'
LIMITED = '[limits]\ncontact = { measure = "collisions", max = 0 }\n'


def episodes(old, new, tasks=1):
    """A letter a seed: a digit is a success with so many collisions, f a failure, e an error."""
    rows = [
        {"policy": policy, "task": f"t{task}", "seed": seed, "success": letter.isdigit()}
        | {"status": "error" if letter == "e" else "ok"}
        | {"collisions": int(letter) if letter.isdigit() else 0}
        for policy, letters in (("old", old), ("new", new))
        for task in range(tasks)
        for seed, letter in enumerate(letters)
        if letter != " "
    ]
    return pl.DataFrame(rows)


def contrast(rows, quantity="clean_success_rate", scope="these-tasks", **options):
    found = hazards.assess(episodes=rows, **{"baseline": "old", "limits": LIMIT} | options)
    (answer,) = answers_in(found.answers.filter(versus="old", quantity=quantity, scope=scope))
    return answer


def said(lab, rows, settings=STUDY + LIMITED):
    lab.write("s", settings, {"e.csv": rows.write_csv()})
    return lab.compute("s")["headline"]


def gate(lab, rows, lines):
    settings = f'{STUDY}scope = "these-tasks"\n{LIMITED}[[gates]]\nname = "g"\n{lines}'
    checks = lab.results(settings, {"e.csv": rows.write_csv()}).checks
    (check,) = (check for check in checks if check.severity == "gate")
    return check


@pytest.mark.needs("samples")
def test_real_pi0_episodes_go_from_add_to_an_answer_with_one_edit(lab):
    drafted = lab.add("s", SAMPLES / "policies/pi0_clutter.csv", choices=["0"])
    assert drafted.count('= "CHOOSE"') == 1
    manifest = lab.compute("s")
    assert manifest["headline"].startswith(
        "pi0-cgvd is better than pi0 on this task: it succeeds cleanly 76% of the time against "
        "60%, 16 points more (95% interval 8 to 24)."
    )
    assert manifest["failed_checks"] == []
    counts = "SELECT outcome, counted, baseline_counted, pairs FROM hazard_comparisons ORDER BY 1"
    assert lab.sql(counts).rows() == [("clean", 151, 119, 200), ("success", 157, 125, 200)]
    flips = lab.sql("SELECT gained, lost FROM hazard_comparisons WHERE outcome = 'clean'")
    assert flips.row(0) == (49, 17)
    assert lab.sql("FROM answers WHERE versus = 'pi0'").height == 4
    curve = lab.sql(
        "SELECT clean_successes FROM hazard_limits WHERE policy = 'pi0' ORDER BY limit_value"
    )
    assert (curve.row(0), curve.row(-1)) == ((119,), (125,))
    assert "assumed that the task and the seed fix the start" in lab.page("s")


def test_the_interval_is_close_to_bonett_and_prices_for_paired_proportions():
    gained, lost, pairs = 49, 17, 200
    rest = "0" * (pairs - gained - lost)
    answer = contrast(episodes("1" * gained + "0" * lost + rest, "0" * gained + "f" * lost + rest))
    up, down = (gained + 1) / (pairs + 2), (lost + 1) / (pairs + 2)
    error = np.sqrt((up + down - (up - down) ** 2) / (pairs + 2))
    assert answer.interval == pytest.approx(stats.norm.interval(0.95, up - down, error), abs=1e-3)
    assert answer.estimate == (gained - lost) / pairs


def test_pairing_by_seed_finds_what_unpaired_counts_hide():
    old, new = "0" * 50 + "f" * 50, "0" * 60 + "f" * 40
    assert stats.fisher_exact([[50, 50], [60, 40]]).pvalue > 0.15
    assert contrast(episodes(old, new)).excludes(0)
    assert not contrast(episodes(old, new[::-1])).excludes(0)


def test_similar_tasks_get_students_interval_on_the_tasks_differences():
    olds = ["00ff", "0fff", "0000", "0110", "ffff"]
    rows = pl.concat(episodes(old, "000f").with_columns(task=pl.lit(old)) for old in olds)
    differences = [0.75 - old.count("0") / 4 for old in olds]
    expected = stats.ttest_1samp([*differences, -1, 1], 0).confidence_interval()
    assert contrast(rows, scope="new-tasks").interval == pytest.approx(tuple(expected))


LETTERS = st.text("0013fe ", min_size=1, max_size=12).filter(str.strip)


@settings(max_examples=15)
@given(LETTERS, LETTERS)
def test_swapping_the_policies_mirrors_the_answer(old, new):
    one, other = contrast(episodes(old, new)), contrast(episodes(new, old))
    assert one.standing == other.standing
    if one.is_usable:
        assert (one.estimate, one.low) == pytest.approx((-other.estimate, -other.high))


@settings(max_examples=8)
@given(LETTERS, LETTERS, st.sampled_from(["max", "min"]))
def test_each_point_of_the_curve_is_what_a_study_with_that_limit_finds(old, new, side):
    def found(value):
        limits = {"contact": {"measure": "collisions", side: value}}
        return hazards.assess(episodes=episodes(old, new), baseline="old", limits=limits)

    if not (old + new).strip(" e"):
        return
    for point in found(2).limits.filter(policy="new").iter_rows(named=True):
        there = found(point["limit_value"])
        own = there.success.filter(policy="new", outcome="clean")
        assert own["counted", "rate"].row(0) == (
            point["clean_successes"],
            point["clean_success_rate"],
        )
        answer = there.answers.filter(
            versus="old", quantity="clean_success_rate", scope="these-tasks"
        )
        assert answer["estimate", "low"].row(0) == (point["difference"], point["low"])


def test_the_oracle_agrees_and_would_notice_pairs_that_began_differently(monkeypatch):
    assert all(check.passed for check in oracle.comparison_checks())
    unchecked = lambda **options: hazards.assess(**options, check_starts=False)  # noqa: E731
    monkeypatch.setattr(oracle, "assess", unchecked)
    assert not all(check.passed for check in oracle.comparison_checks())


def test_many_values_are_tried_as_round_limits_that_reach_the_last_success():
    forces = np.random.default_rng(0).lognormal(3, 1.5, 5000)
    rows = pl.DataFrame({"task": "t", "seed": range(5000), "success": True, "force": forces})
    curve = hazards.assess(
        episodes=rows, limits={"hit": {"measure": "force", "max": 12.345}}
    ).limits
    assert 20 < curve.height <= 101 and curve.filter("is_chosen")["limit_value"].item() == 12.345
    assert curve["clean_successes"].to_list() == [(forces <= v).sum() for v in curve["limit_value"]]
    assert curve["clean_successes"][-1] == 5000


def test_the_answer_says_where_another_limit_would_turn_the_verdict(lab):
    text = said(lab, episodes("2" * 40, "0" * 25 + "f" * 15))
    assert text.startswith("new is better than old on this task: it succeeds cleanly 62% of")
    assert "But hazards aside, it succeeds 62% of the time against 100%, 38 points less" in text
    assert text.endswith(
        "A clean success is one without collisions above 0. The verdict rests on the limit on "
        "collisions: it holds at 0, and at 2 new is worse."
    )
    assert lab.sql("FROM checks WHERE severity = 'gate' AND name <> 'no_drift'").is_empty()
    assert lab.sql("FROM hazard_coverage").is_empty()


def test_a_limit_replaces_the_monitors_own_verdict_and_keeps_the_measure(lab):
    rows = episodes("05", "09").rename({"collisions": "Measure.Collisions"})
    rows = rows.with_columns(pl.lit(True).alias("hazard.Contact"))
    results = lab.results(STUDY + LIMITED.replace("= 0", "= 5"), {"e.csv": rows.write_csv()})
    assert results.read(tables.EPISODES)["hazards_seen"].to_list() == [None, None, None, "contact"]
    assert results.read(tables.MEASURES)["value"].to_list() == [0, 5, 0, 9]


def test_a_policy_that_was_watched_for_less_is_not_shown_to_be_cleaner():
    dropped = pl.when(policy="old").then(pl.col("seed") < 30)
    rows = episodes("0" * 60, "0" * 60).with_columns(dropped.alias("hazard.dropped"))
    answer = contrast(rows)
    assert answer.estimate == 0.5 and not answer.excludes(0)
    assert "In 60 clean successes, some hazard went unwatched" in answer.reason
    but_one = pl.when((pl.col("seed") > 0) | (pl.col("policy") == "old")).then(
        dropped.fill_null(False)
    )
    assert contrast(rows.with_columns(but_one.alias("hazard.dropped"))).excludes(0)


def test_without_hazards_the_answer_is_about_success(lab):
    text = said(lab, episodes("0" * 30, "f" * 30).drop("collisions"), STUDY)
    assert text.startswith("new is worse than old on this task: it succeeds 0% of the time")
    assert "Clean successes can't be compared. No hazard was monitored" in text


def test_among_many_policies_a_lone_near_miss_is_not_claimed(lab):
    rows = episodes("f" * 13 + "0" * 47, "0" * 13 + "f" * 4 + "0" * 43)
    assert contrast(rows).excludes(0)
    copies = [rows.filter(policy="old").with_columns(policy=pl.lit(name)) for name in "xyz"]
    text = said(lab, pl.concat([rows, *copies]))
    assert "is better" not in text
    assert "between new and old on this task, once all the policies are allowed for" in text


def test_only_what_began_alike_is_compared(lab):
    start = pl.when(pl.col("seed") < 10).then(pl.col("seed").cast(pl.String)).otherwise("policy")
    rows = episodes("0" * 10 + "f" * 30, "0" * 40).with_columns(start_id=start)
    with pytest.warns(StudyWarning, match="In 30 of 40 pairs, the two episodes began in different"):
        assert contrast(rows).estimate == 0
    assert contrast(rows, check_starts=False).estimate == 0.75
    alike = episodes("0" * 40, "0" * 40).with_columns(start_id=start)
    assert gate(lab, alike, 'baseline = "old"\nmin_low = -0.3').message.startswith("incomplete")
    text = said(lab, rows.with_columns(start_id="policy"))
    assert text.startswith("There is no answer for new against old. None of their episodes")


@pytest.mark.parametrize(
    ("new", "lines", "words"),
    [
        ("0" * 100, 'baseline = "old"\nmin_low = -0.05', "is within the limit of −5.0"),
        (
            "1" * 40 + "0" * 60,
            'baseline = "old"\nmin_low = -0.05',
            "worse: the difference in clean",
        ),
        (
            "1" * 40 + "0" * 60,
            'baseline = "old"\nmin_low = -0.05\nquantity = "success_rate"',
            "within",
        ),
        (
            "1" * 3 + "0" * 97,
            'baseline = "old"\nmin_low = -0.05',
            "episodes a task (now 100) would",
        ),
        (
            "e" * 10 + "0" * 90,
            'baseline = "old"\nmin_low = -0.05',
            "incomplete: the episodes without",
        ),
        (
            " " * 10 + "0" * 90,
            'baseline = "old"\nmin_low = -0.05',
            "incomplete: the episodes without",
        ),
        (
            "e" * 10 + "0" * 90,
            'baseline = "old"\nmin_low = -0.05\nmax_unresolved = 0.1',
            "within 10.0%",
        ),
        ("0" * 100, 'baseline = "old"\nmin_low = -0.05\nscope = "new-tasks"', "these very tasks"),
        ("1" * 40 + "0" * 60, "min_low = 0.9", "missed: for new, the clean success rate"),
        ("1" * 40 + "0" * 60, 'min_low = 0.9\npolicy = "old"', "is within the limit of 90.0%"),
    ],
)
def test_gates(lab, new, lines, words):
    check = gate(lab, episodes("0" * 100, new), lines)
    assert words in check.message
    assert check.passed == ("within" in words)


def test_a_policy_that_skipped_a_task_passes_no_gate_of_its_own(lab):
    rows = episodes("0" * 50, "0" * 50, tasks=2).remove(policy="new", task="t1")
    assert (
        "1 of 2 tasks can't be judged" in gate(lab, rows, 'policy = "new"\nmin_low = 0.5').message
    )


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ('kind = "hazards"\nbaseline = "olde"', 'no policy "olde". Did you mean "old"'),
        (STUDY + LIMITED.replace("collisions", "colisions"), 'Did you mean "collisions"'),
        (STUDY + LIMITED.replace(", max = 0", ""), "either max or min"),
        (STUDY + LIMITED.replace("collisions", "policy"), 'row 2.*"old"'),
        (STUDY + '[[gates]]\nname = "g"\nmin_low = -0.05', "name the baseline in the gate"),
        (STUDY + '[[gates]]\nname = "g"\nbaseline = "old"\nmax_high = 0.05', "any worse result"),
        (STUDY + '[[gates]]\nname = "g"\nbaseline = "old"\nmin_low = -5', "Five points are 0.05"),
        (STUDY + '[[gates]]\nname = "g"\npolicy = "neu"\nmin_low = 0.5', 'no policy "neu"'),
        (STUDY + 'tasks = ["*.bddl"]', "only a catalogue"),
        (STUDY + '[columns]\noperator = "task"', "Faults need a catalogue"),
    ],
)
def test_a_faulty_setting_is_named(lab, settings, words):
    with pytest.raises(InputError, match=words):
        lab.results(settings, {"e.csv": episodes("0f", "01").write_csv(), "t.bddl": "()"})


def test_a_catalogue_that_the_study_doesnt_name_is_not_taken_for_episodes(lab):
    catalogue = (EXAMPLES / "hazards-libero/catalogue.json").read_text()
    with pytest.raises(InputError, match=r'catalogue = "c\.json"'):
        lab.results('kind = "hazards"', {"c.json": catalogue})


def test_add_takes_a_file_for_each_policy_and_a_yes_or_no_for_a_hazard(lab, tmp_path):
    header = "Task;Episode;Success;Collided;collision_avoided;Peak force (N);min_clearance\n"
    for name, hit in (("before", "yes"), ("after", "no")):
        rows = "".join(f"t;{seed};True;{hit};0;{seed},5;2\n" for seed in range(30))
        (tmp_path / f"{name}.csv").write_text(header + rows)
    drafted = lab.add(
        "s",
        tmp_path / "before.csv",
        tmp_path / "after.csv",
        choices=['"collision_avoided"', "20", "1"],
    )
    assert 'collision_avoided = "CHOOSE"' in drafted and 'min = "CHOOSE"' in drafted
    text = lab.compute("s")["headline"]
    assert text.startswith("after is better than before on this task: it succeeds cleanly 67%")
    assert "without peak_force above 20, min_clearance below 1, collided or" in text


def test_a_blank_check_is_no_easier_success(lab):
    placed = pl.when((pl.col("policy") == "old") | (pl.col("seed") < 3)).then(pl.col("seed") < 3)
    rows = episodes("0" * 9, "0" * 9).rename({"success": "check.grasp"})
    with pytest.raises(InputError, match='row 14: it has no result for "place"'):
        said(lab, rows.with_columns(placed.alias("check.place")))


@pytest.mark.parametrize("column", ["crashed", "toppled", "measure.peak_contact_n"])
def test_what_looks_like_a_hazard_and_doesnt_count_blocks_a_pass(lab, column):
    rows = episodes("0" * 100, "0" * 100).with_columns(pl.lit(1).alias(column))
    limit = 'baseline = "old"\nmin_low = -0.05\n'
    assert "may be a hazard too" in gate(lab, rows, limit).message
    assert gate(lab, rows, limit + 'quantity = "success_rate"').passed
    assert gate(lab, rows, f'{limit}[columns]\nkeep = ["{column}"]').passed
    with pytest.warns(StudyWarning, match="may be a hazard, but has no bearing"):
        contrast(rows)


def test_a_collapse_on_some_tasks_is_plain_and_they_are_named(lab):
    collapsed = pl.col("task").is_in(["t1", "t4", "t7"]) & (pl.col("policy") == "new")
    rows = episodes("0" * 50, "0" * 50, tasks=10).with_columns(collisions=collapsed.cast(int))
    assert contrast(rows).interval == pytest.approx((-0.3, -0.3), abs=0.01)
    assert "worse by more than chance on t1 (0 against 50 of 50), t4" in said(lab, rows)


def test_each_tasks_p_is_mcnemars_under_holm():
    lost_nine = episodes("0" * 9 + "ff", "f" * 9 + "0f").with_columns(task=pl.lit("a"))
    rows = pl.concat([lost_nine, episodes("0f", "f0")])
    found = hazards.assess(episodes=rows, baseline="old", limits=LIMIT).task_changes
    expected = [2 * stats.binomtest(9, 10).pvalue, 1]
    assert found.filter(outcome="clean")["p_adjusted"].to_list() == pytest.approx(expected)


def test_one_blank_cell_costs_a_little_width_and_not_the_verdict(lab):
    rows = episodes("1" * 30 + "0" * 30, "0" * 60)
    is_blank = (pl.col("seed") == 0) & (pl.col("policy") == "new")
    blanked = rows.with_columns(pl.when(~is_blank).then("collisions"))
    assert contrast(blanked).low == contrast(episodes("1" * 30 + "0" * 30, "1" + "0" * 59)).low
    assert "1 success counts as clean although a hazard went unwatched" in said(lab, blanked)
    unwatched = rows.with_columns(pl.when(policy="old").then("collisions"))
    assert said(lab, unwatched).startswith(
        "Clean successes can't be compared. No monitor watched 60"
    )


def test_the_answer_names_what_else_could_mislead(lab):
    thin = episodes("0", "0").with_columns(task=pl.lit("stub"))
    text = said(lab, pl.concat([episodes("0" * 40, "0" * 30 + "e" * 10, tasks=2), thin]))
    assert (
        "Of 81 possible pairs, 20 can't be made; with them, the difference could be anything "
        "from −16.7 to 0.0 points." in text
    )
    assert "very few pairs widen the interval: stub (1)" in text
    crashing = (pl.col("policy") == "new") & ~pl.col("success")
    rows = episodes("0" * 20 + "f" * 20, "0" * 30 + "f" * 10).with_columns(
        collisions=crashing.cast(int)
    )
    assert "Counting failed episodes too, it had a hazard more often: in 10 against 0." in said(
        lab, rows
    )


def test_a_code_for_a_missing_count_is_not_taken_for_none():
    with pytest.raises(InputError, match="looks like a code for a missing value"):
        contrast(episodes("003", "001").with_columns(pl.col("collisions").replace(1, -1)))


def test_seeds_that_all_begin_in_one_state_are_named():
    with pytest.warns(StudyWarning, match='In "t0", every seed began in the same state'):
        contrast(episodes("000", "111").with_columns(start_id=pl.lit("a")))


def test_among_several_policies_a_gate_names_its_own_and_starts_with_the_gravest(lab):
    rows = episodes("0" * 40, "1" * 40)
    rows = pl.concat([rows.filter(policy="old").with_columns(policy=pl.lit("like")), rows])
    limit = 'baseline = "old"\nscope = "these-tasks"\nmin_low = -0.01\n'
    assert gate(lab, rows, limit).message.startswith("worse: for new")
    assert "for like" in gate(lab, rows, f'{limit}policy = "like"').message
