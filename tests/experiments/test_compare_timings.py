"""`evalplatform compare` on timing files."""

import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from markdown_it import MarkdownIt
from scipy import stats

from evalplatform.errors import InputError
from evalplatform.experiments import tables
from evalplatform.inputs import limits
from tests.experiments.studies import check
from tests.experiments.timing_files import FORMATS, draw_times, write_pair, write_times
from tests.rates.studies import compare
from tests.support import SAMPLES

LIMIT = ("--max-slower", 0.05)
GO = "go-benchmark"
TABLE = "task,success\n1,1\n2,0\n"


@pytest.fixture
def pair(tmp_path):
    """Healthy files, but for the benchmarks that are given for a side. None removes one."""

    def write(format=GO, old=(), new=()):
        rng = np.random.default_rng(0)
        sides = {"old": draw_times(rng) | dict(old), "new": draw_times(rng) | dict(new)}
        return [
            write_times(tmp_path, side, format, {k: v for k, v in times.items() if v is not None})
            for side, times in sides.items()
        ]

    return write


@pytest.mark.parametrize("format", FORMATS)
def test_a_healthy_pair_passes_and_one_slower_benchmark_fails(tmp_path, format):
    said = compare(*write_pair(tmp_path, format), *LIMIT)
    assert "gate passed" in said and "note:" not in said
    said = compare(*write_pair(tmp_path, format, {"Sort": 1.1, "Parse": 0.3}), *LIMIT, expect=3)
    assert "worse: 1 of 4 benchmarks is beyond the limit of 1.05 times: Sort (1." in said


@pytest.mark.needs("samples")
def test_the_published_crc_timings_fail_though_their_mean_improves():
    said = compare(
        SAMPLES / "timings/crc-old.txt", SAMPLES / "timings/crc-new.txt", *LIMIT, expect=3
    )
    assert "0.690 times as long" in said
    assert "poly=Koopman/size=1kB/align=1 (1.094, 1.071 to 1.117)" in said


def test_a_study_says_the_same(lab, tmp_path):
    paths = write_pair(tmp_path, GO, {"Sort": 1.1, "Parse": 1.05})
    lab.add("study", *paths, choices=('"old"',))
    with (lab.root / "data/study/study.toml").open("a") as settings:
        settings.write('\n[[gates]]\nname = "mine"\nmax_high = 1.05\n')
    message = check(lab.compute("study", report=False), "mine").message
    assert message in compare(*paths, *LIMIT, expect=3)


def test_without_a_limit_it_prints_the_table(tmp_path):
    lines = compare(*write_pair(tmp_path, GO, {"Sort": 2}, noise=1e-4)).splitlines()
    unchanged, slower, mean = (" ".join(line.split()) for line in lines[-3:])
    assert unchanged.startswith("Parse 1.000 ms ± 0% 1.000 ms ± 0% ~ ")
    assert slower == "Sort 4.000 ms ± 0% 8.000 ms ± 0% +100.0% +100.0% to +100.0%"
    assert mean == "geomean 2.213 ms 2.632 ms +18.9%"


def test_a_large_suite_shows_the_benchmarks_of_most_concern(tmp_path):
    names = [f"Op{number}" for number in range(1000)]
    lines = compare(*write_pair(tmp_path, GO, {"Op777": 1.2}, benchmarks=names)).splitlines()
    assert len(lines) < 50 and lines[4].split()[0] == "Op777" and "960 more" in lines[-2]


@pytest.mark.parametrize("format", FORMATS)
def test_crashed_runs_are_incomplete_until_they_are_allowed(pair, format):
    paths = pair(format, new={"Sort": [0.004, 0.00401, 0.00399, 0.004] + [None] * 6})
    assert ": incomplete: " in compare(*paths, *LIMIT, expect=3)
    compare(*paths, *LIMIT, "--max-unresolved", 0.1, expect=3)
    compare(*paths, *LIMIT, "--max-unresolved", 0.25)
    compare(*paths, "--max-unresolved", 0.1, expect=3)


@pytest.mark.parametrize(
    ("sides", "code", "words"),
    [
        ({"new": {"Sort": None}}, 3, "not measured on both sides: Sort"),
        ({"new": {"Sort": None}}, 3, "10 of 40 runs of new. To judge the rest, --max-unresolved"),
        ({"old": {"Sort": None}}, 0, 'only new has them: "Sort"'),
        ({"new": {"Added": [None]}}, 3, "not measured on both sides: Added"),
        ({"old": {"Sort": [None]}}, 3, "no run in old"),
        ({"old": {"Sort": [0.004] * 5}, "new": {"Sort": [0.004] * 5}}, 3, "can't tell yet"),
        ({"old": {"Sort": [0.004123] * 5}, "new": {"Sort": [0.004123] * 5}}, 0, "gate passed"),
    ],
)
def test_gaps_and_coarse_clocks(pair, sides, code, words):
    assert words in compare(*pair(**sides), *LIMIT, expect=code)


@pytest.mark.parametrize(
    ("format", "flag"),
    [
        ("hyperfine", "--runs"),
        ("pytest-benchmark", "--benchmark-min-rounds"),
        ("google-benchmark", "--benchmark_repetitions"),
        (GO, "-count"),
    ],
)
def test_one_run_cannot_be_told_and_the_tools_flag_is_named(tmp_path, format, flag):
    paths = write_pair(tmp_path, format, runs=1)
    for said in (compare(*paths, *LIMIT, expect=3), compare(*paths)):
        assert "can't" in said and flag in said


@pytest.mark.filterwarnings("error")
def test_two_noisy_runs_of_many_benchmarks_cannot_be_told(tmp_path):
    names = [f"Op{number}" for number in range(300)]
    paths = write_pair(tmp_path, GO, benchmarks=names, runs=2, noise=1)
    assert "an't tell yet" in compare(*paths, *LIMIT, expect=3)


def test_the_level_sets_the_bound(tmp_path):
    paths = write_pair(tmp_path, GO, noise=0.04)
    assert "50% interval" in compare(*paths, *LIMIT, "--level", 0.5)
    compare(*paths, *LIMIT, "--level", 0.9999, expect=3)


def test_two_hyperfine_commands_pair_however_they_are_spelled(tmp_path):
    old = write_times(tmp_path, "old", "hyperfine", {"./v1 --fast": [1.0, 1.01, 0.99]})
    new = write_times(tmp_path, "new", "hyperfine", {"./v2": [2.0, 2.01, 1.99]})
    assert "./v2 (2.000" in compare(old, new, *LIMIT, expect=3)


def test_a_sides_files_are_further_runs(tmp_path):
    rng = np.random.default_rng(0)
    for side in ("old", "new"):
        for number in range(8):
            write_times(tmp_path / side, str(number), GO, draw_times(rng, runs=1))
    compare(tmp_path / "old", tmp_path / "new", *LIMIT)


@pytest.mark.parametrize("in_study", [False, True])
def test_files_that_differ_by_more_than_their_runs_are_the_replicates(lab, tmp_path, in_study):
    means = {"old": [100, 108, 94], "new": [112, 96, 107]}
    wobble = np.exp(np.linspace(-0.004, 0.004, 300))
    sources = ""
    for side, of_files in means.items():
        for number, mean in enumerate(of_files):
            write_times(tmp_path / side, str(number), "hyperfine", {"A": list(mean * wobble)})
        sources += f'[[sources]]\npath = "{tmp_path / side}"\nlabels = {{ file = "{side}" }}\n'
    welch = stats.ttest_ind(np.log(means["new"]), np.log(means["old"]), equal_var=False)
    low, high = np.exp(welch.confidence_interval())
    if in_study:
        settings = f"""kind = "experiments"
            design = {{ unit = "benchmark", condition = "file", repetition = "run", paired = true }}
            outcomes = [{{ name = "seconds", type = "continuous", better = "lower" }}]
            contrasts = [{{ outcome = "seconds", a = "new", b = "old", estimand = "ratio" }}]
            {sources}"""
        found = lab.results(settings).read(tables.BENCHMARKS)
        assert found.select("low", "high").row(0) == pytest.approx((low, high))
    else:
        printed = compare(tmp_path / "old", tmp_path / "new", *LIMIT, expect=3)
        assert "can't tell yet" in printed and f"{low:.2f} to {high:.2f}" in printed


@pytest.mark.parametrize("flags", [LIMIT, (), ("--max-worse", 0.05)])
@pytest.mark.parametrize("stray", ["results.csv", "deeper/notes.txt"])
def test_a_folder_with_other_results_is_refused(tmp_path, stray, flags):
    old, _ = write_pair(tmp_path / "both", GO)
    (old.parent / stray).parent.mkdir(exist_ok=True)
    (old.parent / stray).write_text(TABLE)
    with pytest.raises(InputError, match=f"{stray}: it holds no timings"):
        compare(old, old.parent, *flags)


def test_timings_that_a_folder_does_not_stand_for_are_refused(tmp_path):
    old, new = write_pair(tmp_path, GO)
    new.rename(tmp_path / "more.bench")
    with pytest.raises(InputError, match=r"more\.bench: it holds timings"):
        compare(old, tmp_path, *LIMIT)


@pytest.mark.parametrize(
    "flags", [("--max-worse", 0.05), ("--scope", "new-tasks"), ("--better", "lower")]
)
def test_a_flag_for_logs_is_refused_on_timings(pair, flags):
    with pytest.raises(InputError, match=f"{flags[0]}: it doesn't apply to timings"):
        compare(*pair(), *LIMIT, *flags)


def test_a_limit_on_time_is_refused_on_a_table(tmp_path):
    (tmp_path / "runs.csv").write_text(TABLE)
    with pytest.raises(InputError, match=r"--max-slower: it is for timings.*use --max-worse"):
        compare(tmp_path / "runs.csv", tmp_path / "runs.csv", *LIMIT)


@pytest.mark.parametrize("limit", [5, 1.05, "inf"])
def test_a_limit_in_per_cent_or_as_a_factor_is_refused(pair, limit):
    assert "0.05" in compare(*pair(), "--max-slower", limit, expect=2)


@pytest.mark.parametrize(
    ("new", "message"),
    [
        ({"Other": [1.0, 1.1]}, "no benchmark is on both sides"),
        ({"Other": [None]}, "Some runs failed"),
        ({"Sort": [0.0, 1.0]}, "no time"),
    ],
)
def test_timings_that_cannot_be_compared(pair, tmp_path, new, message):
    with pytest.raises(InputError, match=message):
        compare(pair()[0], write_times(tmp_path, "other", GO, new), *LIMIT)


def test_a_file_past_the_size_limit_is_refused(pair, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 100)
    with pytest.raises(InputError, match="over the limit"):
        compare(*pair(), *LIMIT)


def test_ci_files_hold_the_table_and_keep_names_as_text(tmp_path):
    name = "<img src=x> | *a*\ngate passed: \x1b[2J"
    paths = write_pair(tmp_path, "hyperfine", {name: 2}, benchmarks=[name, "plain"])
    files = ("--markdown", tmp_path / "out.md", "--junit", tmp_path / "out.xml")
    said = compare(*paths, *LIMIT, *files, expect=3)
    assert "\x1b" not in said and not any(
        line.strip().startswith("gate p") for line in said.split("\n")
    )
    html = MarkdownIt().enable("table").render((tmp_path / "out.md").read_text())
    assert "<td>&lt;img src=x&gt; | *a* gate passed" in html and "<td>geomean</td>" in html
    assert "<img src=x>" in ElementTree.parse(tmp_path / "out.xml").find(".//failure").text


def test_it_imports_neither_dagster_nor_rates(pair):
    command = [sys.executable, "-X", "importtime", "-m", "evalplatform", "compare", *pair()]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "evalplatform.experiments" in done.stderr
    assert "dagster" not in done.stderr and "evalplatform.rates" not in done.stderr
