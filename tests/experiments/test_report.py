import runpy
import shutil
import subprocess

import polars as pl
import pytest

from tests.experiments.studies import CLEAR, CONTRAST, files, plan, runs
from tests.support import EXAMPLES, ROOT

PARTS = (
    *("Research question", "Results", "Discussion", "Threats to validity"),
    *("Instrument and protocol amendments", "Method", "Reproduction"),
)


def example(lab, name):
    shutil.copytree(EXAMPLES / name, lab.root / "data" / name)
    lab.compute(name, threads=2)
    assert lab.sql("SELECT count(*) FROM checks WHERE severity = 'gate' AND NOT passed").item() == 0
    return lab.page(name)


def test_the_synthetic_example(lab):
    name = "experiments-crash-recovery"
    page = example(lab, name)
    places = [page.index(f"<h2>{part}</h2>") for part in PARTS]
    assert places == sorted(places)
    assert "The data is synthetic" in page
    figures = {path.stem for path in (lab.root / "reports" / name / "figures").iterdir()}
    assert figures == {
        "verdict",
        "forest",
        "units",
        "further-units",
        "survival-latency",
        "power",
        "completion-against-latency",
    }
    before = lab.sql("SELECT * FROM experiment_sensitivity")
    lab.compute(name, reuse=False, threads=1)
    assert lab.sql("SELECT * FROM experiment_sensitivity").equals(before)


def test_the_synthetic_example_is_what_its_generator_writes(tmp_path):
    runpy.run_path(str(ROOT / "benchmarks/experiments_example.py"))["write"](tmp_path)
    for name in ("runs.csv", "ratings.csv"):
        assert (tmp_path / name).read_text() == (
            EXAMPLES / "experiments-crash-recovery" / name
        ).read_text()


def test_darwins_maize_has_fishers_results(lab):
    page = example(lab, "experiments-darwin-maize")
    row = lab.sql("SELECT statistic, p_randomisation * 32768 FROM experiment_contrasts").row(0)
    assert row == (pytest.approx(2.148, abs=5e-4), 1726)
    assert "p = 0.0497" in page
    assert "the randomisation test gives p = 0.053" in page


@pytest.mark.parametrize(
    ("paired", "sides", "phrase"),
    [
        (True, {"a": [5], "b": [1]}, "too few units, so this is descriptive only"),
        (False, {"a": [5, 6], "b": [1]}, "too few units, so this is descriptive only"),
        (True, {"a": [5, 6, 8, 7], "b": [1, 1, 2, 2]}, "needs six non-zero differences"),
        (
            False,
            {"a": [0.3] * 9, "b": [0.6] * 9},
            "an interval, so this is no finding",
        ),
        (True, CLEAR, "Higher is taken as better for y"),
        (True, {"a": [1, 2], "b": [None, None]}, "was not measured"),
    ],
)
def test_the_report_says_what_stands_against_a_finding(lab, paired, sides, phrase):
    lab.write("s", plan({"paired": paired}, {"missing": "exclude"}), files(runs(paired, **sides)))
    lab.compute("s")
    assert phrase in lab.page("s")


def test_users_text_stays_text(lab):
    odd = "<b>|50%_$x$ & \\input{z}"
    frame = runs(**CLEAR).with_columns(pl.col("side").replace("a", odd), pl.col("unit") + odd)
    outcome = {"name": odd, "column": "y", "type": "time", "horizon": 8}
    lab.write(
        "s", plan(outcome=outcome, contrasts=[CONTRAST | {"outcome": odd, "a": odd}]), files(frame)
    )
    lab.compute("s")
    folder = lab.root / "reports/s"
    assert "<b>|" not in lab.page("s")
    assert all("<b>" not in path.read_text() for path in (folder / "figures").iterdir())
    markdown = (folder / "contrasts.md").read_text().splitlines()
    assert {line.replace("\\|", "").count("|") for line in markdown[:3]} == {12}
    latex = (folder / "contrasts.tex").read_text()
    assert r"50\%\_\$x\$ \& \textbackslash{}input\{z\}" in latex
    assert latex.isascii()


@pytest.mark.needs("latex")
@pytest.mark.slow
def test_the_latex_table_compiles_and_fits_an_article(lab, tmp_path):
    odd = "[a] <b>|50%_$x$ & \\input{z} é αβγδεζηθικλμνξπρστυφχψω ΓΔΘΛΞΠΣΦΨΩ ≤≥≈≠∞ µ × ± " * 2
    frame = runs(a=[1, 1], b=[2, 2]).with_columns(pl.col("side").replace("a", odd))
    lab.write("odd", plan(contrasts=[CONTRAST | {"a": odd, "family": odd}]), files(frame))
    shutil.copytree(EXAMPLES / "experiments-crash-recovery", lab.root / "data/example")
    for study in ("odd", "example"):
        lab.compute(study)
        table = (lab.root / "reports" / study / "contrasts.tex").read_text()
        document = rf"\documentclass{{article}}\begin{{document}}{table}\end{{document}}"
        (tmp_path / "paper.tex").write_text(document)
        command = ["pdflatex", "-halt-on-error", "-no-shell-escape", "paper.tex"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, input=b"")
        assert done.returncode == 0, done.stdout
        assert b"Overfull" not in done.stdout, done.stdout
