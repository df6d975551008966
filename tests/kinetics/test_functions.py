"""The Python functions run a study's steps: the same tables and warnings, in their own words."""

import pytest

from evalplatform import InputError, StudyWarning, kinetics
from evalplatform.kinetics import tables
from tests.kinetics.series import CURVED, KIND, QUICK, STRAIGHT, frame, plate

SIGMOID = frame([1, 2, 4, 8, 16, 32, 64], [0.2, 0.6, 2.0, 5.1, 7.9, 9.4, 9.9])
DESIGN = {"substrate": [1, 2, 4, 8, 16], "vmax": 10, "km": 4, "noise_sd": 0.1}


def test_a_function_gives_a_studys_table_and_its_warning(lab):
    rates = plate(a=CURVED, b=STRAIGHT)
    results = lab.results(KIND + QUICK, {"r.csv": rates.write_csv()})
    with pytest.warns(StudyWarning) as caught:
        fits = kinetics.fits(rates)
    assert fits.equals(results.read(tables.MM_FITS))
    message = 'In 1 of 2 fits, the rates leave Km without an estimate or a bound: "b".'
    assert [str(warning.message) for warning in caught] == [message]
    assert message in [check.message for check in results.checks]


def test_a_contradiction_is_a_functions_warning_and_said_once_by_a_study(lab):
    for function in (kinetics.diagnostics, kinetics.intervals):
        with pytest.warns(StudyWarning, match="^The curve has another shape than the rate law's.$"):
            function(SIGMOID)
    lab.write("s", KIND + QUICK, {"r.csv": SIGMOID.write_csv()})
    manifest = lab.compute("s")
    assert "A Hill curve fits better" in manifest["headline"]
    assert manifest["steps"]["report"]["facts"]["warnings"] == []


def test_an_interval_that_was_not_simulated_says_so(lab):
    lab.write("s", KIND + "coverage.replicates = 0", {"r.csv": plate(a=CURVED).write_csv()})
    headline = lab.compute("s")["headline"]
    assert headline.endswith("These are 95% intervals. The level was not tested by simulation.")


@pytest.mark.parametrize(
    ("coverage", "start"),
    [
        ("replicates = 0", "incomplete: no design was simulated."),
        ("replicates = 400", "missed: of 1 simulated design, 1 covered Km or Vmax less than 100"),
    ],
)
def test_the_coverage_gate_says_why_it_fails(lab, coverage, start):
    files = {"r.csv": plate(a=CURVED).write_csv()}
    results = lab.results(f"{KIND}[coverage]\ngate = 1.0\n{coverage}", files)
    (gate,) = (check for check in results.checks if check.severity == "gate")
    assert not gate.passed and gate.message.startswith(start)


@pytest.mark.parametrize(
    ("arguments", "place"),
    [
        ({"vmax": -1}, "vmax"),
        ({"kic": -1}, "kic"),
        ({"substrate": [-1, 1, 2, 3, 4]}, "substrate"),
        ({"replicates": -1}, "replicates"),
        ({"seed": -1}, "seed"),
        ({"hill": 2}, "design"),
    ],
)
def test_an_error_names_the_argument(arguments, place):
    with pytest.raises(InputError, match=f"^{place}: "):
        kinetics.coverage(**DESIGN | arguments)
