"""What no fit of a plate's rates can see, and the answer must tell all the same."""

import re

import numpy as np
import polars as pl
import pytest

from evalplatform.claims.answers import ANSWERS
from tests.kinetics.curves import CALIBRATED, KM, PLAIN, SIGNAL_PER_UM, VMAX_PER_S, reacting_plate
from tests.kinetics.series import answered, loaded

SCATTERED = {0: 1, 50: 1, 100: 0.96, 150: 1.02, 200: 1.09}
"""Each standard's level, and what it really holds as a share of that."""


def plate_files(standards=None, series=("all",), dead_time_s=0.0, **plate):
    """The export's clock starts at the first reading."""
    plate = {"pipetting": 0.01, "repeats": 3 * len(series)} | plate
    plate_map, times, signals = reacting_plate(np.random.default_rng(0), dead_time_s, **plate)
    plate_map = plate_map.with_columns(series=np.resize(series, plate_map.height))
    if standards:
        wells = [f"H{number}" for number in range(1, len(standards) + 1)]
        for well, (level, share) in zip(wells, standards.items(), strict=True):
            signals[well] = np.full(len(times), 0.04 + SIGNAL_PER_UM * level * share)
        levels = pl.DataFrame({"well": wells, "standard (µM)": list(standards)})
        plate_map = pl.concat([plate_map, levels], how="diagonal")
    export = pl.DataFrame({"Time (s)": times - dead_time_s, **signals})
    return {"plate.csv": export.write_csv(), "map.csv": plate_map.write_csv()}


def test_scattered_standards_make_vmax_conditional_and_leave_km(lab):
    _, headline, answers = answered(lab, PLAIN + "dead_time_s = 0", plate_files(SCATTERED))
    vmax, truth = answers["all", "vmax"], 60 * VMAX_PER_S
    assert vmax["high"] < truth and vmax["standing"] == "conditional"
    assert "standard error of 4.0%" in vmax["reason"] and vmax["reason"] in headline
    low, high = re.search(r"with it, Vmax is .*\(([\d.]+) to ([\d.]+)\)", headline).groups()
    assert float(low) < truth < float(high)
    assert answers["all", "km"]["standing"] == "supported"


@pytest.mark.parametrize(
    ("standards", "standing"),
    [(dict.fromkeys(SCATTERED, 1) | {100: 1.002}, "supported"), ({0: 1, 200: 1}, "conditional")],
)
def test_precise_standards_draw_no_caution_but_two_wells_do(lab, standards, standing):
    answers = answered(lab, PLAIN + "dead_time_s = 0", plate_files(standards))[2]
    assert answers["all", "vmax"]["standing"] == standing


def test_the_error_of_shared_standards_is_told_once_and_cancels_in_ratios(lab):
    settings = f'reference = "a"\n{PLAIN}dead_time_s = 0'
    results, headline, _ = answered(lab, settings, plate_files(SCATTERED, ("a", "b", "c")))
    assert "For a (and likewise 2 more): The slope of the standards" in headline
    ratios = results.read(ANSWERS).drop_nulls("versus")
    assert ratios.height and not ratios["reason"].str.contains("standards").any()


@pytest.mark.parametrize(("replicates", "errors"), [("independent", []), ("technical", [0.028])])
def test_plates_with_their_own_standards_average_their_errors(lab, replicates, errors):
    files = plate_files(SCATTERED)
    files["other.csv"] = files["plate.csv"]
    settings = f'replicates = "{replicates}"\n' + PLAIN.replace('"]', '", "other.csv"]')
    found = loaded(lab, settings, files).slope_errors.values()
    assert [error.relative for error in found] == pytest.approx(errors, abs=0.001)


def test_a_dead_time_that_the_clock_hides_is_told_with_what_it_would_give(lab):
    files = plate_files(dead_time_s=30)
    _, headline, answers = answered(lab, CALIBRATED, files)
    km = answers["all", "km"]
    assert km["low"] > KM and km["standing"] != "supported"
    assert "progress.dead_time_s" in headline and "held in simulation" not in headline
    _, settled, answers = answered(lab, CALIBRATED + "dead_time_s = 30", files)
    assert answers["all", "km"]["low"] < KM < answers["all", "km"]["high"]
    assert f"the fit would give {settled.split(' and ')[0]}" in headline
    assert "dead_time_s" not in settled


@pytest.mark.parametrize(
    ("settings", "plate", "is_told"),
    [
        (PLAIN, {}, True),
        (CALIBRATED, {"series": ("a", "b", "c")}, True),
        (CALIBRATED + "dead_time_s = 0", {}, False),
        (CALIBRATED + "substrate_regenerated = true", {}, False),
        (CALIBRATED, {"enzyme": 0.03, "run_s": 6000}, False),
    ],
    ids=["uncalibrated", "many series", "declared", "regenerated", "slow"],
)
def test_a_dead_time_is_asked_for_only_where_it_could_matter(lab, settings, plate, is_told):
    headline = answered(lab, settings, plate_files(**plate))[1]
    assert headline.count("progress.dead_time_s") == is_told


def test_add_offers_the_dead_time(lab):
    folder = lab.write("files", "", plate_files())
    assert "# dead_time_s = 30" in lab.add("study", folder / "plate.csv", folder / "map.csv")
