"""A step is given only the settings that it reads, and only those decide whether it runs again."""

import pickle

import pytest

from evalplatform.advice import Advice, AsArguments, AsFlags, Setting
from evalplatform.errors import InputError
from evalplatform.pipeline.kinds import KIND_NAMES, load_kind
from evalplatform.pipeline.steps import Step
from evalplatform.rates.settings import RatesSettings
from tests.platform.studies import write_study

DOCUMENT = {"kind": "rates", "title": "T", "level": 0.9, "missing": {"errors": "failure"}}
SETTINGS = RatesSettings.model_validate(DOCUMENT)


def step(**declared):
    return Step("step", compute=None, writes=(), **declared)


def test_another_setting_cannot_be_read_even_in_a_worker():
    given = pickle.loads(pickle.dumps(step(settings=("level", "missing.errors")).given(SETTINGS)))
    assert (given.exact_level * 10, given.missing.errors) == (9, "failure")
    for read in (lambda: given.seed, lambda: given.missing.absent):
        with pytest.raises(AttributeError):
            read()
    assert (SETTINGS.seed, SETTINGS.missing.absent) == (1, "unresolved")


def test_only_what_it_is_given_is_hashed():
    assert step(settings=("level", "missing.absent")).deciding(DOCUMENT) == {"level": 0.9}
    assert step(settings=("missing",), ignores=("missing.errors",)).deciding(DOCUMENT) == {
        "missing": {}
    }


def test_a_plug_in_s_step_is_given_all_that_it_ignores():
    of_plug_in = step(ignores=("level",))
    assert of_plug_in.given(SETTINGS).level == 0.9
    assert list(of_plug_in.deciding(DOCUMENT)) == ["kind", "missing"]


@pytest.mark.parametrize("name", KIND_NAMES)
def test_every_built_in_step_names_settings_that_exist(name):
    kind = load_kind(name)
    for each in kind.steps:
        assert {key.split(".")[0] for key in each.settings} <= set(kind.settings.model_fields)


def test_one_error_in_three_wordings():
    fix = Advice("Use ", Setting("measures.m.reduce", "pass^k"), Setting("measures.m.k", 2), ".")
    error = pickle.loads(pickle.dumps(InputError(Setting("tasks"), "it is wrong", fix)))
    flags = AsFlags({"tasks": "--tasks", "measures.*.reduce": "--reduce", "measures.*.k": "--k"})
    assert error.setting == "tasks"
    assert str(error) == (
        'study.toml, key tasks: it is wrong. Use reduce = "pass^k" and k = 2 under [measures.m].'
    )
    assert str(error.worded(flags)) == "--tasks: it is wrong. Use --reduce 'pass^k' --k 2."
    assert "takes a study" in error.worded(AsArguments({})).fix


def test_a_new_seed_keeps_the_steps_that_draw_nothing_and_is_on_record_for_all(lab):
    folder = write_study(lab, "s")
    before = lab.compute("s")["steps"]
    (folder / "study.toml").write_text((folder / "study.toml").read_text().replace("4242", "7"))
    after = lab.compute("s")["steps"]
    kept = [name for name in after if after[name]["run_id"] == before[name]["run_id"]]
    assert kept == ["load", "count", "trend"]
    assert {record["provenance"]["seed"] for record in after.values()} == {7}
