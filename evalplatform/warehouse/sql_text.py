"""Text inside SQL, for the statements that take no parameters, and how DuckDB is opened."""

from typing import Any

OFFLINE_CONFIG: dict[str, Any] = {"autoinstall_known_extensions": False}
FILE_CONFIG: dict[str, Any] = OFFLINE_CONFIG | {"storage_compatibility_version": "v1.0.0"}
"""Files that DuckDB 1.x clients can open too."""


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
