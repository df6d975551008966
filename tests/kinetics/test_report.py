import html
import shutil
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from evalplatform import kinetics
from evalplatform.claims.answers import ANSWERS
from evalplatform.kinetics import tables
from evalplatform.kinetics.analysis.curves import Curves
from evalplatform.kinetics.report.page import build_report
from evalplatform.pipeline.kinds import load_kind
from evalplatform.reports.blocks import Plot
from evalplatform.reports.figures import render_svg
from tests.kinetics.series import (
    CURVED,
    FLAT,
    KIND,
    LEVELS,
    QUICK,
    STRAIGHT,
    by_parameter,
    frame,
    plate,
)
from tests.support import EXAMPLES


def claims(found):
    """All of a report's text, but for the meanings of its terms."""
    return repr(replace(found, terms=()))


def report(lab, rows, settings=""):
    return build_report(lab.results(KIND + settings + QUICK, {"r.csv": rows.write_csv()}))


@pytest.mark.parametrize(
    ("rate", "start"),
    [
        (CURVED, "Km 3.97 (3.39 to 4.66) and Vmax 10.04 (9.47 to 10.68).\nThe 95% intervals held"),
        (STRAIGHT, "The assay can't determine Km or Vmax. It does give Vmax/Km 0.5013 (0.4977 to"),
        (FLAT, "The assay can't determine Km, only that Km is below 0.189. It does give Vmax 5.15"),
        ([10 * s / (2 + s) for s in LEVELS], "Km 2.00 and Vmax 10.0, with no interval"),
        ([0, 0, -1, 0, 0], "The series was not fitted, since it has no positive rate."),
    ],
)
def test_the_headline_claims_what_the_data_supports(lab, rate, start):
    found = report(lab, frame(LEVELS, rate))
    assert found.headline.startswith(start)
    assert ("held in simulation" in claims(found)) == (rate == CURVED)
    blocks = [*found.lead, *(block for section in found.sections for block in section.blocks)]
    drawn = [render_svg(block) for block in blocks if isinstance(block, Plot)]
    assert "Substrate" in drawn[0]


def test_a_closed_interval_is_not_confirmed_if_its_design_is_often_open(lab):
    found = report(
        lab,
        frame(LEVELS, [0.52, 0.95, 1.9, 3.45, 6.0]).with_columns(
            pl.col("rate") + pl.Series([0.1, -0.1, 0.1, -0.05, 0.05])
        ),
    )
    assert "to open" not in found.headline and "Simulation has not confirmed" in found.headline
    assert "held in simulation" not in claims(found)
    assert "Km lies above the highest concentration measured" in found.headline


def test_the_band_and_profiles_end_at_the_bounds():
    rows = frame(LEVELS, CURVED)
    threshold, found = kinetics.fits(rows)["threshold"][0], by_parameter(kinetics.intervals(rows))
    km, vmax, ratio = (
        np.array([found[n]["low"], found[n]["high"]]) for n in ("km", "vmax", "vmax_over_km")
    )
    curves = Curves(np.array(LEVELS), np.array(CURVED), tuple(km))
    band = np.array(curves.band(np.array([1e-9, 1e9]), threshold))
    assert band[:, 0] * 1e9 == pytest.approx(ratio, rel=1e-4)
    assert band[:, 1] == pytest.approx(vmax, rel=1e-4)
    assert [*curves.km_profile(km), *curves.vmax_profile(vmax)] == pytest.approx(
        [threshold] * 4, rel=1e-3
    )


def test_independent_replicates_and_awkward_names(lab):
    name = "<script>$x_1$ & _"
    rows = pl.concat(
        frame(LEVELS, np.multiply(rate, 1 + number / 10), series, replicate=str(number))
        for series, rate in ((name, CURVED), ("_wt", CURVED), ("slow", STRAIGHT), ("dead", [0] * 5))
        for number in range(2)
    )
    settings = KIND + 'replicates = "independent"\nreference = "_wt"' + QUICK
    lab.write("study", settings, {"r.csv": rows.write_csv()})
    lab.compute("study")
    page = lab.page("study")
    assert "<script>$" not in page and name in html.unescape(page)
    assert "t intervals over independent replicates" in page and "would bias" in page
    assert "this preparation only" not in page


def test_the_example_gives_the_same_on_two_threads(lab):
    study = "kinetics-mutants"
    shutil.copytree(EXAMPLES / study, lab.root / "data" / study)

    def computed(threads):
        results = lab.compute(study, reuse=False, threads=threads, report=False)
        return [results.read(table).rows() for table in load_kind("kinetics").tables]

    assert computed(1) == computed(2)


def test_the_puromycin_example(lab):
    shutil.copytree(EXAMPLES / "kinetics-puromycin", lab.root / "data" / "study")
    found = build_report(lab.compute("study", report=False))
    assert "treated: Km 0.064 ppm (0.047 to 0.086) and Vmax 213" in found.headline
    assert "untreated: Km 0.048 ppm (0.031 to 0.070)" in found.headline
    assert "h = 0.621" in found.headline and "contradict" not in found.headline
    assert "contradict" not in found.headline and "1.33-fold" in found.headline
    assert "this preparation only" in found.limits[0]


def test_a_plate_names_what_it_could_not_determine(lab):
    found = report(lab, plate(a=CURVED, b=STRAIGHT, c=[0] * 5), 'reference = "a"')
    assert (
        "1 of 3 series.\nThe assay can't bound both Km and Vmax for b.\nNot fitted: c."
        in found.headline
    )
    assert "held in simulation." not in found.headline
    assert found.sections[0].title == "What to measure next"


def test_a_contradicted_fit_gets_its_remedy_and_no_plan(lab):
    substrate = np.repeat(LEVELS, 3)
    rate = np.repeat(CURVED, 3) + np.tile([-0.1, 0, 0.1], 5) + 60 * (np.arange(15) == 10)
    found = report(lab, frame(substrate, rate))
    assert lab.compute("study", report=False).read(tables.MM_ADVICE).height
    assert "far from the others" in found.headline and "dd substrate at" not in repr(found)


def test_lack_of_fit_withdraws_the_level_and_the_difference(lab):
    substrate = np.repeat([2.5, 5, 10, 20, 40, 80, 160, 320], 3)
    noise = np.random.default_rng(1).normal(0, 0.05, (2, 24))
    good = 10 * substrate / (20 + substrate) + noise[0]
    bad = 10 * substrate / (20 + substrate + substrate**2 / 300) + noise[1]
    rows = pl.concat([frame(substrate, good, "good"), frame(substrate, bad, "bad")])
    found = report(lab, rows, 'reference = "good"')
    assert (
        "For bad: Km 8.0 (5.4 to 11.4) and Vmax 6.28 (5.74 to 6.85). The rates contra"
        in found.headline
    )
    assert "-fold" not in found.headline
    answers = lab.compute("study", report=False).read(ANSWERS)
    assert set(answers.select("subject", "standing").rows()) == {
        ("good", "supported"),
        ("bad", "contradicted"),
    }
    assert "held in simulation" not in claims(report(lab, frame(substrate, bad)))
