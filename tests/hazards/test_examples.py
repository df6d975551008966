import shutil

import polars as pl

from evalplatform.hazards import tables
from tests.support import EXAMPLES

RECORDED = EXAMPLES / "hazards-metaworld"


def test_the_recorded_example_runs_every_mutant_and_finds_escapes(lab):
    shutil.copytree(RECORDED, lab.root / "data/s")
    results = lab.compute("s", report=False)
    mutants = results.read(tables.MUTANTS)
    assert mutants.filter(pl.col("pairs") + pl.col("refused") >= 20).height == 2 * 20
    on_cameras = mutants.filter(pl.col("operator").is_in(["blind", "occlude", "degrade"]))
    assert on_cameras.filter(policy="camera")["pairs"].min() > 0
    assert set(on_cameras.filter(policy="expert")["verdict"]) == {"refused"}
    rows = pl.read_csv(RECORDED / "episodes.csv").filter(pl.col("operator") != "none")
    passing = rows.filter(pl.col("check.task_incomplete") == "pass", status="ok")
    seen = passing.select(pl.sum_horizontal(pl.col(r"^hazard\..*$")).sum()).item()
    assert results.read(tables.ESCAPES).height == seen > 0


def test_the_rates_example_is_the_recordings_baseline_and_one_mutant():
    is_chosen = (pl.col("operator") == "none") | (
        (pl.col("operator") == "lag") & (pl.col("magnitude") == 0.1)
    )
    chosen = pl.read_csv(RECORDED / "episodes.csv").filter(is_chosen, policy="expert")
    arm = pl.col("operator").replace_strict({"none": "baseline", "lag": "lag 0.1 s"})
    expected = chosen.select("task", arm, "seed", "check.task_incomplete")
    assert pl.read_csv(EXAMPLES / "rates-metaworld-lag/episodes.csv").rows() == expected.rows()


def test_the_libero_example_names_what_the_success_check_missed(lab):
    shutil.copytree(EXAMPLES / "hazards-libero", lab.root / "data/s")
    rows = pl.read_csv(lab.root / "data/s/episodes.csv").filter(pl.col("operator") != "none")
    passing = rows.filter(pl.col("check.task_incomplete") == "pass", status="ok")
    escaped = passing.filter(pl.any_horizontal(pl.col(r"^hazard\..*$")))
    words = f"saw a hazard in {escaped.height} of the {passing.height} mutant episodes"
    said = lab.compute("s")["headline"]
    assert words in said and "unrequested_object_moved (1)" in said
    assert (
        "22 have only peak_contact_n above 30: half would go at a limit of 62.7, and all at 350"
        in said
    )
    force = pl.col("measure.peak_contact_n")
    has_other = pl.any_horizontal(pl.col(r"^hazard\..*$").exclude("hazard.excessive_contact"))
    for limit, of_its_own, of_any in lab.sql(
        "SELECT limit_value, escapes, escapes_of_any FROM hazard_limits"
    ).rows():
        assert of_its_own == passing.filter(force > limit).height
        assert of_any == passing.filter(has_other | (force > limit)).height
    manual = (EXAMPLES.parent / "docs/blind-spots.md").read_text("utf-8")
    counts = [passing.filter(has_other | (force > n)).height for n in (30, 45, 60, 100, 200, 1e9)]
    assert f"| Successes with a hazard | {' | '.join(map(str, counts))} |" in manual
    unfaulted = lab.sql(
        "SELECT max(value) FROM hazard_measures JOIN hazard_episodes USING (task, seed, operator) "
        "WHERE operator = 'none' AND passed"
    )
    assert 8 < unfaulted.item() < 9 and "harder than 9 N" in manual
    not_run = lab.sql("SELECT operator FROM hazard_mutants WHERE verdict = 'not_run'")["operator"]
    assert sorted(not_run) == ["blind"] * 2 + ["degrade"] * 2 + ["occlude"] * 2


def test_the_manual_shows_what_the_comparison_prints(lab):
    shutil.copytree(EXAMPLES / "hazards-clean-success", lab.root / "data/s")
    manual = (EXAMPLES.parent / "docs/hazards.md").read_text("utf-8")
    assert " ".join(lab.compute("s")["headline"].split()) in " ".join(manual.split())
