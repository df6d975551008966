"""What Dagster was last told of each study, to notice when the warehouse has moved on."""

import hashlib
import json
from collections.abc import Collection, Iterable

import dagster as dg

from evalplatform.warehouse.records import Ledger, last_attempt

_PREFIX = "evalplatform/shown/"


def state_of(ledger: Ledger) -> str:
    """Changes with the study's results, or with its failure. A rebuild that agrees leaves it."""
    manifest = ledger["manifest"]
    attempt = last_attempt(ledger)
    material = [manifest and manifest["run_id"], attempt and attempt["message"]]
    return hashlib.sha256(json.dumps(material).encode()).hexdigest()[:16]


def remember(
    instance: dg.DagsterInstance, name: str, state: str, downstream: Iterable[str] = ()
) -> None:
    """`downstream` are the team's own assets that were set to run on this state."""
    text = json.dumps([state, sorted(downstream)])
    instance.daemon_cursor_storage.set_cursor_values({_PREFIX + name: text})


class UiState:
    def __init__(self, instance: dg.DagsterInstance, names: Iterable[str]) -> None:
        keys = {_PREFIX + name for name in names}
        self._texts = instance.daemon_cursor_storage.get_cursor_values(keys)

    def is_behind(self, name: str, state: str, downstream: Collection[str] = ()) -> bool:
        shown_state, told = json.loads(self._texts.get(_PREFIX + name, '["", []]'))
        return shown_state != state or not set(downstream) <= set(told)
