"""A two-step kind whose "releases" tests can make: `release(...)` installs one in this process."""

from contextlib import contextmanager
from itertools import count
from types import SimpleNamespace
from unittest import mock

import polars as pl

from evalplatform.pipeline import kinds
from evalplatform.pipeline.release import plug_in_entries
from evalplatform.plugin import (
    AssetCheck,
    Column,
    Kind,
    Report,
    Step,
    StepOutput,
    StudySettings,
    Table,
)
from evalplatform.warehouse import upkeep
from evalplatform.warehouse.declared import declarations
from evalplatform.warehouse.freshness import is_current
from evalplatform.warehouse.store import StudyStore

ROWS = Table("sums_rows", "The rows.", (Column("n", "BIGINT", "A number."),), bulk=True)
WITHIN = AssetCheck("within", "The total is within the limit.")
_versions = count()


class Settings(StudySettings):
    limit: int = 100
    factor: int = 1


def release(
    *,
    read_offset=0,
    total_offset=0,
    limit_offset=0,
    words="It is",
    has_largest=False,
    has_counts=False,
    load_corrections=(),
    add_corrections=(),
    observes=False,
):
    columns = [Column("total", "BIGINT", "The sum."), Column("said", "VARCHAR", "So.", prose=True)]
    if has_largest:
        columns.insert(0, Column("largest", "BIGINT", "The largest."))
    totals = Table("sums_totals", "The sum.", tuple(columns))
    counts = Table("sums_counts", "How many.", (Column("rows", "BIGINT", "How many."),))

    def load(context):
        rows = pl.concat([pl.read_csv(file.path) for file in context.source_files()])
        return StepOutput({ROWS: rows.select(pl.col("n") + read_offset)})

    def add(context):
        numbers, settings = context.read(ROWS)["n"], context.settings
        total = numbers.sum() * settings.factor + total_offset
        row = {"total": total, "said": f"{words} {total}.", "largest": numbers.max()}
        tables = {totals: pl.DataFrame([row])}
        if has_counts:
            tables[counts] = pl.DataFrame({"rows": [len(numbers)]})
        holds = total <= settings.limit + limit_offset
        return StepOutput(tables, [WITHIN.result(holds, row["said"], severity="gate")])

    steps = (
        Step(
            "load",
            load,
            (ROWS,),
            ignores=("limit", "factor"),
            corrections=load_corrections,
            observes=lambda _: observes,
        ),
        Step(
            "add",
            add,
            (totals, counts) if has_counts else (totals,),
            (ROWS,),
            (WITHIN,),
            corrections=add_corrections,
        ),
    )
    kind = Kind("sums", Settings, steps, lambda r: Report(r.read(totals)["said"][0], [], ["More."]))
    package = SimpleNamespace(name="sums", version=str(next(_versions)))
    plug_in_entries()["sums"] = SimpleNamespace(load=lambda: kind, value="sums", dist=package)
    kinds._plug_in.cache_clear()


@contextmanager
def installed():
    with mock.patch.dict(plug_in_entries()):
        release()
        yield
    kinds._plug_in.cache_clear()


def write_sums(lab, name="s", numbers=(1, 2, 3), extra=""):
    text = "\n".join(["n", *map(str, numbers), ""])
    return lab.write(name, f'kind = "sums"\n{extra}', {"a.csv": text})


def is_due(lab, study="s"):
    upkeep.refresh(lab.workspace)
    store = StudyStore(lab.workspace, study)
    return not is_current(lab.workspace, store, store.ledger(), declarations(lab.workspace))


def notices(lab, study="s"):
    return " ".join(StudyStore(lab.workspace, study).ledger()["attempts"][-1].get("notices", ()))
