"""Simulations of when a fit keeps its label, what the envelope covers, and automatic windows."""

import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import polars as pl
from timing import print_ratio

from evalplatform import StudyWarning, kinetics
from evalplatform.kinetics.analysis.assay import Assay
from evalplatform.kinetics.analysis.diagnosis import Circumstances, diagnose
from evalplatform.kinetics.analysis.fitting import analyse
from evalplatform.kinetics.reading.loading import load_rates
from evalplatform.kinetics.settings import KineticsSettings
from evalplatform.kinetics.tables import MM_DIAGNOSTICS

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.kinetics.assays import CURVES, KM, VMAX, assays, plate_files, progress_plate

ASSAYS, PLATES = 1500, 40
KEEPS, LOSES = {"at_least": 0.9}, {"at_most": 0.05}
TRUTHS = {
    "the model, in triplicate": ({}, KEEPS),
    "the model, single rates": ({"repeats": 1}, None),
    "10% proportional noise, in triplicate": ({"noise": "proportional"}, LOSES),
    "10% proportional noise, single rates": ({"noise": "proportional", "repeats": 1}, None),
    "Hill, h = 2": ({"model": "hill"}, LOSES),
    "substrate inhibition, Ki 15 Km": ({"model": "substrate-inhibition"}, LOSES),
    "substrate inhibition, Ki 75 Km": ({"model": "substrate-inhibition", "ki": 75 * KM}, LOSES),
    "noise with the root of the rate": ({"noise": "root"}, None),
    "Hill, h = 1.15": ({"model": "hill", "hill": 1.15}, None),
    "substrate inhibition, Ki 500 Km": ({"model": "substrate-inhibition", "ki": 500 * KM}, None),
}
CURVE_FAULTS = {
    "little noise": {},
    "much noise": {"noise": 0.02},
    "a lag of 30 s": {"lag_s": 30},
    "a lag of 90 s": {"lag_s": 90},
    "a third of the substrate used": {"used": 1 / 3},
    "nine tenths used": {"used": 0.9},
    "a third used, 11 readings": {"used": 1 / 3, "readings": 11},
    "a third used, a lag and a drifting blank": {"used": 1 / 3, "lag_s": 30, "drift": 0.1},
    "a third used, a lag and much noise": {"used": 1 / 3, "lag_s": 30, "noise": 0.01},
}
_TRUTH = pl.col("parameter").replace_strict({"km": KM, "vmax": VMAX}, default=None)
HOLDS = (pl.col("low").fill_null(0) <= _TRUTH) & (pl.col("high").fill_null(np.inf) >= _TRUTH)


def standing(name, rates, target):
    """The label also needs the coverage study, which these designs pass."""
    flagged = kinetics.diagnostics(rates)["series"].unique().to_list()
    missed = kinetics.intervals(rates).filter(~HOLDS, ~pl.col("series").is_in(flagged))
    labelled = 1 - len(flagged) / ASSAYS
    detail = f"labelled, and Km or Vmax missed: {missed['series'].n_unique() / ASSAYS:.3f}"
    if target:
        print_ratio(f"{name}, labelled", labelled, detail, **target)
    else:
        print(f"{name}, labelled: {labelled:.2f}; {detail}")
    envelope = kinetics.sensitivity(rates).filter(assumption="any")
    covered = dict(envelope.group_by("parameter").agg(HOLDS.sum() / ASSAYS).rows())
    detail = f"Km {covered['km']:.3f}, Vmax {covered['vmax']:.3f}"
    print_ratio("  the envelope covers", min(covered.values()), detail, at_least=0.9)


def false_differences(noise, pairs=200):
    """Of identical enzymes: how often a difference in Vmax is claimed."""
    rates = assays(2 * pairs, noise=noise)
    against = set(kinetics.diagnostics(rates).filter(holds=False)["series"])
    series, claimed = rates.partition_by("series"), 0
    for pair in zip(series[:pairs], series[pairs:], strict=True):
        names = [each["series"][0] for each in pair]
        if not against & set(names):
            found = kinetics.comparisons(pl.concat(pair), names[0]).filter(parameter="vmax")
            claimed += found["p"].item() < 0.05
    print(f"identical enzymes with {noise} noise differ in Vmax: {claimed / pairs:.3f}")


def plate_answer(files):
    """Km, and whether anything was said against it, by the path that a study takes."""
    settings = KineticsSettings(kind="kinetics", files=["plate.csv"], progress={"map": "map.csv"})
    with tempfile.TemporaryDirectory() as folder:
        for name, text in files.items():
            Path(folder, name).write_text(text, encoding="utf-8")
        loaded = load_rates(Path(folder), settings)
    assay = Assay.of(loaded.rows, independent=False)
    fits = analyse(assay, 0.95, loaded.units, {}).fits
    known = Circumstances(0.95, without_initial_part=loaded.without_initial_part)
    return fits["km"].item() or np.inf, diagnose(assay, fits, known)[MM_DIAGNOSTICS].height > 0


def windows(name, faults):
    rng = np.random.default_rng(1)
    found = [plate_answer(plate_files(*progress_plate(rng, **faults))) for _ in range(PLATES)]
    km, said = map(np.array, zip(*found, strict=True))
    off = np.abs(km / KM - 1) > 0.1
    detail = f"within 10% {1 - off.mean():.2f}, median {np.median(km) / KM - 1:+.1%}"
    detail += f", with a warning {said.mean():.2f}"
    print_ratio(f"plates with {name}, off and silent", (off & ~said).mean(), detail, at_most=0.05)


def main():
    for name, (truth, target) in TRUTHS.items():
        standing(name, assays(ASSAYS, **truth), target)
    for model in list(CURVES)[1:]:
        flagged = kinetics.diagnostics(assays(500, model), model=model)["series"].n_unique()
        print_ratio(f"{model}, fitted as such, labelled", 1 - flagged / 500, "500 assays", **KEEPS)
    for noise in ("constant", "proportional"):
        false_differences(noise)
    for name, faults in CURVE_FAULTS.items():
        windows(name, faults)


if __name__ == "__main__":
    warnings.simplefilter("ignore", StudyWarning)  # the faults are planted
    main()
