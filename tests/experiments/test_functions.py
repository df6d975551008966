import warnings

import polars as pl
import pytest

from evalplatform import StudyWarning, experiments
from evalplatform.errors import InputError
from evalplatform.experiments import tables
from evalplatform.experiments.steps import STEPS
from evalplatform.pipeline.runner import warning_sentences
from tests.experiments.studies import CLEAR, DESIGN, files, plan, runs

OUTCOME = {"name": "y", "type": "continuous"}
STATED = {"better": "higher"}


def contrasts(frame, design=(), outcome=(), **others):
    arguments = {"a": "a", "b": "b", "role": "confirmatory"} | others
    return experiments.contrasts(
        frame, design=DESIGN | dict(design), outcome=OUTCOME | dict(outcome), **arguments
    )


@pytest.mark.parametrize(
    ("frame", "design", "outcome", "said"),
    [
        (runs(**CLEAR), {}, STATED, []),
        (runs(**CLEAR), {}, {}, ["Higher is taken as better"]),
        (runs(**CLEAR), {"controls": ["side"]}, STATED, ["is confounded"]),
        (runs(a=[5, 6, 8, 7], b=[1, 1, 2, 2]), {}, STATED, ["too few units differ"]),
        (runs(**CLEAR), {}, STATED | {"range": [0, 100]}, ["rare extreme units"]),
        (
            runs(a=CLEAR["a"][:-1], b=CLEAR["b"]),
            {},
            STATED,
            ["did not run under every condition", "missing runs could overturn"],
        ),
    ],
)
def test_the_function_gives_a_studys_table_and_warnings(lab, frame, design, outcome, said):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        table = contrasts(frame, design, outcome)
    study = lab.results(plan(design, outcome, quality_gates="advisory"), files(frame))
    assert table.equals(study.read(tables.CONTRASTS))
    messages = [str(warning.message) for warning in caught]
    assert messages == warning_sentences(STEPS, study.checks)
    assert all(part in message for part, message in zip(said, messages, strict=True))


def test_a_contradicted_pairing_is_a_warning_in_terms_of_arguments():
    with pytest.warns(StudyWarning, match=r'is unpaired.*design\["paired"\]=True') as caught:
        contrasts(runs(**CLEAR), {"paired": False}, STATED)
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("call", "setting", "place"),
    [
        (lambda: contrasts(runs(**CLEAR), b="c"), "contrasts[1].b", "b"),
        (lambda: contrasts(runs(**CLEAR), method="guarded"), "contrasts[1].method", "method"),
        (lambda: contrasts(runs(**CLEAR), {"unit": None}), "design.unit", 'design["unit"]'),
        (lambda: contrasts(runs(False, **CLEAR)), "design.paired", 'design["paired"]'),
        (lambda: contrasts(runs(**CLEAR), outcome={"type": "time"}), "outcomes[1]", "outcome"),
        (
            lambda: contrasts(runs(**CLEAR), {"repetitions": 2}),
            "outcomes[1].missing",
            'outcome["missing"]',
        ),
        (lambda: experiments.power(effect=-1, sd=1, paired=True), "planning.effect", "effect"),
        (lambda: experiments.agreement(pl.DataFrame(), type="rank"), "outcomes[1].type", "type"),
    ],
)
def test_an_error_names_the_argument_at_fault(call, setting, place):
    with pytest.raises(InputError) as raised:
        call()
    assert (raised.value.setting, raised.value.place) == (setting, place)
    assert "study.toml" not in str(raised.value)
