"""Small studies for the tests of experiments."""

import polars as pl
import tomlkit

from evalplatform.experiments import api, tables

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


def compare(frame, paired=True, contrast=(), table=tables.CONTRASTS, **outcome):
    design = DESIGN | {"paired": paired}
    outcome = {"name": "y", "type": "continuous"} | outcome
    found = api.compare(frame, design, outcome, CONTRAST | dict(contrast))[table]
    return found.row(0, named=True) if table is tables.CONTRASTS else found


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
