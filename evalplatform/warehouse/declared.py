"""What the kinds declare, remembered in the warehouse, since importing all of them is slow."""

from contextlib import suppress
from typing import Any, TypedDict

from evalplatform.errors import InputError
from evalplatform.pipeline.release import BUILT_IN_KINDS, code_version, plug_in_entries
from evalplatform.warehouse.records import read_derived, write_record
from evalplatform.workspace import Workspace

_FIELDS = ("name", "description", "bulk", "keeps_columns", "sql")


class Declared(TypedDict):
    shape: str
    tables: list[dict[str, Any]]
    views: list[dict[str, Any]]


def _declared(kind_name: str) -> Declared:
    from evalplatform.pipeline.kinds import load_kind

    def plain(table: Any) -> dict[str, Any]:
        columns = [[column.name, column.type, column.description] for column in table.columns]
        fields = {name: getattr(table, name) for name in _FIELDS if hasattr(table, name)}
        return fields | {"columns": columns}

    kind = load_kind(kind_name)
    own = [plain(table) for table in kind.tables if not table.shared]
    return Declared(shape=kind.shape, tables=own, views=[plain(view) for view in kind.views])


def declarations(workspace: Workspace) -> dict[str, Declared]:
    """A plug-in that is broken or gone keeps its last one, so that its tables still open."""
    path = workspace.warehouse / "kinds.json"
    remembered = read_derived(path, "code_version", "kinds") or {"code_version": "", "kinds": {}}
    is_same_code = remembered["code_version"] == code_version()
    kinds: dict[str, Declared] = dict(remembered["kinds"])
    if not is_same_code:
        kinds |= {name: _declared(name) for name in BUILT_IN_KINDS}
    for name in plug_in_entries().keys() - set(BUILT_IN_KINDS):
        with suppress(InputError):
            kinds[name] = _declared(name)
    if not is_same_code or kinds != remembered["kinds"]:
        with suppress(OSError):  # it only saves time
            write_record(path, {"code_version": code_version(), "kinds": kinds})
    return kinds
