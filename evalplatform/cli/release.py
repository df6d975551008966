"""`evalplatform release`"""

from typing import Annotated

import typer

from evalplatform.cli import common
from evalplatform.errors import quote
from evalplatform.warehouse import retention, upkeep
from evalplatform.warehouse.format import check_format
from evalplatform.warehouse.store import StudyStore, locked


def release(
    label: Annotated[str, typer.Argument(metavar="LABEL", help="A label, or a run's id.")],
    studies: Annotated[
        list[str] | None, typer.Argument(metavar="[STUDY]...", help="Default: all.")
    ] = None,
    workspace: common.WorkspaceOption = common.HERE,
) -> None:
    """Stop keeping a labelled or corrected run for good, so that it ages out like any other."""
    space = common.open_workspace(workspace)
    check_format(space)
    released = 0
    for store in (s for s in StudyStore.every(space) if not studies or s.study in studies):
        with locked(store.lock):
            ledger = store.ledger()
            if run_ids := retention.release(ledger, label):
                store.save(ledger)
        kept = {run["run_id"] for run in ledger["kept"]}
        for run_id in run_ids:
            fate = f"it stays while among the last {retention.KEPT_RUNS}"
            fate = fate if run_id in kept else "it has left history"
            common.show(f"{store.study}: released {run_id}; {fate}.")
        released += len(run_ids)
    upkeep.refresh(space)
    if not released:
        common.wrong_usage(
            f"no run is kept for good as {quote(label)}. The table kept_for_good lists them."
        )
