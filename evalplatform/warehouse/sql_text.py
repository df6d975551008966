"""Text inside SQL, for the statements that take no parameters, and how DuckDB is opened."""

import os
from collections.abc import Sequence
from typing import Any

from evalplatform.workspace import THREADS_VARIABLE


def offline_config() -> dict[str, Any]:
    threads = os.environ.get(THREADS_VARIABLE)
    return {"autoinstall_known_extensions": False} | ({"threads": threads} if threads else {})


def file_config() -> dict[str, Any]:
    """For files that DuckDB 1.x clients can open too."""
    return offline_config() | {"storage_compatibility_version": "v1.0.0"}


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def of_studies(studies: Sequence[str]) -> str:
    """A WHERE clause for these studies' rows; with none named, for all rows."""
    return f"WHERE study IN ({', '.join(map(literal, studies))})" if studies else ""
