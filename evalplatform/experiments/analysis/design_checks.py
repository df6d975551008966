"""Whether the runs fit the design: their number, their pairing and their controls."""

import polars as pl

from evalplatform.advice import Advice, Setting, Spelling
from evalplatform.errors import quote
from evalplatform.experiments.plan_sections import Design
from evalplatform.experiments.reading.ledger import shared_units
from evalplatform.pipeline.steps import AssetCheck, Check
from evalplatform.reports.wording import count, listing

RUNS_COMPLETE = AssetCheck(
    "runs_complete",
    "The runs with a value are those that were planned.",
    could_change_verdict=False,  # where the missing runs could, the step that compares says so
)
PAIRING_FITS = AssetCheck("pairing_fits", "Units are shared across conditions as the plan says.")
CONTROLS_BALANCED = AssetCheck("controls_balanced", "No control differs between conditions.")
_FAULTS = ("blank", "absent", "surplus")
_MEND_PAIRING = Advice(
    "Set ",
    Setting("design.paired", True),
    ", or add the condition to ",
    Setting("design.unit"),
    " if the units only share their names.",
)


def runs_complete(ledger: pl.DataFrame) -> Check:
    totals = ledger.group_by("outcome", maintain_order=True).agg(pl.col("planned", *_FAULTS).sum())
    said = []
    for row in totals.iter_rows(named=True):
        faults = [f"{row[name]:,} {name}" for name in _FAULTS if row[name]]
        if faults:
            planned = count(row["planned"], "planned run")
            said.append(f"Of {planned}, {row['outcome']} has {listing(faults)}.")
    message = " ".join(said) or "Every planned run has a value, or is excluded."
    return RUNS_COMPLETE.result(not said, message)


def pairing_fits(ledger: pl.DataFrame, design: Design, spelling: Spelling) -> Check:
    if design.paired:
        unrun = pl.sum_horizontal("observed", "blank", "excluded") == 0
        cells = ledger.group_by("unit", "condition").agg(unrun=unrun.all()).filter("unrun")
        amount = cells["unit"].n_unique()
        message = f"{count(amount, 'unit')} did not run under every condition."
        return PAIRING_FITS.result(not amount, message)
    amount = shared_units(ledger)
    message = f"The design is unpaired, and {count(amount, 'unit')} ran under several conditions."
    if amount:
        message += f" {_MEND_PAIRING.worded(spelling)}"
    return PAIRING_FITS.result(not amount, message)


def imbalance(controls: pl.DataFrame) -> str | None:
    """What these rows of `experiment_controls` say against the design, and its remedy."""
    faults = [
        f"{quote(control)} is {status} between {quote(a)} and {quote(b)}"
        for control, a, b, _, status in controls.filter(pl.col("status") != "balanced").rows()
    ]
    if not faults:
        return None
    return (
        f"The control {listing(faults, 4)}, so it could be the cause of any difference. "
        "Run the conditions under the same values of it."
    )


def controls_balanced(controls: pl.DataFrame) -> Check:
    fault = imbalance(controls)
    return CONTROLS_BALANCED.result(fault is None, fault or "Every control is balanced.")
