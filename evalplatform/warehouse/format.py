"""The version of what a warehouse stores."""

import json

from evalplatform.errors import InputError
from evalplatform.warehouse.records import FORMAT_VERSION, read_derived, write_record
from evalplatform.workspace import Workspace


def check_format(workspace: Workspace) -> bool:
    """Whether there is a warehouse. One of a newer format is refused."""
    path = workspace.warehouse / "format.json"
    if not path.exists():
        return (workspace.warehouse / "studies").exists()
    record = read_derived(path, "format_version")
    if record is None or not isinstance(record["format_version"], int):
        raise InputError(
            str(path),
            "it is damaged, so a newer release may have written this warehouse",
            "Restore it from a backup or, if no newer release has run here, replace its text with "
            + json.dumps({"format_version": FORMAT_VERSION}),
        )
    if record["format_version"] > FORMAT_VERSION:
        raise InputError(
            str(workspace.warehouse),
            f"it has format version {record['format_version']}, and this release of evalplatform "
            f"knows only up to {FORMAT_VERSION}",
            "Upgrade evalplatform. Nothing was changed.",
        )
    return True


def ensure_format(workspace: Workspace) -> None:
    check_format(workspace)
    if not (path := workspace.warehouse / "format.json").exists():
        write_record(path, {"format_version": FORMAT_VERSION})
