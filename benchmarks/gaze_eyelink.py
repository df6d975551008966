"""The EyeLink reader beside pymovements', on a synthetic binocular recording of 500,000 samples."""

import tempfile
import warnings
from pathlib import Path

import numpy as np
import pymovements
from timing import best_in_turns, print_machine, print_ratio

from evalplatform import gaze

TRIALS, SAMPLES_PER_TRIAL, SAMPLES_PER_FIXATION = 100, 5000, 250
_SAMPLE = "{}\t{:7.1f}\t{:7.1f}\t{:7.1f}\t{:7.1f}\t{:7.1f}\t{:7.1f}\t....."
_LOST = "{}\t   .\t   .\t    0.0\t   .\t   .\t    0.0\t....."


def trial_lines(number, rng):
    """As edf2asc writes them: at 1,000 Hz, with fixations, a blink and messages."""
    start = 1_000_000 + number * 2 * SAMPLES_PER_TRIAL
    yield f"MSG\t{start - 9} TRIALID {number}"
    yield f"MSG\t{start - 2} RECCFG CR 1000 2 1 LR"
    yield f"MSG\t{start - 2} GAZE_COORDS 0.00 0.00 1279.00 1023.00"
    yield f"START\t{start} \tLEFT\tRIGHT\tSAMPLES\tEVENTS"
    for kind in ("EVENTS", "SAMPLES"):
        yield f"{kind}\tGAZE\tLEFT\tRIGHT\tRATE\t1000.00\tTRACKING\tCR\tFILTER\t2"
    values = rng.normal([640, 512, 900] * 2, 50, (SAMPLES_PER_TRIAL, 6)).tolist()
    for index, row in enumerate(values):
        time = start + index
        for eye in "LR" if index % SAMPLES_PER_FIXATION == 0 else "":
            yield f"SFIX {eye}   {time}"
        for eye in "LR" if index == 1010 else "":
            yield f"SBLINK {eye} {time}"
        yield _LOST.format(time) if 1010 <= index < 1110 else _SAMPLE.format(time, *row)
        for eye in "LR" if index == 1109 else "":
            yield f"EBLINK {eye} {time - 99}\t{time}\t100"
        for eye in "LR" if index % SAMPLES_PER_FIXATION == 200 else "":
            yield f"EFIX {eye}   {time - 200}\t{time}\t201\t  640.0\t  512.0\t    900"
    yield f"END\t{time + 1} \tSAMPLES\tEVENTS\tRES\t  35.00\t  35.00"
    yield f"MSG\t{time + 9} TRIAL_RESULT 0"


def write_recording(path):
    rng = np.random.default_rng(1)
    lines = ["** CONVERTED FROM synthetic.edf", "MSG\t1 DISPLAY_COORDS 0 0 1279 1023"]
    lines += (line for number in range(TRIALS) for line in trial_lines(number, rng))
    path.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    print_machine()
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch:
        write_recording(path := Path(scratch, "p1.asc"))
        theirs = pymovements.gaze.from_asc(path).samples
        left = gaze.read_samples(path, valid_eyes="left")
        assert left["x"].equals(theirs["pixel"].list.get(0).fill_nan(None))
        peer, ours = best_in_turns(
            lambda: pymovements.gaze.from_asc(path), lambda: gaze.read_samples(path), repeats=3
        )
    detail = f"pymovements {pymovements.__version__} {peer:.2f} s, evalplatform {ours:.2f} s"
    print_ratio("EyeLink reader, times as fast as pymovements", peer / ours, detail, at_least=10)
