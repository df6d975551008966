"""Small studies for the tests of experiments."""

import polars as pl
import tomlkit

from evalplatform.advice import IN_STUDY
from evalplatform.experiments import tables
from evalplatform.experiments.settings import ExperimentSettings
from evalplatform.experiments.steps import STEPS
from evalplatform.inputs.validation import validate
from evalplatform.pipeline.runner import run_in_memory

DESIGN = {"unit": "unit", "condition": "side", "repetition": "rep", "paired": True}
CONTRAST = {"outcome": "y", "a": "a", "b": "b", "role": "confirmatory"}
CLEAR = {"a": [5, 7, 6, 9, 8, 7, 9, 6], "b": [3, 4, 5, 5, 6, 3, 6, 4]}


def runs(paired=True, **sides):
    """A frame from each condition's units; a unit is a value, or a list of its runs' values."""
    rows = [
        {"unit": f"{'u' if paired else side}{index}", "side": side, "rep": rep, "y": value}
        for side, units in sides.items()
        for index, unit in enumerate(units)
        for rep, value in enumerate(unit if isinstance(unit, list) else [unit])
    ]
    return pl.DataFrame(rows, infer_schema_length=None)


def computed(settings, frame, *wanted):
    """The steps that the tables need, run in memory. `settings` is a `plan`."""
    validated = validate(ExperimentSettings, tomlkit.parse(settings).unwrap(), "study.toml")
    return run_in_memory(STEPS, validated, wanted, IN_STUDY, given=frame)


def compare(frame, paired=True, contrast=(), table=tables.CONTRASTS, **outcome):
    planned = {key: v for key, v in (CONTRAST | dict(contrast)).items() if v is not None}
    settings = plan({"paired": paired}, outcome, contrasts=[planned])
    rows = computed(settings, frame, table).tables[table]
    return rows.row(0, named=True) if table is tables.CONTRASTS else rows


def plan(design=(), outcome=(), **others):
    """A `study.toml`. A setting that is None is left out."""

    def given(table):
        return {key: value for key, value in table.items() if value is not None}

    document = {
        "kind": "experiments",
        "design": given(DESIGN | dict(design)),
        "outcomes": [given({"name": "y", "type": "continuous"} | dict(outcome))],
        "contrasts": [CONTRAST],
    }
    return tomlkit.dumps(given(document | others))


def files(frame, **others):
    return {f"{name}.csv": own.write_csv() for name, own in {"runs": frame, **others}.items()}


def check(results, name):
    return next(found for found in results.checks if found.name == name)


def gate(results, name):
    return results.read(tables.GATES).filter(gate=name)["status"].item()
