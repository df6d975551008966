import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from evalplatform.errors import InputError
from evalplatform.experiments import tables
from tests.experiments.studies import check
from tests.support import ROOT, SAMPLES, SHARED

FIXTURES = Path(__file__).with_name("fixtures")
HARNESSES = ROOT / "tests/rates/fixtures"


def added(lab, *paths, choices=('"pinned"',), more=""):
    lab.add("study", *paths, kind="experiments", choices=choices)
    with (lab.root / "data/study/study.toml").open("a") as settings:
        settings.write(more)
    return lab.compute("study", report=False)


def test_hyperfines_commands_are_compared_by_their_ratio(lab):
    gate = '\n[[gates]]\nname = "at most 5% slower"\nmax_high = 1.05\n'
    results = added(lab, FIXTURES / "hyperfine.json", more=gate)
    written = json.loads((FIXTURES / "hyperfine.json").read_text())["results"]
    pinned, candidate = (np.log(result["times"]).mean() for result in written)
    row = results.read(tables.CONTRASTS).row(0, named=True)
    assert (row["estimate"], row["verdict"]) == (pytest.approx(np.exp(candidate - pinned)), "worse")
    assert not check(results, "at most 5% slower").passed


def test_a_command_that_failed_has_no_time(lab):
    choices = ('"exclude"', json.dumps('sh -c "exit 0"'))
    results = added(lab, FIXTURES / "hyperfine-failing.json", choices=choices)
    assert results.read(tables.CONTRASTS)["verdict"].item() == "not_measured"


def test_two_pytest_benchmark_files_are_paired_by_benchmark(lab):
    paths = [FIXTURES / "candidate.json", FIXTURES / "pinned.json"]
    candidate, pinned = (
        np.log([own["stats"]["median"] for own in json.loads(path.read_text())["benchmarks"]])
        for path in paths
    )
    row = added(lab, *paths).read(tables.CONTRASTS).row(0, named=True)
    assert (row["units"], row["estimate"]) == (
        6,
        pytest.approx(np.exp(candidate - pinned).prod() ** (1 / 6)),
    )


def test_damaged_timings_name_the_file(lab, tmp_path):
    damaged = tmp_path / "times.json"
    damaged.write_text((FIXTURES / "hyperfine.json").read_text().replace('"times"', '"other"'))
    with pytest.raises(InputError, match=r"times\.json"):
        lab.add("study", damaged)


@pytest.mark.parametrize(
    "name",
    ["harbor", "helm", "lm-eval", "mock-model.eval", "openai-evals.jsonl", "terminal-bench"],
)
def test_each_harness_gives_a_plan_that_runs(lab, name):
    lab.add("study", HARNESSES / name, kind="experiments")
    target = lab.root / "data/study/study.toml"
    drafted = target.read_text().replace('b = "CHOOSE"', 'b = "*"')
    target.write_text(drafted.replace('"CHOOSE"', '"exclude"'))
    summaries = lab.compute("study", report=False).read(tables.SUMMARIES)
    assert 0 <= summaries["mean"][0] <= 1


@pytest.mark.needs("samples")
def test_two_inspect_logs_partial_credit_is_compared(lab):
    case = SHARED / "cases/experiments/inspect-log-in-experiments"
    shutil.copytree(case, lab.root / "data/study")
    a, b = (
        np.mean(
            [own["scores"]["match"]["value"] for own in json.loads(path.read_text())["samples"]]
        )
        for path in (case / "a.json", case / "b.json")
    )
    contrasts = lab.compute("study", report=False).read(tables.CONTRASTS)
    assert contrasts["estimate"].item() == pytest.approx(a - b)


@pytest.mark.needs("samples")
def test_quality_is_drawn_against_time_and_uncounted_tokens_are_not_zero(lab):
    baseline = '"20250711_openhands_claude-4-sonnet"'
    choices = ('"failure"', baseline, baseline)
    drafted = lab.add(
        "study", SAMPLES / "rates/terminal-bench", kind="experiments", choices=choices
    )
    assert "total_tokens" not in drafted
    lab.compute("study")
    assert (lab.root / "reports/study/figures/resolved-against-seconds.svg").exists()
    found = lab.sql("SELECT estimate FROM experiment_contrasts WHERE outcome = 'resolved'")
    assert found.item() == pytest.approx((105 - 165) / 400)
